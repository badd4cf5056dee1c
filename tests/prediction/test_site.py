"""The steps and pages, on small sites."""

from dataclasses import replace

import numpy as np
import pytest

from breedhouse.reports.html import page_html
from breedhouse.reports.pages import associations, exchange, trust
from breedhouse_orchestration.demo.site import TRAITS
from breedhouse_warehouse.declare import relation
from tests.sites import GBLUP_ONLY, query, refreshed, run_steps, simulated_site, value
from tests.stored_pages import unpacked

pytestmark = pytest.mark.slow

TABLES = ("cv_summary", "associations", "exchange_list", "model_comparisons")
KFOLD = '[validation]\nschemes = ["kfold"]\n'


def with_genotypes(programme, change):
    plots = programme.plots.drop(columns=["dry_matter", "root_yield"])
    return replace(programme, plots=plots, genotypes={n: change(n, g) for n, g in programme.genotypes.items()})


CHART = '"$block":"Chart"'


class Published:
    """What a page reads through, so that one page can be drawn without the tables of all the others."""

    def __init__(self, site):
        self.site = site

    def read(self, table, *columns, **where):
        rows = query(self.site, f"from {table}")
        rows = rows.astype({c.name: float for c in relation(table).columns if c.type == "DOUBLE"})
        for column, wanted in where.items():
            rows = rows[rows[column] == wanted]
        return rows[list(columns or rows.columns)].reset_index(drop=True)

    def distinct(self, table, *columns, **where):
        return self.read(table, *columns, **where).drop_duplicates()


def pages(site):
    return {
        page.name: unpacked(page_html(list(page.build(Published(site)))))
        for page in (trust.PAGE, exchange.PAGE, associations.PAGE)
    }


def notes(site):
    return " ".join(query(site, "select subject || ': ' || message as text from notes")["text"])


@pytest.fixture(scope="module")
def whole(tmp_path_factory, programme):
    one_trait = with_genotypes(programme, lambda _, genotypes: genotypes)
    return refreshed(
        simulated_site(tmp_path_factory.mktemp("whole"), one_trait, TRAITS + "[validation]\nfolds = 5\n"), *TABLES
    )


def test_every_kind_is_tested_on_the_same_folds_and_phenotypes(whole):
    kinds = value(whole, "select count(distinct model) from models")
    counts = query(whole, "select count(*) n from cv_predictions group by training, scheme, fold, clone, phenotype")
    assert set(counts["n"]) == {kinds + 1} != {2}  # With merit.
    abilities = query(whole, "from cv_summary where scheme = 'kfold' and model = 'gblup'")["predictive_ability"]
    assert len(abilities) == 3
    assert (abilities > 0.2).all()


def test_the_summary_can_be_recomputed_from_the_predictions(whole):
    sql = """
        select avg(r) as again, any_value(predictive_ability) as stored from cv_institutes join (
            select trait, model, training, scheme, institute, fold,
                if(stddev(gebv) = 0, 0, corr(gebv, phenotype)) as r
            from cv_predictions group by all having count(*) > 2
        ) using (trait, model, training, scheme, institute) group by trait, model, training, scheme, institute
    """
    both = query(whole, sql)
    assert both["again"].to_numpy() == pytest.approx(both["stored"].to_numpy())


def test_the_haplotype_model_has_a_predictor_per_block_and_scores_every_clone(whole):
    sql = "from models m join ld_block_summary b on training = panel where model = 'haplotype'"
    assert value(whole, f"select count(*) {sql} and m.n_markers = b.n_blocks") == 3
    assert value(whole, "select count(*) from gebv where model = 'haplotype'") == 3 * 120
    assert query(whole, "from accuracy_recovered where model = 'haplotype'")["model_size"].between(0.1, 0.5).all()


def test_the_exchange_list_starts_with_the_sweetest_foreign_clone(whole):
    offered = query(whole, "from exchange_list where model = 'gblup' and training = 'coast' order by rank")
    sql = "select clone from gebv where model = 'gblup' and training = 'coast' and institute = 'highland' order by gebv"
    assert offered["clone"].tolist() == query(whole, sql)["clone"].tolist()[:20]


def test_the_pages_are_drawn(whole):
    drawn = pages(whole)
    assert "Clones without plots are ranked" in drawn["trust"]
    assert [drawn[name].count(CHART) for name in ("trust", "exchange", "associations")] == [5, 7, 4]


def test_the_trust_page_is_drawn_from_rows_that_do_not_say_whether_variances_were_refitted(whole, monkeypatch):
    read = Published.read

    def older(self, table, *columns, **where):
        rows = read(self, table, *columns, **where)
        return rows.assign(refits_variances=rows["model"].map({"gblup": False})) if table == "cv_summary" else rows

    assert "variances of the whole fit" not in page_html(list(trust.build(Published(whole))))
    monkeypatch.setattr(Published, "read", older)
    assert "variances of the whole fit" in page_html(list(trust.build(Published(whole))))


def test_without_positions_only_blocks_and_haplotypes_are_missing(tmp_path, programme):
    unplaced = with_genotypes(
        programme,
        lambda _, g: replace(g, markers=g.markers.assign(marker="tag" + g.markers.index.astype(str), chrom="0", pos=0)),
    )
    site = simulated_site(
        tmp_path, replace(unplaced, genotypes={"coast": unplaced.genotypes["coast"]}), TRAITS + KFOLD + "folds = 3\n"
    )
    run_steps(site, *TABLES)
    assert "hcn (haplotype): The panel has no LD blocks: its markers have no positions." in notes(site)
    assert value(site, "select count(*) from ld_blocks") == 0
    assert value(site, "select count(*) from cv_summary where model = 'gblup' and scheme = 'kfold'") == 1
    assert pages(site)["associations"].count(CHART) == 2


def test_too_few_shared_markers_and_too_many_folds_are_said(tmp_path, programme):
    halves = with_genotypes(
        programme, lambda n, g: g.take(markers=(g.markers["chrom"] != "13"[n == "coast"]).to_numpy())
    )
    site = refreshed(simulated_site(tmp_path, halves, GBLUP_ONLY + KFOLD + "folds = 40\n"), *TABLES)
    assert "and 200 are needed" in notes(site)
    assert "hcn (kfold): 40 folds need 120 distinct genotypes" in notes(site)
    assert value(site, "select count(*) from exchange_list") == 0
    assert "could not be cross-validated" in pages(site)["trust"]


def test_one_unreplicated_trial_of_noise_is_said_to_be_worthless(tmp_path, programme):
    plots = programme.plots.query("season == '2021' and rep == 1").drop(columns=["hcn", "dry_matter", "root_yield"])
    plots["noise"] = np.where(plots["institute"] == "coast", np.random.default_rng(0).normal(size=len(plots)), 3)
    site = refreshed(simulated_site(tmp_path, replace(programme, plots=plots), KFOLD), *TABLES)
    assert "no better than chance at coast" in pages(site)["trust"]
    assert value(site, "select count(accuracy) from cv_summary") == 0


def test_gblup_alone_does_not_wait_for_ld_blocks(site):
    assert not [step for step in run_steps(site, "gebv") if "ld_blocks" in step]


def test_past_the_size_limit_the_dense_models_are_skipped_and_the_note_has_the_remedy(tmp_path, programme):
    one_trait = with_genotypes(programme, lambda _, genotypes: genotypes)
    site = refreshed(simulated_site(tmp_path, one_trait, f"{GBLUP_ONLY}max_clones = 10\n"), "models")
    assert value(site, "select count(*) from models") == 0
    assert "raise `max_clones` under [model]" in notes(site)
