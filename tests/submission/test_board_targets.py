import json
import shutil

from clickvar import Run
from running.fixtures import SCRIPTED
from tiny_scans import write_lesions


def test_a_board_keeps_targets_channels_and_patients(clickvar, benchmark, no_report, tmp_path):
    data = write_lesions(tmp_path / "data", 2)
    rows = [
        f"case_{n},imagesTr/case_{n}_0000.nii.gz,imagesTr/case_{n}_0001.nii.gz,"
        f"labelsTr/case_{n}.nii.gz,secret"
        for n in range(2)
    ]
    (data / "cases.csv").write_text("\n".join(["case,image:CT,image:PET,label,patient", *rows]))
    protocol = {"data": str(data / "cases.csv"), "label": ["1", "1+2"], "strategies": "whole-1"}
    protocol |= {"seeds": 2, "audit": 0, "runtime": "local"}
    (tmp_path / "run.yaml").write_text(json.dumps(protocol))
    expected = benchmark(**protocol, channel="PET").results()

    board = tmp_path / "board"
    command = "submit", SCRIPTED, "--board", board, "--runtime", "local"
    clickvar(*command, "--config", tmp_path / "run.yaml", "--channel", "PET", "--name", "pet")
    shutil.rmtree(data)
    assert "already" in clickvar(*command, "--channel", 1).stderr
    clickvar(*command, "--channel", "CT", "--name", "ct")
    assert "frozen with pieces" in clickvar(*command, "--pieces", "together", status=2).stderr

    entries = [Run.open(folder) for folder in board.glob("entries/*")]
    assert sorted(one.channels for run in entries for one in run.manifest.models.values()) == [
        ["CT"],
        ["PET"],
    ]
    columns = ["case", "target", "seed", "target_mm3", "dice", "nsd"]
    for entry in entries:
        assert sorted(entry.results()[columns].values.tolist()) == sorted(
            expected[columns].values.tolist()
        )
    (row, _) = json.loads((board / "site/leaderboard.json").read_text())["overall"]
    assert (row["targets"], row["cases"], row["patients"]) == (10, 2, 1)
    assert not any(b"secret" in path.read_bytes() for path in board.glob("site/**/*.*"))
