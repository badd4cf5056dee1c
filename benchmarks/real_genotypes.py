"""Imputation, duplicates, the scan and prediction in SolCAP's potatoes, and IITA's recorded parents.

python -m benchmarks.real_genotypes

It needs ../shared.
"""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from breedhouse_resources.site import Site
from tests.sites import GBLUP_ONLY, query, refreshed, shared, write

TRAITS = ["tuber_shape", "chip_color", "tuber_eye_depth", "total_yield"]
POTATO = {"genotypes": ["potato/calls.csv.gz"], "trials/2012": ["potato/traits.csv"]}
OF_POTATO = {
    "imputation": "FROM imputation",
    "duplicates": "SELECT clone_a, clone_b FROM duplicates ORDER BY ALL",
    "associations": "SELECT trait, arg_min((marker, chrom, pos), p_value) FROM associations GROUP BY ALL ORDER BY ALL",
    "cv_summary": "SELECT trait, model, predictive_ability FROM cv_summary WHERE scheme = 'kfold' ORDER BY ALL",
}
IITA = {
    "genotypes": ["raw/iita/snpsMarkerData.dosage.tsv.gz"],
    "germplasm": ["raw/iita/pedigreData.csv", "raw/breedbase-iita/pedigree.txt"],
}
RATES = "SELECT opposing / opposing_unrelated AS rate, status FROM pedigree_checks WHERE rate IS NOT NULL ORDER BY rate"


def show_answers(files: Mapping[str, list[str]], settings: str, queries: Mapping[str, str]) -> None:
    """`queries` has one for each table that is built."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), "breedhouse.toml", settings)
        for kind, names in files.items():
            for name in names:
                write(Path(folder), f"landing/own/{kind}/{Path(name).name}", shared(name).read_bytes())
        site = refreshed(Site.at(folder), *queries)
        for table, sql in queries.items():
            print(table, query(site, sql).round(3).to_string(index=False), "", sep="\n")


if __name__ == "__main__":
    named = '[institutes.own.columns]\nclone = "Name"\n'
    named += "".join(f'[traits.{trait}]\ndirection = "higher"\n' for trait in TRAITS)
    show_answers(POTATO, f"{GBLUP_ONLY}traits = {TRAITS}\n{named}", OF_POTATO)
    show_answers(IITA, "", {"pedigree_checks": RATES})
