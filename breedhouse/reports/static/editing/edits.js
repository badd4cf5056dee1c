// The edits that stand on the report's own pages. Each gives a button for one of the places that call `offer`.
import { here, setParams } from "../frame/address.js";
import { el } from "../frame/dom.js";
import { indexProblem } from "../index/settings.js";
import { button, confirmWith, field, menu } from "./forms.js";
import { ask, writeSettings } from "./server.js";
import { refreshAfter } from "./status.js";

const reasonField = () => field("Why? Releases keep the reason.", el("input", { name: "reason", required: true, autocomplete: "off" }));

/** Writes one table of the settings, such as `[exclusions.NAME]`. A value of null removes its key. */
async function writeTable(title, table, values, options) {
  const edits = Object.entries(values).map(([key, value]) => [[...table, key], value]);
  await refreshAfter(await writeSettings(title, edits, options));
}

/** The value of the menu of that name, on the page that is shown. */
function chosen(name) {
  return document.querySelector(`#view select[name="${name}"]`)?.value;
}

export function directionButton({ trait }, className) {
  return button("Which end is better?", () => confirmWith({
    title: `Which end of ${trait} is better?`,
    text: "Clones are ranked and advanced by it.",
    fields: [field("Better values are", Object.assign(menu("direction", [["", ""], ["higher", "higher"], ["lower", "lower"]]), { required: true }))],
    action: "Save",
    submit: (values) => writeTable(`Take ${values.direction} ${trait} to be better`, ["traits", trait], values),
  }), className);
}

/** `present()` gives the index as the sliders hold it. `name` is null for a new one. */
export function indexButton({ name, present }) {
  const table = (pairs) => (pairs.length ? Object.fromEntries(pairs) : null);
  const submit = async (values) => {
    const index = present();
    if (indexProblem(index)) throw new Error(indexProblem(index));
    const saved = values.name.trim();
    const gains = table([...index.desiredGains]);
    await writeTable(`Save the index ${saved}`, ["indices", saved], {
      weights: gains ? null : table([...index.weights].filter(([, weight]) => weight)),
      desired_gains: gains,
      at_least: table([...index.atLeast]),
      at_most: table([...index.atMost]),
      min_reliability: index.minReliability || null,
      ...Object.fromEntries(index.pools.map(({ setting, given }) => [setting, given])),
    }, { isNew: saved !== name });
    setParams({ index_name: [saved, ...here().params.getAll("index_name")] }, { replace: true });
  };
  return button("Save this index", () => confirmWith({
    title: "Save this index",
    text: name ? "Under the same name it replaces the weights and limits in the settings." : "Its ranking and its crosses follow.",
    fields: [field("Its name", el("input", { name: "name", value: name ?? "main", required: true, autocomplete: "off" }))],
    action: "Save",
    submit,
  }), "primary");
}

function exclude({ institute, season, trial, location }, trait, what, plots) {
  confirmWith({
    title: `Exclude ${what}`,
    text: "Its values are left out of every result. The file does not change.",
    fields: [field("Which values", menu("traits", [["one", `only ${trait}`], ["all", "all traits"]])), reasonField()],
    action: "Exclude",
    submit({ traits, reason }) {
      const given = Object.entries({ institute, season, trial, location, ...plots, trait: traits === "one" ? trait : null });
      const matched = given.filter(([, value]) => value !== null && value !== undefined && value !== "");
      const name = matched.map(([, value]) => value).join(" ");
      const values = Object.fromEntries(matched.map(([key, value]) => [key, String(value)]));
      return writeTable(`Exclude ${what}${traits === "one" ? `, for ${trait}` : ""}`, ["exclusions", name], { reason, ...values });
    },
  });
}

let trialOnShow;

export function trialButton({ trial, trait }) {
  trialOnShow = { trial, trait };
  return button("Exclude this trial", () => exclude(trial, trait, `the trial ${trial.trial}`, {}));
}

/** A plot without a number is named by its clone and its replicate. */
export function plotButton({ clone, plot, rep }) {
  const isNumbered = plot !== null && plot !== undefined;
  const what = isNumbered ? `plot ${plot} (${clone})` : `every plot of ${clone}${rep ? ` in replicate ${rep}` : ""}`;
  const onclick = () => exclude(trialOnShow.trial, trialOnShow.trait, `${what} of ${trialOnShow.trial.trial}`, { plot, clone, rep });
  return button("Exclude", onclick, "in-cell");
}

export function overrideButton({ clone, decision }) {
  const options = ["advance", "retest", "drop"].map((word) => [word, word]);
  return button("Override", () => {
    const rule = chosen("rule");
    confirmWith({
      title: `Decide on ${clone} yourself`,
      text: `Under the rule \`${rule}\` its decision is now \`${decision}\`. Yours is shown beside the proposal.`,
      fields: [field("Your decision", menu("decision", options, decision === "advance" ? "drop" : "advance")), reasonField()],
      action: "Save",
      submit: (values) => writeTable(`Override ${rule}: ${values.decision} ${clone}`, ["overrides", `${rule} ${clone}`], { rule, clone, ...values }),
    });
  }, "in-cell");
}

export function aliasButton({ alias, clone, institute }) {
  return button("Accept", () => confirmWith({
    title: `Is ${alias} the clone ${clone}?`,
    text: "Their plots and their DNA then count as one clone's.",
    action: "Accept",
    submit: async () => refreshAfter((await ask("POST", "aliases", { institute, alias, clone })).change),
  }), "in-cell");
}
