"""What is known of each trait."""

from collections.abc import Iterator

from breedhouse.reports.page import Block, Listing, Page, Tables, Text

SHOWN = ["trait", "role", "direction", "quantity", "low", "high", "source", "n_values"]


def build(tables: Tables) -> Iterator[Block]:
    traits = tables.read("traits").sort_values("position")
    if traits.empty:
        return
    yield Text(
        "Each trait has a role. Clones are ranked for a `goal`. An `unknown` trait gets ranks when you give it a "
        "direction. A `descriptor` or `bookkeeping` trait is only stored. To correct a row, set `direction`, `role` or "
        "`range` under `[traits.NAME]`."
    )
    joined = tables.read("trait_names").groupby("trait")["name"].agg(", ".join)
    rows = traits[SHOWN].rename(columns={"low": "lowest_allowed", "high": "highest_allowed"})
    rows = rows.assign(other_names=traits["trait"].map(joined))
    yield Listing("traits", rows, caption="The source says where the role and the direction came from.")
    if len(mergers := tables.read("trait_mergers")):
        mergers["setting"] = "[traits." + mergers["trait"] + "] " + mergers["setting"] + " = " + mergers.pop("value")
        caption = "They stay apart until you add the setting to `breedhouse.toml`."
        yield Listing("trait_mergers", mergers, caption=caption, title="Traits that may be the same")


PAGE = Page("traits", "Traits", 1, ("traits", "trait_names", "trait_mergers"), build, section="data")
