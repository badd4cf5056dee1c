"""Words, codes and strings in a pedigree give the right parents, or none and a doubt."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.formats.germplasm import read_germplasm
from breedhouse.identity.purdy import parse_pedigree
from breedhouse.trials.options import ColumnOptions
from tests.sites import write


def parents_in(records):
    wide = records[records["attribute"].str.endswith("_parent")].pivot(
        index="name", columns="attribute", values="value"
    )
    wide = wide.reindex(columns=["female_parent", "male_parent"]).astype("str").fillna("")
    return {name: tuple(own) for name, own in wide.iterrows()}


@pytest.fixture
def read(tmp_path):
    def parents(text, **columns):
        records, _, doubts = read_germplasm(write(tmp_path, "list.csv", text), columns=ColumnOptions(**columns))
        return parents_in(records), " ".join(doubts), set(records["name"])

    return parents


def test_codes_for_an_unknown_father_are_named_and_names_like_them_are_kept(read):
    codes = ["Unk.", "OP", "o.p", "-99", "0.00", "inconnu", "Polinización abierta", "Ada OP", "bulk", "N.D.", "??"]
    names = ["Opal", "TOP", "Unkel", "ND860", "Mixco", "000", "Selfridge"]
    rows = "".join(f"k{at},Ada,{father}\n" for at, father in enumerate(codes + names))
    found, doubts, clones = read(f"clone,dam,sire\n{rows}OP,,\nTotal,,\n")
    assert [found[f"k{at}"][1] for at in range(len(codes + names))] == [""] * len(codes) + names
    assert all(repr(code) in doubts for code in codes)
    assert not clones & {"OP", "Total"}


def test_selfing_gives_one_parent_twice(read):
    found = read("clone,dam,sire,cross_type\na,P,self,\nb,Autofecundação,Q,\nc,R,,self\nd,R,,open\n")[0]
    assert found == {"a": ("P", "P"), "b": ("Q", "Q"), "c": ("R", "R"), "d": ("R", "")}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("id,P1,P2\nk,A,B\n", {}),
        ("line,Seed Parent,Pollen donor\nk,A,B\n", {}),
        ("clone,ovule,dust\nk,A,B\n", {"female_parent": "ovule", "male_parent": "dust"}),
        ("id,name,mother_id,father_id\n1,A,0,0\n2,B,0,0\n3,k,1,2\n", {}),
        ("clone,Genealogia\nk,A x B\n", {}),
    ],
)
def test_other_headers_give_the_parents(read, text, columns):
    assert read(text, **columns)[0] == {"k": ("A", "B")}


def test_strings_give_each_cross_and_a_slash_in_a_name_gives_none(read):
    rows = ["a,P/3*Q", "b,P/Q//R/3/S", "c,(P x Q) x R", "d,TMS98/0505/Q", "e,TMS97/2205", "f,P/Q/R", "g,P/unknown"]
    found, doubts, _ = read("\n".join(["clone,pedigree", *rows]))
    assert found == {
        **{"a": ("P/2*Q", "Q"), "P/2*Q": ("P/Q", "Q"), "P/Q": ("P", "Q")},
        **{"b": ("P/Q//R", "S"), "P/Q//R": ("P/Q", "R"), "c": ("P x Q", "R"), "P x Q": ("P", "Q")},
        **{"d": ("TMS98/0505", "Q"), "g": ("P", "")},
    }
    assert "without a clear cross: 2 (TMS97/2205, P/Q/R)" in doubts


def purdy(tree):
    """The string, and the order of its last cross."""
    if isinstance(tree, str):
        return tree, 0
    (female, first), (male, second) = map(purdy, tree)
    order = max(first, second) + 1
    return female + {1: "/", 2: "//"}.get(order, f"/{order}/") + male, order


TREES = st.recursive(st.sampled_from(["Ada", "BR 12", "C-3"]), lambda tree: st.tuples(tree, tree), max_leaves=8)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(TREES, TREES)
def test_any_tree_comes_back_from_its_string(female, male):
    parents, crosses = parse_pedigree(purdy((female, male))[0])

    def tree(name):
        return tuple(map(tree, crosses[name])) if name in crosses else name

    assert tuple(map(tree, parents)) == (female, male)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("Ab12/*x ()", max_size=14))
def test_no_string_makes_a_cross_its_own_parent(text):
    _, crosses = parse_pedigree(text) or (None, {})
    assert all(name not in parents for name, parents in crosses.items())


def test_a_trial_sheet_s_parents_are_no_traits_but_its_counts_of_flowers_are(land):
    sheet = "rep,clone,female,male,kg\n1,h,11,{},5\n2,h,11,{},6\n1,g,12,{},7\n2,g,12,{},8\n"
    found = land(sheet.format(21, 21, "UNK", "UNK"))
    assert parents_in(found.files["plots.csv"].parents) == {"h": ("11", "21"), "g": ("12", "")}
    assert set(found.observations["trait"]) == {"kg"}
    assert "male" in set(land(sheet.format(3, 5, 8, 2)).observations["trait"])
