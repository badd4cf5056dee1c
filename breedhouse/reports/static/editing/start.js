// Adds to the report what `breedhouse up` can do. Opened from disk, the report gets none of it.
import { here } from "../frame/address.js";
import { SITE } from "../frame/chunks.js";
import { el } from "../frame/dom.js";
import { OFFERS } from "../frame/offers.js";
import { setTitle, view } from "../frame/views.js";
import { catchDrops, drawAddFiles } from "./add_files.js";
import { drawChanges } from "./changes.js";
import { aliasButton, directionButton, indexButton, overrideButton, plotButton, trialButton } from "./edits.js";
import { attempt, problemBox } from "./forms.js";
import { designButton, drawReleases, releaseButton } from "./releases.js";
import { MAY_EDIT, SERVED } from "./server.js";
import { watchTheServer } from "./status.js";

/** Other pages have tables of the same names, whose rows are of other trials or rules than the one on show. */
const onlyOn = (page, make) => (facts) => (here().page === page ? make(facts) : null);

/** A place in a table is named by the table and the column, one above it by the table, and one on a card by its title. */
const EDITS = {
  index: indexButton,
  trial: trialButton,
  release: releaseButton,
  "merit table": directionButton,
  "traits role": (row) => directionButton(row, "in-cell"),
  "Which end is better? card": () => el("a", { className: "button edit", href: "#add_files?at=questions" }, "Answer now"),
  "plots value": onlyOn("trial", plotButton),
  "outliers value": onlyOn("trial", plotButton),
  "advancement decision": onlyOn("advancement", overrideButton),
  "aliases alias": aliasButton,
};

function menuLink(name, title, draw) {
  view(name, async (element) => {
    setTitle(title);
    const problem = problemBox();
    if (!(await attempt({}, problem, () => draw(element)))) element.append(problem);
  });
  return el("a", { href: `#${name}`, "data-to": name }, title);
}

if (SERVED.role) {
  const section = el("div", { className: "section" }, el("div", { className: "question" }, "This site"),
    MAY_EDIT && menuLink("add_files", "Add files", drawAddFiles),
    menuLink("releases", "Releases and plans", drawReleases),
    MAY_EDIT && menuLink("changes", "Changes and settings", drawChanges),
    MAY_EDIT && el("a", { href: "dagster/" }, "Dagster"));
  const menu = document.getElementById("menu");
  (menu.querySelector(".section") ?? menu.querySelector(".brand")).after(section);
  OFFERS.set("design", designButton);
  watchTheServer();
}
if (MAY_EDIT) {
  for (const [place, make] of Object.entries(EDITS)) OFFERS.set(place, make);
  catchDrops();
  if (!location.hash && !Object.hasOwn(SITE.titles, "files")) history.replaceState(null, "", "#add_files");
}
