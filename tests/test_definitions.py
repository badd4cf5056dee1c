"""The shape of the Dagster graph, and the sensor."""

from dataclasses import replace
from pathlib import Path

import dagster as dg
import httpx
import pytest

from breedhouse.reports.page import all_pages
from breedhouse_assets.framework.define import STEPS
from breedhouse_assets.framework.partitions import INSTITUTE_SEASONS, INSTITUTES, TRAINING_SETS
from breedhouse_orchestration.dagster.instance import COMMAND_TAG, site_instance, tidy_runs
from breedhouse_orchestration.dagster.report_links import serving_report
from breedhouse_orchestration.dagster.schedules import seasonal_schedule
from breedhouse_orchestration.dagster.sensors import landing_sensor
from breedhouse_orchestration.definitions import defs
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.engine.stamp import Stamp, current_stamp, site_fingerprint, write_stamp
from breedhouse_resources.options import ScheduleOptions
from breedhouse_warehouse.declare import all_tables
from breedhouse_warehouse.tables.bookkeeping import BOOKKEEPING
from tests.sites import write


def test_every_table_is_one_documented_asset():
    dg.Definitions.validate_loadable(defs)
    specs = {spec.key.to_user_string(): spec for spec in defs.resolve_all_asset_specs()}
    pages = {f"report_pages/{page.name}_page" for page in all_pages()}
    assert set(specs) - pages == {n for n, table in all_tables().items() if table not in BOOKKEEPING} - {"report_pages"}
    of_models_page = {dep.asset_key.to_user_string() for dep in specs["report_pages/models_page"].deps}
    assert of_models_page == {"models", "variance_components", "model_tests", "gebv"}
    reference = specs["gebv"].metadata["dagster/code_references"].code_references[0]
    assert "GEBV" in "".join(Path(reference.file_path).read_text().splitlines()[reference.line_number - 1 :][:2])
    assert all(spec.description and spec.metadata["dagster/column_schema"].columns for spec in specs.values())
    assert all(step.function.__doc__ for step in STEPS.values())
    partitioned = {"observations": INSTITUTE_SEASONS, "file_markers": INSTITUTES, "gebv": TRAINING_SETS}
    assert {name: specs[name].partitions_def for name in partitioned} == partitioned
    assert {"observations", "imputed_calls"} <= {dep.asset_key.to_user_string() for dep in specs["gebv"].deps}


def test_the_groups_read_from_left_to_right_as_the_season_does():
    specs = {spec.key: spec for spec in defs.resolve_all_asset_specs()}
    assert all(specs[dep.asset_key].group_name <= spec.group_name for spec in specs.values() for dep in spec.deps)
    season = ("plot_values", "observations", "trial_analysis", "merit", "cv_summary", "crosses")
    assert [specs[dg.AssetKey(name)].group_name[0] for name in season] == list("123456")


def test_an_asset_links_to_its_page():
    links = {spec.key.to_user_string(): spec.metadata["report"].url for spec in defs.resolve_all_asset_specs()}
    pages = {"merit": "best", "cv_summary": "trust", "crosses": "selection", "report_pages/gain_page": "gain"}
    assert {name: links[name].partition("reports/index.html#")[2] for name in pages} == pages


def test_the_report_is_served_and_nothing_else(site):
    write(site, "reports/index.html", "the report")
    with serving_report(site) as address, httpx.Client(base_url=address, trust_env=False) as client:
        assert (client.get("/").text, client.get("/").headers["content-type"]) == ("the report", "text/html")
        assert client.get("/breedhouse.toml").status_code == 404
        assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 404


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
            return isinstance(landing_sensor(context), dg.RunRequest)

        yield tick


def pretend_refreshed(site):
    write(site, "warehouse.duckdb", "")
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
