"""Trains from a folder that `clickvar train` prepared. Also runs under `torchrun`."""

import argparse
import atexit
import gc
import os
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from torch import distributed

from clickvar_algorithm.promise.hardware import PRECISIONS, choose_device, fastest_precision
from clickvar_algorithm.promise.training.loop import Training
from clickvar_contract import ClickvarError


def train(folder: Path, device_name: str, precision: str | None, sam: Path | None) -> None:
    if not (folder / "recipe.json").is_file():
        raise ClickvarError(f"{folder} has no recipe.json; make it with `clickvar train`")
    device = choose_device(device_name)
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    with ExitStack() as stack:
        if os.environ.get("RANK", "0") == "0":
            try:
                stack.enter_context(FileLock(folder / ".lock", timeout=0))
            except Timeout as error:
                raise ClickvarError(f"another training is at work in {folder}") from error
        if distributed.is_torchelastic_launched():
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            stack.callback(distributed.destroy_process_group)
            # It concerns only the layout of a few small kernels' gradients.
            warnings.filterwarnings("ignore", "Grad strides do not match")
        Training(folder, device, precision or fastest_precision(device), sam).run()
    if os.environ.get("RANK", "0") == "0":
        print(folder / "best.safetensors")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m clickvar_algorithm.promise.training", None, __doc__)
    parser.add_argument("folder", type=Path, help="holds recipe.json and cache/")
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda")
    parser.add_argument("--precision", choices=PRECISIONS)
    parser.add_argument("--sam", type=Path, help="SAM ViT-B's weights; by default downloaded")
    given = parser.parse_args()
    gc.freeze()  # or each collection would search the modules of torch and MONAI
    atexit.register(gc.unfreeze)  # Triton reports leaks unless the last one does
    try:
        train(given.folder, given.device, given.precision, given.sam)
    except (ClickvarError, OSError, torch.OutOfMemoryError) as error:
        print(f"clickvar: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("clickvar: stopped; the same command resumes from the last epoch", file=sys.stderr)
        sys.exit(130)
