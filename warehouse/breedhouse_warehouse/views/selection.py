"""Why a clone has its index, what a plan will do, and the crossing sheet."""

from breedhouse_warehouse.declare import Column, Table, View, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, TRAINING, TRAIT
from breedhouse_warehouse.tables.genes import CROSS_GENES
from breedhouse_warehouse.tables.merit import MERIT
from breedhouse_warehouse.tables.selection import (
    CROSS_TRAITS,
    CROSSES,
    INDEX_MODEL,
    INDEX_NAME,
    INDEX_RESPONSE,
    INDEX_TERMS,
    PLAN_CHOICE,
    SELECTION_INDEX,
)
from breedhouse_warehouse.tables.trials import OBSERVATIONS
from breedhouse_warehouse.views.models import MODEL_VALUES


def _columns(table: Table, *names: str) -> tuple[Column, ...]:
    return tuple(column for column in table.columns if column.name in names)


INDEX_GEBV = View(
    "index_gebv",
    "One trait's part in one clone's index.",
    sources=(INDEX_TERMS, *MODEL_VALUES.sources, OBSERVATIONS),
    columns=(
        *(INDEX_NAME, TRAINING, CLONE, TRAIT, INDEX_MODEL),
        real("gebv", "The breeding value under that model, in the trait's unit; NULL for `plot_mean`.", nullable=True),
        real("predicted", "Its own performance on the trait's scale. The index's limits apply to this."),
        real("reliability", "The reliability of `gebv`.", nullable=True),
        real("contribution", "Weight × `gebv` / genetic SD. A clone's contributions add up to its index."),
        *_columns(MERIT, "caution"),
    ),
    sql="""
        WITH scores AS (
            SELECT trait, model, training, clone, breeding_value AS gebv, predicted,
                breeding_reliability AS reliability, caution
            FROM model_values
            UNION ALL
            SELECT trait, model, training, clone, NULL, avg(value), NULL, NULL
            FROM observations JOIN (SELECT DISTINCT trait, model, training FROM index_terms) USING (trait)
            WHERE model = 'plot_mean'
            GROUP BY trait, model, training, clone
        )
        SELECT index_name, t.training, clone, t.trait, t.model, gebv, predicted, reliability, caution,
            CASE WHEN weight = 0 THEN 0 ELSE weight * gebv / sd_genetic END AS contribution
        FROM index_terms t JOIN scores s ON (s.trait, s.model, s.training) = (t.trait, t.model, t.model_training)
    """,
)

PLAN_RESPONSE = View(
    "plan_response",
    "What one mating plan is expected to do to one trait, in the index or not.",
    sources=(INDEX_RESPONSE, CROSSES, CROSS_TRAITS),
    columns=(
        *_columns(INDEX_RESPONSE, "index_name", "training", "trait", "weight"),
        integer("n_crosses", "The planned crosses whose parents both have a value for the trait."),
        real("response", "Their progeny's mean breeding value minus `index_response.baseline`, in the trait's unit."),
        real("predicted", "Their progeny's mean on the trait's scale, with dominance."),
    ),
    sql="""
        SELECT index_name, training, trait, weight, count(*) AS n_crosses,
            round(avg(t.mean - baseline), 9) AS response, round(avg(predicted), 9) AS predicted
        FROM crosses
        JOIN cross_traits t USING (training, female, male)
        JOIN index_response USING (index_name, training, trait)
        WHERE is_planned
        GROUP BY index_name, training, trait, weight
    """,
)

CROSSING_SHEET = View(
    "crossing_sheet",
    "One planned cross.",
    sources=(CROSSES, SELECTION_INDEX, PLAN_CHOICE, CROSS_GENES),
    columns=(
        *CROSSES.columns[:2],
        integer("number", "The cross's number in its plan, from the highest mean down."),
        *CROSSES.columns[2:6],
        integer(
            "female_rank",
            "The female's rank in the index; NULL if she has no rank and is only used because the cross is required.",
            nullable=True,
        ),
        integer("male_rank", "The male's rank in the index; NULL in the same case.", nullable=True),
        *_columns(CROSSES, "sd", "usefulness", "clone_usefulness", "is_reversible", "seeds", "reason"),
        real("female_reliability", "The female's `trusted_reliability`.", nullable=True),
        real("male_reliability", "The male's `trusted_reliability`.", nullable=True),
        text("caution", "The parents' cautions; NULL if they have none.", nullable=True),
        text("same_as", "The parents' likely duplicates, any of which can replace them.", nullable=True),
        *_columns(PLAN_CHOICE, "is_recommended", "advice"),
        text("carriers", "For each known gene, the expected share of carriers, from `cross_genes`.", nullable=True),
    ),
    sql="""
        SELECT c.*,
            row_number() OVER (PARTITION BY c.index_name, c.training ORDER BY mean DESC, female, male) AS number,
            f.rank AS female_rank, m.rank AS male_rank,
            f.trusted_reliability AS female_reliability, m.trusted_reliability AS male_reliability,
            CASE
                WHEN f.caution = m.caution THEN 'Both, ' || f.caution
                ELSE nullif(concat_ws(' ', 'Female, ' || f.caution, 'Male, ' || m.caution), '')
            END AS caution,
            nullif(concat_ws('; ', female || ' = ' || f.same_as, male || ' = ' || m.same_as), '') AS same_as,
            is_recommended, advice,
            (
                SELECT string_agg(
                    gene || ' ' || coalesce(round(100 * carriers)::INT || ' %', 'unknown'), ', ' ORDER BY gene
                )
                FROM cross_genes g WHERE g.female = c.female AND g.male = c.male
            ) AS carriers
        FROM crosses c
        JOIN selection_index f ON (f.index_name, f.training, f.clone) = (c.index_name, c.training, female)
        JOIN selection_index m ON (m.index_name, m.training, m.clone) = (c.index_name, c.training, male)
        JOIN plan_choice p ON (p.index_name, p.training) = (c.index_name, c.training)
        WHERE is_planned
    """,
)
