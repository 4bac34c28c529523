// What each leaf allocated, freed and kept in a period. A single moment is a period of no length,
// whose only figure is its peak.
import { blocksOf, findPeak, ledgerOf } from "./ledger.js";

export const MEASURES = ["allocated", "freed", "stillAlive", "net", "peak"];

// The `bytes` and the `count` of each measure, for a number of rows.
function emptyColumns(length) {
  const column = () => ({ bytes: new Float64Array(length), count: new Float64Array(length) });
  return Object.fromEntries(MEASURES.map((measure) => [measure, column()]));
}

function addTo(column, row, bytes, count) {
  column.bytes[row] += bytes;
  column.count[row] += count;
}

// Figures have a `bytes` and a `count` for each measure.
function makeFigures(amountOf) {
  const pair = (measure) => ({
    bytes: amountOf(measure, "bytes"),
    count: amountOf(measure, "count"),
  });
  return Object.fromEntries(MEASURES.map((measure) => [measure, pair(measure)]));
}

function sumRows(columns, rows) {
  return makeFigures((measure, unit) => {
    const values = columns[measure][unit];
    return rows.reduce((sum, row) => sum + values[row], 0);
  });
}

export function subtractFigures(whole, parts) {
  return makeFigures((measure, unit) =>
    parts.reduce((left, part) => left - part[measure][unit], whole[measure][unit])
  );
}

export function hasBlocks(figures) {
  return figures.allocated.count + figures.freed.count + figures.peak.count > 0;
}

// The rows in order of the measure. A loss counts as much as a gain.
function sortRows(columns, rows, measure) {
  const [chosen, peak, allocated] = [measure, "peak", "allocated"].map((it) => columns[it].bytes);
  return rows.sort((a, b) =>
    Math.abs(chosen[b]) - Math.abs(chosen[a]) || peak[b] - peak[a] || allocated[b] - allocated[a]
  );
}

// Gives a row's `figures` only when asked, since few of a long list are shown.
function rank(items, columns, measure) {
  const rows = items.map((_, row) => row).filter((row) =>
    columns.allocated.count[row] + columns.freed.count[row] + columns.peak.count[row] > 0
  );
  sortRows(columns, rows, measure);
  const entryOf = (row) => ({ item: items[row], figures: sumRows(columns, [row]) });
  return { length: rows.length, first: (count) => rows.slice(0, count).map(entryOf) };
}

export class Answer {
  // Both ends are moments at which the ledger is exact. A `filter` is a mask of the leaves to count.
  constructor(device, { first, last }, filter = null) {
    this.filter = filter;
    this.device = device;
    this.first = first;
    this.last = last;
    this.peakAt = findPeak(device, first, last);
    this.byLeaf = emptyColumns(device.leaves.length);
    const ledger = ledgerOf(device);
    for (let row = 0; row < ledger.length; row++) {
      this.count(ledger, row, this.byLeaf, ledger.leaf[row]);
    }
  }

  // Adds a ledger's row to the `target` row of the columns.
  count(ledger, row, columns, target) {
    const birth = ledger.birth[row];
    const death = ledger.death[row];
    if (birth > this.last || death <= this.first) return;
    if (this.filter && !this.filter[ledger.leaf[row]]) return;
    const size = ledger.size[row];
    const count = ledger.count[row];
    if (birth > this.first) {
      addTo(columns.allocated, target, size, count);
      addTo(columns.net, target, size, count);
      if (death > this.last) addTo(columns.stillAlive, target, size, count);
    }
    if (death <= this.last) {
      addTo(columns.freed, target, size, count);
      addTo(columns.net, target, -size, -count);
    }
    if (birth <= this.peakAt && this.peakAt < death) addTo(columns.peak, target, size, count);
  }

  figuresOf(leaves) {
    return sumRows(this.byLeaf, leaves);
  }

  // The groups that have a part in the answer, largest first.
  rankGroups(groups, measure) {
    const columns = emptyColumns(groups.length);
    groups.forEach(({ leaves }, row) => {
      for (const name of MEASURES) {
        const { bytes, count } = this.byLeaf[name];
        for (const leaf of leaves) addTo(columns[name], row, bytes[leaf], count[leaf]);
      }
    });
    return rank(groups, columns, measure);
  }

  // The same for the group's listed blocks, as rows of the allocations.
  rankBlocks(group, measure) {
    const blocks = blocksOf(this.device);
    const isMember = group.mask;
    const rows = [];
    for (let row = 0; row < blocks.length && blocks.birth[row] <= this.last; row++) {
      if (isMember[blocks.leaf[row]] && blocks.death[row] > this.first) rows.push(row);
    }
    const columns = emptyColumns(rows.length);
    rows.forEach((row, target) => this.count(blocks, row, columns, target));
    return rank(rows, columns, measure);
  }
}
