"""All that an asset may see of the world. Whatever it takes through here is recorded as one of its inputs."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError, NotEnoughDataError
from breedhouse.parallel import Mapper
from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.engine.ledger import Entry, Input, Part, label
from breedhouse_resources.engine.session import Session
from breedhouse_resources.inventory import scan
from breedhouse_resources.programs import find_program
from breedhouse_resources.settings import OptionsT
from breedhouse_warehouse.declare import Table, View, tables_behind


class HeldUpError(BreedhouseError):
    """An input's own step failed, so its rows cannot be trusted."""

    def __init__(self, cause: Entry) -> None:
        failed = f"Waits for {label(cause.step, cause.part)}, which failed."
        super().__init__(failed if cause.state == "failed" else cause.message)


class Work:
    def __init__(
        self,
        session: Session,
        step: str,
        part: Part,
        *,
        may_read: Collection[Table],
        waits_for_failures: bool,
        modules: Sequence[str] = (),
    ) -> None:
        self.session = session
        """Not for assets, which may run in a process that has none."""
        self.site = session.site
        self.step = step
        self.part = part
        self.rereads_files = session.rereads_files
        self.map: Mapper = session.compute.map
        self.notes: list[dict[str, Any]] = []
        self.code_version = code_version(*modules)
        """Of the step's own modules."""
        self.until_stored = ExitStack()
        self._may_read = may_read
        self._waits_for_failures = waits_for_failures
        self._inputs: dict[str, tuple[Input, str]] = {}
        self._record(["code", *modules])

    @property
    def key(self) -> str:
        """The partition's value: the institute, panel or training set."""
        [value] = self.part.values()
        return value

    @property
    def inputs(self) -> list[tuple[Input, str]]:
        return list(self._inputs.values())

    def read(self, source: Table | View, /, *columns: str, **where: Any) -> pd.DataFrame:
        """Rows in key order, without arrays unless they are named. Ask for no more than is needed: less reruns less."""
        return self._rows(source, columns or [c.name for c in source.columns if not c.is_array], where, distinct=False)

    def distinct(self, source: Table | View, /, *columns: str, **where: Any) -> pd.DataFrame:
        """The sorted distinct values of some columns."""
        return self._rows(source, columns, where, distinct=True)

    def matrix(self, table: Table, column: str, /, **where: Any) -> np.ndarray:
        """An array column as a matrix, its rows in the order that `read` gives."""
        with self.session.lock:
            self._record_rows(table, [column], where, distinct=False)
            return self.session.database.read_matrix(table, column, where)

    def stored(self, table: Table, /, *columns: str, **where: Any) -> pd.DataFrame:
        """What this partition stored the last time. It is no input, so it may only save work."""
        names = columns or [column.name for column in table.columns]
        with self.session.lock:
            return self.session.database.read(table, names, {**self.part, **where}, distinct=False)

    def options(self, kind: type[OptionsT], *fields: str) -> OptionsT:
        """A section of the settings. With `fields`, only those count, and the others keep their defaults."""
        self._record(["settings", kind.section, None, fields])
        return _only(self.session.settings.options(kind), fields)

    def named_options(self, kind: type[OptionsT], *fields: str) -> dict[str, OptionsT]:
        """A section that has a table per name, such as `[traits.hcn]`."""
        self._record(["settings", kind.section, None, fields])
        return {name: _only(options, fields) for name, options in self.session.settings.named(kind).items()}

    def options_for(self, kind: type[OptionsT], name: str, *fields: str) -> OptionsT:
        """One name's table in such a section, or the defaults."""
        self._record(["settings", kind.section, name, fields])
        return _only(self.session.settings.named(kind).get(name) or kind(), fields)

    def program(self, name: str) -> str | None:
        """The path of an outside program. Installing it later makes the step run again."""
        self._record(["program", name])
        return find_program(name)

    def whole_code_version(self) -> str:
        """Of all of breedhouse. Any upgrade then makes the step run again."""
        self._record(["code"])
        return code_version()

    def scan(self) -> list[dict[str, Any]]:
        """The files that are in the site now."""
        files = scan(self.site)
        self._inputs["files"] = (["files"], digest_of(files))
        return files

    def limit_database(self, mib: int) -> None:
        """Bound the warehouse's own memory until this step's rows are stored."""
        with self.session.lock:
            self.until_stored.enter_context(self.session.database.within_memory(mib))

    def run_again(self) -> None:
        """Store this run's result, but leave the step stale."""
        self._inputs["again"] = (["code"], "")

    def skip(self, subject: str, reason: str) -> None:
        """Say that a result is absent, and why."""
        self.notes.append({"level": "skipped", "subject": subject, "message": reason})

    def warn(self, check: str, subject: str, message: str) -> None:
        """Fail one of the step's declared checks."""
        self.notes.append({"level": "warning", "check_name": check, "subject": subject, "message": message})

    @contextmanager
    def skipping(self, subject: str) -> Iterator[None]:
        """Turn `NotEnoughDataError` into a note, and go on after the block."""
        try:
            yield
        except NotEnoughDataError as reason:
            self.skip(subject, str(reason))

    def _rows(self, source: Table | View, columns: Sequence[str], where: Any, *, distinct: bool) -> pd.DataFrame:
        with self.session.lock:
            return self.session.ledger.rows(self._record_rows(source, columns, where, distinct=distinct))

    def _record_rows(self, source: Table | View, columns: Sequence[str], where: Any, *, distinct: bool) -> Input:
        if undeclared := [table.name for table in tables_behind(source) if table not in self._may_read]:
            raise LookupError(f"{self.step} reads {undeclared} without naming it in `reads`")
        rows = ["rows", source.name, list(columns), where, distinct]
        others = [e for e in self.session.ledger.entries() if e.state != "fresh" and (e.step, e.part) != self._own]
        if self._waits_for_failures and (cause := self.session.ledger.holding_up([rows], others)):
            raise HeldUpError(cause)
        self._record(rows)
        return rows

    @property
    def _own(self) -> tuple[str, Part]:
        return self.step, self.part

    def _record(self, source: Input) -> None:
        with self.session.lock:
            self._inputs[json.dumps(source)] = (source, self.session.ledger.fingerprint(source))


def _only(options: OptionsT, fields: Sequence[str]) -> OptionsT:
    return type(options).model_construct(**{name: getattr(options, name) for name in fields}) if fields else options
