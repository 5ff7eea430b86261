import os
import signal
from pathlib import Path

from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

from clickvar import Run
from leftovers import leftovers
from tiny_scans import write_lesions
from watching import start, wait_for_predictions

SCRIPTED = Path(__file__).parents[1] / "stand_ins/scripted.py"
LOCAL = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
SCORES = ["case", "strategy", "seed", "status", "dice", "nsd", "agreement"]


def test_a_cluster_gives_the_same_scores_though_a_worker_and_the_coordinator_die(
    benchmark, no_report, clickvar, tiny_data, tmp_path
):
    strategies = ["whole-5", "whole-1+corrective-2"]
    expected = benchmark(strategies=strategies, seeds=12).results()[SCORES]
    out = tmp_path / "cluster"
    with (
        LocalCluster(n_workers=3, threads_per_worker=1, **LOCAL) as cluster,
        Client(cluster) as client,
    ):
        command = [
            *(
                "run",
                "--data",
                tiny_data,
                "--model",
                SCRIPTED,
                "--runtime",
                "local",
                "--audit",
                "1",
            ),
            *("--strategy", strategies[0], "--strategy", strategies[1], "--seeds", "12"),
            *("--option", "waits=0.2", "--scheduler", cluster.scheduler_address, "--out"),
        ]
        coordinator = start(command, out)
        wait_for_predictions(coordinator, out, 15)
        os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        wait_for_predictions(coordinator, out, 70)
        coordinator.kill()
        coordinator.communicate()
        clickvar(*command, out)
        assert not leftovers(None, out)
    run = Run.open(out)
    assert run.manifest.hardware["workers"] == "3"
    assert_frame_equal(run.results()[SCORES], expected, check_exact=True)


def test_a_cluster_gets_targets_and_channels(benchmark, no_report, tmp_path):
    keys = {"data": write_lesions(tmp_path / "data", 2), "label": "all", "strategies": "whole-2"}
    keys["models"] = SCRIPTED.with_name("threshold.py")
    expected = benchmark(**keys).results()[["target", *SCORES]]
    assert expected.target.nunique() > 2
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster:
        run = benchmark(**keys, scheduler=cluster.scheduler_address, out=tmp_path / "cluster")
    assert_frame_equal(run.results()[expected.columns], expected, check_exact=True)
