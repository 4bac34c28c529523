// The report's entry point: the page's state, and the controls that change it.
//
// wo-report-page.c joins the modules into one script, so their top-level names must differ and
// imports cannot be renamed. A new module must be listed in report.gresource.xml.
import { Answer } from "./answer.js";
import { showBlame } from "./blame.js";
import { report } from "./data.js";
import { showDetails } from "./details.js";
import { button, byId, fill, fillSelect, pressOnly } from "./dom.js";
import { formatCount, say } from "./format.js";
import { ZOOM_STEP } from "./gestures.js";
import { highlightOfGroup, highlightOfMark } from "./highlight.js";
import { markHolder, showOverview } from "./overview.js";
import { isSamePeriod, namePeriod, periodBetween } from "./period.js";
import { PlotArea } from "./plot.js";
import { showRanks } from "./ranks.js";
import { showRemedies } from "./remedies.js";
import { canGroup, isGrouped } from "./stacking.js";
import { applyTheme, theme } from "./theme.js";

const VIEWS = ["trace", "segments", "cache"];
const STACKS = ["groups", "single"];
const SLIDER_END = 100;

// The plot and the table go by the same attribute, where both can.
function stateForColoring(device, name, grouping = "line") {
  const coloring = device.colorings.find((it) => it.name === name) ?? device.colorings[0];
  return { coloring, hidden: 0, grouping: device.groupings.includes(name) ? name : grouping };
}

function stateFor(device, coloringName) {
  return {
    device,
    ...stateForColoring(device, coloringName),
    inspected: device.moments.find(({ moment }) => moment === device.openingMoment) ??
      device.moments[0],
    period: null,
    answer: null,
    selected: null,
    hovered: null,
    highlight: null,
    wantsTime: device.times !== undefined,
    openGroups: new Map(),
    rowLimits: new Map(),
  };
}

function exportedSelection({ allocations, segments, selectedAllocation, selectedSegment }, view) {
  const allocation = { extents: allocations, row: selectedAllocation };
  const segment = { extents: segments, row: selectedSegment };
  const choices = view === "cache" ? [segment, allocation] : [allocation, segment];
  return choices.find(({ row }) => row !== undefined) ?? null;
}

function openingState(opening) {
  const device = report.devices[opening.device];
  const { view, stack, hidden, detail, hideFreed, highlight } = opening;
  return {
    ...stateFor(device, opening.coloring),
    view,
    stack,
    hidden,
    detail,
    hideFreed,
    measure: "net",
    filtersTable: highlight?.isFilter ?? false,
    period: periodBetween(device, opening.periodFirst, opening.periodLast),
    selected: exportedSelection(device, view),
    highlight: highlight ? highlightOfMark(device, highlight.bit, highlight.name) : null,
  };
}

const pageState = openingState(report.opening);
const plotArea = new PlotArea(pageState, {
  choosePeriod,
  select: (selected) => updateMarks({ selected }),
  hover,
  hide: (hidden) => update({ hidden }),
  clear: clearOne,
});
const tableActions = {
  chooseGroup,
  chooseBlock,
  sortBy: (measure) => updateMarks({ measure }),
  redraw: () => updateMarks({}),
};

function listedCount() {
  const { device, view } = pageState;
  return (view === "cache" ? device.segments : device.allocations).length;
}

// The slider is logarithmic, since the first few hundred extents matter most.
function detailAt(position) {
  if (position === SLIDER_END) return Infinity;
  return Math.floor((listedCount() + 1) ** (position / SLIDER_END)) - 1;
}

function positionOf(detail) {
  if (detail >= listedCount()) return SLIDER_END;
  return Math.round(SLIDER_END * Math.log(detail + 1) / Math.log(listedCount() + 1));
}

function showPlot() {
  const { detail } = pageState;
  const isAll = detail >= listedCount();
  byId("detail-value").textContent = isAll ? say("detailAll") : formatCount(detail);
  plotArea.restyle();
}

function groupingChoices() {
  const { colorings, groupings } = pageState.device;
  return colorings.filter(({ name }) => groupings.includes(name));
}

// A row's own highlight would leave the table only that row.
function canFilter() {
  return pageState.highlight?.group === null;
}

function showTableControls() {
  const { device, inspected, period, grouping } = pageState;
  const groupings = groupingChoices();
  fillSelect(byId("grouping"), groupings, groupings.find(({ name }) => name === grouping));
  const range = period && { label: namePeriod(device, period) };
  fillSelect(byId("blame-moment"), [...device.moments, range].filter(Boolean), range ?? inspected);
  byId("clear-period").hidden = !period;
  byId("filter-control").hidden = !canFilter();
  byId("filter").checked = pageState.filtersTable;
}

function showPlotControls() {
  const { device, view, inspected, coloring, detail, hideFreed, highlight } = pageState;
  pressOnly(byId("devices"), report.devices.indexOf(device));
  pressOnly(byId("views"), VIEWS.indexOf(view));
  fillSelect(byId("map-moment"), device.moments, inspected);
  fillSelect(byId("coloring"), device.colorings, coloring);
  byId("detail").value = positionOf(detail);
  byId("hide-freed").checked = hideFreed;
  byId("time").checked = pageState.wantsTime;
  byId("map-moment-control").hidden = view !== "segments";
  pressOnly(byId("stacks"), isGrouped(pageState) ? 0 : 1);
  byId("stacks").hidden = view === "segments" || !canGroup(pageState);
  byId("detail-control").hidden = view === "segments" || isGrouped(pageState);
  byId("hide-freed-control").hidden = view !== "trace";
  byId("time-control").hidden = view === "segments" || !device.times;
  byId("clear-highlight").hidden = !highlight;
  byId("clear-highlight").textContent = highlight?.name ?? say("highlight");
  byId("clear-highlight").title = say("clearHighlight");
}

function showAnswer() {
  const { device, period, inspected: { moment }, answer } = pageState;
  const question = period ?? { first: moment, last: moment };
  const filter = canFilter() && pageState.filtersTable ? pageState.highlight.leaves : null;
  if (!isSamePeriod(answer, question) || answer.filter !== filter) {
    pageState.answer = new Answer(device, question, filter);
  }
  showTableControls();
  showDetails(pageState);
  showBlame(pageState, tableActions);
}

// For changes that leave the picture as it is.
function updateMarks(changes) {
  Object.assign(pageState, changes);
  plotArea.queueDraw();
  showAnswer();
}

function update(changes) {
  Object.assign(pageState, changes);
  markHolder(pageState);
  showPlotControls();
  showPlot();
  showAnswer();
}

function hover(hovered) {
  pageState.hovered = hovered;
  if (!pageState.selected) showDetails(pageState);
  plotArea.queueDraw();
}

function choosePeriod(period) {
  if (!isSamePeriod(period, pageState.period)) updateMarks({ period });
}

function toggleHighlight(highlight) {
  const isSame = highlight.key === pageState.highlight?.key;
  update({ highlight: isSame ? null : highlight, selected: null });
}

function chooseGroup(group) {
  pageState.openGroups.set(group.key, group.key !== pageState.highlight?.key);
  toggleHighlight(highlightOfGroup(group));
}

function chooseBlock(row) {
  updateMarks({ selected: { extents: pageState.device.allocations, row } });
  byId("details").scrollIntoView({ block: "nearest" });
}

function toggleHolder(bit, name) {
  toggleHighlight(highlightOfMark(pageState.device, bit, name));
  if (pageState.highlight) byId("plots").scrollIntoView({ block: "nearest" });
}

function clearOne() {
  const name = ["selected", "period", "highlight"].find((it) => pageState[it]);
  if (name) update({ [name]: null });
}

function chooseColoring({ name }) {
  update(stateForColoring(pageState.device, name, pageState.grouping));
}

function chooseAxis(wantsTime) {
  const { first, last } = plotArea.chart.visibleMoments;
  pageState.wantsTime = wantsTime;
  plotArea.showMoments(first, last + 1);
  update({});
}

function chooseDevice(device) {
  showOverview(device, toggleHolder);
  showRemedies(device);
  update(stateFor(device, pageState.coloring.name));
}

function chooseTheme(isDark) {
  applyTheme(isDark);
  showRanks(isDark);
  showRemedies(pageState.device);
  update({});
}

function translatePage() {
  document.documentElement.lang = report.words.language;
  document.title = `${report.title} – Whyoom`;
  byId("title").textContent = report.title;
  for (const node of document.querySelectorAll("[data-word]")) {
    node.textContent = say(node.getAttribute("data-word"));
  }
  for (const node of document.querySelectorAll("[data-label]")) {
    node.setAttribute("title", say(node.getAttribute("data-label")));
    node.setAttribute("aria-label", say(node.getAttribute("data-label")));
  }
  byId("canvas").setAttribute("aria-label", say("plot"));
}

function buildTabs() {
  const deviceTab = (device) => {
    const tab = button(device.label, () => chooseDevice(device));
    tab.classList.add(device.finding);
    return tab;
  };
  fill(byId("devices"), report.devices.map(deviceTab));
  fill(byId("views"), VIEWS.map((view) => button(say(view), () => update({ view }))));
  const stackTab = (stack) => button(say(stack), () => update({ stack, hidden: 0 }));
  fill(byId("stacks"), STACKS.map(stackTab));
}

function watchControls() {
  const on = (id, type, handle) => byId(id).addEventListener(type, () => handle(byId(id)));
  const chooseMoment = (select) => {
    const inspected = pageState.device.moments[select.selectedIndex];
    if (inspected) update({ inspected, period: null });
  };
  on("map-moment", "change", chooseMoment);
  on("blame-moment", "change", chooseMoment);
  on("coloring", "change", (it) => chooseColoring(pageState.device.colorings[it.selectedIndex]));
  on("grouping", "change", (it) => chooseColoring(groupingChoices()[it.selectedIndex]));
  on("clear-period", "click", () => choosePeriod(null));
  on("clear-highlight", "click", () => update({ highlight: null }));
  on("filter", "change", (box) => updateMarks({ filtersTable: box.checked }));
  on("time", "change", (box) => chooseAxis(box.checked));
  on("hide-freed", "change", (box) => update({ hideFreed: box.checked }));
  on("detail", "input", (slider) => {
    pageState.detail = detailAt(slider.valueAsNumber);
    showPlot();
  });
  on("zoom-in", "click", () => plotArea.zoom(ZOOM_STEP));
  on("zoom-out", "click", () => plotArea.zoom(1 / ZOOM_STEP));
  on("zoom-reset", "click", () => plotArea.reset());
  on("theme", "click", () => chooseTheme(!theme.isDark));
}

function start() {
  const { opening } = report;
  const darkPreference = matchMedia("(prefers-color-scheme: dark)");
  darkPreference.addEventListener("change", () => chooseTheme(darkPreference.matches));
  translatePage();
  buildTabs();
  watchControls();
  showOverview(pageState.device, toggleHolder);
  plotArea.showMoments(opening.start, opening.end);
  byId("page").hidden = false;
  chooseTheme(opening.isDark || darkPreference.matches);
}

start();
