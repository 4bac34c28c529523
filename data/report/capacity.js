// What a recording adds to a chart: the device's capacity, with the memory used outside PyTorch
// hanging from it, and the stretch whose events are thinned.
import { countAtMost, rowsOf } from "./data.js";
import { say } from "./format.js";
import { theme } from "./theme.js";

// The capacity is left out of the fitted range where it would squash the plot.
const MAX_SQUASH = 3;

function capacityAt({ samples }, moment) {
  return samples.total[Math.max(countAtMost(samples.moment, moment) - 1, 0)] ?? 0;
}

export function topWithCapacity(device, highest, lastMoment) {
  const capacity = capacityAt(device, lastMoment);
  return highest >= capacity / MAX_SQUASH ? Math.max(highest, capacity) : highest;
}

function drawSamples(pen, chart) {
  const { area, device: { samples } } = chart;
  for (const row of rowsOf(samples)) {
    const left = row === 0 ? area.x : Math.round(chart.xOfMoment(samples.moment[row]));
    const right = Math.round(
      chart.xOfMoment(samples.moment[row + 1] ?? chart.device.eventCount + 1),
    );
    const top = Math.round(chart.yOf(samples.total[row]));
    const bottom = Math.round(chart.yOf(samples.total[row] - samples.outside[row]));
    pen.fill(theme.outside, left, top, right - left, bottom - top);
  }
  const y = Math.round(chart.yOf(capacityAt(chart.device, Infinity)));
  for (let x = 0; samples.length > 0 && x < area.width; x += 10) {
    pen.fill(theme.alarm, area.x + x, y - 2, 6, 2);
  }
}

export function drawThinnedStretch(pen, chart) {
  const { area } = chart;
  if (chart.device.thinnedUntil === 0) return;
  const edge = Math.round(chart.xOfMoment(chart.device.thinnedUntil + 1));
  const right = Math.min(edge, area.x + area.width);
  const style = { color: theme.dim, align: 1, size: 11, maxWidth: right - area.x - 12 };
  pen.clipped(area, () => {
    pen.fill(theme.dim, edge - 1, area.y, 1, area.height);
    pen.text(say("thinned"), right - 6, area.y + 9, style);
  });
}

export function drawCapacity(pen, chart) {
  pen.clipped(chart.area, () => drawSamples(pen, chart));
}
