"""A mask as a few kilobytes, in which form it leaves a container and is stored.

Six little-endian uint32 give its box on the scan's grid (start and stop on each axis). The rest
is the box's bits, deflated. Rows are packed into bytes that are aligned with the scan's grid, so
that masks can be compared without unpacking them.
"""

import struct

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from clickvar_contract.grid import Box, Grid
from clickvar_contract.volume import Volume

_HEADER = struct.Struct("<6I")


def pack(mask: Volume, grid: Grid) -> bytes:
    box = mask.box_in(grid)
    slices, rows, width = mask.array.shape
    lead = box[2].start % 8
    bits = np.zeros((slices, rows, (lead + width + 7) // 8 * 8), bool)
    bits[:, :, lead : lead + width] = mask.array
    header = _HEADER.pack(*(end for side in box for end in (side.start, side.stop)))
    return header + isal_zlib.compress(np.packbits(bits).data, 1)


def unpack(packed: bytes, grid: Grid) -> Volume:
    box = _box(packed)
    _, rows = packed_rows(packed)
    bits = np.unpackbits(rows).view(bool).reshape(*rows.shape[:2], -1)
    lead = box[2].start % 8
    return Volume(bits[:, :, lead : lead + box[2].stop - box[2].start], grid.cropped(box))


def packed_rows(packed: bytes) -> tuple[Box, NDArray[np.uint8]]:
    """The mask's bytes, and their box in a scan whose last axis is packed likewise."""
    slices, rows, columns = _box(packed)
    box = slices, rows, slice(columns.start // 8, (columns.stop + 7) // 8)
    content = np.frombuffer(isal_zlib.decompress(packed[_HEADER.size :]), np.uint8)
    return box, content.reshape([side.stop - side.start for side in box])


def _box(packed: bytes) -> Box:
    ends = _HEADER.unpack_from(packed)
    return tuple(map(slice, ends[::2], ends[1::2]))
