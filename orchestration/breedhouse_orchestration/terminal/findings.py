"""What `breedhouse status` has to say, the costliest first, and how that is fitted to a screen."""

import os
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from breedhouse.reports.attention import FAILURES, FILES, NOTE_COLUMNS, SKIPPED, Group, grouped_notes
from breedhouse_orchestration.queries import changed_files, has_table
from breedhouse_resources.engine.stamp import current_stamp
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import Published

REFUSED = "SELECT message FROM files WHERE status = 'refused' ORDER BY path"
REMARKS = "SELECT path || ': ' || message FROM files WHERE message IS NOT NULL AND status = ? ORDER BY path"
SET_ASIDE = "SELECT format('{:,} × {}', count(*), reason) FROM set_aside GROUP BY reason ORDER BY count(*) DESC, reason"
BEHIND = """
    SELECT message || ' Tables: ' || string_agg(table_name, ', ' ORDER BY table_name) FROM table_status
    WHERE state = ? GROUP BY message ORDER BY 1
"""
NOTES = f"SELECT {', '.join(NOTE_COLUMNS)} FROM notes ORDER BY step, part, number"
MOST_ROWS = 3
"""On one screen, a message is cut after so many rows."""
Section = tuple[str, list[str]]
"""A title and its lines."""


@dataclass(frozen=True)
class Finding:
    title: str
    lines: list[str]
    is_urgent: bool = False
    count: int | None = None
    """Of what the lines sum up, if that is not one each."""

    @property
    def size(self) -> str:
        return f"{self.count or len(self.lines):,}"


def findings(site: Site, warehouse: Published, now: Mapping[str, str]) -> tuple[str, list[Finding]]:
    """What to do next, and everything that has any lines. `now` has the hash of each of the site's files."""

    def lines(sql: str, *values: str) -> list[str]:
        return [line for (line,) in warehouse.query(sql, *values)[1]]

    def count(rows: str) -> int:
        return warehouse.query(f"SELECT count(*) FROM {rows}")[1][0][0]

    changes = [f"{change}: {file}" for file, change in changed_files(warehouse, now).items()]
    traits = lines("SELECT DISTINCT trait FROM index_terms ORDER BY 1") if has_table(warehouse, "index_terms") else []
    groups = [
        group for group in grouped_notes(warehouse.query(NOTES)[1], traits) if group.concern not in (FAILURES, FILES)
    ]
    refused = lines(REFUSED)
    every = [
        Finding("Failed", lines(BEHIND, "failed"), is_urgent=True),
        Finding("Refused", refused, is_urgent=True),
        *(_of_group(group) for group in groups if group.concern.is_urgent),
        Finding("Not read yet", changes, is_urgent=True),
        Finding(
            "Tables that are not up to date", lines(BEHIND, "stale"), count=count("table_status WHERE state = 'stale'")
        ),
        Finding("Files loaded with notes", lines(REMARKS, "loaded")),
        Finding("Ignored files", lines(REMARKS, "ignored")),
        *(_of_group(group) for group in groups if not group.concern.is_urgent and group.concern != SKIPPED),
        Finding("Rows and values set aside", lines(SET_ASIDE), count=count("set_aside")),
        *(_of_group(group) for group in groups if group.concern == SKIPPED),
    ]
    return _verdict(site, changes, refused), [finding for finding in every if finding.lines]


def on_one_screen(found: Sequence[Finding], others: Sequence[str], screen: os.terminal_size) -> list[Section]:
    """The urgent findings, with as many of their lines as fit beside some `others`, and then counts of the rest."""
    width = max(screen.columns, 40)

    def rows(line: str) -> int:
        return max(1, -(-(len(line) + 2) // width))

    urgent = [finding for finding in found if finding.is_urgent]
    rest = [f"{finding.title}: {finding.size}" for finding in found if not finding.is_urgent]
    counts = textwrap.wrap("; ".join(rest), width - 2)
    title = "Also (`breedhouse status --all` lists them)"
    room = screen.lines - 1 - sum(map(rows, others)) - 2 * len(urgent) - (2 + len(counts) if counts else 0)
    shown: list[list[str]] = [[] for _ in urgent]
    for turn in range(screen.lines):  # Each finding gets a line before any gets a second.
        for at, finding in enumerate(urgent):
            if turn < len(finding.lines) and len(shown[at]) == turn:
                most = max(1, min(MOST_ROWS, room - (len(urgent) - at - 1))) if turn == 0 else MOST_ROWS
                line = _cut(finding.lines[turn], most * width - 2)
                if rows(line) <= room or turn == 0:
                    shown[at].append(line)
                    room -= rows(line)
    sections = [(_title(finding, lines), lines) for finding, lines in zip(urgent, shown, strict=True)]
    return [*sections, (title, rest if len(rest) - len(counts) <= room else counts)]


def _title(finding: Finding, shown: list[str]) -> str:
    return finding.title if shown == finding.lines else f"{finding.title} ({finding.size}; see `--all`)"


def _cut(line: str, length: int) -> str:
    return line if len(line) <= length else f"{line[: length - 1]}…"


def _of_group(group: Group) -> Finding:
    """Subjects that share a message share a line."""
    subjects = defaultdict(list)
    for line in group.lines:
        subjects[f"[{line.where}] " if line.where else "", line.message].append(line.subject)
    lines = [f"{where}{', '.join(names)}: {message}" for (where, message), names in subjects.items()]
    return Finding(group.concern.title, lines, group.concern.is_urgent)


def _verdict(site: Site, changes: Sequence[str], refused: Sequence[str]) -> str:
    stamp = current_stamp(site)
    if stamp and stamp.failed:
        return "A step failed. Correct the cause, and `breedhouse refresh` tries it again."
    if stamp and stamp.damaged:
        return "A release or a final field plan is lost or has changed. `breedhouse verify` says what to do."
    if stamp and refused:
        return "The warehouse is up to date, except for the refused files. Correct those, and refresh."
    if stamp:
        return "The warehouse is up to date with the files and settings."
    if changes:
        return "Files have changed. Run `breedhouse refresh`."
    return "The last refresh was incomplete, or the settings or the program have changed. Run `breedhouse refresh`."
