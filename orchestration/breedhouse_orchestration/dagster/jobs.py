"""The refresh as a Dagster job: one run, whoever asks for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import dagster as dg

from breedhouse.errors import BreedhouseError
from breedhouse_orchestration.dagster.instance import COMMAND_TAG, NO_RETRY
from breedhouse_orchestration.refresh import refresh
from breedhouse_orchestration.runner import Progress
from breedhouse_resources.engine.ledger import label
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.engine.stamp import Stamp
from breedhouse_resources.inventory import appearance
from breedhouse_resources.site import Site
from breedhouse_resources.warehouse import served_site

CHANGES_TAG = "changed"
"""On a refresh that a change set off, it names the files. Such a refresh gives way to later changes."""
READING_TAG = "breedhouse/has_lock"
"""Set once a refresh has the site's lock. One without it will still see every change."""


@dg.op(out=dg.Out(dg.Nothing))
def refresh_site(context: dg.OpExecutionContext) -> None:
    """Builds each stale partition, in order, and publishes the warehouse."""
    site = served_site()
    if changes := context.run.tags.get(CHANGES_TAG):
        context.log.info(f"Changed: {changes}")
    with as_failure(context), site_lock(site):
        context.instance.add_run_tags(context.run.run_id, {READING_TAG: "true"})
        seen = appearance(site)
        stamp = refresh(
            site,
            context,
            progress=lambda entry: context.log.info(f"{label(entry.step, entry.part)}: {entry.message or 'done'}"),
            # Another refresh follows such a one. A season's must be whole before it is released.
            should_stop=lambda: bool(changes) and appearance(site) != seen,
        )
    _conclude(context, stamp)


@dg.job(name="refresh", executor_def=dg.in_process_executor, run_tags=NO_RETRY)  # The sensor tries it again.
def refresh_job() -> None:
    """Brings the warehouse up to date, as `breedhouse refresh` does."""
    refresh_site()


def refresh_here(
    site: Site, instance: dg.DagsterInstance, *, select: Sequence[str] = (), progress: Progress = lambda entry: None
) -> Stamp:
    """The same as a run in this process, for the command line. The caller holds the site's lock."""
    stamps: list[Stamp] = []

    @dg.op(name=refresh_site.name, out=dg.Out(dg.Nothing))
    def refresh_this_site(context: dg.OpExecutionContext) -> None:
        stamps.append(refresh(site, context, select=select, progress=progress))
        _conclude(context, stamps[0])

    @dg.job(name=refresh_job.name)
    def job() -> None:
        refresh_this_site()

    try:
        job.execute_in_process(
            instance=instance,
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            tags={COMMAND_TAG: "true", "user": "breedhouse refresh"} | NO_RETRY,  # `user` is the UI's "Launched by".
        )
    except dg.Failure:
        pass  # The stamp lists the steps that failed.
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    return stamps[0]


@contextmanager
def as_failure(context: dg.OpExecutionContext) -> Iterator[None]:
    """An error that the user can mend fails the run with its message, in the UI and on the terminal."""
    try:
        yield
    except BreedhouseError as error:
        context.log.error(str(error))
        raise dg.Failure(str(error)) from None


def _conclude(context: dg.OpExecutionContext, stamp: Stamp) -> None:
    for message in stamp.refused:
        context.log.warning(message)
    if stamp.failed:
        raise dg.Failure("\n".join(stamp.failed))
