"""What moved since the last release."""

from breedhouse_warehouse.declare import View, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, MODEL, TRAINING, TRAIT
from breedhouse_warehouse.tables.field import TRIAL_ANALYSIS, TRIAL_COLUMNS, TRIAL_MEANS
from breedhouse_warehouse.tables.merit import MERIT
from breedhouse_warehouse.tables.prediction import GEBV
from breedhouse_warehouse.tables.releases import (
    GEBV_HISTORY,
    INDEX_HISTORY,
    INDEX_TERM_HISTORY,
    MERIT_HISTORY,
    PLOT_MEAN_COLUMNS,
    RELEASE,
    RELEASE_INPUTS,
    RELEASED_MODEL,
    RELEASES,
    TRIAL_HISTORY,
)
from breedhouse_warehouse.tables.selection import INDEX_NAME, INDEX_TERMS, SELECTION_INDEX
from breedhouse_warehouse.tables.trials import OBSERVATIONS

_LAST = "SELECT release FROM releases ORDER BY created_at DESC, release DESC LIMIT 1"
_LATER = """
    SELECT release, institute, season, trial, location, trait
    FROM (SELECT release, t.* FROM releases, trial_analysis t)
    ANTI JOIN trial_history USING (release, institute, season, trial, location, trait)
    ANTI JOIN trial_history USING (release, trait, values_digest)
"""
_NEW_PLOTS = f"""
    SELECT release, trait, clone, training, sum(n_plots)::BIGINT AS n_new_plots
    FROM (
        SELECT release, trait, clone, n_plots, unnest([institute, 'joint']) AS training
        FROM trial_means JOIN ({_LATER}) USING (institute, season, trial, location, trait)
    )
    GROUP BY ALL
"""
_RECOMMENDED = """
    SELECT release, trait, training, clone, 'merit' AS released_model, breeding_value, parent_rank FROM merit_history
    UNION ALL
    SELECT release, trait, training, clone, model, gebv, rank
    FROM gebv_history
    ANTI JOIN merit_history USING (release)
    LEFT JOIN (SELECT release, value AS chosen FROM release_inputs WHERE name = 'selection.model') USING (release)
    QUALIFY rank() OVER (PARTITION BY release, trait, training ORDER BY model != chosen, model != 'gblup', model) = 1
"""
_RECOMMENDED_SOURCES = (MERIT_HISTORY, GEBV_HISTORY, RELEASE_INPUTS)
_LATER_SOURCES = (RELEASES, TRIAL_ANALYSIS, TRIAL_HISTORY)
_N_NEW_PLOTS = integer("n_new_plots", "Its own plots in later trials. `plot_changes` has those that were corrected.")
_RANKS = (
    integer("rank", "Its rank today.", nullable=True),
    integer("released_rank", "Its rank in the release.", nullable=True),
)

LAST_RELEASE = View("last_release", "The newest release, if there is one.", (RELEASES,), (RELEASE,), _LAST)

LATER_TRIALS = View(
    "later_trials",
    "One trait in one trial that was not in a release, either under this name or with these values.",
    sources=_LATER_SOURCES,
    columns=(RELEASE, *TRIAL_COLUMNS),
    sql=_LATER,
)

PLOT_MEANS = View(
    "plot_means",
    "One clone's values of one analysed trait in one trial. A release keeps these, to notice corrected plots.",
    sources=(OBSERVATIONS, TRIAL_ANALYSIS),
    columns=PLOT_MEAN_COLUMNS,
    sql="""
        SELECT institute, season, trial, coalesce(location, '') AS location, trait, clone, count(*) AS n_plots,
            avg(value ORDER BY value) AS mean
        FROM observations
        WHERE value IS NOT NULL AND trait IN (SELECT trait FROM trial_analysis)
        GROUP BY ALL
    """,
)

RELEASED_VALUES = View(
    "released_values",
    "One breeding value that a release recommended: that of `merit`, or else of the model that it selected on.",
    sources=_RECOMMENDED_SOURCES,
    columns=(
        *(RELEASE, TRAIT, TRAINING, CLONE, RELEASED_MODEL),
        real("breeding_value", "The breeding value or GEBV.", nullable=True),
        integer("parent_rank", "Its rank; 1 is the best.", nullable=True),
    ),
    sql=_RECOMMENDED,
)

MERIT_CHANGES = View(
    "merit_changes",
    "One clone's breeding value in `merit` today beside the one that the last release recommended.",
    sources=(MERIT, *_RECOMMENDED_SOURCES, TRIAL_MEANS, *_LATER_SOURCES),
    columns=(
        *(RELEASE, TRAIT, TRAINING, CLONE),
        real("breeding_value", "Its breeding value today."),
        real("released_value", "Its breeding value in the release; NULL if it had none.", nullable=True),
        real("change", "The difference.", nullable=True),
        *(*_RANKS, RELEASED_MODEL, _N_NEW_PLOTS),
    ),
    sql=f"""
        SELECT release, trait, training, clone, m.breeding_value, h.breeding_value AS released_value,
            m.breeding_value - h.breeding_value AS change, m.parent_rank AS rank, h.parent_rank AS released_rank,
            released_model, coalesce(n_new_plots, 0) AS n_new_plots
        FROM (SELECT * FROM merit, ({_LAST})) m
        LEFT JOIN ({_RECOMMENDED}) h USING (release, trait, training, clone)
        LEFT JOIN ({_NEW_PLOTS}) USING (release, trait, clone, training)
    """,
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
        _N_NEW_PLOTS,
    ),
    sql=f"""
        SELECT release, trait, model, training, clone, g.gebv, h.gebv AS released_gebv, g.gebv - h.gebv AS change,
            g.rank, h.rank AS released_rank, coalesce(n_new_plots, 0) AS n_new_plots
        FROM (SELECT * FROM gebv, ({_LAST})) g
        LEFT JOIN gebv_history h USING (release, trait, model, training, clone)
        LEFT JOIN ({_NEW_PLOTS}) USING (release, trait, clone, training)
    """,
)

INDEX_CHANGES = View(
    "index_changes",
    "One clone's index today beside the last release's.",
    sources=(SELECTION_INDEX, INDEX_HISTORY, INDEX_TERMS, INDEX_TERM_HISTORY, RELEASES),
    columns=(
        *(RELEASE, INDEX_NAME, TRAINING, CLONE),
        real("value", "Its index today.", nullable=True),
        real("released_value", "Its index in the release.", nullable=True),
        real("change", "The difference.", nullable=True),
        *_RANKS,
        text("left_out", "Why it is not ranked today.", nullable=True),
        text("released_left_out", "Why it was not ranked in the release.", nullable=True),
        text("model_change", "Such as `two_stage to merit`, if a trait of the index has another model.", nullable=True),
    ),
    sql=f"""
        SELECT release, index_name, training, clone, s.value, h.value AS released_value, s.value - h.value AS change,
            s.rank, h.rank AS released_rank, s.left_out, h.left_out AS released_left_out, model_change
        FROM (SELECT * FROM selection_index, ({_LAST})) s
        LEFT JOIN index_history h USING (release, index_name, training, clone)
        LEFT JOIN (
            SELECT release, index_name, training,
                array_to_string(list_sort(list(DISTINCT was.model || ' to ' || t.model)), ', ') AS model_change
            FROM index_term_history was JOIN index_terms t USING (index_name, training, trait)
            WHERE was.model != t.model
            GROUP BY ALL
        ) USING (release, index_name, training)
    """,
)
