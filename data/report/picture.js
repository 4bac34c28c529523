// The stacked area of a Trace or Cache plot, worked out for one view. The rules are those of the
// app's pictures.
//
// The stack at a moment is what is alive then, oldest lowest. Each pixel column shows the moment
// with its highest total, so no peak is lost. Only the largest extents in view are bands of their
// own; what they leave of the exact total is the summary band, which may have a part for each group.
// Stacked by group there are no bands, and the summary is the whole stack.
import { countAtMost, largestFirst, spanAt } from "./data.js";
import { exactAfter, exactBefore } from "./ledger.js";
import { placeSummary } from "./long-lived.js";
import { hasSlot } from "./stacking.js";
import { theme } from "./theme.js";

// Whoever asks for fewer wants to see only those.
const MIN_DETAIL = 1000;
// Steps of fewer columns than this would beat against the pixels.
const MIN_STEP_COLUMNS = 8;
// With more columns than this to a kept moment, showing only those would distort the outline.
const MAX_COLUMNS_PER_KEPT = 4;

function sampleSeries(series, { first, last }) {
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

// Shows the highest of the kept moments in and around the column.
function sampleKept(stacking, moments) {
  const around = {
    first: exactBefore(stacking, moments.first),
    last: exactAfter(stacking, moments.last),
  };
  const { moment, total, line } = sampleSeries(stacking.exactSeries, around);
  const { trough, lineTop } = sampleSeries(stacking.series, moments);
  return { moment, total, line, trough, lineTop: Math.max(lineTop, line) };
}

function widenToSteps(steps, scale, columnLength, moments, inView) {
  let { first, last } = moments;
  for (const step of [spanAt(steps, first), spanAt(steps, last)].filter((row) => row >= 0)) {
    const length = scale.startOf(steps.end[step] + 1) - scale.startOf(steps.start[step] + 1);
    if (length >= MIN_STEP_COLUMNS * columnLength) continue;
    first = Math.min(first, steps.start[step] + 1);
    last = Math.max(last, steps.end[step]);
  }
  return { first: Math.max(first, inView.first), last: Math.min(last, inView.last) };
}

export class Picture {
  // The stacking's `state` has the detail and the highlight.
  constructor(stacking, scale, range, width) {
    this.stacking = stacking;
    const inView = scale.momentsIn(range.start, range.end);
    const chosen = stacking.isGrouped ? [] : this.chooseExtents(inView);
    this.drawnCount = chosen.length;
    const hasParts = stacking.isGrouped || this.showsGroupsInSummary(inView);
    const isCoarse = MAX_COLUMNS_PER_KEPT * this.countKept(inView) < width;
    // With hidden groups, even the total is known only at the kept moments.
    const showsKept = stacking.kept && hasParts && (!isCoarse || stacking.hidden !== 0);
    // Else a group may have more in the summary's grey rest.
    this.arePartsExact = (showsKept || !stacking.kept) && !stacking.hasUnlistedSegments;
    this.isStepped = showsKept && isCoarse;

    this.columns = this.sampleColumns(scale, range, width, showsKept);
    this.moments = this.columns.map((column) => column.moment);
    // Rows are in order of birth, which is the order of the stack.
    const bands = Array.from(Uint32Array.from(chosen).sort(), (row) => this.bandOf(row));
    this.bands = bands.filter((band) => band.first < band.end);
    const drawn = this.sumBands(Infinity);
    this.summarised = this.columns.map(({ total }, x) => Math.max(total - drawn[x], 0));
    this.parts = hasParts ? this.splitSummary() : [];
    // Bands from this row on lie above the summary.
    this.summaryRow = hasParts && chosen.length > 0
      ? placeSummary(this, new Set(chosen))
      : Infinity;
  }

  countKept({ first, last }) {
    const { kept } = this.stacking;
    return kept ? countAtMost(kept.moment, last) - countAtMost(kept.moment, first - 1) : Infinity;
  }

  isInView(row, { first, last }) {
    const { listed } = this.stacking;
    return listed.birth[row] <= last && listed.death[row] > first &&
      this.stacking.includes(listed, row);
  }

  chooseExtents(inView) {
    const { extents, state } = this.stacking;
    const chosen = [];
    for (const row of largestFirst(extents)) {
      if (chosen.length >= state.detail) break;
      if (this.isInView(row, inView)) chosen.push(row);
    }
    return chosen;
  }

  // A grey band would hide whose memory goes on growing once it is too small for a band, and how
  // much of it is highlighted.
  showsGroupsInSummary(inView) {
    const { listed, ledger, groups, state } = this.stacking;
    if (groups.length === 0 || (this.drawnCount < MIN_DETAIL && !state.highlight)) return false;
    const count = listed.birth.reduce((sum, _, row) => sum + this.isInView(row, inView), 0);
    return this.drawnCount < count || ledger !== listed;
  }

  sampleColumns(scale, range, width, showsKept) {
    const { stacking } = this;
    const { steps } = stacking.state.device;
    const inView = scale.momentsIn(range.start, range.end);
    const edgeOf = (x) => range.start + x / width * (range.end - range.start);
    const length = edgeOf(1) - edgeOf(0);
    return Array.from({ length: width }, (_, x) => {
      let moments = scale.momentsIn(edgeOf(x), edgeOf(x + 1));
      if (stacking.isGrouped) moments = widenToSteps(steps, scale, length, moments, inView);
      return showsKept ? sampleKept(stacking, moments) : sampleSeries(stacking.series, moments);
    });
  }

  // Each group's total, less its bands. A highlight splits a group into two parts.
  splitSummary() {
    const { stacking } = this;
    const { listed, groups, state: { highlight } } = stacking;
    const perGroup = highlight ? 2 : 1;
    // A slot of no group has only empty extents, so any part will do.
    const firstPart = theme.slots.map((_, slot) =>
      perGroup * Math.max(groups.findIndex(({ slots }) => hasSlot(slots, slot)), 0)
    );
    const partOf = (rows, row) =>
      firstPart[stacking.slotOf(rows, row)] +
      (highlight && !stacking.isHighlighted(rows, row) ? 1 : 0);

    const count = perGroup * Math.max(groups.length, 1);
    const sizes = stacking.sumAt(this.moments, count, partOf);
    for (const { row, size, first, end } of this.bands) {
      const part = sizes[partOf(listed, row)];
      for (let x = first; x < end; x++) part[x] -= size;
    }
    const parts = groups.flatMap((group, i) =>
      [false, true].slice(0, perGroup).map((isFaded, j) => (
        { group, isFaded, sizes: sizes[perGroup * i + j] }
      ))
    );
    return parts.filter(({ group }) => (group.slots & ~stacking.hidden) !== 0);
  }

  // The extent's size and columns.
  bandOf(row) {
    const { listed } = this.stacking;
    return {
      row,
      size: listed.size[row],
      first: countAtMost(this.moments, listed.birth[row] - 1),
      end: countAtMost(this.moments, listed.death[row] - 1),
    };
  }

  hitSummary(x, bytes) {
    let top = 0;
    const part = this.parts.find(({ sizes }) => bytes < (top += sizes[x]));
    return { summarised: part ? part.sizes[x] : this.summarised[x] - top, part };
  }

  // What is that many bytes up in a column: an extent's `row`; the `summarised` bytes, with their
  // `part` if they are one; or neither.
  hit(x, bytes) {
    const summarised = this.summarised[x];
    let top = 0;
    for (const band of this.bands) {
      if (band.first > x) break;
      if (band.end <= x) continue;
      const bottom = top + (band.row < this.summaryRow ? 0 : summarised);
      if (bytes < bottom) return this.hitSummary(x, bytes - top);
      if (bytes < bottom + band.size) return { row: band.row };
      top += band.size;
    }
    return bytes < this.columns[x].total ? this.hitSummary(x, bytes - top) : {};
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

  // The extent's bottom in each column. A summarised one lies at the foot of its part.
  bottomsOf(row) {
    const hasBand = this.bands.some((band) => band.row === row);
    const bottoms = this.sumBands(hasBand ? row : this.summaryRow);
    const lift = (sizes) => this.columns.forEach((_, x) => bottoms[x] += sizes[x]);
    if (hasBand) {
      if (row >= this.summaryRow) lift(this.summarised);
      return bottoms;
    }
    const slot = this.stacking.slotOf(this.stacking.listed, row);
    for (const { group, sizes } of this.parts) {
      if (hasSlot(group.slots, slot)) break;
      lift(sizes);
    }
    return bottoms;
  }
}
