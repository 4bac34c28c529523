// What is drawn over a chart's picture: its line, the peak, OOMs and outlines.
import { report, rowsOf } from "./data.js";
import { formatCount, say } from "./format.js";
import { mix, theme } from "./theme.js";

const TAG_GAP = 6;

function linePath(chart) {
  const path = new Path2D();
  chart.picture.columns.forEach((column, x) => {
    const y = Math.round(chart.yOf(column.lineTop)) - 0.5;
    path.lineTo(chart.area.x + x + (x > 0 ? 0.5 : 0), y);
    path.lineTo(chart.area.x + x + 1.5, y);
  });
  return path;
}

export function fillUnderLine(pen, chart, color) {
  const { area } = chart;
  const path = linePath(chart);
  path.lineTo(area.x + area.width + 1, area.y + area.height);
  path.lineTo(area.x, area.y + area.height);
  pen.context.fillStyle = color;
  pen.clipped(area, () => pen.context.fill(path));
}

export function drawLine(pen, chart) {
  pen.context.strokeStyle = theme.text;
  pen.context.lineWidth = 1;
  pen.clipped(chart.area, () => pen.context.stroke(linePath(chart)));
}

function isInView({ scale, range }, moment) {
  return scale.middleOf(moment) >= range.start && scale.middleOf(moment) <= range.end;
}

function markX(chart, moment) {
  const x = Math.floor(chart.xOf(chart.scale.middleOf(moment)));
  return Math.min(x, chart.area.x + chart.area.width - 1);
}

function tagRow({ area }) {
  return { x: area.x, y: area.y - 21, width: area.width };
}

// Returns the box of their tag, if any is in view.
function drawOoms(pen, chart) {
  const { area, device: { ooms } } = chart;
  const rows = rowsOf(ooms).filter((row) => isInView(chart, ooms.moment[row]));
  if (rows.length === 0) return null;
  for (const row of rows) {
    pen.fill(theme.alarm, markX(chart, ooms.moment[row]) - 1, area.y - 4, 2, area.height + 4);
  }
  const text = rows.length === 1
    ? report.texts[ooms.label[rows[0]]]
    : say("oomCount", formatCount(rows.length));
  const box = pen.placeTag(text, markX(chart, ooms.moment[rows[0]]), tagRow(chart));
  pen.tag(text, box, theme.alarm);
  return box;
}

function stepAside(box, taken, row) {
  if (!taken) return;
  const before = taken.x - TAG_GAP - box.width;
  const after = taken.x + taken.width + TAG_GAP;
  if (box.x <= before || box.x >= after) return;
  const prefersAfter = box.x + box.width / 2 > taken.x + taken.width / 2 &&
    after + box.width <= row.x + row.width;
  box.x = prefersAfter || before < row.x ? after : before;
}

function drawPeak(pen, chart, taken) {
  const { area, plot: { peak } } = chart;
  if (peak.bytes === 0 || !isInView(chart, peak.moment)) return;
  const x = markX(chart, peak.moment);
  const y = chart.yOf(peak.bytes);
  for (let dash = area.y - 3; dash + 2 < Math.min(y, area.y + area.height); dash += 4) {
    pen.fill(theme.text, x, dash, 1, 2);
  }
  if (y >= area.y && y <= area.y + area.height) {
    pen.context.beginPath();
    pen.context.arc(x + 0.5, y, 3.5, 0, 2 * Math.PI);
    pen.context.fill();
  }
  const box = pen.placeTag(peak.label, x, tagRow(chart));
  stepAside(box, taken, tagRow(chart));
  pen.tag(peak.label, box, theme.text);
}

export function drawMarks(pen, chart) {
  if (chart.device.eventCount > 0) drawPeak(pen, chart, drawOoms(pen, chart));
}

function outlinePath(chart, row) {
  const { first, end, size } = chart.picture.bandOf(row);
  const bottoms = chart.picture.bottomsOf(row);
  const path = new Path2D();
  const addStep = (from, to, bytes) => {
    path.lineTo(chart.area.x + from, Math.round(chart.yOf(bytes)));
    path.lineTo(chart.area.x + to, Math.round(chart.yOf(bytes)));
  };
  for (let x = first; x < end; x++) addStep(x, x + 1, bottoms[x] + size);
  for (let x = end - 1; x >= first; x--) addStep(x + 1, x, bottoms[x]);
  path.closePath();
  return path;
}

// The fill goes over the inner half of the stroke: a thin band would be all outline otherwise.
export function drawOutline(pen, chart, row, isSelected) {
  const path = outlinePath(chart, row);
  pen.clipped(chart.area, () => {
    pen.context.strokeStyle = theme.text;
    pen.context.lineWidth = isSelected ? 4 : 2;
    pen.context.stroke(path);
    pen.context.fillStyle = mix(chart.colorOf(row), "#ffffff", isSelected ? 0.35 : 0.2);
    pen.context.fill(path);
  });
}
