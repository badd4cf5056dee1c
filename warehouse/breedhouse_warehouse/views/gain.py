"""Genetic trend."""

from breedhouse_warehouse.declare import View, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, MODEL, TRAINING, TRAIT
from breedhouse_warehouse.tables.identity import CLONES, PASSPORT
from breedhouse_warehouse.tables.prediction import GEBV
from breedhouse_warehouse.tables.trials import OBSERVATIONS

_COHORTS = """
    SELECT clone, institute, coalesce(given, first_season, 'untested') AS cohort
    FROM clones
    LEFT JOIN (SELECT clone, min(value) AS given FROM passport WHERE attribute = 'cohort' GROUP BY clone) USING (clone)
    LEFT JOIN (SELECT clone, min(season) AS first_season FROM observations GROUP BY clone) USING (clone)
"""
_COHORT = text("cohort", "The `cohort` column of the passport data; else the first season in a trial, or `untested`.")
_COHORT_SOURCES = (CLONES, PASSPORT, OBSERVATIONS)

COHORTS = View("cohorts", "One clone's cohort.", _COHORT_SOURCES, (CLONE, INSTITUTE, _COHORT), _COHORTS)

# Sums are ordered, so that the last digit does not depend on which thread came first.
GENETIC_TREND = View(
    "genetic_trend",
    "The breeding values of one institute's cohort under one model.",
    sources=(GEBV, *_COHORT_SOURCES),
    columns=(
        *(TRAIT, MODEL, TRAINING, INSTITUTE, _COHORT),
        integer("n_clones", "Its genotyped clones."),
        real("mean_gebv", "Their mean GEBV."),
        real("sd_gebv", "The SD of their GEBVs.", nullable=True),
        real("mean_reliability", "Their mean reliability. The lower it is, the more the mean is shrunk towards 0."),
    ),
    sql=f"""
        SELECT trait, model, training, institute, cohort, count(*) AS n_clones, avg(gebv ORDER BY clone) AS mean_gebv,
            stddev_samp(gebv ORDER BY clone) AS sd_gebv, avg(reliability ORDER BY clone) AS mean_reliability
        FROM gebv JOIN ({_COHORTS}) USING (clone, institute)
        GROUP BY ALL
    """,
)

GENETIC_GAIN = View(
    "genetic_gain",
    "The regression of an institute's GEBVs on the year in its cohorts' names.",
    sources=(GEBV, *_COHORT_SOURCES),
    columns=(
        *(TRAIT, MODEL, TRAINING, INSTITUTE),
        integer("n_clones", "Genotyped clones whose cohort names a year."),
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
        FROM gebv
        JOIN (SELECT *, try_cast(regexp_extract(cohort, '(19|20)[0-9][0-9]') AS BIGINT) AS year FROM ({_COHORTS}))
            USING (clone, institute)
        WHERE year IS NOT NULL
        GROUP BY ALL
        HAVING min(year) < max(year)
    """,
)
