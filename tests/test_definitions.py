"""The shape of the Dagster graph, and the sensor."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import dagster as dg
import duckdb
import pytest
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from dagster._core.workspace.load_target import WorkspaceFileTarget

from breedhouse.reports.page import all_pages
from breedhouse_assets.framework.define import STEPS
from breedhouse_orchestration.dagster import schedules
from breedhouse_orchestration.dagster.instance import (
    COMMAND_TAG,
    NO_RETRY,
    close_launched_runs,
    site_instance,
    tidy_runs,
)
from breedhouse_orchestration.dagster.schedules import seasonal_schedule
from breedhouse_orchestration.dagster.sensors import landing_sensor
from breedhouse_orchestration.definitions import defs
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.engine.stamp import Stamp, current_stamp, site_fingerprint, write_stamp
from breedhouse_resources.inventory import scan
from breedhouse_resources.options import ScheduleOptions
from breedhouse_resources.warehouse import Warehouse
from breedhouse_warehouse.declare import all_tables
from breedhouse_warehouse.tables.bookkeeping import BOOKKEEPING
from tests.sites import ROOT, write


def test_every_table_is_one_documented_asset():
    dg.Definitions.validate_loadable(defs)
    specs = {spec.key.to_user_string(): spec for spec in defs.resolve_all_asset_specs()}
    pages = {f"report_pages/{page.name}_page" for page in all_pages()}
    assert set(specs) - pages == {n for n, table in all_tables().items() if table not in BOOKKEEPING} - {"report_pages"}
    of_models_page = {dep.asset_key.to_user_string() for dep in specs["report_pages/models_page"].deps}
    assert of_models_page == {"models", "variance_components", "model_tests", "gebv", "traits"}
    reference = specs["gebv"].metadata["dagster/code_references"].code_references[0]
    assert "GEBV" in "".join(Path(reference.file_path).read_text().splitlines()[reference.line_number - 1 :][:2])
    assert all(spec.description and spec.metadata["dagster/column_schema"].columns for spec in specs.values())
    assert all(step.function.__doc__ for step in STEPS.values())
    institutes, seasons, sets = (
        dg.DynamicPartitionsDefinition(name=n) for n in ("institute", "season", "training_set")
    )
    both = dg.MultiPartitionsDefinition({"institute": institutes, "season": seasons})
    partitioned = {"observations": both, "file_markers": institutes, "gebv": sets}
    assert {name: specs[name].partitions_def for name in partitioned} == partitioned
    assert {"observations", "imputed_calls"} <= {dep.asset_key.to_user_string() for dep in specs["gebv"].deps}


def test_the_workspace_of_a_checkout_names_these_definitions():
    [origin] = WorkspaceFileTarget([str(ROOT / "workspace.yaml")]).create_origins()
    assert import_module(origin.loadable_target_origin.module_name).defs is defs


def test_the_groups_read_from_left_to_right_as_the_season_does():
    specs = {spec.key: spec for spec in defs.resolve_all_asset_specs()}
    assert all(specs[dep.asset_key].group_name <= spec.group_name for spec in specs.values() for dep in spec.deps)
    season = ("plot_values", "observations", "trial_analysis", "merit", "cv_summary", "crosses")
    assert [specs[dg.AssetKey(name)].group_name[0] for name in season] == list("123456")


def test_an_asset_links_to_its_page():
    links = {spec.key.to_user_string(): spec.metadata["report"].url for spec in defs.resolve_all_asset_specs()}
    pages = {"merit": "best", "cv_summary": "trust", "crosses": "selection", "report_pages/gain_page": "gain"}
    assert {name: links[name].partition("reports/index.html#")[2] for name in pages} == pages


def test_the_schedule_follows_the_settings():
    schedule = seasonal_schedule(ScheduleOptions(cron="0 3 1 4 *", timezone="Africa/Lagos"))
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 3 1 4 *", "Africa/Lagos")


@pytest.fixture
def tick(site, monkeypatch):
    """Lets some seconds pass, and says whether the sensor then asks for a refresh."""
    monkeypatch.setenv("BREEDHOUSE_SITE", str(site.root))
    clock = [0.0]
    monkeypatch.setattr("breedhouse_orchestration.dagster.sensors.time", type("Clock", (), {"time": lambda: clock[0]}))
    with dg.DagsterInstance.ephemeral() as instance, dg.build_sensor_context(instance=instance) as context:

        def tick(seconds):
            clock[0] += seconds
            tick.answer = landing_sensor(context)
            return isinstance(tick.answer, dg.RunRequest)

        tick.instance = instance
        yield tick


def pretend_refreshed(site):
    with duckdb.connect(site.warehouse) as warehouse:
        warehouse.execute("create or replace table landed_files (file text, sha256 text)")
        warehouse.executemany("insert into landed_files values (?, ?)", [(f["file"], f["sha256"]) for f in scan(site)])
    write(site, "reports/index.html", "")
    write_stamp(site, Stamp(site_fingerprint(site)))


def test_the_sensor_waits_for_a_copy_and_ignores_lock_files(site, tick):
    assert landing_sensor.default_status == dg.DefaultSensorStatus.RUNNING
    assert [tick(0), tick(6)] == [False, True]
    pretend_refreshed(site)
    write(site, "landing/coast/trials/2021/~$plots.xlsx", "lock")
    assert [tick(6), tick(6)] == [False, False]
    for size in (1, 2, 3):
        write(site, "landing/coast/trials/2030/big.csv", "x" * size)
        assert not tick(6)
    assert [tick(3), tick(3)] == [False, True]
    pretend_refreshed(site)
    write(site, "breedhouse.toml", "[qc]\nmin_maf = 0.1\n")
    assert [tick(6), tick(6)] == [False, True]


def test_a_program_that_was_installed_since_makes_the_stamp_void(site):
    pretend_refreshed(site)
    write_stamp(site, replace(current_stamp(site), programs={"sh": "None"}))
    assert current_stamp(site) is None


def test_the_sensor_stands_back_from_a_refresh_and_gives_up_on_one_that_keeps_dying(site, tick):
    with site_lock(site):
        assert [tick(6), tick(6)] == [False, False]
    assert [tick(6) for _ in range(5)] == [True, True, True, False, False]


def test_the_runs_of_a_backfill_use_up_none_of_the_sensors_attempts(site, tick):
    tick(0)
    for _ in range(5):
        assert tick(6)
        tick.instance.add_run(dg.DagsterRun("__ASSET_JOB", status=dg.DagsterRunStatus.SUCCESS))


def test_the_sensor_names_the_files_that_set_it_off(site, tick, monkeypatch):
    monkeypatch.setattr("breedhouse_resources.inventory.time.time_ns", lambda: 0)  # No file has only just changed.
    assert [tick(0), tick(6)] == [False, True]
    pretend_refreshed(site)
    write(site, "landing/coast/trials/2030/new.csv", "clone")
    write(site, "breedhouse.toml", "[qc]\nmin_maf = 0.1\n")
    (site.root / "landing/coast/trials/2021/plots.csv").unlink()
    assert [tick(6), tick(6)] == [False, True]
    named = "breedhouse.toml, landing/coast/trials/2030/new.csv, landing/coast/trials/2021/plots.csv (removed)"
    assert tick.answer.tags == {"changed": named}


def test_the_sensor_does_not_call_a_site_with_a_failed_step_up_to_date(site, tick):
    assert [tick(0), tick(6)] == [False, True]
    pretend_refreshed(site)
    write_stamp(site, replace(current_stamp(site), failed=["impute_panel [coast]: Install Beagle."]))
    assert not tick(6)
    assert "Failed: impute_panel [coast]: Install Beagle." in tick.answer.skip_message
    assert "up to date" not in tick.answer.skip_message


def test_invalid_settings_are_named_once_on_the_terminal_and_in_the_report(site, tick, capsys):
    write(site, "breedhouse.toml", "[qc]\nmin_mav = 0.1\n")
    assert [tick(6), tick(6)] == [False, False]
    remedy = "Did you mean `min_maf`?"
    assert capsys.readouterr().err.count(remedy) == site.report.read_text().count(remedy) == 1
    assert remedy in tick.answer.skip_message


def test_a_run_cannot_name_another_folder_as_the_site():
    assert not Warehouse.model_fields


def test_runs_that_the_server_left_are_closed_and_all_but_a_refresh_are_tried_again(site):
    with site_instance(site) as instance:
        left = [("season", "STARTED", {}), ("refresh", "STARTING", NO_RETRY), ("season", "CANCELING", {})]
        left += [("refresh", "STARTED", {COMMAND_TAG: "true"})]
        for job, status, tags in left:
            run = instance.add_run(dg.DagsterRun(job, status=dg.DagsterRunStatus.NOT_STARTED, tags=tags))
            kind = status.removesuffix("ED")
            instance.report_dagster_event(dg.DagsterEvent(f"PIPELINE_{kind}", job), run.run_id)
        close_launched_runs(instance)
        assert [(run.status.name, run.tags.get("dagster/will_retry")) for run in instance.get_runs(ascending=True)] == [
            *(("FAILURE", "true"), ("FAILURE", "false"), ("CANCELED", None), ("STARTED", None))
        ]


def test_a_scheduled_release_is_named_in_the_schedules_time_zone_and_is_made_once(site, monkeypatch):
    monkeypatch.setenv("BREEDHOUSE_SITE", str(site.root))
    write(site, "breedhouse.toml", '[schedule]\ntimezone = "Africa/Nairobi"\n')
    monkeypatch.setattr(schedules, "release", lambda site, name, refresh: write(site, f"releases/{name}/a", ""))
    monkeypatch.setattr(schedules, "refresh", lambda site, context: Stamp())
    with dg.DagsterInstance.ephemeral() as instance:
        tags = {".dagster/scheduled_execution_time": "2030-12-31T23:00:00+00:00"}
        first = schedules.season_job.execute_in_process(instance=instance, tags=tags)
        inherited = instance.get_run_by_id(first.run_id).tags
        again = instance.create_run_for_job(
            schedules.season_job, tags=inherited, root_run_id=first.run_id, parent_run_id=first.run_id
        )
        assert execute_run(InMemoryJob(schedules.season_job), again, instance).success
    assert [folder.name for folder in (site.root / "releases").iterdir()] == ["2031-01-01"]


def test_interrupted_runs_are_closed_and_old_ones_pruned(site, monkeypatch):
    with site_instance(site) as instance:
        for tags in ({}, {}, {COMMAND_TAG: "true"}):
            instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED, tags=tags))
        tidy_runs(instance)
        assert [run.status.name for run in instance.get_runs(ascending=True)] == ["STARTED", "STARTED", "FAILURE"]
        monkeypatch.setattr("breedhouse_orchestration.dagster.instance.KEPT_RUNS", 1)
        monkeypatch.setattr("breedhouse_orchestration.dagster.instance.KEPT_DAYS", -1)
        tidy_runs(instance)
        assert [run.status.name for run in instance.get_runs()] == ["FAILURE"]
