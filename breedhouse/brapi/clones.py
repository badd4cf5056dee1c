"""The records and the parents of clones. What Breedbase gave is remembered, since it gives them slowly."""

import time
from collections.abc import Collection, Mapping
from urllib.parse import quote

from breedhouse.brapi.client import Client
from breedhouse.brapi.errors import ServerError, StopPullError
from breedhouse.brapi.journal import Journal
from breedhouse.brapi.paging import Lookup
from breedhouse.brapi.records import Germplasm, Parent, PedigreeNode

FRESH_SECONDS = 6 * 24 * 3600
"""Under a week, so that a weekly pull always gets the corrections."""
MAX_FAILURES = 5
"""After so many pedigrees in a row that failed, no more are asked for in this pull."""
NO_PARENTS = "NA/NA"


class Clones:
    def __init__(self, client: Client, lookup: Lookup, journal: Journal) -> None:
        self._client = client
        self._lookup = lookup
        self._journal = journal
        self.is_breedbase = client.is_breedbase
        kept = journal.recall("clones")
        self._records = {key: entry for key, entry in kept.items() if abs(time.time() - entry["at"]) < FRESH_SECONDS}
        self._pedigrees = journal.recall("pedigrees")
        self._failures_in_a_row = 0
        self.failed: list[str] = []
        """The clones whose pedigree could not be had."""

    def save(self) -> None:
        if self.is_breedbase:
            self._journal.keep("clones", self._records)
            self._journal.keep("pedigrees", self._pedigrees)

    def find(self, ids: Collection[str], names: Mapping[str, str] | None = None) -> dict[str, Germplasm] | None:
        """None if the server has no such call. `names` are today's, by id: a renamed clone is fetched again."""
        kept = {key: Germplasm.of(self._records[key]["row"], "germplasm") for key in ids if key in self._records}
        kept = {key: clone for key, clone in kept.items() if (names or {}).get(key) in (None, clone.germplasm_name)}
        found = self._lookup.find(Germplasm, "germplasm", "germplasmDbIds", set(ids) - kept.keys())
        if found is None:
            return None
        if self.is_breedbase:
            for key, clone in found.items():
                self._records[key] = {"at": time.time(), "row": clone.model_dump(by_alias=True, exclude_defaults=True)}
        return kept | found

    def required(self, ids: Collection[str]) -> dict[str, Germplasm]:
        found = self.find(ids)
        if found is None:
            raise ServerError(
                "germplasm", "the server does not offer this call", "Add a table of pedigrees to germplasm/ yourself"
            )
        return found

    def parents(self, clones: Mapping[str, Germplasm]) -> dict[str, list[Parent]]:
        """By the clone's id, for those whose parents the server gives."""
        if self.is_breedbase:  # Its search for pedigrees crashes, or ignores the ids.
            asked = {key: self._parents_of(clone) for key, clone in sorted(clones.items())}
            return {key: parents for key, parents in asked.items() if parents is not None}
        nodes = self._lookup.find(PedigreeNode, "pedigree", "germplasmDbIds", clones.keys(), includeParents=True)
        return {key: node.parents for key, node in (nodes or {}).items()}

    def _parents_of(self, clone: Germplasm) -> list[Parent] | None:
        """Asked again only when the clone's `mother/father` changes. Full sibs share one request.

        Asked for a clone without parents, Breedbase would list every clone that has some as its sibling.
        """
        if clone.pedigree in ("", NO_PARENTS):
            return []
        family = clone.pedigree if clone.pedigree.count("/") == 1 else f"{clone.id} {clone.pedigree}"
        if family not in self._pedigrees and self._failures_in_a_row < MAX_FAILURES:
            path = f"germplasm/{quote(clone.id, safe='')}/pedigree"
            try:
                parents = PedigreeNode.of(self._client.get(path, {})["result"], path).parents
            except StopPullError:
                raise
            except ServerError:
                self._failures_in_a_row += 1
            else:
                self._failures_in_a_row = 0
                if not _agree(parents, clone.pedigree):  # Corrected since the record was fetched: not for its sibs.
                    return parents
                self._pedigrees[family] = [parent.model_dump(by_alias=True) for parent in parents]
        if family not in self._pedigrees:
            self.failed.append(clone.germplasm_name)
            return None
        return [Parent.of(parent, "pedigree") for parent in self._pedigrees[family]]


def _agree(parents: Collection[Parent], pedigree: str) -> bool:
    names = {parent.parent_type.upper(): parent.germplasm_name for parent in parents}
    return f"{names.get('FEMALE', 'NA')}/{names.get('MALE', 'NA')}" == pedigree
