"""All the questions that a site's files raise."""

from collections.abc import Sequence

import pandas as pd

from breedhouse.setup.columns import column_questions, unused_column_questions
from breedhouse.setup.genotypes import genotype_questions
from breedhouse.setup.landed import Institute
from breedhouse.setup.questions import Question, costliest_first
from breedhouse.setup.traits import trait_questions
from breedhouse.traits.table import TraitSettings


def survey(
    institutes: Sequence[Institute], settings: TraitSettings, dictionary: pd.DataFrame | None = None
) -> list[Question]:
    """The costliest first. `dictionary` has the variables of the site's Crop Ontology dictionaries."""
    questions = list(trait_questions(institutes, settings, dictionary))
    questions += unused_column_questions(institutes, settings.traits)
    for institute in institutes:
        questions += column_questions(institute, institutes)
        questions += genotype_questions(institute, institutes)
    return costliest_first(questions)
