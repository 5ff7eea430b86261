"""What a run has left behind."""

import psutil

from clickvar.runtimes.engine import RUN_LABEL
from clickvar.runtimes.scratch import run_id


def containers(engine, folder):
    filters = {"label": f"{RUN_LABEL}={run_id(folder)}"}
    return engine.containers.list(all=True, filters=filters, sparse=True)


def leftovers(engine, folder):
    found = [*folder.glob(".clickvar-scratch")]
    if engine:
        found += containers(engine, folder)
        found += engine.volumes.list(filters={"label": f"{RUN_LABEL}={run_id(folder)}"})
    for process in psutil.process_iter(["cmdline", "environ"]):
        if f"{folder}/.clickvar-scratch" in str(process.info):
            found.append(process)
    return found
