// The keys above the plot.
import { report } from "./data.js";
import { byId, element, fill, swatch } from "./dom.js";
import { say } from "./format.js";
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

function capacityKeys({ capacity, outside }) {
  return [
    legendKey(swatch(theme.alarm, "line"), capacity),
    legendKey(swatch(theme.outside), outside),
  ];
}

function chartKeys({ view, device, detail }) {
  const listed = view === "cache" ? device.segments : device.allocations;
  const count = view === "cache" ? device.segmentCount : device.allocationCount;
  const canMerge = Math.min(detail, listed.length) < count;
  return [
    legendKey(swatch(theme.text, "line"), say(view === "cache" ? "inUse" : "reserved")),
    device.capacityLegend && capacityKeys(device.capacityLegend),
    canMerge && legendKey(swatch(theme.summary), say("merged")),
  ];
}

export function showLegend(state) {
  const own = state.view === "segments" ? mapTotals(state.inspected.map) : chartKeys(state);
  fill(byId("legend"), own, coloringKeys(state.coloring));
}
