"""G against its definition, by both ways of multiplying the calls."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.relationships import genomic


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(3, 140), st.integers(5, 700), st.booleans())
def test_g_is_vanradens_for_whole_calls_and_for_fractions(seed, n_clones, n_markers, has_fraction):
    dosages = np.random.default_rng(seed).integers(3, size=(n_clones, n_markers)).astype(float)
    dosages[:2, -1] = 0, 0.37 if has_fraction else 1
    p = dosages.mean(axis=0) / 2
    covariates, rows, columns = genomic.additive(Genotypes.from_dosages(dosages)), np.arange(0, n_markers, 2), [2, 0]
    with mock.patch.object(genomic, "MANY_CLONES", 1):
        g = genomic.Kinship(covariates).matrix
        across = genomic.CrossKinship(covariates, rows, covariates.calls[rows], np.array(columns)).matrix
    shared = (dosages - 2 * p)[:, rows]
    assert across == pytest.approx(shared[columns] @ shared.T / (2 * p @ (1 - p)), abs=1e-9)
    assert g == pytest.approx((dosages - 2 * p) @ (dosages - 2 * p).T / (2 * p @ (1 - p)), abs=1e-9)
