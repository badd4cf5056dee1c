"""NIRS on real cassava, with default settings. It needs ../shared.

python -m benchmarks.real_spectra [cooking] [C16M] [U15I] [FTIR]
"""

import sys
import tempfile
from pathlib import Path

from breedhouse_resources.site import Site
from tests.sites import query, refreshed, shared, write

OTHERS = """
[nirs]
targets = ["dry_matter", "carotenoids", "varieties"]
[traits.dry_matter]
columns = ["DMC.oven", "DM"]
[traits.carotenoids]
columns = ["TCC"]
"""
SETS = {
    "cooking": ('[traits.cooking_time]\ncolumns = ["OCT"]\n', "programmes/cassava-ciat/Data_raw.csv.gz"),
    "C16M": (OTHERS, "spectra/cassava-nir/ikeogu.2017.csv.gz"),
    "U15I": (OTHERS, "spectra/cassava-nir/U15I.csv.gz"),
    "FTIR": (OTHERS, "spectra/cassava-ftir/cassavaPPD.csv.gz"),
}
QUERIES = (
    """
    SELECT target, n_clones, pretreatment, algorithm, tuning, validation, score, score_low, score_high,
        chance, beats_chance
    FROM nirs_models ORDER BY target
    """,
    """
    SELECT target, protocol, algorithm, balanced_accuracy, kappa, auc, correlation, rmse, baseline_rmse, rpd
    FROM nirs_metrics WHERE stage = 'holdout' ORDER BY ALL
    """,
)


def main() -> None:
    for name in sys.argv[1:] or SETS:
        settings, file = SETS[name]
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), "breedhouse.toml", settings)
            write(Path(folder), f"landing/lab/spectra/{Path(file).name}", shared(file).read_bytes())
            site = refreshed(Site.at(Path(folder)), "nirs_models")
            for sql in QUERIES:
                print(query(site, sql).round(2).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main()
