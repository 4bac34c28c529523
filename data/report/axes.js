// What surrounds a chart: its grid, its axes, and the lanes of steps and ranges.
import { clamp, report } from "./data.js";
import { formatByteTick, formatCount, say } from "./format.js";
import { theme } from "./theme.js";

export const AXIS_HEIGHT = 26;
export const LANE_HEIGHT = 19;
const MIN_Y_SPACING = 52;
const MIN_X_SPACING = 104;
// Event e is the middle of moment e + 1.
const EVENT_OFFSET = 1.5;

function ticksIn(start, end, step) {
  const ticks = [];
  for (let i = Math.ceil(Math.max(start, 0) / step); i * step <= end; i++) ticks.push(i * step);
  return ticks;
}

export function drawByteAxis(pen, chart) {
  const { area, bytes } = chart;
  const spacing = Math.min(area.height / 6, MIN_Y_SPACING);
  const least = (bytes.end - bytes.start) * spacing / area.height;
  const step = 2 ** Math.max(Math.ceil(Math.log2(least)), 0);
  for (const tick of ticksIn(bytes.start, bytes.end, step)) {
    const y = Math.round(chart.yOf(tick));
    pen.fill(theme.grid, area.x, y, area.width, 1);
    pen.fill(theme.frame, area.x - 4, y, 4, 1);
    pen.text(formatByteTick(tick, step, bytes.end), area.x - 8, y, { color: theme.dim, align: 1 });
  }
}

// The first of 1, 2, 5, 10, 20... that is at least that much.
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return decade * [1, 2, 5, 10].find((multiple) => multiple * decade >= least);
}

export function drawEventAxis(pen, chart) {
  const { area, range } = chart;
  const top = area.y + area.height;
  const middle = top + 15;
  pen.fill(theme.frame, area.x, top, area.width, 1);
  if (chart.device.eventCount === 0) {
    pen.text(say("noTrace"), area.x + area.width / 2, middle, { color: theme.dim, align: 0.5 });
    return;
  }

  const step = roundStep((range.end - range.start) * MIN_X_SPACING / area.width);
  for (const event of ticksIn(range.start - EVENT_OFFSET, range.end - EVENT_OFFSET, step)) {
    const x = Math.floor(chart.xOf(event + EVENT_OFFSET));
    const width = pen.measure(formatCount(event));
    const left = clamp(x - width / 2, area.x - 4, area.x + area.width + 8 - width);
    pen.fill(theme.frame, x, top, 1, 5);
    pen.text(formatCount(event), left, middle, { color: theme.dim });
  }
  pen.text(say("eventAxis"), area.x - 14, middle, { color: theme.dim, align: 1 });
}

export function lanesOf(device) {
  const { steps, ranges } = device;
  const lanes = [
    { title: say("steps"), spans: steps, labelOf: (row) => formatCount(row + 1) },
    { title: say("ranges"), spans: ranges, labelOf: (row) => report.texts[ranges.label[row]] },
  ];
  return lanes.filter((lane) => lane.spans.length > 0);
}

function drawLane(pen, chart, { title, spans, labelOf }, y) {
  const { area } = chart;
  const height = LANE_HEIGHT - 3;
  pen.text(title, area.x - 14, y + height / 2, { color: theme.dim, align: 1, maxWidth: 60 });

  let paintedTo = area.x;
  for (let row = 0; row < spans.length; row++) {
    const left = Math.max(Math.round(chart.xOf(spans.start[row] + 1)), paintedTo);
    const right = Math.round(Math.min(chart.xOf(spans.end[row] + 1), area.x + area.width));
    if (right <= left) continue;
    const width = Math.max(right - left - 1, 1);
    pen.fill(theme.span, left, y, width, height);
    if (width >= 26) {
      const style = { color: theme.text, size: 11, maxWidth: width - 6 };
      pen.text(labelOf(row), left + 4, y + height / 2, style);
    }
    paintedTo = right;
  }
}

export function drawLanes(pen, chart) {
  const top = chart.area.y + chart.area.height + AXIS_HEIGHT;
  chart.lanes.forEach((lane, i) => drawLane(pen, chart, lane, top + i * LANE_HEIGHT));
}
