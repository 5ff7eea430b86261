"""A report is built from what the run stored, whatever has become of `results.csv`."""

import pytest

from clickvar import ClickvarError, Run

DAMAGE = {
    "rows deleted": lambda text: "".join(text.splitlines(keepends=True)[:-3]),
    "semicolons": lambda text: text.replace(",", ";"),
    "emptied": lambda text: "",
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("made_by", ["today", "release"])
def test_a_changed_file_changes_no_figure(request, clickvar, tmp_path, damage, made_by):
    if made_by == "today":
        folder = request.getfixturevalue("benchmark")().folder
    else:
        folder = request.getfixturevalue("released") / "run"
    expected, path = Run.open(folder).results(), folder / "results.csv"
    path.write_text(damage(path.read_text()))
    assert Run.open(folder).results().equals(expected)
    assert f"{expected.dice.mean():.3f}" in clickvar("report", folder, "--no-slices").stdout

    (folder / "store.sqlite").unlink()
    with pytest.raises(ClickvarError, match=r"results\.csv is not as the run wrote it"):
        Run.open(folder).results()


def test_the_same_command_writes_the_file_again(benchmark):
    path = benchmark().folder / "results.csv"
    written = path.read_text()
    path.write_text(DAMAGE["rows deleted"](written))
    benchmark()
    assert path.read_text() == written
