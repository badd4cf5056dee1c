import pandas as pd
import pytest

from breedhouse.errors import InputError
from breedhouse.formats.sequences.barcode_key import read_barcode_key
from breedhouse.gbs.lanes import find_lane, is_second_read
from tests.sites import write

HEADER = "Flowcell\tLane\tBarcode\tSample\tPlateName\tRow\tColumn\n"
KEY = HEADER + "C0A1X\t1\tAACT\t007\tp1\tA\t1\nC0A1X\t1\tGGTAC\tb\tp1\tA\t2\nC0A1X\t12\tAACT\tc\tp2\tH\t12\n"


@pytest.fixture
def keys(tmp_path):
    def read(**texts):
        frames = {name: read_barcode_key(write(tmp_path, name, text))[0] for name, text in texts.items()}
        return pd.concat(frame.assign(file=f"{name}.csv") for name, frame in frames.items())

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Barcode1\tID\nAACT\t007\nGGTAC\tb c\n",
        "My key\n\nsample name;BARCODE\n007;aact\nb c; GGTAC \n",
        "AACT\t007\nGGTAC\tb c\n",
        "007,AACT\nb c,GGTAC\n",
        "AACT 007\nGGTAC   b c\n",
    ],
)
def test_a_key_may_be_just_barcodes_and_samples(keys, text):
    assert keys(a=text)[["barcode", "sample"]].to_numpy().tolist() == [["AACT", "007"], ["GGTAC", "b c"]]


def test_a_well_may_be_one_cell_and_a_key_may_name_the_enzyme(keys):
    lane = find_lane("x.fq", keys(a="Barcode,Sample,Well,Enzyme\nAACT,a,b07,ApeKI\n"), ["x.fq"])
    assert (lane.enzyme, *lane.wells.loc[0, ["plate_row", "plate_column"]]) == ("ApeKI", "B", 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KEY.replace("GGTAC", "GGXAC"), "line 3, column 'Barcode': 'GGXAC' is not a barcode"),
        (KEY.replace("GGTAC", ""), "line 3, column 'Barcode': it is empty"),
        (KEY.replace("\t12\tAACT", "\tall\tAACT"), "line 4, column 'Lane'"),
        (KEY.replace("Flowcell", "Run"), "only one of"),
        ("Barcode1,Barcode2,ID\nAACT,GGTA,a\n", "second barcode"),
        ("Barcode,Sample,Enzyme\nAACT,a,PtsI\n", "line 2, column 'Enzyme'"),
        ("clone,yield\na,1\n", "neither FASTQ nor"),
        (HEADER, "no barcodes"),
    ],
    ids=range(8),
)
def test_a_faulty_key_is_refused_with_its_place(keys, text, message):
    with pytest.raises(InputError, match=message):
        keys(a=text)


@pytest.mark.parametrize(
    ("name", "lane"),
    [
        ("C0A1X_1_fastq.gz", "C0A1X_1"),
        ("c0a1x_12.fq", "C0A1X_12"),
        ("run7_C0A1X_s_1_sequence.txt.gz", "C0A1X_1"),
        ("C0A1X_S12_L001_R1_001.fastq.gz", "C0A1X_1"),
        ("C0A1X-lane12.fastq", "C0A1X_12"),
    ],
)
def test_a_file_is_named_by_flowcell_and_lane(keys, name, lane):
    assert find_lane(name, keys(a=KEY), [name]).name == lane
    assert not is_second_read(name)


@pytest.mark.parametrize("name", ["C0A1X_2.fq", "XC0A1X_1.fq", "C0A1X_123.fq", "other_1.fq"])
def test_a_lane_missing_from_the_key_is_refused(keys, name):
    with pytest.raises(InputError, match="missing from the key"):
        find_lane(name, keys(a=KEY), [name])


def test_a_barcode_used_twice_refuses_its_lane_alone(keys):
    both = keys(a=KEY, copy=KEY, b=HEADER + "C0A1X\t12\tAACT\td\tp2\tA\t1\n")
    assert list(find_lane("C0A1X_1.fq", both, []).wells["sample"]) == ["007", "b"]
    with pytest.raises(InputError, match=r"AACT is used twice.*c \(a.csv, line 4\) and for d \(b.csv, line 2\)"):
        find_lane("C0A1X_12.fq", both, [])


def test_a_key_without_lanes_never_serves_two_files(keys):
    files = ["one.fastq.gz", "two.fastq.gz"]
    one = keys(one="AACT,a\n")
    assert list(find_lane(files[0], one, files).wells["sample"]) == ["a"]
    assert list(find_lane(files[1], one, files[1:]).wells["sample"]) == ["a"]
    with pytest.raises(InputError, match="serves one file only"):
        find_lane(files[1], one, files)


def test_a_well_beyond_any_plate_is_refused_with_its_place(keys):
    with pytest.raises(InputError, match="line 3, column 'Well': 'A100' is not a well"):
        keys(a="Barcode,Sample,Well\nAACT,a,A01\nGGTAC,b,A100\n")
