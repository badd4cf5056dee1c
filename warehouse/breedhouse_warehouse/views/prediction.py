"""Summaries of LD blocks and of models."""

from breedhouse_warehouse.declare import View, integer, real, text
from breedhouse_warehouse.tables.common import INSTITUTE, MODEL, PANEL, TRAINING, TRAIT
from breedhouse_warehouse.tables.ld_blocks import LD_BLOCKS
from breedhouse_warehouse.tables.prediction import GEBV, MODELS
from breedhouse_warehouse.tables.validation import CV_FOLDS, CV_SUMMARY

LD_BLOCK_SUMMARY = View(
    "ld_block_summary",
    "One panel's LD blocks.",
    sources=(LD_BLOCKS,),
    columns=(
        PANEL,
        integer("n_blocks", "Its blocks."),
        integer("n_markers", "The markers that lie in them."),
        real("mean_markers", "Markers per block."),
        real("mean_kb", "Their mean length in kilobases."),
        real("max_kb", "The length of the longest."),
    ),
    sql="""
        SELECT panel, count(*) AS n_blocks, sum(n_markers)::BIGINT AS n_markers, avg(n_markers) AS mean_markers,
            avg(end_bp - start_bp + 1) / 1000 AS mean_kb, max(end_bp - start_bp + 1) / 1000 AS max_kb
        FROM ld_blocks GROUP BY panel
    """,
)

ACCURACY_RECOVERED = View(
    "accuracy_recovered",
    "Another kind of model against `gblup`, on the same random folds.",
    sources=(MODELS, CV_SUMMARY),
    columns=(
        TRAIT,
        MODEL,
        TRAINING,
        real("predictive_ability", "Its predictive ability under `kfold`.", nullable=True),
        real("predictive_ability_gblup", "That of `gblup`.", nullable=True),
        real(
            "recovered", "Its accuracy divided by that of `gblup`; NULL if `gblup` does not beat chance.", nullable=True
        ),
        real("model_size", "Its markers or blocks divided by the markers of `gblup`."),
    ),
    sql="""
        WITH tested AS (
            SELECT trait, model, training, n_markers, predictive_ability, ci_low
            FROM cv_summary JOIN models USING (trait, model, training) WHERE scheme = 'kfold'
        )
        SELECT trait, other.model, training, other.predictive_ability,
            gblup.predictive_ability AS predictive_ability_gblup,
            CASE WHEN gblup.ci_low > 0 THEN other.predictive_ability / gblup.predictive_ability END AS recovered,
            other.n_markers / gblup.n_markers AS model_size
        FROM tested other JOIN tested gblup USING (trait, training)
        WHERE gblup.model = 'gblup' AND other.model <> 'gblup'
    """,
)

MERIT_GAINS = View(
    "merit_gains",
    "`merit` against one other model, on the same random folds.",
    sources=(CV_FOLDS,),
    columns=(
        TRAIT,
        TRAINING,
        MODEL,
        real("predictive_ability", "The other model's predictive ability under `kfold`."),
        real("predictive_ability_merit", "That of `merit`."),
        real("gain", "`predictive_ability_merit` minus `predictive_ability`, averaged over the folds."),
        real("gain_se", "Its standard error, allowing for the folds' shared training clones.", nullable=True),
    ),
    sql="""
        WITH folds AS (FROM cv_folds WHERE scheme = 'kfold' AND predictive_ability IS NOT NULL)
        SELECT trait, training, other.model, avg(other.predictive_ability) AS predictive_ability,
            avg(ours.predictive_ability) AS predictive_ability_merit,
            avg(ours.predictive_ability - other.predictive_ability) AS gain,
            stddev(ours.predictive_ability - other.predictive_ability)
                * sqrt(1 / count(*) + 1 / nullif(count(*) - 1, 0)) AS gain_se
        FROM folds other JOIN folds ours USING (trait, training, fold)
        WHERE ours.model = 'merit' AND other.model <> 'merit'
        GROUP BY trait, training, other.model
    """,
)

CLASS_COUNTS = View(
    "class_counts",
    "How many of one institute's clones one model puts in one class.",
    sources=(GEBV,),
    columns=(TRAIT, MODEL, TRAINING, INSTITUTE, text("class", "The class."), integer("n_clones", "Its clones.")),
    sql="""
        SELECT trait, model, training, institute, class, count(*) AS n_clones
        FROM gebv WHERE class IS NOT NULL GROUP BY ALL
    """,
)
