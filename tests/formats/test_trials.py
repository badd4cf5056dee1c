"""From trial sheets to observations."""

import gzip

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from breedhouse.errors import BreedhouseError, InputError
from breedhouse.formats.trials.reader import read_trials
from breedhouse.trials.cleaning.formula import evaluate
from breedhouse.trials.cleaning.observations import to_observations
from breedhouse.trials.cleaning.traits import odd_units
from breedhouse.trials.options import ColumnOptions, TraitOptions
from tests.formats.writers import workbook
from tests.sites import write

pytestmark = pytest.mark.slow

CLEAN = "trial,rep,plot,clone,peso\nSão,1,1,007,1.5\nSão,1,2,1E5,0\nSão,2,3,SEP-2,1234.25\nSão,2,4,=1+1,\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]


@pytest.fixture
def load(tmp_path):
    """Loads files as one season, and checks that every row is stored or set aside."""

    def load(files, columns=None, **traits):
        files = files if isinstance(files, dict) else {"plots.csv": files}
        traits = {name: TraitOptions(**options) for name, options in traits.items()}
        given = {"season": "2020", "columns": columns, "traits": {name: t.columns for name, t in traits.items()}}
        read = {name: read_trials(write(tmp_path, name, content), **given) for name, content in files.items()}
        rows = pd.concat(found.rows.assign(file=name) for name, found in read.items())
        values = pd.concat(found.values.assign(file=name) for name, found in read.items())
        names = rows["name"].dropna().unique()
        season = to_observations(rows, values, clones=pd.Series(names, names), traits=traits)
        parts = season.observations, season.set_aside[season.set_aside["is_whole_row"]]
        assert sum(len(part.drop_duplicates(["file", "sheet", "line"])) for part in parts) == len(rows)
        return season

    return load


def seen(season, *columns):
    return sorted(map(tuple, season.observations[list(columns or ("clone", "trait", "value"))].to_numpy().tolist()))


def reasons(season):
    return season.set_aside["reason"].value_counts().to_dict()


def sheet(header, *rows, date=None):
    return (f'"Date of Download: {date}_10:00:00"\n\n' if date else "") + "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234").encode("latin-1"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(",", " , ").replace("1234", "1\u00a0234").encode("utf-8-sig"),
        CLEAN.replace("trial,rep,plot,clone", "ENSAIO,Repetição,Parcela,Acesso"),
        "Harvest of 2020\nClone:,all\n\n" + CLEAN.replace("\n", "\n,,,,\n") + "Total,,,,1235.75\n,,,Média,411\n",
        CLEAN.replace("1,2,1E5", "1.0,2.0,1E5").replace("=1+1,", "=1+1,#VALUE!") + CLEAN.splitlines()[0] + "\n",
        CLEAN.replace("1.5", '"1.5,2016-04-27 12:12:20-0500"').replace(",0\n", ',"0,2016-04-27"\n'),
        "trial,rep,plot,clone,trait,value\n" + "".join(",".join([*r[:4], "peso", r[4]]) + "\n" for r in ROWS[1:]),
        gzip.compress(CLEAN.encode()),
        workbook(about=[["Read me"]], plots=ROWS),
    ],
    ids=range(10),
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(load, content):
    assert seen(load(content), "clone", "trial", "rep", "plot", "trait", "value") == [
        ("007", "São", "1", "1", "peso", 1.5),
        ("1E5", "São", "1", "2", "peso", 0),
        ("SEP-2", "São", "2", "3", "peso", 1234.25),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('clone,dm\na,"1,234"\n', "line 2, column 'dm': '1,234' may have a decimal comma"),
        ("clone,dm\na,1,5\nb,2\n", "line 2: column 3 has a value but no header"),
        ("clone,dm,dm\na,1,5\n", "two columns are headed 'dm'"),
        ("plant,dm\na,1\n", "no header row has a column for the clone"),
        ("clone,rep\na,1\n", "no trait column"),
        ("clone,dm\n", "a header and no rows"),
    ],
)
def test_refusals_name_place_and_cause(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_a_season_comes_from_the_column_or_the_folder(tmp_path):
    path = write(tmp_path, "plots.csv", "année,clone,dm\n2019/2020,a,1\n,b,2\nTotal,,3\n")
    assert read_trials(path, season="2021").rows["season"].tolist() == ["2019/2020", "2021", "2021"]
    with pytest.raises(InputError, match="line 3: the plot has no season"):
        read_trials(path)


def test_breedbase_descriptions_and_plants_are_not_observations(load):
    header = "studyDbId,studyName,plotWidth,plantingDate,germplasmName,observationLevel,dry.matter.CO_334.0000092,notes"
    season = load(sheet(header, "7,t,2,2019-July-18,a,plot,30,ok", "7,t,2,2019-July-18,a,plant,50,"))
    assert seen(season) == [("a", "dry_matter", 30)]
    assert reasons(season) == {"the row is not at the level of a plot": 1}


def test_tassel_traits_and_text_values(load):
    season = load("<Trait>\tEarHT\tCook30\t\r\n811\t59.5\tuncooked\r\n33-16\t-999\t1\r\n")
    assert [row[:2] for row in seen(season)] == [("33-16", "cook30"), ("811", "cook30"), ("811", "earht")]
    assert season.observations["label"].dropna().tolist() == ["uncooked"]


def test_settings_win_over_ids_and_columns_are_checked_before_they_are_averaged(load):
    text = sheet(
        "G,Campo,Local,HCN-1|CO_334:0000091,HCN-2|CO_334:0000092,x|CO_334:0000092", "a,c,l,2,5,30", "b,c,l,12,1,"
    )
    columns = ColumnOptions(clone="G", trial=("Campo", "Local"))
    hcn = {"columns": ["HCN-1", "HCN-2"], "range": (1, 9)}
    season = load(text, columns, hcn=hcn, dm={"columns": "CO_334:0000092"})
    assert seen(season) == [("a", "dm", 30), ("a", "hcn", 3.5), ("b", "hcn", 1)]
    assert set(seen(season, "trial", "location")) == {("c-l", "l")}
    assert reasons(season) == {"outside the range of hcn, 1 to 9": 1}
    # Without settings for HCN, the id that was dragged along its columns does not make it dry matter.
    assert ("a", "dm", 30) in seen(load(text, columns, dm={"columns": "CO_334:0000092"}))


def test_labels(load):
    labels = {"Uncooked": 50, "dead": "missing", "-9": "missing"}
    season = load(sheet("clone,time", "a,uncooked", "b,dead", "c,-9"), time={"labels": labels})
    assert seen(season) == [("a", "time", 50)]


def test_repeated_measures_are_averaged_but_a_check_may_stand_twice(load):
    season = load(sheet("rep,plot,clone,trait,value", "1,1,a,dm,30", "1,1,a,dm,34", "1,2,a,dm,20", "1,1,a,hcn,2"))
    assert seen(season, "plot_id", "trait", "value") == [(1, "dm", 32), (1, "hcn", 2), (2, "dm", 20)]
    assert seen(load(sheet("rep,clone,dm", "1,a,30", "1,a,34")), "plot_id", "value") == [(1, 30), (2, 34)]


HEAD = "trial,rep,plot,clone,dm,yield"
OLD = ["t,1,1,a,30,10", "t,1,2,b,31,11", "t,1,3,c,32,12"]


def test_the_newest_download_replaces_the_old_even_with_fewer_values(load):
    new = sheet(HEAD, "t,1,1,a,40,", "t,1,2,b,,", "t,1,3,C2,42,", date="2022-01-01")
    season = load({"a.csv": new, "z.csv": sheet(HEAD, *OLD, date="2021-01-01")})
    assert [row for row in seen(season) if row[1] == "dm"] == [("C2", "dm", 42), ("a", "dm", 40)]
    assert [row[2] for row in seen(season) if row[1] == "yield"] == [10, 11, 12]
    assert reasons(season) == {"superseded by a.csv": 3, "the row has no values": 1}


@pytest.mark.parametrize(("rows", "winner"), [(OLD, "z.csv"), (OLD[:2], "a.csv")])
def test_then_more_values_win_and_then_the_later_name(load, rows, winner):
    season = load({"z.csv": sheet(HEAD, *rows), "a.csv": sheet(HEAD, *OLD)})
    assert seen(season, "file") == [(winner,)] * 6


@pytest.mark.parametrize(
    "files",
    [
        (sheet(HEAD, *OLD), sheet(HEAD, "t,2,1,a,30,10", "t,2,2,b,31,11", "t,2,3,c,32,12")),
        (sheet(HEAD, *OLD), sheet(HEAD, "t,1,1,x,30,10", "t,1,2,y,31,11", "t,1,3,z,32,12")),
        (sheet(HEAD, *OLD, "t,2,4,a,,"), sheet(HEAD, "t,1,1,a,,", "t,2,4,a,1,1", "t,2,5,b,1,1", "t,2,6,c,1,1")),
        [sheet("trial,rep,clone,dm,yield", *(f"t,1,{c},1,2" for c in ("check", *own))) for own in ("ab", "xy")],
        [sheet("loc,plot,clone,dm,yield", *(f"l,{i},c{i},{i + k},{i * k}" for i in (1, 2, 3))) for k in (2, 3)],
    ],
    ids=["another rep", "other clones", "each half filled", "a shared check", "one layout, no trial"],
)
def test_files_with_different_plots_add_up(load, files):
    assert len(load(dict(zip(("a.csv", "b.csv"), files, strict=True))).observations) == 12


def test_both_field_book_exports_count_once(load):
    table = sheet("plot_id,rep,accession,dm", "1,1,a,30", "2,1,b,31", "3,1,c,35")
    rows = [
        f"{row},2016-01-07 12:08:24-0500,ana,42.44 ; -76.46,{n}"
        for row, n in (("1,1,a,dm,30", 1), ("1,1,a,dm,32", 2), ("2,1,b,dm,31", 1), ("3,1,c,dm,35", 1))
    ]
    database = sheet("plot_id,rep,accession,trait,value,timestamp,person,location,number", *rows)
    season = load({"2020-05-03-10-12-00_east_table.csv": table, "east, all measures.csv": database})
    assert seen(season, "trial", "rep", "value") == [("east", "1", 31), ("east", "1", 31), ("east", "1", 35)]
    assert season.observations["location"].isna().all()


def test_an_upload_sheet_takes_its_clones_from_the_layout(load):
    layout = sheet("plot_name,accession_name,rep_number,trial_name", "t_plot_1,a,2,t")
    season = load({"layout.csv": layout, "up.csv": sheet("observationunit_name,dm", "t_plot_1,30", "t_plot_9,31")})
    assert seen(season, "clone", "trial", "rep", "value") == [("a", "t", "2", 30)]
    assert "no other file of the season has its plot" in season.set_aside["reason"].iloc[0]


def test_formulas_fill_gaps_across_files(load):
    files = {
        "a.csv": sheet(
            "trial,plot,clone,plotWidth,plotLength,kg,t_ha", "t,1,a,2,4,16,", "t,2,b,2,4,8,7", "t,3,c,2,4,0,"
        ),
        "b.csv": sheet("trial,plot,clone,dm", "t,1,a,25"),
    }
    traits = {"dry": "t_ha * dm / 100", "logged": "log(t_ha)", "t_ha": "10 * kg / (plot_width * plot_length)"}
    season = load(files, **{name: {"formula": formula} for name, formula in traits.items()})
    derived = season.observations[season.observations["is_derived"]].set_index(["clone", "trait"])["value"].to_dict()
    logs = {("a", "logged"): np.log(20), ("b", "logged"): np.log(7)}
    assert derived == {("a", "t_ha"): 20, ("c", "t_ha"): 0, ("a", "dry"): 5, **logs}
    assert reasons(season) == {"the formula of logged has no finite value": 1}
    with pytest.raises(BreedhouseError, match="in a loop"):
        load(files, x={"formula": "y"}, y={"formula": "x"})


@pytest.mark.parametrize(
    "formula",
    ["__import__('os')", "a.real", "a[0]", "'a' * 9", "open(a)", "a +", "1 + 1", "a if a else a", "-" * 600 + "a"],
)
def test_a_formula_is_only_arithmetic(formula):
    with pytest.raises(ValidationError):
        TraitOptions(formula=formula)


def test_huge_powers_end_at_once():
    assert np.isinf(evaluate("a + 9^9^9^9", {"a": [1]})).all()


def test_another_unit_is_noticed_but_a_poor_harvest_is_not():
    rows = [("a", 20, 5, 40), ("b", 25, 5, 50), ("c", 22, 3, 45), ("grams", 21000, 4000, 45000), ("dry", 2.5, 0, 15)]
    summary = pd.DataFrame(rows, columns=["trial", "median", "least", "greatest"])
    summary = summary.assign(institute="i", season="s", trait="yield", n_values=50)
    assert odd_units(summary, factor=8)["trial"].tolist() == ["grams"]


def plots(before, values, plot="{}"):
    """A row per value, with plots and clones numbered from 1."""
    return [f"{before},{plot.format(i)},c{i},{value}" for i, value in enumerate(values, 1)]


def cells(header, rows):
    return [row.split(",") for row in (header, *rows)]


def test_a_season_without_a_year_takes_it_from_the_year_column(tmp_path):
    path = write(tmp_path, "p.csv", sheet("year,season,plot,clone,dm", "2019,wet,1,a,1", "2020.0,wet,1,a,2"))
    assert read_trials(path).rows["season"].tolist() == ["2019-wet", "2020-wet"]
    path = write(tmp_path, "p.csv", sheet("year,season,plot,clone,dm", "2019,2019A,1,a,1"))
    assert read_trials(path).rows["season"].tolist() == ["2019A"]


def test_a_second_column_that_tells_plots_apart_is_used_or_refused(load):
    rows = ["t,IB,1,a,1", "t,MK,1,a,2"]
    assert seen(load(sheet("trial,env,plot,clone,dm", *rows)), "location", "value") == [("IB", 1), ("MK", 2)]
    text = sheet("trial,experiment,plot,clone,dm", *rows)
    with pytest.raises(InputError, match=r'line 3.*trial = \["trial", "experiment"\]'):
        load(text)
    columns = ColumnOptions(trial=("trial", "experiment"))
    assert seen(load(text, columns), "trial", "value") == [("t-IB", 1), ("t-MK", 2)]


@pytest.mark.parametrize("names", [("19.PYT.IB", "19.PYT.MK"), ("AYT", "PYT")])
def test_an_unnamed_trial_has_its_file_s_whole_name(load, names):
    files = {
        f"{name}.CSV": sheet("location,plot,clone,dm", *plots("Ibadan", [k, k + 1])) for k, name in enumerate(names)
    }
    assert seen(load(files), "trial", "value") == [(names[0], 0), (names[0], 1), (names[1], 1), (names[1], 2)]


@pytest.mark.parametrize(("dated", "undated", "winner"), [([1, "", ""], [1, 2, 3], "b"), ([1, 2, 3], [1, "", ""], "a")])
def test_an_undated_copy_competes_on_its_number_of_values(load, dated, undated, winner):
    head = "trial,plot,clone,dm"
    files = {"a": sheet(head, *plots("t", dated), date="2020-01-01"), "b": sheet(head, *plots("t", undated))}
    files |= {name: sheet(head, "u,1,x,9", date="2022-01-01") for name in "cd"}
    assert seen(load(files), "file", "value") == [(winner, 1), (winner, 2), (winner, 3), ("d", 9)]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [([1, 2, 3, "", ""], ["", "", 3, 4, 5], [1, 2, 3, 4, 5]), ([1, 2, 99, "", ""], [1, 2, "", 4, 5], [1, 2, 4, 5])],
)
def test_blanks_replace_values_only_in_a_copy_that_was_mostly_replaced(load, first, second, expected):
    files = {name: sheet("trial,plot,clone,dm", *plots("t", own)) for name, own in (("a", first), ("b", second))}
    assert sorted(load(files).observations["value"]) == expected


def test_a_formula_uses_the_plot_size_of_the_copy_that_won(load):
    head = "trial,plotWidth,plot,clone,kg"
    files = {"a": sheet(head, "t,1,1,a,20", date="2020-01-01"), "b": sheet(head, "t,4,1,a,20", date="2020-06-01")}
    files["c"] = sheet("trial,plot,clone,tops", "t,1,a,8")
    season = load(files, x={"formula": "kg / plot_width"}, y={"formula": "tops / plot_width"})
    assert seen(season, "trait", "value") == [("kg", 20), ("tops", 8), ("x", 5), ("y", 2)]


def test_three_decimals_are_not_taken_for_thousands(load):
    book = workbook(s=[["clone", "w"], ["a", "0,95"], ["b", "1,125"], ["c", 1.085], ["d", "1.234,5"]])
    assert [row[2] for row in seen(load(book))] == [0.95, 1.125, 1.085, 1234.5]
    assert [row[2] for row in seen(load("clone;g\na;1.085\nb;1.234,5\n"))] == [1085, 1234.5]
    assert [row[2] for row in seen(load('clone,g\na,"1,085"\nb,2.5\n'))] == [1085, 2.5]
    with pytest.raises(InputError, match=r"column 'sg': '1\.085' may have a decimal point"):
        load("clone;dm;sg\na;29,9;1.085\n")
    with pytest.raises(InputError, match="'1,125' may have a decimal comma"):
        load(workbook(s=[["clone", "w"], ["a", 2.5], ["b", "1,125"]]))


@pytest.mark.parametrize("plot", ["rep", "plot_name"])
def test_worksheets_of_one_trial_are_sites_unless_their_values_agree(load, tmp_path, plot):
    low, high = (cells(f"trial,{plot},clone,dm", plots("t", values)) for values in ([1, 2], [3, 4]))
    season = load(workbook(Ibadan=low, Mokwa=high))
    assert seen(season, "location", "value") == [("Ibadan", 1), ("Ibadan", 2), ("Mokwa", 3), ("Mokwa", 4)]
    assert "taken as a location" in read_trials(tmp_path / "plots.csv", season="2020").doubts[0]
    season = load(workbook(raw=low, again=low, hcn=cells(f"trial,{plot},clone,hcn", plots("t", [7, 8]))))
    assert seen(season, "plot_id", "value") == [(1, 1), (1, 7), (2, 2), (2, 8)]
    assert season.observations["location"].isna().all()


@pytest.mark.parametrize(
    ("again", "expected"),
    [
        (plots("t,Ibadan", [1, 2, 3], "{:03}"), [1, 2, 3]),
        (plots("t,IITA Ibadan", [1, 2, 3]), [1, 2, 3]),
        (plots("t,Mokwa", [4, 5, 6]), [1, 2, 3, 4, 5, 6]),
    ],
)
def test_a_harmless_edit_leaves_a_copy_a_copy(load, again, expected):
    head, other = "trial,location,plot,clone,dm", plots("t,Ubiaja", [7, 8, 9])
    files = {"a": sheet(head, *plots("t,Ibadan", [1, 2, 3]), *other), "b": sheet(head, *again, *other)}
    assert sorted(load(files).observations["value"]) == [*expected, 7, 8, 9]


def test_subtotals_and_a_sheet_of_means_are_not_plots(load, tmp_path):
    season = load(sheet("rep,plot,clone,dm", "1,1,Max,3", "1,,Total,3", "1,,Max,3"))
    assert (seen(season), reasons(season)) == ([("Max", "dm", 3)], {"the row is a total or a summary": 2})
    assert seen(load(sheet("rep,clone,dm", "1,Max,3", "1,Subtotal,3"))) == [("Max", "dm", 3)]
    data = cells("rep,clone,dm", ["1,a,1", "2,a,3"])
    book = workbook(data=data, means=cells("clone,dm", ["a,2"]), nursery=cells("clone,dm", ["b,9"]))
    assert seen(load(book), "clone", "value") == [("a", 1), ("a", 3), ("b", 9)]
    assert "'means' looks like the means" in read_trials(tmp_path / "plots.csv", season="2020").doubts[0]


def test_labels_do_not_chain(load):
    season = load(sheet("clone,s", "a,1", "b,2", "c,3", "d,0"), s={"labels": {"1": 3, "3": 1, "2": 0, "0": "missing"}})
    assert seen(season, "clone", "value") == [("a", 3), ("b", 0), ("c", 1)]
