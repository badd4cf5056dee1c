// Buttons and dialogs whose work is done by the server. A refusal is shown where the user is looking.
import { el } from "../frame/dom.js";
import { prose } from "../frame/terms.js";

export function problemBox() {
  return el("p", { className: "caution problem", role: "alert", hidden: true });
}

/** True if `work` succeeded. Meanwhile `control` is disabled. */
export async function attempt(control, problem, work) {
  control.disabled = problem.hidden = true;
  try {
    await work();
    return true;
  } catch (error) {
    problem.replaceChildren(prose(error.message));
    problem.hidden = false;
    return false;
  } finally {
    control.disabled = false;
  }
}

export function button(label, onclick, className = "") {
  return el("button", { type: "button", className: `edit ${className}`, onclick }, label);
}

export function field(label, control) {
  return el("label", { className: "field" }, el("span", {}, label), control);
}

/** `options` are pairs of a value and its text. */
export function menu(name, options, chosen) {
  return el("select", { name }, options.map(([value, text]) => el("option", { value, selected: value === chosen }, text)));
}

/** A dialog. `submit` gets the values of its fields by name, and the dialog stays open if it throws. */
export function confirmWith({ title, text, fields = [], action, submit }) {
  const problem = problemBox();
  const go = el("button", { className: "primary" }, action);
  const dialog = el("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await attempt(go, problem, () => submit(Object.fromEntries(new FormData(event.target))))) dialog.close();
  };
  const actions = el("div", { className: "actions" }, go, button("Cancel", () => dialog.close()));
  dialog.append(el("form", { onsubmit }, el("h2", {}, title), el("p", {}, prose(text)), fields, problem, actions));
  document.body.appendChild(dialog).showModal();
}
