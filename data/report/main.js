// The report's entry point: the page's state, and the controls that change it.
import { showBlame } from "./blame.js";
import { report } from "./data.js";
import { showDetails } from "./details.js";
import { button, byId, fill, fillSelect, pressOnly } from "./dom.js";
import { formatCount, say } from "./format.js";
import { ZOOM_STEP } from "./gestures.js";
import { showLegend } from "./legend.js";
import { markHolder, showOverview } from "./overview.js";
import { PlotArea } from "./plot.js";
import { showRemedies } from "./remedies.js";
import { applyTheme, theme } from "./theme.js";

const VIEWS = ["trace", "segments", "cache"];
const SLIDER_END = 100;

function stateFor(device, coloringName) {
  return {
    device,
    inspected: device.moments.find(({ moment }) => moment === device.openingMoment) ??
      device.moments[0],
    coloring: device.colorings.find(({ name }) => name === coloringName) ?? device.colorings[0],
    selected: null,
    hovered: null,
    highlightedSite: null,
    highlightedHolder: null,
    highlightedRows: null,
    showsAllSites: false,
  };
}

const { opening } = report;
const pageState = {
  ...stateFor(report.devices[opening.device], opening.coloring),
  view: opening.view,
  detail: opening.detail,
  hideFreed: opening.hideFreed,
};
const plotArea = new PlotArea(pageState);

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
  showLegend(pageState);
  plotArea.refresh();
}

function showControls() {
  const { device, view, inspected, coloring, detail, hideFreed } = pageState;
  pressOnly(byId("devices"), report.devices.indexOf(device));
  pressOnly(byId("views"), VIEWS.indexOf(view));
  fillSelect(byId("map-moment"), device.moments, inspected);
  fillSelect(byId("blame-moment"), device.moments, inspected);
  fillSelect(byId("coloring"), device.colorings, coloring);
  byId("detail").value = positionOf(detail);
  byId("hide-freed").checked = hideFreed;
  byId("map-moment-control").hidden = view !== "segments";
  byId("detail-control").hidden = view === "segments";
  byId("hide-freed-control").hidden = view !== "trace";
}

function toggleSite(site) {
  const highlightedSite = site === pageState.highlightedSite ? null : site;
  update({ highlightedSite, highlightedHolder: null, highlightedRows: null, selected: null });
  if (highlightedSite !== null) byId("plots").scrollIntoView({ block: "nearest" });
}

function toggleHolder(holder) {
  const highlightedHolder = holder === pageState.highlightedHolder ? null : holder;
  const highlightedRows = highlightedHolder && new Set(highlightedHolder.row);
  update({ highlightedHolder, highlightedRows, highlightedSite: null, selected: null });
  if (highlightedHolder !== null) byId("plots").scrollIntoView({ block: "nearest" });
}

function update(changes) {
  Object.assign(pageState, changes);
  markHolder(pageState);
  showControls();
  showPlot();
  showDetails(pageState);
  showBlame(pageState, { toggleSite, showAllSites: () => update({ showsAllSites: true }) });
}

function chooseDevice(device) {
  showOverview(device, toggleHolder);
  showRemedies(device);
  update(stateFor(device, pageState.coloring.name));
}

function chooseTheme(isDark) {
  applyTheme(isDark);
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
}

function watchControls() {
  const on = (id, type, handle) => byId(id).addEventListener(type, () => handle(byId(id)));
  const chooseMoment = (select) =>
    update({ inspected: pageState.device.moments[select.selectedIndex] });
  on("map-moment", "change", chooseMoment);
  on("blame-moment", "change", chooseMoment);
  on("coloring", "change", (select) => {
    update({ coloring: pageState.device.colorings[select.selectedIndex] });
  });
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
