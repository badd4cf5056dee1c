// `#add_files`: takes files by drag and drop, and shows how each would be read before it is added.
import { el, note, number } from "../frame/dom.js";
import { prose } from "../frame/terms.js";
import { attempt, button, field, menu, problemBox } from "./forms.js";
import { drawQuestions } from "./questions.js";
import { ask } from "./server.js";
import { refreshAfter } from "./status.js";

const dropped = [];
let takeFiles;

/** A file may be dropped on any page. */
export function catchDrops() {
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    dropped.push(...event.dataTransfer.files);
    if (document.querySelector(".drop-zone")) takeFiles();
    else location.hash = "#add_files";
  });
}

export async function drawAddFiles(element) {
  const site = await ask("GET", "site");
  const remembered = sessionStorage.getItem("institute") ?? (site.institutes.length === 1 ? site.institutes[0] : "");
  const institute = el("input", { name: "institute", value: remembered, autocomplete: "off", required: true });
  institute.setAttribute("list", "institutes");
  const chooser = el("input", { type: "file", multiple: true, "aria-label": "Choose files" });
  const cards = el("div");
  const questions = el("div", { "data-name": "questions" });
  const waiting = new Set();
  const addAll = button("Add every file that can be read", () => add([...waiting].filter((card) => card.isSound())), "primary");
  const showAddAll = () => (addAll.hidden = waiting.size < 2);

  async function add(chosen) {
    const changes = [];
    for (const card of chosen) changes.push(await card.land());
    if (!changes.some(Boolean)) return;
    await refreshAfter(...changes.filter(Boolean));
    await drawQuestions(questions);
  }

  takeFiles = () => {
    for (const file of dropped.splice(0)) {
      const card = fileCard(cards, file, site, institute, { add, gone: () => waiting.delete(card) && showAddAll() });
      waiting.add(card);
    }
    showAddAll();
    if (!institute.value) institute.focus();
  };
  chooser.onchange = () => {
    dropped.push(...chooser.files);
    chooser.value = "";
    takeFiles();
  };
  institute.onchange = () => {
    sessionStorage.setItem("institute", institute.value);
    for (const card of waiting) card.check();
  };
  note(element, "Add trial sheets, genotypes, pedigrees and spectra as they are. You see how each would be read before it is added.");
  element.append(
    field("The institute that the files are from", institute),
    el("datalist", { id: "institutes" }, site.institutes.map((value) => el("option", { value }))),
    el("div", { className: "drop-zone" }, el("b", {}, "Drop files here"), chooser, el("span", { className: "small" }, "Up to 1 GiB each")),
    cards, addAll, questions);
  takeFiles();
  drawQuestions(questions); // It reads every file of the site, so the page does not wait for it.
}

function fileCard(parent, file, site, institute, { add, gone }) {
  const kind = menu("kind", [["", "as its content shows"], ...site.kinds.map((name) => [name, name])]);
  const season = el("input", { name: "season", placeholder: "if the sheet has none", autocomplete: "off" });
  const seasonField = field("Season", season);
  const reading = el("div", {}, el("p", {}, "Uploading…"));
  const problem = problemBox();
  const accept = button("Add", () => add([card]), "primary");
  const element = parent.appendChild(el("section", { className: "card upload", "data-unsaved": "", "aria-label": file.name },
    el("h3", {}, `${file.name} (${number(Math.ceil(file.size / 1024))} KiB)`),
    el("div", { className: "fields" }, field("Kind", kind), seasonField),
    reading, problem, el("div", { className: "actions" }, accept, button("Discard", discard))));
  const upload = file.size > site.max_bytes
    ? Promise.reject(new Error(site.too_large))
    : ask("POST", `uploads?name=${encodeURIComponent(file.name)}`, file).then((answer) => `uploads/${answer.upload}`);
  const place = () => ({ institute: institute.value.trim(), kind: kind.value || null, season: seasonField.hidden ? "" : season.value.trim() });
  let found;
  let checks = Promise.resolve();

  async function look() {
    found = null;
    accept.hidden = true;
    seasonField.hidden = !["", "trials", "spectra"].includes(kind.value);
    await attempt(accept, problem, async () => {
      const path = await upload;
      reading.replaceChildren(el("p", {}, "Reading…"));
      found = await ask("POST", `${path}/preview`, place());
      kind.value = found.kind;
      seasonField.hidden = !["trials", "spectra"].includes(found.kind) && !season.value;
    });
    reading.replaceChildren(...(found ? readingOf(found) : []));
    accept.textContent = `${found?.replaces ? "Replace" : "Add"}${found?.refused ? " it anyway" : ""}`;
    accept.hidden = !found;
  }

  function remove() {
    element.remove();
    gone();
  }

  function discard() {
    remove();
    upload.then((path) => ask("DELETE", path)).catch(() => {}); // The server deletes what is left after a day.
  }

  const card = {
    check: () => (checks = checks.then(look)),
    isSound: () => Boolean(found && !found.refused && !found.replaces),
    async land() {
      let change;
      await attempt(accept, problem, async () => {
        if (!found) throw new Error("The file is being read again. Check what it shows, then add it.");
        const agreed = { replaces: found.replaces, even_if_refused: Boolean(found.refused) };
        ({ change } = await ask("POST", `${await upload}/land`, { ...place(), ...agreed }));
        remove();
      });
      return change;
    },
  };
  kind.onchange = season.onchange = card.check;
  card.check();
  return card;
}

function readingOf({ file, replaces, refused, form, facts, doubts, rows }) {
  const caution = (text) => el("p", { className: "caution" }, prose(text));
  const replacing = replaces ? [caution(`It replaces \`${file}\`. The old file is kept, and you can undo this.`)] : [];
  if (refused) {
    const advice = "If it is of another kind, choose that above. If you add it anyway, the questions below may find the settings that it needs.";
    return [...replacing, caution(`It cannot be read yet: ${refused}`), el("p", {}, advice)];
  }
  const cell = (tag) => (value) => el(tag, {}, typeof value === "number" ? number(value) : String(value ?? ""));
  const pairs = Object.entries({ "goes to": file, "read as": form, ...facts });
  return [
    ...replacing,
    el("dl", {}, pairs.flatMap(([name, fact]) => [el("dt", {}, name), el("dd", {}, fact)])),
    rows.length > 0 && el("div", { className: "scrolling", tabIndex: 0 }, el("table", {},
      el("thead", {}, el("tr", {}, Object.keys(rows[0]).map(cell("th")))),
      el("tbody", {}, rows.map((row) => el("tr", {}, Object.values(row).map(cell("td"))))))),
    ...doubts.map(caution),
  ].filter(Boolean);
}
