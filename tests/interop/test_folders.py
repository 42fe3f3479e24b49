"""A folder is read whole, and its other files are neither left behind nor destroyed."""

import hashlib
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import zarr
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

INDEX = "model.safetensors.index.json"
SHARDED = ["--shard-size", "100"]
TENSORS = {"a": np.arange(20, dtype="f4"), "z": np.ones(20, "f4")}
OTHERS = {"config.json": "{}", ".gitattributes": "*", "tokenizer/deep/vocab.txt": "the"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def assert_holds(folder, files):
    assert {name: (folder / name).read_text() for name in files} == files


def model(folder, name="model", tensors=TENSORS, metadata=None):
    put(folder, OTHERS)
    save_file(tensors, folder / f"{name}.safetensors", metadata or {"format": "pt"})


def sharded_tensors(index):
    shards = json.loads(index.read_text())["weight_map"]
    return {name: load_file(index.parent / shard)[name] for name, shard in shards.items()}


def snapshot(folder):
    """Turns its files into symlinks, as in Hugging Face's cache."""
    blobs = folder.parent / "blobs"
    blobs.mkdir()
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        blob = path.rename(blobs / hashlib.sha256(path.read_bytes()).hexdigest())
        path.symlink_to(os.path.relpath(blob, path.parent))


@pytest.mark.parametrize("output", [["out", *SHARDED], ["out.zarr"]], ids=str)
def test_a_models_other_files_are_copied_through_their_symlinks(nxa, output):
    model(nxa.folder / "m")
    snapshot(nxa.folder / "m")
    put(nxa.folder / "m", {".git/HEAD": "main"})
    nxa("convert", "m", *output)
    out = nxa.folder / output[0]
    assert_holds(out, OTHERS)
    assert [path for path in out.rglob("*") if path.is_symlink() or path.name == ".git"] == []
    assert not (out / "model.safetensors").exists()
    nxa("diff", "m", out)


def test_a_symlink_to_elsewhere_or_to_nothing_is_not_copied_unasked(nxa):
    model(nxa.folder / "m")
    put(nxa.folder, {"notes": "mine"})
    (nxa.folder / "m/README").symlink_to("../notes")
    assert "--allow-external" in nxa.error("convert", "m", "out", *SHARDED)
    nxa("convert", "m", "out", *SHARDED, "--allow-external")
    assert_holds(nxa.folder / "out", {"README": "mine"})
    (nxa.folder / "m/gone").symlink_to("nothing")
    assert "symlink to nothing" in nxa.error("convert", "m", "b.zarr", "--allow-external")


@pytest.mark.parametrize("source", ["m", "other"])
def test_replacing_a_model_keeps_its_other_files(nxa, source):
    model(nxa.folder / "m")
    model(nxa.folder / "other")
    own = {"README.md": "mine", ".git/HEAD": "main"}
    put(nxa.folder / "m", own)
    nxa("convert", source, "m", "-O", *SHARDED, "-e", "x + 1")
    assert_holds(nxa.folder / "m", OTHERS | own)
    assert not (nxa.folder / "m/model.safetensors").exists()
    expected = {name: tensor + 1 for name, tensor in TENSORS.items()}
    np.testing.assert_equal(sharded_tensors(nxa.folder / "m" / INDEX), expected)


def test_a_folder_in_which_models_merely_lie_is_not_replaced(nxa):
    model(nxa.folder / "all/m")
    assert "not a model" in nxa.error("convert", "all/m", "all", "-O", *SHARDED)


@pytest.mark.parametrize("version", [2, 3])
def test_a_stores_other_files_are_copied_and_kept_at_any_depth(nxa, version):
    root = zarr.create_group(nxa.folder / "a.zarr", zarr_format=version)
    root.create_array("g/v", data=np.arange(1.0, 7).reshape(2, 3), chunks=(1, 1))
    others = {"README": "r", "OME/METADATA.ome.xml": "<a/>", "g/1": "one", "g/v/notes.txt": "n"}
    put(nxa.folder / "a.zarr", others)
    nxa("convert", "a.zarr", "b.zarr", "--chunks=2,3")
    nxa("convert", "a.zarr", "a.zarr", "-O", "--chunks=2,3")
    for store in (nxa.folder / "a.zarr", nxa.folder / "b.zarr"):
        assert_holds(store, others)
        files = {str(path.relative_to(store)) for path in store.rglob("*") if path.is_file()}
        assert files - set(others) == {"zarr.json", "g/zarr.json", "g/v/zarr.json", "g/v/c/0/0"}
    nxa("run", "arange(3)", "-O", "-o", "a.zarr:g/v")
    assert_holds(nxa.folder / "a.zarr", others)
    nxa("run", "arange(3)", "-O", "-o", "a.zarr")
    assert_holds(nxa.folder / "a.zarr", others)
    np.testing.assert_equal(zarr.open_array(nxa.folder / "a.zarr")[...], np.arange(3))


def test_weights_in_subfolders_are_subgroups_and_stay_there(nxa):
    pipeline = nxa.folder / "m"
    model(pipeline / "unet", "diffusion_pytorch_model")
    model(pipeline / "unet", "diffusion_pytorch_model.fp16", {"a": np.ones(1, "f2")})
    model(pipeline / "text/encoder", tensors={"w": np.ones(2)}, metadata={"format": "np"})
    names = [array["name"] for array in nxa.info("m")["arrays"]]
    assert names == ["text/encoder/w", "unet/a", "unet/z"]
    np.testing.assert_equal(nxa.array("m:unet/a"), TENSORS["a"])

    assert b"fp16" in nxa("convert", "m", "out", *SHARDED).stderr
    out = nxa.folder / "out"
    assert sorted(os.listdir(out)) == ["text", "unet"]
    np.testing.assert_equal(sharded_tensors(out / f"unet/diffusion_pytorch_{INDEX}"), TENSORS)
    assert not (out / "unet/diffusion_pytorch_model.fp16.safetensors").exists()
    with safe_open(out / "text/encoder/model.safetensors", "np") as file:
        assert (file.keys(), file.metadata()) == (["w"], {"format": "np"})
    with safe_open(next(out.glob("unet/*-00001-*")), "np") as file:
        assert file.metadata() == {"format": "pt"}
    nxa("diff", "m", "out")
    model(out / "text/encoder", tensors={"w": np.zeros(2)}, metadata={"format": "np"})
    nxa("diff", "m", "out", status=1)
    os.truncate(out / "text/encoder/model.safetensors", 20)
    nxa("verify", "out", status=1)


def test_a_subfolders_tensors_may_come_between_those_of_one_shard(nxa):
    model(nxa.folder / "m")
    model(nxa.folder / "m/dense")
    nxa("convert", "m", "out", "--shard-size=1M")
    np.testing.assert_equal(sharded_tensors(nxa.folder / "out" / INDEX), TENSORS)
    np.testing.assert_equal(load_file(nxa.folder / "out/dense/model.safetensors"), TENSORS)


def test_the_single_file_wins_over_an_index(nxa):
    model(nxa.folder / "m")
    nxa("convert", "m", "both", *SHARDED, "-e", "x + 1")
    shutil.copy(nxa.folder / "m/model.safetensors", nxa.folder / "both")
    np.testing.assert_equal(nxa.array("both:a"), TENSORS["a"])
    nxa("convert", "both", "out", "--shard-size=1M")
    assert len(list(nxa.folder.glob("out/*.safetensors"))) == 1


def test_weights_beside_an_index_that_it_does_not_name_are_told_and_left(nxa):
    model(nxa.folder / "m")
    nxa("convert", "m", "two", *SHARDED)
    model(nxa.folder / "two", "consolidated")
    assert b"consolidated.safetensors" in nxa("convert", "two", "out", *SHARDED).stderr
    assert not (nxa.folder / "out/consolidated.safetensors").exists()


def test_one_shard_does_not_become_a_folder(nxa):
    model(nxa.folder / "m")
    nxa("convert", "m", "two", *SHARDED)
    shard = "two/model-00001-of-00002.safetensors"
    assert "one shard of several" in nxa.error("convert", shard, "two", "-O", *SHARDED)
    assert "one shard of several" in nxa.error("convert", shard, "a.zarr")
    nxa("convert", shard, "a.safetensors")


def test_a_cache_is_not_written_through_its_symlinks(nxa):
    model(nxa.folder / "m")
    snapshot(nxa.folder / "m")
    single = "m/model.safetensors"
    for output in ([single], [f"{single}:new"], ["m", *SHARDED]):
        assert "hash" in nxa.error("convert", single, *output, "-O", "-e", "x + 1")
    np.testing.assert_equal(load_file(nxa.folder / single), TENSORS)


MOUNTS = {
    "a mount point": "mount --bind lower/a.zarr view/a.zarr",
    "overlayfs": "mount -t tmpfs none scratch && mkdir scratch/upper scratch/work && mount -t "
    "overlay none -o lowerdir=lower,upperdir=scratch/upper,workdir=scratch/work,userxattr view",
}


@pytest.mark.parametrize("what", ["view/a.zarr", "view/a.zarr:v"])
@pytest.mark.parametrize("mount", MOUNTS)
def test_a_store_that_cannot_be_renamed_is_replaced(nxa, mount, what):
    zarr.create_group(nxa.folder / "lower/a.zarr").create_array("v", data=np.arange(4.0))
    put(nxa.folder, {"lower/a.zarr/docs/README": "r"})
    for folder in ("view/a.zarr", "scratch"):
        (nxa.folder / folder).mkdir(parents=True)

    def mounted(script):
        command = ["unshare", "-rm", "sh", "-ec", f"{MOUNTS[mount]} || exit; {script}", nxa.binary]
        return subprocess.run(command, cwd=nxa.folder, capture_output=True, text=True)

    if mounted("true").returncode != 0:
        pytest.skip("this system allows no such mount")
    done = mounted(f'"$0" convert {what} {what} -O -e "x + 1"; cp -r view/a.zarr got.zarr')
    assert done.returncode == 0, done.stderr
    got = nxa.folder / "got.zarr"
    assert sorted(os.listdir(got)) == ["docs", "v", "zarr.json"]
    assert_holds(got, {"docs/README": "r"})
    np.testing.assert_equal(zarr.open_array(got / "v")[...], np.arange(4.0) + 1)


def test_a_store_that_was_left_half_replaced_is_refused(nxa):
    nxa("run", "arange(3)", "-o", "a.zarr:v")
    (nxa.folder / "a.zarr/.nxa-old").mkdir()
    assert ".nxa-old" in nxa.error("show", "a.zarr:v")
    assert ".nxa-old" in nxa.error("run", "arange(3)", "-O", "-o", "a.zarr")
