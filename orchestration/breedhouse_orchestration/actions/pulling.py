"""Pulls a site's institutes from their BrAPI servers, for the command and the schedule."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from filelock import FileLock, Timeout

from breedhouse.brapi.client import Client
from breedhouse.brapi.errors import ServerError
from breedhouse.brapi.journal import Journal
from breedhouse.brapi.pull import Outcome, Pull
from breedhouse.errors import BreedhouseError
from breedhouse.trials.brapi_options import BrapiOptions
from breedhouse.trials.options import InstituteOptions
from breedhouse.wording import JOINT
from breedhouse_orchestration.terminal.console import printable
from breedhouse_resources.settings import SettingsError, load_settings
from breedhouse_resources.site import Site

_COUNTED = {
    "written": "written",
    "unchanged": "unchanged",
    "resumed": "fetched before the interruption",
    "empty": "without data",
    "kept": "kept",
    "skipped": "not fetched",
    "failed": "failed",
}


def servers(site: Site) -> dict[str, BrapiOptions]:
    """The institutes that have one."""
    institutes = load_settings(site.settings_file).named(InstituteOptions)
    return {name: options.brapi for name, options in sorted(institutes.items()) if options.brapi.url}


def pull_site(site: Site, chosen: Mapping[str, BrapiOptions], *, resume: bool = True) -> Iterator[Outcome]:
    """One institute's failure does not stop the next. A refresh may run meanwhile, since files appear whole."""
    for name in chosen:
        if not re.fullmatch(r"\w[^/\\:\x00-\x1f]*", name) or name.lower() == JOINT:
            raise SettingsError(f"{site.settings_file.name}: {name!r} cannot be an institute's folder. Rename it.")
    site.private.mkdir(exist_ok=True)
    try:
        with FileLock(site.private / "pull.lock", blocking=False):
            for name, options in chosen.items():
                for outcome in _pull_institute(site, name, options, resume):
                    yield replace(outcome, subject=f"{name}: {outcome.subject}")
    except Timeout:
        raise BreedhouseError(f"Another pull is running on {site.root}. Wait until it ends.") from None


def _pull_institute(site: Site, name: str, options: BrapiOptions, resume: bool) -> Iterator[Outcome]:
    try:
        with closing(Client(options)) as client:
            journal = Journal(site.private / "pull" / name, f"{options.url} {options.programs}", resume=resume)
            yield from Pull(client, options, site.root / "landing" / name, journal).run()
    except ServerError as error:
        yield Outcome(str(options.url), "failed", message=str(error))


def described(site: Site, outcome: Outcome) -> str:
    """One line."""
    place = f" ({outcome.path.relative_to(site.root).as_posix()})" if outcome.path and outcome.path.exists() else ""
    return printable(f"{outcome.subject}{place}: {outcome.message or _COUNTED[outcome.state]}")


def summary(outcomes: Sequence[Outcome]) -> str:
    counts = Counter[str](outcome.state for outcome in outcomes)
    return ", ".join(f"{counts[state]:,} {words}" for state, words in _COUNTED.items() if counts[state]) + "."
