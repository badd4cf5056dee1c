"""The replay of five real programmes, and what SoyNAM costs. It needs ../shared.

python -m benchmarks.replay FOLDER [PROGRAMME ...]

Each programme becomes a site in FOLDER, and is refreshed with GBLUP as the only other model. For SoyNAM it also times
`merit`, and hides two thirds of each line's trials to test `location_values`.
"""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg

from benchmarks.harness import Row, show
from benchmarks.merit_sizes import merit_of, timed
from breedhouse import api
from breedhouse.prediction.validation.replay import over_seasons
from breedhouse.trials.analysis.locations import analyse_places
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse_resources.site import Site
from tests.sites import copy_of_shared, query, refreshed, shared, write

FILES = {
    "wisconsin": {
        "trials": ["programmes/potato-wisconsin/pheno1?.csv"],
        "genotypes": ["programmes/potato-wisconsin/GS_geno*"],
        "germplasm": ["programmes/potato-wisconsin/ped.csv"],
    },
    "nrcri": {"trials": ["raw/nrcri/NRCRI_CleanedTrialData*"]},
    "ciat": {"trials": ["programmes/cassava-ciat/phenotype*"]},
    "soynam": {"trials": ["programmes/soynam/data.*"], "genotypes": ["programmes/soynam/gen.*"]},
}
"""NRCRI's genotypes are left out, since none of them is of a clone with plots."""
TRAITS = {
    "wisconsin": [],
    "embrapa": [],
    "nrcri": ["logfyld", "dry_matter_content_percentage", "mcmds"],
    "ciat": ["fresh_root_yield", "dry_matter_content_by_specific_gravity_method"],
    "soynam": [],
}
"""Empty for all traits."""


def site_of(folder: Path, name: str) -> Site:
    root = folder / name
    if root.exists():
        return Site.at(root)
    if name == "embrapa":
        copy_of_shared("cassava-site", root)
        shutil.rmtree(root / "landing" / "iita")
    root.mkdir(parents=True, exist_ok=True)
    with (root / "breedhouse.toml").open("a") as settings:
        settings.write('\n[validation]\nschemes = ["kfold", "forward"]\n[model]\nkinds = ["gblup"]\n')
        settings.write(f"traits = {TRAITS[name]}\n" if TRAITS[name] else "")
    site = Site.at(root)
    for kind, patterns in FILES.get(name, {}).items():
        for path in (path for pattern in patterns for path in shared().glob(pattern)):
            write(site, f"landing/{name}/{kind}/{path.name}", path.read_bytes())
    return site


def replayed(name: str, site: Site) -> Iterator[Row]:
    """For new and for retested clones, the mean over the traits."""
    rows = query(refreshed(site, "replay"), "from replay")
    for clones, own in rows.groupby("clones"):
        found = own.groupby(["method", "trait"]).apply(over_seasons)
        abilities, ours = found["ability"].groupby("method").mean(), found.loc["merit"]
        error = np.sqrt((ours["ability_se"] ** 2).sum()) / len(ours)
        measured = ", ".join(f"{method} {ability:.3f}" for method, ability in abilities.items())
        is_met = not abilities["merit"] < abilities.max() - error
        yield f"{name}, {clones}", f"{measured}, slope {ours['slope'].median():.2f}", f"within {error:.3f}", is_met


def of_soynam(site: Site) -> Iterator[Row]:
    seconds = timed(partial(refreshed, site, "merit"))[1]
    panel = api.prepare(api.load_genotypes(shared("programmes", "soynam", "gen.qa.csv.gz")))
    codes = np.random.default_rng(0).normal(size=(5180, 4312))
    floor = timed(lambda: linalg.eigh(codes @ codes.T, driver="evd"))[1]
    measured = f"{seconds:.0f} s / {floor:.0f} s = {seconds / floor:.1f}"
    yield "soynam: from files to merit, over MM′ and eigh", measured, "≤ 10", seconds <= 10 * floor

    means = query(site, "from trial_means where trait = 'yield'")
    means["number"] = means.groupby(TRIAL).ngroup()
    lots = pd.Series(np.random.default_rng(0).random(len(means))).groupby(means["clone"]).rank(pct=True)
    kept, hidden = means[lots < 0.34], means[lots >= 0.34]
    merit = merit_of(panel, kept)["yield"]
    own = (kept["mean"] - kept.groupby("number")["mean"].transform("mean")).groupby(kept["clone"]).mean()
    hidden = hidden.merge(analyse_places(kept, merit).values[["clone", "location", "value"]])
    hidden["own"] = hidden["clone"].map(own)
    ours, theirs = hidden.groupby("number").apply(lambda rows: rows[["value", "own"]].corrwith(rows["mean"])).mean()
    yield "soynam, sparse: location_values, the line's mean", f"{ours:.3f}, {theirs:.3f}", "higher", ours > theirs


def main() -> None:
    rows: list[Row] = []
    for name in sys.argv[2:] or TRAITS:
        site = site_of(Path(sys.argv[1]), name)
        rows += [*(of_soynam(site) if name == "soynam" else ()), *replayed(name, site)]
    show(rows)


if __name__ == "__main__":
    main()
