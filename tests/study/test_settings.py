import pytest
import yaml

from rlscale.study import settings
from rlscale.study.files import template
from rlscale.study.settings.fields import Count, Section, Share

CONFIG = template() / "config.yaml"


class Grid(Section):
    size: Count


class Walk(Section):
    horizon: Count
    epsilon: Share
    grid: Grid


def walk(**changes):
    values = {"horizon": 10, "epsilon": 0.1, "grid": {"size": 2}}
    return settings.checked(Walk, settings.merge(values, changes), "walk")


@pytest.mark.parametrize("text", ["1e6", "1_000_000", "1.0e+6"])
def test_a_million_may_be_written_in_any_way(text):
    assert walk(horizon=yaml.safe_load(text)).horizon == 10**6
    assert walk(horizon=text).horizon == 10**6  # as a nested --config value arrives


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"horizn": 5}, "unknown setting walk.horizn: did you mean walk.horizon?"),
        ({"grid": {"sise": 5}}, "unknown setting walk.grid.sise: did you mean walk.grid.size?"),
        ({"epsilon": 1.5}, "setting walk.epsilon: should be less than or equal to 1 (found 1.5)"),
        ({"horizon": "long"}, "setting walk.horizon: should be a number (found 'long')"),
        ({"horizon": True}, "setting walk.horizon: should be a number (found True)"),
    ],
)
def test_a_wrong_setting_is_named(changes, message):
    with pytest.raises(ValueError) as error:
        walk(**changes)
    assert str(error.value) == message


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sead": 1}, "did you mean seed"),
        ({"preset": "smok"}, "unknown preset smok: did you mean smoke"),
        ({"out": 1.1}, "setting out: should be a valid string"),
        ({"parts": 0}, "setting parts"),
        ({"own": 3}, "setting own"),
    ],
)
def test_wrong_overrides_are_refused(overrides, message):
    with pytest.raises(ValueError, match=message):
        settings.load(CONFIG, overrides)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: [1", "config.yaml: .*line 1"),
        ("", "must hold settings"),
        ("presets: [smoke]", "presets must"),
    ],
)
def test_a_broken_file_gives_one_line(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(ValueError, match=message) as error:
        settings.load(tmp_path / "config.yaml", {})
    assert "\n" not in str(error.value)


def test_overrides_beat_the_preset_which_beats_the_file(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text("a: {x: 1, y: 1, z: 1}\npresets: {small: {a: {y: 2, z: 2}}}")
    assert settings.read(path, {"preset": "small", "a": {"z": 3}})["a"] == {"x": 1, "y": 2, "z": 3}


@pytest.mark.parametrize("preset", [None, "smoke", "thorough"])
def test_every_preset_is_valid_and_every_section_has_a_notebook(preset):
    notebooks = {path.stem for path in template().glob("notebooks/*.ipynb")}
    assert {*settings.load(CONFIG, {"preset": preset}).sections, "summary"} == notebooks
