// The range that the table answers for: choosing it, naming it and drawing it. It runs from the
// moment `first` to the moment `last`, so it holds the events from `first` to `last - 1`.
import { report, rowsOf } from "./data.js";
import { formatCount, formatSteps, say } from "./format.js";
import { exactAfter, exactBefore } from "./ledger.js";
import { theme } from "./theme.js";

// Widened until its figures are exact. Null if it holds no event.
export function periodBetween(device, from, to) {
  const [first, last] = [Math.min(from, to), Math.max(from, to)];
  if (first === last) return null;
  const period = { first: exactBefore(device, first), last: exactAfter(device, last) };
  return { ...period, isWidened: period.first < first || period.last > last };
}

// From one of a lane's spans to another. Steps are widened by whole steps.
export function periodOfSpans(device, spans, from, to) {
  const asked = [Math.min(from, to), Math.max(from, to)];
  let [first, last] = asked;
  const canWiden = (moment) => spans === device.steps && exactBefore(device, moment) !== moment;
  while (first > 0 && canWiden(spans.start[first])) first--;
  while (last < spans.length - 1 && canWiden(spans.end[last])) last++;
  const period = periodBetween(device, spans.start[first], spans.end[last]);
  if (period && (first < asked[0] || last > asked[1])) period.isWidened = true;
  return period;
}

export function joinPeriods(a, b) {
  const isWidened = a.isWidened || b.isWidened;
  return { first: Math.min(a.first, b.first), last: Math.max(a.last, b.last), isWidened };
}

export function isSamePeriod(a, b) {
  return a?.first === b?.first && a?.last === b?.last;
}

export function describePeriodEvents({ first, last }) {
  return say("eventRange", formatCount(first), formatCount(last - 1));
}

export function namePeriod({ steps, ranges }, period) {
  const firstStep = steps.start.indexOf(period.first);
  const lastStep = steps.end.indexOf(period.last);
  if (firstStep >= 0 && lastStep >= 0) {
    return formatSteps(steps.first[firstStep], steps.last[lastStep]);
  }
  const range = rowsOf(ranges).find((row) =>
    ranges.start[row] === period.first && ranges.end[row] === period.last
  );
  return range === undefined ? describePeriodEvents(period) : report.texts[ranges.label[range]];
}

// What lies outside it is veiled, down through the lanes.
export function drawPeriod(pen, chart, { first, last }) {
  const { area } = chart;
  const left = Math.round(chart.xOfMoment(first + 1));
  const right = Math.max(Math.round(chart.xOfMoment(last + 1)), left + 1);
  const veil = `${theme.background}80`;
  pen.clipped({ ...area, height: pen.height }, () => {
    pen.fill(veil, area.x, area.y, left - area.x, area.height);
    pen.fill(veil, right, area.y, area.x + area.width - right, area.height);
    pen.fill(`${theme.accent}30`, left, area.y + area.height, right - left, pen.height);
    for (const x of [left, right - 1]) pen.fill(theme.accent, x, area.y, 1, area.height);
  });
}
