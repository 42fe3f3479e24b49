"""Past a limit, the refusal is quick and clear. What a small file claims costs nothing."""

import io
import json
import struct
import subprocess
import zipfile
import zlib
from pathlib import Path

import h5py
import numcodecs
import numpy as np
import pytest
from writes import NAMED

pytestmark = pytest.mark.usefixtures("unsanitized")

MIB = 1 << 20


def capped(nxa, *arguments, status=2, mebibytes=64, seconds=2):
    """All that a run says, which gets little memory and CPU time."""
    command = ["prlimit", f"--cpu={seconds}", f"--as={256 * MIB + mebibytes * MIB}"]
    command += ["time", "--quiet", "--format=%M", "--output=peak", nxa.binary, *map(str, arguments)]
    done = subprocess.run(command, cwd=nxa.folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr[:1000]
    assert int((nxa.folder / "peak").read_text()) < mebibytes * 1024
    assert "out of memory" not in done.stderr
    return done.stdout + done.stderr


def sparse(path: Path, head: bytes, size: int = 0, tail: bytes = b""):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(max(size, len(head)))
        file.seek(0, io.SEEK_END)
        file.write(tail)


def npy(shape, descr="'<f8'"):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + bytes(8)


def npy_file(*description):
    return lambda path: path.write_bytes(npy(*description))


def npz_file(shape):
    def save(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.npy", npy(shape))

    return save


def npz_with_huge_directory(path):
    size = 300 * MIB
    sparse(path, b"PK\3\4", size + 64, struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, size, 64, 0))


def tensors(shape, name="a", more=""):
    entry = json.dumps({"dtype": "F64", "shape": shape, "data_offsets": [0, 8]})
    header = f'{{"{name}": {entry}{more}}}'.encode()
    return lambda path: path.write_bytes(struct.pack("<Q", len(header)) + header + bytes(8))


def store(shape, chunks, **more):
    metadata = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": "uint8",
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default"},
        "fill_value": 7,
        "codecs": [{"name": "bytes"}],
        **more,
    }

    def save(path):
        path.mkdir(parents=True)
        (path / "zarr.json").write_text(json.dumps(metadata))

    return save


def shards(inner, inner_codecs=({"name": "bytes"},)):
    codecs = {"codecs": inner_codecs, "index_codecs": [{"name": "bytes"}]}
    return [{"name": "sharding_indexed", "configuration": {"chunk_shape": inner, **codecs}}]


def store_with_huge_metadata(path):
    path.mkdir()
    sparse(path / "zarr.json", b"{", 2**33)


def dataset(name="a", shape=(1,), **options):
    def save(path):
        with h5py.File(path, "w") as file:
            file.create_dataset(name, shape, "u1", fillvalue=7, **options)

    return save


def doubled_links(path):
    with h5py.File(path, "w") as file:
        group = file.create_group("g")
        for _ in range(60):
            group["b"] = group.create_group("a")
            group = group["a"]


def nested_virtual(path):
    with h5py.File(path, "w", libver=("earliest", "v110")) as file:
        file["0"] = [1]
        for depth in range(17):
            layout = h5py.VirtualLayout((1,), "i8")
            layout[:] = h5py.VirtualSource(".", str(depth), (1,))
            file.create_virtual_dataset(str(depth + 1), layout)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


DEEP = "g/" * 257 + "a"
PAST_LIMITS = {
    "rank.npy": (npy_file((1,) * 33), "32"),
    "rank.npz": (npz_file((1,) * 33), "32"),
    "rank.safetensors": (tensors([1] * 33), "32"),
    "rank.zarr": (store([1] * 33, [1] * 33), "32"),
    "elements.npy": (npy_file((2**27, 2**27)), "2^53"),
    "elements.safetensors": (tensors([2**40, 2**40]), "2^53"),
    "elements.zarr": (store([2**27, 2**27], [1, 1]), "2^53"),
    "elements.h5": (dataset(shape=(2**27, 2**27), chunks=(1, 1)), "2^53"),
    "header.npy": (lambda path: sparse(path, b"\x93NUMPY\2\0\0\0\0\x80", 2**32), "limit"),
    "header.npz": (npz_with_huge_directory, "limit of 256"),
    "header.safetensors": (
        lambda path: sparse(path, struct.pack("<Q", 2**33) + b"{", 2**34),
        "limit",
    ),
    "header.zarr": (store_with_huge_metadata, "limit of 100000000"),
    "member.npy": (npy_file((1,), f"[('{'n' * 1025}', '<f8')]"), "limit of 1024"),
    "nesting.npy": (npy_file((1,), "[" * 500_000), "limit of 64"),
    "nesting.safetensors": (tensors([1], more=', "b": ' + "[" * 1_000_000), "limit of 64"),
    "nesting.zarr": (store([1], [1], attributes={"a": nested(64)}), "limit of 64"),
    "groups.h5": (dataset("g/" + DEEP), "limit of 256"),
    "groups.zarr": (lambda path: store([1], [1])(path / DEEP), "limit of 256"),
    "groups.safetensors": (tensors([1], "g/" * 500_000 + "a"), "limit of 256"),
    "groups.npz": (lambda path: np.savez(path, **{DEEP: 1}), "limit of 256"),
    "virtual.h5": (nested_virtual, "over 16 deep"),
    "chunk.zarr": (store([2**40], [2**33 + 1]), "limit of 8"),
    "shard.zarr": (store([2**40], [2**25], codecs=shards([1])), "limit of 16777216"),
    # These pass no limit, but the file is too short for them.
    "claim.npy": (npy_file((2**50,)), "cut off"),
    "claim.npz": (npz_file((2**50,)), "needs"),
    "claim.safetensors": (tensors([2**50]), "bytes"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_a_file_past_a_limit_is_refused(nxa, name):
    save, reason = PAST_LIMITS[name]
    save(nxa.folder / name)
    said = capped(nxa, "convert", name, "out.zarr", "--include=*")
    assert reason in said, said[:1000]
    assert name in said or "out.zarr" in said


def test_json_of_too_many_values_is_refused(nxa):
    tensors([1], more=', "b": [' + "0," * 5_000_000 + "0]")(nxa.folder / "a.safetensors")
    assert "limit of 5000000" in capped(nxa, "info", "a.safetensors")


def test_links_that_multiply_a_groups_names_are_refused(nxa):
    doubled_links(nxa.folder / "a.h5")
    assert "more than 10000 names" in capped(nxa, "info", "a.h5", seconds=5)


def test_a_chain_of_links_is_followed_up_to_its_limit(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["0"] = 7
        for hops in range(41):
            file[str(hops + 1)] = h5py.SoftLink(f"/{hops}")
    assert capped(nxa, "show", "a.h5:40", status=0) == "7\n"
    assert "a loop of links" in capped(nxa, "show", "a.h5:41")


def test_a_raw_file_must_hold_its_shape(nxa):
    (nxa.folder / "a.raw").write_bytes(bytes(8))
    assert "it has 8 bytes" in capped(nxa, "stats", "a.raw", "--dtype=f64", f"--shape={2**50}")
    assert "2^53" in capped(nxa, "stats", "a.raw", "--dtype=f64", f"--shape={2**27},{2**27}")


def test_an_endless_row_of_csv_is_refused(nxa):
    sparse(nxa.folder / "a.csv", b"1," * 100_000, 2**36)
    assert "within 256" in capped(nxa, "info", "a.csv", mebibytes=320, seconds=10)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["(" * 60_000 + "1" + ")" * 60_000], "limit of 200"),
        (["--", "-" * 120_000 + "1"], "limit of 200"),
        (["arange(3)" + "|sin" * 10_001], "limit of 10000"),
        (["zeros(2**27, 2**27)"], "2^53"),
        ([f"zeros({'1, ' * 32}1)"], "32"),
        *((["arange(3)", "-o", f"a.{to}:{DEEP}"], "limit of 256") for to in NAMED),
        (["arange(3)", "-o", "a.npz:" + "n" * 65_532], "limit of 65531"),
        (["arange(3)", "-o", "a.nxa:" + "n" * 4097], "limit of 4096"),
        (["zeros(2**40)", "-o", "a.nxa", "--chunks", 2**30], "limit of 1"),
        (["zeros(2**40)", "-o", "a.nxa", "--chunks", 1], "limit of 134217728"),
        (["zeros(2**40)", "-o", "a.zarr", "--chunks", 2**33], "limit of 8"),
        (["zeros(2**40)", "-o", "a.h5", "--chunks", 2**30], "at most 3.9"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_command_past_a_limit_is_refused(nxa, arguments, reason):
    assert reason in capped(nxa, "run", *arguments)
    assert [path.name for path in nxa.folder.iterdir()] == ["peak"]


@pytest.mark.parametrize("suffix", NAMED)
def test_the_limits_themselves_are_allowed(nxa, suffix):
    name = DEEP.removeprefix("g/")
    nxa("run", f"ones({'1, ' * 31}2, dtype=u8)", "-o", f"a.{suffix}:{name}")
    (array,) = nxa.info(f"a.{suffix}")["arrays"]
    assert (array["name"], array["shape"]) == (name, [1] * 31 + [2])


VAST_AND_EMPTY = {
    "chunks.zarr": store([2**26, 2**27], [1, 1]),
    "chunk.zarr": store([2**26, 2**27], [2**16, 2**17]),
    "shard.zarr": store([2**26, 2**27], [2**26, 2**27], codecs=shards([2**14, 2**15])),
    "edge.zarr": store([3, 3], [2**16, 2**17]),
    "chunks.h5": dataset(shape=(2**26, 2**27), chunks=(1, 1)),
    "chunk.h5": dataset(shape=(2**26, 2**27), chunks=(2**15, 2**16), compression="gzip"),
    "edge.h5": dataset(shape=(3, 3), maxshape=(None, None), chunks=(2**15, 2**16)),
    "contiguous.h5": dataset(shape=(2**26, 2**27)),
}


@pytest.mark.parametrize("name", VAST_AND_EMPTY)
def test_a_vast_array_that_is_not_stored_takes_no_memory(nxa, name):
    VAST_AND_EMPTY[name](nxa.folder / name)
    assert "uint8" in capped(nxa, "info", name, status=0)
    assert capped(nxa, "run", "-q", "x[-2:, -2:] | sum", name, status=0) == "28\n"
    assert "[7, 7, 7" in capped(nxa, "show", "-q", name, status=0)


def test_so_it_is_with_an_array_datatype_or_netcdf_padding(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        rows = np.dtype([("id", "u1"), ("row", ">i2", (2, 3))])
        fill = np.array((9, [[1, 2, 3], [4, 5, 300]]), rows)
        file.create_dataset("a", (2**30,), rows, chunks=(2**27,), fillvalue=fill)
    said = capped(nxa, "run", "-q", "x[-2:, 1, ::2]", "a.h5:a/row", "--to=json", status=0)
    assert said == "[[4, 300], [4, 300]]\n"

    with h5py.File(nxa.folder / "a.nc", "w") as file:
        file.attrs["_NCProperties"] = "version=2"
        options = {"dtype": "u1", "maxshape": (None,), "chunks": (2**30,), "fillvalue": 7}
        time = file.create_dataset("time", (2**32 + 1,), **options)
        time.make_scale()
        file.create_dataset("short", (5,), **options).dims[0].attach_scale(time)
    assert capped(nxa, "run", "-q", f"x[::{2**31}]", "a.nc:short", status=0) == "[7, 7, 7]\n"


def typed_dataset(file, datatype, shape, chunks=None, layout=None):
    """For the datatypes that NumPy has no word for."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if chunks:
        properties.set_chunk(chunks)
        properties.set_deflate(1)
    if layout:
        properties.set_layout(layout)
    space = h5py.h5s.create_simple(shape, (h5py.h5s.UNLIMITED,) if chunks else None)
    return h5py.h5d.create(file.id, b"a", datatype, space, properties)


def twelve_bits():
    datatype = h5py.h5t.STD_I16BE.copy()
    datatype.set_precision(12)
    return datatype


def vast_array(base=h5py.h5t.IEEE_F64BE):
    return h5py.h5t.array_create(base, (2**14, 2**13))


def vast_compound():
    datatype = h5py.h5t.create(h5py.h5t.COMPOUND, 2**30)
    datatype.insert(b"id", 8, h5py.h5t.STD_U16BE)
    return datatype


@pytest.mark.parametrize("chunks", [None, (1,), (3,)], ids=str)
@pytest.mark.parametrize(
    ("datatype", "name", "pipeline"),
    [
        (vast_array(), "a", "x[:, -1, 5] | cast(u8)"),
        (vast_array(twelve_bits()), "a", "x[:, -1, 5]"),
        (vast_compound(), "a/id", "x"),
    ],
    ids=["array", "converted array", "compound"],
)
def test_a_vast_element_that_is_not_stored_takes_no_memory(nxa, datatype, name, pipeline, chunks):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        typed_dataset(file, datatype, (2,), chunks)
    assert capped(nxa, "run", "-q", pipeline, f"a.h5:{name}", status=0) == "[0, 0]\n"


def test_a_vast_element_that_the_library_would_make_room_for_is_refused(nxa):
    with h5py.File(nxa.folder / "virtual.h5", "w") as file:
        typed_dataset(file, vast_array(), (2,), layout=h5py.h5d.VIRTUAL)
    assert "limit of 16" in capped(nxa, "run", "x[0, 0, 0]", "virtual.h5:a")
    with h5py.File(nxa.folder / "tiny.h5", "w") as file:
        array = typed_dataset(file, vast_array(twelve_bits()), (2,), (1,))
        array.write_direct_chunk((0,), zlib.compress(b"abc"))
    assert "cannot hold one element" in capped(nxa, "run", "x[0, 0, 0]", "tiny.h5:a")

    path = nxa.folder / "misplaced.h5"
    with h5py.File(path, "w") as file:
        typed_dataset(file, vast_array(twelve_bits()), (2,))
    size = struct.pack("<Q", 2**29)
    path.write_bytes(path.read_bytes().replace(b"\xff" * 8 + size, struct.pack("<Q", 800) + size))
    assert "misplaced.h5" in capped(nxa, "run", "x[0, 0, 0]", "misplaced.h5:a")


def test_a_large_element_is_told_from_its_absent_neighbour(nxa):
    frame = np.arange(5 * MIB, dtype=">u4").reshape(5, -1)
    record = np.dtype([("id", ">u2"), ("frame", frame.dtype, frame.shape)])
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        array = file.create_dataset("a", (3,), record, chunks=(1,), compression="lzf")
        array[1] = np.array((300, frame), record)
    assert nxa.array("a.h5:a/id").tolist() == [0, 300, 0]
    assert nxa.array("a.h5:a/frame", pipeline="x[:, -1, 2]").tolist() == [0, frame[-1, 2], 0]


def test_a_vast_chunk_that_only_the_library_reads_takes_no_memory_either(nxa):
    with h5py.File(nxa.folder / "a.nc", "w") as file:
        typed_dataset(file, twelve_bits(), (2**30 - 1,), (2**30,))
        options = {"dtype": "u1", "chunks": (2**30,), "fillvalue": 7, "compression": "gzip"}
        layout = h5py.VirtualLayout((2**30,), "u1")
        layout[:] = h5py.VirtualSource(file.create_dataset("source", (2**30,), **options))
        file.create_virtual_dataset("virtual", layout)

        file.attrs["_NCProperties"] = "version=2"
        time = file.create_dataset("time", (2**30,), maxshape=(None,), **options)
        time.make_scale()
        short = file.create_dataset("short", (5,), maxshape=(None,), fill_time="never", **options)
        short.dims[0].attach_scale(time)
    for name, expected in {"a": "[0, 0]", "virtual": "[7, 7]", "short": "[7, 7]"}.items():
        assert capped(nxa, "run", "-q", "x[5:7]", f"a.nc:{name}", status=0) == expected + "\n"


def test_a_shard_that_is_decoded_whole_takes_memory_only_for_its_inner_chunks(nxa):
    size, chunk = 2**32, bytes(range(256)) * 1024
    first = size - len(chunk)
    shard = chunk + b"\xff" * 16 * (first // len(chunk)) + struct.pack("<2Q", 0, len(chunk))
    inner = shards([len(chunk)])
    stores = {
        "compressed": ([*inner, {"name": "numcodecs.zlib"}], zlib.compress(shard)),
        "nested": (shards([size], inner), shard + struct.pack("<2Q", 0, len(shard))),
    }
    for name, (codecs, stored) in stores.items():
        store([size], [size], codecs=codecs)(nxa.folder / name)
        (nxa.folder / name / "c").mkdir()
        (nxa.folder / name / "c/0").write_bytes(stored)
        said = capped(nxa, "run", "-q", f"x[{first - 2}:{first + 2}]", name, status=0)
        assert said == "[7, 7, 0, 1]\n"


def test_shards_within_shards_share_the_limit_of_inner_chunks(nxa):
    store([2**26], [2**26], codecs=shards([2**13], shards([1])))(nxa.folder / "a.zarr")
    assert "limit of 16777216" in capped(nxa, "run", "x[0]", "a.zarr")


TINY_CHUNKS = {
    "zstd": numcodecs.Zstd().encode(b"abc"),
    "numcodecs.zlib": zlib.compress(b"abc"),
    "numcodecs.lz4": struct.pack("<I", 2**31) + b"\x30abc",
}


@pytest.mark.parametrize("codec", TINY_CHUNKS)
def test_a_tiny_zarr_chunk_gets_no_room_for_its_claim(nxa, codec):
    store([2**31], [2**31], codecs=[{"name": "bytes"}, {"name": codec}])(nxa.folder / "a.zarr")
    (nxa.folder / "a.zarr/c").mkdir()
    (nxa.folder / "a.zarr/c/0").write_bytes(TINY_CHUNKS[codec])
    assert "the chunk is damaged" in capped(nxa, "run", "x[0]", "a.zarr")


@pytest.mark.parametrize(
    ("codec", "chunk"), [("gzip", zlib.compress(b"abc")), ("lzf", b"\2abc")], ids=["gzip", "lzf"]
)
def test_nor_does_a_tiny_hdf5_chunk(nxa, codec, chunk):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        array = file.create_dataset("a", (2**31,), "u1", chunks=(2**31,), compression=codec)
        array.id.write_direct_chunk((0,), chunk)
    assert "it holds 3 bytes" in capped(nxa, "run", "x[0]", "a.h5")


def test_nor_does_a_chunk_that_only_a_stronger_codec_could_have_made(nxa):
    noise = np.random.default_rng(0).bytes(100_000)
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        array = file.create_dataset("a", (2**31,), "u1", chunks=(2**31,), compression="gzip")
        array.id.write_direct_chunk((0,), zlib.compress(noise))
    assert "it holds 100000 bytes" in capped(nxa, "run", "x[0]", "a.h5")


@pytest.mark.parametrize("codec", ["gzip", "lzf"])
def test_each_codec_is_read_at_its_highest_ratio(nxa, codec):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file.create_dataset("a", data=np.ones(2**24, "u1"), chunks=(2**24,), compression=codec)
    assert nxa.text("run", "x[-1]", "a.h5") == "1\n"


@pytest.mark.parametrize("suffix", ["nxa", "zarr", "h5"])
def test_the_chunk_that_shrinks_most_is_read(nxa, suffix):
    flags = ["--chunks=-1", "--compress=zstd:3"]
    nxa("run", "ones(2**26, dtype=u8)", "-o", f"a.{suffix}", *flags)
    assert nxa.text("run", "x[-1]", f"a.{suffix}") == "1\n"


def test_a_large_chunk_is_told_from_its_absent_neighbour(nxa):
    size = 17 * MIB
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        options = {"chunks": (size // 2,), "fillvalue": 300, "compression": "lzf"}
        file.create_dataset("a", (size,), ">u2", **options)[0] = 5
    assert nxa.array("a.h5", pipeline=f"x[::{size // 2}]").tolist() == [5, 300]
    store([2 * size], [size])(nxa.folder / "a.zarr")
    (nxa.folder / "a.zarr/c").mkdir()
    sparse(nxa.folder / "a.zarr/c/0", b"\5", size)
    assert nxa.array("a.zarr", pipeline=f"x[::{size}]").tolist() == [5, 7]


def test_an_oversized_hdf5_attribute_is_left_out(nxa):
    with h5py.File(nxa.folder / "a.h5", "w", libver=("v108", "v110")) as file:
        file["a"] = [1]
        file["a"].attrs.update(small=1, large=np.zeros(64 * MIB + 1, "u1"))
    assert "large" in nxa("convert", "a.h5", "a.nxa").stderr.decode()
    assert nxa.info("a.nxa")["arrays"][0]["attributes"] == {"small": 1}
