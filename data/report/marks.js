// What is drawn over a chart's picture: its line, the troughs, the peak, OOMs and outlines.
import { report, rowsOf } from "./data.js";
import { formatCount, say } from "./format.js";
import { shadeOf } from "./highlight.js";
import { mix, theme } from "./theme.js";

const TAG_GAP = 6;
const DOT_SPACING = 5;
export const REQUEST_WIDTH = 12;
const MIN_REQUEST_HEIGHT = 3;
// Among more OOMs than this, only the last has its request drawn.
const MAX_REQUESTS = 6;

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

export function drawTroughs(pen, chart) {
  const { area, picture: { columns } } = chart;
  pen.clipped(area, () => {
    for (let x = 0; x < columns.length; x += DOT_SPACING) {
      const y = Math.round(chart.yOf(columns[x].trough));
      if (y > chart.yOf(columns[x].total) + 2) pen.fill(`${theme.text}b3`, area.x + x, y - 1, 2, 2);
    }
  });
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

// Just right of the event, so that the line does not hide the spike that led to it.
function oomX(chart, row) {
  const x = markX(chart, chart.device.ooms.moment[row]) + 2;
  const right = chart.area.x + chart.area.width;
  return x > right - 2 ? right + 3 : x;
}

// To scale, on top of what was in use.
function drawRequest(pen, chart, row) {
  const { area, stacking, device: { ooms } } = chart;
  if (ooms.size[row] === 0 || stacking.name === "survivors" || stacking.hidden !== 0) return;
  const inUse = ooms[stacking.name][row];
  if (inUse + ooms.size[row] < chart.bytes.start) return;
  const bottom = Math.min(Math.round(chart.yOf(inUse)), area.y + area.height);
  const top = Math.min(Math.round(chart.yOf(inUse + ooms.size[row])), bottom - MIN_REQUEST_HEIGHT);
  const y = Math.max(top, area.y - 4);
  const box = { x: oomX(chart, row) + 1, y, width: REQUEST_WIDTH, height: Math.max(bottom - y, 0) };
  pen.fill(theme.alarm, box.x, box.y, box.width, box.height);
  pen.hatch(`${theme.background}99`, box);
}

// Returns the box of their tag, if any is in view.
function drawOoms(pen, chart) {
  const { area, device: { ooms } } = chart;
  const rows = rowsOf(ooms).filter((row) => isInView(chart, ooms.moment[row]));
  if (rows.length === 0) return null;
  for (const row of rows) {
    pen.fill(theme.alarm, oomX(chart, row) - 1, area.y - 4, 2, area.height + 4);
  }
  for (const row of rows.length > MAX_REQUESTS ? rows.slice(-1) : rows) {
    drawRequest(pen, chart, row);
  }
  const text = rows.length === 1
    ? report.texts[ooms.label[rows[0]]]
    : say("oomCount", formatCount(rows.length));
  const room = { ...tagRow(chart), width: area.width + REQUEST_WIDTH + 4 };
  const box = pen.placeTag(text, oomX(chart, rows[0]), room);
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
  const { area, device, stacking } = chart;
  const peak = device.peaks[stacking.name];
  if (peak.bytes === 0 || stacking.hidden !== 0 || !isInView(chart, peak.moment)) return;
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
    const color = shadeOf(chart.state, chart.stacking.kind, row);
    pen.context.fillStyle = mix(color, "#ffffff", isSelected ? 0.35 : 0.2);
    pen.context.fill(path);
  });
}
