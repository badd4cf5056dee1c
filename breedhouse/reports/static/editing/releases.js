// `#releases`: makes a release, and lists the files of every release and final field plan.
import { el, note } from "../frame/dom.js";
import { button, confirmWith, field } from "./forms.js";
import { MAY_EDIT, ask } from "./server.js";
import { startRun } from "./status.js";

export async function drawReleases(element) {
  const { releases, designs } = await ask("GET", "files");
  note(element, "A release freezes today's results, with the crossing sheet. It never changes afterwards.");
  if (MAY_EDIT) element.append(releaseButton());
  for (const [title, top, folders] of [["Releases", "releases", releases], ["Final field plans", "designs", designs]]) {
    element.append(el("h2", {}, title), ...folders.map((folder) => folderCard(top, folder)));
    if (!folders.length) note(element, "There are none yet.");
  }
}

function folderCard(top, { name, files }) {
  const link = (file) => el("a", { className: "button", download: file, href: ["files", top, name, file].map(encodeURIComponent).join("/") }, file);
  const isForPeople = (file) => /\.(xlsx|csv|html)$/.test(file);
  const others = files.filter((file) => !isForPeople(file));
  return el("section", { className: "card folder", "aria-label": name }, el("h3", {}, name),
    el("div", { className: "actions" }, files.filter(isForPeople).map(link)),
    others.length > 0 && el("details", {}, el("summary", {}, "Tables and settings"), el("div", { className: "actions" }, others.map(link))));
}

async function start(path, name) {
  await startRun(path, name);
  location.hash = "#releases";
}

export function releaseButton() {
  return button("Make a release", () => confirmWith({
    title: "Make a release",
    text: "The results are refreshed and then frozen. A release cannot be undone, and its name cannot be used again.",
    fields: [field("Its name", el("input", { name: "name", placeholder: "today's date", autocomplete: "off" }))],
    action: "Release",
    submit: ({ name }) => start("releases", name.trim()),
  }), "primary");
}

export function designButton({ name }) {
  return MAY_EDIT ? button("Make this plan final", () => confirmWith({
    title: `Make ${name} final`,
    text: "Its files for Field Book, Breedbase and the printer are written. From then on the plan never changes: this cannot be undone.",
    action: "Make it final",
    submit: () => start("designs", name),
  }), "primary") : null;
}
