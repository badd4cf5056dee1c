"""What Dagster shows is what happened."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver, StaleStatus
from dagster._core.loader import LoadingContextForTest

from breedhouse.errors import BreedhouseError
from breedhouse_assets.framework.define import READABLE, STEPS
from breedhouse_orchestration.dagster.instance import site_instance
from breedhouse_orchestration.dagster.jobs import refresh_here, refresh_job
from breedhouse_orchestration.definitions import defs
from breedhouse_orchestration.demo.site import TRAITS
from breedhouse_orchestration.plan import all_steps
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.engine.stamp import current_stamp
from tests.sites import (
    GBLUP_ONLY,
    ONE_PLAIN_FIT,
    ROOT,
    add_a_season,
    copy_code,
    page_of,
    query,
    refreshed,
    value,
    write,
)
from tests.stored_pages import unpacked

pytestmark = pytest.mark.slow


@pytest.fixture
def instance(site, monkeypatch):
    monkeypatch.setenv("BREEDHOUSE_SITE", str(site.root))
    with site_instance(site) as instance:
        yield instance


def materialize(instance, table, partition):
    """As the button in the UI does."""
    job = defs.resolve_implicit_global_asset_job_def()
    selection = [dg.AssetKey(table)]
    return job.execute_in_process(
        instance=instance, asset_selection=selection, partition_key=partition, raise_on_error=False
    )


def season(institute, label):
    return dg.MultiPartitionKey({"institute": institute, "season": label})


def reported(result):
    return {
        event.asset_key.to_user_string(): event.materialization for event in result.get_asset_materialization_events()
    }


def latest(instance, table):
    return instance.get_latest_materialization_event(dg.AssetKey(table)).asset_materialization


def not_synced(instance, *tables):
    """The partitions that the UI marks as unsynced or missing."""
    graph = defs.resolve_asset_graph()
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    found = set()
    for key in map(dg.AssetKey, tables):
        partitions = graph.get(key).partitions_def
        for partition in partitions.get_partition_keys(dynamic_partitions_store=instance) if partitions else [None]:
            if resolver.get_status(key, partition) != StaleStatus.FRESH:
                found.add((key.to_user_string(), partition))
    return found


def failed_partitions(instance, table):
    key = dg.AssetKey(table)
    partitions = defs.resolve_asset_graph().get(key).partitions_def
    status = instance.get_status_by_partition(key, ["coast", "highland", "joint"], partitions)
    return {name for name, state in status.items() if state and state.name == "FAILED"}


def test_a_run_launched_by_hand_publishes_and_reports_every_table_that_it_rewrites(site, instance):
    refresh_here(site, instance, select=["observations"])
    write(site, "breedhouse.toml", "[traits.hcn]\nrange = [4, 5]\n")
    tables = reported(materialize(instance, "observations", season("coast", "2021")))
    assert set(tables) == {table.name for table in STEPS["check_plots"].writes} > {"observations", "set_aside"}
    assert tables["set_aside"].metadata["dagster/partition_row_count"].value == value(
        site, "select count(*) from set_aside"
    )
    assert value(site, "select list(distinct institute || season) from set_aside") == ["coast2021"]
    assert value(site, "select state from table_status where table_name = 'observations'") == "stale"


def test_an_asset_whose_upstream_failed_fails_with_the_reason(site, instance, monkeypatch):
    monkeypatch.setattr("breedhouse_resources.engine.work.find_program", lambda name: None)
    write(site, "breedhouse.toml", GBLUP_ONLY + '[imputation]\nmethod = "beagle"\n')
    stamp = refresh_here(site, instance, select=["gebv", "ld_blocks", "clone_matches"])
    assert [message.split(":")[0] for message in stamp.failed] == ["impute_panel [coast]", "impute_panel [highland]"]
    assert "no `beagle` is on the PATH" in stamp.failed[0]
    assert value(site, "select state from table_status where table_name = 'clone_matches'") == "fresh"
    assert failed_partitions(instance, "imputed_calls") == {"coast", "highland", "joint"}
    assert failed_partitions(instance, "observed_calls") == set()
    attention = unpacked(page_of(site, "attention"))
    assert "A step failed" in attention and "no `beagle` is on the PATH" in attention
    result = materialize(instance, "gebv", "coast")
    assert (result.success, reported(result)) == (False, {})
    assert "Waits for impute_panel [coast], which failed" in result.failure_data_for_node("score_clones").error.message


def test_merit_does_not_turn_green_on_rows_that_are_out_of_date(site, instance, monkeypatch):
    write(site, "breedhouse.toml", TRAITS + ONE_PLAIN_FIT)
    refreshed(site, "merit")
    add_a_season(site)
    plots = "select sum(n_plots) from merit"
    before = value(site, plots)
    assert materialize(instance, "merit", None).success
    assert value(site, plots) > before
    assert value(site, "select state from table_status where table_name = 'merit'") == "fresh"

    monkeypatch.setattr("breedhouse_resources.engine.work.find_program", lambda name: None)
    write(site, "breedhouse.toml", TRAITS + ONE_PLAIN_FIT + '[imputation]\nmethod = "beagle"\n')
    result = materialize(instance, "merit", None)
    assert (result.success, reported(result)) == (False, {})
    assert "Waits for impute_panel" in result.failure_data_for_node("rank_merit").error.message


def test_a_wiped_asset_comes_back_and_a_red_check_stays_red(site, monkeypatch):
    monkeypatch.setenv("BREEDHOUSE_SITE", str(site.root))
    write(site, "landing/coast/trials/2021/empty.csv", "no,trial\n")
    tables = ("landed_files", "plot_values", "observations", "mapped_tags", "synteny_hits")

    def readable():
        key = dg.AssetCheckKey(dg.AssetKey(STEPS["read_trial_files"].writes[0].name), READABLE)
        record = instance.get_latest_asset_check_evaluation_record(key)
        is_shown = asyncio.run(record.targets_latest_materialization(LoadingContextForTest(instance)))
        return record.status.name if is_shown else "Not evaluated"

    with site_instance(site) as instance:
        refresh_here(site, instance, select=tables)
        assert (not_synced(instance, *tables), readable()) == (set(), "FAILED")
        write(site, "landing/inland/germplasm/list.csv", "clone\nNEW\n")
        refresh_here(site, instance, select=tables)
        assert (not_synced(instance, *tables), readable()) == (set(), "FAILED")

        instance.wipe_assets([dg.AssetKey("plot_values")])
        assert current_stamp(site, tables) is None
        refresh_here(site, instance, select=tables)
        assert not_synced(instance, *tables) == set()
        assert materialize(instance, "mapped_tags", None).success  # The site has nothing in reference/.


def test_after_a_refresh_nothing_is_unsynced_or_missing(site, instance):
    tables = ("landed_files", "trial_files", "observations", "clones", "imputed_calls", "models", "gebv")
    write(site, "breedhouse.toml", TRAITS + ONE_PLAIN_FIT)
    refresh_here(site, instance, select=["gebv"])
    add_a_season(site)
    refresh_here(site, instance, select=["observations"])
    assert ("gebv", "coast") in not_synced(instance, *tables)
    refresh_here(site, instance, select=["gebv"])
    assert not_synced(instance, *tables) == set()

    empty = (
        instance.fetch_materializations(
            dg.AssetRecordsFilter(dg.AssetKey("observations"), asset_partitions=["highland|2023"]), 1
        )
        .records[0]
        .asset_materialization
    )
    assert (empty.metadata["dagster/partition_row_count"].value, "No file has data" in empty.description) == (0, True)
    before = instance.get_latest_materialization_event(dg.AssetKey("gebv"))
    refresh_here(site, instance, select=["gebv"])
    assert instance.get_latest_materialization_event(dg.AssetKey("gebv")) == before

    assert materialize(instance, "observations", season("coast", "2021")).success
    assert materialize(instance, "observations", season("highland", "2023")).success
    assert not_synced(instance, *tables) == set()
    write(site, "breedhouse.toml", TRAITS.replace("[1, 9]", "[4, 5]") + ONE_PLAIN_FIT)
    materialize(instance, "observations", season("coast", "2021"))
    assert ("gebv", "coast") in not_synced(instance, *tables)


def test_a_sheet_in_the_wrong_folder_needs_attention_and_a_document_does_not(site):
    write(site, "landing/coast/plots of 2023.csv", "clone,root_yield\nA,1\n")
    write(site, "landing/coast/protocol.pdf", "")
    attention = unpacked(page_of(refreshed(site, "landed_files"), "attention"))
    assert "plots of 2023.csv" in attention and "Move it to landing/" in attention
    assert "protocol.pdf" not in attention


def test_a_new_dagster_home_learns_what_the_warehouse_holds(site, instance):
    refresh_here(refreshed(site, "observations"), instance, select=["observations"])
    assert not_synced(instance, "observations") == set()
    assert "Not computed again" in latest(instance, "landed_files").description


def test_a_refresh_is_one_run_that_says_what_it_built_and_who_asked(site, instance):
    refresh_here(site, instance, select=["observations"])
    [run] = instance.get_runs()
    assert (run.job_name, run.tags["user"], run.is_success) == ("refresh", "breedhouse refresh", True)
    assert instance.get_latest_materialization_event(dg.AssetKey("observations")).run_id == run.run_id
    shown = latest(instance, "observations").metadata
    assert shown["dagster/row_count"].value == value(site, "select count(*) from observations")
    assert "| trait |" in shown["preview"].value
    counts = query(site, "select institute || '|' || season as part, count(*) as n from observations group by all")
    records = instance.fetch_materializations(dg.AssetKey("observations"), 99).records
    told = {r.partition_key: r.asset_materialization.metadata["dagster/partition_row_count"].value for r in records}
    assert told == dict(counts.to_numpy())
    shutil.rmtree(site.root / "landing")
    assert refresh_job.execute_in_process(instance=instance).success
    assert (instance.get_runs_count(), latest(instance, "landed_files").metadata["dagster/row_count"].value) == (2, 0)


def test_a_step_that_cannot_be_recorded_is_not_blamed_on_the_disk(site, instance, monkeypatch):
    monkeypatch.setattr("breedhouse_assets.framework.step.Step.run", lambda *_: 1 / 0)
    with pytest.raises(BreedhouseError, match=r"list_files could not be recorded\. ZeroDivisionError"):
        refresh_here(site, instance, select=["landed_files"])


VERSIONS = """
import importlib.metadata, sys
from breedhouse_assets.framework.define import STEPS
from breedhouse_orchestration.plan import all_steps
from breedhouse_resources.engine import code

def versions():
    for function in filter(lambda value: hasattr(value, "cache_clear"), vars(code).values()):
        function.cache_clear()
    return {name: code.code_version(*STEPS[name].modules) for name in all_steps()} | {"whole": code.code_version()}

before = versions()
for change in sys.argv[1:]:
    if "/" in change:
        open(change, "a").write("\\n")
    else:
        real = importlib.metadata.version
        importlib.metadata.version = lambda name, real=real, change=change: "99" if name == change else real(name)
    after = versions()
    print(*(name for name in before if before[name] != after[name]))
    before = after
"""


def test_a_change_of_code_or_library_wakes_only_the_steps_that_use_it(tmp_path):
    for package in ("breedhouse", *ROOT.glob("*/breedhouse_*")):
        copy_code(package, tmp_path)
    changes = ["reports/static/report.css", "reports/pages/synteny.py", "reports/static/page.html"]
    changes += ["models/two_stage.py", "mixed/solvers/spectral.py", "formats/io/workbook_child.py"]
    command = [sys.executable, "-c", VERSIONS, *(f"breedhouse/{name}" for name in changes), "scipy"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.splitlines()
    css, page, template, model, solver, child, scipy = (set(line.split()) - {"whole"} for line in lines)
    assert all("whole" in line for line in lines)
    assert (css, page, template) == (set(), {"synteny_page"}, set())  # Pages are stored as data, without the frame.
    assert {"fit_models", "score_clones", "validate_models"} <= model <= solver
    assert "analyse_field_trials" in solver - model
    assert not {"read_trial_files", "impute_panel"} & solver
    assert "read_trial_files" in child and "fit_models" not in child
    assert "fit_models" in scipy


@pytest.mark.parametrize("is_in_a_query", [False, True])
def test_ctrl_c_ends_the_refresh_and_is_no_failure_of_a_step(site, instance, monkeypatch, is_in_a_query):
    def interrupted(work):
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        if is_in_a_query:
            work.session.database.query("select sum(hash(i)) from range(500_000_000) numbers(i)")
        time.sleep(30)

    monkeypatch.setitem(all_steps(), "list_files", replace(all_steps()["list_files"], function=interrupted))
    with pytest.raises(KeyboardInterrupt):
        refresh_here(site, instance, select=["landed_files"])
    assert not site.warehouse.exists()
    assert all(run.is_finished for run in instance.get_runs())


def test_a_refresh_that_gives_way_reports_no_step_that_it_did_not_reach(site, instance):
    @dg.op
    def giving_way(context):
        refresh(site, context, select=["gebv"], should_stop=lambda: bool(ran), progress=ran.append)

    @dg.job
    def job():
        giving_way()

    ran = []
    job.execute_in_process(instance=instance)
    assert [entry.step for entry in ran] == ["list_files"]
    reported = {key.to_user_string() for key in instance.all_asset_keys()}
    assert "landed_files" in reported and not {"observations", "clones", "traits", "gebv"} & reported
