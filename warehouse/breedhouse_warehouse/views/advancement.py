"""What to measure next."""

from breedhouse_warehouse.declare import View, integer, text
from breedhouse_warehouse.tables.advancement import ADVANCEMENT

_KEPT = (
    *("rule", "clone", "institute", "decision", "rank", "rank_from", "rank_to", "p_top", "n_plots"),
    *("same_as", "caution"),
)

TO_MEASURE = View(
    "to_measure",
    "One measurement of one candidate that would do most for an advancement rule.",
    sources=(ADVANCEMENT,),
    columns=(
        text(
            "need",
            "`dna`: it goes on or is retested, and has none. `plots`: its `p_top` lies between 0.2 and 0.8.",
            values=("dna", "plots"),
        ),
        integer("priority", "1 comes first: for `dna` the best clone, for `plots` the `p_top` nearest to a half."),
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
