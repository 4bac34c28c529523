// The report's answers to the questions of report-reference.c. It follows the page's own script, in
// the same scope.
const HEIGHT_COUNT = 16;
const ATTRIBUTES = ["line", "role", "phase", "module", "holder"];
const STACKINGS = [{}, { hideFreed: true }, { view: "cache" }];
const [askedDevice] = report.devices;

function colorFrom(number) {
  return `#${number.toString(16).padStart(6, "0")}`;
}

function chartOf(start, end, width, options = {}) {
  const style = { view: "trace", stack: "single", detail: 0, ...options };
  const chart = new Chart({ ...stateFor(askedDevice, "line"), ...style });
  const margins = MARGIN.left + MARGIN.right + (askedDevice.ooms.length > 0 ? REQUEST_WIDTH : 0);
  chart.showMoments(start, end);
  chart.layOut({ width: width + margins, height: 100, ratio: 1 });
  return chart;
}

function describeColumn(picture, x) {
  const { total, trough, lineTop } = picture.columns[x];
  const column = [total, trough, lineTop, picture.summarised[x]];
  for (let i = 0; i <= HEIGHT_COUNT; i++) {
    const { row, summarised } = picture.hit(x, total * i / HEIGHT_COUNT);
    column.push(row ?? (summarised ? -1 : -2));
  }
  return column;
}

globalThis.answers = {
  bytes: formatBytes,
  count: formatCount,
  duration: formatDuration,
  share: formatShare,
  tick: formatByteTick,
  mix: (from, to, amount) => mix(colorFrom(from), colorFrom(to), amount),
  contrasting: (color) => contrasting(colorFrom(color)),

  map(moment, width, height, magnification) {
    const layout = new MapLayout(askedDevice.moments.find((at) => at.moment === moment).map);
    layout.fit(width, height);
    layout.flow(width, layout.bytesPerPixel / magnification);
    return [[layout.bytesPerPixel, layout.height], ...layout.items.map(({ x, y }) => [x, y])];
  },

  zoom(start, end, factor, anchor) {
    const chart = chartOf(start, end, 64);
    chart.zoom(factor, chart.area.x + anchor * chart.area.width, 0, false);
    return [chart.range.start, chart.range.end];
  },

  top: (start, end) => chartOf(start, end, 64).bytes.end,

  picture(start, end, width, detail, isCache, hideFreed) {
    const options = { view: isCache ? "cache" : "trace", detail, hideFreed };
    const { picture } = chartOf(start, end, width, options);
    return picture.columns.map((_, x) => describeColumn(picture, x));
  },

  groups(start, end, width, attribute, stacking, hidden) {
    const coloring = stateForColoring(askedDevice, ATTRIBUTES[attribute]);
    const options = { ...coloring, ...STACKINGS[stacking], hidden, stack: "groups" };
    const { picture, state } = chartOf(start, end, width, options);
    const describePart = ({ group, sizes }) => [
      colorOfGroup(group, null, false),
      ...sizes.slice(0, width),
    ];
    return [isGrouped({ ...state, stack: "auto" }), ...picture.parts.map(describePart)];
  },

  period(first, last, attribute) {
    const answer = new Answer(askedDevice, { first, last });
    const describeGroup = ({ label, leaves }) => {
      const figures = answer.figuresOf(leaves);
      return [label, MEASURES.map((measure) => figures[measure].bytes)];
    };
    const groups = rootOf(askedDevice, ATTRIBUTES[attribute]).children;
    return Object.fromEntries(groups.map(describeGroup));
  },

  time(moment) {
    const scale = new Scale(askedDevice, true);
    return 1000 * scale.startOf(moment) / scale.length;
  },
};
