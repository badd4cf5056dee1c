// One look for every chart. The colours are Okabe and Ito's, then Tol's, which colour-blind readers can tell apart.

const CHART_COLOURS = [
  "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#ddcc77", "#332288", "#882255", "#999933",
  "#99c7e0", "#f5d999", "#99d8c7", "#ebc9dc", "#2b5a75", "#6b2f00", "#6f663c", "#ada7cf", "#cfa7bb", "#444444",
];

export const CHART_THEME = {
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
  axisQuantitative: { tickCount: 6 },
  // A long name loses its middle, since its end is what tells it from its sisters.
  axisDiscrete: { ticks: false, domain: false, labelPadding: 5, labelLimit: 300, labelExpr: "truncate(datum.label, 34, 'center')" },
  legend: { labelFontSize: 11, titleFontWeight: "normal", labelLimit: 170, symbolOpacity: 1, symbolLimit: 20, gradientThickness: 10 },
};
