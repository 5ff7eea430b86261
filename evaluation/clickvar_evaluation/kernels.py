"""The compiled loops of `surface`, which work on 63 surface elements a machine word.

An *element* is the corner that eight voxels share; element (z, y, x) lies before voxel (z, y, x).
Arrays of words have the axes (z, word, y), so that the innermost loops are long and vectorise. A
word of voxels repeats the last voxel of the word before it, so each of its 63 elements finds both
of its neighbours along x without a carry.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic
from numpy import uint64 as u64
from numpy.typing import NDArray

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]

WIDTH = 63
_ELEMENTS = u64(2**WIDTH - 1)
_ONE = u64(1)


def _population_count(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, args: builder.ctpop(*args)


_ones: Any = intrinsic(_population_count)
"""The number of bits that are set in a word."""


@njit(cache=True)
def pack(octets: NDArray[np.uint8], width: int, shift: int) -> tuple[Words, Words]:
    """The words of the voxels, with a rim of background, and of the elements on their surface.

    `octets` holds rows of `width` voxels, eight a byte from the lowest bit. The first element is
    bit `shift` of the first word.
    """
    depth, height, _ = octets.shape
    words = (shift + width) // WIDTH + 1
    inside = np.zeros((depth + 2, words, height + 2), u64)
    for z in range(depth):
        for w in range(words):
            first = w * WIDTH - shift - 1
            for octet in range(max(first, 0) // 8, (min(first + 64, width) + 7) // 8):
                left, right = u64(max(8 * octet - first, 0)), u64(max(first - 8 * octet, 0))
                for y in range(height):
                    inside[z + 1, w, y + 1] |= u64(octets[z, y, octet]) << left >> right
    surface = np.empty((depth + 1, words, height + 1), u64)
    for z in range(depth + 1):
        for w in range(words):
            for y in range(height + 1):
                a, b = inside[z, w, y], inside[z, w, y + 1]
                c, d = inside[z + 1, w, y], inside[z + 1, w, y + 1]
                some, every = a | b | c | d, a & b & c & d
                surface[z, w, y] = (some | some >> _ONE) & ~(every & every >> _ONE) & _ELEMENTS
    return inside, surface


@njit(cache=True)
def count_shared(a: Words, b: Words, dz: int, dw: int, dy: int) -> int:
    """How many of the low 63 bits are set in both, where `a[0, 0, 0]` lies on `b[dz, dw, dy]`."""
    count = u64(0)
    start, stop = max(0, -dy), min(a.shape[2], b.shape[2] - dy)
    for z in range(max(0, -dz), min(a.shape[0], b.shape[0] - dz)):
        for w in range(max(0, -dw), min(a.shape[1], b.shape[1] - dw)):
            for i in range(stop - start):
                both = a[z, w, u64(start + i)] & b[z + dz, w + dw, u64(start + dy + i)]
                count += _ones(both & _ELEMENTS)
    return int(count)


@njit(cache=True)
def codes(inside: Words, elements: Words, count: int) -> NDArray[np.uint8]:
    """For each of the `count` elements, in the order of their bits: its eight voxels as a byte."""
    found = np.empty(count, np.uint8)
    n, pair = u64(0), u64(3)
    for z in range(elements.shape[0]):
        for w in range(elements.shape[1]):
            for y in range(elements.shape[2]):
                left = elements[z, w, y]
                a, b = inside[z, w, y], inside[z, w, y + 1]
                c, d = inside[z + 1, w, y], inside[z + 1, w, y + 1]
                while left:
                    x = _ones(~left & (left - _ONE))
                    low = (a >> x & pair) | (b >> x & pair) << u64(2)
                    high = (c >> x & pair) | (d >> x & pair) << u64(2)
                    found[n] = low | high << u64(4)
                    n += _ONE
                    left &= left - _ONE
    return found


@njit(cache=True)
def beyond(own: Words, other: Words, dz: int, dw: int, dy: int, ball: Integers) -> Words:
    """The elements of `own` that have no element of `other` within `ball`.

    `own[0, 0, 0]` lies on `other[dz, dw, dy]`. `ball` lists its rows as (z, y, half-width), widest
    first. Rows are gathered in that order and spread by one element along x whenever the width
    drops, so each is spread by its own half-width in the end.
    """
    depth, words, height = own.shape
    missed = own.copy()
    extra = (ball[0, 2] + WIDTH - 1) // WIDTH
    first, last = max(-extra, -dw), min(words + extra, other.shape[1] - dw)
    if first >= last:
        return missed
    base = min(first, 0) - 1
    near = np.zeros((max(last, words) - base + 1, height), u64)
    spread = np.zeros(near.shape, u64)
    for z in range(depth):
        level = -1  # the half-width still to spread by; negative until a row has been gathered
        for row in range(len(ball)):
            source, lift = z + dz + ball[row, 0], dy + ball[row, 1]
            start, stop = max(0, -lift), min(height, other.shape[2] - lift)
            while level > ball[row, 2]:
                _spread(near, spread)
                near, spread, level = spread, near, level - 1
            if 0 <= source < other.shape[0] and start < stop:
                level = ball[row, 2]
                for w in range(first, last):
                    for i in range(stop - start):
                        near[w - base, u64(start + i)] |= other[
                            source, w + dw, u64(start + lift + i)
                        ]
        for _ in range(level):
            _spread(near, spread)
            near, spread = spread, near
        for w in range(words):
            for y in range(height):
                missed[z, w, y] &= ~near[w - base, y]
        near.fill(0)
    return missed


@njit(cache=True)
def _spread(near: Words, spread: Words) -> None:
    top = u64(WIDTH - 1)
    for w in range(1, near.shape[0] - 1):
        for y in range(near.shape[1]):
            word = near[w, y]
            carried = near[w - 1, y] >> top | near[w + 1, y] << top
            spread[w, y] = (word | word << _ONE | word >> _ONE | carried) & _ELEMENTS
