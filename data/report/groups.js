// The tree of groups, made from a device's leaves: the chosen grouping first, then the user's line,
// the library's line that it led to, and the module.
import { report, rowsOf } from "./data.js";
import { say } from "./format.js";

const UNNAMED = -1;

// A level gives each leaf an id, and describes an id. Where all of a group's leaves are blank, the
// level says nothing, and is passed over.
function ownLineLevel({ group }) {
  const { label, file, code, ownLine } = report.sites;
  return {
    name: "line",
    idOf: (leaf) => ownLine[group[leaf]] ?? UNNAMED,
    isBlank: (leaf) => group[leaf] === UNNAMED,
    describe: (site) => ({ label: label[site], path: file[site], code: code[site] }),
  };
}

function libraryLevel({ group }) {
  const { label, libraryLabel, libraryFile, libraryCode } = report.sites;
  return {
    name: "library",
    idOf: (leaf) => group[leaf],
    isBlank: (leaf) => !libraryLabel[group[leaf]],
    describe: (site) => ({
      label: libraryLabel[site] || label[site],
      path: libraryFile[site],
      code: libraryCode[site],
    }),
  };
}

function textLevel(name, { group, isUnknown }) {
  return {
    name,
    idOf: (leaf) => group[leaf],
    isBlank: (leaf) => isUnknown[leaf] === 1 || group[leaf] === UNNAMED,
    describe: (text) => ({ label: text, path: 0, code: 0 }),
  };
}

function levelsFor({ leavesBy }, grouping) {
  const levelsOf = (name) =>
    name === "line"
      ? [ownLineLevel(leavesBy.line), libraryLevel(leavesBy.line)]
      : [textLevel(name, leavesBy[name])];
  const names = new Set([grouping, "line", "module"]);
  return [...names].filter((name) => name in leavesBy).flatMap(levelsOf);
}

class Group {
  // `levels` are those below it.
  constructor(device, key, leaves, levels) {
    this.device = device;
    this.key = key;
    this.leaves = leaves;
    this.levels = levels;
    this.depth = -1;
    this.label = "";
    this.path = "";
    this.code = "";
    this.knownChildren = null;
  }

  // A byte for each of the device's leaves.
  get mask() {
    const mask = new Uint8Array(this.device.leaves.length);
    for (const leaf of this.leaves) mask[leaf] = 1;
    return mask;
  }

  // Null where single blocks come next.
  get nextLevel() {
    if (this.depth < 0) return this.levels[0];
    return this.levels.find((level) => !this.leaves.every(level.isBlank)) ?? null;
  }

  get children() {
    this.knownChildren ??= this.divide(this.nextLevel);
    return this.knownChildren;
  }

  divide(level) {
    const members = new Map();
    for (const leaf of this.leaves) {
      const id = level.idOf(leaf);
      if (!members.has(id)) members.set(id, []);
      members.get(id).push(leaf);
    }
    return Array.from(members, ([id, leaves]) => this.makeChild(level, id, leaves));
  }

  makeChild(level, id, leaves) {
    const below = this.levels.slice(this.levels.indexOf(level) + 1);
    const child = new Group(this.device, `${this.key}/${id}`, leaves, below);
    child.depth = this.depth + 1;
    if (id === UNNAMED) return Object.assign(child, { label: say("unnamedGroups") });
    const { label, path, code } = level.describe(id);
    const { texts } = report;
    return Object.assign(child, { label: texts[label], path: texts[path], code: texts[code] });
  }
}

// The group of all allocations.
export function rootOf(device, grouping) {
  device.roots ??= {};
  const levels = levelsFor(device, grouping);
  device.roots[grouping] ??= new Group(device, grouping, rowsOf(device.leaves), levels);
  return device.roots[grouping];
}
