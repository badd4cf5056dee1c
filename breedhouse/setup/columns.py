"""Questions about the columns of trial sheets and of tables under `germplasm/`, judged by what they hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from breedhouse.errors import InputError, SettingNeededError
from breedhouse.formats import germplasm
from breedhouse.formats.io.cells import present
from breedhouse.formats.io.headers import NoCloneColumnError, find_roles
from breedhouse.formats.io.sheets import Sheet
from breedhouse.formats.trials.environments import years_in
from breedhouse.formats.trials.plot_columns import ROLES, text_columns
from breedhouse.formats.trials.plots import NoSeasonError
from breedhouse.formats.unused_columns import unused_columns, unused_trait_columns
from breedhouse.identity.germplasm import PARENTS
from breedhouse.setup.editing import Edit
from breedhouse.setup.landed import Institute, name_keys, readable
from breedhouse.setup.questions import Choice, Question, refused
from breedhouse.trials.options import TraitOptions
from breedhouse.wording import first_few

MIN_MATCHES = 3
"""Fewer names in common prove nothing."""
MANY_MATCHES = 20
"""This many prove a column, even if most of its names stand in no other file."""
MAX_CHOICES = 5


@dataclass(frozen=True)
class _Column:
    header: str
    cells: pd.Series
    """The filled ones."""
    names: set[str]
    """As `name_keys`."""

    def evidence(self, known: set[str], source: str) -> str:
        examples = first_few(self.cells.unique()[:3], 3)
        return f"{len(self.names & known):,} of the {len(self.names):,} names in {self.header!r} ({examples}) {source}."


def column_questions(institute: Institute, everyone: Sequence[Institute]) -> Iterator[Question]:
    sampled = name_keys(name for own in everyone for name in own.sampled)
    listed = name_keys(name for own in everyone for name in own.listed)
    grown = name_keys(name for own in everyone for name in own.grown)
    for file, found in institute.trials.items():
        if isinstance(found, InputError):
            known = sampled | listed | grown | _in_refused(institute, institute.records)
            yield from _about_refusal(institute, file, found, known)
        elif sampled | listed:
            yield from _about_clone_in_use(institute, file, name_keys(found.rows["name"].dropna()), sampled | listed)
    for file, records in institute.records.items():
        if isinstance(records, InputError):
            yield from _about_refusal(
                institute, file, records, grown or _in_refused(institute, institute.trials) or sampled
            )
        elif table := institute.table(file):
            roles = find_roles(table.header, institute.options.columns, germplasm.ROLES)
            free = _columns(table, [column for own in roles.values() for column in own])
            own = name_keys(records["name"])
            free = [column for column in free if 2 * len(column.names & own) <= len(own) or not column.cells.is_unique]
            yield from _about_aliases(institute, file, free, sampled - grown - listed)
            if not records["attribute"].isin(PARENTS).any():
                yield from _about_parents(institute, file, free, sampled | listed | grown)


def unused_column_questions(institutes: Sequence[Institute], traits: Mapping[str, TraitOptions]) -> Iterator[Question]:
    found = unused_trait_columns(
        {name: trait.columns for name, trait in traits.items()},
        [header for own in institutes for file in readable(own.trials).values() for header in file.traits["header"]],
        [path for own in institutes for path in own.spectra.values()],
    )
    for institute in institutes:
        found += unused_columns(institute.name, institute.options, institute.tables.values())
    for unused in found:
        choices = [
            Choice("None: remove it", (Edit(unused.keys, [h for h in unused.headers if h != unused.column] or None),))
        ]
        if unused.corrected:
            choices.insert(0, Choice(f"It means {unused.nearest!r}", (Edit(unused.keys, unused.corrected),)))
        text = f"Which column does `{'.'.join(unused.keys)}` mean?"
        yield Question("/".join([*unused.keys, unused.column]), text, unused.message, 1, tuple(choices))


def _in_refused(institute: Institute, outcomes: Mapping[str, object]) -> set[str]:
    """The names in any column of the tables whose clone column is not known either."""
    tables = (institute.table(file) for file, found in outcomes.items() if isinstance(found, NoCloneColumnError))
    columns = (column for table in tables if table for column in _columns(table, ()))
    return {name for column in columns for name in column.names}


def _about_refusal(institute: Institute, file: str, refusal: InputError, known: set[str]) -> Iterator[Question]:
    table = institute.table(file)
    cost = 1 if table is None else int((table.cells != "").to_numpy().sum())
    question = None
    if table and isinstance(refusal, NoCloneColumnError):
        question = _which_clone(institute, file, table, known)
    elif table and isinstance(refusal, NoSeasonError):
        question = _which_season(institute, file, table)
    elif isinstance(refusal, SettingNeededError):
        choices = tuple(Choice(label, (institute.edit(*keys, value=value),)) for label, keys, value in refusal.choices)
        evidence = f"{refusal.place}: {refusal.cause}."
        question = Question(f"{file}/columns", f"How should {file} be read?", evidence, cost, choices)
    yield _unless_in_use(institute, replace(question, cost=cost)) if question else refused(file, refusal, cost)


def _columns(table: Sheet, without: Sequence[int]) -> list[_Column]:
    """Those that may hold names: text, or long numbers such as database ids."""
    texts = text_columns(table)
    sample = table.cells.head(20)
    ids = {at for at in sample if sample[at].str.fullmatch("[0-9]{5,}").all()}
    filled = {at: present(table.cells[at]).dropna() for at in sorted(texts | ids) if table.header[at]}
    return [_Column(table.header[at], cells, name_keys(cells)) for at, cells in filled.items() if at not in without]


def _which_clone(institute: Institute, file: str, table: Sheet, known: set[str]) -> Question | None:
    """The clone is the column whose values stand in the other files."""
    is_trial = file in institute.trials
    roles = find_roles(table.header, institute.options.columns, ROLES if is_trial else germplasm.ROLES)
    taken = [column for role, own in roles.items() for column in own if role not in ("clone", "treatment")]
    columns = sorted(_columns(table, taken), key=lambda own: (-len(own.names & known), -len(own.names)))[:MAX_CHOICES]
    if not columns:
        return None
    best, second = [*(len(own.names & known) for own in columns), 0][:2]
    is_proved = best >= max(MIN_MATCHES, min(MANY_MATCHES, len(columns[0].names) / 2)) and best > 2 * second
    evidence = " ".join(own.evidence(known, "are in other files too") for own in columns[: 1 if is_proved else 3])
    role = "clone" if is_trial else "alias_of"
    choices = tuple(Choice(repr(own.header), (institute.edit("columns", role, value=own.header),)) for own in columns)
    text = f"Which column of {file} names the clone?"
    return Question(f"{file}/clone", text, evidence, table.cells.size, choices, is_proved)


def _about_clone_in_use(institute: Institute, file: str, names: set[str], known: set[str]) -> Iterator[Question]:
    """A sheet may have the usual header over local names, and the genotypes' names in another column."""
    n_matches = len(names & known)
    if institute.options.columns.clone or 2 * n_matches > len(names) or not (table := institute.table(file)):
        return
    question = _which_clone(institute, file, table, known)
    in_use = find_roles(table.header, institute.options.columns, ROLES).get("clone")
    if question and question.is_proved and names:
        header = question.choices[0].edits[0].value
        cells = table.cells[table.header.index(header)]
        # A column of families or parents has known names too, but far fewer than the clones.
        if in_use != [cells.name] and cells.nunique() >= 0.8 * len(names):
            evidence = (
                f"{question.evidence} Of the names in the column that is read now, {n_matches:,} are in other files."
            )
            # Other sheets may share the names that are read now.
            is_proved = not n_matches and len(institute.trials) == 1
            yield replace(question, evidence=evidence, choices=question.choices[:1], is_proved=is_proved)


def _which_season(institute: Institute, file: str, table: Sheet) -> Question | None:
    roles = find_roles(table.header, institute.options.columns, ROLES)
    trial = table.cells[roles["trial"][0]] if "trial" in roles else pd.Series("", table.cells.index)
    of_plots = {column for role in ("clone", "plot", "row", "col", *PARENTS) for column in roles.get(role, ())}
    found = []
    for at, header in enumerate(table.header):
        cells = present(table.cells[at])
        is_candidate = header and at not in of_plots and not cells.hasnans and not cells.str.fullmatch(".?.").any()
        if (
            is_candidate
            and not cells.str.fullmatch("[0-9]+[.,][0-9]+").any()
            and (years := years_in(cells)) is not None
        ):
            is_certain = not years["is_short"].any() and (years["year"].groupby(trial).nunique() == 1).all()
            found.append((bool(is_certain), header, f"{header!r} has {cells.iloc[0]!r}, for {years['year'].iloc[0]}."))
    if not (found := sorted(found, key=lambda own: not own[0])[:MAX_CHOICES]):
        return None
    choices = tuple(Choice(repr(own[1]), (institute.edit("columns", "year_in", value=own[1]),)) for own in found)
    text, evidence = f"Which column of {file} holds the season's year?", " ".join(own[2] for own in found)
    return Question(f"{file}/season", text, evidence, 0, choices, is_proved=sum(own[0] for own in found) == 1)


def _about_aliases(institute: Institute, file: str, free: list[_Column], unjoined: set[str]) -> Iterator[Question]:
    """A column that gives each clone one of the DNA samples which match nothing else."""
    for column in free:
        n_matches = len(column.names & unjoined)
        if n_matches >= MIN_MATCHES and column.cells.is_unique and not institute.options.columns.alias:
            choice = Choice("Yes", (institute.edit("columns", "alias", value=column.header),))
            text = f"Does {column.header!r} in {file} give the names of the clones' DNA samples?"
            evidence = column.evidence(unjoined, "are DNA samples that match no clone")
            yield Question(f"{file}/alias", text, evidence, n_matches, (choice,), 2 * n_matches > len(column.names))
            return


def _about_parents(institute: Institute, file: str, free: list[_Column], known: set[str]) -> Iterator[Question]:
    """Columns in which a few known clones come again and again. Nothing in them tells the mother from the father."""
    found = [own for own in free if 2 * len(own.names & known) >= len(own.names) > 0 and not own.cells.is_unique][:2]
    if not found:
        return
    choices = []
    for roles in (PARENTS, PARENTS[::-1]):
        pairs = list(zip(roles, found, strict=False))
        label = " and ".join(f"{own.header!r} is the {role.replace('_', ' ')}" for role, own in pairs)
        choices.append(Choice(label, tuple(institute.edit("columns", role, value=own.header) for role, own in pairs)))
    evidence = " ".join(own.evidence(known, "are known clones") for own in found)
    cost = sum(len(own.cells) for own in found)
    question = Question(f"{file}/parents", f"Does {file} give the clones' parents?", evidence, cost, tuple(choices))
    yield _unless_in_use(institute, question)


def _unless_in_use(institute: Institute, question: Question) -> Question:
    """An institute has one setting for each role. It is not taken from the file that needs it."""
    roles = {edit.keys[-1] for choice in question.choices for edit in choice.edits}
    if roles := {role for role in roles if getattr(institute.options.columns, role)}:
        roles -= {own.keys[-1] for own in unused_columns(institute.name, institute.options, institute.tables.values())}
    choices = tuple(choice for choice in question.choices if roles.isdisjoint(edit.keys[-1] for edit in choice.edits))
    if len(choices) == len(question.choices):
        return question
    role = min(roles)
    headers = first_few(map(repr, getattr(institute.options.columns, role)))
    evidence = f"{question.evidence} `{role}` is already set to {headers} for another file: give both that header."
    return replace(question, evidence=evidence, choices=choices, is_proved=False)
