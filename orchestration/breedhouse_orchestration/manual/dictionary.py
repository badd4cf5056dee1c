"""The data dictionary, from the declarations."""

from collections.abc import Iterator

from breedhouse.discovery import modules_of
from breedhouse_warehouse.declare import Table, View, all_tables, relation
from breedhouse_warehouse.layout import ANSWERS, QUESTIONS, is_for_users

GENERATED = "<!-- Written by `make docs` from the declarations in the code. Edit those. -->"
JOINS = """\
| From | To | On |
|---|---|---|
| `merit` | `cv_summary` | `trait` and `training`, with `cv_summary.model = 'merit'` and a `scheme` |
| `merit` | `trial_analysis` | Through `trial_means`: `trait` and `clone`, then `trait`, `institute` and `trial` |
| `advancement` | `merit` | `clone`, with `merit.is_recommended` |
| `crosses` | `merit` | `female` or `male` = `clone`, and `training` |
| `field_plans` | `advancement` | `clone` |

```sql
SELECT a.clone, a.decision, m.predicted, c.predictive_ability, count(f.plot) AS plots_next_season
FROM advancement a
JOIN merit m ON m.clone = a.clone AND m.trait = 'root_yield' AND m.is_recommended
JOIN cv_summary c ON (c.trait, c.training, c.model, c.scheme) = (m.trait, m.training, 'merit', 'kfold')
LEFT JOIN field_plans f ON f.clone = a.clone
GROUP BY ALL ORDER BY m.predicted DESC LIMIT 10;
```
"""
SCHEMAS = """\
| Schema | Holds |
|---|---|
| `answers` | The tables that most questions need. Start here |
| `main` | Every result. All tables on this page are here, so no query needs a prefix |
| `staging` | Unchecked rows, matrices, and what one step hands to the next. It may change in any version |
| `bookkeeping` | The lists of files, the steps that ran, and their notes. It may change in any version |

The text below is also stored in the warehouse, as comments. A type that ends in `?` may be NULL."""


def dictionary_page() -> str:
    lines = [GENERATED, "# Data dictionary", "", "Six tables answer the season's questions.", ""]
    lines += ["| Question | Table | One row per |", "|---|---|---|"]
    for name, question in QUESTIONS.items():
        lines.append(table_row(question, f"[`{name}`](#{name})", ", ".join(all_tables()[name].key)))
    lines += ["", "They join like this:", "", JOINS, SCHEMAS]
    for heading, sources in _sections():
        if sources:
            lines += ["", f"## {heading}"]
        for source in sources:
            lines += _described(source)
    return "\n".join(lines) + "\n"


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _sections() -> Iterator[tuple[str, list[Table | View]]]:
    yield "Answers", [relation(name) for name in ANSWERS]
    seen = set(ANSWERS)
    for package, kind in (("tables", Table), ("views", View)):
        for module in modules_of(f"breedhouse_warehouse.{package}"):
            own: list[Table | View] = []
            for source in vars(module).values():
                if isinstance(source, Table | View) and isinstance(source, kind) and source.name not in seen:
                    seen.add(source.name)
                    own += [source] if is_for_users(source) else []
            subject = str(module.__doc__).splitlines()[0].rstrip(".")
            yield (subject if kind is Table else f"Views: {subject}"), own


def _described(source: Table | View) -> list[str]:
    row = source.row
    if isinstance(source, Table) and source.key:
        row += f" Key: {_coded(source.key)}."
    lines = ["", f"### `{source.name}`", "", row, "", "| Column | Type | Meaning |", "|---|---|---|"]
    for column in source.shown_columns if isinstance(source, Table) else source.columns:
        kind = f"{column.type}?" if column.nullable else column.type
        meaning = f"{column.comment} One of {_coded(column.values)}." if column.values else column.comment
        lines.append(table_row(f"`{column.name}`", kind, meaning))
    return lines


def _coded(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)
