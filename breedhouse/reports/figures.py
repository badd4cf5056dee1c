"""One look for every figure."""

import io
import warnings
from collections.abc import Callable
from typing import Any

from breedhouse.reports.page import Picture

COLOURS = ["#1b7f5c", "#d9822b", "#3b6fb6", "#b5446e", "#7a5cc2", "#8a6d3b", "#2aa7b8", "#c9b21f", "#666f75", "#e0655a"]
GREY = "#9aa5a0"
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#7c8782",
    "axes.axisbelow": True,
    "grid.color": "#e6eae8",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def picture(
    draw: Callable[[Any], object], caption: str, *, size: tuple[float, float] = (5.2, 3.3), **grid: Any
) -> Picture:
    """Call `draw` with the axes of a new figure. `grid` goes to `Figure.subplots`; a full row is 10.8 inches wide."""
    import matplotlib as mpl  # Late: most commands never draw.
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    with mpl.rc_context(_STYLE | {"axes.prop_cycle": cycler(color=COLOURS)}), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(size, layout="constrained")
        draw(figure.subplots(**grid))
        figure.savefig(png := io.BytesIO(), format="png", dpi=140, metadata={"Software": None})
    return Picture(png.getvalue(), caption, round(size[0] * 100))
