"""xarray finds in an nxa file what it does in the NetCDF file that this was made from."""

import pickle

import numpy as np
import pytest
import xarray as xr
from labelled import write_climate


@pytest.fixture
def both(nxa):
    write_climate(nxa.folder / "in.nc")
    nxa("convert", "in.nc", "in.nxa")
    return nxa.folder / "in.nc", nxa.folder / "in.nxa"


@pytest.mark.parametrize("how", [{}, {"decode_times": False}, {"decode_cf": False}], ids=str)
def test_the_same_dataset(both, how):
    expected, got = (xr.open_dataset(path, **how) for path in both)
    xr.testing.assert_allclose(got, expected)
    assert got.attrs == expected.attrs and got.tas.attrs["units"] == expected.tas.attrs["units"]


@pytest.mark.parametrize(
    "key",
    [{"time": -1}, {"lat": slice(None, None, -2)}, {"lon": [2, 0]}, {"time": slice(3, 1)}],
    ids=str,
)
def test_parts_also_after_pickling(both, key):
    expected, got = (xr.open_dataset(path).tas.isel(key) for path in both)
    xr.testing.assert_allclose(pickle.loads(pickle.dumps(got)), expected)


def test_only_what_is_asked_for_is_read(nxa):
    path = nxa.folder / "a.nxa"
    nxa("run", "uniform(50, 50, 1000)", "-o", "a.nxa:in/a", "--chunks", "1,-1,-1")
    first = nxa.array("a.nxa", pipeline="x[0]")
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"damage")
    array = xr.open_dataset(path, group="in").a
    assert array.dims == ("phony_dim_0", "phony_dim_1", "phony_dim_2")
    np.testing.assert_array_equal(array[0], first)
    with pytest.raises(Exception, match="damaged"):
        array.load()
