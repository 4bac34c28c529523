// The keys above the plot.
import { capacityOf, outsideColor } from "./capacity.js";
import { report } from "./data.js";
import { byId, element, fill, swatch } from "./dom.js";
import { formatBytes, say } from "./format.js";
import { HUE_COUNT, theme } from "./theme.js";

function legendKey(mark, label) {
  const node = element("span", mark, label);
  node.title = label;
  return node;
}

function quarteredSwatch(firstSlot) {
  const colors = theme.slots.slice(firstSlot, firstSlot + 4);
  const stops = colors.map((color, i) => `${color} ${25 * i}% ${25 * (i + 1)}%`);
  return swatch(`conic-gradient(${stops.join()})`);
}

function coloringKeys({ keys, others }) {
  return [
    keys.map(({ slot, label }) => legendKey(swatch(theme.slots[slot]), report.texts[label])),
    others && legendKey(quarteredSwatch(HUE_COUNT), others),
  ];
}

function mapTotals({ totals }) {
  const stripes = `${theme.slots[0]} 0 2px, ${theme.background} 2px 4px`;
  const marks = {
    live: quarteredSwatch(0),
    pending: swatch(`repeating-linear-gradient(135deg, ${stripes})`),
    rounding: swatch(theme.waste),
    free: swatch(theme.cached, "outlined"),
    largestFree: null,
  };
  const keys = Object.entries(marks).map(([name, mark]) =>
    legendKey(mark, say(name, formatBytes(totals[name])))
  );
  const reserved = legendKey(null, say("reservedTotal", formatBytes(totals.reserved)));
  return element("div.totals", keys, reserved);
}

function capacityKeys(device) {
  const outside = device.samples.outside.at(-1);
  return [
    legendKey(swatch(theme.alarm, "line"), say("capacity", formatBytes(capacityOf(device)))),
    legendKey(swatch(outsideColor()), say("outside", formatBytes(outside))),
  ];
}

function chartKeys({ view, device, detail }) {
  const listed = view === "cache" ? device.segments : device.allocations;
  const count = view === "cache" ? device.segmentCount : device.allocationCount;
  const canMerge = Math.min(detail, listed.length) < count;
  return [
    legendKey(swatch(theme.text, "line"), say(view === "cache" ? "allocated" : "reserved")),
    device.samples.length > 0 && capacityKeys(device),
    canMerge && legendKey(swatch(theme.summary), say("merged")),
  ];
}

export function showLegend(state) {
  const own = state.view === "segments" ? mapTotals(state.stop.map) : chartKeys(state);
  fill(byId("legend"), own, coloringKeys(state.coloring));
}
