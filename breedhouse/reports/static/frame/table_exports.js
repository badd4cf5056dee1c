// DataTables' CSV and Excel buttons, given every row that passes the filters, with text kept as text.
import { cellText } from "./table_cells.js";

/** `content()` gives the header and the rows. */
export function exportButtons(filename, content) {
  // A spreadsheet that opens a CSV takes a cell that starts so for a formula.
  const forCsv = (value) => (typeof value === "string" ? value.replace(/^[=+\-@\t\r]/, "'$&") : value ?? "");

  // The Excel button makes a number or a date of any string that looks like one, such as the clone 1E5. It leaves other
  // objects as text. XML cannot hold control characters.
  function forExcel(value) {
    if (value === null || typeof value === "number") return value;
    const text = cellText(value).replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, " ");
    return { toString: () => text };
  }

  const options = (cell) => ({
    rows: () => false,
    customizeData(exported) {
      const [header, rows] = content();
      exported.header = header;
      exported.headerStructure = [header.map((name) => ({ title: cell(name), colspan: 1, rowspan: 1 }))];
      exported.body = rows.map((row) => row.map(cell));
    },
  });
  const common = { filename, title: null, messageTop: null, messageBottom: null, footer: false, async: 1 };
  return [
    { ...common, extend: "csvHtml5", bom: true, exportOptions: options(forCsv) },
    { ...common, extend: "excelHtml5", sheetName: "breedhouse", exportOptions: options(forExcel) },
  ];
}
