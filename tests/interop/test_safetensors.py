"""The safetensors format against its reference library."""

import json
import os
import shutil

import ml_dtypes
import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save, save_file

CODES = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8"]
RAMP = np.arange(6, dtype="f4").reshape(2, 3)
MODEL = {f"layers.{n}.weight": np.full((10, 25), n, "f4") for n in range(5)} | {
    "steps": np.arange(400),
    "mask": np.array([True, False, True]),
}
INDEX = "model.safetensors.index.json"


def framed(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def entry(dtype, shape, start, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}


def header_of(path):
    content = path.read_bytes()
    return json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])


def write_checkpoint(folder):
    folder.mkdir()
    shards = {name: f"part{n % 3}.safetensors" for n, name in enumerate(MODEL)}
    for shard in set(shards.values()):
        tensors = {name: MODEL[name] for name in MODEL if shards[name] == shard}
        save_file(tensors, folder / shard, {"format": "pt"})
    (folder / INDEX).write_text(json.dumps({"metadata": {"total_size": 1}, "weight_map": shards}))
    (folder / "config.json").write_text("{}")


def test_tensors_are_read_and_written_as_the_library_does(nxa):
    tensors = {code: RAMP.astype(code) for code in CODES} | {
        "scalar": np.array(7.5),
        "empty": np.zeros((0, 3), "f2"),
        'é "quoted"\n/nested': RAMP,
    }
    save_file(tensors, nxa.folder / "in.safetensors", {"format": "pt", "note": "ünï"})
    assert nxa.info("in.safetensors")["attributes"] == {"format": "pt", "note": "ünï"}
    for name, tensor in tensors.items():
        np.testing.assert_array_equal(nxa.array(f"in.safetensors:{name}"), tensor, strict=True)

    nxa("convert", "in.safetensors", "out.safetensors", "--strict")
    np.testing.assert_equal(load_file(nxa.folder / "out.safetensors"), tensors)
    header = header_of(nxa.folder / "out.safetensors")
    assert header.pop("__metadata__") == {"format": "pt", "note": "ünï"}
    for name, stored in header.items():
        assert stored["data_offsets"][0] % tensors[name].itemsize == 0


@pytest.mark.parametrize("output", ["out.safetensors", "-"])
def test_small_tensors_keep_their_bytes_among_large_and_empty_ones(nxa, output):
    """They are read and written many at a time, here in another order than the input's."""
    random = np.random.default_rng(0)
    header, data = {}, b""
    for number in random.permutation(600):
        dtype, width = [("U8", 1), ("I16", 2), ("F64", 8)][number % 3]
        count = int(random.choice([0, 1, *[300] * 10, *[1000] * 5, 9000, 40_000]))
        header[f"t{number}"] = entry(dtype, [count], len(data), len(data) + count * width)
        data += random.bytes(count * width)
    content = framed(header, data)
    for _ in range(2):
        (nxa.folder / "in.safetensors").write_bytes(content)
        done = nxa("convert", "in.safetensors", output, "--to", "safetensors", "-O")
        written = done.stdout if output == "-" else (nxa.folder / output).read_bytes()
        assert dict(safetensors.deserialize(written)) == dict(safetensors.deserialize(content))
        content = written


def test_metadata_that_is_not_text_keeps_its_spelling(nxa):
    metadata = b'{"n": 1.10, "o": {"z": [NaN, 1e2], "a": null}}'
    tensor = b'{"more": [[1]], "dtype": "U8", "shape": [], "data_offsets": [0, 1]}'
    header = b'{"__metadata__": %b, "a": %b}' % (metadata, tensor)
    (nxa.folder / "a.safetensors").write_bytes(framed(header, b"1"))
    expected = {"n": "1.10", "o": '{"z": [NaN, 1e2], "a": null}'}
    assert nxa.info("a.safetensors")["attributes"] == expected


def test_a_stream_has_the_librarys_bytes(nxa):
    tensors = {"a": RAMP, "b": RAMP + 1}
    content = save(tensors, {"format": "pt"})
    assert nxa("convert", "-", "-", "--to", "safetensors", stdin=content).stdout == content


@pytest.mark.parametrize(
    ("dtype", "stored", "data"),
    [
        ("bfloat16", "BF16", np.array([1, -2, 0, 6], ml_dtypes.bfloat16).tobytes()),
        ("float8_e4m3fn", "F8_E4M3", np.array([1, -2, 0, 6], ml_dtypes.float8_e4m3fn).tobytes()),
        ("float8_e5m2", "F8_E5M2", np.array([1, -2, 0, 6], ml_dtypes.float8_e5m2).tobytes()),
        ("float4_e2m1fn", "F4", b"\xc2\x70"),
        ("int4", "I8", b"\x01\xfe\x00\x06"),
        ("bit", "BOOL", b"\x01\x01\x00\x01"),
    ],
)
def test_narrow_dtypes_are_stored_as_other_readers_expect(nxa, dtype, stored, data):
    np.save(nxa.folder / "in.npy", np.array([1, -2, 0, 6]))
    nxa("run", f"cast({dtype})", "in.npy", "-o", "a.safetensors:w")
    content = (nxa.folder / "a.safetensors").read_bytes()
    assert safetensors.deserialize(content) == [
        ("w", {"dtype": stored, "shape": [4], "data": data})
    ]
    report = nxa.info("a.safetensors")
    assert (report["arrays"][0]["dtype"], report["attributes"]) == (dtype, {})


def test_a_stale_note_of_a_dtype_never_changes_values(nxa):
    path, note = nxa.folder / "a.safetensors", {"nxa:dtype:w": "int4"}
    save_file({"w": np.array([1, 100], "i1")}, path, note)
    assert "larger values" in nxa.error("show", path)
    save_file({"w": np.array([1, 100], "i2")}, path, note)
    assert nxa.array(path).tolist() == [1, 100]


def test_what_it_cannot_hold_is_refused(nxa):
    assert "odd" in nxa.error("run", "ones(3, dtype=float4_e2m1fn)", "-o", "a.safetensors")
    assert "metadata" in nxa.error("run", "ones(3)", "-o", "a.safetensors:__metadata__")
    assert "UTF-8" in nxa.error("run", "ones(3)", "-o", os.fsdecode(b"a.safetensors:\xff"))
    assert os.listdir(nxa.folder) == []


def test_unknown_types_are_listed_and_survive_adding(nxa):
    path = nxa.folder / "a.safetensors"
    header = {"__metadata__": {"k": "v"}, "/s": entry("F8_E5M2FNUZ", [2], 0, 2)}
    path.write_bytes(framed(header, b"\x7f\x80"))
    nxa("run", "arange(3)", "-o", f"{path}:new")
    assert "F8_E5M2FNUZ" in nxa.info(path)["unsupported"][0]["reason"]
    assert "F8_E5M2FNUZ" in nxa.error("convert", path, "b.safetensors")
    assert nxa.text("show", f"{path}:s", "--dtype", "uint8") == "[127, 128]\n"
    tensors = dict(safetensors.deserialize(path.read_bytes()))
    assert (tensors["/s"]["data"], tensors["new"]["data"]) == (b"\x7f\x80", np.arange(3).tobytes())
    assert header_of(path)["__metadata__"] == {"k": "v"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (framed({"a": entry("U8", [2], 0, 2)}, b"1"), "cut off"),
        (framed({"a": entry("U8", [2], 0, 2)}, b"123"), "follow the last"),
        (framed({"a": entry("U8", [2], 1, 3)}, b"123"), "starts at byte 1"),
        (framed({"a": entry("U8", [2], 0, 2), "b": entry("U8", [2], 1, 3)}, b"123"), "starts at"),
        (framed({"a": entry("U8", [1], 0, 1), "/a": entry("U8", [1], 1, 2)}, b"12"), "two of"),
        (framed({"a": entry("F32", [2], 0, 2)}, b"12"), "do not fit"),
        (framed({"a": entry("F4", [3], 0, 1)}, b"1"), "do not fit"),
        (framed({"a": entry("U8", [-2], 0, 2)}, b"12"), "negative"),
        (framed({"a": entry("U8", [2.5], 0, 2)}, b"12"), "integer"),
        (framed({"a": {"dtype": "U8", "shape": []}}), "data_offsets"),
        (framed(b'{"a":'), "invalid"),
        (b"\xff" * 8 + b"{}", "cut off"),
    ],
    ids=range(12),
)
def test_damage_is_reported(nxa, content, message):
    (nxa.folder / "a.safetensors").write_bytes(content)
    assert message in nxa.error("info", "a.safetensors")
    nxa("verify", "a.safetensors", status=1)


def test_headers_past_the_limits_are_refused(nxa):
    path = nxa.folder / "a.safetensors"
    path.write_bytes(framed(b'{"a":' + b"[" * 100_000))
    assert "limit of 64" in nxa.error("info", path)
    path.write_bytes((100_000_001).to_bytes(8, "little") + b"{}")
    os.truncate(path, 200_000_000)
    assert "limit of 100000000" in nxa.error("info", path)


@pytest.mark.parametrize("source", ["model", "model/", f"model/{INDEX}"])
def test_a_checkpoint_reads_as_one_file(nxa, source):
    write_checkpoint(nxa.folder / "model")
    np.testing.assert_array_equal(nxa.array(f"{source}:steps"), MODEL["steps"])
    nxa("convert", source, "one.safetensors", "--strict")
    np.testing.assert_equal(load_file(nxa.folder / "one.safetensors"), MODEL)
    assert header_of(nxa.folder / "one.safetensors")["__metadata__"] == {"format": "pt"}


def test_a_folder_without_an_index_must_hold_one_file(nxa):
    write_checkpoint(nxa.folder / "model")
    (nxa.folder / "model" / INDEX).unlink()
    assert "part0.safetensors, part1" in nxa.error("info", "model")
    for shard in ("part1", "part2"):
        (nxa.folder / "model" / f"{shard}.safetensors").unlink()
    assert len(nxa.info("model")["arrays"]) == 3


def test_an_index_and_its_shards_must_agree(nxa):
    folder = nxa.folder / "model"
    write_checkpoint(folder)
    shards = json.loads((folder / INDEX).read_text())["weight_map"]
    (folder / INDEX).write_text(json.dumps({"weight_map": shards | {"x": "part0.safetensors"}}))
    assert "no such tensor" in nxa.error("info", folder)
    del shards["mask"]
    (folder / INDEX).write_text(json.dumps({"weight_map": shards}))
    nxa("convert", folder, "a.safetensors", "--strict")
    np.testing.assert_equal(load_file(nxa.folder / "a.safetensors"), MODEL)
    np.testing.assert_equal(nxa.array(f"{folder}:mask"), MODEL["mask"])
    (folder / "part1.safetensors").unlink()
    assert "part1.safetensors' is missing" in nxa.error("info", folder)


def test_shards_stay_under_the_folder_unless_allowed(nxa):
    folder, outside = nxa.folder / "model", nxa.folder / "outside.safetensors"
    folder.mkdir()
    save_file({"w": RAMP}, outside)
    (folder / "link.safetensors").symlink_to(outside)
    for shard in ("../outside.safetensors", str(outside), "link.safetensors"):
        (folder / INDEX).write_text(json.dumps({"weight_map": {"w": shard}}))
        assert "--allow-external" in nxa.error("show", folder)
        np.testing.assert_array_equal(nxa.array(folder, "--allow-external"), RAMP)


def test_a_snapshot_in_hugging_faces_cache_is_read(nxa):
    write_checkpoint(nxa.folder / "blobs")
    (nxa.folder / "snapshot").mkdir()
    for n, path in enumerate(list((nxa.folder / "blobs").iterdir())):
        (nxa.folder / "snapshot" / path.name).symlink_to(path.rename(path.with_name(f"blob{n}")))
    assert len(nxa.info("snapshot")["arrays"]) == len(MODEL)


def test_shards_are_written_with_their_index(nxa):
    write_checkpoint(nxa.folder / "model")
    sharded = ["--to", "safetensors", "--shard-size"]
    nxa("convert", "model", "out/", *sharded, "2000")
    index = json.loads((nxa.folder / "out" / INDEX).read_text())
    names = [f"model-0000{n}-of-00004.safetensors" for n in (1, 2, 3, 4)]
    assert sorted(os.listdir(nxa.folder / "out")) == ["config.json", *names, INDEX]
    assert index["metadata"]["total_size"] == sum(tensor.nbytes for tensor in MODEL.values())
    shards = {name: load_file(nxa.folder / "out" / name) for name in names}
    np.testing.assert_equal({t: shards[s][t] for t, s in index["weight_map"].items()}, MODEL)
    for name, tensors in shards.items():
        assert len(tensors) == 1 or sum(tensor.nbytes for tensor in tensors.values()) <= 2000
        assert header_of(nxa.folder / "out" / name)["__metadata__"] == {"format": "pt"}

    assert "-O" in nxa.error("convert", "out", "out", *sharded, "1M")
    nxa("convert", "out", "out", *sharded, "1M", "-O")
    np.testing.assert_equal(load_file(nxa.folder / "out/model-00001-of-00001.safetensors"), MODEL)
    assert len(os.listdir(nxa.folder / "out")) == 3
    assert sorted(os.listdir(nxa.folder)) == ["model", "out"]


def test_a_folder_is_neither_replaced_by_a_file_nor_added_to(nxa):
    write_checkpoint(nxa.folder / "model")
    shutil.copytree(nxa.folder / "model", nxa.folder / "before")
    for output, *flags in (["model"], ["model:extra"]):
        nxa.error("convert", "before", output, "--to", "safetensors", "-O", *flags)
    for path in (nxa.folder / "before").iterdir():
        assert (nxa.folder / "model" / path.name).read_bytes() == path.read_bytes()
    assert sorted(os.listdir(nxa.folder)) == ["before", "model"]
