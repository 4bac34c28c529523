// The page's prose: the explanation, the headline figures and the closing notes.
import { report, rowsOf } from "./data.js";
import { button, byId, element, factList, fill, titledList } from "./dom.js";
import { formatExactBytes, say } from "./format.js";

function arithmeticTable(rows) {
  const line = ({ label, value, isPart }) =>
    element(
      isPart ? "tr.part" : "tr",
      element("td", label),
      element("td.number", value),
    );
  return rows.length > 0 && element("table", rows.map(line));
}

// A holder is a button that highlights its blocks. `bit` marks their leaves.
function holderItem(text, bit, toggleHolder) {
  if (bit === undefined) return text;
  const node = button(text, () => toggleHolder(bit, text));
  node.classList.add("holder");
  node.bit = bit;
  return node;
}

export function markHolder({ highlight }) {
  for (const node of byId("overview").querySelectorAll(".holder")) {
    node.setAttribute("aria-pressed", String(node.bit === highlight?.key));
  }
}

function showSection({ heading, isList, items, holders }, toggleHolder) {
  if (holders) {
    const item = (text, i) => holderItem(text, holders[i], toggleHolder);
    return titledList(heading, items.map(item));
  }
  if (isList) return titledList(heading, items);
  const paragraphs = items.map((item) => element("p", item));
  return element("div", heading !== null && element("h3", heading), paragraphs);
}

function showExplanation(device, toggleHolder) {
  const prose = element(
    "div",
    element("h2", device.verdict),
    device.sections.map((section) => showSection(section, toggleHolder)),
  );
  byId("overview").className = `card ${device.finding}`;
  fill(byId("overview"), prose, arithmeticTable(device.arithmetic));
}

function tile({ name, label, value, bytes }) {
  const node = element("div.card", element("span.dim", label), element("strong", value));
  node.dataset.figure = name;
  if (bytes !== undefined) {
    node.title = formatExactBytes(bytes);
    node.dataset.bytes = bytes;
  }
  return node;
}

function settingsList() {
  const { settings, texts } = report;
  const facts = rowsOf(settings).map((
    row,
  ) => [texts[settings.key[row]], texts[settings.value[row]]]);
  return facts.length > 0 &&
    element("details", element("summary", say("settings")), factList(facts));
}

function showNotes(device) {
  fill(
    byId("notes"),
    titledList(say("omissions"), device.omissions),
    settingsList(),
    element("p", say("madeWith", report.version)),
  );
}

export function showOverview(device, toggleHolder) {
  showExplanation(device, toggleHolder);
  fill(byId("figures"), device.figures.map(tile));
  showNotes(device);
}
