// The lasting memory in a summary band, such as the weights under thousands of larger activations.
// The rule is that of the app's pictures.
import { deathOf, largestFirst } from "./data.js";

const MIN_DETAIL = 1000;
const LASTING_SHARE = 1 / 4;
const HEIGHT_SHARE = 1 / 4;

function sumByColor(lasting, width, colorOf) {
  const parts = new Map();
  for (const { row, size, first, end } of lasting) {
    const color = colorOf(row);
    if (!parts.has(color)) parts.set(color, new Float64Array(width + 1));
    parts.get(color)[first] += size;
    parts.get(color)[end] -= size;
  }
  for (const sizes of parts.values()) {
    for (let x = 1; x < width; x++) sizes[x] += sizes[x - 1];
  }
  return Array.from(parts, ([color, sizes]) => ({ color, sizes }));
}

function isLasting(band, width) {
  return band.end - band.first >= LASTING_SHARE * width;
}

// The row by whose birth the long-lived band has so many of its bytes.
function rowReaching(lasting, bytes) {
  let sum = 0;
  return lasting.find((band) => (sum += band.size) >= bytes).row;
}

// Of the bands born while the long-lived band grows, the lasting ones belong under it and the brief ones
// above. It goes where the least area is on the wrong side.
function firstRowAbove(picture, lasting, bytes) {
  const youngest = rowReaching(lasting, bytes * 0.9);
  let row = rowReaching(lasting, bytes * 0.1);
  let balance = 0;
  for (const band of picture.bands.filter((it) => it.row >= row && it.row < youngest)) {
    const area = band.size * (band.end - band.first);
    balance += isLasting(band, picture.columns.length) ? area : -area;
    if (balance > 0) {
      row = band.row + 1;
      balance = 0;
    }
  }
  return row;
}

// In order of birth.
function largestAlive({ extents, includes }, moment, limit) {
  const isAlive = (row) => extents.birth[row] <= moment && deathOf(extents, row) > moment;
  const alive = largestFirst(extents).filter((row) => isAlive(row) && includes(row));
  return alive.slice(0, limit).sort((a, b) => a - b);
}

// The summary band's `parts`, and the `row` from which bands lie above it. `drawn` is a Set of rows.
export function findLongLived(picture, drawn, colorOf) {
  const none = { parts: [], row: Infinity };
  if (drawn.size < MIN_DETAIL) return none;

  const width = picture.columns.length;
  const x = Math.floor(width * 3 / 4);
  const lasting = largestAlive(picture.plot, picture.moments[x], drawn.size)
    .filter((row) => !drawn.has(row))
    .map((row) => picture.bandOf(row))
    .filter((band) => isLasting(band, width));
  const bytes = lasting.reduce((sum, band) => sum + band.size, 0);
  if (bytes === 0 || bytes < HEIGHT_SHARE * picture.columns[x].total) return none;
  return {
    parts: sumByColor(lasting, width, colorOf),
    row: firstRowAbove(picture, lasting, bytes),
  };
}
