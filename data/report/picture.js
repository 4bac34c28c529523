// The stacked area of a Trace or Cache plot, worked out for one view.
//
// The stack at a moment is what is alive then, oldest lowest. Each pixel column shows the moment
// with its highest total, so no peak is lost. Only the largest extents in view are bands of their
// own; what they leave of the exact total is the summary band, usually on top.
import { countAtMost, deathOf, largestFirst } from "./data.js";
import { findLongLived } from "./long-lived.js";

function sampleColumn(series, first, last) {
  const start = countAtMost(series.moment, first) - 1;
  let highest = start;
  let trough = series.total[start];
  let lineTop = series.line[start];
  for (let i = start + 1; i < series.length && series.moment[i] <= last; i++) {
    if (series.total[i] > series.total[highest]) highest = i;
    trough = Math.min(trough, series.total[i]);
    lineTop = Math.max(lineTop, series.line[i]);
  }
  return {
    moment: series.moment[highest],
    total: series.total[highest],
    line: series.line[highest],
    trough,
    lineTop,
  };
}

export class Picture {
  // `plot` has the `series` of totals, the `extents`, and which of them it `includes`.
  constructor(plot, scale, range, width, detail, colorOf) {
    this.plot = plot;
    const step = (range.end - range.start) / width;
    this.columns = Array.from({ length: width }, (_, x) => {
      const { first, last } = scale.momentsIn(range.start + x * step, range.start + (x + 1) * step);
      return sampleColumn(plot.series, first, last);
    });
    this.moments = this.columns.map((column) => column.moment);
    this.highest = Math.max(...this.columns.map((it) => Math.max(it.total, it.lineTop)));
    const chosen = this.chooseBands(scale.momentsIn(range.start, range.end), detail);
    this.longLived = findLongLived(this, new Set(chosen), colorOf);
    const drawn = this.sumBands(Infinity);
    this.summarised = this.columns.map(({ total }, x) => Math.max(total - drawn[x], 0));
  }

  chooseBands({ first, last }, detail) {
    const { extents, includes } = this.plot;
    const chosen = [];
    for (const row of largestFirst(extents)) {
      if (chosen.length >= detail) break;
      const isInView = extents.birth[row] <= last && deathOf(extents, row) > first;
      if (isInView && includes(row)) chosen.push(row);
    }
    this.drawnCount = chosen.length;
    // Rows are in order of birth, which is the order of the stack.
    const bands = Array.from(Uint32Array.from(chosen).sort(), (row) => this.bandOf(row));
    this.bands = bands.filter((band) => band.first < band.end);
    return chosen;
  }

  // The extent's size and columns.
  bandOf(row) {
    const { extents } = this.plot;
    return {
      row,
      size: extents.size[row],
      first: countAtMost(this.moments, extents.birth[row] - 1),
      end: countAtMost(this.moments, deathOf(extents, row) - 1),
    };
  }

  // What is that many bytes up in a column: an extent's `row`, the `summarised` bytes, or neither.
  hit(x, bytes) {
    const summarised = this.summarised[x];
    let top = 0;
    for (const band of this.bands) {
      if (band.first > x) break;
      if (band.end <= x) continue;
      const bottom = top + (band.row < this.longLived.row ? 0 : summarised);
      if (bytes < bottom) return { summarised };
      if (bytes < bottom + band.size) return { row: band.row };
      top += band.size;
    }
    return bytes < this.columns[x].total ? { summarised } : {};
  }

  // The bytes in each column of the bands that are older than the row.
  sumBands(row) {
    const sums = new Float64Array(this.columns.length + 1);
    for (const band of this.bands) {
      if (band.row >= row) break;
      sums[band.first] += band.size;
      sums[band.end] -= band.size;
    }
    for (let x = 1; x < sums.length; x++) sums[x] += sums[x - 1];
    return sums;
  }

  // The extent's bottom in each column. A summarised one lies at the foot of the summary band.
  bottomsOf(row) {
    if (!this.bands.some((band) => band.row === row)) return this.sumBands(this.longLived.row);
    const bottoms = this.sumBands(row);
    if (row >= this.longLived.row) this.summarised.forEach((bytes, x) => bottoms[x] += bytes);
    return bottoms;
  }
}
