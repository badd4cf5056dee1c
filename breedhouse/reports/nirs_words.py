"""What an instrument's models are good for, and what their answers mean, in words."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports.page import Tables, Text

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


def verdicts(models: pd.DataFrame, metrics: pd.DataFrame) -> Iterator[Text]:
    """Of one instrument: a verdict on each number that it predicts, and on each group of like classifiers."""
    held = metrics.query("is_chosen and stage == 'holdout'")[["target", "correlation", "rmse", "baseline_rmse"]]
    rows = models.assign(use=uses(models)).merge(held, on="target")
    useful = rows[rows["beats_chance"]]
    for row in useful[useful["rmse"].notna()].itertuples():
        unit = " minutes" if row.target == "cooking_time" else ""
        correlation = f" Predicted and measured values correlate at {row.correlation:.2f}." * pd.notna(row.correlation)
        yield Text(
            f"For new clones, the predicted `{row.target}` is {row.use}.{correlation} The typical error is "
            f"{row.rmse:.3g}{unit}, against {row.baseline_rmse:.3g} for guessing the mean."
        )
    for use, own in useful[useful["rmse"].isna()].groupby("use", sort=False):
        best = own.loc[(own["score"] - own["chance"]).idxmax()]
        yield Text(
            f"The predicted class of {_names(own)} is {use}. In `{best['target']}`, on average "
            f"{_percent(best['score'])} of each class is called rightly, "
            f"against {_percent(best['chance'])} by chance."
        )
    if len(useless := rows[~rows["beats_chance"]]):
        yield Text(f"On new clones, it is no better than chance for {_names(useless)}. Do not select on these.", True)


def meanings(models: pd.DataFrame, clones: pd.DataFrame, measured: pd.DataFrame) -> Iterator[Text]:
    """What the cooking targets are, and why a class can be called with a probability under a half."""
    cooked = [target for target in models["target"] if target.removeprefix("cooked_").isdigit()]
    if cooked:
        target = "cooked_30" if "cooked_30" in cooked else cooked[0]
        minutes = target.removeprefix("cooked_")
        yield Text(
            f"`{target}` asks whether boiled roots are soft within {minutes} minutes. Its class `uncooked` means that "
            "they need longer, not that they never cook. Roots that are called cooked by one time are called cooked by "
            "every later time too."
        )
    shares = measured.groupby("target")["observed_class"].value_counts(normalize=True).rename("share").reset_index()
    calls = clones.merge(shares.rename(columns={"observed_class": "predicted_class"}), on=["target", "predicted_class"])
    calls = calls[calls["probability_positive"].notna() & calls["probability"].between(calls["share"] + 0.02, 0.49)]
    if len(calls):
        call = calls.loc[(calls["target"] == "cooked_30").idxmax()]
        yield Text(
            f"A class can be called with a probability under 0.5. In `{call['target']}`, {call['clone']} is called "
            f"`{call['predicted_class']}` at {call['probability']:.2f}, because only "
            f"{_percent(call['share'])} of the measured plots are of that class: its chance is better than the usual "
            "one. Otherwise a rare class would almost never be called. To choose between clones, use the probability."
        )


def helped_traits(traits: pd.DataFrame) -> Text:
    """From one instrument's `nirs_traits`."""
    if not traits["helps"].any():
        return Text("In new trials, its spectra predict none of these traits better than chance.")
    names = ", ".join(f"`{trait}`" for trait in traits.loc[traits["helps"], "trait"])
    return Text(
        f"In new trials, its spectra predict {names} better than chance. The clones' values use this where a clone "
        "was scanned and the trait was not measured."
    )


def how_scored(models: pd.DataFrame) -> str:
    ways = {
        "holdout": "A `holdout` is a share of the clones that had no part in choosing or training the model.",
        "nested": "`nested` scores every clone, by a model that was chosen and trained without it. It is used where "
        "the clones are too few for a holdout.",
    }
    used = " ".join(words for way, words in ways.items() if way in set(models["validation"].fillna("holdout")))
    return f"The score is balanced accuracy for classes and R² for numbers, with a 90 % interval. {used}"


def _names(models: pd.DataFrame) -> str:
    return ", ".join(f"`{target}`" for target in models["target"])


def _percent(share: float) -> str:
    return f"{100 * share:.0f}\N{NO-BREAK SPACE}%"
