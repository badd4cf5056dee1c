// `#changes`: what was changed in the browser, the settings as text, and the link for colleagues who only read.
import { el, note } from "../frame/dom.js";
import { attempt, button, problemBox } from "./forms.js";
import { SERVED, ask } from "./server.js";
import { refreshAfter, undo } from "./status.js";

export async function drawChanges(element) {
  const { changes, settings, reading_token } = await ask("GET", "site");
  const again = async () => {
    element.replaceChildren();
    await drawChanges(element);
  };
  const problem = problemBox();
  const undone = new Set(changes.map((change) => change.undoes));
  const line = ({ id, time, title }) => {
    const back = button("Undo", () => attempt(back, problem, () => undo(id).then(again)));
    return el("tr", {}, el("td", {}, new Date(time).toLocaleString()), el("td", {}, title), el("td", {}, undone.has(id) ? "undone" : back));
  };
  note(element, changes.length ? "Every change that was made in the browser, the latest first." : "Nothing has been changed in the browser yet.");
  element.append(problem, el("table", { className: "changes", "aria-label": "Changes" }, el("tbody", {}, changes.map(line))));

  element.append(el("h2", {}, "A link for reading"));
  note(element, "Whoever has this link can read the results and download releases and plans, but can change nothing.");
  const link = String(new URL(`?token=${reading_token}`, location.href));
  element.append(el("input", { className: "link", readOnly: true, value: link, "aria-label": "The link for reading", onfocus: ({ target }) => target.select() }));

  element.append(el("h2", {}, "All settings"));
  note(element, "This is `breedhouse.toml`. It is checked before it is saved.");
  const text = el("textarea", { value: settings.text, rows: 22, spellcheck: false, "aria-label": "breedhouse.toml" });
  const refusal = problemBox();
  text.oninput = () => (text.dataset.unsaved = "");
  const save = button("Save the settings", () => attempt(save, refusal, async () => {
    const { change, version } = await ask("PUT", "settings", { text: text.value, version: settings.version });
    SERVED.settings = version;
    await refreshAfter(change);
    await again();
  }), "primary");
  element.append(text, refusal, el("div", { className: "actions" }, save));
}
