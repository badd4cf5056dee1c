"""Real processes that are killed, collide or run out of disk. Readers must always see a whole warehouse."""

import re
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from itertools import count

import pytest

from breedhouse_resources.site import Site
from tests import heavy
from tests.forks import Forked, die_before_committing, die_on_calling, hang_after
from tests.sites import (
    ROOT,
    add_a_season,
    assert_same_tables,
    command_line,
    copy_of,
    program,
    query,
    refreshed,
    run_steps,
)

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="it uses POSIX signals")]
SUMMARY = "select (select count(*) from observations), (select sum(n_observations) from models), count(*) from gebv"


def summary(site):
    return query(site, SUMMARY).iloc[0].tolist()


@pytest.fixture(scope="module")
def before(gebv_site):
    return gebv_site


@pytest.fixture(scope="module")
def after(before, tmp_path_factory):
    add_a_season(site := copy_of(before, tmp_path_factory.mktemp("after") / "site"))
    return refreshed(site, "gebv")


@pytest.fixture
def changed(before, tmp_path):
    """A refreshed site in which a season has just landed."""
    add_a_season(site := copy_of(before, tmp_path / "site"))
    return site


def start(site, *tables, prepare=None):
    selected = [word for table in tables or ["gebv"] for word in ("--select", table)]
    return Forked("refresh", "--site", site.root, *selected, prepare=prepare)


def test_a_refresh_that_is_killed_again_and_again_ends_where_an_undisturbed_one_does(changed, before, after):
    """Each is killed a moment after its first step, at any point of the next ones. Each finishes one or two."""
    kills = 0
    for attempt in count():
        with start(changed, prepare=partial(hang_after, 2)) as process:
            if not (line := next(line for line in process.stdout if not line.startswith("Step "))).startswith("  "):
                assert line.startswith(("Published", "Nothing is new")), line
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
    code, output = start(changed, prepare=partial(die_on_calling, moment)).finish()
    assert code == -signal.SIGKILL, output
    assert summary(changed) == summary(before)
    assert summary(refreshed(changed, "gebv")) == summary(after)


def test_a_kill_in_each_heavy_step_loses_nothing(tmp_path, monkeypatch):
    """Each refresh gets one step further than the last. Until the end, readers see the season before, whole."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    site = refreshed(heavy.heavy_site(tmp_path / "site"), *heavy.TABLES)
    add_a_season(site)
    undisturbed = copy_of(site, tmp_path / "undisturbed")
    published = {table: query(site, f"FROM {table} ORDER BY ALL") for table in heavy.TABLES}
    with (site.root / "breedhouse.toml").open("a") as settings:
        settings.write("[diversity]\nseed = 2\n[phasing]\ncm_per_mb = 2\n")  # A season leaves those steps fresh.
    shutil.copy(site.root / "breedhouse.toml", undisturbed.root)
    ran = [step.split()[0] for step in run_steps(undisturbed, *heavy.TABLES)]
    for step in sorted(heavy.STEPS, key=ran.index):
        code, output = start(site, *heavy.TABLES, prepare=partial(die_before_committing, step)).finish()
        assert code == -signal.SIGKILL, output
        for table, rows in published.items():
            assert query(site, f"FROM {table} ORDER BY ALL").equals(rows), (step, table)
    assert_same_tables(refreshed(site, *heavy.TABLES), undisturbed)
    heavy.assert_has_results(site)


def test_two_refreshes_at_once_do_the_work_once(changed, after):
    processes = [start(changed), start(changed)]
    codes, outputs = zip(*(process.finish() for process in processes), strict=True)
    assert codes == (0, 0)
    assert sorted(output.count("  fit_models") for output in outputs) == [0, 2]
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
