"""A VCF that has only dosages, and may count either allele."""

import numpy as np
import pytest

from breedhouse.formats.genotypes.reader import read_genotypes
from tests.sites import write

RNG = np.random.default_rng(0)
FREQUENCIES = RNG.uniform(0.05, 0.55, 200)
ALT = RNG.binomial(2, FREQUENCIES[:, None], (200, 40))


def read(folder, dosages, *, has_frequencies=False, name="c{}"):
    lines = ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(name.format(n) for n in range(40))]
    for at, row in enumerate(dosages):
        info = f"AF={FREQUENCIES[at]:.3f}" if has_frequencies else "."
        lines.append(f"1 {at + 1} . A G . . {info} DS " + " ".join(map(str, row)))
    return read_genotypes(write(folder, "calls.vcf", "\n".join(lines).replace(" ", "\t") + "\n"))


@pytest.mark.parametrize("counts_ref", [False, True])
def test_the_stated_frequencies_show_the_counted_allele(tmp_path, counts_ref):
    found, doubts = read(tmp_path, 2 - ALT if counts_ref else ALT, has_frequencies=True)
    assert (found.dosages().T == ALT).all()
    assert (set(found.markers["alt"]), len(doubts)) == ({"G"}, counts_ref)


@pytest.mark.parametrize(
    ("dosages", "name", "is_named"),
    [
        (ALT, "c{}", True),
        (ALT, "c{}|7", True),
        (2 - ALT, "c{}", False),
        (ALT[:9], "c{}", True),
        (ALT[:9], "c{}|7", False),
    ],
)
def test_alleles_are_named_only_if_nothing_suggests_that_ref_is_counted(tmp_path, dosages, name, is_named):
    found, doubts = read(tmp_path, dosages, name=name)
    assert (dosages == found.dosages().T).all()
    assert (found.markers[["ref", "alt"]].notna() == is_named).all(axis=None)
    assert ("may count REF" in " ".join(doubts)) != is_named
