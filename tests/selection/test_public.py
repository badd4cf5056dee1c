import numpy as np
import pandas as pd
import pytest

from breedhouse import api
from breedhouse.errors import BreedhouseError
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.selection.crosses.families import effects_from_values
from breedhouse.selection.crosses.public import crosses

MARKERS = pd.DataFrame({"marker": ["a", "b"], "chrom": ["1", "2"], "pos": [5, 5], "ref": "A", "alt": "T"})
PANEL = Genotypes.from_dosages(np.array([[1.0, 0], [1, 2], [0, 1], [2, 1]]), list("pqrs"), MARKERS)
EFFECTS = pd.DataFrame({"marker": ["b", "a"], "effect": [3.0, 2.0]})


def test_two_unlinked_loci_give_mendels_means_and_spreads():
    """At `a` the progeny of p × q are 1:2:1, worth −2, 1 and 2. At `b` all are heterozygous."""
    found = crosses(PANEL, EFFECTS.assign(dominance=[4, 1]), [("P", "q")]).iloc[0]
    assert (found["female"], found["male"]) == ("p", "q")
    assert found[["mean", "sd", "clone_mean", "clone_sd"]].tolist() == pytest.approx([0, 2**0.5, 2, 1.5])
    assert found["usefulness"] == pytest.approx(2.0627 * 2**0.5, abs=1e-3)
    assert len(crosses(PANEL, EFFECTS)) == 6


def test_the_effects_of_gblup_give_the_parents_mean_gebv_and_can_be_solved_back(programme):
    panel = api.prepare(programme.genotypes["coast"])
    fit = api.gblup(panel, programme.plots, "root_yield")
    gebv = fit.gebv.set_index("clone")["gebv"]
    found = crosses(panel, fit.effects, pd.DataFrame({"female": panel.clones[:5], "male": panel.clones[5:10]}))
    np.testing.assert_allclose(found["mean"], (gebv[found["female"]].to_numpy() + gebv[found["male"]]) / 2, atol=1e-4)
    solved = effects_from_values(panel, gebv[panel.clones].to_frame())["gebv"].additive
    np.testing.assert_allclose(solved, fit.effects["effect"], atol=0.02 * fit.effects["effect"].abs().max())


def test_markers_without_places_give_means_and_a_warning():
    unplaced = Genotypes(PANEL.clones, PANEL.markers.assign(chrom=None, pos=None), PANEL.calls)
    with pytest.warns(UserWarning, match="means but no spread"):
        found = crosses(unplaced, EFFECTS, [("q", "s")]).iloc[0]
    assert found["mean"] == 2.5
    assert np.isnan(found["sd"])


@pytest.mark.parametrize(
    ("effects", "pairs", "said"),
    [
        (EFFECTS, [("p", "nobody")], "genotypes lack: 1 .nobody"),
        (EFFECTS, ("pq", "rs"), "Give each cross as"),
        (pd.concat([EFFECTS, EFFECTS]), None, "markers twice"),
        (EFFECTS.assign(marker=["a", "z"]), None, "genotypes lack: 1 .z"),
        (EFFECTS.assign(effect=[1, None]), None, "not numbers"),
        (EFFECTS.drop(columns="effect"), None, "needs the columns"),
    ],
)
def test_bad_arguments_are_named(effects, pairs, said):
    with pytest.raises(BreedhouseError, match=said):
        crosses(PANEL, effects, pairs)
