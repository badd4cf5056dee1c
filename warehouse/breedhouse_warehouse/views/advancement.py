"""What to measure next."""

from breedhouse_warehouse.declare import View, integer, text
from breedhouse_warehouse.tables.advancement import ADVANCEMENT

_KEPT = (
    *("rule", "clone", "institute", "decision", "rank", "rank_from", "rank_to", "p_top", "n_plots"),
    *("same_as", "caution"),
)

TO_MEASURE = View(
    "to_measure",
    "One more measurement of one candidate that would help an advancement decision most.",
    sources=(ADVANCEMENT,),
    columns=(
        text(
            "need",
            "What to measure. `dna`: the clone advances or is retested, and is not genotyped. `plots`: its "
            "`p_top` is between 0.2 and 0.8.",
            values=("dna", "plots"),
        ),
        integer(
            "priority",
            "1 is the most urgent. For `dna` that is the best clone, and for `plots` the clone whose `p_top` is "
            "nearest to 0.5.",
        ),
        *(column for column in ADVANCEMENT.columns if column.name in _KEPT),
    ),
    sql=f"""
        SELECT 'dna' AS need, row_number() OVER (PARTITION BY rule ORDER BY rank, clone) AS priority, {", ".join(_KEPT)}
        FROM advancement WHERE decision != 'drop' AND rank IS NOT NULL AND NOT has_dna
        UNION ALL
        SELECT 'plots', row_number() OVER (PARTITION BY rule ORDER BY abs(p_top - 0.5), clone), {", ".join(_KEPT)}
        FROM advancement WHERE p_top BETWEEN 0.2 AND 0.8
    """,
)
