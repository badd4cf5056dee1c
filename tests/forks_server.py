"""Imported only by the server of `tests.forks`."""

from tests.forks import warm_up

warm_up()
