"""Whole files through the library, with netCDF4, h5py and zarr-python as the readers."""

import gzip
import json
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import save_file

KELVIN = np.array([[270, 280, 290], [275, 285, np.nan]])
WIND = np.arange(6, dtype="f4").reshape(2, 3)


@pytest.fixture
def run(nxa, monkeypatch):
    monkeypatch.chdir(nxa.folder)
    with netCDF4.Dataset("weather.nc", "w") as file:
        file.title = "weather"
        for name, labels in {"time": [0, 6], "lat": [10, 20, 30]}.items():
            file.createDimension(name, len(labels))
            file.createVariable(name, "f8", name)[:] = labels
        t2m = file.createVariable("t2m", "i2", ("time", "lat"), fill_value=-1)
        t2m.setncatts({"scale_factor": 0.5, "units": "K", "source": "model"})
        t2m[:] = np.ma.array(np.nan_to_num(KELVIN), mask=np.isnan(KELVIN))
        file.createVariable("u10", "f4", ("time", "lat"))[:] = WIND
        file["u10"].units = "m s-1"
        file.createVariable("unwanted", "i4")
    programs = Path(nxa.binary).parents[1] / "tests/library"
    return lambda name, *arguments: subprocess.run([programs / name, *arguments], check=True)


def test_the_sample_changes_one_variable(run):
    run("to_celsius", "weather.nc", "weather.zarr")
    store = zarr.open_group("weather.zarr")
    assert dict(store.attrs) == {"title": "weather", "history": "t2m converted to degC"}
    assert_allclose(store["t2m"], KELVIN - 273.15)
    assert (store["t2m"].attrs["units"], store["t2m"].attrs["source"]) == ("degC", "model")
    assert store["t2m"].metadata.dimension_names == ("time", "lat")
    assert_array_equal(store["u10"], WIND)
    assert_array_equal(store["lat"], [10, 20, 30])


def test_members_are_added_changed_and_removed(run):
    run("library_groups")
    with netCDF4.Dataset("changed.nc") as file:
        assert sorted(file.variables) == ["gust", "lat", "t2m", "time", "u10"]
        assert (file.ncattrs(), file["extra"].note) == ([], "new")
        assert (file["u10"].chunking(), file["u10"].filters()["zlib"]) == ([1, 3], True)
        assert (file["t2m"].dtype, file["u10"].units) == ("i2", "m s-1")
        for name, values in {"gust": WIND + 1, "extra/wind": WIND * 2}.items():
            assert file[name].dimensions == ("time", "lat")
            assert_array_equal(file[name], values)
    with h5py.File("fresh.h5") as file:
        assert (file.attrs["title"], list(file["ramp"])) == ("fresh", [0, 1, 2])


def test_a_group_becomes_a_table_and_a_model_gets_scales(run, nxa):
    weights = np.array([[1, 2], [4, 896]], "f4")
    save_file(dict.fromkeys("abc", weights), "all.safetensors")
    nxa("convert", "all.safetensors", "model", "--shard-size=16")
    with gzip.open("ramp.npy.gz", "wb") as file:
        np.save(file, np.arange(1000))
    run("library_outputs")

    stores = {"shards": (3, (500,)), "smaller": (3, (250,)), "version2": (2, None)}
    for name, storage in stores.items():
        array = zarr.open_array(f"{name}.zarr")
        assert (array.metadata.zarr_format, array.shards) == storage
        assert_array_equal(array, np.arange(1000))

    table = np.genfromtxt("table.csv", delimiter=",", names=True)
    time, lat = np.meshgrid([0, 6], [10, 20, 30], indexing="ij")
    columns = {"time": time, "lat": lat, "first": WIND[[0, 0]], "t2m": KELVIN}
    columns |= {"turned": WIND, "u10": WIND}
    assert table.dtype.names == tuple(columns)
    for name, values in columns.items():
        assert_array_equal(table[name], values.ravel())

    shards = json.loads(Path("quantised/model.safetensors.index.json").read_text())["weight_map"]
    assert shards["layer.b"] == shards["layer.b_scale"] == "model-00002-of-00003.safetensors"
    assert_array_equal(nxa.array("quantised:layer.b"), weights)
