"""`breedhouse status`"""

import shutil

import click

from breedhouse_orchestration.terminal.console import print_section, print_table, site_option
from breedhouse_resources.inventory import scan
from breedhouse_resources.site import Site

FILES = """
    SELECT institute, kind, count(*) FILTER (status = 'loaded') AS loaded,
        count(*) FILTER (status = 'refused') AS refused, count(*) FILTER (status = 'ignored') AS ignored
    FROM files GROUP BY ALL ORDER BY ALL
"""
TOTALS = """
    SELECT format(
        '{:,} files: {:,} observations, {:,} clones, {:,} models, {:,} breeding values.',
        (SELECT count(*) FROM files WHERE status = 'loaded'), (SELECT count(*) FROM observations),
        (SELECT count(*) FROM clones), (SELECT count(*) FROM models), (SELECT count(*) FROM gebv)
    )
"""


@click.command()
@click.option("--all", "shows_all", is_flag=True, help="List every file, warning and skipped result in full.")
@site_option
def status(shows_all: bool, site: Site) -> None:
    """Show what needs attention, and count the files, warnings and skipped results."""
    from breedhouse_orchestration.terminal.findings import findings, on_one_screen
    from breedhouse_resources.settings import load_settings
    from breedhouse_warehouse.published import open_published

    load_settings(site.settings_file)  # Invalid settings are the first thing to mend.
    now = {row["file"]: row["sha256"] for row in scan(site)}
    if not site.warehouse.exists():
        click.echo(f"Nothing is loaded yet. Files in the site: {len(now)}. Run `breedhouse refresh`.")
        return
    with open_published(site.warehouse) as warehouse:
        verdict, found = findings(site, warehouse, now)
        files = warehouse.query(FILES)
        [(totals,)] = warehouse.query(TOTALS)[1]
    click.secho(verdict, bold=True)
    if shows_all:
        for finding in found:
            print_section(finding.title, finding.lines)
        click.echo()
        print_table(*files)
    else:
        for title, lines in on_one_screen(found, [verdict, "", totals], shutil.get_terminal_size()):
            print_section(title, lines)
    click.echo(f"\n{totals}")
