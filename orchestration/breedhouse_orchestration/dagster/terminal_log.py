"""What runs say on the terminal: progress and problems. Every event of every run is in the UI."""

import logging

import click
import dagster as dg

from breedhouse_orchestration.terminal.console import printable


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = getattr(record, "dagster_meta", {}).get("orig_message") or record.getMessage()
        time = logging.Formatter().formatTime(record, "%H:%M:%S")
        for line in str(message).splitlines():
            click.secho(f"{time}  {printable(line)}", fg="red" if record.levelno > logging.INFO else None, err=True)


TERMINAL = logging.Logger("breedhouse")
TERMINAL.addHandler(_Terminal(logging.INFO))


@dg.logger({}, "Progress and problems, on the terminal.")
def terminal_log(context: dg.InitLoggerContext) -> logging.Logger:
    return TERMINAL
