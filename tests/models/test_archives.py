import hashlib
import io
import json
import subprocess
import tarfile
import zipfile
from uuid import uuid4

import pytest

from clickvar.models.archives import load_image
from clickvar.models.weights import Weights
from clickvar_contract import ClickvarError


def packed(files, mode="w"):
    """A value is a file's bytes, or the text of a link."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        for name, value in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(value, str):
                member.type, member.linkname = tarfile.SYMTYPE, value
                archive.addfile(member)
            else:
                member.size = len(value)
                archive.addfile(member, io.BytesIO(value))
    return content.getvalue()


def saved_image(tags):
    """What `docker save` writes for a new image that has the same layer twice, and its id."""
    layer = packed({"note": uuid4().bytes})
    layers = [f"sha256:{hashlib.sha256(layer).hexdigest()}"] * 2
    rootfs = {"type": "layers", "diff_ids": layers}
    config = json.dumps({"architecture": "amd64", "os": "linux", "config": {}, "rootfs": rootfs})
    manifest = [{"Config": "c.json", "Layers": ["a/layer.tar", "b/layer.tar"], "RepoTags": tags}]
    files = {
        "./manifest.json": json.dumps(manifest).encode(),
        "repositories": json.dumps({tag.split(":")[0]: {"latest": "b"} for tag in tags}).encode(),
        "a/layer.tar": layer,
        "b/layer.tar": "../a/layer.tar",
        "c.json": config.encode(),
    }
    return files, f"sha256:{hashlib.sha256(config.encode()).hexdigest()}"


@pytest.mark.docker
@pytest.mark.parametrize("compression", ["", "gz", "xz"])
def test_loading_sets_and_moves_no_tag(engine, tmp_path, compression):
    taken, free = (f"clickvar-test/{uuid4().hex}:latest" for _ in range(2))
    files, first = saved_image([taken])
    subprocess.run(["docker", "load", "-q"], input=packed(files), check=True)
    files, second = saved_image([taken, free])
    (tmp_path / "image").write_bytes(packed(files, f"w:{compression}"))
    try:
        assert load_image(tmp_path / "image") == second
        assert engine.images.get(taken).id == first
        assert engine.images.get(second).tags == []
    finally:
        subprocess.run(["docker", "rmi", first, second], capture_output=True)


@pytest.mark.docker
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda files: b"not a tar", "not a whole tar archive"),
        (lambda files: packed(files)[:5000], "not a whole tar archive"),
        (lambda files: packed(files, "w:gz")[:400], "not a whole tar archive"),
        (lambda files: packed({"model.pth": b"weights"}), "not from `docker save`"),
        (lambda files: packed(files | {"./manifest.json": b"[{}, {}]"}), "holds 2 images"),
        (lambda files: packed(files | {"c.json": "/absent"}), "not from `docker save`"),
        (lambda files: packed(files | {"a/layer.tar": packed({"x": b""})}), "cannot load"),
    ],
)
def test_a_damaged_archive_is_refused_in_one_line(engine, tmp_path, damage, message):
    (tmp_path / "image.tar").write_bytes(damage(saved_image([])[0]))
    with pytest.raises(ClickvarError, match=message) as refusal:
        load_image(tmp_path / "image.tar")
    assert "\n" not in str(refusal.value)


def test_packed_weights_are_the_same_as_their_folder(tmp_path):
    for name in "weights/fold/a.pth", "weights/b.pth":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"123")
    archive = tmp_path / "model.tar.gz"
    archive.write_bytes(packed({"./fold/a.pth": b"123", "./b.pth": "fold/a.pth"}, "w:gz"))
    assert Weights.at(archive).digest == Weights.at(tmp_path / "weights").digest


@pytest.mark.parametrize("kind", ["absolute", "upward", "link", "loop"])
def test_packed_weights_reach_nothing_outside(tmp_path, kind):
    outside = tmp_path / "outside"
    outside.write_bytes(b"labels")
    files = {
        "absolute": {str(outside): b"x"},
        "upward": {f"{'../' * 9}{outside}": b"x"},
        "link": {"a.pth": str(outside)},
        "loop": {"a.pth": "a.pth"},
    }
    (tmp_path / "model.tar.gz").write_bytes(packed(files[kind], "w:gz"))
    with pytest.raises(ClickvarError, match="not a file within the archive"):
        Weights.at(tmp_path / "model.tar.gz")
    assert outside.read_bytes() == b"labels"


@pytest.mark.parametrize("name", ["best.pth.tar", "best.pt.tar", "last.ckpt.tar", "model.tar"])
@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_named_like_a_tar_reaches_the_model_as_it_is(tmp_path, name, zipped):
    torch = pytest.importorskip("torch")
    torch.save({"w": torch.arange(3)}, tmp_path / name, _use_new_zipfile_serialization=zipped)
    Weights.at(tmp_path / name).copy_to(tmp_path / "given")
    (given,) = (tmp_path / "given").iterdir()
    assert (given.name, given.read_bytes()) == (name, (tmp_path / name).read_bytes())


def test_a_real_tar_of_a_checkpoint_is_unpacked_whatever_its_name(tmp_path):
    with zipfile.ZipFile(checkpoint := io.BytesIO(), "w") as archive:
        archive.writestr("data.pkl", b"123")
    (tmp_path / "best.pth.tar").write_bytes(packed({"best.pth": checkpoint.getvalue()}))
    files = Weights.at(tmp_path / "best.pth.tar").files
    assert {name: path.read_bytes() for name, path in files.items()} == {
        "best.pth": checkpoint.getvalue()
    }


@pytest.mark.parametrize(
    ("mode", "length"),
    [("w", n) for n in (0, 100, 700, 1536, 1600, 2500)]
    + [("w:gz", 60), ("w:gz", -4), ("w:xz", -4)],
)
def test_truncated_weights_are_refused_wherever_they_break_off(tmp_path, mode, length):
    """The second file's header starts at byte 1536."""
    whole = packed({"fold-1.pth": b"1" * 1024, "fold-2.pth": b"2" * 1024}, mode)
    (tmp_path / "best.pth.tar").write_bytes(whole[:length])
    with pytest.raises(ClickvarError, match="not a whole tar archive"):
        Weights.at(tmp_path / "best.pth.tar")
