// Filters on single columns: some text, or for numbers `>30`, `<=5`, `10..20` or `7`.
import { here, setParams } from "./address.js";
import { el } from "./dom.js";
import { cellText } from "./table_cells.js";

/** A test of a value, or null if the condition is not understood. */
function columnTest(condition, isNumeric) {
  if (!isNumeric) return (value) => cellText(value).toLowerCase().includes(condition.toLowerCase());
  const decimal = String.raw`(-?(?:\d+(?:\.\d+)?|\.\d+)(?:e-?\d+)?)`;
  const compact = condition.replaceAll(" ", "");
  const range = new RegExp(`^${decimal}\\.\\.${decimal}$`).exec(compact);
  if (range) return (value) => value !== null && value >= Number(range[1]) && value <= Number(range[2]);
  const limit = new RegExp(`^(<=|>=|<|>|=|)${decimal}$`).exec(compact);
  if (!limit) return null;
  const sign = limit[1] || "=";
  const bound = Number(limit[2]);
  return (value) => value !== null && sign.includes(value < bound ? "<" : value > bound ? ">" : "=");
}

/** A row of inputs under a table's header. What they hold is kept in the address as `key.column`. */
export function filterRow(api, key, columns) {
  const cells = columns.map(({ name, isNumeric }, at) => {
    const parameter = `${key}.by.${name}`;
    const input = el("input", {
      type: "text",
      size: 1,
      value: here().params.get(parameter) ?? "",
      placeholder: isNumeric ? "> 0" : "contains",
      title: isNumeric ? "Such as > 30, <= 5 or 10..20" : "",
      "aria-label": `Filter by ${name}`,
    });

    function apply() {
      const condition = input.value.trim();
      const test = condition ? columnTest(condition, isNumeric) : () => true;
      input.ariaInvalid = String(!test);
      api.search.fixed(`column ${at}`, condition && test ? (_, row) => test(row[at]) : null);
    }

    input.oninput = () => {
      apply();
      api.draw();
      setParams({ [parameter]: input.value.trim() }, { replace: true });
    };
    apply();
    return el("td", {}, input);
  });
  return el("tr", { className: "filters", hidden: cells.every((cell) => !cell.firstChild.value) }, cells);
}
