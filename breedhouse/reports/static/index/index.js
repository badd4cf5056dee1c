// `#index?…`: an index with sliders.
import { here, setParams } from "../frame/address.js";
import { drawPage } from "../frame/blocks.js";
import { Frame, data } from "../frame/chunks.js";
import { el, note, number } from "../frame/dom.js";
import { byTrait, choice } from "../frame/menus.js";
import { offer } from "../frame/offers.js";
import { table } from "../frame/tables.js";
import { setTitle, view, whileBusy } from "../frame/views.js";
import { rankClones } from "./ranking.js";
import { NEW_INDEX, indexProblem, indexToml, indexTraits, settledIndex, triedIndex } from "./settings.js";
import { indexControls } from "./sliders.js";
import { boxIn, counted, distinct } from "../rows.js";

const LIVE_ROWS = 2500; // A longer list would make the sliders lag, so it is given on request.
const ADDRESS_DELAY = 250; // Milliseconds. Browsers refuse an address that changes with every step of a slider.

view("index", async (element) => {
  const inputs = await data("index_inputs");
  if (!element.isConnected) return;
  setTitle("Try an index");
  if (!inputs) return note(element, "No trait has breeding values yet, so there is no index to try.");
  await drawPage(element, "index");
  const bar = element.appendChild(el("div", { className: "menus" }));
  const terms = inputs.terms.rows();
  const drawNamed = (box, name) => {
    const own = name === NEW_INDEX ? inputs.sources.rows().filter((row) => row.chunk) : terms.filter((term) => term.index_name === name);
    const best = inputs.recommended.rows().find((plan) => plan.index_name === name)?.training ?? "joint";
    const trainings = distinct(own.map((row) => row.training)).sort((a, b) => (b === best) - (a === best));
    return choice(box, "training", trainings, (inner, training) => drawIndex(inner, inputs, name, training), { bar });
  };
  // Changes belong to the index that they were made to.
  bar.addEventListener("change", ({ target }) => target.name === "index_name" && forgetChanges());
  await choice(element, "index_name", [...distinct(terms.map((term) => term.index_name)), NEW_INDEX], drawNamed, { bar });
});

function forgetChanges() {
  const changed = [...here().params.keys()].filter((key) => /^(weight\.|at_least\.|at_most\.|min_reliability$)/.test(key));
  setParams(Object.fromEntries(changed.map((key) => [key, null])), { replace: true });
}

async function drawIndex(parent, inputs, name, training) {
  const traits = await indexTraits(inputs, training);
  if (!parent.isConnected) return;
  const settled = settledIndex(inputs, name, training, traits);
  const correlations = inputs.correlations.rows().filter((pair) => pair.training === training);
  const rank = (index) => rankClones(inputs.clones.length, traits, correlations, index);
  const before = name === NEW_INDEX ? null : new Map(rank(settled).ranked.map((at, place) => [at, place + 1]));
  let { params } = here();
  let unsaved = {};
  let timer;
  let isQueued = false;
  let showsAll = false;
  let list;

  function change(param, text) {
    params.set(param, text);
    unsaved[param] = text;
    clearTimeout(timer);
    timer = setTimeout(saveAddress, ADDRESS_DELAY);
    if (isQueued) return;
    isQueued = true;
    whileBusy(async () => {
      await new Promise(requestAnimationFrame);
      isQueued = false;
      await update();
    });
  }

  function saveAddress() {
    if (parent.isConnected) setParams(unsaved, { replace: true });
    unsaved = {};
  }

  function reset() {
    unsaved = {};
    forgetChanges();
    ({ params } = here());
    whileBusy(update);
  }

  const controls = indexControls(parent, traits, triedIndex(settled, traits, params), change);
  const summary = el("span", { role: "status" });
  const everyClone = el("button", { type: "button" }, "List every clone");
  everyClone.onclick = () => {
    showsAll = true;
    whileBusy(update);
  };
  const save = offer("index", { name: name === NEW_INDEX ? null : name, present: () => triedIndex(settled, traits, params) });
  parent.append(el("div", { className: "actions index-summary" }, summary, save, el("button", { type: "button", onclick: reset }, "Reset"), everyClone));
  const listBox = boxIn(parent);
  const lines = settingsLines(parent, name);
  const nLacking = inputs.sources.rows().filter((source) => source.training === training && !source.chunk).length;
  if (nLacking) note(parent, `The report has no room for ${counted(nLacking, "more trait")} of this training set. A trait that is in an index of the settings is always here.`);

  async function update() {
    const index = triedIndex(settled, traits, params);
    const problem = indexProblem(index);
    const ranking = problem ? null : rank(index);
    controls.show(index, ranking);
    lines.textContent = problem ? "" : indexToml(index);
    listBox.hidden = Boolean(problem);
    summary.className = problem ? "caution" : "";
    const places = problem ? [] : [...ranking.ranked, ...ranking.leftOut];
    const isCut = places.length > LIVE_ROWS && !showsAll;
    showsAll = false;
    everyClone.hidden = !isCut;
    summary.textContent = problem ?? rankingSummary(ranking, before, index, isCut);
    if (problem) return;
    const rows = rankingRows(inputs.clones, ranking, isCut ? places.slice(0, LIVE_ROWS / 5) : places, before);
    if (String(list?.names) === String(rows.names)) return (await list.drawn).replace(rows);
    listBox.replaceChildren();
    list = { names: rows.names, drawn: table(listBox, { name: "ranking", title: "Parents by this index", rows }) };
    await list.drawn;
  }

  parent.addEventListener("focusout", saveAddress);
  await update();
}

function rankingSummary({ ranked, leftOut }, before, index, isCut) {
  const top = ranked.slice(0, 20);
  const kept = before && top.filter((at) => before.get(at) <= 20).length;
  return [
    `${number(ranked.length)} ranked, ${number(leftOut.length)} left out.`,
    before && kept < top.length && `Of the best ${top.length}, ${kept} are also among the best 20 before your changes.`,
    index.desiredGains.size > 0 && "These weights follow from the desired gains.",
    isCut && `The list has the first ${LIVE_ROWS / 5}.`,
  ].filter(Boolean).join(" ");
}

function rankingRows(clones, ranking, places, before) {
  const known = (value) => (Number.isNaN(value) ? null : value);
  const column = (name, valueAt) => [name, places.map(valueAt)];
  const columns = [
    column("rank", (_, place) => (place < ranking.ranked.length ? place + 1 : null)),
    column("clone", (at) => clones.columns.clone[at]),
    before && column("rank before", (at) => before.get(at) ?? null),
    column("index", (at) => known(ranking.value[at])),
    column("reliability", (at) => known(ranking.reliability(at))),
    ...byTrait(ranking.terms, (term) => term.trait).map((term) => column(`predicted ${term.trait}`, (at) => term.predicted[at])),
    column("left_out", (at, place) => (place < ranking.ranked.length ? null : ranking.reasons(at))),
    column("same_as", (at) => clones.columns.same_as[at]),
    column("caution", ranking.caution),
  ].filter(Boolean);
  return new Frame(columns.map(([name]) => name), columns.map(([, values]) => values));
}

/** The element that holds the lines to paste. */
function settingsLines(parent, name) {
  const lines = el("pre", { className: "toml", tabIndex: 0, "aria-label": "Lines for breedhouse.toml" });
  const copy = el("button", { type: "button", className: "primary" }, "Copy the lines");
  copy.onclick = () => {
    getSelection().selectAllChildren(lines);
    navigator.clipboard?.writeText(lines.textContent).catch(() => {}); // Where that is barred, they are at least selected.
  };
  parent.append(el("h2", {}, "To keep this index"));
  const where = name === NEW_INDEX ? "" : ". Replace the old lines of this index, or give it a new name";
  note(parent, `Paste this into \`breedhouse.toml\`${where}. Then run \`breedhouse refresh\`.`);
  parent.append(lines, copy);
  return lines;
}
