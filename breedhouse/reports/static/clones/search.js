// The search box, and `#search?text=…` with all that it finds.
import { findNames, isSimilar } from "./names.js";
import { address } from "../frame/address.js";
import { el, note, number } from "../frame/dom.js";
import { table } from "../frame/tables.js";
import { setTitle, view } from "../frame/views.js";
import { withoutEmpty } from "../rows.js";
import { trialAddress } from "../trials/records.js";

const MOST_LISTED = 10;

view("search", async (element, params) => {
  const text = params.get("text") ?? "";
  const found = await findNames(text);
  if (!element.isConnected) return;
  setTitle(`Search for “${text}”`);
  if (!found.length) return note(element, "No clone or trial has that name.");
  const clones = found.filter((entry) => entry.clone).map(({ clone, name }) => ({ clone, also_called: name === clone ? null : name }));
  const trials = found.filter((entry) => entry.trial).map(({ trial: { trial, institute, season, location } }) => ({ trial, institute, season, location }));
  await Promise.all([
    clones.length && table(element, { name: "clones", rows: withoutEmpty(clones) }),
    trials.length && table(element, { name: "trials", rows: withoutEmpty(trials) }),
  ]);
});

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
    if (entry.text) location.hash = address("search", { text: entry.text });
    else pick(entry);
  }

  function option(entry, at) {
    const { name, clone, trial } = entry;
    const facts = trial ? ["trial", trial.institute, trial.season, trial.location] : [clone && name !== clone && `also called ${name}`];
    const about = [isSimilar(entry) && "similar name", ...facts].filter(Boolean).join(" · ");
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
    found = entries.slice(0, MOST_LISTED);
    if (entries.length > MOST_LISTED) found.push({ name: `Show all ${number(entries.length)} results`, text });
    const nothing = el("li", { id: `${id}-none`, role: "option", "aria-disabled": true }, "No clone or trial has that name.");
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
  return el("div", { className: "finder" }, input, list);
}

document.getElementById("search").append(searchBox("find", "Find a clone or a trial", ({ clone, trial }) => {
  location.hash = trial ? trialAddress(trial) : address("clone", { name: clone });
}));
