// The keys above the plot. Those of a chart's groups isolate or hide them.
import { report } from "./data.js";
import { button, byId, element, fill, swatch } from "./dom.js";
import { say } from "./format.js";
import { colorOfGroup } from "./highlight.js";
import { theme } from "./theme.js";

function legendKey(mark, label) {
  const node = element("span", mark, label);
  node.title = label;
  return node;
}

function quarteredSwatch(firstSlot) {
  const colors = theme.slots.slice(firstSlot, firstSlot + 4);
  const quarters = colors.map((color, i) => `${color} ${25 * i}% ${25 * (i + 1)}%`);
  return swatch(`conic-gradient(${quarters.join()})`);
}

function coloringKeys({ keys, others }) {
  return [
    keys.map(({ slot, label }) => legendKey(swatch(theme.slots[slot]), report.texts[label])),
    others && legendKey(quarteredSwatch(theme.hueCount), others),
  ];
}

function mapTotals({ legend }) {
  const stripes = `${theme.slots[0]} 0 2px, ${theme.background} 2px 4px`;
  const marks = {
    live: quarteredSwatch(0),
    pending: swatch(`repeating-linear-gradient(135deg, ${stripes})`),
    rounding: swatch(theme.waste),
    free: swatch(theme.cached, "outlined"),
  };
  const keys = Object.entries(legend).map(([name, label]) => legendKey(marks[name], label));
  return element("div.totals", keys);
}

export function showMapLegend({ inspected, coloring }) {
  fill(byId("legend"), mapTotals(inspected.map), coloringKeys(coloring));
}

// A click shows the group alone, and a second one all again. With a modifier it hides or shows it.
function hiddenAfterClick({ groups, hidden }, group, { shiftKey, ctrlKey, metaKey }) {
  const all = groups.reduce((slots, it) => slots | it.slots, 0);
  const others = all & ~group.slots;
  if (shiftKey || ctrlKey || metaKey || (hidden & group.slots) !== 0) {
    const toggled = (hidden & all) ^ group.slots;
    return toggled === all ? 0 : toggled;
  }
  return (hidden & all) === others ? 0 : others;
}

function groupKey(stacking, group, hide) {
  const label = report.texts[group.label];
  const isTinted = group.slot === undefined && !stacking.isGrouped;
  const mark = isTinted
    ? quarteredSwatch(theme.hueCount)
    : swatch(colorOfGroup(group, stacking.state.highlight, false));
  const node = button([mark, label], (event) => hide(hiddenAfterClick(stacking, group, event)));
  node.title = `${label}\n${say("clickKey")}`;
  node.setAttribute("aria-pressed", String((stacking.hidden & group.slots) === 0));
  return node;
}

function lineKeys({ isCache, state: { device: { capacityLegend } } }) {
  return [
    legendKey(swatch(theme.text, "line"), say(isCache ? "inUse" : "reserved")),
    capacityLegend && legendKey(swatch(theme.alarm, "line"), capacityLegend.capacity),
    capacityLegend && legendKey(swatch(theme.outside), capacityLegend.outside),
  ];
}

function singleKey({ state: { device, detail }, extents, isCache }) {
  const count = isCache ? device.segmentCount : device.allocationCount;
  const canMerge = Math.min(detail, extents.length) < count;
  return legendKey(swatch(theme.summary), say(canMerge ? "merged" : "mixed"));
}

function troughKey(isGrouped) {
  const key = isGrouped
    ? legendKey(swatch("", "dots"), say("troughs"))
    : legendKey(null, say("paler"));
  key.id = "trough-key";
  return key;
}

// The key keeps its room, so that the plot does not jump while it is zoomed.
export function showTroughKey(isShown) {
  byId("trough-key")?.classList.toggle("unused", !isShown);
}

// `hide(slots)` is called with a bit for each slot to leave out.
export function showChartLegend(stacking, hide) {
  const { groups, isCache, isGrouped, state } = stacking;
  const focused = [...byId("legend").children].indexOf(document.activeElement);
  const isByRequester = isCache && !["allocation", "stream", "pool"].includes(state.coloring.name);
  fill(
    byId("legend"),
    isByRequester && legendKey(null, say("firstReservedFor")),
    groups.map((group) => groupKey(stacking, group, hide)),
    stacking.hidden === 0 && lineKeys(stacking),
    isGrouped && stacking.hasUnlistedSegments && legendKey(swatch(theme.summary), say("merged")),
    !isGrouped && singleKey(stacking),
    troughKey(isGrouped),
  );
  byId("legend").children[focused]?.focus();
}
