"""Each folded or fused layer against the plain form of its definition, at a small size."""

from unittest.mock import Mock

import pytest
import torch
from torch.nn import functional

from clickvar_algorithm.promise import attention, layers, linear
from clickvar_algorithm.promise.attention import tiling
from clickvar_algorithm.promise.hardware import computing_in, fastest_precision
from clickvar_algorithm.promise.layers import channels_first, channels_last

CPU = torch.device("cpu")
needs_bfloat16 = pytest.mark.skipif(fastest_precision(CPU) != "bfloat16", reason="no bfloat16")


def close(found, expected, tolerance=1e-5):
    return (found - expected).norm() <= tolerance * expected.norm()


@pytest.fixture
def inputs():
    torch.manual_seed(1)
    return torch.randn(2, 32, 32, 32), torch.rand(2, 3, 3) * 32


def test_the_stem_equals_upsampling_then_both_embeddings(tiny_network, inputs):
    stem, (windows, _) = tiny_network().encoder.stem, inputs
    enlarged = functional.interpolate(windows[:1, None], scale_factor=4, mode="trilinear")[0]
    slices = enlarged.permute(3, 0, 1, 2).repeat(1, 3, 1, 1)
    patches = functional.conv2d(slices, *stem.patch_embed.parameters(), stride=16)
    tokens = functional.conv3d(
        patches.permute(1, 2, 3, 0)[None], *stem.slice_embed.parameters(), (1, 1, 16), groups=16
    )
    plane = functional.avg_pool2d(stem.pos_embed.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)
    assert close(stem(windows[:1]), channels_last(tokens) + plane[:, :, :, None] + stem.depth_embed)


@pytest.mark.parametrize("shifted", [False, True])
def test_attention_equals_masked_attention_over_the_whole_grid(tiny_network, shifted):
    layer = tiny_network(position_rows=(11, 11)).encoder.blocks[0].attn
    tokens = torch.randn(512, 16)
    query, key, value = layer.qkv(tokens).view(512, 3, 2, 8).permute(1, 2, 0, 3)
    scores = query @ key.mT / 8**0.5
    rolled = (torch.cartesian_prod(*[torch.arange(8)] * 3) - 2 * shifted) % 8
    tables = layer.rel_pos_h, layer.rel_pos_w, layer.rel_pos_d
    for along, table in zip(rolled.T, tables, strict=True):
        rows = functional.interpolate(table.T[None], 7, mode="linear")[0].T
        relative = rows[along[:, None] % 4 - along % 4 + 3]
        scores = scores + layer.lr * torch.einsum("hic,ijc->hij", query, relative)
        zone = torch.bucketize(along.contiguous(), torch.tensor([4, 8 - 2 * shifted]), right=True)
        scores = scores.masked_fill(zone[:, None] != zone, -torch.inf)
    expected = layer.proj((scores.softmax(2) @ value).transpose(0, 1).flatten(1))

    tiles = tiling(1, 8, 4, shifted, CPU)
    found = layer(torch.zeros(()), tokens[tiles.rows], tiles, slice(None))
    assert close(found, expected[tiles.rows])


@pytest.mark.parametrize("spread", [0.1, 1, 30])
def test_attention_tile_by_tile_equals_softmax_however_far_apart_the_scores_are(spread):
    torch.manual_seed(0)
    query, key = spread * torch.randn(2, 3, 64, 2, 24)
    value = torch.randn(3, 64, 2, 8)
    weights = (torch.einsum("tihc,tjhc->thij", query.double(), key.double()) / 4).softmax(3)
    expected = torch.einsum("thij,tjhc->tihc", weights, value.double())
    assert close(attention._tile_by_tile(query, key, value, 1 / 4), expected, 1e-4)


@needs_bfloat16
@pytest.mark.parametrize(
    "spread, offset, fused_tiles", [(0.1, 0, 0), (1, 0, 0), (1, 30, 0), (30, 0, 3), (300, 0, 3)]
)
def test_attention_by_sigmoid_equals_softmax_however_large_or_far_apart_the_scores_are(
    spread, offset, fused_tiles, monkeypatch
):
    torch.manual_seed(0)
    query, key = (spread * torch.randn(2, 3, 64, 2, 24)).bfloat16()
    key[1:, ..., 16:] = key[0, ..., 16:]  # the extra columns are the same in each tile
    query[..., 0] = key[..., 0] = offset  # scores near 225, which bfloat16 holds to the nearest 1
    value = torch.randn(3, 64, 2, 8).bfloat16()
    expected = attention._fused(query.double(), key.double(), value.double(), 1 / 4)
    fused = Mock(wraps=attention._fused)
    monkeypatch.setattr(attention, "_fused", fused)
    found = attention._by_sigmoid(query.split(16, 3), key.split(16, 3), value, 1 / 4)
    assert close(found, expected, 5e-3)
    assert fused.call_count == fused_tiles


def test_the_decoder_and_its_gradients_equal_the_unfolded_form(tiny_network, inputs):
    decoder, (windows, _) = tiny_network().decoder, inputs
    necks = torch.randn(2, 2, 8, 8, 8, 8)
    halved = functional.avg_pool3d(windows[:, None], 2)
    parts = [
        up(channels_first(branch(neck)))
        for up, branch, neck in zip(decoder.ups, decoder.branches, necks, strict=True)
    ]
    parts += [channels_first(decoder.features(channels_last(halved))), halved]
    joined = functional.conv3d(torch.cat(parts, 1), decoder.join.weight, padding=1)
    small = functional.conv3d(
        functional.instance_norm(joined).relu(), decoder.classify.weight, padding=1
    )
    expected = functional.interpolate(small, scale_factor=2, mode="trilinear", align_corners=True)

    found = decoder(decoder.unprompted(windows, [necks[0]]), necks[1])
    assert close(found, expected)
    ours, plain = (
        torch.autograd.grad(logits.square().sum(), list(decoder.parameters()))
        for logits in (found, expected)
    )
    assert all(close(a, b, 2e-3) for a, b in zip(ours, plain, strict=True))


@pytest.fixture
def every_fast_method(monkeypatch):
    monkeypatch.setattr(layers, "PIECE_VALUES", 16 * 200)  # uneven pieces
    monkeypatch.setattr(linear, "PACKED_FROM", 1)
    monkeypatch.setattr(linear, "HIDDEN_A_PART", 6)  # uneven parts
    monkeypatch.setattr(layers, "WINOGRAD_FROM", 1)
    monkeypatch.setattr(attention, "TILE_BY_TILE_FROM", 1)


@pytest.mark.usefixtures("every_fast_method")
def test_inference_with_every_fast_method_equals_training_on_a_batch(tiny_network, inputs):
    windows, places = inputs
    trained = tiny_network()(windows, places)
    network = tiny_network().for_inference(CPU, torch.float32)
    with torch.inference_mode():
        for number in range(2):
            assert close(network(windows[number, None], places[number, None])[0], trained[number])


def test_checkpointing_changes_no_gradient_and_every_parameter_has_one(tiny_network, inputs):
    gradients = []
    for checkpointing in False, True:
        network = tiny_network()
        network.encoder.checkpointing = checkpointing
        network(*inputs).square().mean().backward()
        gradients.append([p.grad for p in network.parameters() if p.requires_grad])
    assert all(a.any() and torch.equal(a, b) for a, b in zip(*gradients, strict=True))


@pytest.mark.usefixtures("every_fast_method")
def test_bfloat16_stays_near_float32_and_keeps_the_stream_in_float32(tiny_network, inputs):
    windows, places = (tensor[:1] for tensor in inputs)
    expected = tiny_network()(windows, places)
    network, streams = tiny_network().for_inference(CPU, torch.bfloat16), []
    network.encoder.blocks[-1].register_forward_hook(lambda *call: streams.append(call[2].dtype))
    with torch.inference_mode(), computing_in(CPU, "bfloat16"):
        found = network(windows, places)
    assert close(found, expected, 5e-2) and not close(found, expected, 1e-4)
    assert streams == [torch.float32]


@needs_bfloat16
@pytest.mark.usefixtures("every_fast_method")
def test_in_bfloat16_no_result_depends_on_the_windows_before(tiny_network, inputs):
    windows, places = (tensor.split(1) for tensor in inputs)
    warm, fresh = (tiny_network().for_inference(CPU, torch.bfloat16) for _ in range(2))
    with torch.inference_mode(), computing_in(CPU, "bfloat16"):
        warm(windows[0], places[0])
        assert torch.equal(warm(windows[1], places[1]), fresh(windows[1], places[1]))
