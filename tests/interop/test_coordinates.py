"""Coordinates follow their elements into every output, as xarray and CDO see them."""

import json
import subprocess

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from labelled import FORMATS, opened, write_climate
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(autouse=True)
def climate(nxa, monkeypatch):
    monkeypatch.chdir(nxa.folder)
    write_climate("a.nc")
    return opened(nxa, "a.nc")


def cdo(*arguments):
    return subprocess.run(
        ["cdo", "-s", *arguments], capture_output=True, check=True, text=True
    ).stdout


def names(nxa, path):
    return {array["name"] for array in nxa.info(path)["arrays"]}


def attributes(nxa, source):
    return nxa.info(source)["arrays"][0]["attributes"]


PIPELINES = {
    "x[1:5:2, ::-1]": lambda a: a.isel(time=slice(1, 5, 2), lat=slice(None, None, -1)),
    "x[2]": lambda a: a.isel(time=2),
    "x[:, 1, 3]": lambda a: a.isel(lat=1, lon=3),
    "permute(2, 0, 1)": lambda a: a.transpose("lon", "time", "lat", ...),
    "take([4, 0, 0], axis=2)": lambda a: a.isel(lon=[4, 0, 0]),
    "cat(x[3:], x[:3])": lambda a: a.roll(time=3, roll_coords=True),
    "mean(0)": lambda a: a.drop_vars("time_bnds", errors="ignore").mean("time"),
    "max(1, 2)": lambda a: a.max(["lat", "lon"]),
    "x - mean(x, 0)": lambda a: a - a.mean("time"),
}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_result_has_the_labels_that_xarray_gives_it(nxa, climate, pipeline, suffix):
    nxa("run", pipeline, "a.nc:tas", "-o", f"run.{suffix}", "--strict")
    nxa("convert", "a.nc", f"all.{suffix}", "-e", pipeline, "--strict")
    nxa("convert", "a.nc", f"part.{suffix}", "-e", pipeline, "--include", "tas", "--strict")
    expected = PIPELINES[pipeline](climate.tas)
    for name in ("run", "all", "part"):
        got = opened(nxa, f"{name}.{suffix}")
        xr.testing.assert_allclose(got.tas, expected, atol=1e-9)
        assert set(got.data_vars) == ({"tas", "wind"} if name == "all" else {"tas"})
        assert ("time_bnds" in got.coords) == ("time" in got.coords)
        assert set(got.dims) <= {"time", "lat", "lon", "bnds"}


@pytest.mark.parametrize(
    ("pipeline", "operator"),
    [
        ("x[2:5]", "seltimestep,3/5"),
        ("flip(1)", "invertlat"),
        ("x[:, 1:3, 2:]", "selindexbox,3,5,2,3"),
        ("x - 273.15", "subc,273.15"),
    ],
)
def test_cdo_sees_the_grid_dates_and_values_of_its_own_result(nxa, pipeline, operator):
    nxa("run", pipeline, "a.nc:tas", "-o", "ours.nc")
    cdo("-b", "F64", operator, "-selname,tas", "a.nc", "theirs.nc")
    for report in (["griddes"], ["showtimestamp"], ["showlevel"], ["outputf,%.4f,1", "-fldmean"]):
        assert cdo(*report, "ours.nc") == cdo(*report, "theirs.nc")


def test_the_time_mean_is_that_of_cdo(nxa):
    nxa("run", "mean(0)", "a.nc:tas", "-o", "ours.nc")
    cdo("-b", "F64", "timmean", "-selname,tas", "a.nc", "theirs.nc")
    assert_allclose(opened(nxa, "ours.nc").tas, opened(nxa, "theirs.nc").tas[0], rtol=1e-7)
    assert cdo("outputf,%.4f,1", "-fldmean", "ours.nc") == cdo(
        "outputf,%.4f,1", "-fldmean", "theirs.nc"
    )


@pytest.mark.parametrize("suffix", FORMATS)
def test_changed_arrays_get_an_axis_of_their_own(nxa, climate, suffix):
    nxa("convert", "a.nc", f"b.{suffix}", "-e", "x[::2]", "--where", "tas", "--strict")
    got = opened(nxa, f"b.{suffix}")
    xr.testing.assert_identical(got.wind, climate.wind)
    xr.testing.assert_equal(got.tas.rename(time_2="time"), climate.tas[::2])
    assert_array_equal(got[got.time_2.encoding["bounds"]], climate.time_bnds[::2])


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_coordinate_changes_only_by_its_name(nxa, climate, suffix):
    nxa("convert", "a.nc", f"b.{suffix}", "-e", "x - 180", "--where", "lon", "--strict")
    xr.testing.assert_equal(
        opened(nxa, f"b.{suffix}"), climate.assign_coords(lon=climate.lon - 180)
    )
    nxa("convert", "a.nc", f"c.{suffix}", "--attr", "note=1", "--where", "*")
    noted = [a["name"] for a in nxa.info(f"c.{suffix}")["arrays"] if "note" in a["attributes"]]
    assert noted == ["tas", "wind"]
    assert "exactly" in nxa.error("convert", "a.nc", "d.nc", "-e", "x - 180", "--where", "lo?")


def test_indices_and_codes_are_not_data(nxa):
    with h5py.File("cells.h5", "w") as file:
        file["X/data"], file["X/indices"], file["X/indptr"] = [3, 4], [0, 1], [0, 2]
        file["obs/old"], file["obs/__categories/old"] = [1, 0], ["a"]
        file["kind/codes"] = [1, 0]
        file["kind"].attrs["encoding-type"] = "categorical"
        file["S/data"], file["S/ir"], file["S/jc"] = [5], [1], [0, 1]
        file["S"].attrs["MATLAB_sparse"] = 2
    nxa("convert", "cells.h5", "b.h5", "-e", "x * 2")
    report = nxa("diff", "cells.h5", "b.h5", "--json", status=1).stdout
    changed = [each["name"] for each in json.loads(report)["arrays"] if not each["equal"]]
    assert changed == ["S/data", "X/data"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_attributes_name_no_array_that_is_gone(nxa, suffix):
    nxa("convert", "a.nc", f"b.{suffix}", "--exclude", "height", "--exclude", "time_bnds")
    assert "coordinates" not in attributes(nxa, f"b.{suffix}:tas")
    assert "bounds" not in attributes(nxa, f"b.{suffix}:time")
    assert attributes(nxa, f"b.{suffix}:tas")["grid_mapping"] == "crs"


def test_words_that_never_named_an_array_stay(nxa):
    with h5py.File("b.h5", "w") as file:
        file.create_dataset("v", data=[1, 2]).attrs.update(coordinates="polar", bounds="periodic")
    nxa("run", "flip(0)", "b.h5", "-o", "c.nxa")
    assert attributes(nxa, "c.nxa") == {"bounds": "periodic", "coordinates": "polar"}


def test_outputs_without_axis_names_take_the_arrays_alone(nxa, climate):
    nxa("convert", "a.nc", "b.npz", "--include", "tas", "-e", "x[::2]")
    nxa("convert", "a.nc", "b.npy", "--exclude", "tas", "--exclude", "crs", "--exclude", "height")
    assert names(nxa, "b.npz") == {"tas"}
    assert_array_equal(np.load("b.npy"), climate.wind)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_curvilinear_grid_follows(nxa, suffix):
    rows, columns = np.indices((3, 4))
    grid = {"lat": (("y", "x"), 10.0 * rows + columns), "lon": (("y", "x"), rows - 1.0 * columns)}
    source = xr.Dataset({"sst": (("y", "x"), 1.0 * rows * columns)}, grid)
    source.to_netcdf("sea.nc")
    nxa("run", "transpose | x[::-1, 1:]", "sea.nc", "-o", f"b.{suffix}")
    xr.testing.assert_equal(
        opened(nxa, f"b.{suffix}"), source.transpose().isel(x=[3, 2, 1, 0], y=[1, 2])
    )


def test_names_of_stations_follow_their_values(nxa):
    source = xr.Dataset({"rain": ("station", [1.0, 2, 3])}, {"name": ("station", ["a", "b", "c"])})
    source.to_netcdf("stations.nc")
    nxa("convert", "stations.nc", "b.nc", "-e", "x * 2")
    nxa("convert", "stations.nc", "c.nc", "-e", "flip(0)")
    xr.testing.assert_equal(opened(nxa, "b.nc"), source * 2)
    xr.testing.assert_equal(opened(nxa, "c.nc"), source.isel(station=[2, 1, 0]))


def test_coordinates_of_outer_groups_come_along(nxa, climate):
    nxa("run", "x", "a.nc:wind", "-o", "a.nc:run/inner/wind")
    assert names(nxa, "a.nc:run") == {"run/inner/wind"}
    nxa("convert", "a.nc:run/inner", "b.nc:top")
    with xr.open_dataset("b.nc", group="top") as got:
        assert_array_equal(got.wind.lat, climate.lat)
        assert_array_equal(got.wind.time, climate.time)


@pytest.mark.parametrize("suffix", FORMATS)
def test_adding_to_a_file_needs_its_grid(nxa, climate, suffix):
    target = f"b.{suffix}"
    write_climate("hours.nc", unit="hours")
    write_climate("other.nc", north=61)
    nxa("convert", "a.nc", target)
    nxa("run", "x * 2", "hours.nc:wind", "-o", f"{target}:twice", "--strict")
    nxa("run", "x[0]", "a.nc:wind", "-o", f"{target}:first", "--strict")
    assert "'lat' differ at [0]" in nxa.error("run", "x", "other.nc:wind", "-o", f"{target}:more")
    assert "'time' differ" in nxa.error("run", "x[1:]", "a.nc:wind", "-o", f"{target}:more")
    got = opened(nxa, target)
    xr.testing.assert_equal(got.twice.drop_vars("time_2"), climate.wind * 2)
    assert got.first.time_2 == climate.time[0]


@pytest.mark.parametrize("through", FORMATS)
def test_time_stays_unlimited(nxa, through):
    nxa("run", "x[:3] * 2", "a.nc:wind", "-o", f"b.{through}")
    nxa("convert", f"b.{through}", "c.nc")
    nxa("run", 'bare | axes("time", "lat", "lon")', "c.nc", "-o", "c.nc:again")
    with netCDF4.Dataset("c.nc", "a") as file:
        file["wind"][3] = file["again"][4] = 1
        assert file["time"].shape == (5,)


def test_the_classic_model_gets_no_group(nxa):
    netCDF4.Dataset("classic.nc", "w", format="NETCDF4_CLASSIC").close()
    assert "classic" in nxa.error("run", "ones(2)", "-o", "classic.nc:g/v")
    nxa("run", "ones(2)", "-o", "classic.nc:v")


@pytest.mark.parametrize("count", [2, 20])
def test_joined_times_take_the_units_of_the_first(nxa, count):
    paths = [f"{number}.nc" for number in range(count)]
    for number, path in enumerate(paths):
        write_climate(
            path,
            since=f"{2020 + number}-01-01",
            unit=["days", "hours"][number % 2],
            scale=0.01 + number,
        )
    nxa("run", "x", "--cat", "--name", "tas", *paths, "-o", "b.nc", "--strict")
    got, expected = opened(nxa, "b.nc"), xr.concat([opened(nxa, path) for path in paths], "time")
    xr.testing.assert_equal(got.tas, expected.tas)
    assert_array_equal(got.time_bnds, expected.time_bnds)
    assert (got.time.encoding["units"], got.encoding["unlimited_dims"]) == (
        "days since 2020-01-01",
        {"time"},
    )
    assert_array_equal(
        nxa.array(*paths[:1], paths[1], "--cat", "--name", "time")[6:8], [365.5, 366.5]
    )


def test_stacked_maps_are_labelled_by_their_times(nxa, climate):
    for day in range(3):
        nxa("run", f"x[{day}]", "a.nc:tas", "-o", f"{day}.nc")
    nxa("run", "x", "--stack", "0.nc", "1.nc", "2.nc", "-o", "b.nc")
    xr.testing.assert_equal(opened(nxa, "b.nc").tas, climate.tas[:3])


@pytest.mark.parametrize(
    ("change", "said"),
    [({"north": 61}, "'lat' differ at [0]"), ({"calendar": "360_day"}, "calendars")],
)
@pytest.mark.parametrize(
    "how",
    ["x-y a.nc:tas -w y=b.nc:tas", "x --cat a.nc:tas b.nc:tas", "cat(x,y) a.nc:tas -w y=b.nc:tas"],
)
def test_other_grids_do_not_meet(nxa, change, said, how):
    write_climate("b.nc", **change)
    assert said in nxa.error("run", *how.split())


def test_labels_agree_in_the_narrower_dtype_and_as_instants(nxa):
    write_climate("b.nc", north=60.1, unit="hours")
    nxa(
        "convert",
        "b.nc",
        "c.nc",
        "-e",
        "[60.1, 60.1 * 2 / 3, 60.1 / 3, 0] + x * 0 | cast(f64)",
        "--where",
        "lat",
    )
    write_climate("d.nc", north=60.1)
    assert nxa.array("c.nc:tas", "-w", "y=d.nc:tas", pipeline="x - y | max") == 0
    assert nxa.array("a.nc:tas", "-w", "y=d.nc:tas", pipeline="x - bare(y) | max") == 0


@pytest.mark.parametrize(
    "pipeline", ["x + y", "x - y", "x < y", "maximum(x, y)", "cat(x, y)", "where(x > 0, x, y)"]
)
def test_other_units_do_not_mix(nxa, pipeline):
    said = nxa.error("run", pipeline, "a.nc:tas", "-w", "y=a.nc:wind")
    assert all(word in said for word in ("'K' and 'm s-1'", "attr", "bare"))


@pytest.mark.parametrize("command", ["run", "convert"])
@pytest.mark.parametrize(
    ("pipeline", "kept"),
    [
        ("flip(0)", "units standard_name"),
        ("cast(f32) | round", "units standard_name"),
        ("where(x > 280, x, nan)", "units standard_name"),
        ("std(0)", "units standard_name"),
        ("x - mean(x, 0)", "units"),
        ("2 * x", ""),
        ("x - 273.15", ""),
        ("var(0)", ""),
        ('x - 273.15 | attr(units="degC")', "units"),
    ],
)
def test_attributes_stay_while_they_are_true(nxa, command, pipeline, kept):
    words = (
        [pipeline, "a.nc:tas", "-o", "b.nc"]
        if command == "run"
        else ["a.nc", "b.nc", "-e", pipeline]
    )
    nxa(command, *words)
    got = attributes(nxa, "b.nc:tas")
    assert [name for name in ("units", "standard_name") if name in got] == kept.split()
    assert got["source"] == "model"


def test_diff_goes_by_what_values_mean(nxa):
    write_climate("b.nc", unit="hours", scale=0.25)
    nxa("diff", "a.nc", "b.nc", "--atol", "1e-9")
    nxa("diff", "a.nc", "b.nc", "--raw", status=1)
    nxa("convert", "a.nc", "c.nc", "--attr", "units=degC", "--where", "tas")
    assert "units 'K' and 'degC'" in nxa("diff", "a.nc", "c.nc", status=1).stdout.decode()
    nxa("run", "x[:4, 0, :4] * 0", "a.nc:wind", "-o", "square.nc")
    nxa("run", "transpose", "square.nc", "-o", "turned.nc")
    assert "another order" in nxa("diff", "square.nc", "turned.nc", status=1).stdout.decode()
    nxa("run", "x", "square.nc", "-o", "square.npy")
    nxa("diff", "square.nc", "square.npy")


def test_labels_pass_through_pipes(nxa, climate):
    for stream in (nxa("run", "x", "a.nc:tas", "-o", "-"), nxa("convert", "a.nc", "-")):
        nxa("run", "x[1:]", "-:tas", "-o", "b.nc", "-O", stdin=stream.stdout)
        xr.testing.assert_identical(opened(nxa, "b.nc").tas, climate.tas[1:])


def field(path, units=None, z_units="m", labelled=True, **scalars):
    coordinates = {"z": ("z", [1.0, 2, 3], {"units": z_units})} if labelled else {}
    attributes = {"units": units} if units else {}
    xr.Dataset({"v": ("z", [1.0, 2, 3], attributes)}, coordinates | scalars).to_netcdf(path)
    return path


def test_units_are_checked_among_all_inputs_and_in_coordinates(nxa):
    assert "units" in nxa.error(
        "run", "x", "--cat", field("0.nc"), field("1.nc", "K"), field("2.nc", "degC")
    )
    assert "'m' and 'km'" in nxa.error(
        "run", "x - y", "0.nc", "-w", f"y={field('3.nc', z_units='km')}"
    )
    nxa("run", "x - y", "1.nc", "-w", f"y={field('4.nc', 'kelvin', 'metres')}")


def test_a_product_checks_the_axis_that_it_sums_over(nxa):
    nxa("run", "flip", field("0.nc"), "-o", "1.nc")
    assert "'z' differ" in nxa.error("run", "x @ y", "0.nc", "-w", "y=1.nc")


def test_scalar_coordinates_that_differ_label_the_joined_axis(nxa):
    nxa("run", "x", "--cat", field("0.nc", height=2.0), field("1.nc", height=10.0), "-o", "b.nc")
    assert_array_equal(opened(nxa, "b.nc").v.height, [2, 2, 2, 10, 10, 10])


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_axis_without_a_coordinate_is_not_redefined_by_adding(nxa, suffix):
    nxa("convert", field("0.nc", labelled=False), f"b.{suffix}")
    nxa("run", "x[:2]", "0.nc", "-o", f"b.{suffix}:short")
    nxa("run", "x", field("1.nc"), "-o", f"b.{suffix}:labelled")
    nxa("run", "x * 2", "0.nc", "-o", f"b.{suffix}:twice")
    axes = {array["name"]: array["axes"] for array in nxa.info(f"b.{suffix}")["arrays"]}
    assert axes == {
        "v": ["z"],
        "twice": ["z"],
        "short": ["z_2"],
        "labelled": ["z_3"],
        "z_3": ["z_3"],
    }
    assert_array_equal(opened(nxa, f"b.{suffix}").labelled.z_3, [1, 2, 3])


@pytest.mark.parametrize("pipeline", ["x * 24", "x[:1]"])
def test_bounds_do_not_outlast_their_coordinate(nxa, climate, pipeline):
    nxa("convert", "a.nc", "b.nc", "--where", "time", "-e", pipeline)
    with netCDF4.Dataset("b.nc") as file:
        bounds = getattr(file["time"], "bounds", None)
        assert file["time"].shape == ((6,) if pipeline == "x * 24" else (1,))
        assert bounds is None or file[bounds][:].tolist() == [[0, 1]]


def test_a_count_is_missing_where_all_values_are(nxa, climate):
    nxa("run", "x > 280 | sum(0)", "a.nc:tas", "-o", "b.nc")
    expected = (climate.tas > 280).sum("time").where(climate.tas.notnull().any("time"))
    assert_array_equal(opened(nxa, "b.nc").tas, expected)


def test_netcdf_gets_no_dimension_from_another_branch(nxa):
    with h5py.File("b.h5", "w") as file:
        file["axes/w"], file["data/v"] = [5, 6], [1, 2]
        file["axes/w"].make_scale("w")
        file["data/v"].dims[0].attach_scale(file["axes/w"])
    nxa("convert", "b.h5", "c.nc")
    with netCDF4.Dataset("c.nc") as file:
        assert (file["data/v"].dimensions, list(file["data/v"][:])) == (("w",), [1, 2])
