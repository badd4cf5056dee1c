"""The browser's ranking against the warehouse's, on the demo and on random inputs."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.selection.culling import PLOT_MEAN
from breedhouse.selection.index import by_trait, index_terms, not_on_offer, responses, selection_index
from breedhouse.selection.options import IndexOptions
from breedhouse_resources.site import Site
from tests.browser import opened, with_modules
from tests.explore.redrawing import redraw
from tests.sites import query

pytestmark = pytest.mark.slow

OTHER_INDEX = """
[selection]
model = "gblup"
[indices.tasty]
weights = { hcn = -2, dry_matter = 1 }
at_most = { cooking_time = 30 }
institutes = "highland"
"""
TRAITS = ["a", "b", "c", "d"]
RANK = """given => {
    const { traits, correlations, index, members, nClones } = JSON.parse(given);
    const sources = new Map(traits.map((own) => [own.trait, own]));
    const ranking = rankClones(nClones, sources, correlations, {
        weights: new Map(Object.entries(index.weights)),
        atLeast: new Map(Object.entries(index.at_least)),
        atMost: new Map(Object.entries(index.at_most)),
        minReliability: index.min_reliability,
        pools: [{ reason: "not in the field", members: new Set(members) }],
    });
    const row = (at) => ({
        at, left_out: ranking.reasons(at), caution: ranking.caution(at), reliability: ranking.reliability(at),
    });
    return JSON.stringify({
        ranked: ranking.ranked,
        rows: [...ranking.ranked, ...ranking.leftOut].sort((a, b) => a - b).map(row),
        responses: traits.map((own) => indexResponse(ranking, own)),
    });
}"""


@pytest.fixture(scope="module")
def bench(demo_site, tmp_path_factory):
    """The demo under `gblup`, with a second index that keeps to one institute and has a limit on plot means."""
    site = Site.at(shutil.copytree(demo_site.root, tmp_path_factory.mktemp("sliders") / "demo", symlinks=True))
    site.settings_file.write_text(site.settings_file.read_text() + OTHER_INDEX)
    redraw(site, "rank_by_index", pages=["index"])
    with opened(site) as bench:
        bench.open("index")
        yield bench


@pytest.mark.parametrize(("name", "training"), [("table_cassava", "joint"), ("tasty", "coast")])
def test_the_ranks_and_responses_are_the_warehouses(bench, name, training):
    page = bench.open("index", index_name=name, training=training)
    where = f"index_name = '{name}' and training = '{training}'"
    truth = query(bench.site, f"from selection_index where {where} order by rank nulls last, clone")
    shown = bench.csv("ranking")
    assert shown["clone"].tolist() == truth["clone"].tolist()
    np.testing.assert_array_equal(shown["rank"], truth["rank"].astype(float))
    for column in ("left_out", "same_as"):
        assert shown[column].astype("str").fillna("").tolist() == truth[column].astype("str").fillna("").tolist()
    np.testing.assert_allclose(shown[["index", "reliability"]], truth[["value", "reliability"]], atol=1e-6)
    for row in query(bench.site, f"from index_response where {where}").itertuples():
        said = page.locator(f'[data-trait="{row.trait}"] output').text_content()
        numbers = [float(number) for number in re.findall(r"-?[0-9.]+", said)]
        assert numbers == pytest.approx([row.response, row.response_in_sds], abs=0.006)


def test_a_slider_moves_by_keyboard_and_its_address_keeps_it(bench):
    page = bench.open("index", training="joint")
    first = bench.rows("ranking")["clone"].tolist()
    page.get_by_role("slider", name="Weight of root_yield").press("Home")
    page.get_by_label("hcn at most").fill("")
    bench.drawn()
    moved = bench.rows("ranking")["clone"].tolist()
    assert not set(first[:5]) & set(moved)
    page.wait_for_url(re.compile("at_most.hcn=none"))
    page.reload()
    assert bench.drawn().locator(".toml").text_content().count("root_yield = -3") == 1
    assert bench.rows("ranking")["clone"].tolist() == moved
    page.get_by_label("dry_matter at least").fill("40")
    page.get_by_label("dry_matter at most").fill("30")
    assert "no clone could pass" in bench.drawn().locator(".index-summary").text_content()
    assert page.locator(".toml").text_content() == ""
    page.get_by_role("button", name="Reset").click()
    bench.drawn()
    assert bench.rows("ranking")["clone"].tolist() == first


def random_scores(rng, clones):
    """With gaps, ties, unranked clones, and values that lie on a limit. Trait `d` has only plot means."""
    rows = pd.MultiIndex.from_product([TRAITS, clones], names=["trait", "clone"]).to_frame(index=False)
    n = len(rows)
    rows["breeding_value"] = rng.integers(-2, 3, n) / 3 + rng.normal(0, 1e-14, n)
    rows["clone_value"] = rows["breeding_value"]
    rows["predicted"] = rng.integers(0, 10, n).astype(float)
    rows["breeding_reliability"] = np.where(rng.random(n) < 0.05, np.nan, rng.uniform(-0.1, 1, n))
    rows["parent_rank"] = np.where(rng.random(n) < 0.25, np.nan, 1)
    rows["fails_validation"] = rng.random(n) < 0.2
    rows["caution"] = rng.choice(np.array([None, "One.", "Two."], object), n)
    rows = rows.assign(institute="x")[rng.random(n) > 0.08]
    return pd.concat([rows[rows["trait"] != "d"], rows.loc[rows["trait"] == "d", ["trait", "clone", "predicted"]]])


def for_the_browser(scores, sources, clones):
    for trait in TRAITS:
        own = scores[scores["trait"] == trait].set_index("clone").reindex(clones)
        codes, cautions = own["caution"].factorize()
        columns = {"value": "breeding_value", "reliability": "breeding_reliability", "predicted": "predicted"}
        yield {name: own[column].tolist() for name, column in columns.items()} | {
            "trait": trait,
            "model": sources["model"].get(trait, PLOT_MEAN),
            "sd_genetic": sources["sd_genetic"].get(trait),
            "is_ranked": own["parent_rank"].notna().tolist(),
            "fails_validation": own["fails_validation"].eq(True).tolist(),
            "caution": codes.tolist(),
            "cautions": list(cautions),
        }


@settings(max_examples=20)
@given(
    seed=st.integers(0, 999),
    weights=st.dictionaries(st.sampled_from("abc"), st.sampled_from([-1.5, 0, 1, 2e6]), min_size=1).filter(
        lambda w: any(w.values())
    ),
    at_least=st.dictionaries(st.sampled_from(TRAITS), st.sampled_from([1, 2.5]), max_size=1),
    at_most=st.dictionaries(st.sampled_from(TRAITS), st.sampled_from([7, 8.5]), max_size=2),
    min_reliability=st.sampled_from([0, 0.3]),
)
def test_any_index_ranks_as_in_python(bench, seed, **options):
    rng = np.random.default_rng(seed)
    index = IndexOptions(**options)
    clones = pd.Index([f"c{number:02}" for number in range(40)])
    scores = random_scores(rng, clones)
    sources = pd.DataFrame({"model": "merit", "model_training": "x", "sd_genetic": [1, 0.5, 1.7]}, TRAITS[:3])
    correlations = pd.DataFrame(
        {"trait_a": list("aab"), "trait_b": list("bcc"), "genetic": [0.9, 0.8, rng.uniform(-1, 1)]}
    )
    correlations["residual"] = [np.nan, *rng.uniform(-1, 1, 2)]
    members = np.flatnonzero(rng.random(len(clones)) < 0.8)
    unavailable = not_on_offer(index, clones, members=(), in_field=clones[members])
    truth = selection_index(index, index_terms(index, sources, "x"), scores, correlations, unavailable)
    inputs = {
        "traits": list(for_the_browser(scores, sources, clones)),
        "correlations": correlations.to_dict("records"),
        "index": index.model_dump(),
        "members": members.tolist(),
        "nClones": len(clones),
    }
    found = json.loads(
        with_modules(bench.page, "index/ranking.js").evaluate(RANK, json.dumps(inputs).replace("NaN", "null"))
    )
    rows = pd.DataFrame(found["rows"])
    assert clones[found["ranked"]].tolist() == truth["rank"].dropna().sort_values().index.tolist()
    assert clones[rows["at"]].tolist() == truth.index.tolist()
    for column in ("left_out", "caution"):
        letters = [frame[column].fillna("").map(sorted).tolist() for frame in (rows, truth)]  # In any order of traits.
        assert letters[0] == letters[1]
    np.testing.assert_allclose(rows["reliability"].astype(float), truth["reliability"], atol=1e-9)
    values = by_trait(scores, "breeding_value")[sources.index]
    response = responses(truth[truth.index.isin(clones[members])], values, sources["sd_genetic"])["response"]
    np.testing.assert_allclose(np.array(found["responses"], float), response.reindex(TRAITS), atol=1e-9)
