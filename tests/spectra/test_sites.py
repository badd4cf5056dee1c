"""From landed scans to predictions."""

import numpy as np
import pandas as pd
import pytest

from breedhouse_resources.site import Site
from tests.sites import page_of, query, refreshed, run_steps, shared, value, write
from tests.spectra.labs import NM, QUICK, as_csv, lab
from tests.stored_pages import unpacked

pytestmark = pytest.mark.slow

TABLES = ("nirs_predictions", "nirs_instruments", "spectral_pca")
SCANS = "landing/lab/spectra/2021/"


def lab_site(folder, settings=QUICK + 'targets = ["dry_matter"]\n'):
    """Two trials of which all plots are scanned, and the last ten not measured."""
    plots, ids, spectra = lab()
    plots = plots.astype({"dry_matter": object})
    plots.loc[plots.index[-10:], ["cooking_time", "dry_matter"]] = ""
    write(folder, "breedhouse.toml", settings)
    write(folder, "landing/lab/trials/2021/plots.csv", plots.to_csv(index=False))
    write(folder, SCANS + "scans.csv", as_csv(ids[["trial", "plot"]].assign(instrument="QST"), spectra))
    return Site.at(folder), ids, spectra


def notes(site, step):
    return " ".join(query(site, "SELECT subject || ': ' || message FROM notes WHERE step = ?", step).iloc[:, 0])


@pytest.mark.parametrize("algorithm", ["time", "knn"])
def test_order_and_unit_do_not_change_a_prediction_and_new_scans_retrain_nothing(tmp_path, algorithm):
    site, _, spectra = lab_site(tmp_path, QUICK + f'targets = ["dry_matter"]\nalgorithms = "{algorithm}"\n')
    run_steps(site, *TABLES)
    ids = {"instrument": "QST", "sample": [f"root {i}" for i in range(12)]}
    for unit, headers in (("nm", NM), ("cm", (1e7 / NM).round(1))):
        for order in (1, -1):
            write(site, f"{SCANS}{unit}{order}.csv", as_csv(ids, spectra[:24:2, ::order], headers[::order]))
    write(site, "landing/lab/trials/2022/yield.csv", "trial,plot,clone,root_yield\nY,1,C1,20\n")
    ran = run_steps(site, *TABLES)
    assert "predict_nirs QST" in ran and "train_nirs QST" not in ran
    found = query(site, "FROM nirs_predictions WHERE sample LIKE 'root%'")
    assert len(found) == 4 * 12 * 3 and not found["is_training"].any()
    outputs = found.groupby(["target", "sample"])[["predicted_class", "predicted_value", "probability", "distance"]]
    assert (outputs.nunique(dropna=False) == 1).all().all()


def test_bad_input_is_set_aside_with_its_cause_and_the_rest_goes_on(tmp_path):
    site, ids, spectra = lab_site(tmp_path)
    odd = np.array([0 * NM, np.minimum(spectra[0], 1), spectra[0], spectra[0] + 0.2 * np.sin(NM / 70)])
    names = {"instrument": "QST", "trial": "T0", "plot": [1, 2, 999, None], "sample": list("abcd")}
    write(site, SCANS + "odd.csv", as_csv(pd.DataFrame(names).astype({"plot": "Int64"}), odd))
    write(site, SCANS + "short.csv", as_csv({"instrument": "QST", "sample": ["s"]}, spectra[:1, :30], NM[:30]))
    write(site, SCANS + "unnamed.csv", as_csv({"sample": ["u"]}, spectra[:1, :30], NM[:30]))
    write(site, SCANS + "broken.csv", "plot,weight\n1,2\n")
    second = ids[ids["trial"] == "T0"][["trial", "clone", "rep"]].assign(instrument="bench|top")
    write(site, "landing/lab/spectra/no_season.csv", as_csv(second, spectra[second.index, 20:], NM[20:]))
    run_steps(site, *TABLES, "clones")

    assert "8 or more bands" in value(site, "SELECT message FROM files WHERE status = 'refused'")
    problems = query(site, "SELECT problem FROM spectra WHERE problem IS NOT NULL ORDER BY line")["problem"]
    assert [p[:18] for p in problems] == ["it is flat: all ba", "it is saturated: 1", "no trial sheet has"]
    assert "short.csv: Its scans are not predicted" in notes(site, "predict_nirs")
    assert "400-1415 nm, 30 bands: None of its scans has a reference value" in notes(site, "train_nirs")
    predicted = query(site, "FROM nirs_predictions WHERE instrument = 'QST' AND target = 'cooked_30'")
    assert (len(predicted), predicted["is_training"].sum()) == (241, 230)
    assert predicted.query("is_outside")["sample"].tolist() == ["d"]
    assert value(site, "SELECT count(*) FROM observations") == 2 * 230
    assert value(site, "SELECT count(*) FROM nirs_clones JOIN clones USING (clone) WHERE instrument = 'QST'") == 3 * 60
    assert value(site, "SELECT count(*) FROM spectral_heritability WHERE instrument = 'QST'") == 2 * len(NM)
    assert query(site, "SELECT sum(share) AS s FROM nirs_class_shares GROUP BY trial")["s"].round(9).tolist() == [1, 1]
    assert query(site, "FROM nirs_instruments")["n_plots"].tolist() == [120, 120, 120]
    assert "published (optimistic)" in unpacked(page_of(site, "nirs"))
    assert "it is saturated" in unpacked(page_of(site, "spectra"))


def test_a_site_whose_only_scans_are_unusable(tmp_path):
    write(tmp_path, "breedhouse.toml", "")
    write(tmp_path, SCANS + "flat.csv", as_csv({"plot": [1], "clone": "A"}, 0 * NM[None]))
    write(tmp_path, "landing/other/spectra/empty.csv", "")
    site = refreshed(Site.at(tmp_path), *TABLES)
    assert value(site, "SELECT count(*) FROM nirs_models") == 0 and "it is flat" in notes(site, "check_scans")
    assert "it is flat" in unpacked(page_of(site, "spectra")) and not page_of(site, "nirs")


REAL = """
[nirs]
targets = ["dry_matter", "carotenoids", "varieties"]
repeats = 1
pretreatments = ["none", "msc", "snv"]

[traits.dry_matter]
columns = ["DMC.oven", "DMLAB"]

[traits.carotenoids]
columns = ["TCC", "TCCLAB"]
"""


def test_real_spectra_predict_dry_matter_carotenoids_and_variety(tmp_path):
    write(tmp_path, "breedhouse.toml", REAL)
    for name in ("cassava-nir/ikeogu.2017.csv.gz", "cassava-nir/C16M66.xlsx", "cassava-ftir/cassavaPPD.csv.gz"):
        write(tmp_path, "landing/" + name.replace("/", "/spectra/"), shared("spectra", name).read_bytes())
    site = refreshed(Site.at(tmp_path), "nirs_predictions")
    models = query(site, "SELECT target, score, n_plots, n_clones FROM nirs_models").set_index("target")
    assert models["n_plots"].to_dict() == {"dry_matter": 239, "carotenoids": 238, "varieties": 80}
    assert (models["score"] > 0.75).all() and models["n_clones"]["dry_matter"] == 173
    assert value(site, "SELECT count(*) FROM nirs_predictions") == 2 * 242 + 80
    assert "134 plots have a scan that another has too" in notes(
        site, "train_nirs"
    )  # One file repeats part of another.


def test_tissue_samples_find_their_plot_and_its_cooking_in_any_sheet(tmp_path):
    write(tmp_path, "breedhouse.toml", "")
    download = "studyYear,studyName,germplasmName,observationUnitName,replicate,plotNumber,root_yield\n"
    download += "2021,AYT,Ana,AYT_101,1,101,20\n2021,AYT,Bia,AYT_102,1,102,21\n2021,AYT,Cid,AYT_103,1,103,\n"
    write(tmp_path, "landing/lab/trials/download.csv", download)
    write(tmp_path, "landing/lab/trials/2021/kitchen.csv", "plot_name,Cook20,Cook30\nAYT_101,0,1\nAYT_102,0,0\n")
    names = {"sample_name": [f"AYT_{plot}_plant_1_root{root}" for plot in (101, 102, 103) for root in (1, 2)]}
    write(tmp_path, "landing/lab/spectra/upload.csv", as_csv(names, lab(n_clones=2)[2][:6]))
    site = refreshed(Site.at(tmp_path), "spectra")
    found = """SELECT DISTINCT season, trial, plot, clone, coalesce(class, '') FROM spectra LEFT JOIN
        (FROM nirs_references WHERE target = 'cooked_30') USING (season, trial, sample) ORDER BY plot"""
    assert query(site, found).to_numpy().tolist() == [
        ["2021", "AYT", "101", "Ana", "cooked"],
        ["2021", "AYT", "102", "Bia", "uncooked"],
        ["2021", "AYT", "103", "Cid", ""],
    ]


def test_a_clone_under_an_alias_and_a_genetic_duplicate_count_as_one_clone(tmp_path):
    site, ids, spectra = lab_site(tmp_path)
    dosages = np.random.default_rng(0).binomial(2, 0.4, (12, 100))
    dosages[1] = dosages[0]
    calls = pd.DataFrame(dosages, pd.Index([f"C{number}" for number in range(12)], name="clone")).add_prefix("m")
    write(site, "landing/lab/genotypes/dosages.csv", calls.to_csv())
    write(site, "landing/lab/germplasm/names.csv", "clone,alias\nC20,Manteiga\n")
    others = {"instrument": "QST", "trial": "X", "clone": ["manteiga", "new"], "dry_matter": [30, 35]}
    write(site, SCANS + "others.csv", as_csv(others, spectra[ids["clone"] == "C20"][:2] * 1.02))
    refreshed(site, "nirs_models")
    assert value(site, "SELECT n_clones FROM nirs_models WHERE target = 'dry_matter'") == 60 - 1 + 1


def test_reflectance_among_absorbance_is_not_predicted(tmp_path):
    site, _, spectra = lab_site(tmp_path)
    ids = {"instrument": "QST", "sample": [f"root {i}" for i in range(12)]}
    write(site, SCANS + "reflectance.csv", as_csv(ids, 10 ** -spectra[:12]))
    run_steps(site, "nirs_predictions")
    assert "reflectance.csv: Its scans are not predicted. Its spectra run opposite" in notes(site, "predict_nirs")
    assert set(query(site, "SELECT sample LIKE 'root%' FROM nirs_predictions").iloc[:, 0]) == {False}
