"""The published models on the real cassava of Embrapa and IITA, with default settings. It needs ../shared.

python -m benchmarks.published
"""

import tempfile
from pathlib import Path

from tests.sites import copy_of_shared, query, refreshed

OF_INSTITUTES = "WHERE training <> 'joint' AND model <> 'merit'"
QUERIES = {
    "Predictive ability": f"""
        PIVOT (FROM cv_summary {OF_INSTITUTES}) ON training || ' ' || trait USING first(predictive_ability)
        GROUP BY scheme, model ORDER BY ALL
    """,
    "On the other institute's clones": "FROM cross_ability WHERE model = 'gblup' ORDER BY ALL",
    "Median reliability of clones with plots": f"""
        SELECT training, trait, model, median(adjusted_reliability), median(reliability)
        FROM gebv {OF_INSTITUTES} AND is_phenotyped GROUP BY ALL ORDER BY ALL
    """,
    "Markers or blocks": f"SELECT DISTINCT training, model, n_markers FROM models {OF_INSTITUTES} ORDER BY ALL",
    "Significant markers": """
        SELECT training, trait, count(*), arg_min(chrom || ':' || pos, p_value) AS best, -log(min(p_value))
        FROM associations WHERE is_significant GROUP BY ALL ORDER BY ALL
    """,
    "Inflation": "SELECT min(inflation), max(inflation) FROM association_scans",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = refreshed(copy_of_shared("cassava-site", Path(folder)), "cv_summary", "cross_ability", "associations")
        for title, sql in QUERIES.items():
            print(title, query(site, sql).round(3).to_string(index=False), "", sep="\n")


if __name__ == "__main__":
    main()
