"""A mating plan as the files that Intercross and Breedbase import."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from breedhouse.formats.io.uploads import upload_workbook
from breedhouse.wording import slug

WISH_LIST = "_intercross.csv"
UPLOAD = "_breedbase_crosses.xlsx"


def mating_plan_files(
    crosses: pd.DataFrame, release: str, plan: tuple[int, str, str], spellings: Mapping[str, str]
) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file, from one plan's rows of `crossing_sheet`.

    `plan` is the plan's number in the release, its index and its training set. The number keeps the names of the
    files apart, and the ids of the crosses, which Breedbase wants to be unique on the whole server.
    """
    number, index, training = plan
    crosses = crosses.sort_values("number")
    female, male = (crosses[parent].map(lambda clone: spellings.get(clone, clone)) for parent in ("female", "male"))
    seeds = crosses["seeds"].astype("Int64")
    wishes = {
        "femaleDbId": female,
        "maleDbId": male,
        "femaleName": female,
        "maleName": male,
        "wishType": np.where(seeds.isna(), "cross", "seeds"),
        "wishMin": seeds.fillna(1),
        "wishMax": seeds.fillna(1),
    }
    upload = {
        "cross_unique_id": [f"{release}_{number}_{cross}" for cross in crosses["number"]],
        "cross_type": np.where(female == male, "self", "biparental"),
        "female_parent": female,
        "male_parent": male,
    }
    stem = f"plan_{number}_{slug(index)[:24]}_{slug(training)[:24]}"
    yield stem + WISH_LIST, pd.DataFrame(wishes).to_csv(index=False, lineterminator="\n").encode()
    yield stem + UPLOAD, upload_workbook(pd.DataFrame(upload), "crosses")
