// Menus. Each shows what the address says, so two menus of one name move together.
import { here, setParams } from "./address.js";
import { SITE } from "./chunks.js";
import { columnTitle } from "./column_titles.js";
import { el } from "./dom.js";
import { term } from "./terms.js";
import { unitLabel, withUnit } from "./units.js";
import { whileBusy } from "./views.js";

const INDEX_MENUS = ["index", "index_name"];

/** The traits of the indices first, then the others as they were given. */
export function byTrait(items, nameOf = (item) => item) {
  const place = (item) => {
    const at = SITE.traits.indexOf(nameOf(item));
    return at < 0 ? SITE.traits.length : at;
  };
  return [...items].sort((a, b) => place(a) - place(b));
}

/** What a menu of that name around `element` has chosen, if there is one. */
export function chosenAround(element, key) {
  return element.closest(`[data-menu="${key}"]`)?.dataset.chosen;
}

/** The index of an option such as `main` or `main, trained on joint`. */
function indexOf(option) {
  return SITE.indices.find((name) => option === name) ?? SITE.indices.find((name) => option.startsWith(`${name}, `));
}

/** The options with the one to start on first: the main trait, the settings' first index, the recommended training set. */
function inOrder(options, key, parent) {
  if (key === "trait") return byTrait(options);
  if (INDEX_MENUS.includes(key)) {
    const place = (option) => (indexOf(option) ? SITE.indices.indexOf(indexOf(option)) : SITE.indices.length);
    return [...options].sort((a, b) => place(a) - place(b));
  }
  const trait = key === "training" && chosenAround(parent, "trait");
  const recommended = SITE.recommended.find(([own]) => own === trait)?.[1];
  return [...options].sort((a, b) => (b === recommended) - (a === recommended));
}

/** What the address asks of a menu. An index that was chosen on another page counts, whatever its label is here. */
function asked(key, values) {
  const { params } = here();
  const exact = params.getAll(key).find((given) => values.includes(given));
  const index = INDEX_MENUS.includes(key) ? indexOf(params.get("index") ?? "") : undefined;
  return exact ?? values.find((value) => index !== undefined && indexOf(value) === index);
}

/** A title, with what the menus around `element` have chosen. With `hasUnit`, a chosen trait has its unit. */
export function fullTitle(element, title, { hasUnit = false } = {}) {
  const chosen = [];
  for (let box = element.closest("[data-chosen]"); box; box = box.parentElement.closest("[data-chosen]")) {
    chosen.unshift(box.dataset.chosen);
  }
  const words = ` ${title.replace(/[^\p{L}\p{N}_]+/gu, " ")} `;
  const isNamed = (value) => words.includes(` ${value.replace(/[^\p{L}\p{N}_]+/gu, " ").trim()} `);
  const trait = hasUnit && chosenAround(element, "trait");
  const added = chosen.filter((value) => !isNamed(value)).map((value) => (value === trait ? withUnit(value) : value));
  return [title, ...new Set(added)].join(" · ");
}

/**
 * A menu, and under it a box that `draw(box, value)` fills for the chosen option.
 * `bar` is where the menu goes, if it is to share a row with others.
 */
export async function choice(parent, label, options, draw, { bar } = {}) {
  if (!options.length) return;
  const key = label.toLowerCase().replaceAll(" ", "_");
  const values = inOrder(options.map(String), key, parent);
  const select = el("select", { name: key }, values.map((value) => el("option", { value }, value || "(none)")));
  const text = columnTitle(label).replace(/^./, (first) => first.toUpperCase());
  const unit = el("span");
  const menu = el("label", { className: "menu" }, term(key, text, { isFocusable: false }), select, unit);
  (bar ?? parent.appendChild(el("div", { className: "menus" }))).append(menu);
  const holder = parent.appendChild(el("div", { className: "chosen" }));
  let shown;

  // Menus of one name may offer different values, so the address can hold one for each.
  async function follow() {
    const value = asked(key, values) ?? values[0];
    if (value === shown) return;
    shown = value;
    select.value = value;
    unit.replaceChildren((key === "trait" && unitLabel(value)) || "");
    while (bar && menu.nextSibling) menu.nextSibling.remove();
    const box = el("div", { "data-menu": key, "data-chosen": value });
    holder.style.minHeight = `${holder.offsetHeight}px`;
    holder.replaceChildren(box);
    await draw(box, options.find((option) => String(option) === value));
    holder.style.minHeight = "";
  }

  select.onchange = () => {
    const others = here().params.getAll(key).filter((given) => !values.includes(given));
    setParams({ [key]: [select.value, ...others] });
    for (const other of document.querySelectorAll(`.menu select[name="${CSS.escape(key)}"]`)) {
      if (other.isConnected) other.dispatchEvent(new Event("follow"));
    }
  };
  select.addEventListener("follow", () => whileBusy(follow));
  await follow();
}
