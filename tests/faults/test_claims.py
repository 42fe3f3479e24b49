"""What a small file claims costs no memory."""

import math
import struct
import subprocess
import zlib

import h5py
import numcodecs
import numpy as np
import pytest
from small_files import MIB, capped, dataset, shards, sparse, store

pytestmark = pytest.mark.usefixtures("unsanitized")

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


ONE_ABSENT_CHUNK = {
    "a.zarr": store([2**29], [2**29]),
    "shard.zarr": store([2**29], [2**29], codecs=[*shards([2**20]), {"name": "zstd"}]),
    "a.h5": dataset(shape=(2**29,), chunks=(2**29,), compression="gzip"),
}


@pytest.mark.parametrize("name", ONE_ABSENT_CHUNK)
def test_nor_does_any_job_on_all_of_it(nxa, name):
    ONE_ABSENT_CHUNK[name](nxa.folder / name)
    flags = ["--memory=16M", "--strict"]
    assert "ok, 1 array" in capped(nxa, "verify", name, *flags, status=0)
    capped(nxa, "diff", name, name, *flags, status=0, seconds=5)
    capped(nxa, "convert", name, f"copy-{name}", *flags, status=0, seconds=5)
    assert capped(nxa, "run", "x - flip(x) + x | max", name, *flags, status=0, seconds=5) == "7\n"
    assert nxa.text("run", "x[-1]", f"copy-{name}") == "7\n"


@pytest.mark.parametrize("dtype", [h5py.string_dtype(), h5py.ref_dtype], ids=["text", "references"])
@pytest.mark.parametrize("chunks", [None, (2**27,)], ids=str)
def test_unwritten_text_and_references_stay_unwritten_in_a_copy(nxa, dtype, chunks):
    with h5py.File(nxa.folder / "a.h5", "w", userblock_size=512) as file:
        file.create_dataset("a", (2**28,), dtype, chunks=chunks, compression=chunks and "gzip")
    capped(nxa, "convert", "a.h5", "b.h5", status=0)
    with h5py.File(nxa.folder / "b.h5") as file:
        assert (file["a"].shape, file["a"].id.get_storage_size()) == ((2**28,), 0)


def test_a_copy_of_lists_leaves_out_a_large_chunk_that_is_absent(nxa):
    size = 2**21 + 1
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file.create_dataset(
            "a", (2 * size,), h5py.vlen_dtype("u1"), chunks=(size,), compression="lzf"
        )[size] = [1, 2]
    nxa("convert", "a.h5", "b.h5")
    with h5py.File(nxa.folder / "b.h5") as file:
        assert file["a"].id.get_num_chunks() == 1
        assert file["a"][size].tolist() == [1, 2]


def test_absent_chunks_of_an_array_datatype_or_netcdf_padding_take_no_memory(nxa):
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


def test_an_absent_chunk_takes_no_memory_beside_one_that_is_stored(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        rows = np.dtype([("id", "u1"), ("row", ">i2", (2, 3))])
        fill = np.array((9, [[1, 2, 3], [4, 5, 300]]), rows)
        options = {"chunks": (2**27,), "fillvalue": fill, "compression": "gzip"}
        file.create_dataset("a", (2**30,), rows, **options).id.write_direct_chunk((0,), b"unread")
    said = capped(nxa, "run", "-q", "x[-2:, 1, ::2]", "a.h5:a/row", "--to=json", status=0)
    assert said == "[[4, 300], [4, 300]]\n"

    store([2**32], [2**31])(nxa.folder / "a.zarr")
    (nxa.folder / "a.zarr/c").mkdir()
    (nxa.folder / "a.zarr/c/0").write_bytes(b"unread")
    assert capped(nxa, "run", "-q", "x[-2:]", "a.zarr", status=0) == "[7, 7]\n"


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


@pytest.mark.parametrize(
    ("shape", "shard", "inner"),
    [((33, 33, 1024), (64, 64, 128), (32, 32, 32)), ((512, 4096), (512, 512), (2, 4))],
    ids=["uneven", "tiny"],
)
def test_such_shards_are_decoded_once_and_within_the_budget(nxa, shape, shard, inner):
    counts = [whole // part for whole, part in zip(shard, inner, strict=True)]
    chunk = bytes([3]) * math.prod(inner)
    stored = zlib.compress(chunk + struct.pack("<2Q", 0, len(chunk)) * math.prod(counts))
    store(shape, shard, codecs=[*shards(inner), {"name": "numcodecs.zlib"}])(nxa.folder / "a.zarr")
    folder = nxa.folder.joinpath("a.zarr/c", *"0" * (len(shape) - 1))
    folder.mkdir(parents=True)
    for number in range(8):
        (folder / str(number)).write_bytes(stored)
    job = ["run", "x", "a.zarr", "--threads=1", "-Oo", "a.npy"]
    capped(nxa, *job, status=0, mebibytes=24)
    assert (np.load(nxa.folder / "a.npy") == 3).all()
    trace = ["strace", "-f", "--trace=openat,openat2", nxa.binary, *job]
    opened = subprocess.run(trace, cwd=nxa.folder, capture_output=True, check=True).stderr
    assert opened.count(b'"c/0/') == 8


def test_codecs_and_shards_do_not_multiply_a_few_bytes_into_gigabytes(nxa):
    pack, zstd = numcodecs.Zstd().encode, {"name": "zstd"}
    one_chunk_many_times = bytes(2**18) + struct.pack("<2Q", 0, 2**18) * 2**13
    stores = {
        "repeated": (2**31, [*shards([2**18]), zstd], pack(one_chunk_many_times)),
        "stacked": (2**24, [*shards([1]), zstd, zstd], pack(pack(b"\xff" * 2**28))),
        "blocks": (
            1000,
            [{"name": "bytes"}, {"name": "blosc"}],
            struct.pack("<4B3I", 2, 1, 0x21, 1, 1000, 2**29, 100) + bytes(84),
        ),
    }
    for name, (size, codecs, stored) in stores.items():
        store([size], [size], codecs=codecs)(nxa.folder / name)
        (nxa.folder / name / "c").mkdir()
        (nxa.folder / name / "c/0").write_bytes(stored)
        assert "the chunk is damaged" in capped(nxa, "run", "x[0]", name, mebibytes=320)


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
    assert "the chunk is damaged" in capped(nxa, "verify", "a.zarr", status=1)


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


def test_two_codecs_shrink_a_chunk_by_both_their_ratios(nxa):
    size = 40 * MIB
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_chunk((1,))
        properties.set_deflate(9)
        properties.set_deflate(9)
        datatype = h5py.h5t.array_create(twelve_bits(), (size,))
        array = h5py.h5d.create(file.id, b"a", datatype, h5py.h5s.create_simple((1,)), properties)
        array.write_direct_chunk((0,), zlib.compress(zlib.compress(b"\1" * 2 * size)))
    assert nxa.text("run", "x[0, -1]", "a.h5") == "257\n"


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
