// What a chart stacks, given the page's view and options: its extents, their totals over time, and
// the groups that they fall into.
import { countAtMost } from "./data.js";
import { slotOf } from "./highlight.js";
import { blocksOf, exactAfter, exactBefore, ledgerOf, segmentsOf } from "./ledger.js";

// "trace", "survivors" or "cache".
function stackingName({ view, hideFreed }) {
  if (view === "cache") return "cache";
  return hideFreed ? "survivors" : "trace";
}

export function canGroup({ coloring }) {
  return coloring.groups !== undefined;
}

// As in the app, hiding a group means stacking by group.
export function isGrouped(state) {
  if (!canGroup(state)) return false;
  if (state.hidden !== 0 || state.stack === "groups") return true;
  return state.stack === "auto" && state.device.prefersGroups[stackingName(state)];
}

export function hasSlot(slots, slot) {
  return (slots >> slot & 1) === 1;
}

// The points of a series at these moments.
function pickPoints(series, moments) {
  const rows = moments.map((moment) => countAtMost(series.moment, moment) - 1);
  return {
    length: moments.length,
    moment: moments,
    total: rows.map((row) => series.total[row]),
    line: rows.map((row) => series.line[row]),
  };
}

export class Stacking {
  constructor(state) {
    const { device, coloring } = state;
    this.state = state;
    this.name = stackingName(state);
    this.isCache = this.name === "cache";
    this.kind = this.isCache ? "segments" : "allocations";
    this.extents = device[this.kind];
    this.listed = this.isCache ? segmentsOf(device) : blocksOf(device);
    this.ledger = this.isCache ? this.listed : ledgerOf(device);
    this.slotOfLeaf = device.leavesBy[coloring.name]?.slot;
    this.hidden = canGroup(state) ? state.hidden : 0;
    this.isGrouped = isGrouped(state);
    // From the bottom up. Each has a bit for each of its `slots`, a `label`, and its own `slot` unless
    // it is the group of all others.
    this.groups = coloring.groups?.[this.name] ?? [];

    // The moments at which the ledger is exact, unless it is at all of them.
    this.kept = this.isCache ? undefined : device.kept;
    const all = device[this.name];
    const exact = this.kept ? pickPoints(all, this.kept.moment) : all;
    this.exactSeries = this.hidden === 0 ? exact : this.sumShown(exact);
    this.hasUnlistedSegments = this.isCache && device.segmentCount > this.extents.length;
    this.series = this.hidden === 0 ? all : this.exactSeries;
  }

  // These three take a row of `listed` or of `ledger`.
  includes(rows, row) {
    if (this.name === "survivors" && rows.death[row] !== Infinity) return false;
    return this.hidden === 0 || !hasSlot(this.hidden, this.slotOf(rows, row));
  }

  slotOf(rows, row) {
    if (rows === this.listed) return slotOf(this.state, this.kind, row);
    return this.slotOfLeaf[rows.leaf[row]];
  }

  isHighlighted(rows, row) {
    const { highlight } = this.state;
    if (this.isCache) return highlight.sites.has(this.extents.site[row]);
    return highlight.leaves[rows.leaf[row]] === 1;
  }

  // For each column, the bytes of the rows that are alive from its moment in `starts` to its moment
  // in `ends`, which both ascend. There are `count` sums, and `sumOf(rows, row)` chooses one.
  sumAlive(rows, starts, ends, count, sumOf) {
    const sums = Array.from({ length: count }, () => new Float64Array(starts.length + 1));
    for (let row = 0; row < rows.length; row++) {
      const first = countAtMost(starts, rows.birth[row] - 1);
      if (!(ends[first] < rows.death[row]) || !this.includes(rows, row)) continue;
      const changes = sums[sumOf(rows, row)];
      changes[first] += rows.size[row];
      changes[countAtMost(ends, rows.death[row] - 1)] -= rows.size[row];
    }
    for (const changes of sums) {
      for (let i = 1; i < starts.length; i++) changes[i] += changes[i - 1];
    }
    return sums;
  }

  // The same for all that is known to be alive at each moment. Between two kept moments, that is
  // what lives from the one to the other, and the listed extents that do not.
  sumAt(moments, count, sumOf) {
    const starts = moments.map((moment) => exactBefore(this, moment));
    const ends = moments.map((moment) => exactAfter(this, moment));
    const sums = this.sumAlive(this.ledger, starts, ends, count, sumOf);
    if (moments.every((moment, x) => moment === starts[x])) return sums;
    const listed = this.sumAlive(this.listed, moments, moments, count, sumOf);
    const counted = this.sumAlive(this.listed, starts, ends, count, sumOf);
    return sums.map((sum, i) => sum.map((bytes, x) => bytes + listed[i][x] - counted[i][x]));
  }

  sumShown(series) {
    const [total] = this.sumAt(series.moment, 1, () => 0);
    return { ...series, total };
  }

  // The row of the group's largest listed extent that is alive at the moment, if it has one.
  findLargest(slots, moment) {
    const { listed } = this;
    let largest;
    for (let row = 0; row < listed.length && listed.birth[row] <= moment; row++) {
      const isMember = listed.death[row] > moment && hasSlot(slots, this.slotOf(listed, row));
      if (isMember && this.includes(listed, row) && !(listed.size[row] < listed.size[largest])) {
        largest = row;
      }
    }
    return largest;
  }
}
