"""HDF5 datasets whose headers leave the library's cache while they are written."""

import h5py
import hdf5plugin  # noqa: F401 (it lets h5py read zstd)
import netCDF4
import numpy as np
import pytest
import zarr

COUNT = 40000  # The index of 28,000 chunks fills even a cache of 1 MiB.


def assert_holds(path, **arrays):
    with h5py.File(path) as file:
        assert set(file) == set(arrays)
        for name, expected in arrays.items():
            assert np.array_equal(file[name], expected), name
            assert h5py.h5o.get_info(file[name].id).rc == 1, name


@pytest.mark.parametrize("shape", [(28000,), (20, 10, 10, 10)], ids=str)
def test_a_new_file_keeps_its_array(nxa, shape):
    expected = np.arange(np.prod(shape)).reshape(shape)
    pipeline = f"arange({expected.size}) | reshape({', '.join(map(str, shape))})"
    for name in ("g.h5", "g.nc"):
        nxa("run", pipeline, "-o", name, "--chunks", ",".join("1" * len(shape)))
    assert_holds(nxa.folder / "g.h5", data=expected)
    with netCDF4.Dataset(nxa.folder / "g.nc") as file:
        assert np.array_equal(file["data"][...], expected)


@pytest.mark.parametrize("flags", [(), ("--in-place",)], ids=str)
def test_a_later_array_does_not_take_its_place(nxa, flags):
    nxa("run", f"arange({COUNT})", "-o", "k.h5:a", "--chunks=1")
    nxa("run", "ones(3)", "-o", "k.h5:b", *flags)
    assert_holds(nxa.folder / "k.h5", a=np.arange(COUNT), b=np.ones(3))


def test_a_file_is_compressed_onto_itself(nxa):
    with h5py.File(nxa.folder / "f.h5", "w") as file:
        file.create_dataset("a", data=np.arange(COUNT), chunks=(1,))
    nxa("convert", "f.h5", "f.h5", "-O", "--compress=zstd")
    assert_holds(nxa.folder / "f.h5", a=np.arange(COUNT))


def test_an_add_in_place_that_fails_late_leaves_no_name_and_no_bytes(nxa):
    nxa("run", "ones(3)", "-o", "k.h5:b")
    stream = nxa("run", f"arange({4 * COUNT})", "--to=npy").stdout
    flags = ("--chunks=1", "--in-place", "--memory=1M")
    assert "cut off" in nxa.error("run", "x", "-o", "k.h5:a", *flags, stdin=stream[:-1])
    assert_holds(nxa.folder / "k.h5", b=np.ones(3))
    assert (nxa.folder / "k.h5").stat().st_size < COUNT


def test_a_long_text_attribute_does_not_cost_the_array(nxa):
    text = "x" * 3_000_000  # It passes through the same cache.
    group = zarr.create_group(nxa.folder / "a.zarr")
    group.create_array("a", data=np.arange(30), attributes={"history": text})
    nxa("convert", "a.zarr", "a.h5")
    assert_holds(nxa.folder / "a.h5", a=np.arange(30))
    with h5py.File(nxa.folder / "a.h5") as file:
        assert len(file["a"].attrs["history"]) == file["a"].attrs["history"].count("x") == len(text)
