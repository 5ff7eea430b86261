import pytest

from clickvar_algorithm.promise.training.recipes import RECIPES, Recipe
from clickvar_contract import ClickvarError


@pytest.mark.parametrize("name", RECIPES)
def test_a_changed_recipe_survives_its_file(name, tmp_path):
    recipe = RECIPES[name].changed({"step_mm": 2, "epochs": 3, "validation_clicks": [2]})
    assert (recipe.architecture.step_mm, recipe.epochs, recipe.validation_clicks) == (2.0, 3, (2,))
    recipe.write(tmp_path / "recipe.json")
    assert Recipe.read(tmp_path / "recipe.json") == recipe


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 3}, "unknown setting 'epoch'"),
        ({"epochs": "ten"}, "a whole number from 0, got 'ten'"),
        ({"epochs": 0}, "epochs above 0"),
        ({"seed": -1}, "from 0, got -1"),
        ({"from_sam": 1}, "true or false"),
        ({"validation_clicks": []}, "a list"),
        ({"paste_share": 2}, "at most 1"),
        ({"window": 100}, "multiple of 32, got 100"),
        ({"heads": 0}, "above 0"),
        ({"necks_after": [2, 5]}, r"to 11, got \[2, 5\]"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ClickvarError, match=message):
        RECIPES["paper"].changed(settings)
