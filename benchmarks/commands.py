"""What a user does with a refreshed site, command by command.

python -m benchmarks.commands SITE...

`check` takes the largest file of each kind, and `score` the largest genotype file. `benchmarks.refreshes --keep` and
`benchmarks.largest` leave such sites.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import BREEDHOUSE, Row, measure, show
from breedhouse_resources.site import Site
from tests.sites import query, value

LARGEST_FILES = """
    SELECT kind, arg_max(file, bytes), arg_max(institute, bytes) FROM landed_files
    WHERE institute IS NOT NULL AND ignored IS NULL GROUP BY kind ORDER BY kind
"""
BEST = "SELECT trait, clone FROM merit WHERE is_recommended AND parent_rank <= 10 ORDER BY trait, parent_rank"


def rows_of(site: Site) -> Iterator[Row]:
    most_tested = value(site, "SELECT clone FROM merit ORDER BY n_plots DESC, clone LIMIT 1")
    commands = {"status": ["status"], "sql": ["sql", BEST], "clone": ["clone", most_tested]}
    for kind, file, institute in query(site, LARGEST_FILES).to_numpy():
        commands[f"check, {kind}"] = ["check", site.root / file]
        if kind == "genotypes":
            commands["score"] = ["score", site.root / file, "--institute", institute, "--format", "csv"]
    for work, arguments in commands.items():
        cost = measure([*BREEDHOUSE, *arguments, "--site", site.root])
        yield f"{site.root.name}: {work}", f"{cost.seconds:.1f} s, {cost.gib:.1f} GiB", "", None


if __name__ == "__main__":
    show([row for folder in sys.argv[1:] for row in rows_of(Site.at(Path(folder)))])
