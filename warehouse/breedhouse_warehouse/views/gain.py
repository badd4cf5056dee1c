"""Genetic trend."""

from breedhouse_warehouse.declare import View, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, TRAINING, TRAIT
from breedhouse_warehouse.tables.gain import CHECK_CLONES
from breedhouse_warehouse.tables.identity import CLONES, PASSPORT
from breedhouse_warehouse.tables.trials import OBSERVATIONS
from breedhouse_warehouse.views.models import MODEL_VALUES


def _with_cohort(rows: str) -> str:
    """`rows` has `clone` and `institute`."""
    return f"""
        SELECT * EXCLUDE (given, first_season), coalesce(given, first_season, 'untested') AS cohort
        FROM ({rows})
        LEFT JOIN (SELECT clone, min(value) AS given FROM passport WHERE attribute = 'cohort' GROUP BY ALL)
            USING (clone)
        LEFT JOIN (SELECT clone, institute, min(season) AS first_season FROM observations GROUP BY ALL)
            USING (clone, institute)
    """


_COHORT = text("cohort", "The passport's `cohort`; else its first season in the institute's trials, or `untested`.")
_MODEL = text("model", "A model of `gebv`, or `merit` for its breeding values.")
_SOURCES = (*MODEL_VALUES.sources, CHECK_CLONES, PASSPORT, OBSERVATIONS)

COHORTS = View(
    "cohorts",
    "One clone's cohort.",
    sources=(CLONES, PASSPORT, OBSERVATIONS),
    columns=(CLONE, INSTITUTE, _COHORT),
    sql=_with_cohort("SELECT clone, institute FROM clones"),
)

COHORT_VALUES = View(
    "cohort_values",
    "The breeding value of one clone that is not a check, with its cohort.",
    sources=_SOURCES,
    columns=(
        *(TRAIT, _MODEL, TRAINING, INSTITUTE, CLONE, _COHORT),
        real("gebv", "Its breeding value."),
        real("reliability", "The reliability of `gebv`.", nullable=True),
    ),
    sql=_with_cohort("""
        SELECT trait, model, training, institute, clone, breeding_value AS gebv,
            coalesce(breeding_reliability, CASE WHEN model = 'merit' THEN 0 END) AS reliability
        FROM model_values ANTI JOIN check_clones USING (clone, institute)
        WHERE model != 'merit' OR parent_rank IS NOT NULL
    """),
)

# Sums are ordered, so that the last digit does not depend on which thread came first.
GENETIC_TREND = View(
    "genetic_trend",
    "The breeding values of one institute's cohort under one model, without checks.",
    sources=_SOURCES,
    columns=(
        *(TRAIT, _MODEL, TRAINING, INSTITUTE, _COHORT),
        integer("n_clones", "Its clones that the model gives a value."),
        real("mean_gebv", "Their mean GEBV."),
        real("sd_gebv", "The SD of their GEBVs.", nullable=True),
        real("mean_reliability", "Their mean reliability. The lower it is, the more the mean is shrunk towards 0."),
    ),
    sql=f"""
        SELECT trait, model, training, institute, cohort, count(*) AS n_clones, avg(gebv ORDER BY clone) AS mean_gebv,
            stddev_samp(gebv ORDER BY clone) AS sd_gebv, avg(reliability ORDER BY clone) AS mean_reliability
        FROM ({COHORT_VALUES.sql})
        GROUP BY ALL
    """,
)
