// The peak of allocated memory against the batch, with a curve for each remedy.
import { byId, fill } from "./dom.js";
import { formatBytes, formatByteTick, formatCount, say } from "./format.js";

// In the units of the drawing's viewBox.
const FRAME = { left: 62, right: 548, top: 22, bottom: 296 };
const MOST_TICKS = 7;

// An inline <svg> lends its namespace, which spares the page a web address.
function svgNode(tag, attributes, ...children) {
  const node = document.createElementNS(byId("batch-plot").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  fill(node, ...children);
  return node;
}

function scaleFor({ remedies, capacity, recordedBatch }) {
  const { curve, bytes } = remedies[0];
  const lastBatch = Math.max(curve.at(-1).batch, recordedBatch);
  const hasLargest = remedies[0].largestBatch !== null;
  const mostBytes = 1.15 * (hasLargest ? Math.max(capacity, bytes) : curve.at(-1).bytes);
  return {
    lastBatch,
    mostBytes,
    xOf: (batch) => FRAME.left + (FRAME.right - FRAME.left) * batch / lastBatch,
    yOf: (value) => FRAME.bottom - (FRAME.bottom - FRAME.top) * value / mostBytes,
  };
}

function powerTicks(end) {
  const step = 2 ** Math.max(Math.ceil(Math.log2(end / MOST_TICKS)), 0);
  return { step, ticks: Array.from({ length: Math.floor(end / step) + 1 }, (_, i) => i * step) };
}

function levelLine(kind, y) {
  return svgNode("line", { class: kind, x1: FRAME.left, x2: FRAME.right, y1: y, y2: y });
}

function plotLabel(kind, x, y, text) {
  return svgNode("text", { class: kind, x, y }, text);
}

function batchAxes({ lastBatch, mostBytes, xOf, yOf }) {
  const { step, ticks } = powerTicks(mostBytes);
  const level = (tick) => [
    levelLine("grid", yOf(tick)),
    plotLabel("end", FRAME.left - 8, yOf(tick), formatByteTick(tick, step, mostBytes)),
  ];
  const batchLabel = (tick) => plotLabel("middle", xOf(tick), FRAME.bottom + 14, formatCount(tick));
  return [
    ticks.map(level),
    powerTicks(lastBatch).ticks.map(batchLabel),
    plotLabel("middle", xOf(lastBatch / 2), FRAME.bottom + 32, say("batch")),
  ];
}

function landmarks({ capacity, recordedBatch }, { mostBytes, xOf, yOf }) {
  const x = xOf(recordedBatch);
  const anchor = x > FRAME.right - 60 ? "end" : "middle";
  return [
    svgNode("line", { class: "recorded", x1: x, x2: x, y1: FRAME.top, y2: FRAME.bottom }),
    plotLabel(anchor, x, FRAME.top - 10, say("recordedBatch", formatCount(recordedBatch))),
    capacity !== null && capacity < mostBytes && [
      levelLine("limit", yOf(capacity)),
      plotLabel(
        "limit",
        FRAME.left + 6,
        yOf(capacity) - 10,
        say("available", formatBytes(capacity)),
      ),
    ],
  ];
}

// The part of a curve that lies below the plot's top.
function cutAt(curve, mostBytes) {
  const over = curve.findIndex(({ bytes }) => bytes > mostBytes);
  if (over <= 0) return over < 0 ? curve : [];
  const [from, to] = [curve[over - 1], curve[over]];
  const share = (mostBytes - from.bytes) / (to.bytes - from.bytes);
  const batch = from.batch + share * (to.batch - from.batch);
  return [...curve.slice(0, over), { batch, bytes: mostBytes }];
}

function remedyCurve({ label, curve, largestBatch }, color, { mostBytes, xOf, yOf }) {
  const points = cutAt(curve, mostBytes).map(({ batch, bytes }) => `${xOf(batch)},${yOf(bytes)}`);
  const largest = curve.find(({ batch }) => batch === largestBatch);
  const node = svgNode(
    "g",
    { class: "curve" },
    svgNode("title", {}, label),
    svgNode("polyline", { points: points.join(" ") }),
    largest && svgNode("circle", { cx: xOf(largest.batch), cy: yOf(largest.bytes), r: 4 }),
  );
  node.style.color = color;
  return node;
}

// Returns the curves' elements, in the order of the remedies.
export function showBatchPlot(whatIf, colors) {
  const scale = scaleFor(whatIf);
  const curves = whatIf.remedies.map((remedy, i) => remedyCurve(remedy, colors[i], scale));
  fill(byId("batch-plot"), batchAxes(scale), landmarks(whatIf, scale), [...curves].reverse());
  return curves;
}
