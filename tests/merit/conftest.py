import pytest

from breedhouse.simulate.families import simulate_families


@pytest.fixture(scope="session")
def families():
    return simulate_families(3, n_founders=20, n_offspring=120, n_markers=300)
