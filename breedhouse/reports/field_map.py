"""A trial's heat maps. They are painted as pixels, without a figure, so that the report can afford every trial's."""

import io

import numpy as np
import pandas as pd

from breedhouse.reports.page import Picture
from breedhouse.trials.analysis.coordinates import MAX_GAPS, in_steps, positions

MAX_SIDE = 400
LIMIT = 3
"""The ends of the colour scale, in residual SDs."""
GAP = 24
LEGEND = (
    "Each field is shown three times: as observed, the fitted trend (design effects and surface), and the residuals. "
    f"Green is {LIMIT} SDs above the trial's mean and brown {LIMIT} below: SDs of the values in the first map, and of "
    "the residuals in the other two. White has no value, and an outlier has a red frame."
)


def field_map(plots: pd.DataFrame, title: str, sd_residual: float) -> Picture | None:
    """From one trait's rows of `plot_residuals` in one trial. None if the plots do not say where they lie."""
    from matplotlib import image  # Late: most commands never draw.

    if not (placed := _places(plots)):
        return None
    row, col, layout = placed
    height, width = row.max() + 1, col.max() + 1
    if max(height, width) > MAX_SIDE:
        return None
    is_outlier = plots["is_outlier"].to_numpy(bool)
    usual = plots["value"][~is_outlier]
    shades = [
        (plots["value"] - usual.mean()) / usual.std(),
        plots["field_effect"] / sd_residual,
        plots["scaled_residual"],
    ]
    is_long = width > 40 and width > 2 * height
    side = int(np.clip(min((1000 if is_long else 330) // width, 700 // height), 6, 22))
    panels = [_painted(row, col, shade.to_numpy(float), is_outlier, side) for shade in shades]
    gap = ((0, GAP), (0, 0), (0, 0)) if is_long else ((0, 0), (0, GAP), (0, 0))
    pixels = np.concatenate([np.pad(panel, gap, constant_values=255) for panel in panels], axis=0 if is_long else 1)
    margin = max(0, 320 - pixels.shape[1])  # Room for the caption.
    pixels = np.pad(pixels, ((0, 0), (0, margin), (0, 0)), constant_values=255)
    image.imsave(png := io.BytesIO(), pixels, metadata={"Software": "breedhouse"})
    order = "top to bottom" if is_long else "left to right"
    return Picture(png.getvalue(), f"{title}: observed, trend and residuals from {order}; {layout}.", pixels.shape[1])


def _painted(row: np.ndarray, col: np.ndarray, shade: np.ndarray, is_outlier: np.ndarray, side: int) -> np.ndarray:
    from matplotlib import colormaps

    height, width = row.max() + 1, col.max() + 1
    cells = np.full((height, width, side, side, 3), 255, np.uint8)
    colours = colormaps["BrBG"](np.clip(shade / (2 * LIMIT) + 0.5, 0, 1), bytes=True)[:, None, None, :3]
    cells[row, col, :-1, :-1] = colours * 0.95  # So that an average plot is not as white as a gap.
    frame = max(1, side // 6)
    cells[row[is_outlier], col[is_outlier]] = (220, 0, 40)
    cells[row[is_outlier], col[is_outlier], frame:-frame, frame:-frame] = colours[is_outlier]
    return cells.transpose(0, 2, 1, 3, 4).reshape(height * side, width * side, 3)


def _places(plots: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, str] | None:
    """Each plot's line and place on it, and words for that."""
    if plots[["row", "col"]].notna().all(axis=None) and not plots.duplicated(["row", "col"]).any():
        (row, rows), (col, cols) = _axis(plots["row"]), _axis(plots["col"])
        return row, col, f"rows {rows} down, columns {cols} across"
    numbers = pd.to_numeric(plots["plot"], errors="coerce")
    if numbers.notna().all() and plots["rep"].notna().all():
        row, reps = _axis(plots["rep"])
        order = numbers.groupby(row).rank(method="first").to_numpy(int) - 1
        return row, order, f"no distinct coordinates, so replicates {reps} run down and plots across by number"
    return None


def _axis(labels: pd.Series) -> tuple[np.ndarray, str]:
    """In the order that the surface takes them, with their gaps unless those are wide; else by name."""
    places = positions(labels)
    if np.isnan(places).any() or len(np.unique(places)) < labels.nunique():
        places = labels.factorize(sort=True)[0]
    at = in_steps(places).round().astype(int)
    if at.max() > MAX_GAPS * labels.nunique() or len(np.unique(at)) < labels.nunique():
        at = np.unique(places, return_inverse=True)[1]
    return at, f"{labels.iloc[at.argmin()]}–{labels.iloc[at.argmax()]}"
