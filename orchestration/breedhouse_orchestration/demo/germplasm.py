"""The demo's passport data and pedigrees. As in any real pedigree, a few fathers are wrong."""

from pathlib import Path

from breedhouse.simulate.programme import Programme
from breedhouse_orchestration.demo.site import DemoPart, landing

WRONG_FATHER_EVERY = 45


def _write(folder: Path, programme: Programme) -> str:
    for institute, clones in programme.clones.groupby("institute"):
        passport = clones.drop(columns=["institute", "female_parent", "male_parent"])
        passport.to_csv(landing(folder, institute, "germplasm", "passport.csv"), index=False)
        pedigree = clones[["clone", "female_parent", "male_parent"]].dropna()
        for row in pedigree.index[WRONG_FATHER_EVERY::WRONG_FATHER_EVERY]:
            earlier = pedigree.loc[:row, "male_parent"]  # So that no clone becomes its own ancestor.
            pedigree.loc[row, "male_parent"] = earlier[~earlier.isin(pedigree.loc[row])].iloc[-1]
        pedigree.to_csv(landing(folder, institute, "germplasm", "pedigree.csv"), index=False)
    return ""


GERMPLASM = DemoPart(_write)
