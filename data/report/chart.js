// The Trace and Cache plots: their viewport, and the order in which their parts are drawn.
import {
  AXIS_HEIGHT,
  drawByteAxis,
  drawEventAxis,
  drawLanes,
  LANE_HEIGHT,
  lanesOf,
} from "./axes.js";
import { drawCapacity, drawThinnedStretch, topWithCapacity } from "./capacity.js";
import { clamp, report, siteLabel, spanAt } from "./data.js";
import { describeContext } from "./details.js";
import {
  formatBytes,
  formatCount,
  formatExtentTitle,
  formatLifetime,
  formatMoment,
  say,
} from "./format.js";
import {
  drawLine,
  drawMarks,
  drawOutline,
  drawTroughs,
  fillUnderLine,
  REQUEST_WIDTH,
} from "./marks.js";
import { paintPicture } from "./paint.js";
import { contains } from "./pen.js";
import { drawPeriod, namePeriod, periodBetween, periodOfSpans } from "./period.js";
import { Picture } from "./picture.js";
import { Scale } from "./scale.js";
import { Stacking } from "./stacking.js";
import { theme } from "./theme.js";

const MARGIN = { left: 84, right: 16, top: 26 };
const MIN_LENGTH = 8;
const MIN_BYTES = 64;
const HEADROOM = 1.08;
// Troughs are marked from this share of the plot's area on.
const NOTABLE_SHARE = 0.02;
const TOTALS_WORDS = { trace: "traceTotals", survivors: "survivorTotals", cache: "cacheTotals" };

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
    this.restyle();
    this.reset();
  }

  // After the state's options changed.
  restyle() {
    this.stacking = new Stacking(this.state);
    this.invalidate();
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

  // Beside only some of the groups, lines for all memory would suggest room that is not there.
  get showsLines() {
    return this.stacking.hidden === 0;
  }

  get hasTroughs() {
    const { columns } = this.picture;
    const area = columns.reduce((sum, { total, trough }) => sum + total - trough, 0);
    return area > NOTABLE_SHARE * columns.length * (this.bytes.end - this.bytes.start);
  }

  fittingBytes() {
    const { columns } = this.picture;
    const highestOf = (name) => Math.max(...columns.map((column) => column[name]), MIN_BYTES);
    if (!this.showsLines) return { start: 0, end: highestOf("total") * HEADROOM };
    const highest = Math.max(highestOf("total"), highestOf("lineTop"));
    const top = topWithCapacity(this.device, highest, this.visibleMoments.last);
    return { start: 0, end: top * HEADROOM };
  }

  layOut(pen) {
    const below = AXIS_HEIGHT + this.lanes.length * LANE_HEIGHT;
    const right = MARGIN.right + (this.device.ooms.length > 0 ? REQUEST_WIDTH : 0);
    this.area = {
      x: MARGIN.left,
      y: MARGIN.top,
      width: Math.max(pen.width - MARGIN.left - right, 1),
      height: Math.max(pen.height - MARGIN.top - below, 1),
    };
    this.picture = new Picture(this.stacking, this.scale, this.range, this.area.width);
    this.bytes = this.zoomedBytes ?? this.fittingBytes();
    this.image = paintPicture(this.picture, this.bytes, Math.ceil(this.area.height * pen.ratio));
  }

  draw(pen) {
    if (!this.image) this.layOut(pen);
    const { area, showsLines, stacking: { isCache, isGrouped } } = this;
    if (showsLines && !isCache) fillUnderLine(pen, this, theme.cached);
    drawByteAxis(pen, this);
    pen.context.imageSmoothingEnabled = false;
    pen.context.drawImage(this.image, area.x, area.y, area.width, area.height);
    if (isGrouped && this.hasTroughs) drawTroughs(pen, this);
    if (showsLines) this.drawLines(pen);
    drawThinnedStretch(pen, this);
    this.drawOutlines(pen);
    drawEventAxis(pen, this);
    drawLanes(pen, this);
    if (this.state.period) drawPeriod(pen, this, this.state.period);
    drawMarks(pen, this);
  }

  drawLines(pen) {
    if (this.stacking.isCache) fillUnderLine(pen, this, "#00000029");
    drawCapacity(pen, this);
    drawLine(pen, this);
  }

  drawOutlines(pen) {
    const { stacking, state: { hovered, selected } } = this;
    for (const choice of [hovered, selected]) {
      if (choice?.extents === stacking.extents && stacking.includes(stacking.listed, choice.row)) {
        drawOutline(pen, this, choice.row, choice === selected);
      }
    }
  }

  isOutsidePeriod(x) {
    const { period } = this.state;
    return period && (x < this.xOfMoment(period.first + 1) || x > this.xOfMoment(period.last + 1));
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

  describeSummary(hit, index) {
    const { summarised, part } = hit;
    const label = part && report.texts[part.group.label];
    const size = formatBytes(summarised);
    if (!part || !this.stacking.isGrouped) {
      return [label, say("mergedBlocks", size)].filter(Boolean);
    }
    const siblings = this.picture.parts.filter(({ group }) => group === part.group);
    const all = formatBytes(siblings.reduce((sum, { sizes }) => sum + sizes[index], 0));
    const amount = this.state.highlight && !part.isFaded ? say("highlightedOf", size, all) : all;
    return [label, this.picture.arePartsExact ? amount : say("atLeast", amount)];
  }

  describeExtent(row) {
    const { extents } = this.stacking;
    return [
      formatExtentTitle(extents, row),
      ...describeContext(extents.context[row]),
      siteLabel(extents.site[row]),
      formatLifetime(this.device, extents, row),
    ];
  }

  // The tooltip's `lines` for the point, and the `extent` or the `period` there if there is one. A
  // click on a group stands for its `largest` extent.
  hit(x, y) {
    const { area, bytes, device, stacking } = this;
    if (!this.image) return null;
    if (!contains(area, x, y)) return this.hitLane(x, y);
    const index = Math.floor(x - area.x);
    const height = bytes.end - (y - area.y) / area.height * (bytes.end - bytes.start);
    const found = this.picture.hit(index, height);

    const { moment, total, line } = this.picture.columns[index];
    const when = formatMoment(device, moment);
    const totals = this.showsLines
      ? say(TOTALS_WORDS[stacking.name], formatBytes(total), formatBytes(line))
      : say("shownTotal", formatBytes(total));
    const extentAt = (row) => row === undefined ? null : { extents: stacking.extents, row };
    if (found.summarised) {
      const largest = () => extentAt(stacking.findLargest(found.part?.group.slots ?? 0, moment));
      return { lines: [...this.describeSummary(found, index), when, totals], largest };
    }
    if (found.row === undefined) return { lines: [when, totals] };
    const lines = [...this.describeExtent(found.row), `${when}: ${totals}`];
    return { lines, extent: extentAt(found.row) };
  }

  get groupsNote() {
    if (!this.picture.arePartsExact) return say("partialGroups");
    return say(this.picture.isStepped ? "steppedGroups" : "exactGroups");
  }

  get status() {
    if (this.device.eventCount === 0) return say("finalState");
    const first = formatCount(Math.max(this.visibleMoments.first - 1, 0));
    const last = formatCount(this.visibleMoments.last - 1);
    if (this.stacking.isGrouped) return `${say("eventRange", first, last)} · ${this.groupsNote}`;
    const status = say("chartStatus", first, last, formatCount(this.picture.drawnCount));
    return this.device.areChartsSummarised ? `${status} · ${say("summarised")}` : status;
  }
}
