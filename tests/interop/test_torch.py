"""PyTorch checkpoints, as torch_files.py writes them. tests/pytorch has those of PyTorch itself."""

import argparse
import collections
import json
import os
import pathlib
import pickle
import struct
import zipfile

import h5py
import ml_dtypes
import numpy as np
import pytest
import safetensors
from npy_arrays import random_array
from numpy.lib.stride_tricks import as_strided
from safetensors.numpy import load_file, save_file
from small_files import capped
from torch_files import (
    Call,
    Global,
    Storage,
    archive,
    as_legacy,
    as_zip,
    legacy_start,
    members_of,
    tensor,
    view,
)

RAMP = np.arange(24, dtype="f4").reshape(4, 6)
each_form = pytest.mark.parametrize("form", [as_zip, as_legacy], ids=["zip", "legacy"])


def save(nxa, content, name="a.pt"):
    path = nxa.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return name


def arrays_in(nxa, source, *flags):
    nxa("convert", source, "all.npz", "-O", *flags)
    return dict(np.load(nxa.folder / "all.npz"))


def assert_same(got, expected):
    described = [
        {name: (a.dtype.newbyteorder("<"), a.shape, a.tolist()) for name, a in arrays.items()}
        for arrays in (got, expected)
    ]
    assert described[0] == described[1]


def unread_in(nxa, source):
    return {item["name"]: item["reason"] for item in nxa.info(source)["unsupported"]}


def module(parameters=(), modules=(), **more):
    registries = {"_parameters": dict(parameters), "_buffers": {}, "_modules": dict(modules)}
    return Call("models.Net", state={"training": False, **registries, **more})


@each_form
def test_views_of_one_storage_have_any_offset_and_strides(nxa, form):
    random = np.random.default_rng(0)
    storage = Storage(random.random(5000).astype("f4"))
    tensors, expected = {}, {}
    for name in map(str, range(200)):
        rank, offset = int(random.integers(5)), int(random.integers(1000))
        shape, strides = (tuple(random.integers(0, top, rank).tolist()) for top in (6, 200))
        tensors[name] = view(storage, offset, shape, strides)
        expected[name] = as_strided(storage.elements[offset:], shape, [4 * s for s in strides])
    assert_same(arrays_in(nxa, save(nxa, form(tensors))), expected)


@each_form
@pytest.mark.parametrize("protocol", [1, 2, 3, 4, 5])
def test_keys_join_and_plain_values_are_attributes(nxa, form, protocol):
    weight = Call("torch._utils._rebuild_parameter", (tensor(RAMP), True, {}))
    plain = {"epoch": 3, "loss": 0.25, "done": True, "note": "é" * 2000, "none": None}
    plain |= {
        "seed": 2**64 - 1,
        "huge": -(3**90),
        "both": [3**90, 0.5],
        "low": -(2**40),
        "steps": [1, 2],
    }
    plain |= {"groups": [{"lr": 1.0, "betas": [0.9, 0.5], "params": [0], "name": "a"}]}
    special = {
        "args": (argparse.Namespace(size=(1, 2), tags={"a"}), {"size": [1, 2], "tags": ["a"]}),
        "best": (np.float32(0.5), 0.5),
        "word": (np.str_("né"), "né"),
        "by_pair": ({(1, 2): np.int8(-1)}, {"[1, 2]": -1}),
        "counts": (collections.Counter("aab"), {"a": 2, "b": 1}),
        "recent": (collections.deque([1, 2], 5), [1, 2]),
        "path": (pathlib.PurePosixPath("/data/set"), "/data/set"),
        "dtype": (Global("torch.bfloat16"), "torch.bfloat16"),
        "device": (Call("torch.device", ("cuda", 1)), "cuda:1"),
        "shape": (Call("torch.Size", ((3, 4),)), [3, 4]),
    }
    content = plain | {key: value for key, (value, _) in special.items()}
    content["model"] = collections.OrderedDict({"in.weight": weight, "out.weight": weight})
    content["state"] = {0: {"step": 7, "moments": [tensor(RAMP[0]), (tensor(RAMP[1]),)]}}
    name = save(nxa, form(content, protocol))

    info = nxa.info(name)
    assert info["attributes"] == plain | {key: value for key, (_, value) in special.items()}
    assert (info["format"], info["unsupported"]) == ("torch", [])
    expected = {"model/in.weight": RAMP, "model/out.weight": RAMP}
    expected |= {"state/0/moments/0": RAMP[0], "state/0/moments/1/0": RAMP[1]}
    assert_same(arrays_in(nxa, name), expected)
    nxa("convert", name, "a.h5", "--strict")
    with h5py.File(nxa.folder / "a.h5") as file:
        assert (file["state/0"].attrs["step"], file.attrs["best"].dtype) == (7, "f4")


@each_form
@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_numpy_arrays_and_bytes_are_read_from_the_pickle(nxa, form, protocol):
    large = random_array("int32", (300, 400))
    cube = np.arange(24).reshape(2, 3, 4)
    arrays = {"large": large, "fortran": large.T, "permuted": cube.transpose(1, 0, 2)}
    arrays |= {"big": RAMP.astype(">f8"), "flags": RAMP > 5, "none": RAMP[:0], "one": np.array(1j)}
    arrays |= {"names": np.array([["é", "bc"], ["", "d"]]).T, "codes": np.array([b"a", b"\xff"])}
    blobs = {"bytes": b"\0\x7f\x80\xff", "buffer": bytearray(b"\xc3a"), "empty": b""}
    name = save(nxa, form(arrays | blobs, protocol))
    expected = arrays | {key: np.frombuffer(blob, "u1") for key, blob in blobs.items()}
    assert_same(arrays_in(nxa, name), expected)
    both_ways = nxa.array(f"{name}:large", pipeline="x[::-7, 3] - x[::7, 5]")
    np.testing.assert_equal(both_ways, large[::-7, 3] - large[::7, 5])


def test_python_2_wrote_its_own_strings_and_ordered_dicts(nxa):
    start = b"\x80\2ccollections\nOrderedDict\n](](U\1w"
    storage = b"(U\7storagectorch.cuda\nFloatStorage\nU\00277U\3cpuI24\n(U\1vK\6K\x12ttQ"
    rebuild = b"ctorch._utils\n_rebuild_tensor\n(" + storage + b"K\1\x8a\1\2\x85K\3\x85tR"
    data = start + rebuild + b"e](U\4noteU\2hiee\x85R."
    name = save(nxa, legacy_start(data, ["77"]) + struct.pack("<q", 24) + RAMP.tobytes())
    assert nxa.array(f"{name}:w").tolist() == [7, 10]
    assert nxa.info(name)["attributes"] == {"note": "hi"}


@each_form
def test_a_pickle_is_never_run_and_what_is_not_read_is_listed(nxa, form):
    ramp = tensor(RAMP)
    flagged = view(Storage(RAMP.astype("c8").ravel()), 0, (3,), (1,), {"conj": True})
    unread = {
        "command": (Call("os.mkdir", (str(nxa.folder / "ran"),)), "os.mkdir"),
        "holder": (Call("data.Batch", state={"x": ramp}), "data.Batch"),
        "sparse": (Call("torch._utils._rebuild_sparse_tensor", (None, (ramp,))), "sparse"),
        "quantised": (Call("torch._utils._rebuild_qtensor", ramp.arguments), "quantised"),
        "conjugate": (flagged, "conjugated"),
        "fnuz": (tensor(np.ones(2, ml_dtypes.float8_e4m3fnuz)), "--dtype uint8"),
        "objects": (np.array([None]), "Python objects"),
        "records": (np.zeros(2, "u1,u1"), "records"),
    }
    name = save(nxa, form({"w": ramp} | {key: value for key, (value, _) in unread.items()}))
    reasons = unread_in(nxa, name)
    assert reasons.keys() == unread.keys()
    for key, (_, word) in unread.items():
        assert word in reasons[key]
        assert word in nxa.error("show", f"{name}:{key}")
    assert "--allow-loss" in nxa.error("convert", name, "a.npz")
    assert_same(arrays_in(nxa, name, "--allow-loss"), {"w": RAMP})
    assert nxa.array(f"{name}:fnuz", "--dtype=uint8").tolist() == [0x40, 0x40]
    # Only what may hold numbers keeps two files from being called equal.
    nxa("diff", name, name, "--include=w", "--include=command")
    assert "holder" in nxa.error("diff", name, name, "--include=w", "--include=holder")
    assert not (nxa.folder / "ran").exists()


def test_weights_are_decoded_by_their_scales(nxa):
    weights = np.array([[1, 2], [3, 4]], ml_dtypes.float8_e4m3fn)
    scales = np.array([0.5, 8], ml_dtypes.float8_e8m0fnu)
    name = save(nxa, as_zip({"w": tensor(weights), "w_scale": tensor(scales)}))
    assert nxa.array(f"{name}:w", pipeline="x + 0").tolist() == [[0.5, 1], [24, 32]]
    assert nxa.array(f"{name}:w_scale", "--dtype=uint8").tolist() == [126, 130]


def test_a_tensor_that_is_a_key_is_read_too(nxa):
    name = save(nxa, as_zip({"state": {"a": 1, tensor(RAMP): {"mean": tensor(RAMP[0])}}}))
    assert_same(arrays_in(nxa, name), {"state/#1.key": RAMP, "state/#1/mean": RAMP[0]})


def test_a_module_has_the_names_of_its_state_dict(nxa):
    weight = tensor(RAMP)
    inner = module({"weight": weight, "bias": None}, flat=[weight], mask=tensor(RAMP[0]), size=6)
    net = module(modules={"0": inner, "tied": inner}, names=["cat"], logger=Call("logs.Logger"))
    inner.state["hook"] = Call("hooks.Hook", state={"owner": net})
    name = save(nxa, as_zip({"net": net}))
    expected = {"net/0.weight": RAMP, "net/0.mask": RAMP[0], "net/tied.weight": RAMP}
    assert_same(arrays_in(nxa, name), expected)
    assert nxa.info(f"{name}:net")["attributes"] == {"training": False, "names": ["cat"]}


def test_archives_may_be_big_endian_deflated_or_without_checksums(nxa):
    storage = Storage(RAMP.astype(">f4").ravel())
    members = members_of({"a": view(storage, 0, (6, 4), (1, 6)), "b": storage, "n": RAMP})
    members = {"byteorder": b"big", **members}
    unchecked = archive(members)
    for content in members.values():
        unchecked = unchecked.replace(struct.pack("<I", zipfile.crc32(content)), bytes(4))
    for content in (archive(members), archive(members, zipfile.ZIP_DEFLATED), unchecked):
        name = save(nxa, content, "a.anything")
        assert_same(arrays_in(nxa, name), {"a": RAMP.T, "b": RAMP.ravel(), "n": RAMP})
        nxa("verify", name)


def test_an_npz_file_may_have_a_pickle_among_its_members(nxa):
    np.savez(nxa.folder / "a.npz", w=RAMP)
    with zipfile.ZipFile(nxa.folder / "a.npz", "a") as file:
        file.writestr("notes/data.pkl", pickle.dumps([1]))
    np.testing.assert_equal(nxa.array("a.npz:w"), RAMP)


def test_a_changed_byte_is_noticed(nxa):
    whole = as_zip({"w": tensor(RAMP), "note": "words"})
    for old, new in ((RAMP[1].tobytes(), RAMP[0].tobytes()), (b"words", b"wards")):
        name = save(nxa, whole.replace(old, new))
        assert "CRC" in nxa.error("convert", name, "a.safetensors")
        nxa("verify", name, status=1)


@each_form
def test_a_view_past_its_storage_and_a_name_for_two_are_refused(nxa, form):
    storage = Storage(RAMP.ravel())
    faults = {
        "a.pt:w: it needs 100 bytes": {"w": view(storage, 1, (24,), (1,)), "next": tensor(RAMP)},
        "a.pt:w: ": {"w": view(storage, 5, (2,), (-1,))},
        "named 'a/b'": {"a/b": tensor(RAMP), "a": {"b": tensor(RAMP)}},
        "named '1'": {1: 0, "1": 0},
    }
    for message, content in faults.items():
        assert message in nxa.error("info", save(nxa, form(content)))


def test_a_missing_or_short_storage_is_named(nxa):
    members = members_of({"w": tensor(RAMP)})
    assert "'0' is cut off" in nxa.error("info", save(nxa, archive(members | {"data/0": b"1"})))
    del members["data/0"]
    assert "'0' is missing" in nxa.error("info", save(nxa, archive(members)))
    miscounted = as_legacy(tensor(RAMP)).replace(struct.pack("<q", 24), struct.pack("<q", 23))
    assert "has 23 elements" in nxa.error("show", save(nxa, miscounted))


def test_damaged_pickles_are_errors(nxa):
    faults = [b"", b".", b"t.", b"h\5.", b"Nr\xff\xff\xff\x7f.", b"N(.", b"}(Nu.", b"NNa."]
    faults += [b"\x8e" + b"\xff" * 8, b"X\xff\xff\xff\x7fa.", b"\x80\6N.", b"NNb.", b"NQ.", b"\xff"]
    for data in faults:
        name = save(nxa, archive({"data.pkl": b"\x80\2" + data}))
        assert "a.pt: " in nxa.error("info", name), data


def test_cycles_and_deep_nesting_are_listed(nxa):
    content = {"w": tensor(RAMP), "loop": []}
    content["loop"] += [content, content["loop"]]
    assert unread_in(nxa, save(nxa, as_zip(content))).keys() == {"loop/0", "loop/1"}
    deep = b"\x80\2" + b"]" * 100_000 + b"a" * 99_999 + b"."
    (reason,) = unread_in(nxa, save(nxa, archive({"data.pkl": deep}))).values()
    assert "limit of 60" in reason


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("leaf", [1, "x" * 5000, tensor(RAMP)], ids=["number", "text", "tensor"])
def test_exponential_sharing_is_refused(nxa, leaf):
    for _ in range(50):
        leaf = [leaf, leaf]
    assert "shares objects" in capped(nxa, "info", save(nxa, as_zip(leaf)), status=2)


@each_form
def test_thousands_of_tensors_and_long_lists(nxa, form):
    content = {f"layers.{n}.weight": tensor(np.array([n, 1])) for n in range(3000)}
    losses = np.random.default_rng(0).random(50_000).tolist()
    nxa("convert", save(nxa, form(content | {"losses": losses})), "a.safetensors", "--strict")
    got = load_file(nxa.folder / "a.safetensors")
    assert {name: int(pair[0]) for name, pair in got.items()} == dict(
        zip(content, range(3000), strict=True)
    )
    assert json.loads(nxa.info("a.safetensors")["attributes"]["losses"]) == losses


def test_the_manuals_examples(nxa):
    content = {"state_dict": {"head.weight": tensor(RAMP)}, "optimizer": [tensor(RAMP)], "epoch": 3}
    save(nxa, as_zip(content), "last.ckpt")
    nxa.run_examples("nxa-formats.7.md", "PYTORCH")
    assert_same(load_file(nxa.folder / "model.safetensors"), {"head.weight": RAMP})


def test_bin_is_still_raw_where_it_is_no_checkpoint(nxa):
    nxa("run", "arange(3) | cast(u8)", "-o", "a.bin")
    assert (nxa.folder / "a.bin").read_bytes() == b"\0\1\2"
    assert "--dtype" in nxa.error("show", "a.bin")
    assert "does not write it" in nxa.error("run", "arange(3)", "-o", "a.pt")
    assert "numpy.save" in nxa.error("show", save(nxa, pickle.dumps([1])))


# A model's folder.

INDEX = "pytorch_model.bin.index.json"
SHARDS = {
    f"pytorch_model-{n + 1:05}-of-00012.bin": {f"{c}.{n}": RAMP + n for c in "ab"}
    for n in range(12)
}
WEIGHTS = {name: array for arrays in SHARDS.values() for name, array in arrays.items()}


def state_dict(arrays):
    return as_zip({name: tensor(array) for name, array in arrays.items()})


def sharded_model(nxa):
    for name, arrays in SHARDS.items():
        save(nxa, state_dict(arrays), f"m/{name}")
    places = {tensor: name for name, arrays in SHARDS.items() for tensor in arrays}
    index = {"metadata": {"total_size": 1}, "weight_map": places}
    (nxa.folder / "m" / INDEX).write_text(json.dumps(index))
    (nxa.folder / "m/config.json").write_text('{"torch_dtype": "float32"}')


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_a_folder_of_shards_comes_out_as_safetensors(nxa):
    sharded_model(nxa)
    for source in ("m", f"m/{INDEX}"):
        assert_same(arrays_in(nxa, source), WEIGHTS)
    nxa("convert", "m", "out", "-e", "cast(f16)", "--strict")
    out = nxa.folder / "out"
    shards = {name[8:-4] + ".safetensors": arrays for name, arrays in SHARDS.items()}
    assert files_in(out) == {*shards, "config.json", "model.safetensors.index.json"}
    assert json.loads((out / "model.safetensors.index.json").read_text()) == {
        "metadata": {"total_size": 48 * len(WEIGHTS)},
        "weight_map": {tensor: name for name, arrays in shards.items() for tensor in arrays},
    }
    for name, arrays in shards.items():
        assert_same(load_file(out / name), {key: a.astype("f2") for key, a in arrays.items()})
        assert safetensors.safe_open(out / name, "np").metadata() == {"format": "pt"}
    assert (out / "config.json").read_text() == '{"torch_dtype": "float16"}'
    nxa("diff", "m", "out")
    nxa("verify", "m")


def test_a_pipeline_of_pickles_is_converted_in_place(nxa):
    weights = {
        "text/pytorch_model.bin": "text/model.safetensors",
        "unet/diffusion_pytorch_model.bin": "unet/diffusion_pytorch_model.safetensors",
        "lora/adapter_model.bin": "lora/adapter_model.safetensors",
    }
    kept = {"model_index.json", "text/training_args.bin", "text/optimizer.pt"}
    for name in [*weights, *kept]:
        save(nxa, state_dict({"w": RAMP}), f"m/{name}")
    nxa("convert", "m", "m", "-O", "--strict")
    assert files_in(nxa.folder / "m") == {*weights.values(), *kept}
    assert_same(arrays_in(nxa, "m"), {f"{part}/w": RAMP for part in ("text", "unet", "lora")})


def test_safetensors_win_over_a_pickle_beside_them(nxa):
    sharded_model(nxa)
    save_file({"w": RAMP}, nxa.folder / "m/model.safetensors")
    assert b"stale" in nxa("convert", "m", "out").stderr
    assert files_in(nxa.folder / "out") == {"model.safetensors", "config.json"}
    assert_same(arrays_in(nxa, "out"), {"w": RAMP})


def test_a_snapshot_of_symlinks_is_read(nxa):
    sharded_model(nxa)
    (nxa.folder / "snapshot").mkdir()
    for name in os.listdir(nxa.folder / "m"):
        (nxa.folder / "snapshot" / name).symlink_to(f"../m/{name}")
    nxa("convert", "snapshot", "out")
    assert_same(arrays_in(nxa, "out"), WEIGHTS)


def test_a_part_of_a_model_does_not_pass_for_it(nxa):
    sharded_model(nxa)
    first, second = list(SHARDS)[:2]
    assert "one shard of several" in nxa.error("convert", f"m/{first}", "out/")
    faults = {
        "no such tensor": state_dict({"a.1": RAMP}),
        "git lfs pull": b"version https://git-lfs.github.com/spec/v1\n",
        "cut off": state_dict(SHARDS[second])[:-30],
        "no file of named arrays": bytes(100),
    }
    for message, content in faults.items():
        save(nxa, content, f"m/{second}")
        said = nxa.error("convert", "m", "out")
        assert (message in said, second in said) == (True, True), said
    (nxa.folder / "m" / second).unlink()
    assert "is missing" in nxa.error("convert", "m", "out")
    np.testing.assert_equal(nxa.array("m:a.0"), RAMP)
