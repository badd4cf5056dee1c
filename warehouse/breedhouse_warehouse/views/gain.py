"""Genetic trend."""

from breedhouse.trials.analysis.options import MIN_COHORT, MIN_YEARS, YEAR
from breedhouse_warehouse.declare import View, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, TRAINING, TRAIT
from breedhouse_warehouse.tables.gain import CHECK_CLONES
from breedhouse_warehouse.tables.identity import CLONES, PASSPORT
from breedhouse_warehouse.tables.merit import MERIT
from breedhouse_warehouse.tables.prediction import GEBV
from breedhouse_warehouse.tables.trials import OBSERVATIONS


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


_CANDIDATES = _with_cohort("""
    FROM (
        SELECT trait, model, training, institute, clone, gebv, reliability FROM gebv
        UNION ALL
        SELECT trait, 'merit', training, institute, clone, breeding_value, coalesce(breeding_reliability, 0)
        FROM merit WHERE parent_rank IS NOT NULL
    )
    ANTI JOIN check_clones USING (clone, institute)
""")
_COHORT = text("cohort", "The passport's `cohort`; else its first season in the institute's trials, or `untested`.")
_MODEL = text("model", "A model of `gebv`, or `merit` for its breeding values.")
_SOURCES = (GEBV, MERIT, CHECK_CLONES, PASSPORT, OBSERVATIONS)

COHORTS = View(
    "cohorts",
    "One clone's cohort.",
    sources=(CLONES, PASSPORT, OBSERVATIONS),
    columns=(CLONE, INSTITUTE, _COHORT),
    sql=_with_cohort("SELECT clone, institute FROM clones"),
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
        FROM ({_CANDIDATES})
        GROUP BY ALL
    """,
)

GENETIC_GAIN = View(
    "genetic_gain",
    "The regression of an institute's GEBVs on the year in its cohorts' names, without checks. "
    f"There is a row only where {MIN_YEARS} years have {MIN_COHORT} clones each; smaller years do not count.",
    sources=_SOURCES,
    columns=(
        *(TRAIT, _MODEL, TRAINING, INSTITUTE),
        integer("n_clones", "The clones of those years."),
        integer("first_year", "The earliest."),
        integer("last_year", "The latest."),
        real("gain_per_year", "The slope, in the trait's unit."),
        real("standard_error", "Its standard error, taking the clones as independent.", nullable=True),
    ),
    sql=f"""
        SELECT trait, model, training, institute, count(*) AS n_clones, min(year) AS first_year,
            max(year) AS last_year, regr_slope(gebv, year ORDER BY clone) AS gain_per_year,
            sqrt(
                greatest(var_pop(gebv ORDER BY clone) / var_pop(year ORDER BY clone) - gain_per_year ** 2, 0)
                / nullif(n_clones - 2, 0)
            ) AS standard_error
        FROM (
            FROM (SELECT *, try_cast(regexp_extract(cohort, '{YEAR}') AS BIGINT) AS year FROM ({_CANDIDATES}))
            WHERE year IS NOT NULL
            QUALIFY count(*) OVER (PARTITION BY trait, model, training, institute, year) >= {MIN_COHORT}
        )
        GROUP BY trait, model, training, institute
        HAVING count(DISTINCT year) >= {MIN_YEARS}
    """,
)
