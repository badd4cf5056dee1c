"""Spectra along a chart's axis."""

import pandas as pd

from breedhouse.reports.charts import Encoding, number

MAX_BANDS = 300
MID_INFRARED_NM = 3300


def wavelength_axis(rows: pd.DataFrame) -> tuple[pd.DataFrame, Encoding]:
    """The rows with each `nm`'s place as `_x`, and the axis. The mid-infrared is drawn in wavenumbers, as is usual."""
    axis = {"format": "d", "grid": False, "tickCount": 10}
    if rows["nm"].max() <= MID_INFRARED_NM:
        return rows.assign(_x=rows["nm"]), number("_x", "wavelength (nm)", axis=axis, nice=False)
    return rows.assign(_x=1e7 / rows["nm"]), number("_x", "wavenumber (1/cm)", axis=axis, nice=False, reverse=True)


def in_runs(rows: pd.DataFrame, curve: str, value: str) -> tuple[pd.DataFrame, str]:
    """Each curve's values averaged over runs of bands, if those are many, and a sentence for the caption."""
    band, bands = rows["nm"].factorize(sort=True)
    size = -(-len(bands) // MAX_BANDS)
    if size == 1:
        return rows[[curve, "nm", value]], ""
    means = rows.assign(run=band // size).groupby([curve, "run"], as_index=False)[["nm", value]].mean()
    return means.drop(columns="run"), f" Each point is the mean of {size} neighbouring bands."
