"""What each step read when it last ran, and from that, what is out of date.

Inputs are recorded as they are read, so a step cannot forget to name one. It is fresh while the same rows and settings
would come back. A step that runs again and writes the same rows therefore wakes nothing downstream.
"""

import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.inventory import scan
from breedhouse_resources.programs import find_program
from breedhouse_resources.settings import Settings
from breedhouse_resources.site import Site
from breedhouse_warehouse import schema
from breedhouse_warehouse.database import Database
from breedhouse_warehouse.declare import all_tables, relation, tables_behind
from breedhouse_warehouse.tables.bookkeeping import BOOKKEEPING, NOTES, STEPS, TABLE_STATUS

Part = Mapping[str, str]
"""A partition: column to value."""
Input = list[Any]
"""One of the forms that `Ledger.digest` matches."""

MAX_KEPT_ROWS = 2000
KEYS: Part = {"*": "*"}
"""The entry that stands for a step's list of partitions, so that one still to be built shows as stale."""


@dataclass(frozen=True)
class Entry:
    step: str
    part: Part
    writes: Sequence[str]
    inputs: Sequence[tuple[Input, str]] = ()
    state: str = "fresh"
    message: str | None = None
    seconds: float = 0.0
    run: str = field(default_factory=lambda: uuid.uuid4().hex)
    outputs: Mapping[str, str] = field(default_factory=dict)
    """By table, a digest of the rows that were stored."""


def part_text(part: Part) -> str:
    return json.dumps(dict(part), ensure_ascii=False)


def label(step: str, part: Part) -> str:
    return f"{step} [{' '.join(part.values())}]" if part and part != KEYS else step


class Ledger:
    def __init__(self, site: Site, database: Database, settings: Settings) -> None:
        self._site, self._database, self._settings = site, database, settings
        self._versions: dict[str, str] = {}
        self._small_frames: dict[str, dict[str, pd.DataFrame]] = {}
        self._entries: dict[tuple[str, str], Entry] = {}
        for step, part, writes, inputs, state, message, seconds, run, outputs in database.query(
            "SELECT step, part, writes, inputs, state, message, seconds, run, coalesce(outputs, '{}') FROM steps"
        ):
            self._entries[step, part] = Entry(
                step,
                json.loads(part),
                json.loads(writes),
                json.loads(inputs),
                state,
                message,
                seconds,
                run,
                json.loads(outputs),
            )
        of_rows = [seen for entry in self._entries.values() for seen in entry.inputs if seen[0][0] == "rows"]
        self._digests = {
            (json.dumps(source), seen.partition(" ")[2]): seen.partition(" ")[0] for source, seen in of_rows
        }
        """By input and version. Rows need not be read again while no step has changed their tables."""

    def entries(self, step: str | None = None) -> list[Entry]:
        return [entry for entry in self._entries.values() if step in (None, entry.step)]

    def entry(self, step: str, part: Part) -> Entry | None:
        return self._entries.get((step, part_text(part)))

    def digest(self, source: Input) -> str:
        """The present digest of an input."""
        match source:
            case ["rows", name, columns, where, distinct]:
                if (key := (json.dumps(source), self._version(name))) not in self._digests:
                    self._digests[key] = self._database.digest(relation(name), columns, where, distinct=distinct)
                return self._digests[key]
            case ["settings", section, name, fields]:
                return digest_of(self._settings.plain(section, name, fields))
            case ["files"]:
                return digest_of(scan(self._site))
            case ["program", name]:
                return str(find_program(name))
        return code_version(*source[1:])

    def rows(self, source: Input) -> pd.DataFrame:
        """The present rows of an input. Small ones are kept, since most steps ask for the same traits and clones."""
        _, name, columns, where, distinct = source
        known, key = self._small_frames.setdefault(name, {}), json.dumps(source)
        frame = known[key] if key in known else self._database.read(relation(name), columns, where, distinct=distinct)
        if len(frame) <= MAX_KEPT_ROWS and not any(c.is_array and c.name in columns for c in relation(name).columns):
            known[key] = frame
        return frame.copy(deep=False)

    def is_fresh(self, step: str, part: Part) -> bool:
        entry = self.entry(step, part)
        # The code comes first among the inputs, so tables and sections that an upgrade removed are never looked up.
        return bool(entry and entry.state == "fresh" and all(self._still_holds(*seen) for seen in entry.inputs))

    def fingerprint(self, source: Input) -> str:
        """What to record of an input: its digest, and for rows also the version of their tables."""
        return f"{self.digest(source)} {self._version(source[1])}" if source[0] == "rows" else self.digest(source)

    def _still_holds(self, source: Input, fingerprint: str) -> bool:
        return self.digest(source) == (fingerprint.partition(" ")[0] if source[0] == "rows" else fingerprint)

    def _version(self, name: str) -> str:
        """From the digests of all that was stored. A failed step keeps rows whose digest is lost, so its run counts."""
        if name not in self._versions:
            tables = {table.name for table in tables_behind(relation(name))}
            stored = [
                (key, table, entry.outputs.get(table, entry.run))
                for key, entry in self._entries.items()
                for table in tables.intersection(entry.writes)
                if entry.part != KEYS
            ]
            is_from_steps = tables.isdisjoint(table.name for table in BOOKKEEPING)
            self._versions[name] = digest_of([schema.digest(), sorted(stored) if is_from_steps else uuid.uuid4()])[:16]
        return self._versions[name]

    def holding_up(self, sources: Iterable[Input], among: Iterable[Entry] | None = None) -> Entry | None:
        """A step that failed, or is itself held up, and that writes rows among these inputs."""
        broken = [e for e in self._entries.values() if e.state != "fresh"] if among is None else list(among)
        for source in sources if broken else ():
            if source[0] == "rows":
                names, where = {table.name for table in tables_behind(relation(source[1]))}, source[3]
                for entry in broken:
                    if names & set(entry.writes) and all(_admits(where.get(c, v), v) for c, v in entry.part.items()):
                        return entry
        return None

    def failure_behind(self, step: str, part: Part) -> Entry | None:
        """A failed step that this one's rows, or its list of partitions, rest on through any number of others."""
        for failed in (entry for entry in self._entries.values() if entry.state == "failed"):
            if any(e.step == step and e.part in (part, KEYS) for e in self._with_readers([failed])):
                return failed
        return None

    def _with_readers(self, entries: list[Entry]) -> list[Entry]:
        others, newly = [e for e in self._entries.values() if e not in entries], entries
        while newly := [e for e in others if self.holding_up((source for source, _ in e.inputs), newly)]:
            entries, others = entries + newly, [e for e in others if e not in newly]
        return entries

    def record(self, entry: Entry, notes: Sequence[Mapping[str, Any]] = ()) -> None:
        """Store a run's entry and notes. The caller holds the transaction that stores its rows."""
        self.forget(entry.step, entry.part, entry.writes)
        key = {"step": entry.step, "part": part_text(entry.part)}
        row = vars(entry) | key | {name: json.dumps(getattr(entry, name)) for name in ("writes", "inputs", "outputs")}
        finished = datetime.now(UTC).isoformat(" ", "seconds")
        self._database.insert_row(STEPS, row | {"finished_at": finished})
        if notes:
            self._database.insert(NOTES, pd.DataFrame([{**key, "number": i, **note} for i, note in enumerate(notes)]))
        self._entries[entry.step, key["part"]] = entry

    def forget(self, step: str, part: Part, changed: Iterable[str]) -> None:
        key = {"step": step, "part": part_text(part)}
        self._database.delete(STEPS, key)
        self._database.delete(NOTES, key)
        old = self._entries.pop((step, key["part"]), None)
        self._changed({*changed, *(old.writes if old else ()), NOTES.name, STEPS.name})

    def write_status(self) -> None:
        """Fill `table_status`: a table is stale if its step is, or anything upstream of it."""
        behind = self._with_readers([e for e in self._entries.values() if not self.is_fresh(e.step, e.part)])
        ahead = [e for e in self._entries.values() if e not in behind]
        status = {name: ("stale", "Not built yet.") for name, table in all_tables().items() if table not in BOOKKEEPING}
        status |= {name: ("fresh", "") for entry in ahead for name in entry.writes}
        for entry in sorted(behind, key=lambda e: e.state == "failed"):
            why = f"{label(entry.step, entry.part)}: {entry.message}" if entry.message else "Its inputs have changed."
            status |= dict.fromkeys(entry.writes, ("failed" if entry.state == "failed" else "stale", why))
        rows = [{"table_name": name, "state": state, "message": why or None} for name, (state, why) in status.items()]
        self._database.delete(TABLE_STATUS, {})
        self._database.insert(TABLE_STATUS, pd.DataFrame(rows))
        self._changed({TABLE_STATUS.name})

    def _changed(self, tables: set[str]) -> None:
        for name in {*self._small_frames, *self._versions}:
            if any(table.name in tables for table in tables_behind(relation(name))):
                self._small_frames.pop(name, None)
                self._versions.pop(name, None)


def _admits(wanted: Any, value: str) -> bool:
    return value in wanted if isinstance(wanted, list) else wanted == value
