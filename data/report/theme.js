// The app's palette, for the canvas and the style sheet alike.
import { report } from "./data.js";

export const HUE_COUNT = 8;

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
  return 0.299 * red + 0.587 * green + 0.114 * blue > 140 ? "#1b1d21" : "#ffffff";
}

// An extent's colour. While a site is highlighted the others fade, and its own tint gets stronger.
export function shadeOf(slot, site, highlightedSite) {
  if (highlightedSite === null) return theme.slots[slot];
  if (site !== highlightedSite) return theme.fadedSlots[slot];
  return theme.slots[slot < 2 * HUE_COUNT ? slot % HUE_COUNT : slot];
}

export function applyTheme(isDark) {
  Object.assign(theme, isDark ? report.themes.dark : report.themes.light, { isDark });
  const variables = {
    ...theme,
    page: isDark ? mix(theme.background, "#000000", 0.3) : theme.cached,
    control: mix(theme.cached, theme.grid, 0.6),
    caution: theme.slots[1],
    calm: theme.slots[2],
  };
  const style = document.documentElement.style;
  style.colorScheme = isDark ? "dark" : "light";
  for (const [name, value] of Object.entries(variables)) {
    if (typeof value === "string") style.setProperty(`--${name}`, value);
  }
}
