// The canvas: it draws the plot that is in view, and passes gestures on to it.
import { Chart } from "./chart.js";
import { showTooltip } from "./details.js";
import { byId } from "./dom.js";
import { watchGestures } from "./gestures.js";
import { showChartLegend, showMapLegend, showTroughKey } from "./legend.js";
import { Pen } from "./pen.js";
import { isSamePeriod, joinPeriods } from "./period.js";
import { SegmentMap } from "./segment-map.js";

function isSameExtent(a, b) {
  return a?.extents === b?.extents && a?.row === b?.row;
}

export class PlotArea {
  // `actions` has choosePeriod(period), select(extent), hover(extent), hide(slots) and clear().
  constructor(state, actions) {
    this.actions = actions;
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

  // On the axis that the state now asks for.
  showMoments(start, end) {
    this.chart = new Chart(this.state);
    this.chart.showMoments(start, end);
  }

  // After the options changed.
  restyle() {
    if (this.current === this.chart) {
      this.chart.restyle();
      showChartLegend(this.chart.stacking, this.actions.hide);
    } else {
      showMapLegend(this.state);
    }
    this.refresh();
  }

  refresh() {
    this.current.invalidate();
    this.draw();
  }

  draw() {
    this.current.draw(new Pen(this.canvas));
    byId("status").textContent = this.current.status;
    if (this.current === this.chart) showTroughKey(this.chart.hasTroughs);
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
    this.actions.hover(hit?.extent ?? null);
  }

  // With Shift, a step joins the range.
  pickSpan(span, isAdded) {
    const { period } = this.state;
    if (isAdded && period) this.actions.choosePeriod(joinPeriods(period, span));
    else this.actions.choosePeriod(isSamePeriod(span, period) ? null : span);
  }

  pick(pointer) {
    const hit = this.hitAt(pointer);
    if (hit?.period) {
      this.pickSpan(hit.period, pointer.shiftKey);
      return;
    }
    if (this.current === this.chart && this.chart.isOutsidePeriod(pointer.offsetX)) {
      this.actions.choosePeriod(null);
    }
    this.actions.select(hit?.extent ?? hit?.largest?.() ?? null);
  }

  clear() {
    this.actions.clear();
  }

  // Else the drag pans. A finger has no Shift key, so it pans wherever it can.
  startsRange({ shiftKey, pointerType }) {
    if (this.current !== this.chart || shiftKey) return false;
    return pointerType !== "touch" || !this.chart.isZoomed;
  }

  dragRange(origin, x) {
    showTooltip(null);
    this.actions.choosePeriod(this.chart.periodFrom(origin, x));
  }

  chooseVisibleRange() {
    if (this.current === this.chart) this.actions.choosePeriod(this.chart.visiblePeriod);
  }
}
