// The canvas: it draws the plot that is in view, and passes gestures on to it.
import { Chart } from "./chart.js";
import { showDetails, showTooltip } from "./details.js";
import { byId } from "./dom.js";
import { watchGestures } from "./gestures.js";
import { Pen } from "./pen.js";
import { SegmentMap } from "./segment-map.js";

function isSameExtent(a, b) {
  return a?.extents === b?.extents && a?.row === b?.row;
}

export class PlotArea {
  constructor(state) {
    this.state = state;
    this.canvas = byId("canvas");
    this.isDrawPending = false;
    watchGestures(this.canvas, this);
    new ResizeObserver(() => this.refresh()).observe(this.canvas);
  }

  // Trace and Cache share one chart, and so their zoom.
  get current() {
    if (this.chart?.device !== this.state.device) this.chart = new Chart(this.state);
    if (this.state.view !== "segments") return this.chart;
    if (this.map?.map !== this.state.inspected.map) this.map = new SegmentMap(this.state);
    return this.map;
  }

  showMoments(start, end) {
    this.chart = new Chart(this.state);
    this.chart.showMoments(start, end);
  }

  // After the options or the canvas's size changed.
  refresh() {
    this.current.invalidate();
    this.draw();
  }

  draw() {
    this.current.draw(new Pen(this.canvas));
    byId("status").textContent = this.current.status;
  }

  queueDraw() {
    if (this.isDrawPending) return;
    this.isDrawPending = true;
    requestAnimationFrame(() => {
      this.isDrawPending = false;
      this.draw();
    });
  }

  isZoomed() {
    return this.current.isZoomed;
  }

  zoom(
    factor,
    x = this.canvas.clientWidth / 2,
    y = this.canvas.clientHeight / 2,
    isVertical = false,
  ) {
    this.current.zoom(factor, x, y, isVertical);
    this.moved();
  }

  pan(right, down) {
    this.current.pan(right, down);
    this.moved();
  }

  reset() {
    this.current.reset();
    this.moved();
  }

  moved() {
    this.hover(null);
    this.queueDraw();
  }

  hitAt(pointer) {
    return pointer && this.current.hit(pointer.offsetX, pointer.offsetY);
  }

  hover(pointer) {
    const hit = this.hitAt(pointer);
    showTooltip(hit?.lines, pointer);
    if (isSameExtent(hit?.extent, this.state.hovered)) return;
    this.state.hovered = hit?.extent ?? null;
    if (!this.state.selected) showDetails(this.state);
    this.queueDraw();
  }

  pick(pointer) {
    this.state.selected = this.hitAt(pointer)?.extent ?? null;
    showDetails(this.state);
    this.queueDraw();
  }
}
