"""All the rows of a listing, from servers whose page sizes and totals cannot be trusted."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar

from breedhouse.brapi.client import Client, Json
from breedhouse.brapi.errors import NotOfferedError, ServerError
from breedhouse.brapi.records import Pagination, Record

PAGE_SIZE = 1000
MAX_ROWS = 1_000_000
IDS_PER_SEARCH = 500
OVERLAP = "the pages overlap, so rows may be missing. Perhaps the data changed during the pull"

RecordT = TypeVar("RecordT", bound=Record)
Fetch = Callable[[Mapping[str, Any]], Json]
"""Gives the reply for some paging parameters."""


def pages(fetch: Fetch, place: str, *, limit: int, size: int = PAGE_SIZE) -> Iterator[Json]:
    """Each page's `result`, up to a page that is empty or comes again. The totals serve only to notice a loss."""
    paging: dict[str, Any] = {"page": 0, "pageSize": size}
    totals: list[int] = []
    first: list[Any] = []
    previous: list[Any] = []
    n_rows = 0
    has_run_out = False
    while n_rows <= limit:
        try:
            reply = fetch(paging)
        except NotOfferedError:
            if not n_rows:
                raise
            break  # Some servers refuse a page beyond the last.
        rows = _rows_in(reply, place)
        pagination = Pagination.of(reply["pagination"] or {}, place)
        if pagination.total_count:
            totals.append(pagination.total_count)
        has_run_out = not rows
        if has_run_out or _same_rows(rows, first) or _same_rows(rows, previous):
            break
        yield reply["result"]
        if not n_rows:  # A server that cuts pages short may still count its offset by the size that was asked for.
            paging["pageSize"] = min(size, len(rows))
            first = rows
        previous = rows
        n_rows += len(rows)
        if pagination.next_page_token:
            paging["pageToken"] = pagination.next_page_token
        elif "pageToken" in paging:
            has_run_out = True
            break
        paging["page"] += 1
    else:
        raise ServerError(place, f"the list is longer than the limit of {limit:,} rows")
    if totals and not n_rows:  # Only a second page can show whether the total grows.
        totals.append(Pagination.of(fetch(paging | {"page": 1})["pagination"] or {}, place).total_count)
    # A total that grows with each page, as Breedbase's may, says nothing of a listing that ran out by itself.
    is_growing = len(totals) > 1 and totals[-1] > totals[0]
    if totals and n_rows < totals[0] and not (has_run_out and is_growing):
        raise _too_few(place, totals[0], n_rows)


def counted_pages(fetch: Fetch, place: str, size: int, total: int | None = None) -> Iterator[Json]:
    """The same where a page beyond the last must not be asked for. `total` defaults to that of the first page."""
    page = n_rows = 0
    while total is None or n_rows < total:
        reply = fetch({"page": page, "pageSize": size})
        rows = _rows_in(reply, place)
        if total is None:
            total = max(Pagination.of(reply["pagination"] or {}, place).total_count, len(rows))
        if rows and not page:
            size = len(rows)
        n_rows += len(rows)
        if len(rows) < size and n_rows < total:
            raise _too_few(place, total, n_rows)
        yield reply["result"]
        page += 1


def _too_few(place: str, total: int, n_rows: int) -> ServerError:
    return ServerError(place, f"the server announced {total:,} rows and sent {n_rows:,}")


def _rows_in(reply: Json, place: str) -> list[Any]:
    rows = reply["result"].get("data")
    if not isinstance(rows, list):
        raise ServerError(place, "the reply has no list of `data`", "Check that `url` ends in /brapi/v2")
    return [] if rows == [""] else rows  # Breedbase's empty page of call sets.


def _same_rows(rows: list[Any], others: list[Any]) -> bool:
    """In any order: a server that ignores `page` may also shuffle its rows."""
    return len(rows) == len(others) and rows[0] in others and sorted(map(_text, rows)) == sorted(map(_text, others))


def _text(row: Any) -> str:
    return json.dumps(row, sort_keys=True)


def listing(client: Client, kind: type[RecordT], path: str, **query: Any) -> list[RecordT]:
    return _records(kind, lambda paging: client.get(path, {**query, **paging}), path)


def one_page(client: Client, kind: type[RecordT], path: str, **query: Any) -> list[RecordT]:
    """A whole listing in one request, from a server that has no largest page size."""
    reply = client.get(path, {**query, "page": 0, "pageSize": MAX_ROWS})
    rows, total = _rows_in(reply, path), Pagination.of(reply["pagination"] or {}, path).total_count
    if len(rows) < total:
        raise _too_few(path, total, len(rows))
    return [kind.of(row, path) for row in rows]


def searched(client: Client, kind: type[RecordT], entity: str, **query: Any) -> list[RecordT]:
    return _records(kind, _searcher(client, entity, query), f"search/{entity}")


def by_id(
    client: Client, kind: type[RecordT], entity: str, field: str, ids: Collection[str], **query: Any
) -> dict[str, RecordT]:
    """The records with some ids, by a search on `field`."""
    ordered = sorted(ids)
    found: dict[str, Any] = {}
    for start in range(0, len(ordered), IDS_PER_SEARCH):
        records: list[Any] = searched(client, kind, entity, **{field: ordered[start : start + IDS_PER_SEARCH]}, **query)
        found |= {record.id: record for record in records if record.id in ids}
    return found


class Lookup:
    """Finds records by id, each once: by a search, or in the whole listing on a server that has no such search."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._found: dict[str, dict[str, Any]] = {}
        self._whole: dict[str, dict[str, Any] | None] = {}

    def find(
        self, kind: type[RecordT], entity: str, field: str, ids: Collection[str], **query: Any
    ) -> dict[str, RecordT] | None:
        """None if the server offers neither."""
        if entity not in self._whole:
            try:
                found = self._found.setdefault(entity, {})
                found |= by_id(self._client, kind, entity, field, set(ids) - found.keys(), **query)
                return {key: found[key] for key in ids if key in found}
            except NotOfferedError:
                self._whole[entity] = self._listed(kind, entity, query)
        whole = self._whole[entity]
        return None if whole is None else {key: whole[key] for key in ids if key in whole}

    def _listed(self, kind: type[RecordT], entity: str, query: Mapping[str, Any]) -> dict[str, Any] | None:
        try:
            records: list[Any] = listing(self._client, kind, entity, **query)
        except NotOfferedError:
            return None
        return {record.id: record for record in records}


def _searcher(client: Client, entity: str, query: Mapping[str, Any]) -> Fetch:
    saved = None

    def fetch(paging: Mapping[str, Any]) -> Json:
        nonlocal saved
        if saved:
            return client.get(saved, paging)
        reply = client.search(entity, {**query, **paging})
        saved = reply["saved"]
        return reply

    return fetch


def _records(kind: type[RecordT], fetch: Fetch, place: str) -> list[RecordT]:
    """A row that comes on two pages has taken the place of another, or the listing changed while it was read."""
    records: list[RecordT] = []
    earlier: set[str] = set()
    for result in pages(fetch, place, limit=MAX_ROWS):
        on_page: dict[str, RecordT] = {}
        for row in result["data"]:
            record = kind.of(row, place)
            key = getattr(record, "id", "")
            if key in earlier:
                raise ServerError(place, OVERLAP)
            if not key or on_page.get(key) != record:
                records.append(record)
            if key:
                on_page[key] = record
        earlier.update(on_page)
    return records
