// The page that lists every term.
import { SITE } from "./frame/chunks.js";
import { termList } from "./frame/terms.js";
import { setTitle, view } from "./frame/views.js";

view("terms", (element) => {
  setTitle("Terms", "On any page, point at a word with a dotted underline, or touch it, to see its meaning.");
  element.append(termList(SITE.terms.map(([name]) => name)));
});
