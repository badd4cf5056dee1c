"""The keys of `merit`'s stored fits. Releases hold them, so the layout of a version never changes."""

from breedhouse.models.merit.format_1 import fit as fit_1
from breedhouse.models.merit.format_1 import reference as reference_1
from breedhouse.models.merit.stored import Fit, MarkerTable, Reference
from breedhouse.prediction.stored_fits import ARRAY, PLAIN, Each, Layout, keys, packed, unpacked
from breedhouse.relationships.core import Core
from breedhouse.relationships.markers import Markers

VERSION = 2
AnyFit = Fit | fit_1.StoredFit
AnyReference = Reference | reference_1.Reference

_ROWS = Layout(fit_1.Rows, {"informants": ("reference_clones", ARRAY), **keys(ARRAY, "loci", "sds", "codes")})
_NEW_CLONE = Layout(
    fit_1.NewClone,
    keys(Each(ARRAY), "sigmas")
    | keys(ARRAY, "weights", "effects", "reference", "mean_links", "mixed", "fixed")
    | keys(PLAIN, "variances", "mean_variance", "of_covariates"),
)
_ROUNDED = Layout(fit_1.Rounded, keys(ARRAY, "cells", "steps"))
_SKETCH = Layout(fit_1.Sketch, keys(ARRAY, "units", "sizes") | keys(_ROUNDED, "basis", "leak") | keys(PLAIN, "tails"))
_OTHERS = Layout(
    fit_1.OtherPredictors,
    keys(_ROWS, "rows")
    | keys(_NEW_CLONE, "mixed")
    | keys(PLAIN, "level", "constant")
    | keys(ARRAY, "weights")
    | keys(Layout(fit_1.Gaussian, keys(ARRAY, "clones", "weights") | keys(PLAIN, "unit", "constant")), "gaussian")
    | keys(Layout(fit_1.Forest, keys(ARRAY, "marker", "limit", "first_child", "value", "roots")), "forest"),
)
_MARKERS = Layout(Markers, keys(ARRAY, "clones", "names", "calls", "centre") | keys(PLAIN, "ploidy"))
_CORE = Layout(
    Core, keys(_MARKERS, "markers") | keys(PLAIN, "scales") | keys(ARRAY, "diagonal") | keys(Each(ARRAY), "transforms")
)
FITS = {
    1: Layout(
        fit_1.StoredFit,
        keys(_ROWS, "rows")
        | keys(Each(_NEW_CLONE), "targets")
        | keys(_SKETCH, "sketch")
        | keys(_OTHERS, "others")
        | keys(PLAIN, "mean", "has_reliabilities", "doubt")
        | keys(ARRAY, "institutes"),
    ),
    2: Layout(
        Fit,
        keys(ARRAY, "marker_effects", "loci", "inbreeding_limits", "errors", "institutes")
        | keys(Each(ARRAY), "locus_sds", "locus_effects", "feature_effects")
        | keys(PLAIN, "inbreeding_effect", "unit", "mean", "variances", "ranks", "levels", "other_errors")
        | keys(PLAIN, "other_variances", "has_reliabilities", "doubt"),
    ),
}
REFERENCES = {
    1: Layout(
        reference_1.Reference,
        keys(ARRAY, "clones", "centre", "diagonal", "pedigree")
        | {"of_guests": ("external_calls", ARRAY), "informants": ("reference_clones", ARRAY)}
        | keys(Each(ARRAY), "markers")
        | keys(PLAIN, "checksum", "ploidy", "scales"),
    ),
    2: Layout(
        Reference,
        keys(_CORE, "core")
        | keys(Layout(MarkerTable, keys(PLAIN, "columns")), "markers")
        | keys(ARRAY, "other_clones", "other_rows", "other_calls"),
    ),
}


def pack_fit(fit: Fit) -> bytes:
    return packed(fit, FITS[VERSION], VERSION)


def pack_reference(reference: Reference) -> bytes:
    return packed(reference, REFERENCES[VERSION], VERSION)


def read_fit(content: bytes) -> AnyFit:
    return unpacked(content, FITS)


def read_reference(content: bytes) -> AnyReference:
    return unpacked(content, REFERENCES)
