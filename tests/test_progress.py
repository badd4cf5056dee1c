"""A refresh says which step, trait and fold it is at, and how long it may still take."""

import sys
import time

import pytest

from breedhouse.parallel import attempts
from breedhouse_orchestration.terminal import progress_bar
from breedhouse_orchestration.terminal.progress_bar import in_words, showing_progress
from breedhouse_resources.engine.progress import Meter, read_progress
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.site import Site
from tests.processes import wait_for


@pytest.fixture
def site(tmp_path):
    (tmp_path / "breedhouse.toml").touch()
    site = Site.at(tmp_path)
    site.private.mkdir(exist_ok=True)
    return site


def words_at_each_trait(site, monkeypatch, earlier):
    """Each of three traits takes 40 s."""
    clock = [1000.0]
    monkeypatch.setattr(time, "time", lambda: clock[0])

    def fit(trait):
        words = in_words(read_progress(site), clock[0])
        clock[0] += 40
        list(attempts(map, abs, [1], ["a piece of a piece"]))
        return words

    meter = Meter(site, earlier)
    meter.finish("read")
    with meter.running("fit", "fit [coast]", earlier["fit"] / 2):
        return [words for _, words in attempts(map, fit, "abc", "abc")]


def test_a_first_refresh_estimates_from_the_traits_that_are_done(site, monkeypatch):
    assert words_at_each_trait(site, monkeypatch, {"read": 0, "fit": 0, "report": 0}) == [
        "Step 2 of 3, fit [coast]: a (1 of 3).",
        "Step 2 of 3, fit [coast]: b (2 of 3). About 80 s left in this step.",
        "Step 2 of 3, fit [coast]: c (3 of 3). About 40 s left in this step.",
    ]


def test_a_later_refresh_adds_what_the_other_steps_took_before(site, monkeypatch):
    first, second, _ = words_at_each_trait(site, monkeypatch, {"read": 900, "fit": 20, "report": 30})
    assert first.endswith("(1 of 3). At most about 50 s left in total.")
    assert second.endswith("About 80 s left in this step. At most about 2 min left in total.")


def test_a_refresh_does_not_begin_with_the_progress_of_the_one_before(site):
    with site_lock(site), Meter(site, {"fit": 0}).running("fit", "fit [coast]", 0), site_lock(site):
        assert read_progress(site)["doing"] == "fit [coast]"
    with site_lock(site):
        assert read_progress(site) == {}


@pytest.mark.parametrize("is_terminal", [False, True])
def test_only_a_terminal_gets_a_bar_and_names_stay_text(site, monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress_bar, "SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    shown = []

    def has_shown():
        shown.append(capsys.readouterr().out)
        return "Step 2 of 2, fit [bold] [2J." in "".join(shown)

    meter = Meter(site, {"read": 0, "fit": 0})
    meter.finish("read")
    with meter.running("fit", "fit [bold]\x1b[2J", 0), showing_progress(site) as say:
        say("read [red] :smile:")
        wait_for(has_shown)
    assert "read [red] :smile:\n" in "".join(shown)
    assert ("\x1b" in "".join(shown)) == ("━" in "".join(shown)) == is_terminal
