"""Summaries of the reference values of scanned plots."""

from breedhouse_warehouse.declare import View, integer, real, text
from breedhouse_warehouse.tables.spectra import NIRS_REFERENCES, SAMPLE, TARGET

NIRS_CLASS_SHARES = View(
    "nirs_class_shares",
    "One measured class's share of the scanned plots of one trial.",
    sources=(NIRS_REFERENCES,),
    columns=(
        TARGET,
        *SAMPLE[:3],
        text("class", "The class."),
        integer("n_plots", "Its plots."),
        real("share", "Their share of the trial's plots that have a class."),
    ),
    sql="""
        SELECT *, n_plots / sum(n_plots) OVER (PARTITION BY target, institute, season, trial) AS share
        FROM (
            SELECT target, institute, season, trial, class, count(*) AS n_plots
            FROM nirs_references WHERE class IS NOT NULL GROUP BY ALL
        )
    """,
)
