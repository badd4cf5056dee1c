// `#clone?name=…`: one clone's page.
import { chartQueue } from "../charts/chart.js";
import { drawDossier } from "./dossier.js";
import { drawCloneFamily } from "./family.js";
import { drawCloneTrials } from "./in_trials.js";
import { drawCloneNirs } from "./nirs.js";
import { drawRankHistory } from "./ranks.js";
import { cloneCautions, cloneContext, cloneRecord, indexPlaces, mainPlaces } from "./records.js";
import { findNames } from "./names.js";
import { drawCloneValues } from "./values.js";
import { address } from "../frame/address.js";
import { data, library, once } from "../frame/chunks.js";
import { cloneLink, el, note, number } from "../frame/dom.js";
import { dataTables, table } from "../frame/tables.js";
import { tickBox } from "../frame/ticks.js";
import { setTitle, view } from "../frame/views.js";
import { boxIn, counted, withoutEmpty } from "../rows.js";

const MOST_SUGGESTED = 10;

view("clone", async (element, params) => {
  const name = params.get("name") ?? "";
  const record = await cloneRecord(name);
  if (!element.isConnected) return;
  if (!record) return drawUnknownClone(element, name);
  const context = await cloneContext();
  if (!element.isConnected) return;
  const places = indexPlaces(record, context);
  drawCloneHead(element, record, places);
  await drawCloneValues(boxIn(element), record, context);
  await chartQueue; // What fills the screen is painted before the rest is begun.
  if (!element.isConnected) return;
  element.dataset.opened = true;
  await new Promise((resume) => setTimeout(resume));
  await Promise.all([
    drawDossier(boxIn(element), record, context),
    drawCloneDecisions(boxIn(element), record, places),
    drawRankHistory(boxIn(element), record, places),
    drawCloneTrials(boxIn(element), record, context),
    drawCloneNirs(boxIn(element), record),
    drawCloneFamily(boxIn(element), record),
    drawCloneCrosses(boxIn(element), record),
  ]);
});

// A reader who turns to the search box or to a name will soon want a clone's page, so what all of them need is unpacked.
for (const kind of ["focusin", "pointerover"]) {
  addEventListener(kind, ({ target }) => {
    if (!target.matches?.(".finder input, a.name")) return;
    once("ready for clones", () => Promise.all([dataTables(), library("vega"), data("clones"), data("clone_context")]));
  });
}

async function drawUnknownClone(element, name) {
  const found = await findNames(name, { withTrials: false });
  setTitle(name || "Clones");
  note(element, name ? `No clone has exactly this name.${found.length ? " The closest names are:" : ""}` : "Type a name into the box at the top.");
  element.append(el("ul", {}, found.slice(0, MOST_SUGGESTED).map((entry) => el("li", {}, cloneLink(entry.clone)))));
}

function drawCloneHead(element, record, places) {
  const { name, about } = record;
  const facts = [
    about.institute,
    about.n_as_check > 0 && `a check in ${counted(about.n_as_check, "trial")}`,
    about.last_season && `last grown in ${about.last_season}`,
    about.is_active === false && "not active",
    about.is_genotyped ? "genotyped" : "not genotyped",
    counted(about.n_plots ?? 0, "plot"),
    record.aliases.length && `also called ${record.aliases.map((row) => row.alias).join(", ")}`,
  ];
  setTitle(name, facts.filter(Boolean).join(" · "));
  const compare = el("a", { className: "button", href: address("compare", { name }) }, "Compare with others");
  const printing = el("button", { type: "button", onclick: () => print() }, "Print the dossier");
  const ranks = mainPlaces(places).flatMap(({ index_name, rank, n_ranked, variety_rank }) => [
    [`as a variety, by the index “${index_name}”`, variety_rank ? `rank ${number(variety_rank)}` : "no rank"],
    [`as a parent, by the index “${index_name}”`, rank ? `rank ${number(rank)} of ${number(n_ranked)}` : "no rank"],
  ]);
  element.append(el("div", { className: "actions" }, el("label", { className: "button ticked" }, tickBox(name), "Shortlist"), compare, printing));
  const decisions = record.advancement.slice(0, 4).map((row) => [`by the rule “${row.rule}”`, row.decision]);
  const tile = ([label, value]) => el("div", {}, el("b", {}, value), label);
  element.append(el("div", { className: "tiles" }, [...ranks, ...decisions].map(tile)));
  for (const caution of cloneCautions(record)) note(element, caution, { caution: true });
  const likely = (words, names) => element.append(el("p", { className: "caution" }, words, listOfClones(names), "."));
  if (record.duplicates.length) likely("Its DNA is almost the same as that of ", record.duplicates.map((row) => row.duplicate));
  for (const row of record.unmatched) likely("This may be another name of ", [row.suggestion ?? row.likely_sample]);
}

export function listOfClones(names) {
  return names.flatMap((name) => [", ", cloneLink(name)]).slice(1);
}

async function drawCloneDecisions(parent, record, places) {
  if (!places.length && !record.advancement.length) return;
  parent.append(el("h2", {}, "Selection"));
  const indices = places.map(({ index_name, training, rank, n_ranked, value, reliability, left_out, variety_rank }) =>
    ({ index_name, training, rank, clones_ranked: n_ranked, index_as_parent: value, reliability, left_out, variety_rank }));
  const decisions = record.advancement.map(({ at, ...row }) => row);
  await Promise.all([
    indices.length && table(parent, { name: "indices", title: "Its rank in each index", rows: withoutEmpty(indices) }),
    decisions.length && table(parent, { name: "advancement", title: "Advancement", rows: withoutEmpty(decisions) }),
  ]);
}

async function drawCloneCrosses(parent, record) {
  if (!record.crosses.length) return;
  const rows = record.crosses.map(({ female, male, index_name, training, mean, coancestry, release, is_recommended }) => {
    const plan = release === null ? (is_recommended ? "current, recommended" : "current") : `release ${release}`;
    return { female, male, plan, index_name, training, mean_index: mean, coancestry };
  });
  await table(boxIn(parent, "Crosses"), { name: "crosses", title: "Its planned crosses", rows });
}
