// The report's data. A table is an object with a `length` and one array for each column.

// The inverse of app/export/html/wo-packed-table.c. Multiplies, since bit operators stop at 32 bits.
function unpackColumn(text, length) {
  const bytes = atob(text);
  const values = new Float64Array(length);
  let value = 0;
  let position = 0;
  for (let row = 0; row < length;) {
    let token = 0;
    for (let weight = 1, byte = 128; byte >= 128; weight *= 128) {
      byte = bytes.charCodeAt(position++);
      token += (byte & 127) * weight;
    }
    const payload = Math.floor(token / 2);
    if (token % 2 === 1) {
      values.fill(value, row, row + payload);
      row += payload;
    } else {
      value += payload % 2 === 0 ? payload / 2 : -(payload + 1) / 2;
      values[row++] = value;
    }
  }
  return values;
}

function reviveTable(_key, value) {
  if (!value?.packed) return value;
  const table = { length: value.length };
  for (const [name, text] of Object.entries(value.packed)) {
    table[name] = unpackColumn(text, value.length);
  }
  return table;
}

export const report = JSON.parse(document.getElementById("data").textContent, reviveTable);

export function rowsOf(table) {
  return Array.from({ length: table.length }, (_, row) => row);
}

// How many of the ascending values are at most the limit.
export function countAtMost(values, limit) {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Of steps or annotated ranges, the row of the one that holds the event leading to the moment, or -1.
export function spanAt(spans, moment) {
  const row = countAtMost(spans.start, moment - 1) - 1;
  return moment <= spans.end[row] ? row : -1;
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

// An extent is an allocation or a segment: alive from its birth up to, but not at, its death.
export function deathOf(extents, row) {
  return extents.lifetime[row] === 0 ? Infinity : extents.birth[row] + extents.lifetime[row];
}

// Sizes tie often, and then the longer-lived extent shows more.
export function largestFirst(extents) {
  const span = (row) => extents.lifetime[row] || Number.MAX_SAFE_INTEGER;
  // Or else a limit that falls among equals would give the start of the trace all the detail.
  const shuffled = (row) => Math.imul(row, 0x9e3779b1);
  extents.ranking ??= rowsOf(extents).sort((a, b) =>
    extents.size[b] - extents.size[a] || span(b) - span(a) || shuffled(a) - shuffled(b)
  );
  return extents.ranking;
}

export function siteLabel(site) {
  return report.texts[report.sites.label[site]];
}

// The text of one of a context's attributes, or "".
export function contextText(context, name) {
  return report.texts[report.contexts[name][context]];
}
