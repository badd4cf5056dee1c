"""This process and its helpers. Each takes a waiting task, or else joins another's map.

A thread here acts for each helper. Process 0 is this one, and its thread is the caller's.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from breedhouse_resources.helpers import Helper, UndeliveredError, new_helper
from breedhouse_resources.sharing import Delivery, Job


class Task(NamedTuple):
    rank: tuple[int, ...]
    """The lowest goes first."""
    run: Callable[[Helper | None], None]
    """It may add tasks. If its helper does not deliver, it runs again without one."""
    stays_here: bool = False


class Crew:
    """Also a `Board`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.n_heavy = 1
        """At most this many processes may take a task, or the items of a function that is not light."""
        self.prepare: Callable[[], object] = tuple
        """What a helper does before its first work, such as imports."""
        self._changed = threading.Condition()
        self._tasks: list[Task] = []
        self._jobs: dict[int, Job] = {}
        self._job_numbers = count()
        self._helpers: list[tuple[Helper, threading.Thread]] = []
        self._idle: set[int] = set()
        self._busy: set[int] = set()
        self._errors: list[Exception] = []
        self._is_closed = False

    def add(self, task: Task) -> None:
        with self._changed:
            self._tasks.append(task)

    def finish_tasks(self) -> None:
        """Returns when no task waits or runs. The first error of any task is raised here."""
        self._serve(0, None, lambda: bool(self._errors) or not (self._tasks or self._busy))
        if self._errors:
            raise self._errors[0]

    def start_helpers(self, n_processes: int) -> None:
        with self._changed:
            for number in range(1 + len(self._helpers), 0 if self._is_closed else n_processes):
                helper = new_helper(self.prepare)
                self._helpers.append(
                    (helper, threading.Thread(target=self._act_for, args=(number, helper), daemon=True))
                )
                self._idle.add(number)
                self._helpers[-1][1].start()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for helper, _ in self._helpers:
            helper.kill()
        for helper, thread in self._helpers:
            thread.join()
            helper.close()

    def has_idle_process(self, *, is_light: bool) -> bool:
        self.start_helpers(limit := self.size if is_light else self.n_heavy)
        with self._changed:
            return any(number < limit and not self._task_for(number) for number in self._idle)

    def post(self, function: bytes, items: Sequence[Any], *, is_light: bool) -> int:
        with self._changed:
            self._jobs[job := next(self._job_numbers)] = Job(function, items, self.size if is_light else self.n_heavy)
            self._changed.notify_all()
            return job

    def take_first(self, job: int) -> bool:
        return self._jobs[job].take_first()

    def collect(self, job: int) -> list[tuple[range, Delivery]]:
        with self._changed:
            ended = self._jobs.pop(job)
        return ended.deliveries()

    def _act_for(self, number: int, helper: Helper) -> None:
        try:
            with suppress(UndeliveredError):
                helper.call(tuple)  # It answers once it is prepared.
            self._serve(number, helper, lambda: self._is_closed or bool(self._errors) or not helper.is_alive)
        except Exception as error:
            self._errors.append(error)
        finally:
            with self._changed:
                self._idle.discard(number)
                self._busy.discard(number)
                self._changed.notify_all()

    def _serve(self, number: int, helper: Helper | None, has_ended: Callable[[], bool]) -> None:
        while work := self._next(number, has_ended):
            if isinstance(work, Job):
                work.work_on(helper.call if helper else _call_here)
            else:
                try:
                    work.run(helper)
                except UndeliveredError:
                    self.add(work._replace(stays_here=True))
                self._withdraw_own_jobs()
            del work  # A job holds a copy of its arrays.

    def _withdraw_own_jobs(self) -> None:
        """A task that fails leaves its map unfinished."""
        with self._changed:
            for number in [number for number, job in self._jobs.items() if job.owner is threading.current_thread()]:
                self._jobs.pop(number).withdraw()

    def _next(self, number: int, has_ended: Callable[[], bool]) -> Task | Job | None:
        with self._changed:
            self._busy.discard(number)
            self._idle.add(number)
            self._changed.notify_all()
            self._changed.wait_for(lambda: has_ended() or self._task_for(number) or self._job_for(number))
            self._idle.discard(number)
            if has_ended():
                return None
            if task := self._task_for(number):
                self._tasks.remove(task)
                self._busy.add(number)
                self._changed.notify_all()
                return task
            if job := self._job_for(number):
                job.joined.add(number)
            return job

    def _task_for(self, number: int) -> Task | None:
        """This process has the first choice, since it need not copy what it reads."""
        tasks = sorted(self._tasks, key=lambda task: task.rank)
        if number:
            tasks = [task for task in tasks[0 in self._idle :] if number < self.n_heavy and not task.stays_here]
        return tasks[0] if tasks else None

    def _job_for(self, number: int) -> Job | None:
        return next((job for job in self._jobs.values() if job.is_open_to(number)), None)


def _call_here(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        raise UndeliveredError from error
