"""Questions about traits: which end is better, and which traits are one."""

import json
from collections.abc import Iterator, Sequence

import pandas as pd

from breedhouse.formats.trials.digests import digest_trials
from breedhouse.formats.trials.worksheets import TrialFile
from breedhouse.setup.editing import Edit
from breedhouse.setup.landed import Institute, readable
from breedhouse.setup.questions import Choice, Question
from breedhouse.traits.mergers import MERGED, propose_mergers
from breedhouse.traits.table import MODELLED, Traits, TraitSettings, describe_traits


def trait_questions(
    institutes: Sequence[Institute], settings: TraitSettings, dictionary: pd.DataFrame | None
) -> Iterator[Question]:
    """No file can prove an answer to these."""
    files = {file: found for own in institutes for file, found in readable(own.trials).items()}
    if not files:
        return
    owner = {file: own.name for own in institutes for file in own.trials}
    headers = pd.concat(found.traits.assign(file=file, institute=owner[file]) for file, found in files.items())
    digests = pd.concat(digest_trials(found.rows, found.values).assign(file=file) for file, found in files.items())
    traits = describe_traits(headers, digests.reset_index(drop=True), settings, dictionary)
    table = traits.table.set_index("trait")
    for trait in table.index[table["role"].isin(MODELLED) & table["direction"].isna() & (table["n_values"] > 0)]:
        yield _which_direction(trait, traits.headers[traits.headers["trait"] == trait], table.at[trait, "n_values"])
    for trait, other, setting, value, evidence in propose_mergers(traits, _values(files, traits)).to_numpy():
        value = json.loads(value)
        if setting == "formula":
            text, label = f"Is {other} the same quantity as {trait}?", f"Yes: fill the gaps of {trait} with {value}"
        else:
            text, label = f"Are the numbered columns of {trait} samples of one plot?", "Yes: average them"
        choice = Choice(label, (Edit(("traits", trait, setting), value),))
        yield Question(f"traits/{trait}/{other}", text, evidence, int(table.at[other, "n_values"]), (choice,))


def _which_direction(trait: str, headers: pd.DataFrame, n_values: int) -> Question:
    evidence = (
        f"Its header is {headers['header'].iloc[0]!r}, and it has {n_values:,} values around "
        f"{headers['median'].median():.3g}. It is not ranked until its direction is known."
    )
    choices = (
        Choice("Higher is better", (Edit(("traits", trait, "direction"), "higher"),)),
        Choice("Lower is better", (Edit(("traits", trait, "direction"), "lower"),)),
        Choice("Neither: store it, and do not model it", (Edit(("traits", trait, "role"), "descriptor"),)),
    )
    return Question(f"traits/{trait}/direction", f"Which end of {trait} is better?", evidence, int(n_values), choices)


def _values(files: dict[str, TrialFile], traits: Traits) -> pd.DataFrame:
    """Of the traits that may be joined, by row of their files."""
    wanted = set(traits.table.loc[traits.table["quantity"].isin(MERGED), "trait"])
    wanted |= {name for name, trait in traits.renamed.items() if trait in wanted}
    parts = (found.values[found.values["trait"].isin(wanted)].assign(file=file) for file, found in files.items())
    values = pd.concat(own[["file", "sheet", "line", "trait", "value"]].astype({"trait": "str"}) for own in parts)
    return values.assign(trait=values["trait"].replace(traits.renamed), sheet=values["sheet"].astype("str"))
