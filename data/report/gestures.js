// Turns the wheel, the pointer and the keys into calls on `target`: zoom, pan, reset, hover, pick,
// and the choosing of a range.

const DRAG_THRESHOLD = 4;
const WHEEL_PIXELS_TO_DOUBLE = 240;
const LINE_PIXELS = 32;
const KEY_PAN = 80;
export const ZOOM_STEP = 1.6;

function watchWheel(canvas, target) {
  canvas.addEventListener("wheel", (event) => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
    // With Shift held, some browsers report the wheel as horizontal.
    const turn = unit * (event.shiftKey ? event.deltaY || event.deltaX : event.deltaY);
    const isSideways = !event.shiftKey && Math.abs(event.deltaX) > Math.abs(event.deltaY);
    // With nothing left to zoom out of, the wheel scrolls the page as usual.
    if (!target.isZoomed() && (isSideways || turn > 0)) return;
    event.preventDefault();
    if (isSideways) {
      target.pan(-unit * event.deltaX, 0);
    } else {
      const factor = 2 ** (-turn / WHEEL_PIXELS_TO_DOUBLE);
      target.zoom(factor, event.offsetX, event.offsetY, event.shiftKey);
    }
  }, { passive: false });
}

function watchPointer(canvas, target) {
  let press = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const origin = target.startsRange(event) ? { x: event.offsetX, y: event.offsetY } : null;
    press = { x: event.clientX, y: event.clientY, isDrag: false, origin };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!press) {
      target.hover(event);
      return;
    }
    const right = event.clientX - press.x;
    const down = event.clientY - press.y;
    if (!press.isDrag && Math.hypot(right, down) < DRAG_THRESHOLD) return;
    Object.assign(press, { x: event.clientX, y: event.clientY, isDrag: true });
    if (press.origin) target.dragRange(press.origin, event.offsetX);
    else target.pan(right, down);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (press && !press.isDrag) target.pick(event);
    press = null;
  });
  canvas.addEventListener("pointercancel", () => press = null);
  canvas.addEventListener("pointerleave", () => target.hover(null));
  canvas.addEventListener("dblclick", () => target.reset());
}

function watchKeys(canvas, target) {
  const actions = new Map([
    ["+", () => target.zoom(ZOOM_STEP)],
    ["=", () => target.zoom(ZOOM_STEP)],
    ["-", () => target.zoom(1 / ZOOM_STEP)],
    ["0", () => target.reset()],
    ["ArrowLeft", () => target.pan(KEY_PAN, 0)],
    ["ArrowRight", () => target.pan(-KEY_PAN, 0)],
    ["ArrowUp", () => target.pan(0, KEY_PAN)],
    ["ArrowDown", () => target.pan(0, -KEY_PAN)],
    ["r", () => target.chooseVisibleRange()],
    ["Escape", () => target.clear()],
  ]);
  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !actions.has(event.key)) return;
    event.preventDefault();
    actions.get(event.key)();
  });
}

export function watchGestures(canvas, target) {
  watchWheel(canvas, target);
  watchPointer(canvas, target);
  watchKeys(canvas, target);
}
