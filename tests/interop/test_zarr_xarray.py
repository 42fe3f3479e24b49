"""Zarr stores as xarray writes and reads them, and what a copy of one keeps."""

import json

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

pytestmark = pytest.mark.filterwarnings("ignore")


def opened(path):
    with xr.open_dataset(path, engine="zarr" if path.suffix == ".zarr" else "netcdf4") as dataset:
        return dataset.load()


def metadata(node):
    return json.loads((node / "zarr.json").read_text())


def edit(node, **members):
    (node / "zarr.json").write_text(json.dumps(metadata(node) | members))


@pytest.fixture
def survey(nxa):
    path = nxa.folder / "survey.nc"
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("day", None)
        file.createDimension("site", 2)
        file.createVariable("day", "i4", ("day",))[:] = [1, 2, 3]
        depth = file.createVariable("depth", "i2", ("day", "site"), fill_value=-1)
        depth[:] = [[1, 2], [-1, 4], [5, 6]]
        depth.setncatts({"scale_factor": np.float32(0.1), "valid_range": np.float32([0, 9])})
        depth.setncattr_string("units", "m")
        flow = file.createVariable("flow", "f4", ("site",))
        flow[:] = [1, np.nan]
        flow.missing_value = np.float32("nan")
        file.createVariable("datum", "f4", (), fill_value=-9)[...] = 7
        file.setncattr_string("title", "a survey")
    return path


def test_xarray_sees_in_a_store_what_it_saw_in_netcdf(nxa, survey):
    nxa("convert", survey, "a.zarr")
    store, original = opened(nxa.folder / "a.zarr"), opened(survey)
    xr.testing.assert_identical(store.drop_vars("depth"), original.drop_vars("depth"))
    xr.testing.assert_allclose(store.depth, original.depth)  # It takes the scale for a float64.
    assert store.depth.units == "m"
    assert np.isnan(store.flow.encoding["missing_value"])
    assert zarr.open_array(nxa.folder / "a.zarr/depth").fill_value == -1


@pytest.mark.parametrize("between", ["a.zarr", "a.nxa"])
def test_dtypes_of_attributes_and_unlimited_axes_come_back(nxa, survey, between):
    nxa("convert", survey, between)
    nxa("convert", between, "b.zarr")
    assert metadata(nxa.folder / "b.zarr/depth")["nxa"] == {
        "must_understand": False,
        "attribute_dtypes": {"scale_factor": "float32", "valid_range": "float32"},
        "unlimited_axes": [0],
    }
    assert "nxa" not in metadata(nxa.folder / "b.zarr/flow")


def test_a_noted_dtype_does_not_round_a_value_that_has_changed(nxa, survey):
    nxa("convert", survey, "a.zarr")
    zarr.open_array(nxa.folder / "a.zarr/depth").attrs["scale_factor"] = 0.3
    nxa("convert", "a.zarr", "b.zarr")
    assert zarr.open_array(nxa.folder / "b.zarr/depth").attrs["scale_factor"] == 0.3


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("dtype", "fill"), [("f4", -9.9), ("f8", np.nan), ("c8", 1 - 2j), ("u1", 255), ("f4", None)]
)
def test_xarrays_missing_values_stay_missing(nxa, version, dtype, fill):
    dataset = xr.Dataset({"v": ("n", np.array([0, fill or 1, 2], dtype)), "s": np.ones((), dtype)})
    encoding = {name: {"_FillValue": fill and np.dtype(dtype).type(fill)} for name in dataset}
    dataset.to_zarr(nxa.folder / "a.zarr", zarr_format=version, encoding=encoding)
    nxa("convert", "a.zarr", "a.nxa")
    for source in ("a.zarr", "a.nxa"):
        nxa("convert", source, "b.zarr", "-O")
        xr.testing.assert_identical(opened(nxa.folder / "b.zarr"), opened(nxa.folder / "a.zarr"))


def test_one_unnamed_axis_does_not_close_a_store_to_xarray(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["named"], file["square"] = np.arange(3), np.eye(2)
        file["named"].dims[0].label = "n"
    nxa("convert", "a.h5", "a.zarr")
    assert opened(nxa.folder / "a.zarr").square.dims == ("phony_dim_2", "phony_dim_2_2")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("dtype", "fill"),
    [("f4", np.nan), ("f4", 0.1), ("f8", -0.0), ("u8", 2**64 - 1), ("c8", 2j), ("b1", True)],
)
def test_a_copy_stays_bare_with_its_chunks_and_fill_value(nxa, version, dtype, fill):
    settings = {"chunks": (3, 8), "dtype": dtype, "fill_value": fill, "zarr_format": version}
    original = zarr.create_array(nxa.folder / "a.zarr", shape=(10, 5), **settings)
    original[3:6] = 0
    original.attrs["tags"] = ["one"]
    nxa("convert", "a.zarr", "b.zarr")
    copy = zarr.open_array(nxa.folder / "b.zarr")
    assert (copy.chunks, dict(copy.attrs)) == ((3, 8), {"tags": ["one"]})
    assert copy.fill_value.tobytes() == original.fill_value.tobytes()
    assert copy.nchunks_initialized == 1
    for array in (original, copy):
        array.resize((12, 8))
    assert copy[...].tobytes() == original[...].tobytes()


@pytest.mark.parametrize(("dtype", "fill"), [("f8", -0.5), ("i2", 0)])
def test_a_cast_keeps_the_fill_value_that_it_can_hold(nxa, dtype, fill):
    zarr.create_array(nxa.folder / "a.zarr", data=np.float32([0, 1]), chunks=(1,), fill_value=-0.5)
    nxa("run", f"cast({np.dtype(dtype)})", "a.zarr", "-o", "b.zarr")
    copy = zarr.open_array(nxa.folder / "b.zarr")
    assert (copy.fill_value, copy.chunks, copy[...].tolist()) == (fill, (1,), [0, 1])


@pytest.mark.parametrize("group", ["", "g"])
def test_a_group_with_a_binding_extension_is_refused(nxa, group):
    nxa("run", "arange(3)", "-o", "a.zarr:g/h/v")
    edit(nxa.folder / "a.zarr" / group, overlay={"must_understand": False})
    assert nxa.array("a.zarr:g/h/v").tolist() == [0, 1, 2]
    edit(nxa.folder / "a.zarr" / group, overlay={"must_understand": True})
    for command in (
        ["info", "a.zarr"],
        ["info", "a.zarr:g/h"],
        ["run", "x", "a.zarr:g/h/v"],
        ["run", "arange(2)", "-o", "a.zarr:g/w"],
    ):
        assert "'overlay'" in nxa.error(*command)
