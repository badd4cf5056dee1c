"""What `breedhouse clone` prints of one clone."""

from dataclasses import dataclass

import click

from breedhouse.wording import counted
from breedhouse_orchestration.queries import has_table
from breedhouse_orchestration.terminal.console import print_section, print_table, printable
from breedhouse_warehouse.published import Published

SHOWN = 12


@dataclass(frozen=True)
class Part:
    title: str
    table: str
    """It is left out of a warehouse that lacks this table."""
    sql: str
    """`$1` is the clone."""


FACTS = (
    Part("Institutes", "clone_names", "SELECT DISTINCT institute FROM clone_names WHERE clone = $1 ORDER BY 1"),
    Part(
        "Also called",
        "clone_names",
        """
        SELECT name FROM clone_names WHERE clone = $1 AND name != clone
        UNION SELECT synonym FROM trial_synonyms JOIN clone_names USING (institute, name)
        WHERE clone = $1 AND synonym != clone ORDER BY 1
        """,
    ),
    Part(
        "DNA",
        "panel_clones",
        """
        SELECT panel || coalesce(' (left out: ' || left_out || ')', format(' ({:.0f} % called)', 100 * call_rate), '')
        FROM panel_clones WHERE clone = $1 AND panel != 'joint' ORDER BY panel
        """,
    ),
    Part(
        "Parents",
        "pedigree_checks",
        """
        SELECT format('{} ({}, {})', parent, replace(role, '_parent', ''), CASE status
            WHEN 'confirmed' THEN 'confirmed by DNA'
            WHEN 'rejected' THEN 'rejected by DNA' || coalesce('; ' || likelier_parent || ' fits', '')
            ELSE 'not tested by DNA' END)
        FROM pedigree_checks WHERE clone = $1 ORDER BY role
        """,
    ),
    Part("Progeny", "pedigree", "SELECT clone FROM pedigree WHERE $1 IN (female_parent, male_parent) ORDER BY 1"),
    Part(
        "Likely duplicates",
        "duplicates",
        """
        SELECT format('{} (IBS {:.3f})', if(clone_a = $1, clone_b, clone_a), max(ibs))
        FROM duplicates WHERE $1 IN (clone_a, clone_b) GROUP BY if(clone_a = $1, clone_b, clone_a) ORDER BY 1
        """,
    ),
    Part(
        "Passport",
        "passport",
        """
        SELECT DISTINCT attribute || ' = ' || value FROM passport WHERE clone = $1 AND attribute != 'listed' ORDER BY 1
        """,
    ),
)
VALUES = Part(
    "Values: `breeding_value` is its value as a parent, and `predicted` is its own performance",
    "merit",
    """
    SELECT trait, training, breeding_value, round(breeding_reliability, 2) AS reliability,
        parent_rank || ' of ' || n AS parent_rank, predicted, round(clone_reliability, 2) AS reliability,
        variety_rank, class, n_plots AS plots
    FROM merit JOIN (SELECT trait, training, count(parent_rank) AS n FROM merit GROUP BY ALL) USING (trait, training)
    WHERE clone = $1 AND is_recommended
    ORDER BY trait NOT IN (SELECT trait FROM index_terms), trait
    """,
)
CAUTIONS = Part(
    "Cautions",
    "merit",
    """
    SELECT string_agg(trait, ', ' ORDER BY trait) || ': ' || caution FROM merit
    WHERE clone = $1 AND is_recommended AND caution IS NOT NULL GROUP BY caution ORDER BY 1
    """,
)
TABLES = (
    Part(
        "Indices",
        "selection_index",
        """
        SELECT index_name AS "index", training, value, round(reliability, 2) AS reliability, rank, left_out
        FROM selection_index WHERE clone = $1 ORDER BY index_name, training != 'joint', training
        """,
    ),
    Part(
        "Advancement",
        "advancement",
        "SELECT rule, decision, over_checks, reason FROM advancement WHERE clone = $1 ORDER BY rule",
    ),
    Part(
        "Product profiles",
        "profile_scores",
        """
        SELECT profile, trait, requirement, predicted, percent_of_check, round(p_meets, 2) AS p_meets, verdict
        FROM profile_scores WHERE clone = $1 ORDER BY profile, NOT is_essential, trait
        """,
    ),
    Part("Known genes", "gene_calls", "SELECT gene, copies, is_imputed FROM gene_calls WHERE clone = $1 ORDER BY gene"),
    Part(
        "Planned crosses",
        "crosses",
        """
        SELECT index_name AS "index", training, female, male, mean FROM crosses
        WHERE is_planned AND $1 IN (female, male) ORDER BY index_name, training != 'joint', training, mean DESC
        """,
    ),
    Part(
        "Field plans",
        "field_plans",
        """
        SELECT design, count(DISTINCT trial) AS trials, count(*) AS plots FROM field_plans WHERE clone = $1
        GROUP BY design ORDER BY design
        """,
    ),
    Part(
        "Trials",
        "observations",
        """
        SELECT institute, season, count(DISTINCT (trial, location)) AS trials, count(DISTINCT plot_id) AS plots,
            string_agg(DISTINCT location, ', ' ORDER BY location) AS locations
        FROM observations WHERE clone = $1 GROUP BY ALL ORDER BY season DESC, institute
        """,
    ),
    Part(
        "In releases",
        "index_history",
        """
        SELECT release, index_name AS "index", training, value, rank FROM index_history JOIN releases USING (release)
        WHERE clone = $1 ORDER BY created_at DESC, index_name, training != 'joint', training
        """,
    ),
)


def print_card(warehouse: Published, clone: str) -> None:
    def rows_of(part: Part) -> tuple[list[str], list[tuple[object, ...]]]:
        return warehouse.query(part.sql, clone) if has_table(warehouse, part.table) else ([], [])

    click.secho(printable(clone), bold=True)
    for part in FACTS:
        if facts := [str(fact) for (fact,) in rows_of(part)[1]]:
            text = ", ".join(facts) if len(facts) <= SHOWN else counted(facts)
            click.echo(printable(f"  {part.title}: {text}"))
    names, values = rows_of(VALUES)
    _print_part(VALUES, names, values)
    if not values:
        click.echo("\nIt has no value in `merit`. Add its plots, DNA or parents, and refresh.")
    print_section(CAUTIONS.title, [str(line) for (line,) in rows_of(CAUTIONS)[1]])
    for part in TABLES:
        names, rows = rows_of(part)
        _print_part(part, names, rows[:SHOWN])
        if len(rows) > SHOWN:
            click.echo(f"… and {len(rows) - SHOWN:,} more, from the table `{part.table}`.")


def _print_part(part: Part, names: list[str], rows: list[tuple[object, ...]]) -> None:
    """Without the columns that are empty."""
    if rows:
        kept = [at for at in range(len(names)) if any(row[at] is not None for row in rows)]
        click.secho(f"\n{part.title}", bold=True)
        print_table([names[at] for at in kept], [[row[at] for at in kept] for row in rows], digits=4)
