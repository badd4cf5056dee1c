"""`setup` takes what the files prove, asks the rest, and each answer makes the file read rightly."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from breedhouse_orchestration.actions.setup import questions_of, sheets_of, write_answer
from breedhouse_orchestration.commands.check import check
from breedhouse_orchestration.commands.setup import setup
from breedhouse_resources.settings import load_settings
from breedhouse_resources.site import Site
from tests.sites import query, refreshed, write

CLONES = [f"NB{number}" for number in range(12)]
TRIAL = "landing/hills/trials/2021/plots.csv"


def plots(clone="clone", **more):
    rows = pd.DataFrame({clone: CLONES * 2, "rep": np.repeat([1, 2], 12), "root_yield": np.arange(24) % 7 + 20.5})
    return rows.assign(**more).to_csv(index=False)


def dosages(names=CLONES, ploidy=2, n_markers=30):
    calls = np.random.default_rng(1).integers(0, ploidy + 1, (n_markers, len(names)))
    return pd.DataFrame(calls, [f"S1_{at}00" for at in range(1, n_markers + 1)], names).to_csv(index_label="marker")


@pytest.fixture
def site_with(tmp_path):
    def make(files, settings=""):
        for name, content in {**files, "breedhouse.toml": settings}.items():
            write(tmp_path, name, content)
        return Site.at(tmp_path)

    return make


def run(site, *arguments, answers=None):
    result = CliRunner().invoke(setup, ["--site", str(site.root), *arguments], input=answers, catch_exceptions=False)
    assert result.exit_code == 0
    return result.output, tomllib.loads(site.settings_file.read_text())


def rows_of(site, file=TRIAL):
    return sheets_of(site, "hills", load_settings(site.settings_file)).read_landed(file).rows


def test_yes_writes_what_is_proved_in_turn_and_lists_the_rest(site_with):
    file = "landing/hills/trials/plots.csv"
    sheet = plots("stock", tag=[f"t{at}" for at in range(24)], campaign="harvest 2019", wobble=np.arange(24) % 5)
    site = site_with({file: sheet, "landing/hills/genotypes/snps.csv": dosages()}, "# Our programme\n")
    output, written = run(site, "--yes")
    assert written == {"institutes": {"hills": {"columns": {"clone": "stock", "year_in": "campaign"}}}}
    assert site.settings_file.read_text().startswith("# Our programme\n")
    assert "12 of the 12 names in 'stock'" in output
    assert "Which end of wobble is better?" in output
    assert rows_of(site, file)[["name", "season"]].iloc[0].tolist() == ["NB0", "2019"]
    assert run(site, "--yes")[1] == written


def test_what_is_not_proved_is_asked_and_the_costliest_comes_first(site_with):
    few = [1, 2, 3, *[None] * 21]
    site = site_with({TRIAL: plots("stock", wobble=np.arange(24) % 5, glint=few)})
    assert run(site, "--yes")[1] == {}
    output, written = run(site, answers="1\n2\n3\n")
    assert output.index("end of wobble") < output.index("end of glint")
    assert written["institutes"]["hills"]["columns"] == {"clone": "stock"}
    assert written["traits"] == {"wobble": {"direction": "lower"}, "glint": {"role": "descriptor"}}
    assert questions_of(site) == []


def test_answers_stay_when_the_user_stops(site_with):
    site = site_with({TRIAL: plots(wobble=np.arange(24) % 5, glint=[1, 2, 3, *[None] * 21])})
    assert run(site, answers="1\n")[1] == {"traits": {"wobble": {"direction": "higher"}}}


def test_a_column_with_one_value_in_each_trial_is_no_trait(site_with):
    site = site_with({TRIAL: plots(trial=np.repeat(["a", "b"], 12), northing=np.repeat([7.1, 9.4], 12))})
    assert questions_of(site) == []


def test_the_column_with_the_genotypes_names_wins_over_the_usual_header(site_with):
    sheet = plots(clone="stock", variety=[f"local {at}" for at in range(12)] * 2)
    site = site_with({TRIAL: sheet, "landing/hills/genotypes/snps.csv": dosages()})
    run(site, "--yes")
    assert set(rows_of(site)["name"]) == set(CLONES)


def test_one_file_s_setting_is_not_taken_for_another(site_with):
    files = {TRIAL: plots("stock"), "landing/hills/trials/2022/plots.csv": plots("material")}
    site = site_with(files | {"landing/hills/genotypes/snps.csv": dosages()})
    output, written = run(site, "--yes")
    assert len(written["institutes"]["hills"]["columns"]) == 1
    assert "is already set to" in output


def test_a_refusal_s_remedies_are_the_choices(site_with):
    sheet = "plot,clone,shade,root_yield\n1,a,full,1\n1,a,half,2\n2,b,full,3\n2,b,half,4\n"
    site = site_with({TRIAL: sheet})
    [question] = questions_of(site)
    assert not question.is_proved
    write_answer(site, question.choices[0])
    assert rows_of(site)["treatment"].tolist() == ["full", "half"] * 2


def test_samples_aliases_and_parents_are_found_by_their_names(site_with):
    table = pd.DataFrame({"clone": CLONES, "tube": [f"T{at}x" for at in range(12)], "ovule": "NB0", "dust": "NB1"})
    files = {TRIAL: plots(), "landing/hills/germplasm/list.csv": table.to_csv(index=False)}
    files["landing/hills/genotypes/a.csv"] = dosages(list(table["tube"]))
    files["landing/plain/genotypes/b.csv"] = dosages([f"{clone}:77{at}" for at, clone in enumerate(CLONES)])
    site = site_with(files)
    written = run(site, "--yes")[1]["institutes"]
    assert written == {"hills": {"columns": {"alias": "tube"}}, "plain": {"sample_pattern": ["{clone}:*"]}}
    columns = run(site, answers="1\n")[1]["institutes"]["hills"]["columns"]
    assert (columns["female_parent"], columns["male_parent"]) == ("ovule", "dust")


def test_a_dosage_of_three_may_be_a_missing_call_so_it_is_asked(site_with):
    site = site_with({"landing/hills/genotypes/snps.csv": dosages(ploidy=3)})
    assert run(site, "--yes")[1] == {}
    assert run(site, answers="2\n")[1] == {"institutes": {"hills": {"ploidy": 3}}}
    assert questions_of(site) == []


@pytest.mark.slow
def test_a_setting_for_a_column_that_no_file_has_is_named_everywhere(site_with):
    settings = '[institutes.hills.columns]\nblock = "stripe"\n[traits.root_yield]\ncolumns = ["rootyeld", "fyld"]\n'
    files = {TRIAL: plots(stripes=1), "reference/map.csv": "marker,chrom,bp\nm1,chr02,500\n"}
    files["landing/hills/genotypes/snps.csv"] = dosages().replace("S1_100,", "m1,")
    site = refreshed(site_with(files, settings), "unused_columns", "markers")
    said = "names the column 'stripe', which no file has. Did you mean 'stripes'?"
    assert said in " ".join(query(site, "select message from notes")["message"])
    assert query(site, "select header from unused_columns order by 1")["header"].tolist() == ["rootyeld", "stripe"]
    assert said in CliRunner().invoke(check, [str(site.root / TRIAL)]).output
    write_answer(site, next(own for own in questions_of(site) if said in own.evidence).choices[0])
    assert set(rows_of(site)["block"]) == {"1"}
    # The same refresh shows that a physical map places a marker.
    assert query(site, "select chrom, pos from markers where marker = 'm1'").to_numpy().tolist() == [["2", 500]]


def test_check_reads_scans_beside_a_sheet_with_a_row_for_each_of_several_traits(site_with):
    scans = "clone," + ",".join(map(str, range(400, 500, 2))) + "\nNB1," + ",".join(["0.5", "0.6"] * 25) + "\n"
    sheet = plots(dry_matter=np.arange(24) % 5 + 30, plot=range(24))
    site = site_with({TRIAL: sheet, "landing/hills/spectra/scans.csv": scans})
    result = CliRunner().invoke(check, [str(site.root / "landing/hills/spectra/scans.csv")], catch_exceptions=False)
    assert "a row per scan" in result.output
