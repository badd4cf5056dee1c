"""Hands out each stale partition as soon as all that it reads is built."""

from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter

from breedhouse.wording import JOINT
from breedhouse_assets.framework.step import Step
from breedhouse_orchestration.plan import steps_before
from breedhouse_resources.engine.ledger import Part


class Agenda:
    """Freshness is asked for only then. So a step whose inputs came out the same is not run, and partitions that an
    earlier step discovers are built in the same refresh.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        parts_of: Callable[[Step], list[Part]],
        is_fresh: Callable[[str, Part], bool],
        on_done: Callable[[Step], None],
    ) -> None:
        self._steps = {step.name: step for step in steps}
        self._parts_of, self._is_fresh, self._on_done = parts_of, is_fresh, on_done
        self._order = TopologicalSorter({name: steps_before(name, set(self._steps)) for name in self._steps})
        self._order.prepare()
        self._running: dict[str, list[Part]] = {}
        self._held_back: dict[str, list[Part]] = {}

    def ready(self) -> list[tuple[Step, Part]]:
        """Those that may be built now, and were not handed out before."""
        found: list[tuple[Step, Part]] = []
        while True:
            for name in self._order.get_ready():
                self._running[name], self._held_back[name] = [], self._parts_of(self._steps[name])
            if not (idle := [self._steps[name] for name, parts in self._running.items() if not parts]):
                return found
            for step in idle:
                found += [(step, part) for part in self._release(step)]

    def finish(self, step: Step, part: Part) -> None:
        self._running[step.name].remove(part)

    def _release(self, step: Step) -> list[Part]:
        if not (parts := self._held_back[step.name]):
            del self._running[step.name]
            self._order.done(step.name)
            self._on_done(step)
            return []
        first = [part for part in parts if not (step.reads_itself and JOINT in part.values())] or parts
        self._held_back[step.name] = [part for part in parts if part not in first]
        self._running[step.name] = [part for part in first if not self._is_fresh(step.name, part)]
        return self._running[step.name]
