// What a whole step needs, and what each remedy would save. Only a recording has these.
import { showBatchPlot } from "./batch-plot.js";
import { byId, element, fill, swatch } from "./dom.js";
import { formatBytes, formatCount, say } from "./format.js";
import { theme } from "./theme.js";

function remedyHeader() {
  return element(
    "tr",
    element("th", say("remedy")),
    element("th.number", say("peakAllocated")),
    element("th.number", say("saves")),
    element("th", say("result")),
    element("th.number", say("largestBatch")),
    element("th", say("basis")),
  );
}

function remedyRow({ label, peak, bytes, saving, result, runsOut, largestBatch, basis }, key) {
  const row = element(
    "tr",
    element("td", key, label),
    element("td.number", peak),
    element("td.number", saving > 0 ? formatBytes(saving) : "–"),
    element(runsOut ? "td.runs-out" : "td", result),
    element("td.number.largest", largestBatch === null ? "–" : formatCount(largestBatch)),
    element("td.dim", basis),
  );
  row.dataset.bytes = bytes;
  return row;
}

// Pointing at a row or its curve picks out both.
function linkToCurve(row, curve) {
  for (const node of [row, curve]) {
    for (const [type, isPicked] of [["pointerenter", true], ["pointerleave", false]]) {
      node.addEventListener(type, () => {
        row.classList.toggle("picked", isPicked);
        curve.classList.toggle("picked", isPicked);
        byId("batch-plot").classList.toggle("has-pick", isPicked);
      });
    }
  }
}

export function showRemedies({ whatIf }) {
  byId("what-if").hidden = !whatIf;
  if (!whatIf) return;
  const { conclusion, batchNote, remedies, caveats, recordedBatch } = whatIf;
  const hasPlot = recordedBatch > 0;
  const colors = [theme.text, ...theme.slots];
  const rows = remedies.map((remedy, i) => remedyRow(remedy, hasPlot && swatch(colors[i])));
  fill(
    byId("remedies"),
    element("p", element("strong", conclusion), " ", batchNote),
    element("table.ruled", element("thead", remedyHeader()), element("tbody", rows)),
    element("p.dim.caveats", caveats.join(" ")),
  );
  byId("batch-figure").hidden = !hasPlot;
  if (hasPlot) showBatchPlot(whatIf, colors).forEach((curve, i) => linkToCurve(rows[i], curve));
}
