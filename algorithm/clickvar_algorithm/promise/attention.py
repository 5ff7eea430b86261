"""Self-attention within tiles of the token grid, with relative positions and shifted tiles.

The position term and the mask of shifted tiles are both sums over the three axes. So each becomes
`3 * tile` more columns of the query, against columns of the key that hold its place one-hot. One
product then gives the whole score, so fused attention serves and no mask is stored.
"""

import math
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from clickvar_algorithm.promise.architecture import Architecture
from clickvar_algorithm.promise.layers import Folding, suits_onednn
from clickvar_algorithm.promise.linear import Linear, products, sigmoid_of_products

OTHER_ZONE_SCORE = -100.0
TILE_BY_TILE_FROM = 512  # tokens; on smaller tiles the loop costs more than it saves
# Smaller weights become 0. `softmax` would give other zones subnormal ones, which slow a CPU down.
_LEAST_EXPONENT = -100
_OWN_SCORE = -50.0
# Above this, the sigmoid departs from the exponential by more than bfloat16's rounding.
_GREATEST_EXPONENT = -9

Parts = tuple[Tensor, Tensor]  # a query's or key's own columns, and its extra ones


@dataclass(frozen=True)
class Tiling:
    """The tokens of a batch of grids, listed tile by tile, and the extra columns for them."""

    rows: Tensor  # (token,): its row in the flattened grids
    zone_scores: Tensor | None  # (token, 1, column): marks the places that lie in another zone
    table_rows: Tensor  # (place in tile, 1, column): which row of the joined tables applies
    key_columns: Tensor  # (place in tile, 1, column), one-hot; zeros pad it to a multiple of 8


@cache
@torch.inference_mode(False)
def tiling(batch: int, side: int, tile: int, shifted: bool, device: torch.device) -> Tiling:
    along = torch.arange(tile)
    places = torch.cartesian_prod(along, along, along)
    corners = torch.cartesian_prod(*[torch.arange(0, side, tile)] * 3)
    rolled = (corners[:, None] + places).flatten(0, 1)
    y, x, z = ((rolled + shifted * tile // 2) % side).T
    rows = torch.arange(batch)[:, None] * side**3 + (y * side + x) * side + z

    # Rolling brings the grid's near edge into the far half of the last tile on each axis.
    wrapped = side - tile // 2
    others = (rolled // tile * tile)[..., None] + along
    apart = (rolled[..., None] >= wrapped) != (others >= wrapped)
    zone_scores = (apart * OTHER_ZONE_SCORE).view(-1, 1, 3 * tile).repeat(batch, 1, 1)

    table_rows = places[..., None] - along + tile - 1 + torch.arange(3)[:, None] * (2 * tile - 1)
    key_columns = functional.one_hot(places, tile).view(-1, 1, 3 * tile).float()
    return Tiling(
        rows.flatten().to(device),
        zone_scores.to(device) if shifted else None,
        table_rows.view(-1, 1, 3 * tile).to(device),
        _padded(key_columns).to(device),
    )


def _padded(tensor: Tensor) -> Tensor:
    """With zero columns added up to a multiple of 8, which a GPU's fast kernels need."""
    missing = -tensor.shape[-1] % 8
    return functional.pad(tensor, (0, missing)) if missing else tensor


def _fused(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """All have the axes (tile, token, head, column)."""
    depth = value.shape[3]
    if value.is_cpu:  # its kernel wants equal widths
        value = torch.cat([value, key[..., depth:]], 3)
    query, key, value = (tensor.transpose(1, 2) for tensor in (query, key, value))
    mixed = functional.scaled_dot_product_attention(query, key, value, scale=scale)
    return mixed.transpose(1, 2)[..., :depth]


def _tile_by_tile(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """As `_fused`, without widening the values. One tile's scores stay in the cache."""
    _, tokens, heads, _ = query.shape
    mixed, scores = value.new_empty(value.shape), value.new_empty(heads, tokens, tokens)
    by_head = (tensor.transpose(1, 2) for tensor in (query, key, value, mixed))
    for asking, asked, values, target in zip(*by_head, strict=True):
        scores.baddbmm_(asking, asked.mT, beta=0, alpha=scale / math.log(2))
        scores -= scores.amax(2, keepdim=True)
        weights = torch.threshold_(scores, _LEAST_EXPONENT, -math.inf).exp2_()
        torch.div(weights @ values, weights.sum(2, keepdim=True), out=target)
    return mixed


def _by_sigmoid(queries: Parts, keys: Parts, value: Tensor, scale: float) -> Tensor:
    """As `_tile_by_tile`, in bfloat16, which is too coarse to hold the scores.

    Far below zero the sigmoid is the exponential, and oneDNN applies it before rounding. Two more
    columns shift a token's scores there, so that its product with its own key gives `_OWN_SCORE`.
    Where that leaves the weights out of range, the tile goes to `_fused`.
    """
    (query, positions), (key, places) = queries, keys
    depth, mixed = key.shape[3], value.new_empty(value.shape)
    shift = _OWN_SCORE - scale * (query * key).sum(3, keepdim=True)
    # bfloat16 is multiplied in pairs, so the shift comes as two halves.
    asking = torch.cat([query, positions, shift.expand(-1, -1, -1, 2)], 3)
    asked = functional.pad(scale * places[0].transpose(0, 1), (depth, 2), value=0.5)
    for tile, target in enumerate(mixed):
        torch.mul(key[tile].transpose(0, 1), scale, out=asked[..., :depth])
        weights = sigmoid_of_products(asking[tile], asked)
        totals = weights.sum(2, keepdim=True)
        if totals.min() >= 2**_LEAST_EXPONENT and totals.max() <= 2**_GREATEST_EXPONENT:
            torch.div(products(weights, value[tile].transpose(0, 1)), totals, out=target)
        else:
            joined = torch.cat([key[tile, None], places[tile, None]], 3)
            target[None] = _fused(asking[tile, None, ..., :-2], joined, value[tile, None], scale)
    return mixed


def _attend(queries: Parts, keys: Parts, value: Tensor, scale: float) -> Tensor:
    method = _fused
    if value.is_cpu and not torch.is_grad_enabled() and value.shape[1] >= TILE_BY_TILE_FROM:
        if value.dtype == torch.float32:
            method = _tile_by_tile
        # With AMX, the fused kernel has packed products of its own.
        elif suits_onednn(value) and not torch.cpu._is_amx_tile_supported():
            return _by_sigmoid(queries, keys, value, scale)
    return method(torch.cat(queries, 3), torch.cat(keys, 3), value, scale)


class Attention(Folding):
    def __init__(self, size: Architecture, position_rows: int) -> None:
        super().__init__()
        self.heads, self.tile, self.depth = size.heads, size.tile, size.width // size.heads
        self.qkv = Linear(size.width, 3 * size.width)
        self.proj = Linear(size.width, size.width)
        self.rel_pos_h = nn.Parameter(torch.zeros(position_rows, self.depth))
        self.rel_pos_w = nn.Parameter(torch.zeros(position_rows, self.depth))
        self.rel_pos_d = nn.Parameter(torch.zeros(position_rows, self.depth))
        self.lr = nn.Parameter(torch.ones(()), requires_grad=False)

    def fold(self) -> tuple[Tensor, ...]:
        """The three position tables, resized and joined, and enlarged to undo the score's scale."""
        tables = torch.stack([self.rel_pos_h, self.rel_pos_w, self.rel_pos_d]).mT
        tables = functional.interpolate(tables, 2 * self.tile - 1, mode="linear").mT.flatten(0, 1)
        return (_padded(tables.T).T * self.lr * self.depth**0.5,)

    def forward(self, stream: Tensor, tokens: Tensor, tiles: Tiling, piece: slice) -> Tensor:
        """Added to `stream`. `tokens` are the grid's rows `tiles.rows[piece]`: whole tiles."""
        (tables,) = self.folded()
        query, key, value = (
            self.qkv(tokens).view(-1, self.tile**3, 3, self.heads, self.depth).unbind(2)
        )
        shape = (*query.shape[:3], -1)
        query = query.contiguous()
        positions = functional.linear(query, tables).gather(3, tiles.table_rows.expand(shape))
        if tiles.zone_scores is not None:
            zones = tiles.zone_scores[piece].unflatten(0, query.shape[:2])
            positions = positions.add(zones.to(query.dtype), alpha=self.depth**0.5)
        places = tiles.key_columns.to(query.dtype).expand(shape)
        mixed = _attend((query, _padded(positions)), (key, places), value, self.depth**-0.5)
        return self.proj.added_to(stream, mixed.reshape(tokens.shape))
