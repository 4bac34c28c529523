// Where the Segments plot puts things. Segments flow like words in a text, all at one scale.
import { countAtMost } from "./data.js";

export const ROW_PITCH = 23;
export const HEADING_HEIGHT = 26;
export const FINEST_SCALE = 16;
const GROUP_GAP = 6;
const FIT_STEP = 1.04;

// An item is a segment, by its row, or the request that failed.
function groupsOf({ groups, request, segments }) {
  let next = 0;
  const filled = groups.map((group) => {
    const rows = Array.from({ length: group.length }, () => next++);
    return { ...group, items: rows.map((segment) => ({ segment, size: segments.size[segment] })) };
  });
  if (!request) return filled;
  const { size } = request;
  return [{ ...request, isRequest: true, items: [{ segment: null, size }] }, ...filled];
}

export class MapLayout {
  constructor(map) {
    this.groups = groupsOf(map);
    this.items = this.groups.flatMap((group) => group.items);
  }

  // Gives each item its `length` in pixels, and the `x` and `y` where it starts.
  flow(width, bytesPerPixel) {
    this.width = width;
    this.bytesPerPixel = Math.max(bytesPerPixel, FINEST_SCALE);
    this.height = 0;
    for (const group of this.groups) {
      group.y = this.height;
      this.height = this.flowGroup(group) + GROUP_GAP;
    }
    this.tops = this.items.map((item) => item.y);
  }

  // Returns the y below the group's last row.
  flowGroup(group) {
    let x = 0;
    let y = group.y + HEADING_HEIGHT;
    for (const item of group.items) {
      item.length = Math.max(Math.round(item.size / this.bytesPerPixel), 1);
      if (x > 0 && x + item.length > this.width) {
        x = 0;
        y += ROW_PITCH;
      }
      item.x = x;
      item.y = y;
      const wraps = Math.floor((x + item.length - 1) / this.width);
      y += wraps * ROW_PITCH;
      x += item.length - wraps * this.width + (item.length >= 12 ? 3 : 1);
    }
    return y + ROW_PITCH;
  }

  // Flows the map at the finest scale at which it fits, or comes closest.
  fit(width, height) {
    const bytes = this.items.reduce((sum, item) => sum + item.size, 1);
    const largest = this.items.reduce((most, item) => Math.max(most, item.size), 1);
    let scale = bytes / (width * Math.max(height / ROW_PITCH, 1));
    // A segment reads best on one row, which is worth some empty space but not most of the map.
    if (largest / width < 4 * scale) scale = Math.max(scale, largest / width);
    const coarsest = Math.max(4 * scale, largest / width * FIT_STEP);
    this.flow(width, scale);
    while (this.height > height && scale < coarsest) {
      scale *= FIT_STEP;
      this.flow(width, scale);
    }
  }

  // The parts of items that lie between two heights, one for each row that they are on.
  *stripsBetween(top, bottom) {
    // An item that wraps starts a row, so at most one can reach down from above.
    const first = Math.max(countAtMost(this.tops, top - ROW_PITCH) - 1, 0);
    for (const item of this.items.slice(first, countAtMost(this.tops, bottom))) {
      for (let line = Math.max(Math.floor((top - item.y) / ROW_PITCH), 0);; line++) {
        const y = item.y + line * ROW_PITCH;
        const x = line === 0 ? item.x : 0;
        const skipped = line === 0 ? 0 : line * this.width - item.x;
        if (skipped >= item.length || y > bottom) break;
        yield { item, x, y, skipped, width: Math.min(item.length - skipped, this.width - x) };
      }
    }
  }
}
