// The Trace and Cache plots: their viewport, and the order in which their parts are drawn.
import {
  AXIS_HEIGHT,
  drawByteAxis,
  drawEventAxis,
  drawLanes,
  LANE_HEIGHT,
  lanesOf,
  spanAt,
} from "./axes.js";
import { drawCapacity, topWithCapacity } from "./capacity.js";
import { clamp, siteLabel } from "./data.js";
import { describeContext } from "./details.js";
import {
  formatBytes,
  formatCount,
  formatExtentTitle,
  formatLifetime,
  formatMoment,
  say,
} from "./format.js";
import { shadeOf } from "./highlight.js";
import { drawLine, drawMarks, drawOutline, fillUnderLine } from "./marks.js";
import { paintPicture } from "./paint.js";
import { contains } from "./pen.js";
import { drawPeriod, namePeriod, periodBetween, periodOfSpans } from "./period.js";
import { Picture } from "./picture.js";
import { Scale } from "./scale.js";
import { theme } from "./theme.js";

const MARGIN = { left: 84, right: 16, top: 26 };
const MIN_LENGTH = 8;
const MIN_BYTES = 64;
const HEADROOM = 1.08;

function plotFor({ device, view, hideFreed }) {
  if (view === "cache") {
    return {
      kind: "segments",
      extents: device.segments,
      series: device.cache,
      includes: () => true,
      peak: device.peaks.cache,
      totalsWord: "cacheTotals",
    };
  }
  return {
    kind: "allocations",
    extents: device.allocations,
    series: hideFreed ? device.survivors : device.trace,
    includes: (row) => !hideFreed || device.allocations.lifetime[row] === 0,
    peak: hideFreed ? device.peaks.survivors : device.peaks.trace,
    totalsWord: hideFreed ? "survivorTotals" : "traceTotals",
  };
}

// The interval of that length whose `anchor`, a fraction of it, is at `value`; kept within bounds.
function placeInterval(length, anchor, value, limit) {
  const kept = Math.min(length, limit);
  const start = clamp(value - anchor * kept, 0, limit - kept);
  return { start, end: start + kept };
}

function zoomInterval({ start, end }, factor, anchor, leastLength, limit) {
  const length = Math.max((end - start) / factor, leastLength);
  return placeInterval(length, anchor, start + anchor * (end - start), limit);
}

function shiftInterval({ start, end }, fraction, limit) {
  return placeInterval(end - start, 0, start + fraction * (end - start), limit);
}

export class Chart {
  // `state` is the page's; the chart reads its options and selection from it.
  constructor(state) {
    this.state = state;
    this.device = state.device;
    this.lanes = lanesOf(this.device);
    this.scale = new Scale(this.device, state.wantsTime);
    this.reset();
  }

  reset() {
    this.showMoments(0, this.device.eventCount + 1);
    // Until the user zooms it, the byte axis fits whatever is in view.
    this.zoomedBytes = null;
  }

  showMoments(start, end) {
    const { scale } = this;
    const length = Math.max(scale.startOf(end) - scale.startOf(start), MIN_LENGTH);
    this.range = placeInterval(length, 0, scale.startOf(start), scale.length);
    this.invalidate();
  }

  invalidate() {
    this.image = null;
  }

  get isZoomed() {
    return this.zoomedBytes !== null || this.range.end - this.range.start < this.scale.length;
  }

  xOf(value) {
    const { range, area } = this;
    return area.x + (value - range.start) / (range.end - range.start) * area.width;
  }

  // Where the moment starts.
  xOfMoment(moment) {
    return this.xOf(this.scale.startOf(moment));
  }

  valueAt(x) {
    const { range, area } = this;
    return range.start + clamp((x - area.x) / area.width, 0, 1) * (range.end - range.start);
  }

  get visibleMoments() {
    return this.scale.momentsIn(this.range.start, this.range.end);
  }

  yOf(value) {
    const { bytes, area } = this;
    const y = area.y + (bytes.end - value) / (bytes.end - bytes.start) * area.height;
    return clamp(y, area.y - 8, area.y + area.height + 8);
  }

  zoom(factor, x, y, isVertical) {
    const { area } = this;
    if (isVertical) {
      const anchor = clamp(1 - (y - area.y) / area.height, 0, 1);
      const from = this.zoomedBytes ?? this.bytes;
      const bytes = zoomInterval(from, factor, anchor, MIN_BYTES, this.device.byteLimit);
      this.zoomedBytes = bytes.end - bytes.start < this.device.byteLimit ? bytes : null;
    } else {
      const anchor = clamp((x - area.x) / area.width, 0, 1);
      this.range = zoomInterval(this.range, factor, anchor, MIN_LENGTH, this.scale.length);
    }
    this.invalidate();
  }

  // Moves the content by that many pixels.
  pan(right, down) {
    this.range = shiftInterval(this.range, -right / this.area.width, this.scale.length);
    this.zoomedBytes &&= shiftInterval(
      this.zoomedBytes,
      down / this.area.height,
      this.device.byteLimit,
    );
    this.invalidate();
  }

  colorOf(row) {
    return shadeOf(this.state, this.plot.kind, row);
  }

  fittingBytes() {
    const highest = Math.max(this.picture.highest, MIN_BYTES);
    const top = topWithCapacity(this.device, highest, this.visibleMoments.last);
    return { start: 0, end: top * HEADROOM };
  }

  layOut(pen) {
    const below = AXIS_HEIGHT + this.lanes.length * LANE_HEIGHT;
    this.area = {
      x: MARGIN.left,
      y: MARGIN.top,
      width: Math.max(pen.width - MARGIN.left - MARGIN.right, 1),
      height: Math.max(pen.height - MARGIN.top - below, 1),
    };
    this.plot = plotFor(this.state);
    const colorOf = (row) => this.colorOf(row);
    const { plot, scale, range, area } = this;
    this.picture = new Picture(plot, scale, range, area.width, this.state.detail, colorOf);
    this.bytes = this.zoomedBytes ?? this.fittingBytes();

    const summary = this.state.highlight ? theme.fadedSummary : theme.summary;
    const height = Math.ceil(this.area.height * pen.ratio);
    this.image = paintPicture(this.picture, this.bytes, height, colorOf, summary);
  }

  draw(pen) {
    if (!this.image) this.layOut(pen);
    const { area } = this;
    const isCache = this.plot.kind === "segments";
    if (!isCache) fillUnderLine(pen, this, theme.cached);
    drawByteAxis(pen, this);
    pen.context.imageSmoothingEnabled = false;
    pen.context.drawImage(this.image, area.x, area.y, area.width, area.height);
    if (isCache) fillUnderLine(pen, this, "#00000029");
    drawCapacity(pen, this);
    drawLine(pen, this);
    this.drawOutlines(pen);
    drawEventAxis(pen, this);
    drawLanes(pen, this);
    if (this.state.period) drawPeriod(pen, this, this.state.period);
    drawMarks(pen, this);
  }

  drawOutlines(pen) {
    const { hovered, selected } = this.state;
    for (const choice of [hovered, selected]) {
      if (choice?.extents === this.plot.extents && this.plot.includes(choice.row)) {
        drawOutline(pen, this, choice.row, choice === selected);
      }
    }
  }

  isUnderPicture(y) {
    return y >= this.area.y + this.area.height;
  }

  laneAt(y) {
    const top = this.area.y + this.area.height + AXIS_HEIGHT;
    return this.lanes[Math.floor((y - top) / LANE_HEIGHT)];
  }

  // Of a drag. One that starts on a step or an annotated range takes those whole.
  periodFrom(origin, x) {
    const spans = this.laneAt(origin.y)?.spans;
    const values = [origin.x, x].map((it) => this.valueAt(it));
    const rows = spans ? values.map((value) => spanAt(spans, this.scale.momentAt(value))) : [-1];
    if (!rows.includes(-1)) return periodOfSpans(this.device, spans, rows[0], rows[1]);
    const [from, to] = values.map((value) => this.scale.momentAt(value - 0.5));
    return periodBetween(this.device, from, to);
  }

  get visiblePeriod() {
    const { first, last } = this.visibleMoments;
    return periodBetween(this.device, Math.max(first - 1, 0), last);
  }

  hitLane(x, y) {
    const isInside = x >= this.area.x && x < this.area.x + this.area.width;
    const period = isInside && this.laneAt(y) && this.periodFrom({ x, y }, x);
    return period ? { lines: [namePeriod(this.device, period), say("clickSpan")], period } : null;
  }

  // The tooltip's `lines` for the point, and the `extent` or the `period` there if there is one.
  hit(x, y) {
    const { area, bytes, device } = this;
    if (!area) return null;
    if (!contains(area, x, y)) return this.hitLane(x, y);
    const index = Math.floor(x - area.x);
    const height = bytes.end - (y - area.y) / area.height * (bytes.end - bytes.start);
    const { row, summarised } = this.picture.hit(index, height);

    const { moment, total, line } = this.picture.columns[index];
    const when = formatMoment(device, moment);
    const totals = say(this.plot.totalsWord, formatBytes(total), formatBytes(line));
    if (summarised) return { lines: [say("mergedBlocks", formatBytes(summarised)), when, totals] };
    if (row === undefined) return { lines: [when, totals] };

    const { extents } = this.plot;
    const lines = [
      formatExtentTitle(extents, row),
      ...describeContext(extents.context[row]),
      siteLabel(extents.site[row]),
      formatLifetime(device, extents, row),
      `${when}: ${totals}`,
    ];
    return { lines, extent: { extents, row } };
  }

  get status() {
    if (this.device.eventCount === 0) return say("finalState");
    const first = formatCount(Math.max(this.visibleMoments.first - 1, 0));
    const last = formatCount(this.visibleMoments.last - 1);
    const status = say("chartStatus", first, last, formatCount(this.picture.drawnCount));
    return this.device.areChartsSummarised ? `${status} · ${say("summarised")}` : status;
  }
}
