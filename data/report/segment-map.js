// The Segments plot: the allocator's blocks at one moment. Zooming lets the segments flow again,
// so the map only ever moves up and down.
import { clamp, siteLabel } from "./data.js";
import {
  formatAddress,
  formatBytes,
  formatCount,
  formatExtentTitle,
  formatLifetime,
  say,
} from "./format.js";
import { drawStrip } from "./map-draw.js";
import { FINEST_SCALE, HEADING_HEIGHT, MapLayout, ROW_PITCH } from "./map-layout.js";
import { theme } from "./theme.js";

const MAP_MARGIN = 16;

export class SegmentMap {
  // `state` is the page's; the map shows its `inspected` moment.
  constructor(state) {
    this.state = state;
    this.map = state.inspected.map;
    this.layout = new MapLayout(this.map);
    this.reset();
  }

  reset() {
    this.magnification = 1;
    this.scroll = 0;
    this.invalidate();
  }

  invalidate() {
    this.fittingScale = null;
  }

  get isZoomed() {
    return this.magnification > 1;
  }

  layOut(pen) {
    this.viewHeight = pen.height;
    this.layout.fit(Math.max(pen.width - 2 * MAP_MARGIN, 1), pen.height);
    this.fittingScale = this.layout.bytesPerPixel;
    this.layout.flow(this.layout.width, this.fittingScale / this.magnification);
    this.pan(0, 0);
  }

  zoom(factor, _x, y) {
    if (this.fittingScale === null) return;
    const { layout } = this;
    const anchor = (this.scroll + y) / Math.max(layout.height, 1);
    this.magnification = clamp(this.magnification * factor, 1, this.fittingScale / FINEST_SCALE);
    layout.flow(layout.width, this.fittingScale / this.magnification);
    this.scroll = anchor * layout.height - y;
    this.pan(0, 0);
  }

  pan(_right, down) {
    this.scroll = Math.round(clamp(this.scroll - down, 0, this.layout.height - this.viewHeight));
  }

  draw(pen) {
    if (this.fittingScale === null) this.layOut(pen);
    if (this.layout.items.length === 0) {
      const style = { color: theme.dim, align: 0.5, size: 14 };
      pen.text(say("nothingReserved"), pen.width / 2, pen.height / 2, style);
    }
    this.drawScrollMark(pen);
    pen.context.translate(MAP_MARGIN, -this.scroll);
    for (const group of this.layout.groups) this.drawHeading(pen, group);
    for (const strip of this.layout.stripsBetween(this.scroll, this.scroll + pen.height)) {
      drawStrip(pen, this.state, strip);
    }
  }

  drawHeading(pen, group) {
    const y = group.y + HEADING_HEIGHT / 2;
    const color = group.isRequest ? theme.alarm : theme.text;
    const x = pen.text(group.title, 0, y, { color, size: 12, bold: true }) + 10;
    pen.text(group.figures, x, y, { color: theme.dim, size: 12, maxWidth: this.layout.width - x });
  }

  drawScrollMark(pen) {
    const hidden = this.layout.height - pen.height;
    if (hidden <= 0) return;
    const length = Math.max(pen.height * pen.height / this.layout.height, 24);
    pen.fill(theme.frame, pen.width - 9, (pen.height - length) * this.scroll / hidden, 4, length);
  }

  // The tooltip's `lines` for the point, and the `extent` there if there is one.
  hit(pointerX, pointerY) {
    if (this.fittingScale === null) return null;
    const x = pointerX - MAP_MARGIN;
    const y = pointerY + this.scroll;
    for (const strip of this.layout.stripsBetween(y, y)) {
      if (x < strip.x || x >= strip.x + strip.width || y >= strip.y + ROW_PITCH) continue;
      const { segment, size, length } = strip.item;
      if (segment === null) return { lines: [this.map.request.title, this.map.request.figures] };
      return this.hitSegment(segment, (strip.skipped + x - strip.x) / length * size);
    }
    return null;
  }

  hitSegment(segment, offset) {
    const { segments } = this.map;
    const found = this.hitRuns(segment, offset);
    const size = formatBytes(segments.size[segment]);
    const free = formatBytes(segments.free[segment]);
    found.lines.push(say("inSegment", size, formatAddress(segments, segment), free));
    return found;
  }

  hitRuns(segment, offset) {
    const { segments, runs } = this.map;
    const first = segments.firstRun[segment];
    let gapStart = 0;
    let gapEnd = segments.size[segment];
    for (let run = first; run < first + segments.runCount[segment]; run++) {
      if (offset < runs.start[run]) {
        gapEnd = runs.start[run];
        break;
      }
      gapStart = runs.start[run] + runs.size[run];
      if (offset < gapStart) return this.describeRun(run);
    }
    return { lines: [say("freeRun", formatBytes(gapEnd - gapStart))] };
  }

  describeRun(run) {
    const { runs } = this.map;
    const row = runs.allocation[run];
    if (row < 0) {
      const count = `${say("blocks")}: ${formatCount(runs.blockCount[run])}`;
      return { lines: [say("mergedBlocks", formatBytes(runs.used[run])), count] };
    }
    const { device } = this.state;
    const extents = device.allocations;
    const lines = [
      formatExtentTitle(extents, row),
      siteLabel(extents.site[row]),
      formatLifetime(device, extents, row),
    ];
    return { lines, extent: { extents, row } };
  }

  get status() {
    const scale = say("mapStatus", formatBytes(Math.round(this.layout.bytesPerPixel)));
    return [this.state.inspected.description, scale, ...this.map.omissions].join(" · ");
  }
}
