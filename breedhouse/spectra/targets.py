"""From reference values to the classes and numbers that models predict."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.placing import SAMPLE
from breedhouse.trials.cleaning.labels import NEVER_COOKED
from breedhouse.wording import NO, YES, slug

COOKING_TIME = "cooking_time"
COOKED, UNCOOKED = "cooked", "uncooked"
_ANSWERS = dict.fromkeys({*YES, COOKED} - {"x"}, 1) | dict.fromkeys([*NO, *NEVER_COOKED], 0)
"""In a cooking test, an x may mean that the root failed."""
IN_INSTITUTE = SAMPLE[1:]
"""What names a sample among those of one institute."""
COLUMNS = [*IN_INSTITUTE, "target", "value", "class", "over_minutes", "by_minutes"]


def cooking_columns(options: NirsOptions) -> dict[str, int]:
    """The traits that say, as 0 or 1, whether a plot was cooked by some minute."""
    forms = ("cook{}", "cook_{}", "cooked{}", "cooked_{}", "ct{}m")
    return {form.format(t): t for t in (*options.cooking_minutes, *options.coarse_minutes) for form in forms}


def needed_traits(options: NirsOptions) -> list[str]:
    return [COOKING_TIME, *cooking_columns(options), *options.targets]


def traits_with_text(options: NirsOptions) -> list[str]:
    """The traits in which text among numbers, such as `uncooked`, has a meaning of its own."""
    return [COOKING_TIME, *cooking_columns(options), *options.categorical]


def to_targets(references: pd.DataFrame, options: NirsOptions) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """A row per sample and target, and (trait, doubt) for what could not be used.

    Several values of one sample give their mean, their commonest class, or their median cooking time.
    """
    doubts: list[tuple[str, str]] = []
    parts = list(_cooking_targets(_cooking_bounds(references, options, doubts), options))
    for trait in options.targets:
        own = references[references["trait"] == trait]
        if (
            own.empty
            or trait in cooking_columns(options)
            or (trait == COOKING_TIME and trait not in options.categorical)
        ):
            continue
        if trait in options.categorical or own["value"].isna().mean() > 0.5:
            classes = own["label"].fillna(own["value"].map("{:g}".format))
            spelt = classes.groupby(classes.str.casefold()).transform("min")
            parts.append(_commonest(own.assign(**{"class": spelt})).assign(target=trait))
        else:
            _doubt(doubts, own[own["value"].isna()], "are text among numbers")
            means = own.dropna(subset="value").groupby(IN_INSTITUTE, as_index=False)["value"].mean()
            parts.append(means.assign(target=trait))
    return pd.concat([part.reindex(columns=COLUMNS) for part in parts], ignore_index=True), doubts


def class_order(classes: Sequence[str]) -> list[str]:
    """Numbers in a name count as numbers: `by 5 min` comes before `by 15 min`, and `uncooked` is last."""
    names = pd.Series(sorted(set(classes)), dtype="str")
    parts = names.str.extract(r"^([^0-9]*)([0-9]*)")
    return list(names[parts.assign(number=pd.to_numeric(parts[1])).sort_values([0, "number"], kind="stable").index])


def _commonest(own: pd.DataFrame) -> pd.DataFrame:
    counts = own.groupby([*IN_INSTITUTE, "class"]).size().sort_values(ascending=False, kind="stable")
    return counts.reset_index().drop_duplicates(IN_INSTITUTE)


def _cooking_bounds(references: pd.DataFrame, options: NirsOptions, doubts: list[tuple[str, str]]) -> pd.DataFrame:
    """Per sample, the last minute at which it is known to be `hard` and the first at which it is known to be `soft`."""
    words = references["label"].fillna("").map(slug)
    timed = references[references["trait"] == COOKING_TIME]
    beyond = pd.to_numeric(timed["label"].str.extract(r"^> ?([0-9]+)(?: ?min)?$")[0])
    minutes = timed["value"].where(timed["value"] > 0).mask(words.isin(NEVER_COOKED) | beyond.notna(), np.inf)
    _doubt(doubts, timed[minutes.isna()], f"are neither minutes nor `{UNCOOKED}`")
    times = timed[IN_INSTITUTE].assign(hard=beyond.fillna(minutes - 1e-6), soft=minutes).dropna()
    from_times = times.groupby(IN_INSTITUTE).agg(lambda own: np.sort(own)[len(own) // 2])

    minute_of = cooking_columns(options)
    checks = references[references["trait"].isin(minute_of)]
    answers = checks["value"].fillna(words.map(_ANSWERS))
    _doubt(doubts, checks[~answers.isin([0, 1])], "are neither 0 nor 1")
    checks = checks.assign(minute=checks["trait"].map(minute_of), answer=answers)[answers.isin([0, 1])]
    checks = checks.groupby([*IN_INSTITUTE, "minute"])["answer"].mean().reset_index("minute")
    is_soft = checks["answer"] > 0.5
    bounds = pd.DataFrame({"hard": checks["minute"].mask(is_soft, 0), "soft": checks["minute"].where(is_soft, np.inf)})
    from_checks = bounds.groupby(IN_INSTITUTE).agg({"hard": "max", "soft": "min"})
    is_wrong = from_checks["hard"] >= from_checks["soft"]
    if is_wrong.any():
        season, trial, sample = is_wrong.idxmax()
        where = f"such as {sample!r} of {trial}, {season}"
        doubts.append(
            (COOKING_TIME, f"{is_wrong.sum()} plots are cooked at one time but not at a later time, {where}.")
        )
    both = pd.concat([from_times, from_checks[~is_wrong]])
    return both[~both.index.duplicated()].astype(float).reset_index()


def _cooking_targets(bounds: pd.DataFrame, options: NirsOptions) -> Iterator[pd.DataFrame]:
    """The classes, and the time itself. A sample gets a class only where what is known of it fits no other."""
    scales = {f"cooked_{t}": ((t,), (COOKED, UNCOOKED)) for t in options.cooking_minutes}
    for limits in (options.coarse_minutes, options.cooking_minutes):
        if len(limits) > 1:
            scales[f"cooking_{len(limits) + 1}_classes"] = (limits, (*(f"by {t} min" for t in limits), UNCOOKED))  # type: ignore[assignment]
    for target, (limits, names) in scales.items():
        earliest, latest = np.searchsorted(limits, bounds["hard"], "right"), np.searchsorted(limits, bounds["soft"])
        yield bounds.assign(target=target, **{"class": np.array(names)[latest]})[earliest == latest]
    if COOKING_TIME not in options.categorical:
        is_exact, by = bounds["soft"] - bounds["hard"] < 1e-3, bounds["soft"].replace(np.inf, np.nan)
        # `uncooked` outlasted the whole test, which ran at least as long as any plot took.
        over = bounds["hard"].replace(np.inf, max([*options.cooking_minutes, *options.coarse_minutes, *by.dropna()]))
        ends = {"over_minutes": over.mask(is_exact), "by_minutes": by.mask(is_exact)}
        yield bounds.assign(target=COOKING_TIME, value=by.where(is_exact), **ends)


def _doubt(doubts: list[tuple[str, str]], rows: pd.DataFrame, what: str) -> None:
    for trait, own in rows.groupby("trait"):
        first = own.iloc[0]
        shown = first["label"] if pd.notna(first["label"]) else f"{first['value']:g}"
        where = f"such as {shown!r} on {first['sample']!r} of {first['trial']}, {first['season']}"
        doubts.append((trait, f"{len(own)} values {what}, {where}."))
