// A trial's field as a map.
import { note } from "../frame/dom.js";
import { choice } from "../frame/menus.js";
import { unitOf } from "../frame/units.js";
import { average, chartIn } from "../rows.js";
import { fieldLayout } from "./layout.js";

const SHADE_SDS = 3;

export async function drawField(parent, trial, plots, analysis, marked) {
  if (!trial.has_plots) return note(parent, "To keep the report small, the plots of old trials are only in the warehouse table `plot_residuals`.");
  if (!plots.length) return;
  const layout = fieldLayout(plots);
  const kept = plots.filter((plot) => !plot.outlier).map((plot) => plot.value);
  const mean = average(kept);
  const spread = Math.sqrt(average(kept.map((value) => (value - mean) ** 2)));
  const lowest = kept.reduce((least, value) => Math.min(least, value), mean);
  const highest = kept.reduce((most, value) => Math.max(most, value), mean);
  const around = (middle, sd) => [middle - SHADE_SDS * sd, middle, middle + SHADE_SDS * sd];
  const [low, , high] = around(mean, spread);
  const maps = new Map([["observed", {
    field: "value", title: unitOf(analysis.trait) ?? "value", domain: spread ? [Math.max(low, lowest), mean, Math.min(high, highest)] : around(mean, 1),
  }]]);
  if (analysis.var_residual && plots.some((plot) => plot.field_effect)) {
    maps.set("trend", { field: "field_effect", title: "field effect", domain: around(0, Math.sqrt(analysis.var_residual)) });
  }
  if (plots.some((plot) => plot.scaled_residual)) maps.set("residuals", { field: "scaled_residual", title: "SDs", domain: around(0, 1) });
  const isMarked = plots.some((plot) => plot.clone === marked);
  const caption = [
    "Blue is high and orange is low. A white plot has no value.",
    analysis.n_outliers > 0 && "A cross marks an outlier.",
    isMarked && `The plots of ${marked} are framed.`,
    layout.doubt,
  ].filter(Boolean).join(" ");
  await choice(parent, "map", [...maps.keys()], (box, kind) => {
    chartIn(box, fieldSpec(layout, maps.get(kind), marked), "The field", { caption, wide: layout.across.length > 12 });
  });
}

function fieldSpec({ cells, down, across, titles }, { field, title, domain }, marked) {
  const values = cells.map(({ plot: { file, sheet, line, outlier, ...plot }, down: _down, across: _across }) =>
    ({ ...plot, outlier: outlier || null, _down, _across }));
  const axis = (name, labels, axisTitle) =>
    ({ field: name, type: "ordinal", scale: { domain: labels }, title: axisTitle, axis: { labelAngle: 0, labelOverlap: true, labelSeparation: 4 } });
  const side = Math.max(5, Math.min(26, 640 / down.length));
  const shade = { field, title, type: "quantitative", scale: { domain, range: ["#b35806", "#ececec", "#2166ac"], interpolate: "lab", clamp: true } };
  const only = (test) => ({ values: values.filter(test) });
  const isRoomy = side > 8 && across.length < 100;
  return {
    height: Math.min(1500, side * down.length),
    data: { values },
    encoding: { y: axis("_down", down, titles[0]), x: axis("_across", across, titles[1]) },
    layer: [
      { mark: { type: "rect", stroke: "white", strokeWidth: isRoomy ? 1 : 0 }, encoding: { color: shade } },
      { data: only((plot) => plot.clone === marked), mark: { type: "rect", filled: false, stroke: "black", strokeWidth: 2 } },
      { data: only((plot) => plot.outlier), mark: { type: "point", shape: "cross", angle: 45, size: 110, fill: "black", stroke: "white", strokeWidth: 1, opacity: 1 } },
    ],
  };
}
