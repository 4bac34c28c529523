// Draws one strip of the Segments plot: the part of a segment that is on one row.
import { clamp, deathOf } from "./data.js";
import { formatBytes } from "./format.js";
import { shadeOf } from "./highlight.js";
import { contrasting, theme } from "./theme.js";

const ROW_HEIGHT = 20;
const MIN_LABEL_WIDTH = 56;

// The box of the bytes from `start` to `end`, cut to the strip.
function spanIn(strip, start, end) {
  const pixelsPerByte = strip.item.length / strip.item.size;
  const place = (bytes) => Math.round(bytes * pixelsPerByte) - strip.skipped;
  const left = clamp(place(start), 0, strip.width);
  const width = clamp(place(end), 0, strip.width) - left;
  return {
    x: strip.x + left,
    y: strip.y,
    width,
    height: ROW_HEIGHT,
    startsHere: place(start) >= 0,
  };
}

function fillBox(pen, color, box) {
  pen.fill(color, box.x, box.y, box.width, box.height);
}

function drawSize(pen, box, bytes, color) {
  if (box.width < MIN_LABEL_WIDTH || !box.startsHere) return;
  pen.text(formatBytes(bytes), box.x + 5, box.y + box.height / 2, { color, size: 10.5 });
}

function isPending({ device, inspected }, row) {
  const end = Math.min(deathOf(device.allocations, row), device.eventCount + 1);
  return end - device.allocations.pending[row] <= inspected.moment;
}

function drawBlock(pen, state, strip, start, row) {
  const { size, rounding } = state.device.allocations;
  const box = spanIn(strip, start, start + size[row] + rounding[row]);
  const waste = spanIn(strip, start + size[row], start + size[row] + rounding[row]);
  const color = shadeOf(state, "allocations", row);
  fillBox(pen, color, box);
  if (isPending(state, row)) {
    pen.hatch(theme.background, box);
    return;
  }
  if (waste.width > 0) fillBox(pen, theme.waste, waste);
  else if (box.width >= 4) pen.fill("#00000038", box.x + box.width - 1, box.y, 1, box.height);
  drawSize(pen, { ...box, width: box.width - waste.width }, size[row], contrasting(color));
}

// As high as the blocks in it are dense.
function drawMergedRun(pen, box, fullness) {
  const height = Math.round(box.height * Math.min(fullness, 1));
  pen.fill(theme.summary, box.x, box.y + box.height - height, box.width, height);
}

function drawRuns(pen, state, strip) {
  const { segments, runs } = state.inspected.map;
  const { segment, size } = strip.item;
  const first = segments.firstRun[segment];
  let filled = 0;
  for (let run = first; run < first + segments.runCount[segment]; run++) {
    const start = runs.start[run];
    drawSize(pen, spanIn(strip, filled, start), start - filled, theme.dim);
    filled = start + runs.size[run];
    const box = spanIn(strip, start, filled);
    if (box.width === 0) continue;
    if (runs.allocation[run] < 0) drawMergedRun(pen, box, runs.used[run] / runs.size[run]);
    else drawBlock(pen, state, strip, start, runs.allocation[run]);
    outlineIfChosen(pen, state, box, runs.allocation[run]);
  }
  drawSize(pen, spanIn(strip, filled, size), size - filled, theme.dim);
}

function outlineIfChosen(pen, { device, hovered, selected }, box, row) {
  const isAt = (choice) => choice?.extents === device.allocations && choice.row === row;
  if (isAt(selected) || isAt(hovered)) pen.frame(theme.text, box, isAt(selected) ? 2 : 1);
}

export function drawStrip(pen, state, strip) {
  const box = spanIn(strip, 0, strip.item.size);
  const isRequest = strip.item.segment === null;
  fillBox(pen, isRequest ? theme.request : theme.cached, box);
  pen.frame(isRequest ? theme.alarm : theme.frame, box);
  if (!isRequest) drawRuns(pen, state, strip);
}
