"""Real processes that are killed, collide or run out of disk. Readers must always see a whole warehouse."""

import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from breedhouse_resources.site import Site
from tests.sites import (
    ROOT,
    add_a_season,
    assert_same_tables,
    command_line,
    program,
    query,
    refreshed,
    simulated_site,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it uses POSIX signals")
SUMMARY = "select (select count(*) from observations), (select sum(n_observations) from models), count(*) from gebv"


def summary(site):
    return query(site, SUMMARY).iloc[0].tolist()


@pytest.fixture(scope="module")
def before(tmp_path_factory, programme):
    return refreshed(simulated_site(tmp_path_factory.mktemp("before"), programme), "gebv")


@pytest.fixture(scope="module")
def after(tmp_path_factory, programme):
    add_a_season(site := simulated_site(tmp_path_factory.mktemp("after"), programme))
    return refreshed(site, "gebv")


@pytest.fixture
def changed(before, tmp_path):
    """A refreshed site in which a season has just landed."""
    add_a_season(site := Site.at(shutil.copytree(before.root, tmp_path / "site", symlinks=True)))
    return site


def start(site):
    command = command_line("refresh", "--site", site.root, "--select", "gebv")
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_a_refresh_that_is_killed_again_and_again_ends_where_an_undisturbed_one_does(changed, before, after):
    """Each is killed a moment after its first step, so together they die in every step and while publishing."""
    kills = 0
    for attempt in range(30):
        with start(changed) as process:
            if process.stdout.readline().startswith(("Published", "Nothing is new")):
                assert process.wait() == 0
                break
            time.sleep((0.0, 0.02, 0.05, 0.1)[attempt % 4])
            process.kill()
            kills += process.wait() == -signal.SIGKILL
        assert summary(changed) in (summary(before), summary(after))
    assert kills >= 5
    assert summary(after) != summary(before)
    assert_same_tables(changed, after)


@pytest.mark.parametrize(
    "moment", ["shutil.copyfile", "pathlib.Path.symlink_to", "breedhouse_warehouse.snapshots._swap"]
)
def test_dying_while_publishing_leaves_the_old_snapshot(changed, before, after, moment):
    script = (
        "import os, sys; from unittest.mock import patch; from tests.sites import Site, run_steps\n"
        f"with patch({moment!r}, lambda *a: os.kill(os.getpid(), 9)): run_steps(Site.at(sys.argv[1]), 'gebv')"
    )
    assert subprocess.run([sys.executable, "-c", script, changed.root], cwd=ROOT, check=False).returncode == -9
    assert summary(changed) == summary(before)
    assert summary(refreshed(changed, "gebv")) == summary(after)


def test_two_refreshes_at_once_do_the_work_once(changed, after):
    processes = [start(changed), start(changed)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert sorted(output.count("fit_models") for output in outputs) == [0, 2]
    assert_same_tables(changed, after)


ON_A_SMALL_DISK = """
site=$1 disk=$2 out=$3 rooms=$4; shift 4
mount -t tmpfs -o size=400m none "$disk" && cp -a "$site" "$disk/site" || exit 1
for room in $rooms all; do
  [ $room = all ] || { cat /dev/zero > "$disk/ballast"; truncate -s -${room}K "$disk/ballast"; }
  "$@" refresh --site "$disk/site" --select gebv > "$out/$room.log" 2>&1
  echo "exit $?" >> "$out/$room.log"
  cp -a "$disk/site" "$out/$room"
  rm -f "$disk/ballast"
done
"""


def test_a_full_disk_gives_a_message_and_loses_nothing(changed, before, after, tmp_path):
    """With no room at all, with room to start, and with room for the steps but not for their snapshot."""
    (disk := tmp_path / "disk").mkdir()
    own_mounts = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*own_mounts, "mount", "-t", "tmpfs", "none", disk], check=False).returncode:
        pytest.skip("this system lets no user mount a file system of their own")
    rooms = ["0", "600", str(changed.warehouse.stat().st_size >> 10)]
    script = ["sh", "-c", ON_A_SMALL_DISK, "sh", changed.root, disk, tmp_path, " ".join(rooms), *command_line()]
    subprocess.run([*own_mounts, *script], cwd=ROOT, check=True)
    for room in rooms:
        output = (tmp_path / f"{room}.log").read_text()
        assert re.search("^Error: .*disk.*\nexit 1$", output, re.MULTILINE | re.DOTALL), output
        assert "Traceback" not in output
        assert summary(Site.at(tmp_path / room)) == summary(before)
    assert "fit_models [joint]" in output
    assert (tmp_path / "all.log").read_text().endswith("exit 0\n")
    assert_same_tables(Site.at(tmp_path / "all"), after)
