import json
import shutil

from clickvar.config.loading import make_config
from clickvar.submission.challenge import planned
from clickvar.submission.frozen import BoardRecord
from tiny_scans import write_dataset


def test_the_copy_has_the_voxels_and_clicks_of_the_original(tmp_path):
    data = write_dataset(tmp_path / "data", count=3, orientation="ASL")
    (data / "splits.json").write_text(json.dumps({"test": ["case_2"], "train": ["case_0"]}))
    (data / "clicks").mkdir()
    (data / "clicks/case_2.fcsv").write_text("# CoordinateSystem = LPS\n1,0.1,20.3,110.7\n")
    strategies = ["recorded", "whole-2@jitter-2mm", "center-1+corrective-2"]
    config = make_config(data=data, clicks=data / "clicks", strategies=strategies, label="1")
    board = tmp_path / "board"
    board.mkdir()

    BoardRecord.freeze(config, board, tmp_path)
    shutil.rmtree(data)

    rules = BoardRecord.read(board)
    assert rules.settings["split"] == "test"
    with planned(rules.applied_to(make_config(), board).protocol, tmp_path) as copy:
        rules.verify(copy)
        assert [case.id for case in copy.cases] == ["case_2"]
        assert copy.recordings["case_2"][0].points_mm.tolist() == [[0.1, 20.3, 110.7]]
