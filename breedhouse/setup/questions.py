"""What `setup` proposes or asks."""

from collections.abc import Iterable
from dataclasses import dataclass

from breedhouse.errors import InputError
from breedhouse.setup.editing import Edit


@dataclass(frozen=True)
class Choice:
    label: str
    edits: tuple[Edit, ...] = ()
    """The settings that this answer writes. Without any, it leaves things as they are."""


@dataclass(frozen=True)
class Question:
    name: str
    """Names the question from one run to the next, such as `coast/columns/clone`."""
    text: str
    evidence: str
    """What the files show."""
    cost: int
    """The number of values or rows that are unread, misread or unranked until it is answered."""
    choices: tuple[Choice, ...]
    """The likeliest first. There are none if only a change to the file helps."""
    is_proved: bool = False
    """True if the files prove the first choice, so that `setup --yes` takes it."""


def refused(file: str, refusal: InputError, cost: int) -> Question:
    return Question(f"{file}/refused", f"{file} cannot be read.", str(refusal), cost, ())


def costliest_first(questions: Iterable[Question]) -> list[Question]:
    return sorted(questions, key=lambda question: (-question.cost, question.name))
