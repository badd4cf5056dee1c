"""The one way in for tables, its limits, and any bytes at all."""

import gzip
import io
import zipfile
from contextlib import contextmanager

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.errors import InputError
from breedhouse.formats.describe import DESCRIBERS, describe
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.formats.io import text_file
from breedhouse.formats.io.sheets import read_sheets
from tests.formats import writers
from tests.sites import write

pytestmark = pytest.mark.slow

CALLS = writers.panel([[0, 1, 2], [2, float("nan"), 0]], ["a", "b"])
WIDE = b'"Date of Download: 2021-12-05"\nyear,trial,plot,rep,clone,dm|CO_334:0000092,note\n'
WIDE += b'2019,t,1,1,a,"35,2016-04-27 12:12:20",x\n2019,t,2,1,b,1.5,\n2019,t,2,1,b,dead,\n'
LONG = b"plot_name;accession;trait;value\np1;a;dm;3,5\np1;a;dm;4\np2;b;hcn;NA\n"
PEDIGREE = b"Accession\tFemale_Parent\tMale_Parent\tsynonyms\na\tb\t0\tx,y\nb\t\t\t\n"
PIECES = [b"\n", b"\r", b"\t", b",", b";", b'"', b"|", b":", b"/", b" ", b"\0", b"\xff", b"*", b"-", b"1e99", b"9" * 30]
PIECES += [b"", "²".encode(), b"NA", b"clone", b"#CHROM", b"value"]


@contextmanager
def refusal_or_result():
    """A refusal must say what is wrong and what to do, and not be a library's own error in disguise."""
    try:
        yield
    except InputError as refusal:
        assert len(refusal.cause.split()) >= 3 and refusal.remedy[0].isupper()
        assert "unexpected error" not in refusal.cause


@st.composite
def damaged(draw, samples):
    content = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(content)))
        end = at + draw(st.sampled_from([0, 1, 2, 9, 1000]))
        content = content[:at] + draw(st.sampled_from(PIECES) | st.binary(max_size=3)) + content[end:]
    return content


@settings(max_examples=300)
@given(damaged([f(CALLS) for f in writers.WRITERS if f is not writers.dosage_workbook]) | st.binary())
def test_any_bytes_give_genotypes_or_a_refusal(tmp_path, content):
    with refusal_or_result():
        found, _ = read_genotypes(write(tmp_path, "any", content))
        assert found.calls.shape == (found.n_markers, found.n_clones)
        assert ((found.calls <= 200) | (found.calls == 255)).all()


@settings(max_examples=60)
@given(damaged([WIDE, LONG, PEDIGREE, gzip.compress(WIDE)]), st.sampled_from(["trials", "trials", "germplasm", None]))
def test_any_bytes_give_a_table_or_a_refusal(tmp_path, content, kind):
    with refusal_or_result():
        found = describe(write(tmp_path, "any", content), kind)
        assert found.kind == kind if kind else found.kind in DESCRIBERS
        assert found.form and found.facts


@settings(max_examples=15)
@given(damaged([writers.workbook(plots=[["clone", "dm"], ["a", 1]])]))
def test_any_workbook_gives_sheets_or_a_refusal(tmp_path, content):
    with refusal_or_result():
        assert all(len(sheet.cells) for sheet in read_sheets(write(tmp_path, "any", content)))


@settings(max_examples=30)
@given(st.data())
def test_any_plink_files_give_genotypes_or_a_refusal(tmp_path, data):
    bed = writers.plink(CALLS, tmp_path / "calls.bed")
    victim = bed.with_suffix(data.draw(st.sampled_from([".bed", ".bim", ".fam"])))
    victim.write_bytes(data.draw(damaged([victim.read_bytes()])))
    with refusal_or_result():
        found, _ = read_genotypes(bed)
        assert found.calls.shape == (found.n_markers, found.n_clones)


@settings(max_examples=60)
@given(st.sampled_from([f for f in writers.WRITERS if f is not writers.dosage_workbook]), st.data())
def test_a_file_that_is_cut_short_gives_no_wrong_call(tmp_path, writer, data):
    whole = writer(CALLS)
    expected = read_genotypes(write(tmp_path, "whole", whole))[0]
    truth = pd.DataFrame(expected.dosages(), expected.clones, expected.markers["marker"])
    with refusal_or_result():
        found, _ = read_genotypes(write(tmp_path, "cut", whole[: data.draw(st.integers(len(whole) // 2, len(whole)))]))
        calls = pd.DataFrame(found.dosages(), found.clones, found.markers["marker"]).stack().dropna()
        assert calls.tolist() == truth.stack()[calls.index].tolist()


NAMES = st.text("abcXYZ019-éèçãõñüÉ’€", min_size=1, max_size=12)


@given(
    st.lists(NAMES, min_size=1, max_size=8), st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
)
def test_names_come_back_in_any_encoding(tmp_path, names, encoding):
    text = "clone,dry_matter\n" + "".join(f"{name},1\n" for name in names)
    [sheet] = read_sheets(write(tmp_path, "any", text.encode(encoding)))
    assert sheet.cells[0].tolist() == ["clone", *names]


def test_a_large_file_is_read_in_one_encoding(tmp_path):
    """The first name is valid UTF-8 too, and the last is not."""
    filler = f"a,{'1' * 1000}\n" * 5000
    [sheet] = read_sheets(write(tmp_path, "any", f"clone,n\nMAÃ‡A,1\n{filler}José,1\n".encode("cp1252")))
    assert sheet.cells[0].iloc[[1, -1]].tolist() == ["MAÃ‡A", "José"]


def test_workbooks_keep_text_and_fill_merged_cells(tmp_path):
    rows = [[], ["", "trial", "clone", "dm"], ["", "t", "007", 0.1 + 0.2], ["", "", "=1+1", 35]]
    [sheet] = read_sheets(write(tmp_path, "any", writers.workbook(["B3:B4"], plots=rows, empty=[])))
    assert sheet.cells.loc[[3, 4], 1:].to_numpy().tolist() == [["t", "007", "0.3"], ["t", "=1+1", "35"]]


def test_a_quoted_cell_may_span_lines(tmp_path):
    [sheet] = read_sheets(write(tmp_path, "any", 'a,"b\nc"\n\n1,2,3\n'))
    assert sheet.cells.to_dict("index") == {1: {0: "a", 1: "b\nc", 2: ""}, 4: {0: "1", 1: "2", 2: "3"}}


@pytest.mark.parametrize("last", ["9,x,y", "9,x", '9,"x\ny",z', "\n9,x,y", ",,\n9, x ,y"])
def test_a_large_file_reads_like_a_small_one(tmp_path, last):
    row = f'1,"a,""b""",{"c" * 1000}\r\n'
    large, small = (read_sheets(write(tmp_path, "any", f"Title\n{row * n}{last}\n"))[0].cells for n in (5000, 5))
    assert large.tail(3).to_numpy().tolist() == small.tail(3).to_numpy().tolist()
    assert (len(large), large.index[-1]) == (len(small) + 4995, small.index[-1] + 4995)


def far_away_cell():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet("plots")
        sheet.write("A1", "clone")
        sheet.write("XFD1048576", "stray")
    return content.getvalue()


def archive(name, megabytes):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr(name, bytes(megabytes << 20))
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gzip.compress((b"0" * 9999 + b"\n") * 400) * 2500, "400 times its size"),
        (lambda: archive("xl/worksheets/sheet1.xml", 130), "unpacks to 130 MiB"),
        (lambda: archive("plots.csv", 1), "zip archive, not a workbook"),
        (far_away_cell, "sheet 'plots': its cells span"),
        (lambda: b"a,b\n" + b"1," * 30_000 + b"\n", "20,000 columns"),
        (lambda: b"a,b,c\n" * 4 + b"a,1", "line 5: the file ends in the middle of a row"),
        (lambda: b'a,b\n1,"2\n3,4\n', "line 2: a cell is malformed"),
        (lambda: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0", "not text"),
    ],
)
def test_limits_and_damage_are_refused(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        read_sheets(write(tmp_path, "any", make()))


def test_the_limit_on_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, "MAX_LINES", 10)
    with pytest.raises(InputError, match="limit of 10 lines"):
        read_sheets(write(tmp_path, "any", "\n" * 11))


def test_full_width_digits_are_numbers_and_names_are_not_changed(land):
    wide = str.maketrans({code: code + 0xFEE0 for code in range(0x21, 0x7F)})
    rows = [("1", "A1", "35.5"), ("2", "B", "-2"), ("3", "C", "7%"), ("4", "D", "NA")]
    found = land("plot,clone,kg\n" + "".join(",".join(cell.translate(wide) for cell in row) + "\n" for row in rows))
    expected = [("1", "A1", 35.5), ("2", "B", -2), ("3", "C", 7)]
    assert found.seen("plot", "clone", "value") == [(plot, name.translate(wide), kg) for plot, name, kg in expected]
    assert found.message == ""


@pytest.mark.parametrize("name", ["a", "ab"])
def test_a_stray_zero_byte_is_named_as_the_cause(land, name):
    with pytest.raises(InputError, match="zero bytes"):
        land(f"clone,plot,dry_matter\n{name}\0,1,30.5\nb,2,31.5\n")
