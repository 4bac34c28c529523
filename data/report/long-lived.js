// Where a summary band lies among the bands. One with lasting memory, such as the weights under
// thousands of larger activations, goes where its age puts it. The rule is that of the app's pictures.
import { largestFirst } from "./data.js";

const LASTING_SHARE = 1 / 4;
const HEIGHT_SHARE = 1 / 4;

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
function largestAlive(picture, moment, limit) {
  const isAlive = (row) => picture.isInView(row, { first: moment, last: moment });
  const alive = largestFirst(picture.stacking.extents).filter(isAlive);
  return alive.slice(0, limit).sort((a, b) => a - b);
}

// The row from which bands lie above the summary. `drawn` is a Set of rows.
export function placeSummary(picture, drawn) {
  const width = picture.columns.length;
  const x = Math.floor(width * 3 / 4);
  const lasting = largestAlive(picture, picture.moments[x], drawn.size)
    .filter((row) => !drawn.has(row))
    .map((row) => picture.bandOf(row))
    .filter((band) => isLasting(band, width));
  const bytes = lasting.reduce((sum, band) => sum + band.size, 0);
  if (bytes === 0 || bytes < HEIGHT_SHARE * picture.columns[x].total) return Infinity;
  return firstRowAbove(picture, lasting, bytes);
}
