"""Questions about genotype files: their ploidy, and the clones' names within the samples'."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.call_rows import SET_PLOIDY, ploidy_of_dosages
from breedhouse.formats.genotypes.plink import COMPANIONS
from breedhouse.formats.genotypes.reader import SIDE_FILES, read_genotypes
from breedhouse.genotypes.ploidy import MAX_PLOIDY, ploidy_name
from breedhouse.genotypes.sample_names import clone_in, propose_pattern
from breedhouse.identity.names import name_key
from breedhouse.setup.landed import Institute, outcome_of
from breedhouse.setup.questions import Choice, Question, refused

CALLS_PER_SAMPLE = 1000
"""What a sample without its plots is taken to cost."""
MIN_JOINED = 10
"""A pattern that joins this many samples to their plots, or most of those that have its form, is proved."""


def read_samples(path: Path, encoding: str, ploidy: int | None) -> list[str] | InputError:
    """For `Institute.samples`."""
    if path.suffix in (*SIDE_FILES, *COMPANIONS):
        return []
    found = outcome_of(partial(read_genotypes, encoding=encoding, ploidy=ploidy), path)
    return found if isinstance(found, InputError) else list(found[0].clones)


def genotype_questions(institute: Institute, everyone: Sequence[Institute]) -> Iterator[Question]:
    for file, found in institute.samples.items():
        if isinstance(found, InputError):
            question = _which_ploidy(institute, file) if SET_PLOIDY in found.remedy else None
            path = institute.genotypes[file]
            yield question or refused(file, found, path.stat().st_size // 2 if path.exists() else 1)
    yield from _about_sample_names(institute, {name for own in everyone for name in own.grown})


def _which_ploidy(institute: Institute, file: str) -> Question | None:
    read = partial(read_genotypes, encoding=institute.options.encoding, ploidy=MAX_PLOIDY)
    if isinstance(found := outcome_of(read, institute.genotypes[file]), InputError):
        return None
    genotypes = found[0]
    dosages = genotypes.take(markers=np.arange(0, genotypes.n_markers, 1 + genotypes.n_markers // 500)).dosages().T
    greatest = max(3, math.ceil(np.nanmax(dosages, initial=0) - 0.1))
    ploidies = sorted({greatest, greatest + greatest % 2}, key=lambda ploidy: ploidy % 2)
    choices = tuple(Choice(f"{k}, {ploidy_name(k)}", (institute.edit("ploidy", value=k),)) for k in ploidies)
    is_proved = ploidy_of_dosages(dosages) == ploidies[0] and not institute.options.ploidy
    evidence = f"Its dosages run up to {greatest}."
    if not is_proved:
        evidence += " If that is a diploid's code for a missing call, write NA in its place, and give no answer here."
    text = f"What is the ploidy of the clones in {file}?"
    return Question(f"{institute.name}/ploidy", text, evidence, genotypes.calls.size, choices, is_proved)


def _about_sample_names(institute: Institute, grown: set[str]) -> Iterator[Question]:
    patterns = institute.options.sample_pattern
    known, listed = set(map(name_key, grown)), set(map(name_key, institute.listed))
    samples = [name for name in dict.fromkeys(institute.sampled) if not clone_in(name, patterns)]
    matched = [name for name in samples if name_key(name) in known]
    unmatched = [name for name in samples if name_key(name) not in known and name_key(name) not in listed]
    if found := propose_pattern(unmatched, matched, grown):
        sample, clone = next(iter(found.joined.items()))
        evidence = (
            f"Of {len(unmatched):,} samples without plots, {found.n_fitting:,} are named like {sample}, which contains "
            f"the clone {clone}. The pattern joins {len(found.joined):,} to their plots."
        )
        choice = Choice("Yes", (institute.edit("sample_pattern", value=[*patterns, found.pattern]),))
        is_proved = len(found.joined) >= MIN_JOINED or 2 * len(found.joined) > found.n_fitting
        text = f"Are the DNA samples of {institute.name} named as {found.pattern!r}?"
        name = f"{institute.name}/sample_pattern/{found.pattern}"
        yield Question(name, text, evidence, found.n_fitting * CALLS_PER_SAMPLE, (choice,), is_proved)
