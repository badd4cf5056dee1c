"""What the spread of a training set's crosses rests on, in two sentences."""

from collections.abc import Iterator

from breedhouse.reports.page import Block, Tables, Text
from breedhouse.wording import first_few

PHASE_TABLES = ("parent_phase", "marker_places")
PLACED = {"name": "from the map", "position": "from neighbours on the map", "rate": "from a fixed rate of cM per Mb"}
METHODS = {"embedded": "from LD", "beagle": "from LD by Beagle"}


def phase_blocks(tables: Tables, training: str) -> Iterator[Block]:
    phase = tables.read("parent_phase", training=training)
    total = phase["n_heterozygous"].sum()
    if not total:
        return
    counts = {"from the files": phase["n_from_file"].sum(), "from confirmed parents": phase["n_from_parents"].sum()}
    counts[METHODS[phase["method"].iloc[0]]] = total - sum(counts.values())
    text = (
        f"The SD of a cross is calculated from the parents' phase and a genetic map. The phase came {_shares(counts)}."
    )
    places = tables.read("marker_places", "file", "placed_by", panel=training)
    if len(places):
        counts = places["placed_by"].map(PLACED).fillna("from no source").value_counts().to_dict()
        maps = first_few(f"`{file}`" for file in places["file"].dropna().unique())
        text += f" The markers' positions came {_shares(counts)}."
        text += f" The map is {maps}." if maps else " No map under `reference/` has these markers."
    yield Text(text)


def _shares(counts: dict[str, int]) -> str:
    total = sum(counts.values())
    return " and ".join(f"{source} ({100 * count / total:.3g} %)" for source, count in counts.items() if count)
