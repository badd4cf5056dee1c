"""The one refresh, shared by the command, the sensor and the schedule."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import dagster as dg

from breedhouse_assets.framework.define import INTACT, READABLE
from breedhouse_assets.framework.step import SUCCEEDS, Step
from breedhouse_orchestration.dagster.instance import tidy_runs
from breedhouse_orchestration.dagster.recorder import Recorder
from breedhouse_orchestration.plan import generations
from breedhouse_orchestration.runner import Plan, Progress, Runner
from breedhouse_orchestration.selected import selected_tables
from breedhouse_resources.engine.ledger import label
from breedhouse_resources.engine.session import Session, open_session
from breedhouse_resources.engine.stamp import Stamp, fingerprint, write_stamp
from breedhouse_resources.publishing import publish
from breedhouse_resources.site import Site
from breedhouse_warehouse.snapshots import HeldOpenError

DECISIONS = ["crosses", "advancement", "field_plans"]


def refresh(
    site: Site,
    context: dg.OpExecutionContext | None,
    *,
    select: Sequence[str] = (),
    progress: Progress = lambda entry: None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Stamp:
    """Bring the warehouse up to date and publish it. Without the context of a run, Dagster hears nothing of it.

    Once `merit` is published, `should_stop` may end the refresh early, so that new files need not wait for the rest.
    """
    tables = selected_tables(select)
    with open_session(site) as session:
        if context:
            tidy_runs(context.instance, context.run.run_id)
        everything = generations(tables, session.settings)
        runner = Runner(session, Recorder(context, session) if context else None, progress, everything)
        runner.forget_unknown_steps()
        is_whole = bool(select) or _publish_early(runner, everything, should_stop)
        is_whole = is_whole and runner.bring_up_to_date(everything, should_stop)
        if not is_whole:
            runner.list_remaining(everything)
        runner.update_dagster(everything)
        publish(session)
        stamp = _stamp(session)
        if is_whole and runner.is_settled(everything):
            write_stamp(site, replace(stamp, select=list(select)))
        return stamp


def build_inputs(session: Session, step: Step, progress: Progress) -> None:
    """Bring all that one step needs up to date, and publish nothing."""
    needed = [table for table in step.upstream if table not in (*step.writes, *step.unused(session.settings))]
    groups = generations(needed, session.settings)
    Runner(session, None, progress, groups).bring_up_to_date(groups)


def _publish_early(runner: Runner, everything: Plan, should_stop: Callable[[], bool]) -> bool:
    """The breeding values, and then the season's decisions, before all that only describes. False if it stopped."""
    for names, stops in ((["merit"], lambda: False), (DECISIONS, should_stop)):
        n_before = len(runner.ran)
        if not runner.bring_up_to_date(generations(selected_tables(names), runner.session.settings), stops):
            return False
        if any(set(names) & set(entry.writes) for entry in runner.ran[n_before:]):
            runner.list_remaining(everything)
            with suppress(HeldOpenError):  # The rest is still worth computing, and is offered again at the end.
                publish(runner.session)
    return True


def _stamp(session: Session) -> Stamp:
    refused = session.database.query("SELECT message FROM files WHERE status = 'refused' ORDER BY path")
    failed = [f"{label(e.step, e.part)}: {e.message}" for e in session.ledger.entries() if e.state == "failed"]
    listed = session.database.query("SELECT file, sha256 FROM landed_files")
    [(n_warnings,)] = session.database.query(
        "SELECT count(*) FROM notes WHERE check_name NOT IN (?, ?)", [READABLE, SUCCEEDS]
    )
    programs = {i[1]: seen for entry in session.ledger.entries() for i, seen in entry.inputs if i[0] == "program"}
    made_from = fingerprint(listed, session.settings_digest)
    notes = session.database.query("SELECT subject, message FROM notes WHERE check_name = ? ORDER BY 1", [INTACT])
    damaged = [": ".join(note) for note in notes]
    return Stamp(made_from, [text for (text,) in refused], failed, n_warnings, programs, damaged=damaged)
