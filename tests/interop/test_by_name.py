"""Outputs by name: --table, --chunks time=..., and --rename, against xarray, netCDF4 and csv."""

import csv
import io

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from labelled import FORMATS, opened, write_climate


@pytest.fixture
def climate(nxa):
    write_climate(nxa.folder / "a.nc")
    return opened(nxa, "a.nc")


def rows_of(text, **dialect):
    return list(csv.reader(io.StringIO(text), **dialect))


@pytest.mark.parametrize("memory", ["16K", "1G"])
def test_a_table_has_a_row_for_each_element(nxa, climate, memory):
    header, *rows = rows_of(nxa.text("run", "x", "a.nc:tas", "--table", "--memory", memory))
    assert header == ["time", "lat", "lon", "height", "tas"]
    for row, index in zip(rows, np.ndindex(climate.tas.shape), strict=True):
        cell = climate.tas[index]
        assert row[0] == cell.time.item().isoformat()
        np.testing.assert_allclose(np.array(row[1:], "f8"), [cell.lat, cell.lon, 2, cell], 1e-6)


def test_a_table_comes_from_a_pipe_and_keeps_a_selected_label(nxa, climate):
    stream = nxa("run", "x[2, 1]", "a.nc:wind", "-o", "-").stdout
    nxa("run", "x", "-o", "b.tsv", "--table", stdin=stream)
    header, *rows = rows_of((nxa.folder / "b.tsv").read_text(), delimiter="\t")
    assert header == ["lon", "time", "lat", "wind"]
    assert rows == [
        [str(cell.lon.values), "2020-01-03T12:00:00", "40.0", str(cell.values)]
        for cell in climate.wind[2, 1]
    ]


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "u8", "f4", "f8"])
def test_a_large_table_without_labels_has_indices_and_exact_values(nxa, dtype):
    bits = np.random.default_rng(1).integers(0, 2**64, (300, 201), "u8")
    array = (bits / 7e17 if dtype[0] == "f" else bits).astype(dtype)
    np.save(nxa.folder / "a.npy", array)
    text = nxa.text("run", "x", "a.npy", "--table", "--memory=256K", "--threads=3")
    assert text.startswith("axis0,axis1,data\n")
    found = np.loadtxt(io.StringIO(text), f"i8,i8,{dtype}", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(
        [found["f0"], found["f1"]], np.indices(array.shape).reshape(2, -1)
    )
    np.testing.assert_array_equal(found["f2"], array.ravel())


def test_a_table_of_one_element_or_none(nxa):
    assert nxa.text("run", "arange(4) | sum", "--table") == "data\n6\n"
    assert nxa.text("run", "zeros(0, 2)", "--table") == "axis0,axis1,data\n"


def test_whole_days_are_dates_and_missing_booleans_are_nan(nxa):
    time = ("t", [0, 1], {"units": "days since 2001-02-28"})
    counts = ("t", [4, -1], {"_FillValue": -1})
    xr.Dataset({"n": counts}, {"t": time, "depth": ("t", [7, 9])}).to_netcdf(nxa.folder / "a.nc")
    expected = "t,depth,n\n2001-02-28,7,1\n2001-03-01,9,nan\n"
    assert nxa.text("run", "x > 0", "a.nc", "--table") == expected


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", ' =A("b,c")'])
def test_a_name_like_a_formula_stays_text(nxa, name):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file[name] = [-1]
    assert rows_of(nxa.text("run", "x", "a.h5", "--table")) == [["axis0", f"'{name}"], ["0", "-1"]]


def test_a_table_is_csv_of_real_numbers(nxa):
    assert "as CSV" in nxa.error("run", "arange(3)", "--table", "-o", "a.npy")
    assert "real numbers" in nxa.error("run", "arange(3) | cast(complex64)", "--table")
    assert "--compress" in nxa.error("run", "arange(3)", "--table", "--compress=gzip")


@pytest.mark.parametrize("suffix", ["nc", "zarr", "nxa"])
def test_chunks_by_name_reach_each_array_with_such_an_axis(nxa, climate, suffix):
    nxa("convert", "a.nc", f"b.{suffix}", "--chunks", "time=4, lat=-1")
    chunks = {array["name"]: array["chunks"] for array in nxa.info(f"b.{suffix}")["arrays"]}
    expected = {"tas": [4, 4, 5], "wind": [4, 4, 5], "time_bnds": [4, 2], "time": [4], "lat": [4]}
    assert {name: chunks[name] for name in expected} == expected
    xr.testing.assert_equal(opened(nxa, f"b.{suffix}"), climate)


def test_the_other_axes_keep_a_chunk_small(nxa):
    pipeline = "zeros(500, 100, 100, dtype=f32) | axes(t, y, z)"
    nxa("run", pipeline, "-o", "a.zarr:v", "--chunks=t=-1")
    chunks = zarr.open_array(nxa.folder / "a.zarr/v").chunks
    assert chunks[0] == 500
    assert 2**18 < 4 * np.prod(chunks) <= 2**20


@pytest.mark.usefixtures("climate")
@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--chunks=tim=1", "bnds, lat, lon, time"),
        ("--chunks=time=0", "at least 1"),
        ("--chunks=time=1,2", "one integer for each name"),
        ("--chunks=time=1,time=2", "one integer for each name"),
        ("--rename=nothing=a", "matches no array"),
        ("--rename=wind=tas", "both be named 'tas'"),
        ("--rename=wind=", "without a name"),
        ("--rename=(=a", "no regular expression"),
        ("--rename=wind", "REGEX=REPLACEMENT"),
        (f"--rename={'(' * 9000}=a", "may have 1000"),
    ],
    ids=lambda text: text[:30],
)
def test_a_name_that_does_not_fit_is_refused(nxa, flag, said):
    assert said in nxa.error("convert", "a.nc", "b.nc", flag)
    assert not (nxa.folder / "b.nc").exists()


@pytest.mark.parametrize("flags", [[], ["--include=tas"], ["-e", "x[1:]"]], ids=str)
@pytest.mark.parametrize("suffix", FORMATS)
def test_renamed_coordinates_take_their_axes_and_references_along(nxa, climate, suffix, flags):
    rules = ["^(lat|time)=$1_x", "height=z", "crs=grid", "^t(?=as)=T"]
    nxa("convert", "a.nc", f"b.{suffix}", *(f"--rename={rule}" for rule in rules), *flags)
    expected = climate.drop_vars("wind") if "--include=tas" in flags else climate
    expected = expected.isel(time=slice(1 if "-e" in flags else 0, None))
    names = {"lat": "lat_x", "time": "time_x", "time_bnds": "time_x_bnds", "height": "z"}
    found = opened(nxa, f"b.{suffix}")
    xr.testing.assert_equal(found, expected.rename(names | {"crs": "grid", "tas": "Tas"}))
    assert found.Tas.encoding["grid_mapping"] == "grid"
    assert found.Tas.encoding["dtype"] == np.int16


def test_two_arrays_swap_names(nxa, climate):
    nxa("convert", "a.nc", "b.nc", "--rename=tas=_", "--rename=wind=tas", "--rename=^_$=wind")
    xr.testing.assert_identical(opened(nxa, "b.nc"), climate.rename(tas="wind", wind="tas"))
    with netCDF4.Dataset(nxa.folder / "b.nc") as file:
        assert file.dimensions["time"].isunlimited()


def test_a_subgroup_follows_its_arrays(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["old/v"], file["flat/w"] = [1], [2]
        file["old"].attrs["note"] = "kept"
    nxa("convert", "a.h5", "b.h5", "--rename=^old/=deep/new/", "--rename=flat/=")
    with h5py.File(nxa.folder / "b.h5") as file:
        assert (list(file), file["deep/new/v"][0], file["w"][0]) == (["deep", "w"], 1, 2)
        assert file["deep/new"].attrs["note"] == "kept"
    nxa("convert", "a.h5:old/v", "c.npz", "--rename=old/v=u")
    assert list(np.load(nxa.folder / "c.npz")) == ["u"]


def test_what_cannot_be_renamed_is_told(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["v"], file["null"] = [1], h5py.Empty("f4")
        file["v"].attrs["pair"] = np.zeros(1, "i4,f4")
    assert b"attribute 'pair'" in nxa("convert", "a.h5", "b.h5", "--rename=v=w").stderr
    assert "cannot rename 'null'" in nxa.error("convert", "a.h5", "c.h5", "--rename=null=w")


def test_a_very_long_name_is_refused_and_does_not_overflow_the_stack(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["a" * 60_000] = file["b" * 4000] = [1]
    rule = "--rename=((a|b))*=c"
    assert "too long" in nxa.error("convert", "a.h5", "b.h5", rule)
    nxa("convert", "a.h5", "b.h5", "--include=b*", "--rename=^(a|b)+$=c")
