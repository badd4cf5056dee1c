"""The demo's product profile, and a known gene: the marker that says most about cyanide."""

from pathlib import Path

import numpy as np

from breedhouse.simulate.programme import Programme
from breedhouse_orchestration.demo.site import DemoPart, checks_setting

SETTINGS = """
[profiles.table_cassava]
checks = {checks}
essential = {{ root_yield = ">= 100 %", hcn = "<= 5" }}
desirable = {{ dry_matter = ">= 33" }}

[genes.low_cyanide]
marker = "{marker}"
allele = "{allele}"
"""


def _write(folder: Path, programme: Programme) -> str:
    coast = programme.genotypes["coast"]
    dosages = np.nan_to_num(coast.dosages() - np.nanmean(coast.dosages(), axis=0))
    covariances = programme.truth.loc[coast.clones, "hcn"].to_numpy() @ dosages
    row = int(np.abs(covariances).argmax())
    marker = coast.markers.iloc[row]
    allele = marker["alt" if covariances[row] < 0 else "ref"]
    return SETTINGS.format(checks=checks_setting(programme), marker=marker["marker"], allele=allele)


PROFILES = DemoPart(_write)
