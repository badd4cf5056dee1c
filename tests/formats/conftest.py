import pytest

from breedhouse.formats.preview import Sheets, checked_plots
from breedhouse.trials.options import ExclusionOptions, InstituteOptions, TraitOptions
from tests.sites import write


class Landed:
    """Trial files of one institute after reading and checking. Their season is 2020 unless they give one."""

    def __init__(self, folder, files, *, traits=None, exclusions=None, **institute):
        files = files if isinstance(files, dict) else {"plots.csv": files}
        sheets = Sheets(
            institute=InstituteOptions(**institute),
            traits={name: TraitOptions(**own) for name, own in (traits or {}).items()},
            exclusions={name: ExclusionOptions(reason="why", **own) for name, own in (exclusions or {}).items()},
        )
        self.files = {name: sheets.read(write(folder, name, content), "2020") for name, content in files.items()}
        self.plots = checked_plots(self.files, sheets)
        self.observations = self.plots.stacked("observations")
        self.set_aside = self.plots.stacked("set_aside")
        doubts = [doubt for found in self.files.values() for doubt in found.doubts]
        self.message = " ".join([*doubts, *self.plots.stacked("notes")["message"]])

    def seen(self, *columns):
        return sorted(map(tuple, self.observations[list(columns)].to_numpy().tolist()))


@pytest.fixture
def land(tmp_path):
    return lambda files, **settings: Landed(tmp_path, files, **settings)
