"""Gaps that a whole family or batch shares, against scattered ones."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.genotypes.impute import impute
from breedhouse.genotypes.ld_knn import fill_by_ld_knn
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.qc import quality_control
from breedhouse.genotypes.shared_gaps import mark_shared_gaps

N_MARKERS = 400


def placed(dosages: np.ndarray) -> Genotypes:
    at = np.arange(N_MARKERS)
    markers = pd.DataFrame({"marker": [f"m{i}" for i in at], "chrom": (1 + at // 100).astype(str), "pos": at + 1})
    return Genotypes.from_dosages(dosages, markers=markers)


def inbred_lines(rng: np.random.Generator, n: int) -> np.ndarray:
    """Whether each line has the second parent's segment at each marker."""
    return (rng.integers(2, size=(n, 1)) + np.cumsum(rng.random((n, N_MARKERS)) < 0.02, axis=1)) % 2


def test_markers_that_were_removed_where_they_are_fixed_are_kept_and_separate_no_sibs():
    rng = np.random.default_rng(1)
    is_fixed = np.repeat(rng.random((8, N_MARKERS)) < 0.35, 40, axis=0)
    is_fixed[:40, :90] = True
    dosages = np.where(is_fixed | (rng.random(is_fixed.shape) < 0.03), np.nan, 2.0 * inbred_lines(rng, 320))
    dosages[rng.random(320) < 0.4, 399] = np.nan
    clones, markers, _ = quality_control(placed(dosages), QcOptions())
    assert clones["left_out"].isna().all()
    assert markers.loc[markers["left_out"].notna(), "marker"].tolist() == ["m399"]
    filled, accuracy = impute(placed(dosages), fill_by_ld_knn)
    spread = filled.dosages().reshape(8, 40, -1).std(axis=1)
    assert spread[is_fixed[::40]].max() < 1e-9
    assert accuracy.concordance > 0.9


def test_a_low_density_batch_in_the_same_file_is_imputed_from_linked_markers():
    truth = 2.0 * inbred_lines(np.random.default_rng(2), 200)
    is_gap = (np.arange(200) >= 80)[:, None] & (np.arange(N_MARKERS) % 6 > 0)
    observed = placed(np.where(is_gap, np.nan, truth))
    clones, markers, _ = quality_control(observed, QcOptions())
    assert clones["left_out"].isna().all()
    assert markers["left_out"].isna().all()
    assert np.corrcoef(impute(observed, fill_by_ld_knn)[0].dosages()[is_gap], truth[is_gap])[0, 1] > 0.8


@pytest.mark.parametrize("shape", [(0.3, 0.3), (0.5, 0.5), (1, 4), (8, 2)])
def test_scattered_gaps_make_no_groups(shape):
    rng = np.random.default_rng(3)
    is_gap = rng.random((300, N_MARKERS)) < rng.beta(*shape, N_MARKERS) ** rng.uniform(0.5, 2, (300, 1))
    observed = placed(np.where(is_gap, np.nan, 2.0 * inbred_lines(rng, 300)))
    assert mark_shared_gaps(observed) is observed
