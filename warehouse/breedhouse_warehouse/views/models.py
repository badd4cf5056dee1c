"""Every model in one shape, so that no reader joins `merit` and `gebv` by itself."""

from breedhouse_warehouse.declare import View, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, MARKER, MODEL, TRAINING, TRAIT
from breedhouse_warehouse.tables.merit import MERIT, MERIT_EFFECTS
from breedhouse_warehouse.tables.prediction import GEBV, MARKER_EFFECTS
from breedhouse_warehouse.tables.validation import GEBV_HELD_OUT, MERIT_HELD_OUT

MODEL_VALUES = View(
    "model_values",
    "One clone's values under one model, including `merit`. For a model of `gebv`, the breeding value and "
    "the clone value are the same.",
    sources=(MERIT, GEBV),
    columns=(
        *(TRAIT, MODEL, TRAINING, CLONE),
        text("institute", "As in `merit` or `gebv`."),
        real("breeding_value", "Its value as a parent."),
        real("breeding_reliability", "The reliability of `breeding_value`.", nullable=True),
        real("clone_value", "Its value as a variety."),
        real("predicted", "`clone_value` on the trait's scale."),
        integer("parent_rank", "1 is the best `breeding_value`; NULL if it is not ranked.", nullable=True),
        text("caution", "As in `merit`.", nullable=True),
        flag("fails_validation", "As in `merit`."),
    ),
    sql="""
        SELECT trait, 'merit' AS model, training, clone, institute, breeding_value, breeding_reliability, clone_value,
            predicted, parent_rank, caution, fails_validation
        FROM merit
        UNION ALL
        SELECT trait, model, training, clone, institute, gebv, coalesce(adjusted_reliability, reliability), gebv,
            predicted, rank, NULL, false
        FROM gebv
    """,
)

MODEL_EFFECTS = View(
    "model_effects",
    "One marker's effects in one model, as in `merit_effects`.",
    sources=(MERIT_EFFECTS, MARKER_EFFECTS),
    columns=(
        *(TRAIT, MODEL, TRAINING, MARKER),
        *(c for c in MERIT_EFFECTS.columns if c.name in ("panel", "additive", "clone_additive", "dominance")),
    ),
    sql="""
        SELECT trait, 'merit' AS model, training, marker, panel, additive, clone_additive, dominance FROM merit_effects
        UNION ALL
        SELECT trait, model, training, marker, training, effect, effect, 0 FROM marker_effects
    """,
)

HELD_OUT = View(
    "held_out",
    "A row of `cv_predictions`, with all that the summaries need.",
    sources=(GEBV_HELD_OUT, MERIT_HELD_OUT),
    columns=GEBV_HELD_OUT.columns,
    sql="FROM gebv_held_out UNION ALL BY NAME FROM merit_held_out",
)
