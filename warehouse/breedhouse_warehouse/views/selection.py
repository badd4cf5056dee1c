"""Why a clone has its index, and the crossing sheet."""

from breedhouse_warehouse.declare import View, integer, real
from breedhouse_warehouse.tables.common import CLONE, MODEL, TRAINING, TRAIT
from breedhouse_warehouse.tables.prediction import GEBV
from breedhouse_warehouse.tables.selection import CROSSES, INDEX_NAME, INDEX_TERMS, SELECTION_INDEX

_INDEX_GEBV = """
    SELECT index_name, t.training, clone, t.trait, t.model, gebv, predicted, reliability,
        weight * gebv / sd_genetic AS contribution
    FROM index_terms t JOIN gebv g ON (g.trait, g.model, g.training) = (t.trait, t.model, t.model_training)
"""

INDEX_GEBV = View(
    "index_gebv",
    "One trait's part in one clone's index.",
    sources=(INDEX_TERMS, GEBV),
    columns=(
        *(INDEX_NAME, TRAINING, CLONE, TRAIT, MODEL),
        *(column for column in GEBV.columns if column.name in ("gebv", "predicted", "reliability")),
        real("contribution", "Weight × GEBV / genetic SD. A clone's contributions add up to its index."),
    ),
    sql=_INDEX_GEBV,
)

CROSSING_SHEET = View(
    "crossing_sheet",
    "One planned cross.",
    sources=(CROSSES, SELECTION_INDEX),
    columns=(
        *CROSSES.columns[:2],
        integer("number", "The cross's number in its plan, from the highest mean down."),
        *CROSSES.columns[2:6],
        integer("female_rank", "The female's rank in the index."),
        integer("male_rank", "The male's rank in the index."),
    ),
    sql="""
        SELECT c.index_name, c.training,
            row_number() OVER (PARTITION BY c.index_name, c.training ORDER BY mean DESC, female, male) AS number,
            female, male, mean, coancestry, f.rank AS female_rank, m.rank AS male_rank
        FROM crosses c
        JOIN selection_index f ON (f.index_name, f.training, f.clone) = (c.index_name, c.training, female)
        JOIN selection_index m ON (m.index_name, m.training, m.clone) = (c.index_name, c.training, male)
        WHERE is_planned
    """,
)
