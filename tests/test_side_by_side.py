"""Steps that run side by side give what they give one after another."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse_orchestration import runner
from breedhouse_orchestration.agenda import Agenda
from breedhouse_orchestration.plan import generations, steps_before
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.compute import SHARED_MEMORY
from breedhouse_resources.engine.memory import memory_of_a_step
from breedhouse_resources.engine.session import open_session
from breedhouse_resources.settings import load_settings
from breedhouse_warehouse.declare import all_tables
from tests.processes import wait_for
from tests.sites import assert_same_tables, copy_of, query

PARTS = [{"panel": name} for name in ("coast", "highland", "joint")]


@settings(max_examples=5)
@given(st.randoms(use_true_random=True))
def test_in_whatever_order_parts_finish_each_stale_one_is_handed_out_once_and_after_its_inputs(
    tmp_path_factory, random
):
    plan = generations(all_tables().values(), load_settings(tmp_path_factory.getbasetemp() / "absent.toml"))
    steps = [step for group in plan for step in group]
    names = {step.name for step in steps}
    stale = {(name, part["panel"]) for name in sorted(names) for part in PARTS if random.random() < 0.6}
    done, running = set(), []

    def is_fresh(name, part):
        assert steps_before(name, names) <= done
        if part["panel"] == "joint" and name in ("build_panel", "impute_panel"):
            assert not {(name, "coast"), (name, "highland")} & stale
        return (name, part["panel"]) not in stale

    agenda = Agenda(steps, lambda _: PARTS, is_fresh, lambda step: done.add(step.name))
    while running := running + agenda.ready():
        step, part = running.pop(random.randrange(len(running)))
        stale.remove((step.name, part["panel"]))
        agenda.finish(step, part)
    assert (done, stale) == (names, set())


@pytest.mark.slow
def test_a_refresh_with_a_helper_stores_the_same_rows_and_inputs(site, gebv_site, monkeypatch):
    """This process waits until the helper has delivered one step, and the helper fails in none."""
    monkeypatch.setenv("OMP_NUM_THREADS", "")
    monkeypatch.setattr("breedhouse.parallel.cores", lambda: 2)
    begun, delivered, rows_from, run = [], [], runner.rows_from, runner.Runner._run

    def counted(*arguments):
        begun.append(arguments[-1].step)
        rows = rows_from(*arguments)
        delivered.append(arguments[-1].step)
        return rows

    def slower_here(self, step, part, helper):
        if not helper and step.name == "read_genotype_files":
            wait_for(lambda: delivered)
        run(self, step, part, helper)

    monkeypatch.setattr(runner, "rows_from", counted)
    monkeypatch.setattr(runner.Runner, "_run", slower_here)
    assert not refresh(site, None, select=["gebv"]).failed
    assert delivered and delivered == begun
    assert_same_tables(site, gebv_site)
    asked = "SELECT step, part, inputs->'$[*][0]' FROM steps ORDER BY ALL"
    assert query(site, asked).equals(query(gebv_site, asked))


def test_the_memory_of_a_step_follows_the_calls_once_they_are_read(gebv_site, tmp_path):
    with open_session(copy_of(gebv_site, tmp_path / "site")) as session:
        assert 500 << 20 < memory_of_a_step(session.database) < 510 << 20
        more = "SELECT any_value(file) AS file, unnest(range(23000)) AS position FROM file_samples"
        session.database.query(f"INSERT INTO file_samples BY NAME {more}")
        assert memory_of_a_step(session.database) > 12 << 30


def test_a_site_with_reads_runs_one_step_at_a_time(gebv_site, tmp_path):
    with open_session(copy_of(gebv_site, tmp_path / "site")) as session:
        session.database.query("UPDATE landed_files SET kind = 'reads' WHERE kind = 'genotypes'")
        assert memory_of_a_step(session.database) > SHARED_MEMORY
