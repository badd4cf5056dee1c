"""Whether two groups differ in π, heterozygosity or inbreeding.

Welch's test, which Hu et al. use, takes markers or clones as independent. But linked markers are alike, and so are
relatives. So each difference is also tested over long runs of markers, which are inherited almost independently. The
larger of the two p-values counts.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from breedhouse.diversity.counts import Counts
from breedhouse.diversity.groups import Grouping
from breedhouse.genotypes.matrix import ratio

N_RUNS = 20
"""A run is then about as long as a chromosome."""


def group_tests(grouping: Grouping, counts: Mapping[str, Counts], clones: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Welch's test compares π over markers, and the others over clones. Inbreeding follows from heterozygosity."""
    pi = {name: own.pi for name, own in counts.items()}
    yield _with_test_over_runs(welch_tests(pi), pi).assign(measure="pi")
    heterozygosity = {name: own.het_observed for name, own in counts.items()}
    for measure in ("het_observed", "inbreeding"):
        values = {name: clones[measure].to_numpy()[members] for name, members in grouping.members.items()}
        yield _with_test_over_runs(welch_tests(values), heterozygosity).assign(measure=measure)


def welch_tests(samples: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Welch's t-test for each pair of groups whose values allow one."""
    from scipy import stats

    series = {name: pd.Series(values) for name, values in samples.items()}
    mean, sd, n = np.array([[values.mean(), values.std(), values.count()] for values in series.values()]).T
    a, b = np.triu_indices(len(series), 1)
    a, b = (side[sd[a] + sd[b] > 1e-12] for side in (a, b))
    t, p = stats.ttest_ind_from_stats(mean[a], sd[a], n[a], mean[b], sd[b], n[b], equal_var=False)
    names = np.array(list(series), object)
    tests = {"group_a": names[a], "group_b": names[b], "mean_a": mean[a], "mean_b": mean[b]}
    return pd.DataFrame(tests | {"t": t, "p_value_published": p})


def _with_test_over_runs(tests: pd.DataFrame, by_marker: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A paired t-test on the runs' means, for markers in genome order. `p_adjusted` is Benjamini and Hochberg's."""
    from scipy import stats

    means = pd.DataFrame({name: _means_of_runs(values) for name, values in by_marker.items()})
    apart = pd.DataFrame(means[tests["group_a"]].to_numpy() - means[tests["group_b"]].to_numpy())
    t = apart.mean().abs().to_numpy() / np.maximum(apart.sem().to_numpy(), 1e-12)
    p = np.maximum(np.nan_to_num(2 * stats.t.sf(t, apart.count() - 1), nan=1), tests["p_value_published"].to_numpy())
    return tests.assign(p_value=p, p_adjusted=stats.false_discovery_control(p) if len(p) else p)


def _means_of_runs(values: np.ndarray) -> np.ndarray:
    run = np.arange(len(values)) * N_RUNS // len(values)
    return ratio(np.bincount(run, np.nan_to_num(values)), np.bincount(run, ~np.isnan(values)))
