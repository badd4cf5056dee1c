import pandas as pd

from breedhouse.reports.pages import genome_windows
from breedhouse.reports.pages.genome_windows import TRACKS


class Frames:
    def __init__(self, **frames):
        self.frames = frames

    def read(self, table, *columns, **where):
        rows = self.frames[table]
        for column, wanted in where.items():
            rows = rows[rows[column] == wanted]
        return rows[list(columns or rows.columns)]


def test_the_joint_panel_shows_a_peak_that_only_one_institute_could_find():
    key = {"panel": "joint", "comparison": "a vs b"}
    sizes = {"n_clones_a": 9, "n_clones_b": 9, "n_markers": 50, "window_bp": 100}
    windows = pd.DataFrame(key | {"chrom": "16", "start_bp": [1, 101], "end_bp": [100, 200], "n_markers": 25})
    empty = [*(column for track in TRACKS for column in track.columns), "sweep_rank", "sweep_score", "swept_in"]
    tests = [("yield", "joint", 20, 0.2, False), ("hcn", "a", 30, 1e-5, True), ("yield", "joint", 40, 9e-6, False)]
    tables = Frames(
        genome_comparisons=pd.DataFrame([key | sizes | {"group_a": "a", "group_b": "b"}]),
        genome_windows=windows.assign(**dict.fromkeys(empty, float("nan"))),
        associations=pd.DataFrame(tests, columns=["trait", "training", "pos", "p_value", "is_significant"]).assign(
            chrom="16"
        ),
    )
    *_, choice = genome_windows.build(tables)
    listing = choice.options["joint: a vs b"][-1]
    assert listing.rows.loc[0, ["peak_trait", "peak_training", "peak_p"]].tolist() == ["hcn", "a", 1e-5]
