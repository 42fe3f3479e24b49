"""Past 2^32 elements or bytes, in sparse files. NXA_HEAVY_TESTS=1 adds tests that fill 4 GiB."""

import io
import json
import os
import shutil
import struct
import subprocess
import zipfile

import h5py
import numpy as np
import pytest
import zarr

EDGE = 2**32
COUNT = EDGE + 4096
MARKS = {5: 1, 2**31: 2, EDGE - 1: 3, EDGE: 4, EDGE + 5: 5, COUNT - 1: 6}
AROUND = f"cat(x[5:6], x[{2**31}:{2**31 + 1}], x[{EDGE - 1}:{EDGE + 6}], x[-1:])"
EXPECTED = [1, 2, 3, 4, 0, 0, 0, 0, 5, 6]

heavy = pytest.mark.skipif(not os.environ.get("NXA_HEAVY_TESTS"), reason="it takes long")


@pytest.fixture(autouse=True)
def tidy(tmp_path):
    yield
    shutil.rmtree(tmp_path)


def put_elements(file):
    start = file.tell()
    for index, value in MARKS.items():
        file.seek(start + index)
        file.write(bytes([value]))


def npy_header():
    header = io.BytesIO()
    description = {"descr": "|u1", "fortran_order": False, "shape": (COUNT,)}
    np.lib.format.write_array_header_1_0(header, description)
    return header.getvalue()


def save_flat(path, header):
    with path.open("wb") as file:
        file.write(header)
        put_elements(file)


def save_safetensors(path):
    entries = {
        "a": {"dtype": "U8", "shape": [COUNT - 1], "data_offsets": [0, COUNT - 1]},
        "after": {"dtype": "U8", "shape": [1], "data_offsets": [COUNT - 1, COUNT]},
    }
    header = json.dumps(entries).encode()
    save_flat(path, struct.pack("<Q", len(header)) + header)


def save_npz(path):
    """The large member's CRC is wrong, which a small slice does not notice."""
    with path.open("w+b") as file, zipfile.ZipFile(file, "w") as archive:
        member = zipfile.ZipInfo("a.npy")
        member.file_size = member.compress_size = len(npy_header()) + COUNT
        member.CRC = member.header_offset = 0
        file.write(member.FileHeader(zip64=True) + npy_header())
        put_elements(file)
        archive.filelist.append(member)
        archive.start_dir = file.tell()
        with archive.open("after.npy", "w") as after:
            np.save(after, np.array([6], "u1"))


def save_hdf5(path, **storage):
    with h5py.File(path, "w", libver=("earliest", "v110")) as file:
        dataset = file.create_dataset("a", (COUNT,), "u1", **storage)
        for index, value in MARKS.items():
            dataset[index] = value
        file["after"] = np.array([6], "u1")


def save_zarr(path, **storage):
    array = zarr.create_array(path, shape=(COUNT,), dtype="u1", **storage)
    for index, value in MARKS.items():
        array[index] = value


def save_shard(path):
    """One shard, whose inner chunks lie where their elements would."""
    zarr.create_array(
        path, shape=(COUNT,), dtype="u1", chunks=(2**20,), shards=(EDGE + 2**20,), compressors=None
    )
    metadata = json.loads((path / "zarr.json").read_text())
    del metadata["codecs"][0]["configuration"]["index_codecs"][1:]
    (path / "zarr.json").write_text(json.dumps(metadata))
    (path / "c").mkdir()
    with (path / "c/0").open("wb") as file:
        put_elements(file)
        file.seek(EDGE + 2**20)
        file.write(np.array([(at, 2**20) for at in range(0, COUNT, 2**20)], "<u8").tobytes())


SAVERS = {
    "a.npy": lambda path: save_flat(path, npy_header()),
    "a.raw --dtype=u8": lambda path: save_flat(path, b""),
    "a.npz:a": save_npz,
    "contiguous.h5:a": lambda path: save_hdf5(path, fill_time="never"),
    "chunks.h5:a": lambda path: save_hdf5(path, chunks=(4096,)),
    "elements.h5:a": lambda path: save_hdf5(path, chunks=(1,)),
    "chunks.zarr": lambda path: save_zarr(path, chunks=(4096,)),
    "shard.zarr": save_shard,
}


@pytest.mark.parametrize("source", SAVERS)
def test_elements_past_the_edge_are_read(nxa, source):
    name, *flags = source.split()
    path = name.removesuffix(":a")
    SAVERS[source](nxa.folder / path)
    assert nxa.array(name, *flags, pipeline=AROUND).tolist() == EXPECTED
    assert nxa.array(name, *flags, pipeline=f"flip(0) | x[::{COUNT - 6}]").tolist() == [6, 1]
    assert nxa.array(name, *flags, pipeline=f"take([{EDGE + 5}, 5])").tolist() == [5, 1]
    if name != path:
        assert nxa.array(f"{path}:after").tolist() == [6]


def test_a_tensor_lies_past_the_edge(nxa):
    save_safetensors(nxa.folder / "a.safetensors")
    assert nxa.array("a.safetensors:a", pipeline=AROUND).tolist() == [*EXPECTED[:-1], 0]
    assert nxa.array("a.safetensors:after").tolist() == [6]


def test_packed_elements_past_the_edge_are_read(nxa):
    save_flat(nxa.folder / "a.raw", b"")
    bits = nxa.array("a.raw", "--dtype=bit", pipeline=f"x[{8 * (EDGE + 5)}:][:3]")
    assert bits.tolist() == [True, False, True]


def test_hdf5_is_added_to_past_the_edge(nxa):
    save_hdf5(nxa.folder / "a.h5", fill_time="never")
    nxa("run", "arange(9)", "-o", "a.h5:plain", "--in-place")
    nxa("run", "arange(9)", "-o", "a.h5:packed", "--in-place", "--compress=gzip")
    with h5py.File(nxa.folder / "a.h5") as file:
        assert file["plain"][:].tolist() == file["packed"][:].tolist() == list(range(9))
        assert file["a"][EDGE + 5] == 5


def test_a_view_past_the_edge_is_kept(nxa):
    nxa("run", f"arange(3) | broadcast({EDGE}, 3)", "--keep-layout", "-o", "a.nxa")
    assert nxa.array("a.nxa", pipeline=f"flatten | x[{2 * EDGE}:][:3]").tolist() == [2, 0, 1]


@heavy
@pytest.mark.parametrize("to", ["nxa", "npy"])
def test_a_stream_passes_the_edge(nxa, to):
    SAVERS["a.npy"](nxa.folder / "a.npy")
    script = f'"$0" run x a.npy --to {to} | "$0" run "[argmax(x), sum(x == 0)] | cast(i64)"'
    found = subprocess.check_output(["sh", "-c", script, nxa.binary], cwd=nxa.folder)
    assert json.loads(found) == [COUNT - 1, COUNT - len(MARKS)]


@heavy
@pytest.mark.parametrize(
    "output",
    [
        "b.npy",
        "b.nxa:a",
        "b.nxa:a --compress=none",
        "b.npz:a",
        "b.npz:a --compress=gzip:1",
        "b.h5:a",
        "b.h5:a --compress=zstd",
        "b.safetensors:a",
        "b.zarr:a",
        "b.zarr:a --chunks=-1",
    ],
)
def test_it_is_written(nxa, output):
    SAVERS["a.npy"](nxa.folder / "a.npy")
    name, *flags = output.split()
    nxa("run", "x", "a.npy", "-o", name, *flags)
    assert nxa.array(name, pipeline=AROUND).tolist() == EXPECTED
    if name == "b.npz:a":
        with zipfile.ZipFile(nxa.folder / "b.npz") as archive:
            assert archive.testzip() is None
            assert archive.getinfo("a.npy").file_size == len(npy_header()) + COUNT
