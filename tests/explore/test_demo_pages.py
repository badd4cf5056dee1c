"""The pages of clones and trials on the demo, against SQL."""

import numpy as np
import pandas as pd
import pytest

from tests.browser import with_modules
from tests.sites import query, value

pytestmark = pytest.mark.slow

CLOSE = {"rtol": 1e-3, "atol": 2e-3}
TRIAL = "institute = 'coast' and trial = '2023-coast-PYT' and trait = 'hcn'"


def marks(bench, title):
    """The rows of each mark of the chart with that title, and where they are drawn."""
    figure = bench.page.locator("figure", has=bench.page.get_by_role("heading", name=title))
    figure.scroll_into_view_if_needed()
    bench.page.wait_for_function("figure => figure.dataset.state === 'drawn'", arg=figure.element_handle())
    script = """figure => figure.view.scenegraph().root.items[0].items.filter(mark => mark.role === "mark")
        .map(mark => mark.items.map(item => ({...item.datum, x: item.x, y: item.y})))"""
    return [pd.DataFrame(rows) for rows in figure.evaluate(script)]


def test_a_clone_has_its_values_against_its_checks_its_family_and_its_crosses(bench):
    site = bench.site
    parents = "select female from crossing_sheet where female in (select female_parent from pedigree) order by 1"
    clone = value(site, f"({parents}) union all (select female from crossing_sheet order by 1) limit 1")
    bench.open("clone", name=clone)
    truth = query(
        site,
        """select m.trait, m.predicted, m.predicted + 1.96 * sqrt(m.clone_pev) as highest_likely, m.variety_rank,
            m.breeding_value, m.clone_value - avg(c.clone_value) as over_checks
        from merit m join clones using (clone) join check_clones k on k.institute = clones.institute
        join merit c on (c.clone, c.trait, c.training) = (k.clone, m.trait, m.training)
        where m.clone = ? and m.is_recommended
        group by m.trait, m.predicted, m.clone_pev, m.variety_rank, m.breeding_value, m.clone_value""",
        clone,
    ).set_index("trait")
    shown = bench.csv("values").set_index("trait")
    np.testing.assert_allclose(shown.loc[truth.index, truth.columns], truth, **CLOSE)
    dots = marks(bench, "against the checks")[-1].query("`as` == 'variety'").set_index("trait")
    sd = value(site, "select sd_genetic from trait_sources where trait = 'hcn' and training = 'joint'")
    assert dots.loc["hcn (lower is better)", "_at"] == pytest.approx(-truth.loc["hcn", "over_checks"] / sd, abs=1e-3)

    ranks = query(site, "select training, rank from selection_index where clone = ? order by 1", clone)
    np.testing.assert_array_equal(bench.csv("indices").sort_values("training")["rank"], ranks["rank"].astype(float))
    assert len(bench.csv("crosses")) == value(
        site, "select count(*) from crossing_sheet where ? in (female, male)", clone
    )
    place = query(
        site, "select score from pca_scores where panel = 'joint' and axis < 3 and clone = ? order by axis", clone
    )
    own = marks(bench, "PCA")[-1].set_index("clone").loc[clone]
    np.testing.assert_allclose(own[["pc1", "pc2"]].astype(float), place["score"], **CLOSE)


def test_pedigree_progeny_and_cautions(bench):
    child, parent = query(
        bench.site, "select clone, parent from pedigree_checks where status = 'rejected' order by 1"
    ).iloc[0]
    page = bench.open("clone", name=child)
    cautions = query(bench.site, "select distinct caution from merit where clone = ? and is_recommended", child)
    shown = page.locator("#view .caution").all_text_contents()[: len(cautions)]
    assert "DNA rejects" in shown[0]
    assert all(any(text.endswith(caution) for text in shown) for caution in cautions["caution"])
    page.locator(".pedigree div", has_text="DNA rejects it").get_by_role("link", name=parent).first.click()
    bench.drawn()
    progeny = query(bench.site, "select clone from pedigree where ? in (female_parent, male_parent) order by 1", parent)
    assert bench.csv("progeny")["clone"].tolist() == progeny["clone"].tolist()


def test_a_clones_means_and_plots_by_trial(bench):
    page = bench.open("clone", name="SIM-COA-0001", trait="hcn")
    truth = query(
        bench.site,
        """select trial, any_value(m.mean) as adjusted_mean, any_value(m.mean) - avg(c.mean) as over_checks
        from trial_means m join (from trial_means join check_clones using (institute, clone)) c using (trial, trait)
        where m.clone = 'SIM-COA-0001' and trait = 'hcn' group by 1 order by 1""",
    ).set_index("trial")
    np.testing.assert_allclose(bench.csv("means").set_index("trial").sort_index()[truth.columns], truth, **CLOSE)
    page.get_by_role("button", name="Show its plots").click()
    plots = query(
        bench.site, "select value from observations where clone = 'SIM-COA-0001' and trait = 'hcn' order by trial, line"
    )
    np.testing.assert_allclose(bench.csv("plots").sort_values(["trial", "line"])["value"], plots["value"], **CLOSE)


def test_clones_side_by_side(bench):
    page = bench.open("compare", name="SIM-COA-0001", trait="hcn")
    page.get_by_role("combobox", name="Add a clone").fill("sim coa 0002")
    page.keyboard.press("Enter")
    page.locator(".side-by-side thead th").nth(1).wait_for()
    bench.drawn()
    pair = "clone in ('SIM-COA-0001', 'SIM-COA-0002') and trait = 'hcn'"
    truth = query(bench.site, f"select predicted from merit where {pair} and is_recommended order by clone")[
        "predicted"
    ]
    cells = page.locator(".side-by-side tr", has=page.get_by_role("rowheader", name="hcn")).locator("b")
    np.testing.assert_allclose([float(text) for text in cells.all_text_contents()], truth, atol=0.006)
    means = (
        query(bench.site, f"from trial_means where {pair}")
        .pivot(index="trial", columns="clone", values="mean")
        .dropna()
    )
    difference = means["SIM-COA-0002"] - means["SIM-COA-0001"]
    [row] = bench.csv("head_to_head").itertuples()
    assert (row.shared_trials, row.higher_in) == (len(means), (difference > 0).sum())
    assert row.mean_difference == pytest.approx(difference.mean(), abs=1e-3)


def test_the_list_of_trials_begins_with_the_worst_and_leads_to_its_trait(bench):
    page = bench.open("trials")
    trials = bench.csv("all_trials")
    assert len(trials) == value(
        bench.site, "select count(distinct (institute, season, trial, location)) from trial_analysis"
    )
    unsound = "select count(distinct (trial, location)) from trial_analysis where verdict != 'sound'"
    assert (trials["n_traits_not_sound"] > 0).sum() == value(bench.site, unsound)
    n_bad = value(bench.site, f"{unsound} and (trait in ('root_yield', 'hcn') or verdict = 'suspect')")
    assert (trials["verdict"] != "sound").tolist() == [True] * n_bad + [False] * (len(trials) - n_bad)
    bench.listing("all_trials").get_by_role("link").first.click()
    bench.drawn()
    assert page.locator("h1").text_content() == trials["trial"][0]
    assert page.locator(".tiles b").all_text_contents()[:2] == [trials["verdict"][0], f"{trials['h2'][0]:.2f}"]


def test_a_trial_has_its_field_and_its_entries_best_first(bench):
    bench.open("trial", institute="coast", name="2023-coast-PYT", trait="hcn")
    plots = query(bench.site, f'select "row"::int as y, col::int as x, clone, value from plot_residuals where {TRIAL}')
    drawn = marks(bench, "The field")[0]
    drawn[["x", "y"]] = drawn[["x", "y"]].rank(method="dense").astype(int)
    both = plots.merge(drawn, on=["x", "y", "clone"])
    assert len(both) == len(plots) == len(drawn)
    np.testing.assert_allclose(both["value_x"], both["value_y"], **CLOSE)
    bench.choose("map", "residuals")
    residuals = query(bench.site, f"select scaled_residual from plot_residuals where {TRIAL} order by 1")
    drawn = marks(bench, "The field")[0]["scaled_residual"].sort_values()
    np.testing.assert_allclose(drawn, residuals["scaled_residual"], atol=0.006)
    truth = query(
        bench.site,
        f"select clone, mean, clone in (select clone from check_clones) as is_check from trial_means where {TRIAL}",
    )
    entries = bench.csv("entries")
    truth = truth.set_index("clone").loc[entries["clone"]]
    assert entries["adjusted_mean"].is_monotonic_increasing
    np.testing.assert_allclose(entries["over_checks"], truth["mean"] - truth["mean"][truth["is_check"]].mean(), **CLOSE)


@pytest.mark.parametrize(
    ("labels", "axis"),
    [
        (["10", "7", "8"], ["7", "8", "9", "10"]),
        (["2", "6", "4"], ["2", "4", "6"]),
        (["1", "900"], ["1", "900"]),
        (["R10", "R9"], ["R9", "R10"]),
        (["AA", "Z", "B"], ["B", "Z", "AA"]),
        (["3"], ["3"]),
    ],
)
def test_rows_and_columns_keep_the_order_of_the_field(bench, labels, axis):
    if not bench.page.url.startswith(bench.url):
        bench.open("terms")
    assert with_modules(bench.page, "trials/layout.js").evaluate("labels => axisLabels(labels)", labels) == axis


def test_the_sliders_begin_at_the_warehouses_ranks(bench):
    bench.open("index", training="coast")
    truth = query(bench.site, "from selection_index where training = 'coast' order by rank nulls last, clone")
    shown = bench.csv("ranking")
    assert shown["clone"].tolist() == truth["clone"].tolist()
    for column in ("left_out", "caution"):
        assert shown[column].notna().tolist() == truth[column].notna().tolist()
    np.testing.assert_array_equal(shown["rank"], truth["rank"].astype(float))
