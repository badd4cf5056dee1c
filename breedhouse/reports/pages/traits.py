"""What is known of each trait."""

from collections.abc import Iterator

from breedhouse.reports.page import Block, Listing, Page, Tables, Text, plain_counts

SHOWN = ["trait", "role", "direction", "quantity", "unit", "low", "high", "source", "n_values"]


def build(tables: Tables) -> Iterator[Block]:
    traits = tables.read("traits").sort_values("position")
    if traits.empty:
        return
    yield Text(
        "A goal is modelled and ranked. An unknown trait has no ranks until it has a direction. Descriptors "
        "and bookkeeping are only stored. To correct a row, set `direction`, `role` or `range` under `[traits.NAME]`."
    )
    joined = tables.read("trait_names").groupby("trait")["name"].agg(", ".join)
    rows = traits[SHOWN].assign(also_headed=traits["trait"].map(joined))
    yield Listing("traits", plain_counts(rows), caption="`source` says what gave the role and the direction.")
    if len(mergers := tables.read("trait_mergers")):
        mergers["setting"] = "[traits." + mergers["trait"] + "] " + mergers["setting"] + " = " + mergers.pop("value")
        caption = "They stay apart until you add the setting to `breedhouse.toml`."
        yield Listing("trait_mergers", mergers, caption=caption, title="Traits that may be one")


PAGE = Page("traits", "Traits", 1, ("traits", "trait_names", "trait_mergers"), build, section="data")
