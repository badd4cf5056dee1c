"""Making, refreshing and querying sites in tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from breedhouse_orchestration.demo.site import TRAITS, write_programme
from breedhouse_orchestration.plan import all_steps
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.engine.session import open_session
from breedhouse_resources.site import Site
from breedhouse_warehouse.connect import identifier
from breedhouse_warehouse.declare import all_tables
from breedhouse_warehouse.published import open_published

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("BREEDHOUSE_SHARED", ROOT.parent / "shared")) / "data"
SMALL = {"n_clones": 60, "n_phenotyped": 48, "n_markers": 360, "n_chromosomes": 3, "seasons": ("2021", "2022")}
SMALL |= {"n_locations": 1, "share_in_trial": 0.8}
GBLUP_ONLY = '[model]\nkinds = ["gblup"]\n'
TWO_TRAITS = GBLUP_ONLY + 'traits = ["root_yield", "hcn"]\n'
QUICK = '[validation]\nschemes = ["kfold"]\nfolds = 2\n[ancestry]\nmax_k = 2\nruns = 1\n'
"""For tests that refresh a whole site but are about something else."""
ONE_PLAIN_FIT = GBLUP_ONLY + 'traits = ["hcn"]\n[validation]\nschemes = []\n'
"""For tests that need `merit` but not its values."""


def shared(*parts):
    """A path in the real data, or a skip."""
    if not SHARED.is_dir():
        pytest.skip("the real data in ../shared is absent")
    return SHARED.joinpath(*parts)


def program(name):
    """The path of an outside program, or a skip."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def copy_of_shared(name, folder):
    for path in shared(name).rglob("*"):
        if path.is_file():
            write(folder, path.relative_to(shared(name)), path.read_bytes())
    return Site.at(folder)


def copy_of(site, folder):
    return Site.at(shutil.copytree(site.root, folder, symlinks=True))


def copy_code(package, folder):
    """Without the half-written caches of another test's process, which may vanish while they are copied."""
    shutil.copytree(ROOT / package, folder / Path(package).name, ignore=shutil.ignore_patterns("*.pyc.*", "*.tmp.*"))


def simulated_site(folder, programme, settings=TRAITS + GBLUP_ONLY):
    write_programme(folder, programme)
    write(folder, "breedhouse.toml", settings)
    return Site.at(folder)


def write(site, name, content):
    """Put text or bytes into a site, or into a folder."""
    path = (site.root if isinstance(site, Site) else site) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def add_a_season(site):
    """Coast's trial of 2021 again in 2023, with other values: a mere copy would count once."""
    plots = pd.read_csv(site.root / "landing/coast/trials/2021/plots.csv")
    traits = ["hcn", "dry_matter", "root_yield"]
    plots[traits] += np.random.default_rng(0).uniform(0, 0.5, (len(plots), len(traits))).round(2)
    write(site, "landing/coast/trials/2023/plots.csv", plots.to_csv(index=False))


def run_steps(site, *tables):
    """Refresh some tables, or all, without Dagster's runs. Returns the steps that ran, as `step part`."""
    ran = []
    stamp = refresh(site, None, select=tables, progress=ran.append)
    assert not stamp.failed, stamp.failed
    return [" ".join([entry.step, *entry.part.values()]) for entry in ran]


def refreshed(site, *tables):
    run_steps(site, *tables)
    return site


def query(site, sql, *values):
    with open_published(site.warehouse) as warehouse:
        names, rows = warehouse.query(sql, *values)
    return pd.DataFrame(rows, columns=names)


def imputed_calls(site, panel):
    """Markers × clones at the common markers, as stored."""
    with open_published(site.warehouse) as warehouse:
        return warehouse.matrix(all_tables()["imputed_calls"], "calls", panel=panel, is_common=True)


def value(site, sql, *values):
    return query(site, sql, *values).iloc[0, 0]


def page_of(site, name):
    """The HTML of one page of the report, without building the tables of all the others."""
    with open_session(site) as session:
        all_steps()[f"{name}_page"].run(session, {"page": name})
        return "".join(
            html for (html,) in session.database.query("FROM report_pages SELECT html WHERE page = ?", [name])
        )


def command_line(*arguments):
    """CI names the command of an install without the development packages, so that a missing dependency shows."""
    installed = os.environ.get("BREEDHOUSE_COMMAND")
    return [
        *([installed] if installed else [sys.executable, "-m", "breedhouse_orchestration.cli"]),
        *map(str, arguments),
    ]


def cli(*arguments):
    """Run `breedhouse` in a process of its own."""
    return subprocess.run(command_line(*arguments), cwd=ROOT, capture_output=True, text=True, check=False)


def assert_same_tables(site, other):
    """Every table but the ledger holds the same rows, to rounding."""
    with open_published(site.warehouse) as first, open_published(other.warehouse) as second:
        for name in set(all_tables()) - {"steps", "report_pages", "merit_fits", "merit_references", "candidate_errors"}:
            sql = f"from {name} order by {', '.join(map(identifier, all_tables()[name].key)) or 'all'}"
            (columns, ours), (_, theirs) = first.query(sql), second.query(sql)
            if ours != theirs:
                frames = (pd.DataFrame(rows, columns=columns) for rows in (ours, theirs))
                pd.testing.assert_frame_equal(*frames, obj=name, rtol=1e-6, atol=1e-9)
