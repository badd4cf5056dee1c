"""The demo's advancement rule, and the trial that its advancing clones are planted in next."""

from pathlib import Path

from breedhouse.simulate.programme import Programme
from breedhouse_orchestration.demo.site import DemoPart, checks_setting

SETTINGS = """
[advancement.pyt_to_ayt]
index = "table_cassava"
trials = ["2023-coast-PYT"]
checks = {checks}
n = 15

[designs.ayt_2024]
entries = "pyt_to_ayt"
checks = {checks}
kind = "alpha"
reps = 3
locations = ["coast 1", "coast 2"]
season = "2024"

[designs.sparse_2024]
entries = "pyt_to_ayt"
locations = ["coast 1", "coast 2", "coast 3", "coast 4"]
max_plots = 100
season = "2024"
"""


def _write(folder: Path, programme: Programme) -> str:
    return SETTINGS.format(checks=checks_setting(programme))


ADVANCEMENT = DemoPart(_write)
