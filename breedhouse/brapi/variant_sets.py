"""The listings that describe genotypes: variant sets, their call sets and their variants."""

import re
from collections.abc import Sequence

from breedhouse.brapi.client import Client
from breedhouse.brapi.errors import NotOfferedError
from breedhouse.brapi.journal import Journal
from breedhouse.brapi.paging import RecordT, listing, one_page, searched
from breedhouse.brapi.records import VariantSet

_BREEDBASE_ID = r"[0-9]+(p[0-9]+)?"


def members(client: Client, kind: type[RecordT], entity: str, variant_set: VariantSet) -> list[RecordT]:
    """A set's `callsets` or `variants`."""
    if client.is_breedbase:  # It shuffles the call sets between pages, and has variants on its first page only.
        return one_page(client, kind, entity, variantSetDbId=variant_set.id)
    try:
        return listing(client, kind, entity, variantSetDbId=variant_set.id)
    except NotOfferedError:  # Gigwa has only the search.
        return searched(client, kind, entity, variantSetDbIds=[variant_set.id])


def offered_sets(client: Client, journal: Journal, names: Sequence[str]) -> list[VariantSet]:
    """Sets among which are those that `names` gives by name or id, if the server has them.

    To list its sets, Breedbase walks every genotype that it holds. So it is asked for each by id, and for all of them
    only when a name is new.
    """
    if not client.is_breedbase:
        return listing(client, VariantSet, "variantsets")
    known: dict[str, list[str]] = journal.recall("variant_sets")
    wanted = [known.get(name.casefold()) or [name] * bool(re.fullmatch(_BREEDBASE_ID, name)) for name in names]
    if all(wanted):
        ids = sorted({key for keys in wanted for key in keys})
        found = [row for key in ids for row in one_page(client, VariantSet, "variantsets", variantSetDbId=key)]
        if all(
            any(name == row.id or name.casefold() == row.variant_set_name.casefold() for row in found) for name in names
        ):
            return found
    every = one_page(client, VariantSet, "variantsets")
    known = {}
    for row in every:
        known.setdefault(row.variant_set_name.casefold(), []).append(row.id)
    journal.keep("variant_sets", known)
    return every
