"""The selection index, Σ weight × breeding value / σg, and why a clone is left out of its ranking."""

import difflib
from collections.abc import Collection

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError, NotEnoughDataError
from breedhouse.mixed.linalg import bent
from breedhouse.models.merit.lists import is_informed
from breedhouse.models.merit.terms import ADDITIVE_TERMS
from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.selection.activity import field_lists
from breedhouse.selection.culling import NO_GENE_CALLS, PLOT_MEAN, cull, cull_by_genes, too_few_copies
from breedhouse.selection.options import IndexOptions
from breedhouse.wording import JOINT, NO, YES

BEST_SHARE = 0.1
"""The response is that of selecting this share of the clones."""


class SelectionError(BreedhouseError):
    """The settings ask for an index or a plan that cannot be made. Other results do not depend on it."""


def weighted_traits(index: IndexOptions) -> list[str]:
    return list(index.desired_gains) or [trait for trait, weight in index.weights.items() if weight]


def index_traits(index: IndexOptions) -> list[str]:
    return list(dict.fromkeys([*weighted_traits(index), *index.at_least, *index.at_most]))


def require_known(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, 1, 0.5)
            hint = f"Did you mean `{nearest[0]}`? " if nearest else ""
            there = f"The site has: {', '.join(sorted(known)[:30])}." if known else "The site has none yet."
            raise SelectionError(f"It names the {kind} `{name}`, which the site does not have. {hint}{there}")


def growing_clones(records: pd.DataFrame) -> set[str]:
    """The clones that germplasm tables name; where a table has a column `in_field`, those with a yes in it."""
    answers = records[records["attribute"] == "in_field"]
    words = answers["value"].str.casefold()
    if len(odd := answers[~words.isin([*YES, *NO])]):
        file, clone, value = odd[["file", "clone", "value"]].iloc[0]
        raise SelectionError(f"In {file}, `in_field` is {value!r} for {clone}. Write yes or no.")
    listed = field_lists(records, set(records["file"]))
    return set(listed.index[listed])


def merit_fits(variances: pd.DataFrame) -> pd.DataFrame:
    """From `merit`'s variances, a row for each trait and training set, with the columns of the table `models`."""
    additive = variances[variances["term"].isin(ADDITIVE_TERMS)]
    fits = additive.groupby(["trait", "training"], as_index=False).agg(var_genetic=("variance", "sum"))
    return fits.assign(model=MERIT_MODEL, converged=True)


def without_traits(index: IndexOptions, traits: Collection[str]) -> IndexOptions:
    """The index with no weight on these traits. Their limits stay."""
    numbers = {"weights": index.weights, "desired_gains": index.desired_gains}
    kept = {key: {trait: own[trait] for trait in own if trait not in traits} for key, own in numbers.items()}
    return index.model_copy(update=kept)


def sources_of_trainings(models: pd.DataFrame, preferred: str) -> dict[str, pd.DataFrame]:
    """`trait_sources` of each training set. For a trait that only one institute measures, `joint` takes that one's."""
    is_alone = models.groupby(["trait", models["model"] == MERIT_MODEL])["training"].transform("nunique") == 1
    return {
        training: trait_sources(pd.concat([own, models[is_alone & (training == JOINT)]]), preferred)
        for training, own in models.groupby("training")
    }


def trait_sources(models: pd.DataFrame, preferred: str) -> pd.DataFrame:
    """By trait: the model, model_training and sd_genetic to go by. `models` are those on offer, as in the table."""
    ranking = models[models["converged"] & (models["var_genetic"] > 0)]
    order = {"gblup": 2, MERIT_MODEL: 4, preferred: 0}
    places = ranking["model"].map(order).fillna(3).to_numpy()
    best = ranking.iloc[np.argsort(places, kind="stable")].drop_duplicates("trait").set_index("trait")
    sources = best[["model"]].assign(model_training=best["training"], sd_genetic=np.sqrt(best["var_genetic"]))
    return sources.sort_index()


def index_terms(index: IndexOptions, sources: pd.DataFrame, training: str) -> pd.DataFrame:
    """A row per trait, with its weight, its limits and its source. Desired gains are not yet turned into weights."""
    if lacking := [trait for trait in weighted_traits(index) if trait not in sources.index]:
        raise NotEnoughDataError(f"No model of this training set ranks clones for {', '.join(lacking)}.")
    terms = sources.reindex(pd.Index(index_traits(index), name="trait"))
    terms = terms.fillna({"model": PLOT_MEAN, "model_training": training})
    terms["weight"] = [index.weights.get(trait, 0.0) for trait in terms.index]
    terms["at_least"] = [index.at_least.get(trait, np.nan) for trait in terms.index]
    terms["at_most"] = [index.at_most.get(trait, np.nan) for trait in terms.index]
    return terms


def coefficients(terms: pd.DataFrame) -> pd.Series:
    """By weighted trait: what one of its units adds to the index."""
    weighted = terms[terms["weight"] != 0]
    return weighted["weight"] / weighted["sd_genetic"]


def desired_weights(gains: pd.Series, values: pd.DataFrame, sd_genetic: pd.Series) -> pd.Series:
    """The weights, in genetic SDs and with a largest size of 1, whose response is in proportion to `gains`.

    Selecting on b′â moves the traits by a multiple of Var(â) b. So b = Var(â)⁻¹ gains (Pesek and Baker 1969), with the
    covariance of the candidates' estimated `values`: an ill-known trait needs more weight to move as far.
    """
    sds = sd_genetic[gains.index]
    known = (values[gains.index] / sds).dropna()
    if len(known) <= len(gains):
        raise NotEnoughDataError(f"`desired_gains` needs more clones with every trait than the {len(known)} there are.")
    covariance = known.cov().to_numpy()
    if np.linalg.cond(covariance) > 1e6:
        raise NotEnoughDataError(
            f"`desired_gains` cannot be met: the values of {', '.join(gains.index)} do not vary independently. "
            "Leave out a trait that another repeats, or give `weights`."
        )
    weights = np.linalg.solve(covariance, (gains / sds).to_numpy())
    return pd.Series(weights / np.abs(weights).max(), gains.index)


def by_trait(scores: pd.DataFrame, column: str) -> pd.DataFrame:
    """Clones × traits."""
    return scores.pivot(index="clone", columns="trait", values=column)


def not_on_offer(
    index: IndexOptions,
    clones: pd.Index,
    *,
    members: Collection[str],
    in_field: Collection[str] | None = None,
    active: Collection[str] | None = None,
) -> pd.Series:
    """Why a clone is no candidate, however good; else empty. `members` are the clones of the index's institutes.

    A list of the clones `in_field` takes the place of the `active` ones.
    """
    reasons = [np.full(len(clones), "")]
    if index.institutes:
        reasons.append(_where(~clones.isin(members), f"not of {' or '.join(index.institutes)}"))
    if in_field is not None:
        reasons.append(_where(~clones.isin(in_field), "not in the field"))
    elif active is not None and index.active_only:
        reasons.append(_where(~clones.isin(active), "not active"))
    return pd.Series(_joined(reasons), clones).fillna("")


def selection_index(
    index: IndexOptions,
    terms: pd.DataFrame,
    scores: pd.DataFrame,
    correlations: pd.DataFrame,
    unavailable: pd.Series,
    *,
    no_variety: pd.Series | None = None,
    gene_calls: pd.DataFrame = NO_GENE_CALLS,
) -> pd.DataFrame:
    """The rows of the table, by clone, but for `same_as`.

    `scores` has a row per trait and clone, with the columns of `merit`. `correlations` is as `trait_correlations`.
    `unavailable` is from `not_on_offer`; so is `no_variety`, where other clones are on offer as varieties.
    """
    factors = coefficients(terms)
    weights = terms["weight"][factors.index]
    scores = scores[scores["trait"].isin(terms.index)]
    scores = scores.assign(is_informed=is_informed(scores, "parent_rank"))
    clones = scores[scores["trait"].isin(factors.index)].groupby("clone")[["institute"]].first()

    def table(column: str) -> pd.DataFrame:
        return by_trait(scores, column).reindex(index=clones.index, columns=terms.index)

    values = table("breeding_value")[factors.index]
    clones["value"] = (values * factors).sum(axis=1, skipna=False)
    clones["clone_value"] = (table("clone_value")[factors.index] * factors).sum(axis=1, skipna=False)
    stated = table("breeding_reliability")[factors.index].astype(float)
    trusted = stated.mask(table("fails_validation")[factors.index].eq(True), 0.0)
    clones["reliability"] = index_reliability(weights, stated, correlations)
    clones["trusted_reliability"] = np.minimum(clones["reliability"], index_reliability(weights, trusted, correlations))

    culled = cull(terms, table("predicted"), table("is_informed").eq(True))
    lacking = {trait: values[trait].isna() for trait in factors.index}
    lacking |= {trait: lacking.get(trait, False) | culled.unknown[trait] for trait in sorted(culled.unknown)}
    reasons = [_where(lacks, f"no GEBV for {trait}") for trait, lacks in lacking.items()]
    is_unknown = ~table("is_informed")[factors.index].eq(True).any(axis=1) & clones["value"].notna()
    reasons.append(_where(is_unknown, "there are no data on it"))
    reasons.append(as_parent := unavailable[clones.index].to_numpy())
    for trait, limit in index.at_most.items():
        reasons.append(_where(culled.too_high[trait], f"{trait} above {limit:g}"))
    for trait, limit in index.at_least.items():
        reasons.append(_where(culled.too_low[trait], f"{trait} below {limit:g}"))
    too_few, uncalled = cull_by_genes(index.genes, gene_calls, clones.index)
    for gene in too_few:
        reasons.append(_where(too_few[gene], too_few_copies(gene, index.genes[gene])))
        reasons.append(_where(uncalled[gene], f"no call for {gene}"))
    if least := index.min_reliability:
        is_vague = clones["reliability"] < least
        is_refuted = ~is_vague & (clones["trusted_reliability"] < least)
        reasons.append(_where(is_vague, f"reliability below {least:g}"))
        reasons.append(_where(is_refuted, f"reliability below {least:g} without the traits that fail validation"))
        reasons.append(_where(clones["reliability"].isna() & clones["value"].notna(), "reliability unknown"))
    clones["left_out"] = _joined(reasons)
    cautions = table("caution").astype(object)
    for trait, is_unjudged in culled.not_applied.items():
        cautions.loc[is_unjudged, trait] = "No value, so its limit was not applied."
    clones["caution"] = joined_cautions(cautions)
    as_variety = as_parent if no_variety is None else no_variety[clones.index].to_numpy()
    is_variety = pd.isna(np.array(_joined([as_variety if own is as_parent else own for own in reasons]), object))
    # Duplicates tie exactly, and then go by name.
    merit = (clones[["value", "clone_value"]].astype(float) / weights.abs().max()).round(9)
    clones["rank"] = merit.loc[clones["left_out"].isna(), "value"].rank(method="first", ascending=False)
    clones["variety_rank"] = merit.loc[is_variety, "clone_value"].rank(method="first", ascending=False)
    return clones


def index_reliability(weights: pd.Series, reliabilities: pd.DataFrame, correlations: pd.DataFrame) -> np.ndarray:
    """1 − w′Pw / w′Rw for each row of `reliabilities`, with R the genetic correlations and P the errors' covariance.

    A BLUP of reliability r errs by (1 − r) × the true value − r × the noise in its data, whose variance is (1 − r) / r.
    So, in genetic SDs and with E the residual correlations,

        P_ts = R_ts (1 − r_t)(1 − r_s) + E_ts √(r_t (1 − r_t) r_s (1 − r_s)).

    This is exact for unrelated clones with records of their own. A correlation that is not known counts as 0.
    """
    genetic = _correlation_matrix(correlations, "genetic", weights.index)
    residual = _correlation_matrix(correlations, "residual", weights.index)
    w = weights.to_numpy() / weights.abs().max()
    r = reliabilities.to_numpy(float).clip(0, 1)
    missed = w * (1 - r)
    noise = w * np.sqrt(r * (1 - r))
    error = ((missed @ genetic) * missed + (noise @ residual) * noise).sum(axis=1)
    return (1 - error / (w @ genetic @ w)).clip(0, 1)


def responses(clones: pd.DataFrame, values: pd.DataFrame, sd_genetic: pd.Series) -> pd.DataFrame:
    """By trait of `values`: the mean of the `clones` on offer, and how far the best tenth of them are above it."""
    on_offer = values.reindex(clones.index[clones["value"].notna()])
    is_best = clones["rank"] <= np.ceil(BEST_SHARE * len(on_offer))
    best = values.reindex(clones.index[is_best])
    found = pd.DataFrame({"baseline": on_offer.mean(), "n_selected": best.count()})
    found["response"] = best.mean() - found["baseline"]
    found["response_in_sds"] = found["response"] / sd_genetic
    return found.dropna()


def _correlation_matrix(correlations: pd.DataFrame, column: str, traits: pd.Index) -> np.ndarray:
    """Correlations that were estimated a pair at a time are bent until they can all hold at once."""
    matrix = np.eye(len(traits))
    for one, other, value in correlations[["trait_a", "trait_b", column]].dropna().to_numpy():
        if one in traits and other in traits:
            a, b = traits.get_indexer([one, other])
            matrix[a, b] = matrix[b, a] = value
    return bent(matrix)


def joined_cautions(cautions: pd.DataFrame) -> list[str | None]:
    """One text for each row of clones × traits."""
    traits = cautions.columns.tolist()
    return [_caution(traits, own) for own in cautions.to_numpy()]


def _caution(traits: list[str], cautions: np.ndarray) -> str | None:
    """Each caution once, after the traits that have it."""
    having: dict[str, list[str]] = {}
    for trait, caution in zip(traits, cautions, strict=True):
        if isinstance(caution, str):
            having.setdefault(caution, []).append(trait)
    return " ".join(f"{', '.join(names)}: {caution}" for caution, names in having.items()) or None


def _joined(reasons: list[np.ndarray]) -> list[str | None]:
    return ["; ".join(filter(None, own)) or None for own in zip(*reasons, strict=True)]


def _where(applies: pd.Series | np.ndarray, reason: str) -> np.ndarray:
    return np.where(applies, reason, "")
