import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from clickvar.common.spreadsheet import write_csv
from clickvar.config.loading import make_config
from clickvar.storage.run import Job, Run
from clickvar.storage.store import Store
from clickvar.submission.board import Board
from clickvar.submission.submitting import submit
from clickvar_contract import ClickvarError
from watching import start, wait_for_predictions

SAMPLE = Path(__file__).parent.parent / "samples/board-1"


@pytest.fixture(scope="module")
def founded(clickvar, faulty, tiny_data, tmp_path_factory):
    """Two first submissions at once, on data that are gone afterwards."""
    folder = tmp_path_factory.mktemp("hospital")
    data = shutil.copytree(tiny_data, folder / "scans")
    rules = "--data", data, "--strategy", "whole-1", "--strategy", "whole-2", "--seeds", 2
    (folder / "rules.yaml").write_text("audit: 0\ncases: 2\n")

    def enter(name, trait):
        model = faulty, "--name", name, "--option", f"trait={trait}", "--runtime", "local"
        board = "--board", folder / "board", "--config", folder / "rules.yaml"
        clickvar("submit", *model, *board, *rules)

    with ThreadPoolExecutor() as threads:
        list(threads.map(enter, ["<b>ball</b>", "talker"], ["none", "crashes-on-two"]))
    shutil.rmtree(data)
    return Board(folder / "board")


@pytest.fixture
def board(founded, tmp_path):
    return Board(shutil.copytree(founded.folder, tmp_path / "moved"))


def enter(board, model, name, trait, **settings):
    spec = {"model": str(model), "name": name, "options": {"trait": trait}}
    return submit(make_config(models=spec, runtime="local", **settings), board)


def ranked(board):
    rows = json.loads((board.site / "leaderboard.json").read_text())["overall"]
    return sorted(row["model"] for row in rows)


def test_two_submissions_at_once_are_both_kept(founded, clickvar):
    assert ranked(founded) == ["<b>ball</b>", "talker"]
    assert len(clickvar("board", "list", founded.folder).stdout.splitlines()) == 3


def test_the_site_shows_no_path_click_or_word_of_a_model(founded, faulty):
    (id,) = founded.listing().query("name == 'talker'")["id"]
    private = Run.open(founded.run_folder(id))
    click = private.clicks(Job("talker", "case_0", "whole-2", 0)).points_mm[0].tolist()
    assert str(click) in "".join(private.results()["cause"])
    assert "data:image" in (private.folder / "report.html").read_text()
    files = [path for path in founded.site.rglob("*") if path.is_file()]
    published = b"".join(path.read_bytes() for path in files).decode(errors="replace")
    for secret in "secret", str(click), "hospital", str(faulty.parent), ".mha", ".nii":
        assert secret not in published
    page = (founded.site / "index.html").read_text()
    assert '"targets":null' in page
    assert "<b>ball</b>" not in page


def test_a_killed_submission_resumes_and_runs_no_other_model(board, faulty, clickvar):
    before = {id: (board.run_folder(id) / "store.sqlite").read_bytes() for id in board.entries()}
    command = ["submit", faulty, "--option", "trait=dawdles", "--runtime", "local", "--board"]
    process = start(command, board.folder)
    while not (
        new := {path.parent.name for path in board.folder.glob("runs/*/store.sqlite")} - set(before)
    ):
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.05)
    (id,) = new
    wait_for_predictions(process, board.run_folder(id), 2)
    process.kill()
    process.communicate()
    assert board.entries().keys() == before.keys()
    first = Store(board.run_folder(id) / "store.sqlite").prediction(1).seconds

    assert "Validating" not in clickvar(*command, board.folder).stderr
    assert ranked(board) == ["<b>ball</b>", "faulty.py", "talker"]
    assert round(first, 5) in board.entries()[id].results()["seconds"].tolist()
    for id, store in before.items():
        assert (board.run_folder(id) / "store.sqlite").read_bytes() == store


def test_an_entry_is_withdrawn_and_comes_back_with_the_same_masks(board, faulty):
    (id,) = board.listing().query("name == 'talker'")["id"]
    before = board.entries()[id].results()
    board.withdraw("talker")
    assert "talker" not in (board.site / "index.html").read_text()
    with pytest.raises(ClickvarError, match="has no entry 'talker'"):
        board.withdraw("talker")

    enter(board, faulty, "<b>ball</b>", "crashes-on-two")
    assert board.entries()[id].results()["seconds"].equals(before["seconds"])
    assert ranked(board) == sorted(f"<b>ball</b> ({id})" for id in board.entries())
    with pytest.raises(ClickvarError, match="names several entries"):
        board.withdraw("<b>ball</b>")


def test_the_same_model_is_entered_once_under_any_name(board, faulty):
    enter(board, faulty, "again", "none")
    assert ranked(board) == ["<b>ball</b>", "talker"]


def test_an_entry_is_never_run_again_but_a_changed_model_is_a_new_one(board, tmp_path, monkeypatch):
    model, calls = tmp_path / "mine/model.py", tmp_path / "calls"
    model.parent.mkdir()
    code = (SAMPLE.parents[1] / "stand_ins/unreliable.py").read_text()
    model.write_text(code.replace("self.calls_here += 1", "import late"))
    (model.parent / "late.py").write_text("")

    def entered():
        spec = {"model": str(model), "options": {"calls": str(calls)}}
        submit(make_config(models=spec, runtime="local"), board)
        return len(board.entries()), len(calls.read_text().splitlines())

    first = entered()
    monkeypatch.setenv("REACH", "2")
    assert entered() == first
    board.withdraw("model.py")
    assert entered() == first
    (model.parent / "late.py").write_text("# retrained")
    assert entered()[0] == first[0] + 1


def test_entries_of_an_older_evaluation_are_scored_again(board):
    older = next(iter(board.entries().values()))
    true = older.results()
    write_csv(true.assign(dice=0.99, nsd=0.99), older.folder / "results.csv")
    older.manifest.scoring.code = "older"
    (older.folder / "run.json").write_text(older.manifest.model_dump_json())
    assert "different versions" not in board.rebuild()
    assert Run.open(older.folder).results().equals(true)


def test_nothing_is_entered_on_other_clicks_or_labels(board, faulty, monkeypatch):
    with pytest.raises(ClickvarError, match="frozen with seeds = 2, got 3"):
        enter(board, faulty, "new", "floods", seeds=3)
    with monkeypatch.context() as upgraded:
        upgraded.setattr("clickvar.prompts.streams.STREAM_VERSION", 2)
        with pytest.raises(ClickvarError, match="would not click as version"):
            enter(board, faulty, "new", "floods")
    shutil.copy(*(board.folder / "data/labels").iterdir())
    with pytest.raises(ClickvarError, match="folder data has changed"):
        enter(board, faulty, "new", "floods")
    assert len(board.entries()) == 2


def test_an_invalid_model_starts_no_board(clickvar, faulty, tmp_path):
    model = faulty, "--option", "trait=mirrors-x"
    assert "mirrored-axes" in clickvar("submit", *model, "--board", tmp_path, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_folder_in_other_use_is_left_alone(faulty, tmp_path):
    (tmp_path / "data").mkdir()
    with pytest.raises(ClickvarError, match="neither a board nor empty"):
        enter(Board(tmp_path), faulty, "new", "none")
    with pytest.raises(ClickvarError, match="is not a board"):
        Board(tmp_path).rebuild()
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_board_of_format_1_takes_a_new_entry_and_a_newer_one_is_refused(faulty, tmp_path):
    board = Board(shutil.copytree(SAMPLE, tmp_path / "board"))
    enter(board, faulty, "today", "floods")
    assert ranked(board) == ["ball", "today"]
    board.withdraw("ball")
    assert board.withdraw("today") == "The board has no entries."
    (board.folder / "board.json").write_text('{"format_version": 9}')
    with pytest.raises(ClickvarError, match="has format 9"):
        board.listing()
