"""The demo's passport data and pedigrees. As in any real pedigree, a few fathers are wrong."""

from pathlib import Path

from breedhouse.simulate.programme import Programme
from breedhouse_orchestration.demo.site import DemoPart, landing

WRONG_FATHER_EVERY = 45


def _write(folder: Path, programme: Programme) -> str:
    for institute, clones in programme.clones.groupby("institute"):
        passport = clones[["clone", "country", "region", "latitude", "longitude"]]
        passport.to_csv(landing(folder, institute, "germplasm", "passport.csv"), index=False)
        pedigree = clones[["clone", "female_parent", "male_parent"]].dropna()
        for row in pedigree.index[::WRONG_FATHER_EVERY]:
            strangers = pedigree["male_parent"][~pedigree["male_parent"].isin(pedigree.loc[row])]
            pedigree.loc[row, "male_parent"] = strangers.iloc[row % len(strangers)]
        pedigree.to_csv(landing(folder, institute, "germplasm", "pedigree.csv"), index=False)
    return ""


GERMPLASM = DemoPart(_write)
