"""One value for each clone, from its rows of `merit`: a trait's clone value, or an index of several."""

from collections.abc import Iterable, Mapping
from itertools import compress

import pandas as pd

from breedhouse.models.merit.lists import is_informed
from breedhouse.selection.culling import cull, cull_by_genes, too_few_copies
from breedhouse.selection.index import joined_cautions

FAILED = ("no signal", "suspect")
"""The verdicts of a trial that no decision may rest on alone."""


def criterion_values(terms: pd.DataFrame, merit: pd.DataFrame, clones: pd.Index, trials: pd.DataFrame) -> pd.DataFrame:
    """By clone: value, has_dna and caution; and as text what it `lacks`, the limits that it `fails`, and why it is
    `unproven`.

    `terms` has a row per trait: its `weight`, the `coefficient` by which its clone value is multiplied, and what `cull`
    needs. A clone of which the data say nothing for any weighted trait has no value. `trials` has a row for each clone,
    trait and trial that it stood in, with the trial's `verdict`.
    """
    merit = merit.assign(is_informed=is_informed(merit, "variety_rank"))
    by_trait = terms.set_index("trait")
    coefficients = by_trait["coefficient"][by_trait["coefficient"] != 0]

    def wide(column: str) -> pd.DataFrame:
        return merit.pivot(index="clone", columns="trait", values=column).reindex(index=clones, columns=by_trait.index)

    is_known = wide("is_informed").eq(True)
    has_value = is_known[coefficients.index].any(axis=1)
    values = wide("clone_value")[coefficients.index].astype(float).where(has_value, axis=0)
    predicted = wide("predicted").astype(float)
    is_sound = (~trials["verdict"].isin(FAILED)).groupby([trials["clone"], trials["trait"]]).any()
    is_sound = is_sound.unstack("trait").reindex(index=clones, columns=by_trait.index)
    cautions = wide("caution").astype(object)
    fails: dict[str, list[str]] = {clone: [] for clone in clones}
    culled = cull(by_trait, predicted, is_known & is_sound.ne(False))
    for trait in culled.unknown:
        for side, is_outside, limit in (("below", culled.too_low, "at_least"), ("above", culled.too_high, "at_most")):
            for clone, value in predicted.loc[is_outside[trait], trait].items():
                fails[clone].append(f"{trait} is {value:.4g}, {side} the limit of {by_trait.at[trait, limit]:g}")
        cautions.loc[culled.not_applied[trait], trait] = "No value, so its limit was not applied."
    lacks = values.isna().reindex(columns=by_trait.index, fill_value=False)
    lacks |= culled.unknown.reindex(columns=by_trait.index, fill_value=False)
    traits, leading = lacks.columns.tolist(), leading_trait(terms)
    is_unmeasured = is_sound[leading].isna() & cautions[leading].isna() & has_value
    cautions.loc[is_unmeasured, leading] = "It has no plots of this trait."
    columns = {
        "value": values @ coefficients,
        "has_dna": clones.isin(merit.loc[merit["has_dna"].eq(True), "clone"]),
        "lacks": _joined(", ", (compress(traits, missing) for missing in lacks.to_numpy(bool))),
        "fails": _joined("; ", fails.values()),
        "unproven": _unproven(is_sound[coefficients.index], leading, trials),
        "caution": joined_cautions(cautions),
    }
    return pd.DataFrame(columns, index=clones)


def leading_trait(terms: pd.DataFrame) -> str:
    """The one with the largest weight."""
    return str(terms.set_index("trait")["weight"].abs().idxmax())


def with_genes(values: pd.DataFrame, least: Mapping[str, int], calls: pd.DataFrame) -> pd.DataFrame:
    """The `criterion_values`, in which too few copies of a gene fail, and a missing call is lacking."""
    too_few, uncalled = cull_by_genes(least, calls, values.index)
    values = values.copy()
    for gene in too_few:
        values.loc[too_few[gene], "fails"] += f"; it has {too_few_copies(gene, least[gene])}"
        values.loc[uncalled[gene], "lacks"] += f", the gene {gene}"
    return values.assign(fails=values["fails"].str.removeprefix("; "), lacks=values["lacks"].str.removeprefix(", "))


def _unproven(is_sound: pd.DataFrame, leading: str, trials: pd.DataFrame) -> pd.Series:
    """Says so if all of a clone's trials of the leading trait failed; without such trials, all those of the others."""
    in_others = is_sound.eq(False).any(axis=1) & ~is_sound.eq(True).any(axis=1)
    has_failed = is_sound[leading].eq(False) | in_others
    failed = trials[trials["clone"].isin(is_sound.index[has_failed]) & trials["trait"].isin(is_sound.columns)]
    failed = failed[failed["verdict"].isin(FAILED)].sort_values("trait", key=lambda own: own != leading, kind="stable")
    first = failed.drop_duplicates("clone")
    sentences = [
        f"Its only evidence on {trait} is from trials that failed, such as {trial} ({verdict})."
        for trait, trial, verdict in first[["trait", "trial", "verdict"]].to_numpy()
    ]
    return pd.Series(sentences, first["clone"], dtype="str").reindex(is_sound.index, fill_value="")


def _joined(separator: str, lists: Iterable[Iterable[str]]) -> list[str]:
    return [separator.join(parts) for parts in lists]
