import pandas as pd

from breedhouse.selection.activity import clone_activity, field_lists, harvested
from breedhouse.trials.analysis.trial_checks import trial_checks

TRAITS = pd.DataFrame(
    [("fyld", "goal", "yield"), ("cmd", "goal", "mosaic"), ("spacing", "bookkeeping", None), ("x", "unknown", None)],
    columns=["trait", "role", "quantity"],
)


def test_a_season_with_only_early_scores_is_not_harvested_unless_the_institute_knows_no_other_kind():
    rows = [
        ("a", "2019", "fyld"),
        ("a", "2020", "cmd"),
        ("a", "2021", "spacing"),
        ("b", "1", "x"),
        ("b", "2", "spacing"),
    ]
    measured = pd.DataFrame(rows, columns=["institute", "season", "trait"])
    assert harvested(measured, TRAITS)["season"].tolist() == ["2019", "1"]


def test_a_clone_is_active_in_the_last_two_harvests_and_later_unless_a_list_says_otherwise():
    seasons = {"old": "2016", "kept": "2016", "last but one": "2017", "lost": "2019", "planted": "2020"}
    grown = pd.DataFrame({"institute": "a", "clone": seasons.keys(), "season": seasons.values()})
    grown.loc[len(grown)] = ("b", "elsewhere", "2012")
    harvests = grown[grown["clone"] != "planted"]
    records = pd.DataFrame(
        [
            ("bank.csv", "kept", "listed", ""),
            ("block.csv", "lost", "in_field", "No"),
            ("passport.csv", "old", "listed", ""),
        ],
        columns=["file", "clone", "attribute", "value"],
    )
    clones = pd.Index([*grown["clone"], "seedling", "grandmother"])
    rows = clone_activity(clones, grown, harvests, {"grandmother", "planted"}, field_lists(records, ["bank.csv"]))
    assert set(rows.index[~rows["is_active"]]) == {"old", "lost", "grandmother"}
    assert rows.loc["lost", "is_in_trials"]
    assert rows["last_season"].dropna().to_dict() == seasons | {"elsewhere": "2012"}


def test_a_clone_that_was_once_a_check_elsewhere_is_an_entry_of_a_trial_that_marks_none():
    marks = {"CET": ["usual", "borrowed"], "PYT": ["usual"], "UYT": []}
    entries = {"CET": ["usual", "borrowed"], "PYT": ["usual", "named"], "UYT": ["usual", "borrowed", "named"]}
    rows = [(trial, clone, clone in marks[trial] or None) for trial, own in entries.items() for clone in own]
    checks = trial_checks(pd.DataFrame(rows, columns=["trial", "clone", "is_check"]), ["named"])
    found = checks.groupby("trial")["clone"].agg(set).to_dict()
    assert found == {"CET": {"usual", "borrowed"}, "PYT": {"usual"}, "UYT": {"usual", "named"}}


def test_a_former_check_with_one_plot_in_an_augmented_trial_is_an_entry():
    plots = pd.DataFrame({"trial": "CET", "clone": ["check"] * 3 + ["former", "a", "b"], "is_check": None})
    assert trial_checks(plots, ["check", "former"])["clone"].tolist() == ["check"]
    assert trial_checks(plots[2:], ["check", "former"])["clone"].tolist() == ["check", "former"]
    assert trial_checks(plots[:0], []).empty
