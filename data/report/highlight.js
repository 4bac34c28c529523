// What stands out in the plots while the rest fades. A highlight has a `key` that tells it from
// others, a `name`, and a mask of `leaves`.
import { theme } from "./theme.js";

// Segments belong to no leaf, so only a line's own are found.
export function highlightOfGroup(group) {
  const { key, label, mask, device } = group;
  const isLine = key.startsWith("line/");
  const sites = new Set(isLine ? group.leaves.map((leaf) => device.leavesBy.line.group[leaf]) : []);
  return { key, name: label, leaves: mask, sites, group };
}

// The exported highlight and each holder have a bit in the leaves' marks.
export function highlightOfMark(device, bit, name) {
  const leaves = Uint8Array.from(device.leaves.marks, (marks) => marks >> bit & 1);
  return { key: bit, name, leaves, sites: new Set(), group: null };
}

// Of one of a stacking's groups. The group of all others is grey, and darker where highlighted.
export function colorOfGroup({ slot }, highlight, isFaded) {
  if (slot !== undefined) return (isFaded ? theme.fadedSlots : theme.slots)[slot];
  if (isFaded) return theme.fadedSummary;
  return highlight ? theme.dim : theme.summary;
}

// Among faded colours, a highlighted tint gets stronger.
function shadeOfSlot(slot, highlight, isHighlighted) {
  if (!highlight) return theme.slots[slot];
  if (!isHighlighted) return theme.fadedSlots[slot];
  return theme.slots[slot < 2 * theme.hueCount ? slot % theme.hueCount : slot];
}

// Of a row of "allocations" or "segments".
export function slotOf({ device, coloring }, kind, row) {
  if (coloring[kind]) return coloring[kind].slot[row];
  return device.leavesBy[coloring.name].slot[device.allocations.leaf[row]];
}

export function shadeOf(state, kind, row) {
  const { highlight, device } = state;
  const isHighlighted = kind === "allocations"
    ? highlight?.leaves[device.allocations.leaf[row]]
    : highlight?.sites.has(device.segments.site[row]);
  return shadeOfSlot(slotOf(state, kind, row), highlight, isHighlighted);
}
