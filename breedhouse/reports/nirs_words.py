"""What an instrument's models are good for, and what their answers mean, in words."""

from collections.abc import Iterator, Mapping

import pandas as pd

from breedhouse.reports.page import Tables, Text
from breedhouse.reports.quantities import quantity

NO_USE = "do not select on it"
USES = {0.8: "close to the measurement", 0.4: "good for ranking clones", 0.0: "only good for dropping the worst clones"}
"""By the share of the way from chance to a perfect score."""


def uses(models: pd.DataFrame) -> list[str]:
    """For each row of `nirs_models`."""
    skills = ((models["score"] - models["chance"]) / (1 - models["chance"])).clip(lower=0).fillna(0)
    of_time = skills.where(models["target"] == "cooking_time").groupby(models["instrument"]).transform("max")
    skills = skills.mask(models["algorithm"] == "time", of_time)  # One model gets one verdict.
    return [
        next(words for least, words in USES.items() if skill >= least) if beats_chance else NO_USE
        for skill, beats_chance in zip(skills, models["beats_chance"], strict=True)
    ]


def clone_predictions(tables: Tables) -> pd.DataFrame:
    """For the clones' pages. A cooking time stands for the targets with many classes that follow from it."""
    models = tables.read("nirs_models", "instrument", "target", "algorithm", "score", "chance", "beats_chance")
    is_repeat = (models["algorithm"] == "time") & ~models["target"].str.startswith("cooked_")
    useful = models.assign(use=uses(models))[models["beats_chance"] & ~is_repeat]
    return tables.read("nirs_clones").merge(useful[["instrument", "target", "use"]])


def verdicts(models: pd.DataFrame, metrics: pd.DataFrame, units: Mapping[str, str]) -> Iterator[Text]:
    """Of one instrument: a verdict on each number that it predicts, and on each group of like classifiers."""
    held = metrics.query("is_chosen and stage == 'holdout'")[["target", "correlation", "rmse", "baseline_rmse"]]
    rows = models.assign(use=uses(models)).merge(held, on="target")
    useful = rows[rows["beats_chance"]]
    for row in useful[useful["rmse"].notna()].itertuples():
        unit = "minutes" if row.target == "cooking_time" else units.get(row.target)
        correlation = f" Its correlation with the measured value is {row.correlation:.2f}." * pd.notna(row.correlation)
        yield Text(
            f"For new clones, the predicted `{row.target}` is {row.use}.{correlation} The typical error is "
            f"{quantity(row.rmse, unit)}. Without a scan it would be {quantity(row.baseline_rmse, unit)}."
        )
    for use, own in useful[useful["rmse"].isna()].groupby("use", sort=False):
        best = own.loc[(own["score"] - own["chance"]).idxmax()]
        yield Text(
            f"The predicted class is {use} in {_names(own)}. For `{best['target']}`, about "
            f"{_percent(best['score'])} of the plots of each class get the correct class. "
            f"Guessing would give {_percent(best['chance'])}."
        )
    if len(useless := rows[~rows["beats_chance"]]):
        yield Text(f"Do not select on {_names(useless)}: new clones are predicted no better than chance.", True)


def meanings(models: pd.DataFrame, clones: pd.DataFrame, measured: pd.DataFrame) -> Iterator[Text]:
    """What the cooking targets are, and why a class can be called with a probability under a half."""
    cooked = [target for target in models["target"] if target.removeprefix("cooked_").isdigit()]
    if cooked:
        target = "cooked_30" if "cooked_30" in cooked else cooked[0]
        minutes = target.removeprefix("cooked_")
        yield Text(
            f"`{target}` asks whether boiled roots are soft within {minutes} minutes. Its class `uncooked` means that "
            "they need more time. It does not mean that they never cook."
        )
    shares = measured.groupby("target")["observed_class"].value_counts(normalize=True).rename("share").reset_index()
    calls = clones.merge(shares.rename(columns={"observed_class": "predicted_class"}), on=["target", "predicted_class"])
    calls = calls[calls["probability_positive"].notna() & calls["probability"].between(calls["share"] + 0.02, 0.49)]
    if len(calls):
        call = calls.loc[(calls["target"] == "cooked_30").idxmax()]
        yield Text(
            "To choose between clones, use the probability and not the class. A clone gets a class if that class is "
            f"more likely for it than for the average plot. For example, {call['clone']} gets the class "
            f"`{call['predicted_class']}` in `{call['target']}` with a probability of only "
            f"{_percent(call['probability'])}, because the average is {_percent(call['share'])}."
        )


def helped_traits(traits: pd.DataFrame) -> Text:
    """From one instrument's `nirs_traits`."""
    if not traits["helps"].any():
        return Text("In new trials, its spectra predict none of these traits better than chance.")
    names = ", ".join(f"`{trait}`" for trait in traits.loc[traits["helps"], "trait"])
    return Text(
        f"In new trials, its spectra predict {names} better than chance. If a clone was scanned but the trait was "
        "not measured, `merit` uses this prediction."
    )


def how_scored(models: pd.DataFrame) -> str:
    ways = {
        "holdout": "With `holdout`, a part of the clones was kept aside only for this test.",
        "nested": "With `nested`, each clone was predicted by a model that had never seen it.",
    }
    used = " ".join(words for way, words in ways.items() if way in set(models["validation"].fillna("holdout")))
    return f"A score of 1 is perfect. It is the balanced accuracy for classes, and R² for numbers. {used}"


def _names(models: pd.DataFrame) -> str:
    return ", ".join(f"`{target}`" for target in models["target"])


def _percent(share: float) -> str:
    return f"{100 * share:.0f}\N{NO-BREAK SPACE}%"
