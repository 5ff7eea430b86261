from pathlib import Path

import pytest

from clickvar.config import make_config
from clickvar.options import parse_options
from clickvar_contract import ClickvarError

CLEAN = """\
data: scans
preset: ci
seeds: 50
label: 2
tolerance_mm: 2
models:
  - {name: a, model: promise, weights: w.pth, options: {inference: released}}
  - mine/model.py
"""


@pytest.fixture
def config_from(tmp_path):
    def read(text, **options):
        (tmp_path / "run.yaml").write_bytes(text.encode())
        return make_config(tmp_path / "run.yaml", **options)

    return read


def test_options_override_the_file_which_overrides_the_preset(config_from):
    config = config_from(CLEAN, tolerance_mm=4, cases=None)
    assert (config.tolerance_mm, config.seeds, config.cases, config.label) == (4, 50, 12, "2")
    assert config.strategies == ["whole-1", "center-1", "boundary-1", "whole-5"]


def test_paths_are_relative_to_the_file(config_from, tmp_path):
    config = config_from(CLEAN, out="here")
    assert (config.data, config.out) == (tmp_path / "scans", Path("here"))
    assert config.models[0].weights == tmp_path / "w.pth"
    assert config.models[1].model == str(tmp_path / "mine/model.py")


def test_a_model_of_the_file_is_picked_by_name(config_from):
    (model,) = config_from(CLEAN, models=["a"], options={"precision": "float32"}).models
    assert model.options == {"inference": "released", "precision": "float32"}


@pytest.mark.parametrize(
    "text",
    [CLEAN, "model: promise\nweights: w.pth", "models: [{model: promise, weights: w.pth}, b]"],
)
def test_a_model_keeps_the_weights_that_the_file_gives_it(config_from, tmp_path, text):
    assert config_from(text, models="promise").models[0].weights == tmp_path / "w.pth"
    assert config_from(text, models="region-growing").models[0].weights is None


def test_a_file_as_people_save_it_equals_a_clean_one(config_from):
    saved = CLEAN.replace("tolerance_mm", "Tolerance-MM").replace(" ci", " CI  ") + "\nsplit:\n"
    assert config_from("\ufeff" + saved.replace("\n", "\r\n")) == config_from(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 3", "unknown key 'seed' .did you mean 'seeds'"),
        ("models: [{model: a, weight: b}]", "did you mean 'weights'"),
        ("seeds: 3\nseeds: 4", "line 2: seeds is given twice"),
        ("seeds: 0", "seeds: .*greater than or equal to 1"),
        ("seeds: yes", "seeds: .*got True"),
        ("", "is empty"),
        ("data:", "data has no value"),
        ("seeds: [", "line 1"),
        ("- a", "expected keys with values"),
        ("memory: 512", "memory: .*512"),
        ("weights: w.pth", "single model"),
        (f"models: {[{'x': 1}] * 13}", "models.9: .*; and 3 more"),
    ],
)
def test_a_bad_file_is_explained(config_from, text, message):
    with pytest.raises(ClickvarError, match=message):
        config_from(text)


def test_option_values_are_json_or_text():
    assert parse_options(["a=1", "b=x=y", "c=true", "d=NaN"]) == {
        "a": 1,
        "b": "x=y",
        "c": True,
        "d": "NaN",
    }
