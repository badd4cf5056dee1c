"""Which clones go on to the next stage of testing."""

from breedhouse_warehouse.declare import Table, array, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, TRAINING, TRAIT

DECISIONS = ("advance", "retest", "drop")
RULE = text(
    "rule",
    "The rule's name under `[advancement]`. A default rule is called `<institute> latest: <index or "
    "trait>`, followed by the stage if the institute has several.",
)

ADVANCEMENT = Table(
    "advancement",
    "One candidate under one advancement rule.",
    key=("rule", "clone"),
    columns=(
        RULE,
        CLONE,
        text("institute", "The institute that has most of its plots in the rule's trials."),
        real("value", "Its `clone_value` for the rule's trait, or the index of its clone values.", nullable=True),
        real(
            "over_checks",
            "`value` minus the mean of the checks. If lower is better, a negative number is good.",
            nullable=True,
        ),
        real("p_beats_checks", "The probability that it is truly better than the checks' mean.", nullable=True),
        text(
            "decision",
            "What to do with the clone. It is the same as `proposed`, unless the breeder has overridden that.",
            values=DECISIONS,
        ),
        text("reason", "The reason for the decision, with any caution about the clone's value."),
        integer(
            "rank",
            "1 is the best. NULL if the clone fails a limit, has no reliable data, or is a duplicate.",
            nullable=True,
        ),
        real("se", "The standard error of `over_checks`.", nullable=True),
        real("p_top", "The probability that it is truly among the best `n` of those ranked.", nullable=True),
        integer(
            "rank_from",
            "The clone's true rank is between `rank_from` and `rank_to`, with a probability of 0.8.",
            nullable=True,
        ),
        integer("rank_to", "The worse end of the range that starts at `rank_from`.", nullable=True),
        integer("n_plots", "Its plots in the rule's trials."),
        flag("has_dna", "True if its markers were used for its values."),
        text("stage", "The stage of its trials in this rule, as in `trial_analysis`.", nullable=True),
        text("same_as", "Its likely duplicates, as in `merit`.", nullable=True),
        text(
            "caution", "Why its value is less reliable than it seems; NULL if there is no such reason.", nullable=True
        ),
        text("proposed", "The decision before any override.", nullable=True, values=DECISIONS),
        text("override", "The reason under `[overrides]`; NULL if there is no override.", nullable=True),
    ),
)

ADVANCEMENT_RULES = Table(
    "advancement_rules",
    "One advancement rule, as it was applied.",
    key=("rule",),
    columns=(
        RULE,
        text(
            "index_name",
            "The index that ranks the candidates, or its weights if it was made for these trials. NULL for a `trait`.",
            nullable=True,
        ),
        text("trait", "The trait that ranks the candidates; NULL if an index does.", nullable=True),
        text("direction", "Whether a higher or a lower `value` is better.", values=("higher", "lower")),
        TRAINING,
        text("trials", "The trials whose entries are the candidates, with commas between them."),
        text("checks", "The checks that have a value, with commas between them.", nullable=True),
        real("checks_value", "Their mean `value`.", nullable=True),
        integer("n_candidates", "The entries that are not checks."),
        integer("n", "How many may advance."),
        text("seasons", "The trials' seasons, with commas between them.", nullable=True),
        text("traits", "The traits that rank or cull the candidates, with commas between them.", nullable=True),
    ),
)

POOL = text("pool", "A digest of a rule's candidates and checks that have a value. Rules with the same ones share it.")

CANDIDATE_VALUES = Table(
    "candidate_values",
    "One candidate or check of one advancement rule, before the decision. Read `advancement`.",
    key=("rule", "clone"),
    columns=(
        RULE,
        CLONE,
        text("pool", "As in `criterion_terms`; NULL if it has no value.", nullable=True),
        flag("is_check", "True for a check."),
        text("genotype", "One name for all of its likely duplicates."),
        text("lacks", "The traits and genes that it is judged on, and has no value for."),
        text("fails", "The limits that it fails."),
        text("unproven", "Why its trials prove nothing; empty if they do."),
        *(c for c in ADVANCEMENT.columns if c.name in ("value", "has_dna", "caution", "stage", "same_as")),
        text("institute", "As in `advancement`; NULL for a check outside the trials.", nullable=True),
        integer("n_plots", "As in `advancement`; NULL for a check outside the trials.", nullable=True),
    ),
)

CRITERION_TERMS = Table(
    "criterion_terms",
    "One trait that an advancement rule weighs. A rule whose errors are unknown has no rows.",
    key=("rule", "trait"),
    columns=(RULE, TRAIT, TRAINING, POOL, real("scale", "What its errors are multiplied by in those of `value`.")),
)

CANDIDATE_ERRORS = Table(
    "candidate_errors",
    "The error of one candidate's or check's clone value for one trait.",
    key=("training", "trait", "pool", "clone"),
    columns=(
        *(TRAINING, TRAIT, POOL, CLONE),
        real("pev", "Its variance: `clone_pev` in `merit`."),
        real("with_checks", "Its covariance with the error of the checks' mean."),
        array(
            "draws", "UTINYINT", "Draws that go with those of the other clones: two bytes each, in 1/4096 of √`pev`."
        ),
    ),
)
