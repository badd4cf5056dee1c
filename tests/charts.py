"""Looking at the report's charts in a browser."""

CHARTS = """() => [...document.querySelectorAll(".chart figure")].map((figure) => {
  const marks = (mark) => mark.marktype === "group"
    ? mark.items.flatMap((group) => group.items.flatMap(marks))
    : mark.role === "mark" ? mark.items : [];
  const items = figure.view ? marks(figure.view.scenegraph().root) : [];
  const drawing = figure.querySelector(".chart-drawing");
  const canvas = drawing.querySelector("canvas");
  const bytes = canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const isPainted = bytes?.some((byte) => byte > 0 && byte < 255) ?? !!drawing.querySelector("svg .role-mark > *");
  return {
    title: figure.querySelector("h3").textContent,
    is_drawn: figure.dataset.state === "drawn" && isPainted,
    n_marks: items.length,
    n_misplaced: items.filter((item) => Number.isNaN(item.x) || Number.isNaN(item.y)).length,
    overflow: drawing.scrollWidth - drawing.clientWidth,
  };
})"""

_PLACE = """(figure, at) => {
  const dot = figure.querySelectorAll("svg .mark-symbol.role-mark path")[at];
  const box = dot.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""


def hover(figure, at):
    """Point at a dot of a chart, by its row, and give what is then said."""
    figure.scroll_into_view_if_needed()
    figure.page.evaluate("new Promise(done => requestAnimationFrame(done))")
    figure.page.mouse.move(*figure.evaluate(_PLACE, at))
    return tip(figure.page)


def tip(page):
    page.locator("#chart-tip").wait_for()
    labels, values = (page.locator(f"#chart-tip {part}").all_text_contents() for part in ("span", "b"))
    return dict(zip(labels, values, strict=True))
