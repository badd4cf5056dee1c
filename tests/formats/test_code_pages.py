"""Every reader of genotypes copes with the institute's `encoding`."""

import pytest

from breedhouse.formats.describe import Context, describe
from breedhouse.formats.genotypes.vcf_phase import read_phase
from breedhouse.formats.preview import Sheets
from breedhouse.trials.options import InstituteOptions
from tests.sites import write

NAME = "Ťuhýk"  # In cp1250, its first byte is one that cp1252 lacks.


@pytest.mark.parametrize("kind", [None, "genotypes"])
def test_a_table_of_calls_is_described(tmp_path, kind):
    text = f"marker,{NAME},b,c\nS1_10,0,1,2\nS1_20,2,1,0\nS1_30,1,1,0\n"
    context = Context(sheets=Sheets(institute=InstituteOptions(encoding="cp1250")))
    found = describe(write(tmp_path, "calls.csv", text.encode("cp1250")), kind, context)
    assert (found.form, found.facts["samples"]) == ("dosage table", f"3 ({NAME}, b, c)")


def test_a_vcf_keeps_its_phase(tmp_path):
    text = f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {NAME} b\n1 10 m A G . . . GT 0|1 1|0\n".replace(" ", "\t")
    old, new = (read_phase(write(tmp_path, f"{code}.vcf", text.encode(code))) for code in ("cp1250", "utf8"))
    assert old[0].tolist() == [0]
    assert old[1].tolist() == new[1].tolist()
