"""One site goes round the loop: advance, design, measure, land, analyse."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import segno
from click.testing import CliRunner
from python_calamine import CalamineWorkbook

from breedhouse.errors import BreedhouseError, InputError, NotEnoughDataError
from breedhouse.formats.frozen.field_plan import read_plan
from breedhouse.models.merit.errors import ErrorCorrelations
from breedhouse.simulate.programme import simulate_programme
from breedhouse_orchestration.actions.design import write_design
from breedhouse_orchestration.actions.frozen import forget, verify
from breedhouse_orchestration.cli import main
from breedhouse_orchestration.demo.site import TRAITS
from breedhouse_orchestration.plan import all_steps
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.engine.session import open_session
from breedhouse_resources.publishing import publish
from breedhouse_resources.site import Site
from tests.sites import GBLUP_ONLY, SMALL, copy_of, page_of, query, refreshed, simulated_site, value, write

pytestmark = pytest.mark.slow

CHECKS = ["SIM-COA-0001", "SIM-COA-0002"]
RULE = """
[indices.main]
weights = { root_yield = 2, hcn = -1 }
at_most = { hcn = 5.5 }
[advancement.pyt]
index = "main"
trials = ["2022-*"]
checks = ["sim-coa-0001", "SIM-COA-0002"]
n = 18
[advancement.sweet]
trait = "hcn"
checks = "SIM-COA-0001"
[advancement.misspelt]
trait = "root_yeild"
"""
DESIGN = """
[designs.ayt]
entries = "pyt"
kind = "alpha"
reps = 3
block_size = 5
locations = ["Ibadan", "Ago Owu/2"]
season = 2023
"""
SETTINGS = TRAITS + GBLUP_ONLY + RULE + DESIGN
PLAN = "from field_plans order by trial, plot"
ODD_NAMES = ["007", "=1+1", '<b>Água, "Morna"</b>', "1E5"]


def write_out(site, name):
    return write_design(site, name, lambda: refresh(site, None, select=["field_plans"]))


def notes(site, subject):
    return " ".join(query(site, "select message from notes where subject = ?", subject)["message"])


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    """The site after the harvest of the trials that it designed, and its tables from before the planting."""
    programme = simulate_programme(seed=3, institutes=["coast"], **SMALL | {"n_markers": 150})
    site = simulated_site(tmp_path_factory.mktemp("loop") / "site", programme, SETTINGS)
    refreshed(site, "field_plans")
    before = {table: query(site, f"from {table}") for table in ("advancement", "merit", "index_terms", "to_measure")}
    before["draft"] = query(site, PLAN)
    written = write_out(site, "ayt")
    folder, before["notes"] = written.folder, written.notes
    changed = SETTINGS.replace("n = 18", "n = 13").replace("reps = 3", "reps = 2")
    write(site, "breedhouse.toml", changed + '[designs.later]\nentries = "pyt"\n')
    late = write(site, "landing/coast/trials/2023/late.csv", "a,b\n1,2\n")
    with pytest.raises(BreedhouseError) as refusal:
        write_out(site, "later")
    before |= {"refusal": str(refusal.value), "mismatch": notes(site, "[designs.ayt]")}
    late.unlink()
    book = pd.read_csv(folder / "ayt.csv")
    rng = np.random.default_rng(0)
    blocks = rng.normal(0, 3, 13)[book["block_number"]]
    book["root_yield"] = (
        30 + book["accession_name"].map(programme.truth["root_yield"]) + blocks + rng.normal(0, 1, len(book))
    )
    write(site, "landing/coast/trials/2024-06-01-10-00-00_ayt_table.csv", book.to_csv(index=False))
    write(site, "breedhouse.toml", changed)
    return refreshed(site, "field_plans", "trial_analysis"), before, programme


@pytest.fixture
def listed(tmp_path):
    """A site that has only a table of entries."""
    table = pd.DataFrame({"clone": [*ODD_NAMES, *(f"N{number}" for number in range(20))]})
    write(tmp_path, "landing/iita/germplasm/entries.csv", table.to_csv(index=False))
    write(tmp_path, "breedhouse.toml", '[designs.cet]\nentries = "entries"\nkind = "augmented"\nchecks = ["n0", "N1"]')
    return Site.at(tmp_path)


def test_the_best_within_the_limit_advance_on_the_index_of_clone_values(loop):
    _, before, programme = loop
    rows = before["advancement"].query("rule == 'pyt'").set_index("clone")
    assert set(rows.index) == set(programme.plots.query("season == '2022'")["clone"]) - set(CHECKS)
    terms = before["index_terms"].set_index("trait")
    merit = before["merit"].pivot(index="clone", columns="trait", values=["clone_value", "predicted"])
    index = merit["clone_value"][terms.index] @ (terms["weight"] / terms["sd_genetic"])
    np.testing.assert_allclose(rows["over_checks"], index[rows.index] - index[CHECKS].mean())
    within = rows.index[merit["predicted"]["hcn"][rows.index] <= 5.5]
    assert len(within) < len(rows)
    assert set(rows.index[rows["decision"] == "advance"]) == set(index[within].nlargest(18).index)
    assert rows.drop(within)["reason"].str.contains("above the limit of 5.5").all()
    unsure = before["to_measure"].query("rule == 'pyt' and need == 'plots' and priority == 1")["clone"].item()
    assert abs(rows.loc[unsure, "p_top"] - 0.5) == (rows["p_top"] - 0.5).abs().min()


def test_a_rule_on_one_trait_heeds_its_direction_and_a_misspelt_one_says_so(loop):
    site, before, _ = loop
    rows = before["advancement"].query("rule == 'sweet'")
    assert ((rows["p_beats_checks"] > 0.5) == (rows["over_checks"] < 0)).all()
    assert rows.query("decision == 'advance'")["value"].max() < rows.query("decision != 'advance'")["value"].min()
    assert re.search("`root_yeild`.*root_yield", notes(site, "[advancement.misspelt]"))
    assert all(part in page_of(site, "advancement") for part in ("root_yeild", "most uncertain", "SIM-COA-0002"))


def test_the_filled_field_book_file_lands_as_trials_with_their_design(loop):
    site, before, programme = loop
    assert set(before["draft"]["clone"]) == {
        *CHECKS,
        *before["advancement"].query("rule == 'pyt' and rank <= 18")["clone"],
    }
    trials = query(site, "select trial, location, trait, design from trial_analysis where season = '2023' order by 1")
    assert trials.to_numpy().tolist() == [
        ["ayt_Ago_Owu_2", "Ago Owu/2", "root_yield", "incomplete blocks"],
        ["ayt_Ibadan", "Ibadan", "root_yield", "incomplete blocks"],
    ]
    places = 'trial, plot::int, rep::int, block::int, "row"::int, col::int, clone, is_check'
    landed = query(site, f"select {places} from observations where season = '2023' order by all")
    assert (
        landed.to_numpy().tolist() == query(site, f"select {places} from field_plans order by all").to_numpy().tolist()
    )
    means = query(site, "select clone, avg(mean) as mean from trial_means where season = '2023' group by 1")
    assert means["mean"].corr(means["clone"].map(programme.truth["root_yield"])) > 0.95


def test_each_field_book_file_has_a_name_of_its_own_and_a_whole_upload_gets_no_warning(loop):
    site, before, _ = loop
    files = {path.name for path in (site.root / "designs/ayt").glob("*.csv")}
    assert files == {"ayt.csv", "ayt_Ibadan.csv", "ayt_Ago_Owu_2.csv"}
    assert before["notes"] == []


def test_no_plan_is_made_final_while_a_sheet_is_refused_and_a_final_one_says_that_its_rule_has_moved(loop):
    site, before, _ = loop
    assert "landing/coast/trials/2023/late.csv" in before["refusal"]
    assert not (site.root / "designs/later").exists()
    assert re.search("no longer matches `pyt`.*plan lacks: 0.*not entries today: 5 ", before["mismatch"])


def test_a_written_plan_outlives_new_data_new_settings_and_the_warehouse(loop, tmp_path):
    site, before, _ = loop
    assert value(site, "select count(*) from advancement where rule = 'pyt' and decision = 'advance'") == 13
    pd.testing.assert_frame_equal(query(site, PLAN), before["draft"])
    assert notes(site, "[designs.ayt]").startswith("These settings have changed: reps. The plan is final")
    assert "This plan is final" in page_of(site, "designs")
    shutil.copytree(site.root / "designs", tmp_path / "designs")
    write(tmp_path, "breedhouse.toml", "")
    pd.testing.assert_frame_equal(query(refreshed(Site.at(tmp_path), "field_plans"), PLAN), before["draft"])


def test_all_four_files_hold_the_plan_with_its_names_as_text(listed, monkeypatch):
    monkeypatch.setattr(
        "breedhouse_orchestration.commands.design.refresh_aloud", lambda site: refreshed(site, "field_plans")
    )
    done = CliRunner().invoke(main, ["design", "cet", "--site", str(listed.root)])
    assert "Entries: 22. Checks: 2." in done.output
    assert re.findall(r"requires the column `(\w+)`", done.output) == ["location", "year"]
    assert "as formulas: =1+1. Import cet.csv" in done.output
    folder = listed.root / "designs/cet"
    plan = query(listed, PLAN)
    assert set(ODD_NAMES) < set(plan["clone"])
    book = pd.read_csv(folder / "cet.csv", dtype=str)
    header, *rows = CalamineWorkbook.from_path(folder / "breedbase_upload.xlsx").get_sheet_by_index(0).to_python()
    upload = pd.DataFrame(rows, columns=header)
    assert book["accession_name"].tolist() == upload["accession_name"].tolist() == plan["clone"].tolist()
    assert set(upload["design_type"] + upload["breeding_program"]) == {"Augmentediita"}
    field_map, labels = ((folder / name).read_text(encoding="utf-8") for name in ("field_map.html", "labels.html"))
    assert "<b>Água" not in field_map + labels
    assert sorted(map(int, re.findall(r"<b>([0-9]+)</b>", field_map))) == plan["plot"].tolist()
    codes = re.findall(r'<svg .*?d="([^"]+)"', labels)
    assert len(codes) == len(plan)
    assert codes[4] in segno.make_qr("cet_5", error="Q").svg_inline()

    before = (folder / "labels.html").read_bytes()
    (folder / "labels.html").unlink()
    (folder / "cet.csv").rename(folder / "field_book.csv")  # As earlier versions wrote it.
    (folder / "SHA256SUMS").unlink()
    write(listed, "landing/iita/germplasm/entries.csv", "clone\na\nb\nc\n")
    assert not write_out(listed, "cet").is_new
    assert (folder / "labels.html").read_bytes() == before
    assert [path.name for path in folder.glob("*.csv")] == ["field_book.csv"]


def test_changed_files_are_noticed_and_written_again_and_the_changed_ones_are_kept(listed):
    folder = write_out(listed, "cet").folder
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    damage = {"cet.csv": before["cet.csv"][:200], "labels.html": b""}
    for name, content in damage.items():
        (folder / name).chmod(0o644)
        (folder / name).write_bytes(content)
    [message] = refresh(listed, None, select=["field_plans"]).damaged
    assert message.startswith("designs/cet: cet.csv has changed. labels.html is empty.")
    done = CliRunner().invoke(main, ["verify", "--site", str(listed.root)])
    assert (done.exit_code, done.output.strip()) == (1, message)

    damage["plan.json"] = before["plan.json"].replace(b'"N7"', b'"N8"')
    (folder / "plan.json").chmod(0o644)
    (folder / "plan.json").write_bytes(damage["plan.json"])
    assert "cet.csv has changed, so it is written again from the plan." in write_out(listed, "cet").notes
    assert {name: (folder / name).read_bytes() for name in before} == before
    assert {path.read_bytes() for path in folder.glob("changed_*")} == {damage["cet.csv"], damage["plan.json"]}
    assert CliRunner().invoke(main, ["verify", "--site", str(listed.root)]).exit_code == 0


def test_a_lost_plan_is_kept_and_never_drawn_anew_until_it_is_given_up(listed):
    def give_up():
        forget(listed, "designs/cet/", lambda: refreshed(listed, "field_plans"))

    book = (write_out(listed, "cet").folder / "cet.csv").read_bytes()
    before = query(listed, PLAN)
    with pytest.raises(BreedhouseError, match="still there"):
        give_up()
    shutil.rmtree(listed.root / "designs")
    write(listed, "landing/iita/germplasm/entries.csv", "clone\na\nb\nc\nd\nN0\nN1\n")
    [message] = refresh(listed, None, select=["field_plans"]).damaged
    assert "The folder is missing" in message
    pd.testing.assert_frame_equal(query(listed, PLAN), before)
    assert (write_out(listed, "cet").folder / "cet.csv").read_bytes() == book
    assert [checked.faults for checked in verify(listed)] == [[]]

    shutil.rmtree(listed.root / "designs")
    give_up()
    assert verify(listed) == []
    assert query(listed, "select n_entries, is_written from field_designs").to_numpy().tolist() == [[4, False]]


def test_the_budget_and_the_material_reach_the_plan_and_what_is_lacking_is_named(listed):
    write(listed, "landing/iita/germplasm/stakes.csv", "clone,plots\nn2,1\nN3,2\n007,4\n")
    design = '[designs.pyt]\nentries = "entries"\nmaterial = "stakes.csv"\nmax_plots = 80\nlocations = ["a", "b", "c"]'
    write(listed, "breedhouse.toml", design)
    said = " ".join(write_out(listed, "pyt").notes)
    assert re.search(r"no checks.*left out: 1 \(N2\).*enough material: 21 ", said, re.IGNORECASE)
    plots = query(listed, PLAN)["clone"].str.upper().value_counts()
    assert (plots.sum(), len(plots), plots["N3"]) == (80, 23, 2)
    assert all(part in page_of(listed, "designs") for part in ("Where each clone grows", "../designs/pyt/labels.html"))


def test_nothing_is_written_for_a_design_that_cannot_be_made(listed):
    designs = '[designs.a]\nentries = "entries"\nrows = 2\ncols = 2\n[designs.b]\nentries = "x"\n'
    write(listed, "breedhouse.toml", designs + '[designs."../c"]\nentries = "entries"\n')
    for name, said in {
        "a": "What would fit",
        "b": "The site has: entries.csv",
        "../c": "folder",
        "d": "no design",
    }.items():
        with pytest.raises(BreedhouseError, match=said):
            write_out(listed, name)
    assert not (listed.root / "designs").exists()
    assert not (listed.root / "c").exists()


@pytest.mark.parametrize(("content", "said"), [('{"format": 2}', "Upgrade"), ("[", "damaged"), ("[]", "damaged")])
def test_a_plan_that_cannot_be_understood_says_why(tmp_path, content, said):
    with pytest.raises(InputError, match=said):
        read_plan(write(tmp_path, "plan.json", content))


def test_a_rule_whose_errors_cannot_be_drawn_still_decides_by_its_values(loop, tmp_path, monkeypatch):
    site = copy_of(loop[0], tmp_path / "site")
    ranked = "SELECT rule, clone, rank FROM advancement ORDER BY ALL"
    before, of_trait = query(site, ranked), ErrorCorrelations.of_trait

    def singular_for_yield(own, trait, *rest):
        if trait == "root_yield":
            raise NotEnoughDataError("The equations are singular.")
        return of_trait(own, trait, *rest)

    monkeypatch.setattr(ErrorCorrelations, "of_trait", singular_for_yield)
    with open_session(site) as session:
        for step in ("draw_errors", "advance_clones"):
            assert all_steps()[step].run(session, {}).state == "fresh"
        publish(session)
    assert query(site, ranked).equals(before)
    assert query(site, "FROM advancement WHERE rule = 'pyt'")["p_top"].isna().all()
    assert "singular" in query(site, "FROM notes WHERE step = 'draw_errors'")["message"].item()
