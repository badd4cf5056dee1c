"""One variant set, as VCF."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from breedhouse.brapi.calls import MAX_CALLS, Calls, alleles_of, letters_in
from breedhouse.brapi.client import Client, Json
from breedhouse.brapi.clones import Clones
from breedhouse.brapi.errors import NotOfferedError, ServerError
from breedhouse.brapi.paging import Lookup, counted_pages, pages
from breedhouse.brapi.records import AlleleMatrix, Call, CallSet, Notation, Sample, Variant, VariantSet
from breedhouse.brapi.variant_sets import members
from breedhouse.formats.genotypes.call_rows import place_in_name
from breedhouse.formats.io.writing import tabbed

CALLS_PER_PAGE = 10_000
BREEDBASE_CALLS_PER_PAGE = 250_000
"""It decodes the whole set for each page, so pages are as large as a reply may safely be."""
MATRIX_PAGE = {"dimensionVariantPageSize": 1000, "dimensionCallSetPageSize": 500}

Remember = Callable[[Any, Callable[[], Json]], Json]
"""Gives the reply that was kept for a request, or fetches and keeps it."""
Get = Callable[[str, Mapping[str, Any]], Json]
Listed = tuple[str, str, tuple[str, str], Notation]
"""One call: the ids of its variant and call set, its genotype and dosage, and how they are written."""


def fetch_variant_set(
    client: Client, lookup: Lookup, clones: Clones, variant_set: VariantSet, remember: Remember
) -> tuple[Iterator[bytes] | None, set[str]]:
    """The lines of the file, or None if the set is empty; and the ids of its clones."""
    call_sets = members(client, CallSet, "callsets", variant_set)
    if not call_sets:
        return None, set()
    call_sets = sorted({call_set.id: call_set for call_set in call_sets}.values(), key=lambda call_set: call_set.id)
    variants = members(client, Variant, "variants", variant_set)
    variants = sorted({variant.id: variant for variant in variants}.values(), key=_genome_order)
    names, germplasm_ids = _sample_names(None if client.is_breedbase else lookup, clones, call_sets)
    version = hashlib.sha256(repr((variant_set, call_sets, variants)).encode()).hexdigest()

    def get(path: str, paging: Mapping[str, Any]) -> Json:
        query = {"variantSetDbId": variant_set.id, "expandHomozygotes": True, **paging}
        return remember([version, path, query], lambda: client.get(path, query))

    calls = None
    if variants and not client.is_breedbase:
        with suppress(NotOfferedError):  # It came with BrAPI 2.1.
            calls = _from_matrix(get, Calls(variants, call_sets, "allelematrix"))
    if calls is None:
        variants = variants or _variants_in(_listed_calls(get, client.is_breedbase))
        if not variants:
            return None, set()
        calls = _from_calls(get, Calls(variants, call_sets, "calls"), client.is_breedbase)
    return _vcf(variants, [names[key] for key in calls.call_set_ids], calls), germplasm_ids


def _genome_order(variant: Variant) -> tuple[str, int, str]:
    return variant.reference_name.zfill(20), variant.start or 0, variant.id


def _sample_names(
    lookup: Lookup | None, clones: Clones, call_sets: Sequence[CallSet]
) -> tuple[dict[str, str], set[str]]:
    """Each call set is named after its clone, which it gives itself (in Breedbase) or through its sample."""
    sample_ids = {call_set.sample_db_id for call_set in call_sets} - {""}
    samples = (lookup.find(Sample, "samples", "sampleDbIds", sample_ids) if lookup else None) or {}
    ids = {
        call_set.id: samples.get(call_set.sample_db_id, call_set.additional_info).germplasm_db_id
        for call_set in call_sets
    }
    wanted = set(ids.values()) - {""}
    named = {key: clone.germplasm_name for key, clone in clones.required(wanted).items()} if wanted else {}
    names = {
        call_set.id: named.get(ids[call_set.id]) or call_set.call_set_name or call_set.id for call_set in call_sets
    }
    return names, set(named)


def _from_matrix(get: Get, calls: Calls) -> Calls:
    """Pages on in both dimensions until every variant and call set has come. Each page must bring some."""
    n_variants, n_call_sets = calls.codes.shape
    paging: dict[str, Any] = {"dataMatrixAbbreviations": "GT,DS", **MATRIX_PAGE}
    variants_seen = 0
    for variant_page in range(n_variants):
        call_sets_seen = 0
        for call_set_page in range(n_call_sets):
            paging |= {"dimensionVariantPage": variant_page, "dimensionCallSetPage": call_set_page}
            matrix = AlleleMatrix.of(get("allelematrix", paging)["result"], "allelematrix")
            _add_matrix(matrix, calls)
            if variant_page == call_set_page == 0:  # The server's own sizes, if those are smaller.
                paging["dimensionVariantPageSize"] = len(matrix.variant_db_ids)
                paging["dimensionCallSetPageSize"] = len(matrix.call_set_db_ids)
            call_sets_seen += len(matrix.call_set_db_ids)
            if call_sets_seen >= n_call_sets:
                break
        variants_seen += len(matrix.variant_db_ids)
        if variants_seen >= n_variants:
            break
    if not calls.codes.all():
        raise ServerError("allelematrix", "the pages leave out some of the set's calls")
    return calls


def _add_matrix(matrix: AlleleMatrix, calls: Calls) -> None:
    shape = [len(matrix.call_set_db_ids)] * len(matrix.variant_db_ids)
    layers = {layer.data_matrix_abbreviation: layer.data_matrix for layer in matrix.data_matrices if layer.data_matrix}
    layers = {name: layers[name] for name in ("GT", "DS") if name in layers}
    if not layers or not any(shape):
        raise ServerError("allelematrix", "a page has no genotypes, though the set has more")
    if any(list(map(len, layer)) != shape for layer in layers.values()):
        raise ServerError("allelematrix", "a matrix does not have one row per variant and one column per call set")
    blank: list[list[str | None]] = [[None] * width for width in shape]
    rows = zip(matrix.variant_db_ids, layers.get("GT", blank), layers.get("DS", blank), strict=True)
    for variant_id, genotypes, dosages in rows:
        cells = [(genotype or "", dosage or "") for genotype, dosage in zip(genotypes, dosages, strict=True)]
        calls.add(variant_id, matrix.call_set_db_ids, cells, matrix)


def _listed_calls(get: Get, is_breedbase: bool) -> Iterator[Listed]:
    """A second pass reads the pages that the first has kept."""
    fetch = partial(get, "calls")
    if is_breedbase:
        results = counted_pages(fetch, "calls", BREEDBASE_CALLS_PER_PAGE)
    else:
        results = pages(fetch, "calls", limit=MAX_CALLS, size=CALLS_PER_PAGE)
    for result in results:
        notation = Notation.of(result, "calls")
        for row in result["data"]:
            call = Call.of(row, "calls")
            old = call.genotype.values
            genotype = call.genotype_value or (old if isinstance(old, str) else notation.sep_unphased.join(old))
            fields = {field.field_abbreviation: field.field_value for field in call.genotype_metadata}
            yield call.variant_db_id, call.call_set_db_id, (genotype, fields.get("DS", "")), notation


def _variants_in(listed: Iterator[Listed]) -> list[Variant]:
    """For a set that lists no variants. A name may give the position, and calls in letters give the alleles.

    Which allele the genome has is not known, so the first in the alphabet stands as REF.
    """
    letters: dict[str, set[str]] = defaultdict(set)
    for variant_id, _, (genotype, _), notation in listed:
        letters[variant_id] |= letters_in(genotype, notation)
    variants = []
    for name, alleles in letters.items():
        chrom, pos = place_in_name(name)
        ref, *alts = sorted(alleles) or [""]
        row = {"variantDbId": name, "variantNames": name, "referenceName": chrom, "start": pos}
        variants.append(Variant.of(row | {"referenceBases": ref, "alternateBases": alts}, "calls"))
    return sorted(variants, key=_genome_order)


def _from_calls(get: Get, calls: Calls, is_breedbase: bool) -> Calls:
    """A call that the server does not list is missing."""
    for variant_id, call_set_id, cell, notation in _listed_calls(get, is_breedbase):
        if is_breedbase:
            calls.add_replicate(variant_id, call_set_id, cell, notation)
        else:
            calls.add(variant_id, [call_set_id], [cell], notation)
    if not calls.codes.any():
        raise ServerError("calls", "the set has variants and call sets, but the server gave no calls")
    return calls


def _name(variant: Variant) -> str:
    names = variant.variant_names
    return (names if isinstance(names, str) else next(iter(names), "")) or variant.id


def _counts_from_one(variants: Sequence[Variant]) -> bool:
    """BrAPI counts `start` from 0, and Breedbase from 1. Names such as `S1_84637` show which.

    Without such names, Breedbase is known by giving `variantNames` as a text where BrAPI has a list.
    """
    from_one = from_zero = 0
    for variant in variants:
        if variant.start is not None:
            numbers = re.findall(r"[_:]([0-9]+)", _name(variant))
            from_one += str(variant.start) in numbers
            from_zero += str(variant.start + 1) in numbers
    if max(from_one, from_zero) * 2 > len(variants):
        return from_one > from_zero
    return isinstance(variants[0].variant_names, str)


def _vcf(variants: Sequence[Variant], names: Sequence[str], calls: Calls) -> Iterator[bytes]:
    yield b"##fileformat=VCFv4.2\n"
    yield b'##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    yield b'##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage of ALT">\n'
    yield tabbed("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names) + b"\n"
    shift = 0 if _counts_from_one(variants) else 1
    for variant, line in zip(variants, calls.lines(), strict=True):
        chrom = variant.reference_name.lstrip("#") or "0"
        pos = 0 if variant.start is None else max(variant.start + shift, 0)
        ref, *alts = alleles_of(variant)
        failed = ";".join(sorted(variant.filters_failed)) or "."
        yield tabbed(chrom, pos, _name(variant), ref, ",".join(alts), ".", failed, ".") + b"\t" + line + b"\n"
