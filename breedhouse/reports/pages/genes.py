"""Who carries each known gene."""

from collections.abc import Iterator

from breedhouse.reports.indices import INDEX_TABLES, rankings
from breedhouse.reports.page import SIGN_COLUMNS, Block, Choice, Listing, Page, Tables, Text, Tiles


def build(tables: Tables) -> Iterator[Block]:
    for subject, message in tables.read("notes", "subject", "message", step="call_genes").to_numpy():
        yield Text(f"{subject} {message}", caution=True)
    calls = tables.read("gene_calls", "gene", "clone", "copies", "is_imputed")
    if calls.empty:
        return
    yield Text(
        "How many copies of the favourable allele does each clone have? To use only carriers as parents, add "
        "`genes = { NAME = 1 }` to an index. The crossing sheet gives the share of carriers in each cross."
    )
    order = ["is_active", "copies"]
    for name, training in rankings(tables)[["index_name", "training"]].head(1).to_numpy():
        values = tables.read("selection_index", "clone", "value", index_name=name, training=training)
        calls = calls.merge(values.rename(columns={"value": f"index {name}"}), how="left")
        order.append(f"index {name}")
    calls = calls.merge(tables.read("clone_status", "clone", "is_active", "last_season", *SIGN_COLUMNS))
    options: dict[str, list[Block]] = {}
    for gene, own in calls.sort_values(order, ascending=False, kind="stable").groupby("gene"):
        carriers = own[own["copies"] > 0]
        counts = {"clones with a call": len(own), "carriers": len(carriers)}
        options[str(gene)] = [
            Tiles(counts | {"active carriers": int(carriers["is_active"].sum())}),
            Listing("gene_calls", own.drop(columns="gene"), title="Copies of the gene"),
        ]
    yield Choice("gene", options)


TABLES = ("gene_calls", "clone_status", "selection_index", "notes", *INDEX_TABLES)
PAGE = Page("genes", "Known genes", 12, TABLES, build, section="cross")
