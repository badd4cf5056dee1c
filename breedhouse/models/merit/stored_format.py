"""The keys of `merit`'s stored fits. Releases hold them, so the layout of a version never changes."""

from breedhouse.models.merit.forest import Forest
from breedhouse.models.merit.gaussian import Gaussian
from breedhouse.models.merit.new_clone import NewClone
from breedhouse.models.merit.reference import Reference
from breedhouse.models.merit.sketch import Rounded, Sketch
from breedhouse.models.merit.stored import OtherPredictors, Rows, StoredFit
from breedhouse.prediction.stored_fits import ARRAY, PLAIN, Each, Layout, keys, packed, unpacked

VERSION = 1

_ROWS = Layout(Rows, {"informants": ("reference_clones", ARRAY), **keys(ARRAY, "loci", "sds", "codes")})
_NEW_CLONE = Layout(
    NewClone,
    keys(Each(ARRAY), "sigmas")
    | keys(ARRAY, "weights", "effects", "reference", "mean_links", "mixed", "fixed")
    | keys(PLAIN, "variances", "mean_variance", "of_covariates"),
)
_ROUNDED = Layout(Rounded, keys(ARRAY, "cells", "steps"))
_SKETCH = Layout(Sketch, keys(ARRAY, "units", "sizes") | keys(_ROUNDED, "basis", "leak") | keys(PLAIN, "tails"))
_OTHERS = Layout(
    OtherPredictors,
    keys(_ROWS, "rows")
    | keys(_NEW_CLONE, "mixed")
    | keys(PLAIN, "level", "constant")
    | keys(ARRAY, "weights")
    | keys(Layout(Gaussian, keys(ARRAY, "clones", "weights") | keys(PLAIN, "unit", "constant")), "gaussian")
    | keys(Layout(Forest, keys(ARRAY, "marker", "limit", "first_child", "value", "roots")), "forest"),
)
FITS = {
    1: Layout(
        StoredFit,
        keys(_ROWS, "rows")
        | keys(Each(_NEW_CLONE), "targets")
        | keys(_SKETCH, "sketch")
        | keys(_OTHERS, "others")
        | keys(PLAIN, "mean", "has_reliabilities", "doubt")
        | keys(ARRAY, "institutes"),
    )
}
REFERENCES = {
    1: Layout(
        Reference,
        keys(ARRAY, "clones", "centre", "diagonal", "pedigree")
        | {"of_guests": ("external_calls", ARRAY), "informants": ("reference_clones", ARRAY)}
        | keys(Each(ARRAY), "markers")
        | keys(PLAIN, "checksum", "ploidy", "scales"),
    )
}


def pack_fit(fit: StoredFit) -> bytes:
    return packed(fit, FITS[VERSION], VERSION)


def pack_reference(reference: Reference) -> bytes:
    return packed(reference, REFERENCES[VERSION], VERSION)


def read_fit(content: bytes) -> StoredFit:
    return unpacked(content, FITS)


def read_reference(content: bytes) -> Reference:
    return unpacked(content, REFERENCES)
