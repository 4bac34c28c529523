// Every allocation of a device, for adding up. Where all are listed, the ledger is that list. In an
// excerpt it is the bundles of app/export/html/wo-report-bundles.h, which are exact only at the
// device's `kept` moments. A row has a `leaf`, a `birth`, a `death`, a `size` and a `count`.
import { countAtMost, deathOf } from "./data.js";

function listExtents(extents) {
  const { length, leaf, birth, size } = extents;
  extents.listed ??= {
    length,
    leaf,
    birth,
    size,
    death: birth.map((_, row) => deathOf(extents, row)),
    count: new Float64Array(length).fill(1),
  };
  return extents.listed;
}

// The listed allocations and segments, in the form of a ledger.
export function blocksOf(device) {
  return listExtents(device.allocations);
}

export function segmentsOf(device) {
  return listExtents(device.segments);
}

function placeBundles({ bundles, kept }) {
  const { birth, span } = bundles;
  return {
    ...bundles,
    birth: birth.map((place) => kept.moment[place]),
    death: birth.map((place, row) =>
      span[row] === 0 ? Infinity : kept.moment[place + span[row] - 1]
    ),
  };
}

export function ledgerOf(device) {
  device.ledger ??= device.bundles ? placeBundles(device) : blocksOf(device);
  return device.ledger;
}

// The last moment up to this one at which the ledger is exact.
export function exactBefore({ kept }, moment) {
  return kept ? kept.moment[countAtMost(kept.moment, moment) - 1] : moment;
}

// The first from this one on.
export function exactAfter({ kept }, moment) {
  return kept ? kept.moment[countAtMost(kept.moment, moment - 1)] : moment;
}

// The first moment with the highest total, between two at which the ledger is exact.
export function findPeak(device, first, last) {
  const { moment, total } = device.trace;
  let highest = countAtMost(moment, first) - 1;
  for (let row = highest + 1; row < moment.length && moment[row] <= last; row++) {
    if (total[row] > total[highest]) highest = row;
  }
  return Math.max(moment[highest], first);
}
