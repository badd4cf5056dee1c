"""Runs a step's function in a helper process. The parent still does all reading, recording and storing."""

from functools import partial
from typing import Any, NoReturn, cast

from breedhouse.parallel import Watcher, blas_threads, watching
from breedhouse_assets.framework.step import Rows
from breedhouse_orchestration.plan import all_steps
from breedhouse_resources.compute import Compute, map_on_one_machine
from breedhouse_resources.engine.work import Work
from breedhouse_resources.helpers import ForTheParent, Helper, InParent
from breedhouse_resources.sharing import Board

COPIED = ("site", "step", "part", "code_version", "rereads_files")
"""The plain attributes of a `Work`."""


def rows_from(helper: Helper, compute: Compute, watcher: Watcher, work: Work) -> Rows:
    copied = {name: getattr(work, name) for name in COPIED}
    return helper.call(_rows, copied, compute.n_threads, work=work, crew=compute.crew, watcher=watcher)


class _ParentsWork(InParent):
    key = Work.key
    skipping = Work.skipping

    def __init__(self, copied: dict[str, Any], n_threads: int) -> None:
        super().__init__("work")
        vars(self).update(copied, map=partial(map_on_one_machine, cast(Board, InParent("crew")), n_threads))

    def program(self, name: str) -> NoReturn:
        """Only the parent runs outside programs. Each may take much memory, and would outlive a helper."""
        raise ForTheParent


def _rows(copied: dict[str, Any], n_threads: int) -> Rows:
    with blas_threads(n_threads), watching(InParent("watcher").__call__):
        return all_steps()[copied["step"]].rows(cast(Work, _ParentsWork(copied, n_threads)), at_once=True)
