// The app's palette, for the canvas and the style sheet alike.
import { report } from "./data.js";

// The colours in use. Its members change with the theme.
export const theme = { ...report.themes.light, isDark: false };

export function channelsOf(color) {
  return [1, 3, 5].map((start) => parseInt(color.slice(start, start + 2), 16));
}

// `amount` of the way from one colour to the other.
export function mix(from, to, amount) {
  const target = channelsOf(to);
  const channels = channelsOf(from).map((start, i) => start + (target[i] - start) * amount);
  return `#${channels.map((value) => Math.round(value).toString(16).padStart(2, "0")).join("")}`;
}

// Near black or white, whichever reads better on the colour.
export function contrasting(background) {
  const [red, green, blue] = channelsOf(background);
  return 299 * red + 587 * green + 114 * blue > 140000 ? "#1b1d21" : "#ffffff";
}

export function applyTheme(isDark) {
  Object.assign(theme, isDark ? report.themes.dark : report.themes.light, { isDark });
  const style = document.documentElement.style;
  style.colorScheme = isDark ? "dark" : "light";
  for (const [name, value] of Object.entries(theme)) {
    if (typeof value === "string") style.setProperty(`--${name}`, value);
  }
}
