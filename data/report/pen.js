// Rectangles, text and tags on a canvas, in CSS pixels.
import { clamp } from "./data.js";
import { contrasting } from "./theme.js";

const FONT = "Cantarell, system-ui, sans-serif";
const TAG_HEIGHT = 18;
const TAG_PADDING = 7;
const HATCH_SPACING = 6;

export function contains(box, x, y) {
  return x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;
}

export class Pen {
  // Fits the canvas's pixels to its size on the screen, which also clears it.
  constructor(canvas) {
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.ratio = globalThis.devicePixelRatio;
    canvas.width = Math.round(this.width * this.ratio);
    canvas.height = Math.round(this.height * this.ratio);
    this.context = canvas.getContext("2d");
    this.context.scale(this.ratio, this.ratio);
    this.context.textBaseline = "middle";
  }

  fill(color, x, y, width, height) {
    this.context.fillStyle = color;
    this.context.fillRect(x, y, width, height);
  }

  // Inside the box's edge.
  frame(color, box, thickness = 1) {
    this.context.strokeStyle = color;
    this.context.lineWidth = thickness;
    this.context.strokeRect(
      box.x + thickness / 2,
      box.y + thickness / 2,
      Math.max(box.width - thickness, 0),
      box.height - thickness,
    );
  }

  // Diagonal stripes over whatever is in the box.
  hatch(color, box) {
    const path = new Path2D();
    for (let x = box.x; x < box.x + box.width + box.height; x += HATCH_SPACING) {
      path.moveTo(x, box.y);
      path.lineTo(x - box.height, box.y + box.height);
    }
    this.context.strokeStyle = color;
    this.context.lineWidth = 2;
    this.clipped(box, () => this.context.stroke(path));
  }

  clipped(box, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(box.x, box.y, box.width, box.height);
    this.context.clip();
    draw();
    this.context.restore();
  }

  measure(text, { size = 11.5, bold = false } = {}) {
    this.context.font = `${bold ? "bold " : ""}${size}px ${FONT}`;
    return this.context.measureText(text).width;
  }

  // `style.align` is which part of the text is at x: 0 its start, 1 its end. Returns the width.
  text(text, x, y, style) {
    const shown = this.shorten(text, style);
    const width = this.measure(shown, style);
    this.context.fillStyle = style.color;
    this.context.fillText(shown, Math.round(x - (style.align ?? 0) * width), y + 0.5);
    return width;
  }

  shorten(text, style) {
    const width = this.measure(text, style);
    if (!(width > style.maxWidth)) return text;
    const length = Math.floor(text.length * style.maxWidth / width) - 2;
    return length > 0 ? `${text.slice(0, length)}…` : "";
  }

  // The box of a label centred on x, but kept inside the row.
  placeTag(text, x, row) {
    const width = Math.ceil(this.measure(text, { size: 11, bold: true })) + 2 * TAG_PADDING;
    const left = clamp(x - width / 2, row.x, row.x + row.width - width);
    return { x: Math.round(left), y: row.y, width, height: TAG_HEIGHT };
  }

  tag(text, box, plate) {
    this.context.fillStyle = plate;
    this.context.beginPath();
    this.context.roundRect(box.x, box.y, box.width, box.height, 5);
    this.context.fill();
    const style = { color: contrasting(plate), size: 11, bold: true };
    this.text(text, box.x + TAG_PADDING, box.y + box.height / 2, style);
  }
}
