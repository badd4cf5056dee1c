"""What the spread of a training set's crosses rests on, in two sentences."""

from collections.abc import Iterator

from breedhouse.reports.page import Block, Tables, Text
from breedhouse.wording import first_few

PHASE_TABLES = ("parent_phase", "marker_places")
PLACED = {"name": "from the map by name", "position": "between the map's markers", "rate": "at a set rate per Mb"}
METHODS = {"embedded": "from LD", "beagle": "from LD by Beagle"}


def phase_blocks(tables: Tables, training: str) -> Iterator[Block]:
    phase = tables.read("parent_phase", training=training)
    total = phase["n_heterozygous"].sum()
    if not total:
        return
    counts = {"from the files": phase["n_from_file"].sum(), "from confirmed parents": phase["n_from_parents"].sum()}
    counts[METHODS[phase["method"].iloc[0]]] = total - sum(counts.values())
    text = f"A cross's spread needs phase and a map. The candidates' phase: {_shares(counts)}."
    places = tables.read("marker_places", "file", "placed_by", panel=training)
    if len(places):
        counts = places["placed_by"].map(PLACED).fillna("without a place").value_counts().to_dict()
        maps = first_few(f"`{file}`" for file in places["file"].dropna().unique())
        text += f" The markers' places: {_shares(counts)}."
        text += f" Map: {maps}." if maps else " No map under `reference/` covers them."
    yield Text(text)


def _shares(counts: dict[str, int]) -> str:
    total = sum(counts.values())
    return ", ".join(f"{100 * count / total:.3g} % {source}" for source, count in counts.items() if count)
