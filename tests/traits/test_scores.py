"""Which end of a disease score is better."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.formats.trials.digests import digest_trials
from breedhouse.formats.trials.reader import read_trials
from breedhouse.traits.table import TraitSettings, describe_traits
from tests.sites import write

SCORES = {
    # The header: its highest score, how it goes with yield, and its direction.
    "late blight": (9, 0, None),
    "scab 1-9": (4, 0, None),
    "lodging": (9, 0, None),
    "septoria": (9, 1, None),
    "smut score": (5, 1, None),
    "mosaic health": (5, 0, None),
    "rust (9 = healthy)": (9, 0, "higher"),
    "ferrugem 1=suscetível 9=resistente": (9, 0, "higher"),
    "vigour (1: good, 5: poor)": (5, 0, "lower"),
    "blast (0 = no symptoms)": (9, 0, "lower"),
    "mildew": (9, -1, "lower"),
    "wilt severity": (9, 0, "lower"),
    "whitefly": (80, 1, "lower"),
    "anthracnose": (5, 0, "lower"),
    "CMD3S": (5, 1, "lower"),
    "cgm": (5, 0, "lower"),
}


@pytest.fixture(scope="module")
def directions(tmp_path_factory):
    rng = np.random.default_rng(0)
    plots = pd.DataFrame({"clone": [f"c{n}" for n in range(150)], "yield": rng.normal(20, 3, 150)})
    for header, (top, sign, _) in SCORES.items():
        plots[header] = np.ceil(top * (sign * plots["yield"] + rng.normal(0, 3, 150)).rank(pct=True))
    found = read_trials(write(tmp_path_factory.mktemp("scores"), "t.csv", plots.to_csv(index=False)), season="2020")
    digests = digest_trials(found.rows, found.values).assign(file="t")
    table = describe_traits(found.traits.assign(file="t", institute="a"), digests, TraitSettings()).table
    return found.traits.merge(table, on="trait").set_index("header")["direction"].fillna("")


@pytest.mark.parametrize("header", SCORES)
def test_a_score_is_ranked_only_if_its_better_end_is_known(directions, header):
    assert directions[header] == (SCORES[header][2] or "")
