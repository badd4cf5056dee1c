"""The ranges that an institute's BrAPI server gives to its traits."""

from collections.abc import Mapping

import numpy as np

from breedhouse.formats.io.headers import header_key
from breedhouse.formats.trials.scales import read_scales
from breedhouse.traits.headers import split_id
from breedhouse.trials.options import TraitOptions
from breedhouse_assets.files.landing import Landed, Reading
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.scales import TRAIT_SCALES
from breedhouse_warehouse.tables.trials import TRAIT_HEADERS


def scale_reading(landed: Landed) -> Reading:
    """It has no rows of plots, which are what `row_counts` accounts for."""
    return Reading({TRAIT_SCALES: read_scales(landed.path)}, rows_read=0)


def with_server_ranges(
    work: Work, traits: Mapping[str, TraitOptions], renamed: Mapping[str, str]
) -> dict[str, TraitOptions]:
    """The traits' settings, with the server's range where they give none. Of several variables' the widest serves."""
    institute = work.part["institute"]
    scales = work.distinct(TRAIT_SCALES, "header", "least", "greatest", institute=institute)
    if scales.empty:
        return dict(traits)
    headers = work.distinct(TRAIT_HEADERS, "header", "trait", institute=institute)
    scales = scales.fillna({"least": -np.inf, "greatest": np.inf})
    # Breedbase's list of variables may lack the ontology ids that its observations have.
    matched = headers.assign(words=headers["header"].map(_words)).merge(
        scales.assign(words=scales["header"].map(_words)), on="words"
    )
    ranged = dict(traits)
    for trait, own in matched.groupby(matched["trait"].map(lambda name: renamed.get(name, name))):
        limits = (float(own["least"].min()), float(own["greatest"].max()))
        options = traits.get(str(trait), TraitOptions())
        if options.range is None and np.isfinite(limits).any():
            ranged[str(trait)] = options.model_copy(update={"range": limits})
    return ranged


def _words(header: str) -> str:
    return header_key(split_id(header)[0]) or header
