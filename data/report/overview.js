// The page's prose: the explanation, the headline figures and the closing notes.
import { report, rowsOf } from "./data.js";
import { byId, element, factList, fill, titledList } from "./dom.js";
import { formatBytes, formatCount, formatDuration, formatExactBytes, say } from "./format.js";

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

function tile(label, value) {
  return element("div.card", element("span.dim", label), element("strong", value));
}

function byteTile(figures, name, label = say(name)) {
  const node = tile(label, formatBytes(figures[name]));
  node.title = formatExactBytes(figures[name]);
  node.dataset.figure = name;
  node.dataset.bytes = figures[name];
  return node;
}

function showFigures({ figures, eventCount }) {
  const allocated = say("peakAllocated");
  fill(
    byId("figures"),
    byteTile(figures, "peakRequested"),
    byteTile(
      figures,
      "peakAllocated",
      figures.isAllocatedEstimated ? say("estimated", allocated) : allocated,
    ),
    byteTile(figures, "peakReserved"),
    byteTile(figures, "finalRequested"),
    tile(say("events"), formatCount(eventCount)),
    figures.duration > 0 && tile(say("duration"), formatDuration(figures.duration)),
  );
}

function omissionsOf(device) {
  const ofMaps = device.stops.filter((stop) => stop.map.omissions.length > 0).slice(0, 3).map(
    (stop) => `${say("segments")}, ${stop.label}: ${stop.map.omissions.join(" ")}`,
  );
  const omissions = [...device.omissions, ...ofMaps];
  return omissions.length > 0 ? omissions : [say("nothingSummarised")];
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
    titledList(say("omissions"), omissionsOf(device)),
    titledList(say("warnings"), report.warnings.map((warning) => warning.message)),
    settingsList(),
    element("p", say("madeWith", report.version)),
  );
}

export function showOverview(device) {
  showExplanation(device);
  showFigures(device);
  showNotes(device);
}
