// What surrounds a chart: its grid, its axes, and the lanes of steps and ranges.
import { clamp, report } from "./data.js";
import { formatByteTick, formatCount, formatTimeTick, say } from "./format.js";
import { theme } from "./theme.js";

export const AXIS_HEIGHT = 26;
export const LANE_HEIGHT = 19;
const MIN_Y_SPACING = 52;
const MIN_X_SPACING = 104;
// Spans that follow each other more closely are merged, since their gaps would only shimmer.
const MIN_PITCH = 6;
const LABEL_PADDING = 4;
const MIN_RANGE_LABEL_WIDTH = 26;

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
  const { area, range, scale } = chart;
  const top = area.y + area.height;
  const middle = top + 15;
  pen.fill(theme.frame, area.x, top, area.width, 1);
  if (chart.device.eventCount === 0) {
    pen.text(say("noTrace"), area.x + area.width / 2, middle, { color: theme.dim, align: 0.5 });
    return;
  }

  const step = roundStep((range.end - range.start) * MIN_X_SPACING / area.width);
  const origin = scale.middleOf(1);
  for (const tick of ticksIn(range.start - origin, range.end - origin, step)) {
    const x = Math.floor(chart.xOf(tick + origin));
    const label = scale.isTime ? formatTimeTick(tick, step) : formatCount(tick);
    const width = pen.measure(label);
    const left = clamp(x - width / 2, area.x - 4, area.x + area.width + 8 - width);
    pen.fill(theme.frame, x, top, 1, 5);
    pen.text(label, left, middle, { color: theme.dim });
  }
  const title = say(scale.isTime ? "timeAxis" : "eventAxis");
  pen.text(title, area.x - 14, middle, { color: theme.dim, align: 1 });
}

// The `left` and `right` edges of each span in view, with its `row`.
function boxesOf(chart, spans) {
  const { area } = chart;
  const boxes = [];
  for (let row = 0; row < spans.length; row++) {
    const left = Math.max(chart.xOfMoment(spans.start[row] + 1), area.x);
    const right = Math.min(chart.xOfMoment(spans.end[row] + 1), area.x + area.width);
    if (right > left) boxes.push({ row, left: Math.round(left), right: Math.round(right) });
  }
  return boxes;
}

function drawRanges(pen, chart, ranges, y, height) {
  const boxes = boxesOf(chart, ranges);
  for (const [i, { row, left, right }] of boxes.entries()) {
    const pitch = boxes[i + 1]?.left - left;
    const width = pitch < MIN_PITCH ? pitch : Math.max(right - left - 1, 1);
    pen.fill(theme.span, left, y, width, height);
    if (width < MIN_RANGE_LABEL_WIDTH) continue;
    const style = { color: theme.text, size: 11, maxWidth: width - 6 };
    pen.text(report.texts[ranges.label[row]], left + LABEL_PADDING, y + height / 2, style);
  }
}

// Where steps are too narrow for their numbers, every second, fifth or tenth has one.
function drawSteps(pen, chart, steps, y, height) {
  const boxes = boxesOf(chart, steps);
  if (boxes.length === 0) return;
  const style = { color: theme.text, size: 11 };
  const [first, last] = [boxes[0], boxes.at(-1)];
  const room = pen.measure(formatCount(steps.last[last.row]), style) + 2 * LABEL_PADDING;
  const count = steps.last[last.row] - steps.first[first.row] + 1;
  const stepWidth = Math.max(last.right - first.left, 1) / count;
  const stride = stepWidth >= room ? 1 : roundStep(1.5 * room / stepWidth);

  const gap = stepWidth >= MIN_PITCH ? 1 : 0;
  for (const { left, right } of boxes) pen.fill(theme.span, left, y, right - left - gap, height);

  // A box may stand for several steps, and in a thinned stretch some have none.
  let passed = steps.first[first.row] - 1;
  let freeFrom = 0;
  for (const { row, left } of boxes) {
    const number = Math.floor(steps.last[row] / stride) * stride;
    if (number > passed && left >= freeFrom && left + room <= chart.area.x + chart.area.width) {
      if (stride > 1) pen.fill(theme.frame, left, y, 1, height);
      pen.text(formatCount(number), left + LABEL_PADDING, y + height / 2, style);
      freeFrom = left + room - 1;
    }
    passed = steps.last[row];
  }
}

export function lanesOf({ steps, ranges }) {
  const lanes = [
    { title: say("steps"), spans: steps, draw: drawSteps },
    { title: say("ranges"), spans: ranges, draw: drawRanges },
  ];
  return lanes.filter((lane) => lane.spans.length > 0);
}

export function drawLanes(pen, chart) {
  const { area } = chart;
  const height = LANE_HEIGHT - 3;
  chart.lanes.forEach(({ title, spans, draw }, i) => {
    const y = area.y + area.height + AXIS_HEIGHT + i * LANE_HEIGHT;
    pen.text(title, area.x - 14, y + height / 2, { color: theme.dim, align: 1, maxWidth: 60 });
    draw(pen, chart, spans, y, height);
  });
}
