"""The `breedhouse` command."""

from typing import Any

import click

from breedhouse.discovery import declared_in
from breedhouse.errors import BreedhouseError
from breedhouse_orchestration.terminal.console import allow_any_text


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        allow_any_text()
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BreedhouseError as error:
            raise (click.UsageError if error.is_wrong_use else click.ClickException)(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error}. Check that the disk has room and that you may write there."
            ) from error


@click.group(cls=_Commands, commands=declared_in("breedhouse_orchestration.commands", click.Command))
@click.version_option(package_name="breedhouse")
def main() -> None:
    """From trial sheets, genotypes and spectra to breeding values in SQL."""


if __name__ == "__main__":
    main()
