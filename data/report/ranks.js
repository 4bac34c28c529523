// The section on a folder's ranks, above the full report of the one to look at.
import { report } from "./data.js";
import { byId, element, fill, titledList } from "./dom.js";

const NUMBER_COLUMNS = 4;

function rankRow(cells, tag) {
  const cell = (text, i) => element(i < NUMBER_COLUMNS ? `${tag}.number` : tag, text);
  return element("tr", cells.map(cell));
}

function rankTable({ columns, rows, chosen }) {
  const lines = rows.map((cells) => rankRow(cells, "td"));
  lines[chosen].classList.add("chosen");
  const table = element(
    "table.ruled",
    element("thead", rankRow(columns, "th")),
    element("tbody", lines),
  );
  const frame = element("div.rank-table", table);
  frame.tabIndex = 0;
  return frame;
}

function rankAnswer({ headline, isNotable, reasons, fix, otherFixes, otherFixesHeading }) {
  return element(
    isNotable ? "div.rank-answer.oom" : "div.rank-answer.none",
    element("h2", headline),
    reasons.map((reason) => element("p", reason)),
    fix && element("p", element("strong", fix)),
    titledList(otherFixesHeading, otherFixes),
  );
}

function rankPicture(png, caption) {
  const picture = element("img");
  picture.src = `data:image/png;base64,${png}`;
  picture.alt = caption;
  return picture;
}

export function showRanks(isDark) {
  const { ranks } = report;
  if (!ranks) return;
  const png = isDark ? ranks.dark : ranks.light;
  const picture = png && rankPicture(png, ranks.caption);
  fill(
    byId("ranks"),
    element("div.card", rankAnswer(ranks), picture, rankTable(ranks)),
    element("h2", ranks.lead),
  );
  byId("ranks").hidden = false;
}
