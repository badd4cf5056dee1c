// A table's filters: one box for all columns, and one control for each. What they hold is kept in the address.
import { here, setParams } from "./address.js";
import { columnTitle } from "./column_titles.js";
import { byName, el, typedNumber } from "./dom.js";
import { cellText } from "./table_cells.js";

const MOST_IN_MENU = 60;

const folded = (value) => cellText(value).toLowerCase();

/** The values of a column of categories: short text that repeats, other than clones' names. Else null. */
function categoriesOf({ isNumeric, hasNames, className }, values) {
  if (isNumeric || hasNames || className === "long") return null;
  const given = values.map(cellText).filter(Boolean);
  const categories = new Set(given);
  return categories.size < given.length || values.some((value) => typeof value === "boolean") ? [...categories] : null;
}

/** A test of a row. A word that is a category must match whole, so `cooked` does not keep `uncooked`. */
function wordsTest(text, categories) {
  const columnsWith = (word) => categories.flatMap((own, at) => (own?.some((value) => folded(value) === word) ? [at] : []));
  const whole = text.trim().toLowerCase();
  const tests = (columnsWith(whole).length ? [whole] : whole.split(/\s+/)).map((word) => {
    const columns = columnsWith(word);
    if (columns.length) return (row) => columns.some((at) => folded(row[at]) === word);
    return (row) => row.some((value) => folded(value).includes(word));
  });
  return (row) => tests.every((test) => test(row));
}

/** A test of a number by `>30`, `<=5`, `10..20` or `7`. Null if the condition is not understood. */
function numberTest(condition) {
  const [, sign, rest] = /^(<=|>=|<|>|=|)(.*)$/.exec(condition.replaceAll(" ", ""));
  const bounds = rest.split("..").map(typedNumber);
  if (bounds.some(Number.isNaN) || bounds.length > (sign ? 1 : 2)) return null;
  const [low, high = low] = bounds;
  return (value) => value !== null && (sign || "=").includes(value < low ? "<" : value > high ? ">" : "=");
}

function columnControl({ name, isNumeric }, categories) {
  const label = { "aria-label": `Filter by ${name}` };
  if (categories && categories.length <= MOST_IN_MENU) {
    const sorted = [...categories].sort(byName);
    const control = el("select", label, el("option", { value: "" }, "all"), sorted.map((value) => el("option", { value }, value)));
    return { control, testFor: (chosen) => (value) => cellText(value) === chosen };
  }
  const hints = isNumeric ? { placeholder: "> 0", title: "For example > 30, <= 5 or 10..20" } : { placeholder: "contains" };
  const textTest = (text) => {
    const test = wordsTest(text, [categories]);
    return (value) => test([value]);
  };
  return { control: el("input", { type: "text", size: 1, ...hints, ...label }), testFor: isNumeric ? numberTest : textTest };
}

/** Makes a control filter the table. `testFor(text)` gives a test of a row, or null for text that is not understood. */
function connect(api, control, parameter, testFor) {
  function apply() {
    const test = control.value.trim() ? testFor(control.value) : undefined;
    control.ariaInvalid = String(test === null);
    api.search.fixed(parameter, test ? (_, row) => test(row) : null);
  }

  control.value = here().params.get(parameter) ?? "";
  control.oninput = () => {
    apply();
    api.draw();
    setParams({ [parameter]: control.value }, { replace: true });
  };
  apply();
  return control;
}

/** The box for all columns, and the button that shows a row of controls under the header. */
export function filterTools(api, name, frame, columns, heading) {
  const categories = columns.map((column) => categoriesOf(column, frame.columns[column.name]));
  const search = el("input", { type: "search", placeholder: "Filter rows", "aria-label": `Filter ${heading}` });
  connect(api, search, `${name}.find`, (text) => wordsTest(text, categories));
  const controls = columns.map((column, at) => {
    const { control, testFor } = columnControl(column, categories[at]);
    return connect(api, control, `${name}.by.${column.name}`, (text) => {
      const test = testFor(text);
      return test && ((row) => test(row[at]));
    });
  });
  const cells = controls.map((control, at) => el("td", { className: columns[at].className, "data-label": columnTitle(columns[at].name) }, control));
  const row = el("tr", { className: "filters", hidden: controls.every((control) => !control.value) }, cells);
  api.table().header().append(row);
  const toggle = el("button", { type: "button", "aria-pressed": !row.hidden }, "By column");
  toggle.onclick = () => {
    row.hidden = !row.hidden;
    toggle.ariaPressed = String(!row.hidden);
    for (const control of controls.filter((own) => row.hidden && own.value)) {
      control.value = "";
      control.oninput();
    }
  };
  return [search, toggle];
}
