import signal
import time

from leftovers import leftovers
from running.fixtures import SCRIPTED
from tiny_scans import write_dataset
from watching import start, wait_for_predictions


def command(data, waits):
    model = "--model", SCRIPTED, "--option", f"waits={waits}", "--runtime", "local"
    return ["run", "--data", data, *model, "--strategy", "whole-1", "--seeds", "2", "--out"]


def test_only_a_few_scans_lie_on_the_disk_at_once(tmp_path):
    process = start(command(write_dataset(tmp_path / "data", 12), 0.05), tmp_path / "run")
    most = 0
    while process.poll() is None:
        most = max(most, len(list(tmp_path.glob("run/.clickvar-scratch/scans/*"))))
        time.sleep(0.01)
    assert process.returncode == 0, process.communicate()[1]
    assert 1 <= most <= 3
    process.communicate()


def test_a_closed_terminal_leaves_nothing(tiny_data, tmp_path):
    process = start(command(tiny_data, 1), tmp_path)
    wait_for_predictions(process, tmp_path, 1)
    process.stderr.close()
    for _ in range(2):  # the terminal's, and its shell's
        process.send_signal(signal.SIGHUP)
        time.sleep(0.01)
    assert process.wait(60) != 0
    assert not leftovers(None, tmp_path)
