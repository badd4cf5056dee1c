// One look for every chart. The colours are Okabe and Ito's, then Tol's, which colour-blind readers can tell apart.

const CHART_COLOURS = [
  "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#ddcc77", "#332288", "#882255", "#999933",
  "#99c7e0", "#f5d999", "#99d8c7", "#ebc9dc", "#2b5a75", "#6b2f00", "#6f663c", "#ada7cf", "#cfa7bb", "#444444",
];

const LINE = 11; // Pixels.
const lineOf = (letters) => `.{1,${letters}}[_ ]`;
const linesOf = (letters) => `split(trim(replace(datum.label + ' ', regexp('(${lineOf(letters)})', 'g'), '$1\\n')), '\\n')`;

/** `letters` is the length of the longest name that an axis has room for. */
export const chartTheme = (letters) => ({
  font: "system-ui, Segoe UI, Roboto, sans-serif",
  background: "white",
  padding: 4,
  aria: false, // The figure has a title and a caption. A label for each of thousands of marks would help no reader.
  view: { stroke: null },
  scale: { zero: false, bandWithNestedOffsetPaddingInner: 0.35 },
  range: { category: CHART_COLOURS },
  mark: { color: CHART_COLOURS[0] },
  line: { strokeWidth: 1.5 },
  text: { color: "#1d2925" },
  title: { anchor: "start", fontSize: 14, offset: 10 },
  axis: {
    domainColor: "#7c8782", tickColor: "#7c8782", gridColor: "#edf0ee", labelColor: "#3d4a45", titleColor: "#3d4a45",
    labelFontSize: 11, titleFontSize: 12, titleFontWeight: "normal", labelLimit: 190,
  },
  axisQuantitative: { tickCount: 6, labelSeparation: 6 },
  // A long name loses its middle, since its end is what tells it from its sisters.
  axisDiscrete: { ticks: false, domain: false, labelPadding: 5, labelLimit: 300, labelExpr: `truncate(datum.label, ${letters}, 'center')` },
  // An axis with high rows asks for this style. Its names are wrapped, and lose nothing.
  style: { wrapped: { labelExpr: linesOf(letters), labelLineHeight: LINE, labelOffset: { expr: `(1 - length(${linesOf(letters)})) * ${LINE / 2}` } } },
  legend: { labelFontSize: 11, titleFontWeight: "normal", labelLimit: 170, symbolOpacity: 1, symbolLimit: 20, gradientThickness: 10 },
});

/** On a phone a legend at the side leaves no room for the chart, and a long row of names would be cut off. */
export function withLegendsOnTop(spec) {
  const moved = ([name, channel]) => {
    const groups = channel.scale?.domain;
    if (!["color", "shape", "stroke"].includes(name) || channel.type !== "nominal" || !groups || channel.legend === null) return [name, channel];
    const longest = Math.max(...groups.map((group) => String(group).length));
    return [name, { ...channel, legend: { orient: "top", columns: Math.max(1, Math.floor(28 / (longest + 3))) } }];
  };
  const inView = (view) => (view.encoding ? { ...view, encoding: Object.fromEntries(Object.entries(view.encoding).map(moved)) } : view);
  return spec.layer ? { ...inView(spec), layer: spec.layer.map(inView) } : inView(spec);
}

/** Makes the rows of an axis with wrapped names high enough for the longest name. */
export function withRoomForNames(spec, letters) {
  const names = spec.layer?.find(({ encoding }) => encoding?.y?.axis?.style === "wrapped")?.encoding.y.scale.domain;
  if (!names) return spec;
  const nLines = Math.max(...names.map((name) => `${name} `.match(new RegExp(lineOf(letters), "g")).length));
  return { ...spec, height: Math.max(spec.height, names.length * (nLines + 0.5) * LINE) };
}
