// Menus. Each shows what the address says, so two menus of one name move together.
import { here, setParams } from "./address.js";
import { SITE } from "./chunks.js";
import { el } from "./dom.js";
import { term } from "./terms.js";
import { whileBusy } from "./views.js";

/** The traits of the indices first, then the others as they were given. */
export function byTrait(items, nameOf = (item) => item) {
  const place = (item) => {
    const at = SITE.traits.indexOf(nameOf(item));
    return at < 0 ? SITE.traits.length : at;
  };
  return [...items].sort((a, b) => place(a) - place(b));
}

/** A title, with what the menus around `element` have chosen. */
export function fullTitle(element, title) {
  const chosen = [];
  for (let box = element.closest("[data-chosen]"); box; box = box.parentElement.closest("[data-chosen]")) {
    chosen.unshift(box.dataset.chosen);
  }
  const words = ` ${title.replace(/[^\p{L}\p{N}_]+/gu, " ")} `;
  const isNamed = (value) => words.includes(` ${value.replace(/[^\p{L}\p{N}_]+/gu, " ").trim()} `);
  return [title, ...new Set(chosen.filter((value) => !isNamed(value)))].join(" · ");
}

/**
 * A menu, and under it a box that `draw(box, value)` fills for the chosen option.
 * `bar` is where the menu goes, if it is to share a row with others.
 */
export async function choice(parent, label, options, draw, { bar } = {}) {
  if (!options.length) return;
  const key = label.toLowerCase().replaceAll(" ", "_");
  const values = (key === "trait" ? byTrait(options) : options).map(String);
  const select = el("select", { name: key }, values.map((value) => el("option", { value }, value || "(none)")));
  const text = label.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
  const menu = el("label", { className: "menu" }, term(key, text, { isFocusable: false }), select);
  (bar ?? parent.appendChild(el("div", { className: "menus" }))).append(menu);
  const holder = parent.appendChild(el("div", { className: "chosen" }));
  let shown;

  // Menus of one name may offer different values, so the address can hold one for each.
  async function follow() {
    const value = here().params.getAll(key).find((given) => values.includes(given)) ?? values[0];
    if (value === shown) return;
    shown = value;
    select.value = value;
    while (bar && menu.nextSibling) menu.nextSibling.remove();
    const box = el("div", { "data-chosen": value });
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
