"""No trial sheet is misread in silence, and following a message's remedy gives the right result."""

import io
import re
import tomllib

import pandas as pd
import pytest
import xlsxwriter
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from breedhouse.errors import InputError
from breedhouse.formats.io import delimited, streams
from breedhouse.formats.io.sheets import read_sheets
from breedhouse.formats.trials.reader import read_trials
from breedhouse.trials.options import ExclusionOptions, InstituteOptions, TrialOptions
from breedhouse_orchestration.commands.check import check
from breedhouse_resources.site import Site
from tests.formats.writers import workbook
from tests.sites import query, refreshed, shared, write

pytestmark = pytest.mark.slow


def sheet(*lines):
    return "\n".join(lines) + "\n"


def advice(message, key):
    """The setting that a message spells out, as TOML reads it."""
    return tomllib.loads(re.search(rf'{key} = (\[.*?\]|".*?")', str(message))[0])


def two_levels(header, first, second):
    rows = [f"T,{plot},c{plot},{level},{plot + add}" for level, add in ((first, 10), (second, 30)) for plot in (1, 2)]
    return sheet(f"trial,plot,clone,{header},kg", *rows)


@pytest.mark.parametrize("levels", [("nitrogen", 0, 90), ("shade", "full", ""), ("field", "east", "west")])
def test_a_column_that_tells_rows_apart_is_named_and_each_remedy_works(land, levels):
    text = two_levels(*levels)
    with pytest.raises(InputError, match=f"{levels[0]!r} tells them apart") as refusal:
        land(text)
    apart = land(text, columns=advice(refusal.value, "treatment"))
    assert apart.seen("value") == [(11,), (12,), (31,), (32,)]
    assert apart.observations["plot_id"].nunique() == 4
    assert apart.observations["trial"].nunique() == 2
    in_time = land(text, columns=advice(refusal.value, "time"))
    assert in_time.observations.groupby("trait")["value"].sum().sort_values().tolist() == [23, 63]
    assert land(text, columns=advice(refusal.value, "subsample")).seen("trait", "value") == [("kg", 21), ("kg", 22)]


def test_treatments_and_instances_are_trials_in_one_file_or_several(land):
    expected = [("T-dry", 11), ("T-dry", 12), ("T-wet", 31), ("T-wet", 32)]
    text = two_levels("Tratamento", "dry", "wet")
    header, *rows = text.splitlines()
    assert land(text).seen("trial", "value") == expected
    assert land({"a": sheet(header, *rows[:2]), "b": sheet(header, *rows[2:])}).seen("trial", "value") == expected
    assert land(two_levels("Occurrence Name", "T-dry", "T-wet")).seen("trial", "value") == expected
    factor = land(two_levels("ManagementFactor:Mulch", "", 1))
    assert set(factor.seen("trial", "treatment")) == {("T-untreated", "untreated"), ("T-Mulch", "Mulch")}
    entries = land(sheet("trial,trt,clone,kg", "T,1,a,5", "T,2,b,6", "T,3,c,7"))
    assert (set(entries.seen("trial")), entries.message) == ({("T",)}, "")


def test_a_plot_number_with_two_clones_names_the_column_that_tells_them_apart(land):
    text = sheet("farm,plot,clone,kg", "x,1,a,1", "x,2,b,2", "y,1,b,3", "y,2,a,4")
    mended = land(text, columns=advice(land(text).message, "treatment"))
    assert mended.seen("trial", "value") == [("plots-x", 1), ("plots-x", 2), ("plots-y", 3), ("plots-y", 4)]


def test_times_are_kept_apart_until_the_settings_join_them(land):
    ages = two_levels("WAP", 4, 12)
    assert land(ages).seen("trait", "value")[::2] == [("kg_wap_12", 31), ("kg_wap_4", 11)]
    joined = land(ages, traits={"weight": {"columns": ["kg_wap_4", "kg_wap_12"]}})
    assert joined.seen("trait", "value") == [("weight", 21), ("weight", 22)]
    for dates in (
        two_levels("date", "13/01/2021", "20/06/2021"),
        sheet("plot,clone,kg", *(f'{n},c{n},"1{n},2021-01-13 10:00:00|3{n},2021-06-20 09:00:00"' for n in (1, 2))),
    ):
        assert land(dates).seen("trait", "value")[::2] == [("kg", 31), ("kg_2021_01_13", 11)]
    assert land(two_levels("date", "2021-01-13", "2021-01-15")).seen("trait", "value") == [("kg", 21), ("kg", 22)]


FIELD_BOOK = "unique_id,trait,value,timestamp,person,location,number"


def test_a_plot_that_is_weighed_again_on_an_unclear_date_leaves_the_trait_its_name(tmp_path):
    rows = [f"{plot},c{plot},0{5 + plot // 5}/03/2024,{plot % 2},{10 + plot}" for plot in range(10)]
    path = write(tmp_path, "plots.csv", sheet("plot,clone,date,occurrence,kg", *rows, "2,c2,06/03/2024,,13"))
    counts = read_trials(path, season="2024").values["trait"].value_counts()
    assert counts[counts > 0].to_dict() == {"occurrence": 10, "kg": 10, "kg_05_03_2024": 1}


def test_field_book_exports(land):
    layout = sheet("unique_id,location,range,row,accession,is_a_control", "u1,Kano,1,1,a,1", "u2,Kano,2,1,b,")
    first, second = "u1,h,10,2021-03-01 09:00:00,x,,1", "u1,h,40,2021-03-01 09:05:00,x,here,2"
    found = land(
        {"l.csv": layout, "e.csv": sheet(FIELD_BOOK, first, second, second, "u2,h,7,2021-03-01 09:06:00,x,,1")}
    )
    expected = [("a", "Kano", "1", True, 25), ("b", "Kano", "2", False, 7)]
    assert found.seen("clone", "location", "col", "is_check", "value") == expected
    with pytest.raises(InputError, match="line 2, column 'timestamp': 'ana' is not a time"):
        land(sheet(FIELD_BOOK, "u1,h,10,ana,,1,"))


def test_text_among_numbers_is_set_aside_by_cell_and_labels_bring_it_back(land):
    text = sheet("plot,clone,starch", "1,a,20 %", "2,b,2l.5", "3,c,22|24", "4,d,rotten", "5,e,#NULL!", "6,f,21")
    found = land(text)
    assert found.seen("clone", "value") == [("a", 20), ("c", 23), ("f", 21)]
    assert "2 set aside: text among the numbers of starch ('2l.5' for b on plot 2, line 3, column 3;" in found.message
    mended = land(text, traits={"starch": {"labels": {"2l.5": 21.5, "rotten": "missing"}}})
    assert ("b", 21.5) in mended.seen("clone", "value")
    assert "text among" not in mended.message


def test_a_number_that_cannot_be_meant_is_set_aside_unless_a_range_holds_it(land):
    rows = [f"{n},c{n},{value}" for n, value in enumerate([*range(20, 45), 3100, "1e15"])]
    found = land(sheet("plot,clone,kg", *rows))
    assert found.observations["value"].max() == 3100
    assert "too large to be meant for kg (1e+15 for c26 on plot 26, line 28" in found.message
    assert "(3100 for c25 on plot 25" in found.message
    allowed = land(sheet("plot,clone,kg", *rows), traits={"kg": {"range": (0, 1e15)}})
    assert (len(allowed.observations), allowed.message) == (27, "")


def test_plants_fill_a_plot_without_a_value_of_its_own(land):
    rows = ["a,plot,P1,3,,9", "a,plant,P1_plant_1,,100,1", "a,plant,P1_plant_2,,120,1", "b,plant,P2_plant_1,,90,"]
    found = land(sheet("clone,observationLevel,observationUnitName,row,cm,kg", *rows))
    assert found.seen("plot_name", "trait", "value") == [("P1", "cm", 110), ("P1", "kg", 9), ("P2", "cm", 90)]
    assert found.observations["plot_id"].nunique() == 2


def test_a_breedbase_download_keeps_its_descriptions_and_reads_other_columns_on_request(land):
    header = "studyName germplasmName observationLevel entryType trialType plantingDate harvestDate FemaleParentName"
    rows = [[*header.split(), "notes", "box", "dm|CO_334:0000092"]]
    rows += [["T", "a", "plot", "check", "AYT", "2019-July-18", "01/02/2020", "m", 'cut at 4" and 6"', "7", "30"]]
    rows += [["T", "b", "plot", "test", "AYT", "2019-July-18", "01/02/2020", "", 'a ""fine"" one', "8", "31"]]
    text = sheet(*('"' + '","'.join(row) + '"' for row in rows))
    found = land(text)
    assert found.seen("is_check", "trial_type", "planting_date", "harvest_date", "trait", "value") == [
        (False, "AYT", "2019-07-18", "01/02/2020", "dm", 31),
        (True, "AYT", "2019-07-18", "01/02/2020", "dm", 30),
    ]
    assert found.files["plots.csv"].parents.to_numpy().tolist() == [["a", "female_parent", "m"]]
    assert "so box was not read" in found.message
    assert ("box", 7) in land(text, traits={"box": {}}).seen("trait", "value")


@pytest.mark.parametrize(
    "header",
    [
        "DESIGNATION,REP_NO,BLOCK_NO,FIELDMAP_RANGE,FIELDMAP_COLUMN,ENTRY_CODE",
        "Germplasm Name,Rep,Block Number,PA Y,PA X,Entry Number",
        "genotype,repId,subBlock,rowCoord,colCoord,checkId",
        "geno,Block,iBlock,Range,Pass,Set",
    ],
)
def test_design_columns_are_no_traits(land, header):
    found = land(sheet(f"{header},t_ha", "g,1,2,3,4,5,6.5"))
    assert found.seen("clone", "rep", "block", "row", "col", "trait") == [("g", "1", "2", "3", "4", "t_ha")]


def test_the_public_field_trials_load_unedited(land):
    for path in shared("fields").iterdir():
        found = land({path.name: path.read_bytes()}).observations
        theirs = pd.read_csv(path, sep="\t").rename(columns={"tsw": "yield"}).dropna(subset="yield")
        assert found["value"].tolist() == theirs["yield"].tolist()
        assert not found.duplicated(["location", "row", "col"]).any()
        assert found["is_check"].sum() == (270 if "belamkar" in path.name else 0)


def test_letter_case_splits_no_trial_unless_both_have_the_same_plots(land):
    header = "trial,plot,clone,kg"
    found = land({"a": sheet(header, "Pyt,1,a,1", "Pyt,2,b,2"), "b": sheet(header, "PYT,3,a,3")})
    assert set(found.seen("trial")) == {("Pyt",)}
    both = land(sheet(header, "Pyt,1,a,1", "PYT,1,b,3"))
    assert both.seen("trial") == [("PYT",), ("Pyt",)]
    assert "stay apart" in both.message


def test_clones_named_like_statistics_are_clones(land):
    assert land(sheet("clone,cm", "SD40,1", "CV-3,2", "LSD 0.05,3", "CV (%),4")).seen("clone") == [("CV-3",), ("SD40",)]


def trial(season, name, values, header="kg", clone="c"):
    rows = [f"{season},{name},{n},{clone}{n % 4},{value}" for n, value in enumerate(values)]
    return sheet(f"year,trial,plot,clone,{header}", *rows)


KG = [3.1, 4.5, 2.2, 8.0, 6.3, 5.9, 7.4, 1.8]


@pytest.mark.parametrize("clone", ["c", "TMS-c"])
def test_a_trial_under_another_name_and_season_counts_once(land, clone):
    again = trial(2021, "B", [f"{kg},{n}" for n, kg in enumerate(KG)], "kg,cm", clone)
    found = land({"a": '"Date of Download: 2022-01-01"\n' + trial(2020, "A", KG), "b": again})
    assert set(found.seen("season", "trial")) == {("2020", "A")}
    assert found.observations["plot_id"].nunique() == 8
    assert found.observations["trait"].value_counts().to_dict() == {"kg": 8, "cm": 8}
    assert "'B' of 2021 has the values of 'A' of 2020, so it counts once" in found.message


def test_the_same_values_under_other_names_count_once(land):
    values = [round(n**1.5, 2) for n in range(24)]
    found = land({"a": trial(2020, "A", values), "b": trial(2020, "B", values[::-1], clone="x")})
    assert (set(found.seen("trial")), len(found.observations), len(found.set_aside)) == ({("A",)}, 24, 24)
    assert "under other clones and plots, so only that one counts" in found.message


def test_trials_that_share_only_a_numbering_are_two(land):
    numbered = [[f"{n},{2.5 * n},{kg + add}" for n, kg in enumerate(KG)] for add in (0, 1)]
    found = land(
        {"a": trial(2020, "A", numbered[0], "stake,east,kg"), "b": trial(2020, "B", numbered[1], "stake,east,kg")}
    )
    assert len(found.observations) == 48


@pytest.mark.parametrize(
    ("exclusion", "left"),
    [
        ({"plot": 1, "trial": "ayt*"}, {"kg": 2, "cm": 2, "half": 2}),
        ({"trial": "PYT", "trait": "cm"}, {"kg": 3, "cm": 2, "half": 3}),
        ({"trait": "half", "clone": "a"}, {"kg": 3, "cm": 3, "half": 1}),
        ({"column": "CM"}, {"kg": 3, "half": 3}),
    ],
)
def test_exclusions_leave_out_with_their_reason(land, exclusion, left):
    text = sheet("trial,plot,clone,kg,cm", "AYT-1,1,a,2,5", "AYT-1,2,b,4,6", "PYT,1,a,6,7")
    found = land({"a": text, "b": text}, traits={"half": {"formula": "kg / 2"}}, exclusions={"x": exclusion})
    assert found.observations["trait"].value_counts().to_dict() == left
    assert "excluded by [exclusions.x]: why" in found.message


def test_a_recorded_value_that_its_formula_contradicts_is_reported(land):
    text = sheet("trial,clone,kg,t_ha", "A,a,10,5.1", "A,b,20,10", "B,a,10,11.5", "B,b,20,23", "B,c,8,4")
    traits = {"t_ha": {"formula": "kg / 2"}}
    [found] = land(text, traits=traits).plots.stacked("disagreements").itertuples()
    assert (found.trial, found.n_plots, found.n_differing, found.ratio) == ("B", 3, 2, 2.3)
    by_formula = land(text, traits=traits, exclusions={"x": {"column": "t_ha"}}).observations
    assert by_formula.loc[by_formula["trait"] == "t_ha", "value"].tolist() == [5, 10, 5, 10, 4]


@pytest.mark.parametrize(
    "make",
    [
        lambda: TrialOptions(unit_factor=1e12),
        lambda: InstituteOptions(encoding="utf-16"),
        lambda: InstituteOptions(encoding="rot13"),
        lambda: ExclusionOptions(reason="everything"),
        lambda: ExclusionOptions(reason="r", column="a", trial="b"),
        lambda: ExclusionOptions(trial="b"),
    ],
)
def test_settings_that_cannot_be_meant(make):
    with pytest.raises(ValidationError):
        make()


@pytest.mark.parametrize(
    "text",
    [
        '"rep" "clone" "dm|CO_334:0000092"\n"7" 1 "TMS 1" 30.5\n"9" 2 "b" 31\n',
        '"rep","clone","dm"\n"7",1,"TMS 1",30.5\n"9",2,"b",31\n',
        "rep;clone;dm\n7;1;TMS 1;30,5\n9;2;b;31\n",
        "rep clone dm\n7 1 TMS1 30.5\n9 2 b 31\n",
    ],
)
def test_tables_as_r_writes_them(land, text):
    assert [(rep, clone[:3], dm) for rep, clone, dm in land(text).seen("rep", "clone", "value")] == [
        ("1", "TMS", 30.5),
        ("2", "b", 31),
    ]


@pytest.mark.parametrize(
    ("text", "remedy", "mended", "settings"),
    [
        ("clone,dm\n1,a,3\n", "start the header with an empty cell", ",clone,dm\n1,a,3\n", {}),
        ("clone,dm\na,3,0\n", "put the cell in quotes", 'clone,dm\na,"3,0"\n', {}),
        ("clone,dm\na,3,x\n", "give this column one", "clone,dm,notes\na,3,x\n", {}),
        ("stock,dm\na,3\n", "name it in the settings", None, {"columns": {"clone": "stock"}}),
        ('clone,dm\na,"3,000"\n', "with a decimal point", "clone,dm\na,3.000\n", {}),
        ('clone,dm,notes\na,3,"open\n', "Close the quotation mark", 'clone,dm,notes\na,3,"open"\n', {}),
        (b"clone,dm,notes\na,3,\x9d\n", "give its `encoding`", None, {"encoding": "cp1250"}),
        (
            "clone,dm,dm\na,2,4\n",
            "number their headers and list both",
            "clone,dm1,dm2\na,2,4\n",
            {"traits": {"dm": {"columns": ["dm1", "dm2"]}}},
        ),
    ],
)
def test_following_a_refusal_s_remedy_gives_the_right_result(land, text, remedy, mended, settings):
    with pytest.raises(InputError, match=remedy):
        land(text)
    assert land(mended or text, **settings).seen("clone", "trait", "value") == [("a", "dm", 3)]


def test_a_code_page_is_shown_and_set(land):
    text = "clone,dm\nЗаря,3\n".encode("cp1251")
    assert "read as cp1252, which gives Çàðÿ" in land(text).message
    assert land(text, encoding="cp1251").seen("clone") == [("Заря",)]


@pytest.mark.parametrize("result", ["", 0, 8])
def test_a_workbook_s_hidden_sheets_formulas_and_dates(land, result):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name in ("now", "draft"):
            own = book.add_worksheet(name)
            own.write_column("A1", ["clone", "a", "b"])
            own.write_column("B1", ["kg", 4])
            own.write("B3", 45, book.add_format({"num_format": "d-mmm"}))
            own.write("C1", "twice")
            own.write_formula("C2", "=2*B2", None, result)
        own.hide()
    found = land(content.getvalue())
    assert found.seen("trait", "value") == ([("kg", 4), ("twice", 8)] if result else [("kg", 4)])
    assert ("never calculated and give no value, from cell C2" in found.message) == (not result)
    assert "'draft' is hidden" in found.message
    assert "sheet 'now', cell B3" in found.message
    assert land(workbook(now=[["clone", "kg"], ["a", 4]])).message == ""


def test_too_many_lines_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINES", 1_200_000)
    monkeypatch.setattr(delimited, "_rows", None)
    with pytest.raises(InputError, match="limit of 1,200,000 lines"):
        read_sheets(write(tmp_path, "any", "a,1\n" * 1_300_000))


CELLS = ["", "NA", "1", "2.5", "30", "7%", "3|5", "4..1", "dead", "1e15", "0"]
ROWS = st.lists(
    st.tuples(
        *(st.sampled_from(own) for own in (["t", "T", "u"], ["", "1", "2"], ["a", "b", "", "Total"], CELLS, CELLS))
    ),
    min_size=1,
    max_size=10,
)


def generated(rows, header="trial,plot,clone,x,y"):
    return sheet(header, *(",".join(row) for row in rows))


@settings(max_examples=12)
@given(ROWS, ROWS)
def test_cells_read_are_cells_stored_plus_cells_set_aside(land, first, second):
    files = {"a": first, "b": second}
    try:
        found = land({name: generated(rows) for name, rows in files.items()}, traits={"y": {"range": (1, 9)}})
    except InputError as refusal:
        assert "tells them apart" in refusal.cause
        return
    filled = [
        (name, line, trait)
        for name, rows in files.items()
        for line, row in enumerate(rows, 2)
        for trait, cell in zip("xy", row[3:], strict=True)
        if cell not in ("", "NA")
    ]
    aside = found.set_aside.dropna(subset="trait")
    both = pd.concat([found.observations, aside])[["file", "line", "trait"]]
    assert sorted(map(tuple, both.to_numpy().tolist())) == filled
    assert all(reason in found.message for reason in aside["reason"])


@settings(max_examples=12)
@given(ROWS, st.sampled_from(["water", "treatment", "MAP", "date", "plant", "rep", "site", "notes"]), st.data())
def test_adding_a_column_never_merges_plots(land, rows, header, data):
    rows = [
        ("t", plot, clone if clone in ("a", "b") else "c", str(n), "") for n, (_, plot, clone, *_) in enumerate(rows)
    ]
    more = [(*row, data.draw(st.sampled_from(["", "1", "2", "dry"]))) for row in rows]
    before = land(generated(rows)).files["plots.csv"].rows["first_line"]
    try:
        after = land(generated(more, f"trial,plot,clone,x,y,{header}"))
    except InputError as refusal:
        assert f"{header!r} tells them apart" in refusal.cause
        return
    assert (before.groupby(after.files["plots.csv"].rows["first_line"]).nunique() == 1).all()
    assert after.observations["plot_id"].nunique() >= before.nunique()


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
