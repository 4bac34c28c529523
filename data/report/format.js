// Words and numbers, written as the app writes them, for what changes with the zoom or the pointer.
import { deathOf, report } from "./data.js";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

// The translated phrase, with the values in place of its %s or %1$s.
export function say(key, ...values) {
  let next = 0;
  const fill = (_, position) => values[position ? position - 1 : next++];
  return report.words[key].replace(/%(?:(\d)\$)?s/g, fill);
}

export function formatCount(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, report.words.thousands);
}

function unitFor(bytes) {
  let unit = 0;
  for (let scaled = Math.abs(bytes); scaled >= 1024; scaled /= 1024) unit++;
  return unit;
}

// Rounds as printf does. Given a number, Intl would round its shortest decimal form instead, and
// 1.555 is stored as a little less than that.
function formatDecimals(value, maximumFractionDigits) {
  const options = { maximumFractionDigits, useGrouping: false, roundingMode: "halfEven" };
  return new Intl.NumberFormat(report.words.language, options).format(value.toFixed(30));
}

function threeDigits(value) {
  return formatDecimals(value, Number(value < 100) + Number(value < 10));
}

export function formatBytes(bytes) {
  let unit = unitFor(bytes);
  if (Math.round(Math.abs(bytes) / 1024 ** unit) === 1024) unit++;
  return `${threeDigits(bytes / 1024 ** unit)} ${BYTE_UNITS[unit]}`;
}

export function formatExactBytes(bytes) {
  return say("bytes", formatCount(bytes));
}

// A change has its sign.
export function formatMeasure(measure, bytes) {
  if (measure !== "net" || bytes === 0) return formatBytes(bytes);
  return `${bytes > 0 ? "+" : "−"}${formatBytes(Math.abs(bytes))}`;
}

export function formatSteps(first, last) {
  if (first === last) return say("step", formatCount(first));
  return say("stepRange", formatCount(first), formatCount(last));
}

// With enough decimals to tell apart values that are `step` apart.
export function formatByteTick(bytes, step, top) {
  if (bytes === 0) return "0";
  const unit = Math.min(unitFor(top), unitFor(step * 4));
  const value = bytes / 1024 ** unit;
  const isLongCount = value >= 10000 && Number.isInteger(value);
  return `${isLongCount ? formatCount(value) : formatDecimals(value, 3)} ${BYTE_UNITS[unit]}`;
}

export function formatTimeTick(microseconds, step) {
  if (microseconds === 0) return "0";
  if (step >= 1e6) return `${formatCount(microseconds / 1e6)} s`;
  if (microseconds >= 1e6) return `${formatDecimals(microseconds / 1e6, 6)} s`;
  return `${formatDecimals(microseconds / 1e3, 3)} ms`;
}

export function formatShare(part, whole) {
  const percent = whole > 0 ? 100 * part / whole : 0;
  return percent > 0 && percent < 1 ? "<1%" : `${formatDecimals(percent, 0)}%`;
}

export function formatDuration(microseconds) {
  if (microseconds < 1e3) return `${microseconds} µs`;
  if (microseconds < 1e6 - 500) return `${threeDigits(microseconds / 1e3)} ms`;
  const seconds = Math.floor(microseconds / 1e6);
  if (seconds < 120) return `${threeDigits(microseconds / 1e6)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

// An address comes in two halves, since a number cannot hold 64 bits.
export function formatAddress(table, row) {
  const address = BigInt(table.addressHigh[row]) << 32n | BigInt(table.addressLow[row]);
  return `0x${address.toString(16)}`;
}

// A moment is a count of events, so event e leads to moment e + 1.
export function formatMoment(device, moment) {
  if (device.eventCount === 0) return say("finalState");
  return moment === 0 ? say("beforeTrace") : say("event", formatCount(moment - 1));
}

export function formatLifetime(device, extents, row) {
  const birth = extents.birth[row];
  const death = deathOf(extents, row);
  const first = formatCount(birth - 1);
  const last = formatCount(death - 1);
  if (device.eventCount === 0) return say("finalState");
  if (birth === 0) return death === Infinity ? say("livesThroughout") : say("livesUntil", last);
  return death === Infinity ? say("livesFrom", first) : say("livesBetween", first, last);
}

export function formatExtentTitle(extents, row) {
  return say("allocationTitle", formatBytes(extents.size[row]), formatAddress(extents, row));
}
