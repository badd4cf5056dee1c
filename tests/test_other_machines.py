"""Consoles, paths and file systems that differ from a developer's."""

import os
import shutil
import subprocess
import sys
import time
import unicodedata
from pathlib import Path

import dagster as dg
import numpy as np
import pytest

import breedhouse
from breedhouse.genotypes.matrix import FULL
from breedhouse.genotypes.options import ImputationOptions
from breedhouse_orchestration.dagster import instance, sensors
from breedhouse_resources import inventory
from breedhouse_resources.beagle import beagle_imputer
from breedhouse_resources.blast import PROGRAMS, blast_genome
from breedhouse_resources.site import Site
from breedhouse_warehouse import snapshots
from tests.formats.writers import panel
from tests.sites import command_line, program, query, refreshed, write

pytestmark = pytest.mark.slow


@pytest.fixture
def small(tmp_path):
    write(tmp_path, "breedhouse.toml", "[sensor]\nsettle_seconds = 0\n")
    write(tmp_path, "landing/a/germplasm/list.csv", "clone\nỌ̀ṣun\n")
    return Site.at(tmp_path)


@pytest.fixture
def tick(small, monkeypatch):
    monkeypatch.setenv("BREEDHOUSE_SITE", str(small.root))
    with dg.DagsterInstance.ephemeral() as own, dg.build_sensor_context(instance=own) as context:
        yield lambda: sensors.landing_sensor(context)


def test_a_pipe_in_another_encoding_loses_no_name(small):
    command = command_line("check", small.root / "landing/a/germplasm/list.csv")
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert "Ọ̀ṣun" in done.stdout.decode()


def test_kernels_load_where_nothing_can_be_cached(tmp_path):
    package = shutil.copytree(
        Path(breedhouse.__file__).parent, tmp_path / "breedhouse", ignore=lambda *_: ["__pycache__"]
    )
    for source in list(package.rglob("__init__.py")):
        source.with_name("__pycache__").touch()  # Even root cannot write below a file.
    nowhere = str(package / "__pycache__" / "home")
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    code = "import breedhouse.formats.genotypes.vcf_kernel as kernel; print(kernel.__file__)"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.startswith(str(package)), done.stderr


def test_dagster_s_history_stays_in_a_site_with_an_escape_in_its_path(tmp_path, monkeypatch):
    monkeypatch.setattr(instance, "cache_folder", lambda: tmp_path)
    site = Site(write(tmp_path, "My%20Site/breedhouse.toml", "").parent)
    with instance.site_instance(site) as first:
        first.add_dynamic_partitions("institute", ["a"])
    with instance.site_instance(site) as second:
        assert second.get_dynamic_partitions("institute") == ["a"]
    assert list(site.private.rglob("runs.db"))


def test_blast_never_works_in_a_folder_with_a_space(tmp_path):
    makeblastdb, blastn = map(program, PROGRAMS)
    strict = write(
        tmp_path, "strict", f'#!/bin/sh\ncase "$(pwd -P)" in *" "*) exit 1;; esac\nexec {makeblastdb} "$@"\n'
    )
    strict.chmod(0o700)
    bases = "".join(np.random.default_rng(0).choice(list("ACGT"), 300))
    genome = write(tmp_path, "my site/genome.fa", f">one\n{bases}\n")
    _, hits = blast_genome([str(strict), blastn], genome, [bases[100:164]], genome.parent, max_evalue=1e-5)
    assert hits["start_bp"].tolist() == [101]


@pytest.mark.parametrize("form_in_settings", ["NFC", "NFD"])
def test_folder_names_as_macos_writes_them(tmp_path, form_in_settings):
    settings = '[institutes."côte".columns]\nclone = "who"\n'
    write(tmp_path, "breedhouse.toml", unicodedata.normalize(form_in_settings, settings))
    write(tmp_path, unicodedata.normalize("NFD", "landing/côte/trials/été/t.csv"), "who,season,yield\nx,été,3\n")
    rows = query(refreshed(Site.at(tmp_path), "observations"), "SELECT institute, season, clone FROM observations")
    assert rows.to_numpy().tolist() == [["côte", "été", "x"]]


def test_beagle_copes_with_a_repeated_position_and_a_long_gap(tmp_path):
    dosages = np.random.default_rng(0).integers(0, 3, (20, 9)).astype(float)
    dosages[np.arange(9), np.arange(9)] = np.nan
    gappy = panel(dosages)
    gappy.markers["pos"] = [1000, 2000, 2000, 3000, 60_000_000, 150_000_000, 150_000_500, 150_000_900, 300_000_000]
    filled = beagle_imputer(program("beagle"), tmp_path, ImputationOptions())(gappy)
    assert filled.markers.equals(gappy.markers)
    assert np.isin(filled.calls, [0, 100, 200]).all()  # Not the means, which are fractions.
    assert (filled.calls == gappy.calls)[gappy.calls <= FULL].all()


def test_the_sensor_leaves_large_files_for_the_refresh_to_hash(tick, monkeypatch):
    monkeypatch.setattr(sensors, "MAX_HASHED_BYTES", 3)
    monkeypatch.setattr(inventory, "file_sha256", lambda path: pytest.fail(f"{path} was hashed"))
    assert all(isinstance(tick(), dg.RunRequest) for _ in range(2))


def test_a_file_just_written_is_hashed_again_where_ctime_is_its_creation(small, monkeypatch):
    now = time.time_ns()
    monkeypatch.setattr(inventory.time, "time_ns", lambda: now)
    monkeypatch.setattr(inventory, "signature", lambda path: [9, now, now - 10**12])
    before = inventory.scan(small)
    write(small, "landing/a/germplasm/list.csv", "clone\nother\n")
    assert inventory.scan(small) != before


def test_the_sensor_waits_for_a_client_and_then_carries_on(small, tick, monkeypatch):
    write(small, "warehouse.duckdb", "old")
    replace = Path.replace

    def as_on_windows(path, target):
        if target == small.warehouse:
            raise PermissionError
        return replace(path, target)

    assert all(isinstance(tick(), dg.RunRequest) for _ in range(sensors.MAX_ATTEMPTS))
    with monkeypatch.context() as held:
        held.setattr(Path, "replace", as_on_windows)
        held.setattr(snapshots, "RETRY_SECONDS", 0)
        with pytest.raises(snapshots.HeldOpenError):
            snapshots.publish(write(small, "working", "new"), small.snapshots, small.warehouse)
        assert all("Close the program" in tick().skip_message for _ in range(5))
    tick()
    assert small.warehouse.read_text() == "new"
    assert isinstance(tick(), dg.RunRequest)
