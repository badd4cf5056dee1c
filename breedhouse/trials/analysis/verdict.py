"""What a breeder should make of one trait in one trial."""

from breedhouse.trials.analysis.trial import TrialFit

NO_SIGNAL = 0.1
WEAK = 0.3
"""Heritabilities below these."""
TOO_GOOD = 0.999
MAX_OUTLIERS = 0.05
"""As a share of the plots; normal errors give 0.001."""
MAX_CLASSES = 5
"""Replicates of a score with so few values may well agree exactly."""


def verdict(fit: TrialFit, n_distinct: int) -> tuple[str, str | None]:
    """One of `VERDICTS`, and unless it is `sound`, a sentence that says why. `n_distinct` counts its values."""
    if n_distinct <= MAX_CLASSES and (fit.is_copied or fit.h2 > TOO_GOOD):
        return "sound", None
    if fit.problem:
        return ("suspect" if fit.is_copied else "not judged"), fit.problem
    n_outliers = int((~fit.kept).sum())
    if n_outliers >= max(3, MAX_OUTLIERS * len(fit.kept)):
        return "suspect", f"{n_outliers} of its {len(fit.kept)} plots are outliers. Check the sheet for shifted lines."
    if fit.h2 > TOO_GOOD:
        return "suspect", "Its replicates agree almost exactly. Check that they were measured separately."
    if fit.h2 < NO_SIGNAL:
        advice = "Do not select on this trial alone. Check the plot labels."
        return "no signal", f"The clones show almost no real differences (h² {fit.h2:.2f}). {advice}"
    if fit.h2 < WEAK:
        return "weak", f"Most of the differences between the clones are due to error (h² {fit.h2:.2f})."
    return "sound", None
