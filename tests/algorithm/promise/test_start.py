import pytest
import torch
from safetensors.torch import save_file

from clickvar_algorithm.promise.architecture import TINY
from clickvar_algorithm.promise.training.start import from_sam
from clickvar_contract import ClickvarError

BLOCK = {
    "{norm}1.weight": (16,),
    "{norm}1.bias": (16,),
    "{norm}2.weight": (16,),
    "{norm}2.bias": (16,),
    "attn.qkv.weight": (48, 16),
    "attn.qkv.bias": (48,),
    "attn.proj.weight": (16, 16),
    "attn.proj.bias": (16,),
    "attn.rel_pos_h": (7, 8),
    "attn.rel_pos_w": (7, 8),
    "mlp.lin1.weight": (32, 16),
    "mlp.lin1.bias": (32,),
    "mlp.lin2.weight": (16, 32),
    "mlp.lin2.bias": (16,),
}


def small_sam(encoder, blocks, norm, projection):
    shapes = {f"{blocks}.{n}.{k.format(norm=norm)}": v for n in (0, 1) for k, v in BLOCK.items()}
    shapes |= {"pos_embed": (1, 16, 16, 16), "neck.0.weight": (4, 16, 1, 1)}
    shapes |= {f"patch_embed.{projection}.weight": (16, 3, 16, 16)}
    shapes |= {f"patch_embed.{projection}.bias": (16,)}
    torch.manual_seed(0)
    return {f"{encoder}.{name}": torch.randn(shape) for name, shape in shapes.items()}


def test_both_layouts_of_sam_give_one_start_with_the_papers_tensors_frozen(tmp_path):
    sam = small_sam("image_encoder", "blocks", "norm", "proj")
    torch.save(sam, tmp_path / "meta.pth")
    hub = small_sam("vision_encoder", "layers", "layer_norm", "projection")
    save_file(hub, tmp_path / "hub.safetensors")
    networks = []
    for name in "meta.pth", "hub.safetensors":
        torch.manual_seed(0)
        networks.append(from_sam(TINY, tmp_path / name))
    torch.testing.assert_close(networks[0].state_dict(), networks[1].state_dict())

    block = networks[0].encoder.blocks[1]
    assert torch.equal(block.norm2.weight, sam["image_encoder.blocks.1.norm2.weight"])
    assert torch.equal(block.attn.rel_pos_d, (block.attn.rel_pos_h + block.attn.rel_pos_w) / 2)
    frozen = {name for name, p in networks[0].named_parameters() if not p.requires_grad}
    expected = {"stem.pos_embed", "stem.patch_embed.weight", "stem.patch_embed.bias"}
    expected |= {f"blocks.{n}.{k}" for n in (0, 1) for k in [*BLOCK, "attn.lr"] if "norm" not in k}
    assert frozen == {f"encoder.{name}" for name in expected}


def test_another_network_is_refused(tmp_path):
    save_file({"weight": torch.ones(1)}, tmp_path / "other.safetensors")
    with pytest.raises(ClickvarError, match=r"other\.safetensors does not fit"):
        from_sam(TINY, tmp_path / "other.safetensors")
