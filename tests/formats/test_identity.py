"""Names, aliases, suggestions and pedigrees."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.formats.germplasm import read_germplasm
from breedhouse.identity.names import resolve_names
from breedhouse.identity.pedigree import check_pedigree
from breedhouse.identity.suggest import suggest, unmatched_names
from breedhouse.simulate.programme import simulate_programme
from tests.sites import write


def resolved(*rows, aliases=(), **more):
    """Rows are `institute source name`; aliases and synonyms are (institute, clone, other name)."""
    rows = [row.split(" ", 2) for row in rows] + [[at, "germplasm", name] for at, *names in aliases for name in names]
    return resolve_names(pd.DataFrame(rows, columns=["institute", "source", "name"]), aliases=aliases, **more)


def clones(*rows, **more):
    return resolved(*rows, **more).names["clone"].tolist()[: len(rows)]


def test_case_does_not_count_but_punctuation_does():
    assert clones("a trials ci7 ", "b genotypes CI7", "a trials CI.7") == ["CI7", "CI7", "CI.7"]


def test_bare_numbers_and_local_names_stay_in_their_institute():
    assert clones("a trials 007", "b trials 007", "b trials 7") == ["007 (a)", "007 (b)", "7"]
    assert clones("a trials X", "b trials X", local_institutes=["b"]) == ["X", "X (b)"]
    assert clones("a genotypes 007", "b trials 007") == ["007", "007 (b)"]


def test_aliases_chain_and_reach_other_institutes():
    aliases = [("a", "Y", "x:1"), ("a", "Z", "y")]
    assert clones("a genotypes X:1", "a trials z", "b trials Y", aliases=aliases) == ["Z"] * 3
    assert len(set(clones("a trials P", "a trials Q", aliases=[("a", "P", "Q"), ("a", "Q", "P")]))) == 1


def test_an_alias_of_two_clones_is_reported_and_not_used():
    found = resolved("a trials X", aliases=[("a", "P", "X"), ("a", "Q", "X")])
    assert found.names["clone"][0] == "X"
    assert "alias of P and Q" in found.warnings[0][1]


def test_synonyms_join_plots_to_dna_unless_they_are_ambiguous():
    synonyms = [("a", "TMEB419", "TME419"), ("a", "P", "Local"), ("a", "Q", "Local"), ("a", "P", "P2")]
    rows = ["a trials TMEB419", "a genotypes TME419", "a trials P", "a trials Q", "a trials Local", "b trials P2"]
    assert clones(*rows, synonyms=synonyms) == ["TME419", "TME419", "P", "Q", "Local", "P"]


NAMES = st.tuples(st.sampled_from("ab"), st.sampled_from(["x", "X", "y", "z", "1", "2"]))
LINKS = st.lists(st.tuples(NAMES, NAMES).map(lambda pair: (*pair[0], pair[1][1])), max_size=3)


@given(st.lists(NAMES, min_size=1), st.lists(NAMES), LINKS, LINKS)
def test_no_trial_renames_a_genotyped_clone(samples, grown, aliases, synonyms):
    typed = [f"{at} genotypes {name}" for at, name in samples]
    trials = [f"{at} trials {name}" for at, name, *_ in [*grown, *synonyms]]
    assert clones(*typed, *trials, aliases=aliases, synonyms=synonyms)[: len(typed)] == clones(*typed, aliases=aliases)


def test_germplasm_tables(tmp_path):
    text = 'Accession,dam,sire,Synonyms,País\na,b,0,"x, y",Brasil\nb,unknown,,,\n'
    records, rows_read, _ = read_germplasm(write(tmp_path, "any", text))
    assert rows_read == 2
    assert records[["name", "attribute", "value"]].to_numpy().tolist() == [
        ["a", "female_parent", "b"],
        ["a", "alias", "x"],
        ["a", "alias", "y"],
        ["a", "pais", "Brasil"],
        ["b", "listed", "yes"],
    ]


FIELD = ["CI7", "BGM-0023", "IITA-TMS-IBA30572", "NR18S1P0018", "Vassourinha"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("CI.7", "CI7"),
        ("BGM23.250437302", "BGM-0023"),
        ("I30572_A12345", "IITA-TMS-IBA30572"),
        ("TMS30572:250253643", "IITA-TMS-IBA30572"),
        ("NR.NG.0001_A01...NR18S1P0018", "NR18S1P0018"),
        ("Vasourinha", "Vassourinha"),
        ("BGM-0024", None),
        ("NR18S1P0019", None),
        ("TME7", None),
    ],
)
def test_suggestions(name, expected):
    assert suggest([name], FIELD).get(name, [None])[0] == expected


def test_both_sides_of_a_near_miss_are_listed():
    listed = pd.DataFrame({"clone": ["CI.7", "CI7", "both", "other"], "institute": "a", "n_plots": [0, 4, 2, 1]})
    rows = unmatched_names(listed, ["CI.7", "both"], {}).set_index("clone")[["lacks", "suggestion", "likely_sample"]]
    assert rows.fillna("").T.to_dict("list") == {
        "CI7": ["dna", "", "CI.7"],
        "other": ["dna", "", ""],
        "CI.7": ["plots", "CI7", ""],
    }


@pytest.mark.parametrize("names", [[], ["a"]])
def test_nothing_is_listed_where_all_names_match(names):
    listed = pd.DataFrame({"clone": pd.array(names, dtype="str"), "institute": "a", "n_plots": 1})
    assert unmatched_names(listed, names, {}).empty


def test_wrong_parents_are_rejected_and_the_true_ones_found():
    programme = simulate_programme(seed=2, institutes=["a"], n_clones=120, n_phenotyped=10, seasons=["1"])
    [calls] = programme.genotypes.values()
    truth = programme.clones[["clone", "female_parent", "male_parent"]].dropna().reset_index(drop=True)
    recorded, wrong = truth.copy(), truth.index[:10]
    for row in wrong:
        recorded.loc[row, "male_parent"] = next(name for name in calls.clones if name not in set(truth.loc[row]))
    recorded.loc[10, "male_parent"] = "not genotyped"
    checks = check_pedigree(recorded, [("a", calls)])
    assert checks["status"].value_counts().to_dict() == {
        "confirmed": 2 * len(truth) - 11,
        "rejected": 10,
        "untested": 1,
    }
    rejected = checks[checks["status"] == "rejected"]
    assert rejected["likelier_parent"].tolist() == truth.loc[wrong, "male_parent"].tolist()

    row, dosages = rejected.iloc[0], calls.dosages()
    difference = np.abs(np.subtract(*dosages[calls.index.get_indexer([row["clone"], row["parent"]])]))
    assert (row["n_calls"], row["opposing"]) == (
        np.isfinite(difference).sum(),
        np.mean(difference[np.isfinite(difference)] == 2),
    )
    few = check_pedigree(recorded, [("a", calls.take(markers=np.arange(199)))])
    assert set(few["status"]) == {"untested"}
