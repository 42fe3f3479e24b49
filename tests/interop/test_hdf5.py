"""HDF5, NetCDF-4 and MATLAB 7.3 files, against h5py, hdf5plugin and netCDF4."""

import io
import json
import os
import re
import subprocess
import zlib

import h5py
import hdf5plugin
import ml_dtypes
import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal

NUMPY_DTYPES = "f8 f4 f2 i8 u8 i4 u4 i2 u2 i1 u1 c16 c8 ?"

# With the dtype that h5py reads each as, and values that all readers agree on.
NARROW_DTYPES = {
    "bfloat16": ("f4", [0, -1.5, 2.0**100, np.inf]),
    "float8_e5m2": ("f2", [0, -1.5, 57344, np.inf]),
    "float8_e4m3fn": ("f2", [0, -1.125, 240, 2**-9]),
    "float4_e2m1fn": ("f2", [0, -0.5, 1.5, 3]),
    "int4": ("i1", [0, -8, 7, -1]),
    "uint4": ("u1", [0, 15, 7, 1]),
    "bit": ("u1", [0, 1, 1, 0]),
}

FILTERS = {
    "gzip": {"compression": "gzip"},
    "gzip shuffle fletcher32": {"compression": 9, "shuffle": True, "fletcher32": True},
    "fletcher32": {"fletcher32": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "zstd": hdf5plugin.Zstd(),
    "bzip2": hdf5plugin.BZip2(),
    "lz4": hdf5plugin.LZ4(),
    "lz4 blocks": hdf5plugin.LZ4(nbytes=1000),
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none"),
    "bitshuffle lz4": hdf5plugin.Bitshuffle(cname="lz4"),
    "bitshuffle zstd": hdf5plugin.Bitshuffle(nelems=72, cname="zstd"),
    **{
        f"blosc {name}": hdf5plugin.Blosc(name, shuffle=number % 3)
        for number, name in enumerate(["blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"])
    },
}

RAMP = np.arange(24, dtype="f4").reshape(4, 6)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(nxa, source, *flags, pipeline="x", stdin=b""):
    done = nxa("run", pipeline, source, "--to", "npy", *flags, stdin=stdin)
    return np.load(io.BytesIO(done.stdout))


def save(nxa, output, array, *flags, pipeline="x", status=0):
    npy = io.BytesIO()
    np.save(npy, array)
    return nxa("run", pipeline, "-o", output, *flags, stdin=npy.getvalue(), status=status)


def info(nxa, source, *flags):
    report = json.loads(nxa.text("info", "--json", source, *flags))
    report["arrays"] = {array["name"]: array for array in report["arrays"]}
    report["unsupported"] = {other["name"]: other["reason"] for other in report["unsupported"]}
    return report


def assert_same(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.tobytes() == expected.tobytes()


def sample(dtype, shape=(41, 37, 9)):
    """Its first half compresses, and its second does not."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    codes = np.random.default_rng(1).integers(0, 2 if dtype == "?" else 256, size, np.uint8)
    codes[: size // 2] &= 1
    return codes.view(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES.split())
def test_numpy_dtypes_go_both_ways(nxa, dtype):
    array = sample(dtype)
    swapped = array.byteswap().view(array.dtype.newbyteorder())
    with h5py.File("in.h5", "w") as file:
        file["plain"] = array
        file["big"] = swapped
        file.create_dataset("big chunks", data=swapped, chunks=(7, 5, 9))
        file["scalar"] = array[-1, -1, -1]
    for name in ("plain", "big", "big chunks"):
        assert_same(load(nxa, f"in.h5:{name}"), array)
    assert_same(load(nxa, "in.h5:scalar"), array[-1, -1, -1, ...])

    save(nxa, "out.h5:plain", array)
    save(nxa, "out.h5:gzip", array, "--compress", "gzip:1", "--chunks", "7,5,-1")
    save(nxa, "out.h5:zstd", array, "--compress", "zstd")
    with h5py.File("out.h5") as file:
        for name in ("plain", "gzip", "zstd"):
            assert_same(file[name][...], array)
        assert (file["gzip"].chunks, file["gzip"].compression_opts) == ((7, 5, 9), 1)
        assert "32015" in file["zstd"]._filters and file["plain"].chunks is None


@pytest.mark.parametrize("dtype", NARROW_DTYPES)
def test_h5py_reads_narrow_dtypes_as_their_values(nxa, dtype):
    seen_as, values = NARROW_DTYPES[dtype]
    save(nxa, "a.h5", np.array(values, "f8"), "--strict", pipeline=f"cast({dtype})")
    with h5py.File("a.h5", "a") as file:
        assert_same(file["data"][...], np.array(values, seen_as))
        theirs = h5py.h5d.create(
            file.id, b"theirs", file["data"].id.get_type(), h5py.h5s.create_simple((4,))
        )
        theirs.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array(values, seen_as))
    assert info(nxa, "a.h5")["arrays"]["theirs"]["dtype"] == dtype
    assert_array_equal(load(nxa, "a.h5:theirs", pipeline="cast(f64)"), values)


def test_values_that_other_readers_get_wrong_are_warned_of(nxa):
    done = save(nxa, "a.h5", np.array([448.0]), pipeline="cast(float8_e4m3fn)")
    assert b"256 and more" in done.stderr
    assert nxa.text("show", "a.h5") == "[448.0]\n"


def test_opaque_elements_need_a_dtype(nxa):
    array = RAMP.astype(ml_dtypes.bfloat16)
    with h5py.File("a.h5", "w") as file:
        file["x"] = array.view("V2")
        file["y"] = RAMP
    assert "opaque" in nxa.error("show", "a.h5:x")
    for whole_file in (["diff", "a.h5", "a.h5"], ["stats", "a.h5"], ["convert", "a.h5", "b.npz"]):
        assert "--dtype" in nxa.error(*whole_file)
    nxa("convert", "a.h5", "b.h5")
    assert_same(load(nxa, "a.h5:x", "--dtype", "bf16", pipeline="cast(f32)"), RAMP)


@pytest.mark.parametrize("name", FILTERS)
def test_filters_are_decoded(nxa, name):
    arrays = {dtype: sample(dtype) for dtype in ("u1", "i2", "f4", "f8", "c16")}
    with h5py.File("a.h5", "w") as file:
        for dtype, array in arrays.items():
            file.create_dataset(dtype, data=array, chunks=(19, 35, 7), **FILTERS[name])
    for dtype, array in arrays.items():
        assert_same(load(nxa, f"a.h5:{dtype}"), array)
    assert_same(load(nxa, "a.h5:f4", pipeline="x[::-7, 30:, 3]"), arrays["f4"][::-7, 30:, 3])
    codec = None if name == "fletcher32" else name.split()[0]
    assert info(nxa, "a.h5")["arrays"]["f4"]["compression"] == codec


@pytest.mark.parametrize("name", FILTERS)
def test_a_damaged_chunk_is_an_error(nxa, name):
    with h5py.File("a.h5", "w") as file:
        array = sample("f4", (2, 4000))
        chunks = file.create_dataset("x", data=array, chunks=(1, 4000), **FILTERS[name]).id
        mask, stored = chunks.read_direct_chunk((0, 0))
        chunks.write_direct_chunk((0, 0), stored[: len(stored) // 2], mask)
    assert "chunk at [0, 0]" in nxa.error("run", "x", "a.h5", "-o", "out.npy")
    assert_same(load(nxa, "a.h5", pipeline="x[1]"), array[1])


def test_a_short_chunk_is_an_error_where_the_library_would_read_past_it(nxa):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("time", None)
        file.createVariable("long", "i4", ("time",))[1999] = 1
        file.createVariable("padded", "i4", ("time",), zlib=True, chunksizes=(1000,))[:900] = 1
    with h5py.File("a.nc", "r+") as file:
        twelve_bits = h5py.h5t.STD_I16LE.copy()
        twelve_bits.set_precision(12)
        options = {"chunks": (1000,), "compression": "gzip"}
        file.create_dataset("converted", (1000,), h5py.Datatype(twelve_bits), **options)
        file.create_dataset(
            "rows", (1000,), [("id", "i4"), ("name", h5py.string_dtype())], **options
        )
        for name in ["padded", "converted", "rows"]:
            file[name].id.write_direct_chunk((0,), zlib.compress(bytes(1000)))
    for name in ["padded", "converted", "rows/id"]:
        assert "it holds 1000 bytes" in nxa.error("run", "x[:8]", f"a.nc:{name}")


def nbit():
    datatype = h5py.h5t.STD_I16LE.copy()
    datatype.set_precision(12)
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_filter(h5py.h5z.FILTER_NBIT)
    return {"dtype": h5py.Datatype(datatype), "dcpl": properties}


@pytest.mark.parametrize(
    "options",
    [
        nbit,
        lambda: {"dtype": "i4", "scaleoffset": 0},
        lambda: {"dtype": "f4", "scaleoffset": 2},
        lambda: {"dtype": "i4", "compression": "szip"},
        lambda: {"dtype": "i4", "compression": "gzip"},
    ],
    ids=["nbit", "scaleoffset", "float", "szip", "gzip"],
)
def test_a_short_chunk_is_an_error_behind_every_filter_and_virtual_dataset(nxa, options):
    values = np.arange(1024)
    with h5py.File("a.h5", "w") as file:
        for name, count in [("v", 1024), ("half", 512)]:
            file.create_dataset(name, (count,), chunks=(count,), **options())[...] = values[:count]
        for name, source in [("virtual", "v"), ("nested", "virtual")]:
            layout = h5py.VirtualLayout((1024,), file["v"].dtype)
            layout[:] = h5py.VirtualSource(".", source, (1024,))
            file.create_virtual_dataset(name, layout)
        whole, half = (file[name].id.read_direct_chunk((0,))[1] for name in ("v", "half"))
    for chunk in (whole, half, whole[: len(whole) // 2]):
        with h5py.File("a.h5", "r+") as file:
            file["v"].id.write_direct_chunk((0,), chunk)
        for name in ("v", "virtual", "nested"):
            if chunk is whole:
                assert_array_equal(load(nxa, f"a.h5:{name}"), values)
            else:
                assert "chunk" in nxa.error("run", "x[-1]", f"a.h5:{name}")


@pytest.mark.parametrize(("kind", "dtype"), [("double", "f8"), ("char", "u2"), ("cell", "f8")])
def test_an_empty_matlab_array_is_empty(nxa, kind, dtype):
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        file["e"] = np.array([0, 3], "u8")
        file["e"].attrs.update({"MATLAB_class": np.bytes_(kind), "MATLAB_empty": np.uint8(1)})
    nxa("convert", "a.mat", "b.h5")
    for name in ("a.mat:e", "b.h5:e"):
        assert_same(load(nxa, name), np.zeros((3, 0), dtype))


@pytest.mark.parametrize("address_bytes", [4, 8])
def test_numbers_are_read_from_among_values_of_variable_length(nxa, address_bytes):
    text, lists = h5py.string_dtype(), h5py.vlen_dtype("f4")
    inner = np.dtype([("flag", "u1"), ("names", text, (2,))], align=True)
    dtype = np.dtype([("name", text), ("id", ">i2"), ("list", lists), ("inner", inner)])
    rows = np.array([("a", n, np.ones(n, "f4"), (n % 2, ["b", "c"])) for n in range(7)], dtype)
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_sizes(address_bytes, address_bytes)
    with h5py.File(h5py.h5f.create(b"a.h5", fcpl=creation)) as file:
        file.create_dataset("plain", data=rows, chunks=(3,))
        file.create_dataset("packed", data=rows, chunks=(3,), compression="gzip", shuffle=True)
    for name in ["plain", "packed"]:
        assert_array_equal(nxa.array(f"a.h5:{name}/id"), rows["id"])
        assert_array_equal(nxa.array(f"a.h5:{name}/inner/flag"), rows["inner"]["flag"])


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_partly_written_text_with_a_fill_value_is_copied(nxa, compression):
    with h5py.File("a.h5", "w") as file:
        options = {"fillvalue": "none", "chunks": (2,), "compression": compression}
        file.create_dataset("names", (5,), h5py.string_dtype(), **options)[3] = "q"
    nxa("convert", "a.h5", "b.h5")
    with h5py.File("b.h5", "r+") as file:  # The library reads such a dataset only if it may write.
        assert file["names"][:].tolist() == [b"none", b"none", b"none", b"q", b"none"]


def test_a_large_chunk_whose_size_is_lost_does_not_pass_for_unwritten(nxa):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.ones(5 << 20, "i4"), chunks=(5 << 20,), compression="lzf")
    content = bytearray((nxa.folder / "a.h5").read_bytes())
    first_key = content.index(b"TREE\1") + 24
    content[first_key : first_key + 4] = bytes(4)
    (nxa.folder / "a.h5").write_bytes(content)
    assert "a.h5:x" in nxa.error("run", "x[:3]", "a.h5")
    nxa("verify", "a.h5", status=1)


def test_a_flipped_bit_fails_fletcher32(nxa):
    with h5py.File("a.h5", "w") as file:
        at = file.create_dataset("x", data=RAMP, fletcher32=True).id.get_chunk_info(0).byte_offset
    with open("a.h5", "r+b") as file:
        file.seek(at + 5)
        file.write(b"\1")
    assert "fletcher32" in nxa.error("show", "a.h5")
    nxa("verify", "a.h5", status=1)
    os.truncate("a.h5", at)
    nxa("verify", "a.h5", status=1)


def test_the_librarys_own_filters_are_read_and_others_named(nxa):
    array = np.arange(6000, dtype="i4").reshape(60, 100) % 50
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("scaled", data=array, scaleoffset=0, chunks=(7, 30))
        file.create_dataset("szip", data=array, compression="szip", chunks=(16, 64))
        file.create_dataset("blosc2", data=array, **hdf5plugin.Blosc2())
    assert_same(load(nxa, "a.h5:scaled"), array)
    assert_same(load(nxa, "a.h5:szip"), array)
    assert "32026 (blosc2)" in nxa.error("show", "a.h5:blosc2")
    assert "blosc2" in info(nxa, "a.h5")["unsupported"]


def test_unwritten_elements_are_the_fill_value(nxa):
    with h5py.File("a.h5", "w") as file:
        sparse = file.create_dataset("sparse", (9, 9), ">i2", chunks=(4, 4), fillvalue=-7)
        sparse[5, 5] = 1
        file.create_dataset("never", (3,), "f4", fillvalue=2.5)
        file.create_dataset("growing", data=RAMP, maxshape=(None, 6), chunks=(100, 6))
        file.create_dataset("empty", (0, 3), "f4")
        expected = {name: file[name][...] for name in file}
    for name, array in expected.items():
        assert_same(load(nxa, f"a.h5:{name}"), array.astype(array.dtype.newbyteorder("<")))


def test_attributes_go_both_ways(nxa):
    with h5py.File("in.h5", "w") as file:
        file.attrs["title"] = "snö"
        attributes = file.create_dataset("a/b/x", data=RAMP).attrs
        attributes["fixed"] = np.bytes_("abc")
        attributes["texts"] = ["a", "bc"]
        attributes["short"] = np.array(7, ">i2")
        attributes["matrix"] = RAMP[:2, :2]
        attributes["flag"] = True
        attributes["nothing"] = h5py.Empty("f4")
    listed = info(nxa, "in.h5")
    assert listed["attributes"] == {"title": "snö"}
    assert listed["arrays"]["a/b/x"]["attributes"] == {
        **{"fixed": "abc", "texts": ["a", "bc"], "short": 7, "matrix": [[0, 1], [6, 7]]},
        **{"flag": True, "nothing": []},
    }
    long = "y" * 100_000
    nxa("run", "cast(i16)", "in.h5", "-o", "out.h5", "--attr=_FillValue=-1", f"--attr=long={long}")
    with h5py.File("out.h5") as file:
        dataset = file["a/b/x"]
        assert (dataset.attrs["fixed"], dataset.attrs["long"]) == ("abc", long)
        assert list(dataset.attrs["texts"]) == ["a", "bc"]
        assert_same(dataset.attrs["short"], np.int16(7))
        assert_same(dataset.attrs["matrix"], RAMP[:2, :2])
        assert_same(dataset.attrs["_FillValue"], np.int16(-1))
        assert dataset.fillvalue == -1


@pytest.mark.parametrize("storage", [{}, {"chunks": (7,), "compression": "gzip"}], ids=str)
@pytest.mark.parametrize("text", ["S5", h5py.string_dtype()], ids=["fixed", "variable"])
def test_members_of_a_compound_are_children(nxa, storage, text):
    place = np.dtype([("x", ">f8"), ("cell", "i2", (2, 3))])
    events = np.zeros(20, [("id", "u1"), ("name", text), ("place", place)])
    events["id"], events["name"], events["place"]["x"] = range(20), "n", np.arange(20) / 4
    events["place"]["cell"] = np.arange(120).reshape(20, 2, 3)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("events", data=events, **storage)
    assert_same(load(nxa, "a.h5:events/id"), events["id"])
    assert_same(load(nxa, "a.h5:events/place/x"), np.arange(20) / 4)
    assert_same(load(nxa, "a.h5:events/place/cell"), events["place"]["cell"])
    assert load(nxa, "a.h5:events/name").astype(str).tolist() == ["n"] * 20
    assert "id, " in nxa.error("plot", "a.h5:events")


def test_other_datatypes_are_numbers_or_named(nxa):
    with h5py.File("a.h5", "w") as file:
        file["enum"] = np.array([2, 5], h5py.enum_dtype({"a": 2, "b": 5}, "i2"))
        file.create_dataset("arrays", (4,), np.dtype(("f4", (6,))))[...] = RAMP
        file["null"] = h5py.Empty("f4")
        file["references"] = file["enum"].ref
        file.create_dataset("ragged", (1,), h5py.vlen_dtype("i4"))
    assert_same(load(nxa, "a.h5:enum"), np.array([2, 5], "i2"))
    assert_same(load(nxa, "a.h5:arrays"), RAMP)
    reasons = info(nxa, "a.h5")["unsupported"]
    assert set(reasons) == {"null", "references", "ragged"}
    for name, reason in reasons.items():
        assert reason in nxa.error("show", f"a.h5:{name}")


def test_links_are_followed_and_broken_ones_named(nxa):
    os.mkdir("set")
    with h5py.File("set/other.h5", "w") as file:
        file["g/y"] = RAMP + 1
    with h5py.File("set/a.h5", "w") as file:
        file["g/x"] = RAMP
        file["hard"] = file["g/x"]
        file["soft"] = h5py.SoftLink("/g")
        file["g/relative"] = h5py.SoftLink("x")
        file["outer"] = h5py.ExternalLink("other.h5", "/g")
        file["g/up"] = file
        file["dangling"] = h5py.SoftLink("/nowhere")
        file["loop"] = h5py.SoftLink("/loop")
        file["missing"] = h5py.ExternalLink("gone.h5", "/x")
    for name in ("hard", "soft/x", "g/relative", "g/up/g/x"):
        assert_same(load(nxa, f"set/a.h5:{name}"), RAMP)
    assert_same(load(nxa, "set/a.h5:outer/y"), RAMP + 1)
    reasons = info(nxa, "set/a.h5")["unsupported"]
    assert set(reasons) == {"dangling", "loop", "missing", "g/up", "soft/up"}
    assert "gone.h5" in nxa.error("show", "set/a.h5:missing")


def refer(path, way, data, raw):
    """Makes `path`:x hold what the HDF5 file `data` or the raw file `raw` does."""
    with h5py.File(path, "w") as file:
        if way == "link":
            file["x"] = h5py.ExternalLink(data, "/x")
        elif way == "raw":
            file.create_dataset("x", RAMP.shape, "f4", external=[(raw, 0, RAMP.nbytes)])
        else:
            layout = h5py.VirtualLayout(RAMP.shape, "f4")
            layout[:] = h5py.VirtualSource(data, "x", RAMP.shape)
            file.create_virtual_dataset("x", layout, fillvalue=-1)


def make_data(folder, array):
    os.makedirs(folder, exist_ok=True)
    array.tofile(f"{folder}/data.raw")
    with h5py.File(f"{folder}/data.h5", "w") as file:
        file["x"] = array


def test_a_dataset_with_raw_files_has_its_attributes(nxa):
    make_data("set", RAMP)
    refer("set/a.h5", "raw", None, "data.raw")
    with h5py.File("set/a.h5", "a") as file:
        file["x"].attrs.update(units="K", level=2)
    assert nxa.info("set/a.h5")["arrays"][0]["attributes"] == {"level": 2, "units": "K"}


@pytest.mark.parametrize("way", ["link", "raw", "virtual"])
def test_other_files_must_lie_under_the_folder(nxa, way, tmp_path):
    make_data("set/below", RAMP)
    make_data("below", RAMP + 1)
    refer("set/a.h5", way, "below/data.h5", "below/data.raw")
    assert_same(load(nxa, "set/a.h5"), RAMP)

    os.symlink("../below", "set/door")
    for folder in ("../below", tmp_path / "below", "door"):
        refer("set/a.h5", way, f"{folder}/data.h5", f"{folder}/data.raw")
        assert "--allow-external" in nxa.error("show", "set/a.h5:x")
        assert_same(load(nxa, "set/a.h5:x", "--allow-external"), RAMP + 1)


def test_short_raw_data_and_a_missing_virtual_source_fail(nxa):
    RAMP[:3].tofile("short.raw")
    refer("raw.h5", "raw", None, "short.raw")
    assert "cut off" in nxa.error("show", "raw.h5:x")
    refer("virtual.h5", "virtual", "gone.h5", None)
    assert "'gone.h5:x' is missing" in nxa.error("run", "max", "virtual.h5")


def test_a_virtual_dataset_joins_filtered_sources(nxa):
    layout = h5py.VirtualLayout((len(FILTERS), *RAMP.shape), "f4")
    for number, settings in enumerate(FILTERS.values()):
        with h5py.File(f"{number}.h5", "w") as file:
            source = file.create_dataset("x", data=np.zeros_like(RAMP) + number, **settings)
            layout[number] = h5py.VirtualSource(source)
    with h5py.File("all.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    assert_array_equal(load(nxa, "all.h5", pipeline="mean(1, 2)"), range(len(FILTERS)))


@pytest.mark.parametrize("size", [512, 4096])
def test_a_user_block_is_passed_over_and_kept(nxa, size):
    with h5py.File("a.mat", "w", userblock_size=size) as file:
        file["plain"] = RAMP
        file.create_dataset("packed", data=RAMP, compression="gzip")
        file["z"] = np.array([(1.0, 2.0)], [("real", "f8"), ("imag", "f8")])
        file["z"].attrs["MATLAB_class"] = np.bytes_("double")
    with open("a.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
        file.seek(0)
        whole = file.read()
    for name in ("plain", "packed"):
        assert_same(load(nxa, f"a.mat:{name}"), RAMP)
        assert_same(load(nxa, f"-:{name}", stdin=whole), RAMP)
    assert_same(load(nxa, "a.mat:z"), np.array([1 + 2j]))
    assert "MATLAB" in nxa.error("run", "arange(3)", "-o", "a.mat:new")

    os.rename("a.mat", "a.h5")
    save(nxa, "a.h5:new", RAMP + 1)
    with h5py.File("a.h5") as file, open("a.h5", "rb") as raw:
        assert_same(file["new"][...], RAMP + 1)
        assert raw.read(size) == whole[:size]


def make_netcdf():
    with netCDF4.Dataset("a.nc", "w") as file:
        for name, length in {"time": None, "x": 6, "y": 2}.items():
            file.createDimension(name, length)
        file.createVariable("time", "f8", "time")[:] = range(4)
        file.createVariable("t", "f4", ("time", "x"), zlib=True)[:] = RAMP
        file.createVariable("short", "i2", "time", fill_value=-9)[:2] = [1, 2]
        file.createVariable("y", "i4", "x")[:] = range(6)
        file["t"].setncatts({"units": "K", "level": np.float32(2)})


def test_netcdf_variables_are_read_as_netcdf_shows_them(nxa):
    make_netcdf()
    arrays = info(nxa, "a.nc")["arrays"]
    assert set(arrays) == {"time", "t", "short", "y"}
    assert arrays["t"]["attributes"] == {"units": "K", "level": 2}
    assert_same(load(nxa, "a.nc:t"), RAMP)
    assert_array_equal(load(nxa, "a.nc:short"), [1, 2, np.nan, np.nan])
    assert_array_equal(nxa.array("a.nc:short", "--raw"), [1, 2, -9, -9])
    assert_array_equal(load(nxa, "a.nc:y"), range(6))


@pytest.mark.parametrize("flags", [(), ("--in-place",)], ids=str)
def test_a_netcdf_file_stays_valid_when_it_is_added_to(nxa, flags):
    make_netcdf()
    nxa("run", "x * 2", "a.nc:t", "-o", "a.nc:t", "-O", *flags)
    save(nxa, "a.nc:new", np.arange(5), "--attr", "units=m", *flags)
    assert "dimension" in nxa.error("run", "arange(4)", "-o", "a.nc:time", "-O", *flags)
    with netCDF4.Dataset("a.nc", "a") as file:
        assert file["t"].dimensions == ("time", "x")
        assert_array_equal(file["t"][:], RAMP * 2)
        assert (list(file["new"][:]), file["new"].units) == ([0, 1, 2, 3, 4], "m")
        file.createVariable("later", "f4", "x")[:] = 1


@pytest.mark.parametrize("flags", [(), ("--in-place",)], ids=str)
@pytest.mark.parametrize("version", ["earliest", "v110"])
def test_adding_and_replacing_keep_all_else(nxa, flags, version):
    with h5py.File("a.h5", "w", libver=(version, "v110")) as file:
        file["g/x"], file["text"] = RAMP, "words"
        file["alias"] = file["g/x"]
        file["outer"] = h5py.ExternalLink("other.h5", "/")
    h5py.File("other.h5", "w").close()
    inode = os.stat("a.h5").st_ino
    save(nxa, "a.h5:g/h/y", RAMP + 1, "--compress", "gzip", *flags)
    assert (os.stat("a.h5").st_ino == inode) == bool(flags)
    assert b"-O" in save(nxa, "a.h5:g/x", RAMP, *flags, status=2).stderr
    assert b"is a group" in save(nxa, "a.h5:g", RAMP, "-O", *flags, status=2).stderr
    for name in ("text/x", "outer/x"):
        assert b"not a group" in save(nxa, f"a.h5:{name}", RAMP, "-O", *flags, status=2).stderr
    nxa("run", "transpose", "a.h5:g/x", "-o", "a.h5:g/x", "-O", *flags)
    for name in ("g/x", "g/new"):
        nxa.error(
            "run", "x * 99 | cast(i8)", "a.h5:g/x", "-o", f"a.h5:{name}", "-O", "--strict", *flags
        )
    with h5py.File("a.h5") as file:
        assert list(file["g"]) == ["h", "x"]
        assert_same(file["g/x"][...], RAMP.T)
        assert_same(file["g/h/y"][...], RAMP + 1)
        assert_same(file["alias"][...], RAMP)
        assert file["text"][()] == b"words"


def test_replacing_an_array_again_and_again_reuses_its_space(nxa):
    for _ in range(4):
        nxa("run", "arange(100000)", "-o", "a.h5:x", "-O")
    assert os.path.getsize("a.h5") < 1_700_000


def test_in_place_needs_a_name_and_hdf5(nxa):
    assert "PATH:NAME" in nxa.error("run", "arange(3)", "-o", "a.h5", "--in-place")
    assert "does not apply" in nxa.error("run", "arange(3)", "-o", "a.npy", "--in-place")


def test_runs_that_add_at_once_in_place_or_not_lose_nothing(nxa):
    nxa("run", "arange(1)", "-o", "a.h5:first")
    runs = [
        subprocess.Popen(
            [
                nxa.binary,
                "run",
                f"full(200000, value={n})",
                "-o",
                f"a.h5:{n}",
                *["--in-place"][: n % 2],
            ]
        )
        for n in range(8)
    ]
    assert [run.wait() for run in runs] == [0] * 8
    with h5py.File("a.h5") as file:
        assert [file[str(n)][...].mean() for n in range(8)] == list(range(8))


def test_a_file_that_another_program_writes_is_left_alone(nxa):
    with h5py.File("a.h5", "w") as file:
        file["x"] = RAMP
        file.flush()
        assert "open for writing" in nxa.error("show", "a.h5")
        for flags in ((), ("--in-place",)):
            assert "open for writing" in nxa.error("run", "arange(3)", "-o", "a.h5:y", *flags)


def test_the_bytes_do_not_depend_on_the_threads(nxa):
    for threads in (1, 4):
        flags = ("--compress", "zstd", "--chunks", "1000", "--threads", threads)
        nxa("run", "arange(1000000)", "-o", f"{threads}.h5", *flags)
    with open("1.h5", "rb") as one, open("4.h5", "rb") as four:
        assert one.read() == four.read()


def test_damaged_metadata_gives_the_values_or_an_error(nxa):
    """Since HDF5 1.10's layout, checksums cover all of it."""
    with h5py.File("a.h5", "w", libver=("v110", "v110")) as file:
        file.create_dataset("g/x", data=RAMP, chunks=(2, 3), fletcher32=True).attrs["n"] = 1
    with open("a.h5", "rb") as file:
        whole = file.read()
    expected = nxa.text("show", "a.h5")
    places = [found.start() for found in re.finditer(b"[^\0]", whole)]
    for at in np.random.default_rng(0).choice(places, 100):
        with open("b.h5", "wb") as file:
            file.write(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        done = subprocess.run([nxa.binary, "show", "b.h5"], capture_output=True, text=True)
        assert (done.returncode, done.stdout) in ((0, expected), (2, "")), at


def bytes_like(kind, rng, size):
    if kind == "noise":
        return rng.integers(0, 200, size)
    if kind == "walk":
        return rng.choice([-1, 0, 0, 0, 0, 0, 0, 1], size).cumsum()
    return np.resize(rng.integers(0, 256, kind), size)


@pytest.mark.parametrize("kind", ["noise", "walk", 900, 3000, 7000, 12_000, 20_000, 31_000])
@pytest.mark.parametrize("size", [100_000, 1 << 20])
def test_gzip_gives_about_zlibs_size_also_where_rows_recur(nxa, kind, size):
    values = bytes_like(kind, np.random.default_rng(0), size).astype(np.uint8)
    np.save(nxa.folder / "a.npy", values)
    nxa("convert", "a.npy", "a.h5", "--compress", "gzip", "--chunks", size)
    with h5py.File(nxa.folder / "a.h5") as file:
        (stored,) = file.values()
        np.testing.assert_equal(stored[...], values)
        # Where next to nothing is left, nxa does not search for the last bytes.
        assert stored.id.get_storage_size() < max(1.2 * len(zlib.compress(values, 4)), size / 50)
