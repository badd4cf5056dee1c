"""A site of one institute on which every heavy step has work to do, for the tests of the cluster and of crashes."""

from breedhouse.simulate.programme import simulate_programme
from breedhouse_orchestration.demo.site import TRAITS
from tests.sites import SMALL, TWO_TRAITS, query, simulated_site

ON_THE_CLUSTER = {
    "analyse_field_trials": "trial_analysis",
    "fit_merit": "merit",
    "fit_models": "gebv",
    "phase_panel": "parent_phase",
    "plan_crosses": "crosses",
    "advance_clones": "advancement",
    "validate_models": "cv_summary",
    "fit_ancestry": "ancestry",
    "scan_windows": "genome_windows",
}
"""Each with a table that needs it. `fit_merit` and `validate_models` run the folds and the replayed seasons."""
STEPS = ON_THE_CLUSTER | {"replay_seasons": "replay"}
TABLES = tuple(STEPS.values())
SETTINGS = """
[indices.table]
weights = { root_yield = 1, hcn = -1 }
[advancement.next]
index = "table"
n = 8
[validation]
schemes = ["kfold", "forward"]
folds = 2
[ancestry]
max_k = 3
[genome_windows]
window_bp = 5000000
min_clones = 5
"""


def heavy_site(folder, settings=""):
    programme = simulate_programme(seed=1, **SMALL | {"institutes": ["coast"], "share_in_trial": 0.65})
    return simulated_site(folder, programme, TRAITS + TWO_TRAITS + SETTINGS + settings)


def assert_has_results(site):
    """Two sites with empty tables would be the same too."""
    filled = [*TABLES, "cv_summary WHERE model = 'merit'", "crosses WHERE sd > 0", "genome_windows WHERE xpehh > 0"]
    filled += ["replay WHERE method = 'merit'", "replay WHERE method = 'gblup'"]
    for rows in filled:
        assert len(query(site, f"FROM {rows} LIMIT 1")), rows
