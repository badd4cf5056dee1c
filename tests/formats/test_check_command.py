"""`breedhouse check` tells files apart, and says what a refresh would do."""

import re

import pytest
from click.testing import CliRunner

from breedhouse_orchestration.commands.check import check
from breedhouse_resources.site import Site
from tests.formats.plot_sheets import KG, sheet, trial, two_levels
from tests.sites import query, refreshed, shared, write

pytestmark = pytest.mark.slow


def test_check_says_what_refresh_does(tmp_path):
    bands = ",".join(map(str, range(900, 912)))
    scan = ",".join(f"{0.4 + n / 100}" for n in range(12))
    files = {
        "trials/a.csv": trial(2020, "A", [*KG, "1O"]),
        "trials/b.csv": trial(2021, "B", KG),
        "trials/2021/w.csv": two_levels("treatment", "dry", "wet").replace("wet,31", "wet,").replace("T,2", "T,3", 1),
        "trials/undated.csv": "clone,kg\na,1\n",
        "spectra/2021/nameless.csv": sheet(f"Sampel,{bands}", f"s1,{scan}"),
        "spectra/2021/placed.csv": sheet(f"trial,plot,{bands}", f"B,1,{scan}", f"T,3,{scan}", f"T,1,{scan}"),
    }
    paths = {name: write(tmp_path, f"landing/x/{name}", content) for name, content in files.items()}
    write(tmp_path, "landing/y/trials/c.csv", trial(2020, "C", KG))
    write(tmp_path, "breedhouse.toml", '[exclusions.slip]\ntrial = "AA"\nreason = "misspelt"\n')
    site = refreshed(Site.at(tmp_path), "odd_units", "spectra")
    stored = query(site, "select path, status, message from files").set_index("path")
    for name, path in paths.items():
        result = CliRunner().invoke(check, [str(path)], catch_exceptions=False)
        status, message = stored.loc[f"landing/x/{name}"]
        assert result.exit_code == (status == "refused")
        said = " ".join(re.findall(r"  (?:Note|Refused): (.*)", result.output))
        assert said == message.removeprefix(f"landing/x/{name}: ")
    placed = query(site, "select season, trial from spectra where problem is null order by line")
    assert placed.to_numpy().tolist() == [["2020", "A"], ["2021", "T-dry"]]
    warned = set(query(site, "select check_name from notes")["check_name"])
    assert warned >= {"exclusions_apply", "trials_have_one_institute", "values_can_be_meant"}
    assert query(site, "from row_counts where rows_read != rows_stored + rows_set_aside").empty


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("breedbase-fixtures/10acc_200Ksnps.transposedVCF.hd.txt", "genotypes: VCF"),
        ("breedbase-fixtures/testset_GT-AD-DP-GQ-DS-PL.vcf", "genotypes: VCF"),
        ("breedbase-fixtures/dosage_transposed.csv", "9 (1002.250060174"),
        ("breedbase-fixtures/C16Mval_spectra.csv", "spectra: "),
        ("breedbase-fixtures/nirs_data_matrix.csv", "spectra: "),
        ("breedbase-fixtures/fieldbook_phenotype_file.csv", "trials: a row per value"),
        ("breedbase-fixtures/trial_phenotype_upload_file_simple.xlsx", "names plots but no clones"),
        ("breedbase-fixtures/upload_phenotypin_spreadsheet.xls", "fresh_root_weight"),
        ("breedbase-fixtures/upload_phenotypin_spreadsheet.xlsx", "fresh_root_weight"),
        ("breedbase-iita/pedigree.txt", "female_parent"),
        ("dart/testset_SNPs_2Row.csv", "genotypes: DArT"),
        ("dart/testset_SilicoDArT.csv", "Refused: line 6: it is a SilicoDArT report"),
        ("nrcri/NRCRI_CleanedTrialData_2021May03.csv.gz", "35,006"),
        ("nrcri/DCas20_5510_WA_REFimputedAndFiltered.fam", "part of"),
        ("../ontology/CO_334_Cassava_TD.csv", "reference: a trait dictionary"),
        ("../gbs-reads/gbs_R1.fastq.gz", "reads: FASTQ"),
        ("../maize/mdp_traits.txt", "earht"),
        ("../maize/mdp_taxa_metadata.csv", "germplasm: "),
    ],
)
def test_check_tells_real_files_apart(name, expected):
    result = CliRunner().invoke(check, [str(shared("raw", name))], catch_exceptions=False)
    assert expected in result.output
    assert result.exit_code == expected.startswith("Refused")


def test_check_uses_the_settings_of_the_file_s_site_and_stores_nothing(tmp_path):
    settings = '[institutes.a.columns]\nclone = "G"\n[traits.hcn]\ncolumns = "score"\nrange = [1, 9]\n'
    write(tmp_path, "landing/a/trials/2020/p.csv", "G,score\n\x1b[2Jx,3\ny,12\n")
    write(tmp_path, "breedhouse.toml", settings)
    output = CliRunner().invoke(check, [str(tmp_path / "landing/a/trials/2020/p.csv")], color=True).output
    assert "1 (2020)" in output
    assert "1 set aside: outside the range of hcn" in output
    assert "\x1b[2J" not in output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["breedhouse.toml", "landing"]
