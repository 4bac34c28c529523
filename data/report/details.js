// The panel beside the plot, and the tooltip over it.
import { MEASURES } from "./answer.js";
import { contextText, report, siteLabel } from "./data.js";
import { byId, element, factList, fill } from "./dom.js";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatExactBytes,
  formatExtentTitle,
  formatLifetime,
  formatMeasure,
  formatShare,
  say,
} from "./format.js";
import { rootOf } from "./groups.js";
import { namePeriod } from "./period.js";

const USER_FRAME = 0;
const TOOLTIP_OFFSET = 16;

// Innermost first.
function framesOf(call) {
  const frames = [];
  for (; call !== 0; call = report.calls.caller[call]) frames.push(report.calls.frame[call]);
  return frames;
}

function namePlace(path, line) {
  const cell = /^<cell (\d+)>$/.exec(path);
  if (cell) return say("cellLine", say("cell", formatCount(cell[1])), formatCount(line));
  return line > 0 ? `${path}:${line}` : path;
}

function frameLine(frame) {
  const { name, file, line, kind, fx, code } = report.frames;
  const place = namePlace(report.texts[file[frame]], line[frame]);
  return element(
    kind[frame] === USER_FRAME ? "div.frame.user" : "div.frame",
    report.texts[name[frame]] || "??",
    place !== "??" && element("small", place),
    code[frame] !== 0 && element("code", report.texts[code[frame]]),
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
  const withText = (attribute) => ({ ...attribute, text: contextText(context, attribute.name) });
  return report.contextAttributes.map(withText).filter(({ text }) => text !== "");
}

// For a tooltip: the tensor, its name or module, and its role, as far as they are known.
export function describeContext(context) {
  const textOf = (name) => contextText(context, name);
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

function groupFacts({ device, grouping, inspected, period, answer }, group) {
  const figures = answer.figuresOf(group.leaves);
  if (period) {
    const fact = (measure) => [say(measure), formatMeasure(measure, figures[measure].bytes)];
    return [[say("range"), namePeriod(device, period)], ...MEASURES.map(fact)];
  }
  const { bytes, count } = figures.peak;
  const total = answer.figuresOf(rootOf(device, grouping).leaves).peak.bytes;
  return [
    [say("moment"), inspected.label],
    [say("size"), `${formatBytes(bytes)} (${formatShare(bytes, total)})`],
    [say("blocks"), formatCount(count)],
  ];
}

// An excerpt may list none of the group's blocks, but it has a stack for each leaf.
function groupStack({ device, answer }, group) {
  const [largest] = answer.rankBlocks(group, "peak").first(1);
  const stack = largest
    ? device.allocations.stack[largest.item]
    : device.leaves.stack[group.leaves[0]];
  return [element("h3", say(largest ? "largestOfGroup" : "exampleOfGroup")), stackLines(stack)];
}

function groupDetails(state, group) {
  return [
    element("h2", group.label),
    element("p.dim", group.path),
    group.code && element("code", group.code),
    factList(groupFacts(state, group)),
    groupStack(state, group),
  ];
}

function restingDetails(state) {
  const { device, grouping, period, measure, answer } = state;
  const groups = rootOf(device, grouping).children;
  const [largest] = answer.rankGroups(groups, period ? measure : "peak").first(1);
  return [element("p.hint", say("hint")), largest && groupDetails(state, largest.item)];
}

// What was clicked stays; until then the panel follows the pointer.
export function showDetails(state) {
  const extent = state.selected ?? state.hovered;
  const group = state.highlight?.group;
  if (extent) fill(byId("details"), extentDetails(state.device, extent));
  else fill(byId("details"), group ? groupDetails(state, group) : restingDetails(state));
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
