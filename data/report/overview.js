// The page's prose: the explanation, the headline figures and the closing notes.
import { report, rowsOf } from "./data.js";
import { byId, element, factList, fill, titledList } from "./dom.js";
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

function showSection({ heading, isList, items }) {
  if (isList) return titledList(heading, items);
  const paragraphs = items.map((item) => element("p", item));
  return element("div", heading !== null && element("h3", heading), paragraphs);
}

function showExplanation(device) {
  const prose = element(
    "div",
    element("h2", device.verdict),
    device.sections.map(showSection),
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

export function showOverview(device) {
  showExplanation(device);
  fill(byId("figures"), device.figures.map(tile));
  showNotes(device);
}
