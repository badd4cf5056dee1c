"""A trial's stage: from the sheet's trial type, else from its name, else from its size and replication."""

import re

import pandas as pd

from breedhouse.trials.analysis.options import STAGES
from breedhouse.trials.analysis.stage_one import TRIAL, with_trial_columns
from breedhouse.wording import slug

SEEDLINGS, CET, PYT, AYT, UYT = STAGES
_WORDS = {
    SEEDLINGS: "seedlings?|sn|f1|sementeira|plantulas|pepiniere",
    CET: "clonal|ce|cec|eob|f1c1|observation(?:al)?|observacion|observacao|single row|stage ?1",
    PYT: "prelim(?:inary|inar|inaire)?|epr|stage ?2",
    AYT: "advanced?|avancado|avanzado|avance|ear|intermediate|stage ?3",
    UYT: "uniform|regional|regionale|national|multi ?location(?:al)?|variety release|elite|prc|vcu|stage ?4",
}
_CODES = {"CET": CET, "OYT": CET, "PYT": PYT, "AYT": AYT, "IYT": AYT, "UYT": UYT, "RYT": UYT, "NPT": UYT, "NCRP": UYT}
"""These are known inside a longer name too, as in `18C1bAYTGSumu`."""
_CIAT = re.compile(r"[0-9][A-Z]{2}(F1C|CEC|EOB|EPR|EAR|PRC)(?![A-Z])")
"""CIAT writes the year, a number, two letters for the project and three for the stage."""


def stage_in(text: str) -> str | None:
    """The stage that a trial's type or name gives."""
    for found in re.finditer("|".join(_CODES), text, re.IGNORECASE):
        before, after = text[: found.start()][-1:], text[found.end() :][:1]
        # `Clayton` and `DAYTON` are places.
        if not before.isalpha() or (found[0].isupper() and not (before.isupper() and after.isupper())):
            return _CODES[found[0].upper()]
    if ciat := _CIAT.search(text):
        text = ciat[1].replace("F1C", "F1C1")
    words = slug(text).replace("_", " ")
    return next((stage for stage, own in _WORDS.items() if re.search(rf"(?<![a-z])(?:{own})(?![a-z])", words)), None)


def stage_by_size(n_clones: int, plots_per_clone: float) -> str:
    """Clones go from single plots, through many entries in two replicates, to few entries in three or more."""
    if plots_per_clone < 1.5:
        return CET
    if n_clones > 60:
        return PYT
    return UYT if n_clones <= 25 and plots_per_clone >= 2.5 else AYT


def trial_stages(observations: pd.DataFrame) -> pd.Series:
    """By `TRIAL`. `observations` also has trait, clone and trial_type. A trial has one stage for all its traits."""
    plots = with_trial_columns(observations)
    sizes = plots.groupby([*TRIAL, "trait"]).agg(
        n_plots=("clone", "size"), n_clones=("clone", "nunique"), trial_type=("trial_type", "first")
    )
    fullest = sizes.sort_values("n_plots", ascending=False, kind="stable").groupby(TRIAL).first().reset_index()
    fullest["stage"] = [
        stage_in(kind) or stage_in(name) or stage_by_size(n_clones, n_plots / n_clones)
        for kind, name, n_clones, n_plots in fullest.fillna({"trial_type": ""})[
            ["trial_type", "trial", "n_clones", "n_plots"]
        ].to_numpy()
    ]
    return fullest.set_index(TRIAL)["stage"]
