import re

import pytest

from breedhouse.prediction.options import ModelOptions
from breedhouse.trials.options import TraitOptions
from breedhouse_orchestration.manual.settings import settings_template
from breedhouse_resources.settings import SettingsError, load_settings
from tests.sites import write


def load(folder, content):
    return load_settings(write(folder, "breedhouse.toml", content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '\n[traits.hcn]\ndirecton = "lower"',
            "line 3: `traits.hcn.directon` is not a setting. Did you mean `direction`",
        ),
        ("[modle]\nmin_clones = 9", "line 1: `modle` is not a setting. Did you mean `model`"),
        ('[institutes.a.columns]\nclon = "x"', "Did you mean `clone`"),
        ("refit_below = 0.4", "Move it to the section [model]"),
        ('[traits.hcn]\ndirection = "down"', "'higher' or 'lower'"),
        ("[traits.hcn]\nrange = [9, 1]", "least value first"),
        ('[model]\nkinds = ["blup"]', "`model.kinds` cannot be 'blup'"),
        ("[qc]\nmin_maf = 5", "line 2: `qc.min_maf` cannot be 5"),
        ("[qc]\nmin_depth = true", "`qc.min_depth` cannot be True: write a number"),
        ("[traits.hcn]\nrange = [false, 9]", "not true or false"),
        ("[traits.hcn]\nlabels = { dead = false }", "`traits.hcn.labels` is not valid: write a number"),
        ("[imputation]\nneighbours = 1000000000000", "line 2: `imputation.neighbours` cannot be"),
        ("[trials]\nunit_factor = 1e308", "`trials.unit_factor` cannot be 1e+308: input should be less than"),
        ("[trial_analysis]\noutlier_limit = 1e308", "outlier_limit` cannot be 1e+308: write a number no larger"),
        ("[nirs]\nneighbours = [1, 99999999999]", "no larger"),
        ("[qc]\nmin_maf = 0,05", "line 2"),
        ('[schedule]\ncron = "yearly"', "five cron fields"),
        ('[schedule]\ntimezone = "Lagos"', "IANA"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_remedy(tmp_path, content, message):
    with pytest.raises(SettingsError, match=f"breedhouse.toml.*{re.escape(message)}"):
        load(tmp_path, content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_read_as_windows_saves_them(tmp_path, encoding):
    content = '[traits.hcn]\r\ncolumns = "Concentração"\r\n'.encode(encoding)
    assert load(tmp_path, content).named(TraitOptions)["hcn"].columns == ("Concentração",)


def test_a_limit_or_a_seed_may_be_huge(tmp_path):
    settings = load(tmp_path, "[traits.hcn]\nrange = [0, 1e99]\n[nirs]\nseed = 20250131120000\noversample = false")
    assert settings.named(TraitOptions)["hcn"].range == (0, 1e99)


def test_no_file_means_the_defaults(tmp_path):
    assert load_settings(tmp_path / "absent.toml").options(ModelOptions) == ModelOptions()


def test_the_template_is_valid_as_written_and_with_every_line_switched_on(tmp_path):
    assert load(tmp_path, settings_template()).options(ModelOptions) == ModelOptions()
    assert "NAME" in load(tmp_path, re.sub(r"(?m)^# ", "", settings_template())).named(TraitOptions)
