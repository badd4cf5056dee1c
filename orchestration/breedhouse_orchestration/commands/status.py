"""`breedhouse status`"""

import json
from collections.abc import Iterable

import click

from breedhouse_orchestration.console import print_table, printable, site_option
from breedhouse_resources.inventory import scan
from breedhouse_resources.site import Site

SHOWN = 40


@click.command()
@site_option
def status(site: Site) -> None:
    """Say what is loaded, refused, stale or skipped, and why."""
    from breedhouse_resources.engine.stamp import current_stamp
    from breedhouse_resources.settings import load_settings
    from breedhouse_warehouse.published import open_published

    load_settings(site.settings_file)
    now = {row["file"]: row["sha256"] for row in scan(site)}
    if not site.warehouse.exists():
        click.echo(f"Nothing is loaded yet; {len(now)} files wait. Run `breedhouse refresh`.")
        return
    with open_published(site.warehouse) as warehouse:
        print_table(
            *warehouse.query(
                "SELECT institute, kind, count(*) FILTER (status = 'loaded') AS loaded, "
                "count(*) FILTER (status = 'refused') AS refused, count(*) FILTER (status = 'ignored') AS ignored "
                "FROM files GROUP BY ALL ORDER BY ALL"
            )
        )

        def lines(sql: str) -> list[str]:
            return [line for (line,) in warehouse.query(sql)[1]]

        [counts] = lines(
            "SELECT format('{:,} observations, {:,} clones, {:,} models, {:,} breeding values.', (SELECT count(*) FROM "
            "observations), (SELECT count(*) FROM clones), (SELECT count(*) FROM models), (SELECT count(*) FROM gebv))"
        )
        click.echo(f"\n{counts}")
        files = "SELECT path || ': ' || message FROM files WHERE message IS NOT NULL AND status = '{}' ORDER BY path"
        _section("Refused", "files", lines("SELECT message FROM files WHERE status = 'refused' ORDER BY path"))
        _section("Loaded with doubts", "files", lines(files.format("loaded")))
        _section("Ignored", "files", lines(files.format("ignored")))
        aside = "SELECT format('{:,} × {}', count(*), reason) FROM set_aside GROUP BY reason ORDER BY count(*) DESC"
        _section("Set aside", "set_aside", lines(aside))
        behind = (
            "SELECT string_agg(table_name, ', ' ORDER BY table_name) || ': ' || message FROM table_status "
            "WHERE state = '{}' GROUP BY message ORDER BY 1"
        )
        _section("Failed", "table_status", lines(behind.format("failed")))
        _section("Stale", "table_status", lines(behind.format("stale")))
        for level, title in (("warning", "Warnings"), ("skipped", "Skipped")):
            _, notes = warehouse.query(
                "SELECT step, part, string_agg(subject, ', ' ORDER BY number), message FROM notes WHERE level = ? "
                "AND check_name IS DISTINCT FROM 'files_are_readable' GROUP BY ALL ORDER BY ALL",
                level,
            )
            where = [" ".join([step, *json.loads(part).values()]) for step, part, _, _ in notes]
            _section(title, "notes", [f"[{at}] {note[2]}: {note[3]}" for at, note in zip(where, notes, strict=True)])
        then = dict(warehouse.query("SELECT file, sha256 FROM landed_files")[1])
    changes = [f"{'changed' if f in then else 'new'}: {f}" for f in now if f not in then or then[f] != now[f]]
    _section("Not read yet", None, changes + [f"removed: {file}" for file in then if file not in now])
    stamp = current_stamp(site)
    if stamp and stamp.failed:
        click.echo("\nA step failed. Mend the cause, and `breedhouse refresh` tries it again.")
    elif stamp:
        click.echo("\nThe warehouse is up to date with the files and settings.")
    elif now != then:
        click.echo("\nFiles have changed. Run `breedhouse refresh`.")
    else:
        click.echo("\nThe last refresh was not whole, or the settings have changed since. Run `breedhouse refresh`.")


def _section(title: str, table: str | None, lines: Iterable[str]) -> None:
    if listed := list(lines):
        click.secho(f"\n{title}", bold=True)
        for line in listed[:SHOWN]:
            click.echo(f"  {printable(line)}")
        if len(listed) > SHOWN:
            click.echo(f"  … and {len(listed) - SHOWN} more" + (f" in the table `{table}`." if table else "."))
