"""Shards and version 2, as zarr-python and xarray read them."""

import json
import os

import numpy as np
import pytest
import xarray
import zarr

pytestmark = pytest.mark.filterwarnings("ignore")

CODES = ["b1", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8", "c16"]


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def extents(flag, values):
    return f"--{flag}={','.join(map(str, values))}"


@pytest.mark.parametrize("seed", range(16))
def test_random_shards_are_read_back_and_do_not_depend_on_the_threads(nxa, seed):
    random = np.random.default_rng(seed)
    rank = 1 + seed % 3
    shape = random.integers(1, [3000, 200, 40][rank - 1], rank)
    values = random.integers(0, 99, shape).astype(CODES[seed % len(CODES)])
    values[: len(values) // 2] = 0
    np.save(nxa.folder / "a.npy", values.T)
    chunks = np.maximum(shape // random.integers(1, 7, rank), 1)
    shards = chunks * random.integers(1, 4, rank)
    flags = [extents("chunks", chunks), extents("shards", shards), "--memory=1M"]
    flags += ["--compress", ["zstd", "gzip", "none"][seed // 3 % 3]]
    for threads in (1, 4):
        nxa("run", "transpose", "a.npy", "-o", f"{threads}.zarr", "--threads", threads, *flags)
    assert files_in(nxa.folder / "1.zarr") == files_in(nxa.folder / "4.zarr")
    array = zarr.open_array(nxa.folder / "4.zarr")
    np.testing.assert_array_equal(array[...], values, strict=True)
    np.testing.assert_array_equal(nxa.array("4.zarr"), values, strict=True)
    assert array.chunks == tuple(chunks)
    assert array.shards == tuple(np.minimum(shards, -(-shape // chunks) * chunks))


def tiling(nxa, name):
    array = zarr.open_array(nxa.folder / name)
    return array.chunks, array.shards


@pytest.mark.parametrize(
    ("flags", "chunks", "shards"),
    [
        ("--chunks=64,64 --shards=128,-1", (64, 64), (128, 1024)),
        ("--chunks=2000,64 --shards=4000,512", (1000, 64), (1000, 512)),
        ("--chunks=10,20 --shards=y=50", (10, 20), (50, 20)),
        ("--shards=300,-1", (150, 500), (300, 1000)),
        ("--shards=509,-1", (509, 1000), (509, 1000)),
    ],
)
def test_shards_are_whole_chunks(nxa, flags, chunks, shards):
    nxa("run", "arange(1000000) | reshape(1000, -1) | axes(y, z)", "-o", "a.zarr", *flags.split())
    assert tiling(nxa, "a.zarr") == (chunks, shards)
    assert zarr.open_array(nxa.folder / "a.zarr")[-1, -1] == 999999


def test_a_copy_keeps_its_shards_with_its_chunks(nxa):
    root = zarr.create_group(nxa.folder / "a.zarr")
    root.create_array("x", shape=(5, 99), chunks=(2, 3), shards=(8, 6), dtype="f4")[:, 7] = 1
    root.create_array("names", shape=(3,), chunks=(1,), shards=(2,), dtype=str)[:] = ["é", "", "b"]
    assert "in shards of [8, 6]" in nxa.text("info", "a.zarr")
    for flags, expected in [
        ([], ((2, 3), (8, 6))),
        (["-e", "cast(f16)", "--compress=gzip"], ((2, 3), (8, 6))),
        (["--shards=4,9"], ((2, 3), (4, 9))),
        (["--chunks=2,3"], ((2, 3), None)),
        (["--zarr-format=2"], ((2, 3), None)),
    ]:
        nxa("convert", "a.zarr", "b.zarr", "-O", *flags)
        assert tiling(nxa, "b.zarr/x") == expected
        assert zarr.open_array(nxa.folder / "b.zarr/names")[...].tolist() == ["é", "", "b"]
        nxa("diff", "a.zarr", "b.zarr")
    nxa("convert", "a.zarr", "b.zarr", "-O")
    assert sorted(files_in(nxa.folder / "b.zarr/x")) == ["c/0/1", "zarr.json"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o a.zarr --chunks=4,4 --shards=6,8", "such as 8,8"),
        ("-o a.zarr --shards=6", "one extent for each"),
        ("-o a.zarr --shards=0,6", "at least 1"),
        ("-o a.zarr --shards=time=6", "no axis has a name"),
        ("-o a.zarr --shards=-1,-1 --chunks=1,1", "limit of 16,777,216"),
        ("-o a.zarr --shards=6,6 --zarr-format=2", "no shards"),
        ("-o a.zarr --zarr-format=1", "2 or 3"),
        ("-o a.h5 --shards=6,6", "only to zarr"),
        ("-o a.nxa --zarr-format=2", "only to zarr"),
        ("--shards=6,6", "without an output"),
    ],
)
def test_options_that_do_not_fit_are_refused(nxa, flags, message):
    assert message in nxa.error("run", "zeros(5000, 5000)", *flags.split())
    assert os.listdir(nxa.folder) == []


@pytest.mark.parametrize("codec", ["zstd", "gzip:6", "none"])
def test_version_2_holds_every_dtype_and_writes_every_chunk(nxa, codec):
    arrays = {code: np.array([0, 0, 1, 0, 9]).astype(code) for code in CODES}
    arrays |= {"scalar": np.array(0.0), "empty": np.zeros((0, 3)), "bytes": np.array([b"", b"ab"])}
    np.savez(nxa.folder / "a.npz", text=np.array(["", "", "é"]), **arrays)
    nxa("convert", "a.npz", "b.zarr:g", "--zarr-format=2", "--chunks=2", "--compress", codec)
    group = zarr.open_group(nxa.folder / "b.zarr", zarr_format=2)["g"]
    assert group["text"][...].tolist() == ["", "", "é"]
    for name, values in arrays.items():
        np.testing.assert_array_equal(group[name][...], values, strict=True)
    for _, array in group.arrays():
        assert array.fill_value is None
        assert array.nchunks_initialized == array.nchunks


def weather():
    rain = np.array([[0, 0], [np.nan, np.nan], [1.5, 0]])
    variables = {
        "rain": (("time", "station"), rain, {"units": "mm"}),
        "packed": (("time", "station"), rain),
        "count": (("time", "station"), np.zeros((3, 2), "i4")),
        "height": ((), 0),
    }
    times = np.array(["2020-01-01", "2020-01-02", "2020-01-03"], "M8[ns]")
    dataset = xarray.Dataset(variables, {"time": times, "station": ["Oslo", ""]}, {"title": "é"})
    dataset["packed"].encoding = {"dtype": "i2", "scale_factor": np.float32(0.5), "_FillValue": -1}
    return dataset


def test_xarray_takes_only_the_missing_values_of_version_2_for_missing(nxa):
    weather().to_netcdf(nxa.folder / "a.nc", unlimited_dims=["time"])
    nxa("convert", "a.nc", "b.zarr", "--zarr-format=2", "--chunks=1,2", "--strict")
    xarray.testing.assert_identical(xarray.open_zarr(nxa.folder / "b.zarr").load(), weather())
    files = files_in(nxa.folder / "b.zarr")
    fills = {name: json.loads(files[f"{name}/.zarray"])["fill_value"] for name in weather()}
    assert fills == {"rain": "NaN", "packed": -1, "count": None, "height": None}
    assert "packed/1.0" not in files

    nxa("convert", "b.zarr", "c.nc", "--strict")
    back, original = (nxa.info(name)["arrays"] for name in ("c.nc", "a.nc"))
    assert [array["attributes"] for array in back] == [array["attributes"] for array in original]
    assert xarray.load_dataset(nxa.folder / "c.nc").encoding["unlimited_dims"] == {"time"}


def test_without_names_of_axes_version_2_keeps_the_missing_value(nxa):
    nxa("run", "[1.0, nan]", "--attr=_FillValue=-9", "-o", "a.zarr", "--zarr-format=2")
    array = zarr.open_array(nxa.folder / "a.zarr")
    assert (array[...].tolist(), array.fill_value) == ([1, -9], -9)
    assert nxa.text("show", "a.zarr") == "[1.0, nan]\n"


def test_adding_to_what_xarray_wrote_keeps_its_consolidated_metadata_true(nxa):
    path = nxa.folder / "a.zarr"
    expected = weather()
    expected.to_zarr(path, zarr_format=2, consolidated=True)
    before = files_in(path)
    for flag, message in [("--zarr-format=3", "version 2"), ("--shards=2,2", "no shards")]:
        assert message in nxa.error("run", "x", "a.zarr:rain", "-o", "a.zarr:more", flag)
    assert files_in(path) == before

    nxa("run", "x * 2 | attr(units='mm')", "a.zarr:rain", "-o", "a.zarr:twice")
    nxa("run", "x + 1", "a.zarr:count", "-o", "a.zarr:count", "-O")
    nxa("convert", "a.zarr", "a.zarr:old/copy")
    expected["twice"] = (2 * expected["rain"]).assign_attrs(units="mm")
    expected["count"] += 1
    for group in (None, "old/copy"):
        for consolidated in (True, False):
            found = xarray.open_zarr(path, group=group, consolidated=consolidated).load()
            xarray.testing.assert_identical(found, expected)
    files = files_in(path)
    listed = json.loads(files.pop(".zmetadata"))["metadata"]
    assert listed == {key: json.loads(text) for key, text in files.items() if ".z" in key}
