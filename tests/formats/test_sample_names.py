"""Laboratories' names for samples, entries that only look alike, and pedigrees that cannot be."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from breedhouse.formats.germplasm import read_germplasm
from breedhouse.genotypes.merge import merge_files
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.sample_names import clone_in, propose_pattern
from breedhouse.identity.clones import compare_namesakes
from breedhouse.identity.germplasm import passport_and_pedigree
from breedhouse.identity.names import resolve_names
from breedhouse.identity.suggest import suggest, unmatched_names
from breedhouse.trials.options import InstituteOptions
from breedhouse_resources.site import Site
from tests.formats import writers
from tests.formats.writers import panel
from tests.sites import query, refreshed, write

GROWN = ["TME_3", "UG12", "NR18P01", "UG-7"]


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        ("Lab.P1_A0{i}...{name}", "*...{clone}"),
        ("{name}:C7ANXX:{i}:52902{i}", "{clone}:*:*:*"),
        ("P{i}_B0{i}_{name}_9{i}", "*_*_{clone}_*"),
        ("{name}_{name}", "{clone}_{clone}"),
    ],
)
def test_the_proposed_pattern_gives_every_sample_its_clone(form, pattern):
    clones = [*GROWN, "seedling1", "seedling2"]
    samples = [form.format(i=i, name=name) for i, name in enumerate(clones)]
    found = propose_pattern(samples, [], GROWN)
    assert (found.pattern, list(found.joined.values())) == (pattern, GROWN)
    assert [clone_in(sample, [pattern]) for sample in samples] == clones


def test_no_pattern_is_proposed_that_would_rename_a_matched_sample_or_fit_only_a_few():
    assert propose_pattern(["UG12_A1", "UG-7_A2"], ["TME_3"], GROWN) is None
    assert propose_pattern(["UG12:1", "UG-7:2", "x", "y", "z"], [], GROWN) is None


@pytest.mark.parametrize("pattern", ["*...", "(.*)", "*{clone}", "{clone}" + "_*" * 9])
def test_a_pattern_must_show_where_the_clone_is(pattern):
    with pytest.raises(ValidationError, match="for the clone"):
        InstituteOptions(sample_pattern=pattern)


def test_an_alias_wins_over_the_pattern_and_other_names_are_left_alone():
    rows = [("a", "genotypes", "X:1"), ("a", "genotypes", "X:2"), ("a", "trials", "x"), ("a", "trials", "x:1")]
    rows += [("a", "trials", "Y:9"), ("b", "genotypes", "X:3"), ("a", "germplasm", "Z")]
    names = pd.DataFrame(rows, columns=["institute", "source", "name"])
    found = resolve_names(names, aliases=[("a", "Z", "X:2")], sample_patterns={"a": ["{clone}:*"]})
    assert found.names["clone"].tolist() == ["X", "Z", "X", "X", "Y:9", "X:3", "Z"]


def test_following_the_proposal_joins_the_samples_to_their_plots(tmp_path):
    samples = [f"P1#A0{i}#{name}" for i, name in enumerate(GROWN)]
    write(tmp_path, "landing/são tomé/genotypes/calls.vcf", writers.vcf(panel([[0], [1], [2], [1]], samples)))
    write(tmp_path, "landing/são tomé/trials/2024/t.csv", "clone,yield\n" + "".join(f"{c},3\n" for c in GROWN))
    site = refreshed(Site.at(tmp_path), "unmatched_names")
    assert set(query(site, "SELECT suggestion FROM unmatched_names WHERE lacks = 'plots'")["suggestion"]) == set(GROWN)
    [message] = query(site, "SELECT message FROM notes WHERE check_name = 'samples_are_named'")["message"]
    setting, table = re.search(r"`(.*)` under (\[.*\])", message).groups()
    write(site, "breedhouse.toml", f"{table}\n{setting}\n")
    refreshed(site, "unmatched_names")
    assert query(site, "FROM unmatched_names").empty
    assert set(query(site, "SELECT clone FROM panel_clones")["clone"]) == set(GROWN)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("UG_4_UG_4", "UG_4"), ("0_UG_4", "UG_4"), ("0042", "42"), ("IITA-TMS-IBA070593B", None), ("I070593", None)],
)
def test_suggestions(name, expected):
    assert suggest([name], ["UG_4", "42", "IITA-TMS-IBA070593A"]).get(name, [None])[0] == expected


@given(st.lists(st.sets(st.integers(0, 3), min_size=1), min_size=4, max_size=4))
def test_suggestions_never_join_two_entries_of_one_trial(trials):
    names = ["UG7", "UG-7", "UG.7", "UG07"]
    clones = pd.DataFrame({"clone": names, "institute": "a", "n_plots": [4, 3, 2, 1]})
    rows = unmatched_names(clones, [], {}, trials=dict(zip(names, trials, strict=True))).dropna(subset="suggestion")
    joined = [trial for name in ["UG7", *rows["clone"]] for trial in trials[names.index(name)]]
    assert len(joined) == len(set(joined))
    assert ("UG-7" in set(rows["clone"])) == trials[0].isdisjoint(trials[1])


@pytest.mark.parametrize("n_namesakes", [2, 12])
def test_a_clone_on_two_platforms_is_judged_against_their_error(n_namesakes):
    rng = np.random.default_rng(0)
    dosages = rng.binomial(2, 0.4, (30, 1500))
    other = np.where(rng.random(dosages.shape) < 0.12, np.where(dosages == 1, 0, 1), dosages)
    other[1] = rng.binomial(1, dosages[1] / 2) + rng.binomial(1, 0.4, 1500)  # Its offspring, under its name.
    first = panel(dosages, [f"k{i}" for i in range(30)])
    second = panel(other, [f"k{i}" if i < n_namesakes else f"new{i}" for i in range(30)])
    users = pd.DataFrame([(c, at) for c in first.clones[:n_namesakes] for at in "ab"], columns=["clone", "institute"])
    matches = compare_namesakes(users, {"a": first, "b": second}, min_ibs=0.95)
    assert (matches["ibs"] < 0.95).all()
    assert matches.loc[matches["status"] != "confirmed", "clone"].tolist() == ["k1"]
    assert [clone for clone, _ in merge_files({"a": first, "b": second}, QcOptions()).warnings] == ["k1"]


def test_a_loop_in_the_pedigree_is_named_and_not_stored():
    links = [("A", "female_parent", "B"), ("B", "male_parent", "C"), ("C", "female_parent", "A")]
    links += [("A", "male_parent", "F"), ("D", "female_parent", "A"), ("D", "male_parent", "A")]
    records = pd.DataFrame(links, columns=["name", "attribute", "value"]).assign(institute="a")
    names = pd.DataFrame({"institute": "a", "name": list("ABCDF"), "clone": list("ABCDF")})
    _, pedigree, [(clone, message)] = passport_and_pedigree(records, names)
    assert pedigree.fillna("").to_numpy().tolist() == [["A", "", "F"], ["D", "A", "A"]]
    assert clone == "A" and "A from B, B from C, C from A" in message


def test_several_possible_fathers_are_no_father(tmp_path):
    rows = [
        "clone|mother|father|Cross Type",
        "a|m|x; y|open",
        "b|m|Pop 1|polycross",
        "c|m|Rosa, alta|",
        "Rosa, alta|||",
    ]
    records, _, doubts = read_germplasm(write(tmp_path, "pedigree", "\n".join(rows).replace("|", "\t") + "\n"))
    assert records.loc[records["attribute"] == "male_parent", "value"].tolist() == ["Rosa, alta"]
    assert "2 (a, b)" in doubts[0]


def test_a_trial_s_parents_fill_the_pedigree_and_one_encoding_serves_all_files(tmp_path):
    files = {
        "trials/2024/t.csv": 'clone,female_parent,male_parent,yield\nŘepa,M,F,3\nb,Řepa,"x,y",4\n',
        "germplasm/pedigree.csv": "clone,father\nŘepa,G\n",
        "genotypes/calls.vcf": writers.vcf(panel([[0], [1]], ["Řepa", "b"])).decode(),
        "genotypes/more.csv": "marker,Řepa,b\nx,0,2\n",
    }
    for name, text in files.items():
        write(tmp_path, f"landing/a/{name}", text.encode("cp1250"))
    write(tmp_path, "breedhouse.toml", '[institutes.a]\nencoding = "cp1250"\n')
    site = refreshed(Site.at(tmp_path), "pedigree")
    assert query(site, "FROM pedigree ORDER BY 1").fillna("").to_numpy().tolist() == [
        ["b", "Řepa", ""],
        ["Řepa", "M", "G"],
    ]
    assert set(query(site, "SELECT name FROM file_samples")["name"]) == {"Řepa", "b"}
    assert query(site, "FROM files")["message"].str.contains("cp1250, which gives Řepa").all()
