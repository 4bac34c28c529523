// The panel beside the plot, and the tooltip over it.
import { report, siteLabel, sitePath } from "./data.js";
import { byId, element, factList, fill } from "./dom.js";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatExactBytes,
  formatExtentTitle,
  formatLifetime,
  formatShare,
  say,
} from "./format.js";

const USER_FRAME = 0;
const TOOLTIP_OFFSET = 16;

// Innermost first.
function framesOf(call) {
  const frames = [];
  for (; call !== 0; call = report.calls.caller[call]) frames.push(report.calls.frame[call]);
  return frames;
}

function frameLine(frame) {
  const { name, file, line, kind, fx } = report.frames;
  const path = report.texts[file[frame]];
  const place = line[frame] > 0 ? `${path}:${line[frame]}` : path;
  return element(
    kind[frame] === USER_FRAME ? "div.frame.user" : "div.frame",
    report.texts[name[frame]] || "??",
    place !== "??" && element("small", place),
    fx[frame] !== 0 && element("pre", report.texts[fx[frame]]),
  );
}

function foldFrames(frames) {
  if (frames.length < 2) return frames.map(frameLine);
  const summary = element("summary", say("libraryFrames", formatCount(frames.length)));
  return element("details", summary, frames.map(frameLine));
}

// The user's own frames stand out, and the runs between them are folded.
function stackLines(call) {
  const frames = framesOf(call);
  const isProminent = (frame) => report.frames.kind[frame] === USER_FRAME;
  if (frames.length === 0) return element("p.dim", say("noStack"));
  if (!frames.some(isProminent)) return frames.map(frameLine);

  const lines = [];
  let run = [];
  for (const frame of frames) {
    if (isProminent(frame)) {
      lines.push(foldFrames(run), frameLine(frame));
      run = [];
    } else {
      run.push(frame);
    }
  }
  return [lines, foldFrames(run)];
}

// The attributes that the context has, each with its `text`.
function contextOf(context) {
  const withText = (attribute) => {
    const text = report.texts[report.contexts[attribute.name][context]];
    return { ...attribute, text };
  };
  return report.contextAttributes.map(withText).filter(({ text }) => text !== "");
}

// For a tooltip: the tensor, its name or module, and its role, as far as they are known.
export function describeContext(context) {
  const textOf = (name) => report.texts[report.contexts[name][context]];
  const tensor = `${textOf("shape")} ${textOf("dtype")}`.trim();
  return [tensor, textOf("name") || textOf("module"), textOf("role")].filter(Boolean);
}

function extentDetails(device, { extents, row }) {
  const context = contextOf(extents.context[row]);
  const { size, rounding, duration, birth } = extents;
  const facts = [
    [say(extents === device.segments ? "size" : "requested"), formatExactBytes(size[row])],
    [say("blockSize"), rounding[row] > 0 && formatExactBytes(size[row] + rounding[row])],
    [say("lifetime"), formatLifetime(device, extents, row)],
    [say("duration"), birth[row] > 0 && duration[row] > 0 && formatDuration(duration[row])],
    ...context.filter(({ isLines }) => !isLines).map(({ label, text }) => [label, text]),
  ];
  const printedStacks = context.filter(({ isLines }) => isLines);
  const forwardStack = report.contexts.forwardStack[extents.context[row]];
  // Autograd's thread runs no Python, so there the forward stack is the one that tells.
  const showsOwnStack = extents.stack[row] > 0 || forwardStack === 0;
  return [
    element("h2", formatExtentTitle(extents, row)),
    element("p", siteLabel(extents.site[row])),
    factList(facts),
    showsOwnStack && [element("h3", say("allocatedBy")), stackLines(extents.stack[row])],
    forwardStack > 0 && [element("h3", say("backwardOf")), stackLines(forwardStack)],
    printedStacks.map(({ label, text }) => [element("h3", label), element("pre", text)]),
  ];
}

function siteDetails(inspected, row) {
  const { site, bytes, count, stack } = inspected.blame;
  const facts = [
    [say("moment"), inspected.label],
    [say("size"), `${formatBytes(bytes[row])} (${formatShare(bytes[row], inspected.bytes)})`],
    [say("blocks"), formatCount(count[row])],
  ];
  return [
    element("h2", siteLabel(site[row])),
    element("p.dim", sitePath(site[row])),
    factList(facts),
    element("h3", say("largestOfSite")),
    stackLines(stack[row]),
  ];
}

function restingDetails(inspected) {
  return [element("p.hint", say("hint")), inspected.blame.length > 0 && siteDetails(inspected, 0)];
}

// What was clicked stays; until then the panel follows the pointer.
export function showDetails({ device, inspected, selected, hovered, highlightedSite }) {
  const extent = selected ?? hovered;
  const blameRow = inspected.blame.site.indexOf(highlightedSite);
  if (extent) fill(byId("details"), extentDetails(device, extent));
  else if (blameRow >= 0) fill(byId("details"), siteDetails(inspected, blameRow));
  else fill(byId("details"), restingDetails(inspected));
}

// Hides it when there are no lines.
export function showTooltip(lines, pointer) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines;
  if (!lines) return;
  fill(tooltip, lines.map((line) => element("div", line)));
  tooltip.style.left = "0";

  const beside = (position, size, room) => {
    const fitsAfter = position + TOOLTIP_OFFSET + size <= room;
    return Math.max(fitsAfter ? position + TOOLTIP_OFFSET : position - TOOLTIP_OFFSET - size, 0);
  };
  const { clientWidth, clientHeight } = document.documentElement;
  tooltip.style.top = `${beside(pointer.clientY, tooltip.offsetHeight, clientHeight)}px`;
  tooltip.style.left = `${beside(pointer.clientX, tooltip.offsetWidth, clientWidth)}px`;
}
