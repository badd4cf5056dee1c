"""One variant set, as VCF."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from breedhouse.brapi.calls import MAX_CALLS, Calls, alleles_of
from breedhouse.brapi.client import Client, Json, NotOfferedError, ServerError
from breedhouse.brapi.germplasm import find_germplasm
from breedhouse.brapi.paging import Lookup, listing, pages
from breedhouse.brapi.records import AlleleMatrix, Call, CallSet, Notation, Sample, Variant, VariantSet
from breedhouse.formats.io.writing import tabbed

CALLS_PER_PAGE = 10_000
MATRIX_PAGE = {"dimensionVariantPageSize": 1000, "dimensionCallSetPageSize": 500}

Remember = Callable[[Any, Callable[[], Json]], Json]
"""Gives the reply that was kept for a request, or fetches and keeps it."""
Get = Callable[[str, Mapping[str, Any]], Json]


def fetch_variant_set(
    client: Client, lookup: Lookup, variant_set: VariantSet, remember: Remember
) -> tuple[Iterator[bytes] | None, set[str]]:
    """The lines of the file, or None if the set is empty; and the ids of its clones."""
    call_sets = listing(client, CallSet, "callsets", variantSetDbId=variant_set.id)
    variants = listing(client, Variant, "variants", variantSetDbId=variant_set.id)
    if not call_sets or not variants:
        return None, set()
    call_sets = sorted({call_set.id: call_set for call_set in call_sets}.values(), key=lambda call_set: call_set.id)
    variants = sorted({variant.id: variant for variant in variants}.values(), key=_genome_order)
    names, germplasm_ids = _sample_names(lookup, call_sets)
    version = hashlib.sha256(repr((call_sets, variants)).encode()).hexdigest()

    def get(path: str, paging: Mapping[str, Any]) -> Json:
        query = {"variantSetDbId": variant_set.id, "expandHomozygotes": True, **paging}
        return remember([version, path, query], lambda: client.get(path, query))

    try:
        calls = _from_matrix(get, Calls(variants, call_sets, "allelematrix"))
    except NotOfferedError:  # It came with BrAPI 2.1.
        calls = _from_calls(get, Calls(variants, call_sets, "calls"))
    return _vcf(variants, names, calls), germplasm_ids


def _genome_order(variant: Variant) -> tuple[str, int, str]:
    return variant.reference_name.zfill(20), variant.start or 0, variant.id


def _sample_names(lookup: Lookup, call_sets: Sequence[CallSet]) -> tuple[list[str], set[str]]:
    """Each call set is named after its sample's clone, where the server knows that."""
    sample_ids = {call_set.sample_db_id for call_set in call_sets} - {""}
    samples = lookup.find(Sample, "samples", "sampleDbIds", sample_ids) or {}
    germplasm_ids = {sample.germplasm_db_id for sample in samples.values()} - {""}
    clones = find_germplasm(lookup, germplasm_ids) if germplasm_ids else {}
    named = {
        key: clones[sample.germplasm_db_id].germplasm_name
        for key, sample in samples.items()
        if sample.germplasm_db_id in clones
    }
    names = [named.get(call_set.sample_db_id) or call_set.call_set_name or call_set.id for call_set in call_sets]
    return names, set(clones)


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
        raise ServerError("allelematrix", "a matrix has not a row per variant and a column per call set")
    blank: list[list[str | None]] = [[None] * width for width in shape]
    rows = zip(matrix.variant_db_ids, layers.get("GT", blank), layers.get("DS", blank), strict=True)
    for variant_id, genotypes, dosages in rows:
        cells = [(genotype or "", dosage or "") for genotype, dosage in zip(genotypes, dosages, strict=True)]
        calls.add(variant_id, matrix.call_set_db_ids, cells, matrix)


def _from_calls(get: Get, calls: Calls) -> Calls:
    """A call that the server does not list is missing."""
    for result in pages(lambda paging: get("calls", paging), "calls", limit=MAX_CALLS, size=CALLS_PER_PAGE):
        notation = Notation.of(result, "calls")
        for row in result["data"]:
            call = Call.of(row, "calls")
            old = call.genotype.values
            genotype = call.genotype_value or (old if isinstance(old, str) else notation.sep_unphased.join(old))
            fields = {field.field_abbreviation: field.field_value for field in call.genotype_metadata}
            calls.add(call.variant_db_id, [call.call_set_db_id], [(genotype, fields.get("DS", ""))], notation)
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
