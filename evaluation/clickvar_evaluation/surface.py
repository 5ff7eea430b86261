"""A mask's surface, in the elements that DeepMind's surface-distance uses."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clickvar_evaluation import kernels
from clickvar_evaluation.kernels import WIDTH, Integers, Words


class Surface:
    """The surface of `voxels`, whose first voxel has the index `corner`."""

    def __init__(self, voxels: NDArray[np.bool_], corner: tuple[int, int, int]) -> None:
        z, y, x = corner
        word, shift = divmod(x, WIDTH)
        self._corner = z, word, y
        octets = np.ascontiguousarray(np.packbits(voxels, axis=2, bitorder="little"))
        self._inside, self._elements = kernels.pack(octets, voxels.shape[2], shift)
        self.voxel_count = self.shared_voxels(self)
        self.codes = self._codes(self._elements)
        """For each element, which of its eight voxels are inside. That decides its area."""
        self.code_counts = np.bincount(self.codes, minlength=256)

    def shared_voxels(self, other: "Surface") -> int:
        return kernels.count_shared(self._inside, other._inside, *self._place_on(other))

    def codes_beyond(self, other: "Surface", ball: Integers) -> NDArray[np.uint8]:
        """The codes of the elements that have no element of `other` within the ball."""
        place = self._place_on(other)
        return self._codes(kernels.beyond(self._elements, other._elements, *place, ball))

    @cached_property
    def indices(self) -> Integers:
        """Where each element is, in the order of `codes`."""
        z, word, y = np.nonzero(self._elements)
        octets = self._elements[z, word, y].astype("<u8").view(np.uint8)
        owner, bit = np.divmod(np.flatnonzero(np.unpackbits(octets, bitorder="little")), 64)
        z, word, y = (
            axis[owner] + start for axis, start in zip((z, word, y), self._corner, strict=True)
        )
        return np.stack([z, y, word * WIDTH + bit], axis=1)

    def _place_on(self, other: "Surface") -> tuple[int, int, int]:
        (z, word, y), (other_z, other_word, other_y) = self._corner, other._corner
        return z - other_z, word - other_word, y - other_y

    def _codes(self, elements: Words) -> NDArray[np.uint8]:
        count = kernels.count_shared(elements, elements, 0, 0, 0)
        return kernels.codes(self._inside, elements, count)
