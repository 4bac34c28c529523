// Turns a picture into pixels, one column at a time.
import { clamp } from "./data.js";
import { channelsOf, mix } from "./theme.js";

// In pixels. Bands thinner than THIN are blended into stretches of CALM, or they would be noise.
const THIN = 1;
const CALM = 6;
const THICK = 4;
const EDGE_SHADE = 0.84;
const TROUGH_ALPHA = 143;
const PART_MUTING = 0.4;

class ColumnBrush {
  constructor(image, bytes) {
    this.image = image;
    this.bottom = bytes.start;
    this.pixelsPerByte = image.height / (bytes.end - bytes.start);
    this.begin(0);
  }

  begin(x) {
    this.x = x;
    this.level = 0;
    this.paintedRows = 0;
    this.blend = { size: 0, red: 0, green: 0, blue: 0 };
  }

  rowAt(bytes) {
    return clamp(Math.round((bytes - this.bottom) * this.pixelsPerByte), 0, this.image.height);
  }

  offsetOf(row) {
    return 4 * ((this.image.height - 1 - row) * this.image.width + this.x);
  }

  fillTo(endRow, red, green, blue) {
    const { data } = this.image;
    for (; this.paintedRows < endRow; this.paintedRows++) {
      const offset = this.offsetOf(this.paintedRows);
      data[offset] = red;
      data[offset + 1] = green;
      data[offset + 2] = blue;
      data[offset + 3] = 255;
    }
  }

  flushBlend() {
    const { size, red, green, blue } = this.blend;
    if (size === 0) return;
    this.fillTo(this.rowAt(this.level), red / size, green / size, blue / size);
    this.blend = { size: 0, red: 0, green: 0, blue: 0 };
  }

  addThin(size, color) {
    const { blend } = this;
    this.level += size;
    blend.size += size;
    blend.red += size * color[0];
    blend.green += size * color[1];
    blend.blue += size * color[2];
    if (blend.size * this.pixelsPerByte >= CALM) this.flushBlend();
  }

  addSolid(size, [red, green, blue]) {
    this.flushBlend();
    this.level += size;
    const top = this.rowAt(this.level);
    const hasEdge = size * this.pixelsPerByte >= THICK && top < this.image.height;
    this.fillTo(hasEdge ? top - 1 : top, red, green, blue);
    this.fillTo(top, red * EDGE_SHADE, green * EDGE_SHADE, blue * EDGE_SHADE);
  }

  add(size, color) {
    if (size * this.pixelsPerByte < THIN) this.addThin(size, color);
    else this.addSolid(size, color);
  }

  addSummary(size, { parts, channels }) {
    const top = this.level + size;
    for (const part of parts) this.add(part.sizes[this.x], part.channels);
    this.flushBlend();
    this.level = top;
    this.fillTo(this.rowAt(top), ...channels);
  }

  // What is there for only part of the column's time is paler, so that the troughs show.
  finish({ trough }) {
    this.flushBlend();
    for (let row = this.rowAt(trough); row < this.paintedRows; row++) {
      this.image.data[this.offsetOf(row) + 3] = TROUGH_ALPHA;
    }
  }
}

function colorBands(bands, colorOf) {
  const known = new Map();
  return bands.map(({ row, size, first, end }) => {
    const color = colorOf(row);
    if (!known.has(color)) known.set(color, channelsOf(color));
    return { row, size, first, end, channels: known.get(color) };
  });
}

// Drops the bands that ended before the column, while it paints the others.
function paintAlive(brush, alive) {
  let kept = 0;
  for (const band of alive) {
    if (band.end <= brush.x) continue;
    alive[kept++] = band;
    brush.add(band.size, band.channels);
  }
  alive.length = kept;
}

// Returns a canvas with a pixel for each column, transparent above the stack.
export function paintPicture(picture, bytes, height, colorOf, summaryColor) {
  const image = new ImageData(picture.columns.length, height);
  const brush = new ColumnBrush(image, bytes);
  const bands = colorBands(picture.bands, colorOf);
  const summary = {
    channels: channelsOf(summaryColor),
    parts: picture.longLived.parts.map(({ color, sizes }) => (
      { sizes, channels: channelsOf(mix(color, summaryColor, PART_MUTING)) }
    )),
  };
  const older = [];
  const younger = [];
  let next = 0;
  picture.columns.forEach((column, x) => {
    for (; next < bands.length && bands[next].first <= x; next++) {
      (bands[next].row < picture.longLived.row ? older : younger).push(bands[next]);
    }
    brush.begin(x);
    paintAlive(brush, older);
    brush.addSummary(picture.summarised[x], summary);
    paintAlive(brush, younger);
    brush.finish(column);
  });

  const canvas = document.createElement("canvas");
  canvas.width = image.width;
  canvas.height = image.height;
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
