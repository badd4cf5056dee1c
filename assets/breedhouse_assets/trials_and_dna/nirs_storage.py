"""Reads an instrument's scans back as a matrix, and moves NIRS models in and out of their tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.spectra.grid import resample
from breedhouse.spectra.model import Model
from breedhouse.spectra.placing import SAMPLE
from breedhouse.spectra.pretreat import Pretreatment
from breedhouse.spectra.readings import odd_readings
from breedhouse.spectra.scanned import Scanned
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.nirs import NIRS_CLASSES, NIRS_MODEL_PARTS, NIRS_MODELS
from breedhouse_warehouse.tables.spectra import SPECTRA, SPECTRAL_GRIDS
from breedhouse_warehouse.validate import matrix_column

MODEL_TABLES = (NIRS_MODELS, NIRS_CLASSES, NIRS_MODEL_PARTS)


def scans_of(work: Work, onto: np.ndarray | None = None, **where: Any) -> tuple[Scanned | None, dict[str, str]]:
    """The partition's usable scans on one grid, by default that of most of them; and why some files are not there."""
    where |= {"problem": None, **work.part}
    columns = ("plot", "clone", "rep", "block", "is_outlier", "has_reference", "file", "sheet", "grid")
    scans = work.read(SPECTRA, *SAMPLE, *columns, **where)
    kept, matrices = [], []
    uncovered: dict[str, str] = {}
    for grid, own in sorted(scans.groupby("grid"), key=lambda pair: -len(pair[1])):
        nm = work.matrix(SPECTRAL_GRIDS, "nm", file=own["file"].iloc[0], grid=grid)[0]
        onto = nm if onto is None else onto
        try:
            matrices.append(resample(work.matrix(SPECTRA, "readings", grid=grid, **where), nm, onto))
            kept.append(own)
        except NotEnoughDataError as reason:
            uncovered |= dict.fromkeys(own["file"], str(reason))
    if onto is None or not kept:
        return None, uncovered
    scans, spectra = pd.concat(kept, ignore_index=True), np.concatenate(matrices)
    is_whole = scans.groupby("file")["sheet"].transform("nunique") < 2
    sources = scans["file"].where(is_whole, scans["file"] + ", sheet " + scans["sheet"])
    if odd := odd_readings(sources, spectra, scans["has_reference"].to_numpy(bool)):
        is_usual = ~sources.isin(list(odd)).to_numpy()
        scans, spectra = scans[is_usual], spectra[is_usual]
    return Scanned.of(scans, spectra, onto), uncovered | odd


def model_rows(model: Model, summary: Mapping[str, Any], target: str) -> dict[Table, pd.DataFrame]:
    pretreatment = model.pretreatment
    described = {
        **summary,
        "derivative_window": pretreatment.derivative_window,
        "smoothing_window": pretreatment.smoothing_window,
        "joints": matrix_column(np.array([pretreatment.joints], float)),
        "nm": matrix_column(pretreatment.nm[None]),
    }
    classes = {"position": range(len(model.classes)), "class": pd.array(model.classes, "str")}
    parts = {
        "part": [name for name, part in model.parts.items() for _ in part],
        "position": [position for part in model.parts.values() for position in range(len(part))],
        "numbers": [numbers for part in model.parts.values() for numbers in part],
    }
    columns = {NIRS_MODELS: described, NIRS_CLASSES: classes, NIRS_MODEL_PARTS: parts}
    return {table: pd.DataFrame({**own, "target": target}) for table, own in columns.items()}


def stored_model(work: Work, row: Mapping[str, Any], nm: np.ndarray) -> Model:
    """The model of one row of `nirs_models`."""
    own = {"instrument": row["instrument"], "target": row["target"]}
    joints = work.matrix(NIRS_MODELS, "joints", **own)[0].tolist()
    pretreatment = Pretreatment(row["pretreatment"], nm, joints, row["derivative_window"], row["smoothing_window"])
    names = work.distinct(NIRS_MODEL_PARTS, "part", **own)["part"]
    parts = {name: work.matrix(NIRS_MODEL_PARTS, "numbers", part=name, **own) for name in names}
    classes = tuple(work.read(NIRS_CLASSES, "class", **own)["class"])
    return Model(pretreatment, row["algorithm"], row["tuning"], classes, parts)
