// The tables of who holds the memory at a moment: by site, and by role.
import { rowsOf, siteLabel, sitePath } from "./data.js";
import { button, byId, element, fill, swatch } from "./dom.js";
import { formatBytes, formatCount, formatExactBytes, formatShare, say } from "./format.js";
import { theme } from "./theme.js";

const FIRST_ROWS = 12;

function sizeCell(bytes) {
  const cell = element("td.number", formatBytes(bytes));
  cell.title = formatExactBytes(bytes);
  cell.dataset.bytes = bytes;
  return cell;
}

function shareCells(bytes, total, color) {
  const bar = element("div");
  bar.style.width = `${100 * bytes / Math.max(total, 1)}%`;
  bar.style.background = color;
  return [
    element("td.bar", color && bar),
    sizeCell(bytes),
    element("td.number.dim", formatShare(bytes, total)),
  ];
}

function tableHead(title, ...numbers) {
  const cells = numbers.map((word) => element("th.number", say(word)));
  return element("thead", element("tr", element("th", title), element("th.bar"), cells));
}

function countRow(name, bytes, count, total, color) {
  const cells = shareCells(bytes, total, color);
  return element("tr", element("td", name), cells, element("td.number.dim", formatCount(count)));
}

function siteRow({ inspected, highlightedSite }, row, actions) {
  const { site, bytes, count, slot } = inspected.blame;
  const color = theme.slots[slot[row]];
  const name = [swatch(color), siteLabel(site[row]), element("span.path.dim", sitePath(site[row]))];
  const line = countRow(name, bytes[row], count[row], inspected.bytes, color);
  line.tabIndex = 0;
  line.classList.toggle("chosen", site[row] === highlightedSite);
  line.addEventListener("click", () => actions.toggleSite(site[row]));
  line.addEventListener("keydown", (event) => event.key === "Enter" && line.click());
  return line;
}

// The sites that are not shown share a row, so that the table adds up.
function restRow(inspected, shown) {
  const rest = (column, total) => shown.reduce((left, row) => left - column[row], total);
  const bytes = rest(inspected.blame.bytes, inspected.bytes);
  const count = rest(inspected.blame.count, inspected.count);
  const name = [swatch(theme.summary), say("otherSites")];
  return count > 0 && countRow(name, bytes, count, inspected.bytes, theme.summary);
}

function siteTable(state, actions) {
  const { inspected } = state;
  const all = rowsOf(inspected.blame);
  const shown = state.showsAllSites || all.length <= FIRST_ROWS + 1
    ? all
    : all.slice(0, FIRST_ROWS);
  const table = element(
    "table",
    tableHead(say("site"), "size", "share", "blocks"),
    element("tbody", shown.map((row) => siteRow(state, row, actions)), restRow(inspected, shown)),
    element("tfoot", countRow(say("total"), inspected.bytes, inspected.count, inspected.bytes)),
  );
  table.id = "sites";
  const more = button(say("allSites", formatCount(all.length)), actions.showAllSites);
  return element("div", table, shown.length < all.length && more);
}

function roleTable({ device, inspected }) {
  if (inspected.roles.length === 0) return null;
  const rows = inspected.roles.map(({ label, bytes }) =>
    element("tr", element("td", label), shareCells(bytes, inspected.bytes, theme.dim))
  );
  const head = tableHead(device.roleLabel, "size", "share");
  return element("div", element("table", head, element("tbody", rows)));
}

// `actions` has toggleSite(site) and showAllSites().
export function showBlame(state, actions) {
  fill(byId("blame"), siteTable(state, actions), roleTable(state));
}
