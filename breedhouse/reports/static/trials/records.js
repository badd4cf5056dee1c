// The trials that the report has, and their plots.
import { address } from "../frame/address.js";
import { data, once } from "../frame/chunks.js";
import { byName } from "../frame/dom.js";

export function allTrials() {
  return once("all trials", async () => ((await data("trials"))?.rows() ?? []).map((trial, at) => ({ ...trial, at })));
}

export function trialAddress({ trial, institute, season, location }) {
  return address("trial", { institute, name: trial, season, location });
}

/** A trial's plots that have a value for the trait, in the order of their numbers. */
export function plotRows({ plots, values }, trait) {
  return values.filter((row) => row.trait === trait).map(({ number, value, bound, field_effect, scaled_residual, is_outlier }) => {
    const { clone, plot, row, col, rep, block, file, sheet, line } = plots[number];
    return { clone, plot, value, ...(bound ? { bound } : {}), row, col, rep, block, field_effect, scaled_residual, outlier: is_outlier, file, sheet, line };
  }).sort((a, b) => byName(a.plot ?? "", b.plot ?? ""));
}
