"""Stores each trial's fit, so that a new season does not analyse the earlier ones again."""

import json
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.trials.analysis.trial import TrialFit
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.field import TRIAL_FITS

ARRAYS = ("kept", "scaled_residuals", "field_effects", "means", "variances", "blups")


def stored_fits(work: Work) -> dict[str, TrialFit]:
    """Those that this very code made, by digest. They are no input of the step: its rows are the same without them."""
    if work.rereads_files:
        return {}
    rows = work.stored(TRIAL_FITS, "digest", "summary", *ARRAYS, code_version=work.code_version)
    return {row["digest"]: _fit_of(row) for row in rows.to_dict("records")}


def fit_rows(work: Work, fits: Mapping[str, TrialFit]) -> pd.DataFrame:
    rows = pd.DataFrame([{"digest": digest, **_row_of(fit)} for digest, fit in sorted(fits.items())])
    return rows.assign(code_version=work.code_version)


def _row_of(fit: TrialFit) -> dict[str, object]:
    summary = {field.name: getattr(fit, field.name) for field in fields(fit) if field.name not in ARRAYS}
    arrays = {name: getattr(fit, name) for name in ARRAYS}
    stored = {name: np.empty(0) if values is None else values.astype(float) for name, values in arrays.items()}
    return {"summary": json.dumps(summary), **stored}


def _fit_of(row: Mapping[str, Any]) -> TrialFit:
    arrays = {name: np.array(row[name], float) for name in ARRAYS}
    fit = TrialFit(**json.loads(row["summary"]) | arrays)
    blups = fit.blups if len(row["blups"]) else None
    return replace(fit, kept=fit.kept.astype(bool), blups=blups, terms=tuple(fit.terms), unsound=tuple(fit.unsound))
