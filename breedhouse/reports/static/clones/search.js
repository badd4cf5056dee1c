// Finds clones by any of their names, and trials. Letter case, accents and punctuation do not count.
import { address } from "../frame/address.js";
import { data, once } from "../frame/chunks.js";
import { el } from "../frame/dom.js";
import { trialAddress } from "../trials/records.js";

const MOST_FOUND = 10;

function searchKey(text) {
  const lower = text.normalize("NFKD").toLowerCase();
  return lower.replace(/[^\p{L}\p{N}]+/gu, "") || lower.trim();
}

/** Every name that can be looked for, each with its `clone` or its `trial`. */
function searchable() {
  return once("searchable", async () => {
    const [clones, aliases, trials] = await Promise.all(["clones", "aliases", "trials"].map(data));
    const names = [
      ...(clones?.columns.clone ?? []).map((clone) => ({ name: clone, clone })),
      ...(aliases?.rows() ?? []).map(({ alias, clone }) => ({ name: alias, clone })),
      ...(trials?.rows() ?? []).reverse().map((trial) => ({ name: trial.trial, trial })),
    ];
    for (const entry of names) entry.key = searchKey(entry.name);
    return names;
  });
}

/** The very name first, then names that begin with the text, then those that hold it. Each clone comes once. */
export async function findNames(text, { withTrials = true } = {}) {
  const key = searchKey(text);
  if (!key) return [];
  const closeness = (entry) => (entry.name === text ? 0 : entry.key === key ? 1 : entry.key.startsWith(key) ? 2 : 3);
  const found = (await searchable()).filter((entry) => entry.key.includes(key) && (withTrials || entry.clone));
  const first = new Map();
  for (const entry of found.sort((a, b) => closeness(a) - closeness(b))) {
    if (!first.has(entry.clone ?? entry)) first.set(entry.clone ?? entry, { ...entry, closeness: closeness(entry) });
    if (first.size === MOST_FOUND) break;
  }
  return [...first.values()];
}

/** A text box with a list of what it finds. `pick` gets the chosen entry. */
export function searchBox(id, label, pick, options) {
  const list = el("ul", { id: `${id}-found`, role: "listbox", "aria-label": label, hidden: true });
  const input = el("input", {
    id, type: "search", placeholder: label, autocomplete: "off", spellcheck: false, role: "combobox",
    "aria-label": label, "aria-controls": list.id, "aria-expanded": false, "aria-autocomplete": "list",
  });
  let found = [];
  let active = 0;
  let finding;

  function open(isOpen) {
    list.hidden = !isOpen;
    input.ariaExpanded = String(isOpen);
  }

  function activate(at) {
    active = at;
    [...list.children].forEach((item, own) => (item.ariaSelected = String(own === at && found.length > 0)));
    input.setAttribute("aria-activedescendant", list.children[at].id);
  }

  function take(entry) {
    input.value = "";
    found = [];
    open(false);
    pick(entry);
  }

  function option(entry, at) {
    const { name, clone, trial } = entry;
    const about = trial ? ["trial", trial.institute, trial.season, trial.location].filter(Boolean).join(" · ")
      : name === clone ? "" : `also called ${name}`;
    const onmousedown = (event) => {
      event.preventDefault();
      take(entry);
    };
    return el("li", { id: `${id}-${at}`, role: "option", onmousedown }, el("b", {}, clone ?? name), el("span", {}, about));
  }

  async function find() {
    const text = input.value;
    const entries = await findNames(text, options);
    if (text !== input.value) return;
    found = entries;
    const nothing = el("li", { id: `${id}-none`, role: "option", "aria-disabled": true }, "Nothing has that name.");
    list.replaceChildren(...(found.length ? found.map(option) : [nothing]));
    activate(0);
    open(text.trim() !== "");
  }

  input.oninput = input.onfocus = () => (finding = find());
  input.onblur = () => open(false);
  input.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) {
      event.preventDefault();
      activate((active + step + found.length) % found.length);
    } else if (event.key === "Escape") {
      open(false);
    } else if (event.key === "Enter") {
      await finding;
      if (found.length) take(found[active]);
    }
  };
  input.addEventListener("focus", searchable);
  return el("div", { className: "finder" }, input, list);
}

document.getElementById("search").append(searchBox("find", "Find a clone or a trial", ({ clone, trial }) => {
  location.hash = trial ? trialAddress(trial) : address("clone", { name: clone });
}));
