from pathlib import Path

import pytest

from clickvar.cli.options import parse_options
from clickvar.config.loading import make_config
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
    assert (
        config.protocol.tolerance_mm,
        config.protocol.seeds,
        config.protocol.cases,
        config.protocol.label,
    ) == (4, 50, 12, ["2"])
    assert config.protocol.strategies == ["whole-1", "center-1", "boundary-1", "whole-5"]


def test_paths_are_relative_to_the_file(config_from, tmp_path):
    config = config_from(CLEAN, out="here")
    assert (config.protocol.data, config.out) == (tmp_path / "scans", Path("here"))
    assert config.lineup.models[0].weights == tmp_path / "w.pth"
    assert config.lineup.models[1].model == str(tmp_path / "mine/model.py")


def test_a_model_of_the_file_is_picked_by_name(config_from):
    (model,) = config_from(CLEAN, models=["a"], options={"precision": "float32"}).lineup.models
    assert model.options == {"inference": "released", "precision": "float32"}


@pytest.mark.parametrize(
    "text",
    [CLEAN, "model: promise\nweights: w.pth", "models: [{model: promise, weights: w.pth}, b]"],
)
def test_a_model_keeps_the_weights_that_the_file_gives_it(config_from, tmp_path, text):
    assert config_from(text, models="promise").lineup.models[0].weights == tmp_path / "w.pth"
    assert config_from(text, models="region-growing").lineup.models[0].weights is None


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
        ("seeds: true", "seeds: .*got True"),
        ("seeds: yes", "seeds: .*got 'yes'"),
        ("hd95: maybe", "hd95: .*got 'maybe'"),
        ("timeout: 1:30", "timeout: .*got '1:30'"),
        ("models:\n- &a {model: a}\n- <<: *a\n  name: b\n  name: c", "line 5: name is given twice"),
        ("options:\n  1: a\n  01: b", "line 3: .*duplicate"),
        ("seeds: 3\n---\nseeds: 4", "line 2: .*another document"),
        ("seeds: !!python/name:os.getcwd", "line 1: .*tag"),
        ("hd95: !!bool perhaps", "not valid YAML"),
        ("%YAML 1.3\n---\nseeds: 3", "not valid YAML"),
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
    with pytest.raises(ClickvarError, match=message) as refusal:
        config_from(text)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("head", ["", "%YAML 1.1\n---\n"])
def test_values_are_read_as_yaml_1_2(config_from, head):
    numbers = {
        "1e-3": 0.001,
        "1E3": 1000.0,
        ".5e1": 5.0,
        "010": 10,
        "-08": -8,
        "0o10": 8,
        "0xF": 15,
    }
    texts = ["no", "on", "Yes", "2024-01-02", "2024-13-45", "1_000", "1_0.5", "1:30", "0b11", "="]
    expected = numbers | {"true": True, "~": None, "'7'": "7"} | {text: text for text in texts}
    lines = "".join(f"\n  - {written}" for written in expected)
    (model,) = config_from(f"{head}model: a\noptions:\n  values:{lines}").lineup.models
    found = model.options["values"]
    assert [(type(v), v) for v in found] == [(type(v), v) for v in expected.values()]


def test_settings_get_the_number_that_was_written(config_from):
    config = config_from("seeds: 010\ncases: 1_000\nwithin: 1e-3\nmemory: 2e9")
    assert (
        config.protocol.seeds,
        config.protocol.cases,
        config.reporting.within,
        config.limits.memory,
    ) == (
        10,
        1000,
        0.001,
        2e9,
    )


@pytest.mark.parametrize("word", ["no", "1.10", "1e-3", "007", "2024-01-02", "2024_01"])
def test_names_and_paths_keep_their_spelling(config_from, tmp_path, word):
    config = config_from(f"split: {word}\ndata: {word}\nmodel: {{model: a, name: {word}}}")
    assert (config.protocol.split, config.protocol.data, config.lineup.models[0].name) == (
        word,
        tmp_path / word,
        word,
    )


@pytest.mark.parametrize(
    ("word", "on"), [("yes", True), ("On", True), ("no", False), ("off", False)]
)
def test_a_switch_takes_yes_and_no(config_from, word, on):
    config = config_from(f"hd95: {word}\nmodel: {{model: a, background_clicks: {word}}}")
    assert config.protocol.hd95 is config.lineup.models[0].background_clicks is on


def test_a_model_may_be_merged_into_another(config_from):
    _, b = config_from("models:\n- &a {model: m, name: a}\n- {<<: *a, name: b}").lineup.models
    assert (b.model, b.name) == ("m", "b")


def test_option_values_are_json_or_text():
    assert parse_options(["a=1", "b=x=y", "c=true", "d=NaN"]) == {
        "a": 1,
        "b": "x=y",
        "c": True,
        "d": "NaN",
    }
