"""What moved since the last release."""

from breedhouse_warehouse.declare import View, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, MODEL, TRAINING, TRAIT
from breedhouse_warehouse.tables.field import TRIAL_ANALYSIS, TRIAL_COLUMNS, TRIAL_MEANS
from breedhouse_warehouse.tables.prediction import GEBV
from breedhouse_warehouse.tables.releases import GEBV_HISTORY, INDEX_HISTORY, RELEASE, RELEASES, TRIAL_HISTORY
from breedhouse_warehouse.tables.selection import INDEX_NAME, SELECTION_INDEX

_LAST = "SELECT release FROM releases ORDER BY created_at DESC, release DESC LIMIT 1"
_LATER = """
    SELECT release, institute, season, trial, location, trait
    FROM (SELECT release, t.* FROM releases, trial_analysis t)
    ANTI JOIN trial_history USING (release, institute, season, trial, location, trait)
    ANTI JOIN trial_history USING (release, trait, values_digest)
"""
_LATER_SOURCES = (RELEASES, TRIAL_ANALYSIS, TRIAL_HISTORY)
_RANKS = (
    integer("rank", "Its rank today.", nullable=True),
    integer("released_rank", "Its rank in the release.", nullable=True),
)

LAST_RELEASE = View("last_release", "The newest release, if there is one.", (RELEASES,), (RELEASE,), _LAST)

LATER_TRIALS = View(
    "later_trials",
    "One trait in one trial that a release did not know, by name or by its values.",
    sources=_LATER_SOURCES,
    columns=(RELEASE, *TRIAL_COLUMNS),
    sql=_LATER,
)

GEBV_CHANGES = View(
    "gebv_changes",
    "One clone's GEBV today beside the last release's.",
    sources=(GEBV, GEBV_HISTORY, TRIAL_MEANS, *_LATER_SOURCES),
    columns=(
        *(RELEASE, TRAIT, MODEL, TRAINING, CLONE),
        real("gebv", "Its GEBV today."),
        real("released_gebv", "Its GEBV in the release; NULL if it had none.", nullable=True),
        real("change", "The difference.", nullable=True),
        *_RANKS,
        integer("n_new_plots", "Its own plots in later trials. With 0, it moved through relatives or the settings."),
    ),
    sql=f"""
        SELECT release, trait, model, training, clone, g.gebv, h.gebv AS released_gebv, g.gebv - h.gebv AS change,
            g.rank, h.rank AS released_rank, coalesce(n_new_plots, 0) AS n_new_plots
        FROM (SELECT * FROM gebv, ({_LAST})) g
        LEFT JOIN gebv_history h USING (release, trait, model, training, clone)
        LEFT JOIN (
            SELECT release, trait, clone, training, sum(n_plots)::BIGINT AS n_new_plots
            FROM (
                SELECT release, trait, clone, n_plots, unnest([institute, 'joint']) AS training
                FROM trial_means JOIN ({_LATER}) USING (institute, season, trial, location, trait)
            )
            GROUP BY ALL
        ) USING (release, trait, clone, training)
    """,
)

INDEX_CHANGES = View(
    "index_changes",
    "One clone's index today beside the last release's.",
    sources=(SELECTION_INDEX, INDEX_HISTORY, RELEASES),
    columns=(
        *(RELEASE, INDEX_NAME, TRAINING, CLONE),
        real("value", "Its index today.", nullable=True),
        real("released_value", "Its index in the release.", nullable=True),
        real("change", "The difference.", nullable=True),
        *_RANKS,
        text("left_out", "Why it is not ranked today.", nullable=True),
        text("released_left_out", "Why it was not ranked in the release.", nullable=True),
    ),
    sql=f"""
        SELECT release, index_name, training, clone, s.value, h.value AS released_value, s.value - h.value AS change,
            s.rank, h.rank AS released_rank, s.left_out, h.left_out AS released_left_out
        FROM (SELECT * FROM selection_index, ({_LAST})) s
        LEFT JOIN index_history h USING (release, index_name, training, clone)
    """,
)
