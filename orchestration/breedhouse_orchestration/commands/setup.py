"""`breedhouse setup`"""

from typing import TYPE_CHECKING

import click

from breedhouse_orchestration.startup import without_collecting
from breedhouse_orchestration.terminal.console import printable, site_option
from breedhouse_resources.site import Site

if TYPE_CHECKING:
    from breedhouse.setup.questions import Choice, Question


@click.command()
@site_option
@click.option("--yes", is_flag=True, help="Accept the answers that are certain, and list the other questions.")
def setup(site: Site, yes: bool) -> None:
    """Propose the settings that your files need, and show the evidence."""
    with without_collecting():
        from breedhouse_orchestration.actions.setup import questions_of, write_answer

    seen: set[str] = set()
    questions, n_written = questions_of(site), 0
    while waiting := [own for own in questions if own.name not in seen and own.choices and (own.is_proved or not yes)]:
        question = max(waiting, key=lambda own: own.is_proved)  # A proved answer may settle other questions.
        seen.add(question.name)
        _show(question)
        try:
            choice = question.choices[0] if yes else _ask(question)
        except click.Abort:
            break
        if choice:
            write_answer(site, choice)
            n_written += 1
            click.echo(f"  Wrote {printable(_settings_of(choice))}")
            questions.remove(question)
            if any(edit.keys[-1] not in ("direction", "role") for edit in choice.edits):
                questions = questions_of(site)
    for question in questions:
        if question.name not in seen and (yes or not question.choices):
            _show(question)
    click.echo(f"\nAnswers written to {site.settings_file.name}: {n_written}. Questions left open: {len(questions)}.")
    to_answer = "Run `breedhouse setup` to answer them, and then" if yes and questions else "Now run"
    click.echo(f"{to_answer} `breedhouse refresh`.")


def _show(question: "Question") -> None:
    click.secho(f"\n{printable(question.text)}", bold=True)
    click.echo(f"  {printable(question.evidence)}")
    for number, choice in enumerate(question.choices, 1):
        click.echo(f"  {number}. {printable(choice.label)}    [{printable(_settings_of(choice))}]")


def _ask(question: "Question") -> "Choice | None":
    """Enter accepts the files' answer, or skips if there is none."""
    answers = click.Choice([*map(str, range(1, len(question.choices) + 1)), "skip", "quit"], case_sensitive=False)
    answer = click.prompt("  Your answer", default="1" if question.is_proved else "skip", type=answers)
    if answer == "quit":
        raise click.Abort
    return None if answer == "skip" else question.choices[int(answer) - 1]


def _settings_of(choice: "Choice") -> str:
    return ", ".join(map(str, choice.edits))
