"""Trial sheets as other programs write them."""

import io

import pandas as pd
import pytest
import xlsxwriter

from breedhouse.errors import InputError
from tests.formats.plot_sheets import sheet
from tests.formats.writers import workbook
from tests.sites import shared

pytestmark = pytest.mark.slow

FIELD_BOOK = "unique_id,trait,value,timestamp,person,location,number"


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
