// `#compare?name=…&name=…`: several clones side by side. Without names, those of the shortlist.
import { listOfClones } from "./clone.js";
import { Z_95, cloneCautions, cloneContext, cloneRecord, indexPlaces, likelyRange, mainPlaces, standardOf, trialMeans, valueRows, valuesAgainst } from "./records.js";
import { searchBox } from "./search.js";
import { address, here } from "../frame/address.js";
import { badge, breakable, cloneLink, el, note, number } from "../frame/dom.js";
import { byTrait, choice } from "../frame/menus.js";
import { TONES } from "../frame/table_cells.js";
import { table } from "../frame/tables.js";
import { term } from "../frame/terms.js";
import { shortlist, tickBox } from "../frame/ticks.js";
import { withUnit } from "../frame/units.js";
import { setTitle, view } from "../frame/views.js";
import { average, boxIn, chartIn, distinct, signed, withoutEmpty } from "../rows.js";
import { trialAddress } from "../trials/records.js";

const MOST_COMPARED = 30;

view("compare", async (element, params) => {
  const asked = distinct(params.has("name") ? params.getAll("name") : shortlist());
  const found = await Promise.all(asked.slice(0, MOST_COMPARED).map(cloneRecord));
  if (!element.isConnected) return;
  const records = [...new Map(found.filter(Boolean).map((record) => [record.name, record])).values()];
  const names = records.map((record) => record.name);
  const withNames = (name) => address("compare", { name, trait: here().params.get("trait") });
  const add = ({ clone }) => (location.hash = withNames([...names, clone]));
  setTitle("Clones side by side");
  element.append(el("div", { className: "actions" },
    searchBox("add-clone", "Add a clone", add, { withTrials: false }),
    shortlist().some((clone) => !asked.includes(clone))
      && el("a", { className: "button", href: withNames(distinct([...names, ...shortlist()])) }, "Add the shortlist")));
  const unknown = asked.filter((_, at) => found[at] === null);
  if (unknown.length) element.append(el("p", { className: "caution" }, `No clone has the name ${unknown.join(" or ")}.`));
  if (asked.length > MOST_COMPARED) note(element, `These are the first ${MOST_COMPARED} of ${asked.length}.`, { caution: true });
  if (!records.length) return note(element, "Add clones by name, or tick some in any table.");

  const context = await cloneContext();
  const standard = standardOf(context, records);
  const clones = records.map((record) => ({
    ...record, values: valuesAgainst(record, standard), places: indexPlaces(record, context), means: trialMeans(record, context),
  }));
  const traits = byTrait(distinct(clones.flatMap((clone) => clone.values.map((row) => row.trait))));
  const without = (name) => names.length > 1 && withNames(names.filter((other) => other !== name));
  element.append(sideBySide(clones, traits, standard, without));
  note(element, `Each trait has the predicted value ± its 95 % interval. In brackets is the difference from ${standard.name}. ${standard.sentence}`).className = "small";
  const rows = clones.flatMap((clone) => valueRows(clone.values, standard).map((row) => ({ clone: clone.name, ...row })));
  await Promise.all([
    choice(boxIn(element, "Trait by trait"), "trait", traits, (box, trait) => drawComparedTrait(box, clones, trait, standard)),
    table(boxIn(element, "All values"), { name: "compared", title: "Each clone's value for each trait", rows: withoutEmpty(rows) }),
  ]);
});

function sideBySide(clones, traits, standard, without) {
  const line = (label, cell) => {
    const cells = clones.map((clone) => el("td", {}, cell(clone)));
    return cells.some((own) => own.textContent) && el("tr", {}, el("th", { scope: "row" }, label), cells);
  };
  const head = ({ name }) => el("th", { scope: "col" }, el("span", { className: "ticked" },
    tickBox(name), cloneLink(name),
    without(name) && el("a", { className: "remove", href: without(name), "aria-label": `Remove ${name}` }, "×")));
  const indexLine = ({ index_name, training }) => line(`rank as a parent, by “${index_name}” (${training})`, (clone) => {
    const place = clone.places.find((own) => own.index_name === index_name && own.training === training);
    return place && (place.rank ? [el("b", {}, number(place.rank)), ` of ${number(place.n_ranked)}`] : `no rank: ${place.left_out}`);
  });
  const traitLine = (trait) => line(breakable(withUnit(trait)), (clone) => {
    const row = clone.values.find((own) => own.trait === trait);
    if (!row) return null;
    const range = row.clone_se === null ? "" : ` ± ${number(Z_95 * row.clone_se)}`;
    return [el("b", {}, number(row.predicted)), range, row.over !== null && ` (${signed(row.over)})`];
  });
  const ruleLine = (rule) => line(rule, (clone) => clone.advancement.filter((row) => row.rule === rule)
    .map((row) => badge(row.decision, TONES.get(row.decision) ?? "")));
  const body = [
    mainPlaces(clones.flatMap((clone) => clone.places)).map(indexLine),
    traits.map(traitLine),
    distinct(clones.flatMap((clone) => clone.advancement.map((row) => row.rule))).map(ruleLine),
    line("institute", ({ about }) => about.institute),
    line("plots", ({ about }) => number(about.n_plots ?? 0)),
    line("genotyped", ({ about }) => (about.is_genotyped ? "yes" : "no")),
    line("parents", ({ ancestors }) => listOfClones(ancestors.filter((row) => !row.side).map((row) => row.parent))),
    line(term("same_as"), ({ duplicates }) => listOfClones(duplicates.map((row) => row.duplicate))),
    line(term("caution"), (clone) => cloneCautions(clone).map((caution) => el("div", { className: "small" }, caution))),
  ];
  return el("div", { className: "side-by-side", tabIndex: 0, role: "region", "aria-label": "Clones side by side" },
    el("table", {}, el("thead", {}, el("tr", {}, el("td"), clones.map(head))), el("tbody", {}, body.flat())));
}

async function drawComparedTrait(parent, clones, trait, standard) {
  for (const [kind, over, se] of [["varieties", "over", "clone_se"], ["parents", "parent_over", "breeding_se"]]) {
    const rows = clones.flatMap((clone) => clone.values.filter((row) => row.trait === trait && row[over] !== null).map((row) => {
      const [lowest, highest] = likelyRange(row[over], row[se]);
      return { clone: clone.name, difference: row[over], lowest_likely: lowest, highest_likely: highest };
    }));
    const caption = "Each line is a 95 % interval.";
    if (rows.length) chartIn(parent, comparedSpec(rows, withUnit(`difference from ${standard.name}`, trait)), `As ${kind}`, { caption });
  }
  const [first, ...others] = clones.map((clone) =>
    ({ name: clone.name, means: new Map(clone.means.filter((row) => row.trait === trait).map((row) => [trialAddress(row), row.mean])) }));
  const rows = others.map(({ name, means }) => {
    const differences = [...means].filter(([trial]) => first.means.has(trial)).map(([trial, mean]) => mean - first.means.get(trial));
    const higher = differences.filter((difference) => difference > 0).length;
    return { clone: name, shared_trials: differences.length, higher_in: higher, mean_difference: average(differences) };
  });
  if (!rows.length) return;
  const caption = `From the adjusted means of the trials in which both grew. “Higher in” counts the trials in which the clone was above ${first.name}.`;
  await table(parent, { name: "head_to_head", title: `Compared with ${first.name} in the same trials`, rows, caption });
}

function comparedSpec(rows, title) {
  const y = { field: "clone", type: "nominal", scale: { domain: rows.map((row) => row.clone) }, title: null };
  const x = { field: "difference", type: "quantitative", title };
  return {
    height: 26 * rows.length + 10,
    data: { values: rows },
    layer: [
      { data: { values: [{ _at: 0 }] }, mark: { type: "rule", strokeDash: [4, 3], color: "#17231f" }, encoding: { x: { ...x, field: "_at" } } },
      { mark: { type: "rule", strokeWidth: 2 }, encoding: { y, x: { ...x, field: "lowest_likely" }, x2: { field: "highest_likely" } } },
      { mark: { type: "point", filled: true, size: 80, opacity: 1 }, encoding: { y, x } },
    ],
  };
}
