"""Makes the fixture of one release: a small simulated site, and what that release answered on it.

    python -P tests/released/make.py tests/released/NAME.tar.xz

Run it with the released commit's source folders on PYTHONPATH. The reports are left without the browser libraries.
"""

import importlib
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from breedhouse.simulate.programme import simulate_programme

PREFIX = "" if any(Path(entry, "orchestration/cli.py").exists() for entry in sys.path) else "breedhouse_"
REFUSED = "landing/coast/trials/2030/late.csv"
SETTINGS = """
[indices.table]
weights = { root_yield = 2, dry_matter = 1, hcn = -1.5 }
[crosses]
n = 5
candidates = 12
[validation]
schemes = ["kfold"]
folds = 2
[ancestry]
max_k = 2
runs = 1
"""
DESIGN = """
[advancement.next]
index = "table"
trials = ["2022-coast-*"]
n = 8
[designs.ayt]
entries = "next"
checks = ["SIM-COA-0001"]
reps = 2
locations = ["east"]
"""


def module(name):
    return importlib.import_module(f"{PREFIX}orchestration.{name}")


def action(name):
    return module(f"actions.{name}" if (Path(module("cli").__file__).parent / "actions").is_dir() else name)


def make(folder):
    demo = module("demo.site")
    sizes = {"n_clones": 60, "n_phenotyped": 48, "n_markers": 360, "n_chromosomes": 3, "n_locations": 1}
    programme = simulate_programme(seed=1, seasons=("2021", "2022"), share_in_trial=0.8, **sizes)
    demo.write_programme(folder, programme)
    module("demo.germplasm")._write(folder, programme)
    (folder / "breedhouse.toml").write_text(demo.MARK + demo.TRAITS + SETTINGS + DESIGN * bool(PREFIX))
    late = (folder / "landing/coast/trials/2021/plots.csv").read_text().splitlines()[:60]
    demo.landing(folder, *Path(REFUSED).parts[1:]).write_text("\n".join(late))
    site = importlib.import_module(f"{PREFIX}resources.site").Site.at(folder)

    def refresh():
        return module("refresh").refresh(site, None)

    if PREFIX:
        importlib.import_module("breedhouse.reports.html").packed_libraries = lambda cache: {}
        action("design").write_design(site, "ayt", refresh)
    action("release").release(site, "first", refresh)
    (folder / REFUSED).write_text("\n".join([*late, '"an open quote']))
    refresh()
    if PREFIX:
        module("demo.seedlings")._write(folder, programme)
        scores = importlib.import_module("breedhouse.api").score(folder / "seedlings.vcf.gz", folder / "releases/first")
        scores.values.to_parquet(folder / "scores.parquet")
    command = [sys.executable, "-P", Path(__file__).with_name("surface.py").absolute(), PREFIX]
    (folder / "surface.json").write_bytes(subprocess.check_output(command, cwd=folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[1], "w:xz", preset=9) as archive:
        make(Path(scratch))
        for name in sorted(path.name for path in Path(scratch).iterdir()):
            archive.add(Path(scratch, name), name, filter=lambda member: None if "reports" in member.name else member)
