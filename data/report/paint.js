// Turns a picture into pixels, one column at a time.
import { clamp } from "./data.js";
import { colorOfGroup, shadeOf } from "./highlight.js";
import { channelsOf, theme } from "./theme.js";

// In pixels. Bands thinner than THIN are merged into stretches of CALM, or they would be noise.
const THIN = 1.5;
const CALM = 6;
const THICK = 4;
// Colours are never blended, since the legend would lack the result. A stretch is grey unless one
// colour outweighs all others by this share of it.
const PREVAILING_LEAD = 3 / 4;
const EDGE_SHADE = 0.84;
const TROUGH_ALPHA = 143;

class ColumnBrush {
  // Without a `mixedColor` nothing is merged, and a row has the colour at its middle.
  constructor(image, bytes, mixedColor) {
    this.mixedColor = mixedColor;
    this.image = image;
    this.bottom = bytes.start;
    this.pixelsPerByte = image.height / (bytes.end - bytes.start);
    this.begin(0);
  }

  begin(x) {
    this.x = x;
    this.level = 0;
    this.paintedRows = 0;
    this.stretch = { size: 0, color: null, lead: 0 };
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

  endStretch() {
    const { size, color, lead } = this.stretch;
    if (size === 0) return;
    const [red, green, blue] = lead >= PREVAILING_LEAD * size ? color : this.mixedColor;
    this.fillTo(this.rowAt(this.level), red, green, blue);
    this.stretch = { size: 0, color: null, lead: 0 };
  }

  addThin(size, color) {
    const { stretch } = this;
    this.level += size;
    stretch.size += size;
    stretch.lead += color === stretch.color ? size : -size;
    if (stretch.lead < 0) Object.assign(stretch, { color, lead: -stretch.lead });
    if (stretch.size * this.pixelsPerByte >= CALM) this.endStretch();
  }

  addFlat(size, [red, green, blue]) {
    this.endStretch();
    this.level += size;
    this.fillTo(this.rowAt(this.level), red, green, blue);
  }

  addWithEdge(size, [red, green, blue]) {
    this.endStretch();
    this.level += size;
    const top = this.rowAt(this.level);
    this.fillTo(top < this.image.height ? top - 1 : top, red, green, blue);
    this.fillTo(top, red * EDGE_SHADE, green * EDGE_SHADE, blue * EDGE_SHADE);
  }

  add(size, color) {
    const height = size * this.pixelsPerByte;
    if (height >= THICK) this.addWithEdge(size, color);
    else if (height < THIN && this.mixedColor) this.addThin(size, color);
    else this.addFlat(size, color);
  }

  addSummary(size, { parts, channels }) {
    const top = this.level + size;
    for (const part of parts) this.addFlat(part.sizes[this.x], part.channels);
    this.addFlat(top - this.level, channels);
  }

  // What is there for only part of the column's time is paler, so that the troughs show.
  fadeAbove(trough) {
    for (let row = this.rowAt(trough); row < this.paintedRows; row++) {
      this.image.data[this.offsetOf(row) + 3] = TROUGH_ALPHA;
    }
  }
}

function colorBands({ bands, stacking }) {
  const known = new Map();
  return bands.map(({ row, size, first, end }) => {
    const color = shadeOf(stacking.state, stacking.kind, row);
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
export function paintPicture(picture, bytes, height) {
  const { isGrouped, state: { highlight } } = picture.stacking;
  const image = new ImageData(picture.columns.length, height);
  // Merging would lose what is highlighted among much that is not.
  const brush = new ColumnBrush(image, bytes, highlight ? null : channelsOf(theme.summary));
  const bands = colorBands(picture);
  const summary = {
    channels: channelsOf(highlight ? theme.fadedSummary : theme.summary),
    parts: picture.parts.map(({ group, isFaded, sizes }) => (
      { sizes, channels: channelsOf(colorOfGroup(group, highlight, isFaded)) }
    )),
  };
  const older = [];
  const younger = [];
  let next = 0;
  picture.columns.forEach((column, x) => {
    for (; next < bands.length && bands[next].first <= x; next++) {
      (bands[next].row < picture.summaryRow ? older : younger).push(bands[next]);
    }
    brush.begin(x);
    paintAlive(brush, older);
    brush.addSummary(picture.summarised[x], summary);
    paintAlive(brush, younger);
    brush.endStretch();
    // Groups keep their colours, and the chart draws dots along the troughs.
    if (!isGrouped) brush.fadeAbove(column.trough);
  });

  const canvas = document.createElement("canvas");
  canvas.width = image.width;
  canvas.height = image.height;
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
