import pandas as pd
import pytest

from breedhouse.selection.advancement.options import OverrideOptions
from breedhouse.selection.advancement.overrides import overridden
from breedhouse_resources.settings import SettingsError, parse_settings

PROPOSALS = pd.DataFrame(
    [("pyt", "A", "advance"), ("pyt", "B", "drop"), ("ayt", "B", "drop")], columns=["rule", "clone", "decision"]
).assign(reason="By rank.")


def obeyed(**asked):
    overrides = {
        name: OverrideOptions(rule=rule, clone=clone, decision=decision, reason="It is yellow")
        for name, (rule, clone, decision) in asked.items()
    }
    clones = {(own.rule, own.clone): own.clone.upper() if own.clone != "?" else None for own in overrides.values()}
    return overridden(PROPOSALS, overrides, clones)


def test_an_override_changes_one_decision_of_one_rule_and_keeps_the_proposal():
    rows, faults = obeyed(yellow=("pyt", "b", "advance"))
    assert not faults
    assert rows["decision"].tolist() == ["advance", "advance", "drop"]
    assert rows["proposed"].tolist() == PROPOSALS["decision"].tolist()
    assert rows["override"].dropna().to_dict() == {1: "It is yellow"}
    assert rows["reason"][1] == "The breeder decided: It is yellow. The proposal was `drop`. By rank."


def test_an_override_that_cannot_be_obeyed_says_why_and_changes_nothing():
    rows, faults = obeyed(
        rule=("uyt", "a", "drop"),
        name=("pyt", "?", "drop"),
        old=("ayt", "a", "advance"),
        one=("pyt", "b", "advance"),
        other=("pyt", "B", "retest"),
    )
    assert rows["decision"].equals(PROPOSALS["decision"])
    said = {"rule": "pyt, ayt", "name": "No file knows", "old": "not a candidate", "one": "one, other", "other": "Keep"}
    assert all(words in faults[name] for name, words in said.items())


def test_an_override_needs_a_reason():
    with pytest.raises(SettingsError, match=r"overrides\.x\.reason"):
        parse_settings('[overrides.x]\nrule = "pyt"\nclone = "A"\ndecision = "drop"\nreason = " "')
