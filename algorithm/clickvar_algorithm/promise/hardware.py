"""The device and precision to compute with."""

import ctypes
import os
import platform

import torch

from clickvar_contract import ClickvarError

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name not in ("cpu", "cuda"):
        raise ClickvarError(f"expected the device auto, cpu or cuda, got {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise ClickvarError(
            f"the device is cuda, but torch {torch.__version__} finds no usable GPU; "
            "check the driver, or pass --device cpu"
        )
    return torch.device(name)


def fastest_precision(device: torch.device) -> str:
    """bfloat16 where the hardware has it. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def avoid_page_faults() -> None:
    """For the whole process; call it before the first tensor is made.

    glibc returns freed tensors to the system, and faulting their pages in again can take a fifth of
    a network's time on a CPU. So it keeps those under 32 MiB, and the larger ones get huge pages.
    """
    if platform.libc_ver()[0] == "glibc":
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


def computing_in(device: torch.device, precision: str) -> torch.autocast:
    """The context in which to call the network."""
    # Otherwise a GPU's convolutions round float32 to 10 bits.
    torch.backends.cudnn.allow_tf32 = False
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16")
