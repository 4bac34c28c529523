// The table of who holds the memory, at a moment or over a range: a tree from groups to blocks.
import { hasBlocks, MEASURES, subtractFigures } from "./answer.js";
import { contextText } from "./data.js";
import { button, byId, element, fill, swatch } from "./dom.js";
import {
  formatAddress,
  formatBytes,
  formatCount,
  formatExactBytes,
  formatLifetime,
  formatMeasure,
  formatMoment,
  formatShare,
  say,
} from "./format.js";
import { rootOf } from "./groups.js";
import { slotOf } from "./highlight.js";
import { describePeriodEvents } from "./period.js";
import { isGrouped } from "./stacking.js";
import { theme } from "./theme.js";

const FIRST_ROWS = 12;
const FIRST_NESTED_ROWS = 8;
const MORE_ROWS = 100;

function sizeCell(measure, { bytes, count }) {
  const cell = element("td.number", formatMeasure(measure, bytes));
  cell.classList.toggle("dim", bytes === 0);
  cell.title = `${formatExactBytes(bytes)}\n${say("blocks")}: ${formatCount(count)}`;
  cell.dataset.measure = measure;
  cell.dataset.bytes = bytes;
  return cell;
}

// Side by side, each as wide as its weight.
function gradientOf(weights, colors) {
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  let reached = 0;
  const stops = weights.flatMap((weight, slot) => {
    const start = reached;
    reached += 100 * weight / total;
    return weight > 0 ? [`${colors[slot]} ${start}% ${reached}%`] : [];
  });
  return total > 0 ? `linear-gradient(90deg, ${stops.join()})` : theme.summary;
}

// "[4, 512] float32", else its address; then what else tells it from its neighbours.
function describeBlock(device, row) {
  const { allocations } = device;
  const textOf = (name) => contextText(allocations.context[row], name);
  const tensor = `${textOf("shape")} ${textOf("dtype")}`.trim();
  const notes = [
    textOf("name") || textOf("module"),
    textOf("holder") && say("heldBy", textOf("holder")),
    formatLifetime(device, allocations, row),
  ];
  return [tensor || formatAddress(allocations, row), notes.filter(Boolean).join(" · ")];
}

// Stacked by group, the plot draws all that have no key of their own in one grey.
function slotColors(state) {
  if (state.view === "segments" || !isGrouped(state)) return theme.slots;
  const hasKey = (slot) => state.coloring.keys.some((key) => key.slot === slot);
  return theme.slots.map((color, slot) => hasKey(slot) ? color : theme.summary);
}

// The rows of one showing of the table.
class BlameTable {
  // `actions` has chooseGroup(group), chooseBlock(row), sortBy(measure) and redraw().
  constructor(state, actions) {
    this.state = state;
    this.actions = actions;
    this.answer = state.answer;
    this.colors = slotColors(state);
    this.measure = state.period ? state.measure : "peak";
    this.root = rootOf(state.device, state.grouping);
    this.total = this.answer.figuresOf(this.root.leaves);
    const [largest] = this.answer.rankGroups(this.root.children, this.measure).first(1);
    this.largest = largest?.item;
    const fullest = state.period ? largest?.figures : this.total;
    this.fullBar = Math.max(Math.abs(fullest?.[this.measure].bytes ?? 0), 1);
  }

  // The colours that the group has in the plot.
  colorOfGroup({ leaves }) {
    const { device, coloring, grouping } = this.state;
    const { slot } = device.leavesBy[coloring.name] ?? device.leavesBy[grouping];
    const weigh = (measures) => {
      const weights = theme.slots.map(() => 0);
      for (const { bytes } of measures.map((measure) => this.answer.byLeaf[measure])) {
        for (const leaf of leaves) weights[slot[leaf]] += Math.abs(bytes[leaf]);
      }
      return weights;
    };
    const weights = weigh([this.measure]);
    return gradientOf(weights.some(Boolean) ? weights : weigh(MEASURES), this.colors);
  }

  figureCells(figures, color) {
    const share = Math.abs(figures[this.measure].bytes) / this.fullBar;
    const bar = element("div");
    bar.style.width = `${100 * Math.min(share, 1)}%`;
    bar.style.background = color;
    const barCell = element("td.bar", color && share > 0 && bar);
    if (this.state.period) {
      return [barCell, MEASURES.map((measure) => sizeCell(measure, figures[measure]))];
    }
    const { peak } = figures;
    return [
      barCell,
      sizeCell("peak", peak),
      element("td.number.dim", formatShare(peak.bytes, this.total.peak.bytes)),
      element("td.number.dim", formatCount(peak.count)),
    ];
  }

  row(selector, depth, name, figures, color) {
    const nameCell = element("td", name);
    nameCell.style.setProperty("--depth", depth);
    const row = element(selector, nameCell, this.figureCells(figures, color));
    row.setAttribute("aria-level", String(depth + 1));
    return row;
  }

  // A line that only calls a library tells little, so the largest starts open.
  isOpen(group) {
    const startsOpen = group === this.largest && group.nextLevel?.name === "library";
    return this.state.openGroups.get(group.key) ?? startsOpen;
  }

  setOpen(group, isOpen) {
    this.state.openGroups.set(group.key, isOpen);
    this.actions.redraw();
  }

  groupRows({ item: group, figures }) {
    const isOpen = this.isOpen(group);
    const color = this.colorOfGroup(group);
    const arrow = element("span.arrow");
    const path = !group.label.includes(group.path) && element("span.note", group.path);
    const note = group.code ? element("code", group.code) : path;
    const name = [arrow, swatch(color), element("span.label", group.label), note];
    const row = this.row("tr.group", group.depth, name, figures, color);
    row.firstElementChild.setAttribute(
      "title",
      [group.label, group.path, group.code].join("\n").trim(),
    );
    row.setAttribute("aria-expanded", String(isOpen));
    row.classList.toggle("chosen", group.key === this.state.highlight?.key);
    makeActive(row, group.key, (event) => {
      if (event.target === arrow) this.setOpen(group, !isOpen);
      else this.actions.chooseGroup(group);
    });
    row.addEventListener("keydown", ({ key }) => {
      if (key === "ArrowRight" || key === "ArrowLeft") this.setOpen(group, key === "ArrowRight");
    });
    return [row, isOpen && this.rowsUnder(group, figures)];
  }

  blockRow({ item: block, figures }, depth) {
    const { device, selected } = this.state;
    const color = this.colors[slotOf(this.state, "allocations", block)];
    const [label, notes] = describeBlock(device, block);
    const name = [element("span.label", label), element("span.note", notes)];
    const row = this.row("tr.block", depth, name, figures, color);
    row.firstElementChild.setAttribute("title", `${label}\n${notes}`);
    row.classList.toggle(
      "chosen",
      selected?.extents === device.allocations && selected.row === block,
    );
    makeActive(row, block, () => this.actions.chooseBlock(block));
    return row;
  }

  // What is not shown shares a row, so that the table adds up.
  restRow(group, figures, hiddenCount) {
    const showMore = () => {
      this.state.rowLimits.set(group.key, this.limitOf(group) + MORE_ROWS);
      this.actions.redraw();
    };
    const name = hiddenCount > 0
      ? [
        say("rest"),
        button(say("showMore", formatCount(Math.min(hiddenCount, MORE_ROWS))), showMore),
      ]
      : say("unlistedBlocks");
    return this.row("tr.rest", group.depth + 1, name, figures, theme.summary);
  }

  limitOf(group) {
    return this.state.rowLimits.get(group.key) ??
      (group === this.root ? FIRST_ROWS : FIRST_NESTED_ROWS);
  }

  rowsUnder(group, figures) {
    const hasGroups = group.nextLevel !== null;
    const ranked = hasGroups
      ? this.answer.rankGroups(group.children, this.measure)
      : this.answer.rankBlocks(group, this.measure);
    const limit = this.limitOf(group);
    const shown = ranked.first(ranked.length === limit + 1 ? limit + 1 : limit);
    const rest = subtractFigures(figures, shown.map((entry) => entry.figures));
    return [
      shown.map((it) => hasGroups ? this.groupRows(it) : this.blockRow(it, group.depth + 1)),
      hasBlocks(rest) && this.restRow(group, rest, ranked.length - shown.length),
    ];
  }

  sortingHeader(measure) {
    const header = element("th.number", button(say(measure), () => this.actions.sortBy(measure)));
    header.title = say(`${measure}Meaning`);
    header.dataset.measure = measure;
    if (measure === this.measure) header.setAttribute("aria-sort", "descending");
    return header;
  }

  build() {
    const { device, grouping, period } = this.state;
    const title = device.colorings.find(({ name }) => name === grouping).label;
    const headers = period
      ? MEASURES.map((measure) => this.sortingHeader(measure))
      : ["size", "share", "blocks"].map((word) => element("th.number", say(word)));
    const table = element(
      "table.ruled",
      element("thead", element("tr", element("th", title), element("th.bar"), headers)),
      element("tbody", this.rowsUnder(this.root, this.total)),
      element("tfoot", this.row("tr", 0, say("total"), this.total)),
    );
    table.id = "tree";
    table.setAttribute("role", "treegrid");
    return table;
  }
}

// `key` finds the row again once the table is rebuilt.
function makeActive(row, key, onClick) {
  row.tabIndex = 0;
  row.dataset.key = key;
  row.addEventListener("click", onClick);
  row.addEventListener("keydown", (event) => event.key === "Enter" && row.click());
}

function describeRoles({ device, grouping, answer }) {
  if (grouping === "role" || !device.groupings.includes("role")) return "";
  const roles = answer.rankGroups(rootOf(device, "role").children, "peak").first(Infinity);
  const { label } = device.colorings.find(({ name }) => name === "role");
  const parts = roles.map(({ item, figures }) =>
    `${item.label} ${formatBytes(figures.peak.bytes)}`
  );
  return parts.length > 1 && `${label}: ${parts.join(" · ")}`;
}

function describePeriod({ device, period, answer }) {
  const peak = formatMoment(device, answer.peakAt);
  return [
    `${describePeriodEvents(period)} · ${say("peak")}: ${peak}`,
    period.isWidened && element("span", ` · ${say("widened")}`),
    period.first < device.thinnedUntil && element("strong", say("thinnedPeriod")),
  ];
}

export function showBlame(state, actions) {
  const focusedKey = byId("blame").querySelector("tr:focus")?.dataset.key;
  const summary = state.period ? describePeriod(state) : describeRoles(state);
  fill(byId("blame"), element("p.dim", summary), new BlameTable(state, actions).build());
  for (const row of byId("blame").querySelectorAll("tr[data-key]")) {
    if (row.dataset.key === focusedKey) row.focus({ preventScroll: true });
  }
}
