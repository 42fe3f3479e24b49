"""Axes by name and selection by label, against xarray."""

import numpy as np
import pytest
import xarray as xr
from labelled import opened, write_climate
from numpy.testing import assert_array_equal


@pytest.fixture(autouse=True)
def tas(nxa, monkeypatch):
    monkeypatch.chdir(nxa.folder)
    write_climate("a.nc")
    return opened(nxa, "a.nc").tas.drop_vars(["height", "crs"])


def result(nxa, pipeline, source="a.nc:tas", *flags):
    nxa("run", pipeline, source, "-o", "out.nc:v", "--strict", *flags)
    got = opened(nxa, "out.nc").v.drop_vars(["height", "crs"], errors="ignore")
    (nxa.folder / "out.nc").unlink()
    return got


def line(labels, name="z", **attributes):
    values = np.arange(len(labels), dtype="f8")
    xr.Dataset({"v": (name, values)}, {name: (name, labels, attributes)}).to_netcdf("line.nc")
    return "line.nc"


PIPELINES = {
    "mean(time)": lambda a: a.mean("time"),
    'max(x, "lat", lon)': lambda a: a.max(["lat", "lon"]),
    "min(axis=[lon, 0])": lambda a: a.min(["lon", "time"]),
    "sum(abs, lat)": lambda a: abs(a).sum("lat", min_count=1),
    "permute(lon, time, lat)": lambda a: a.transpose("lon", "time", "lat"),
    "flip(lat)": lambda a: a.isel(lat=slice(None, None, -1)),
    "x[lon=::2, time=-1]": lambda a: a.isel(lon=slice(None, None, 2), time=-1),
    "take([3, 1], axis=lon)": lambda a: a.isel(lon=[3, 1]),
    "cat(x[lat=2:], x[lat=:2], axis=lat)": lambda a: a.isel(lat=[2, 3, 0, 1]),
    "stack(x, x, axis=run)": lambda a: xr.concat([a, a], "run"),
    "x[lat=0] = 5": lambda a: a.where(a.lat != 60, 5),
    "x * .lat": lambda a: a * a.lat,
    "sel(lat=20)": lambda a: a.sel(lat=20),
    "sel(lat=[0, 60], lon=144)": lambda a: a.sel(lat=[0, 60], lon=144),
    "sel(lat=10:45)": lambda a: a.sel(lat=slice(45, 10)),
    "sel(lat=45:10)": lambda a: a.sel(lat=slice(45, 10)),
    "sel(lat=:20, lon=100:)": lambda a: a.sel(lat=slice(20, None), lon=slice(100, None)),
    "sel(lat=[30, 11], method=nearest)": lambda a: a.isel(lat=[1, 2]),
    'sel(time="2020-01-03")': lambda a: a.isel(time=[2]),
    'sel(time="2020-01-03T12:00")': lambda a: a.isel(time=2),
    'sel(time="2020-01-02":"2020-01-04")': lambda a: a.isel(time=slice(1, 4)),
    'sel(time="2020")': lambda a: a,
    'sel(time=["2020-01-05", "2020-01-01 12:00Z"])': lambda a: a.isel(time=[4, 0]),
    'sel(time="2020-01-03T23:00", method=nearest)': lambda a: a.isel(time=2),
    "sel(time=x[time=::2] | .time)": lambda a: a.isel(time=slice(None, None, 2)),
    "40 as top | sel(lat=20:top)": lambda a: a.sel(lat=slice(40, 20)),
    "mean(time) as usual | x - usual": lambda a: a - a.mean("time"),
    ".lon = .lon + 1": lambda a: a.assign_coords(lon=a.lon + 1),
    ".twice = .lat * 2": lambda a: a.assign_coords(twice=a.lat * 2),
    "del(.lat)": lambda a: a.drop_vars("lat"),
    "rename(lat=latitude)": lambda a: a.rename(lat="latitude"),
}


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_names_and_labels_mean_what_they_do_in_xarray(nxa, tas, pipeline):
    xr.testing.assert_allclose(result(nxa, pipeline), PIPELINES[pipeline](tas))


def test_a_selection_stays_packed(nxa):
    assert result(nxa, "sel(lon=-80:80, lat=[0, 40, 20])").encoding["dtype"] == "i2"


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("labels", "choice", "values", "result_labels"),
    [
        ([0, 90, 180, 270], "-100:100", [3, 0, 1], [-90, 0, 90]),
        ([0, 90, 180, 270], "-180:180", [2, 3, 0, 1], [-180, -90, 0, 90]),
        ([0, 90, 180, 270], "260:10", [3, 0], [270, 360]),
        ([0, 90, 180, 270], "-720:720", [0, 1, 2, 3], [-720, -630, -540, -450]),
        ([-180, -60, 60], "0:360", [2, 0, 1], [60, 180, 300]),
        ([0, 180, 360], "0:360", [0, 1, 2], [0, 180, 360]),
        ([0.1, 359.9], "-0.1:0.1", [1, 0], [np.float32(359.9) - 360, 0.1]),
    ],
)
def test_longitudes_wrap_around(nxa, step, labels, choice, values, result_labels):
    line(np.float32(labels), "lon", units="degree_E")
    got = result(nxa, f"x[::{step}] | sel(lon={choice})", "line.nc")
    assert_array_equal(got, values[::step])
    assert_array_equal(got.lon, np.float32(result_labels)[::step])
    assert got.lon.units == "degree_E"


def test_one_longitude_wraps_too(nxa):
    line([0, 90, 180, 270], "lon", units="degrees_east")
    assert nxa.array("line.nc", pipeline="sel(lon=[-90, 450])").tolist() == [3, 1]
    assert nxa.array("line.nc", pipeline="sel(lon=350, method=nearest)") == 0


def test_a_number_is_rounded_as_its_coordinate_is(nxa):
    assert nxa.array(line(np.float32([0.1, 0.2, 0.3])), pipeline="sel(z=0.2:0.3)").tolist() == [
        1,
        2,
    ]
    assert nxa.array(line([2**53, 2**53 + 1]), pipeline=f"sel(z={2**53 + 1})") == 1


def test_hours_are_found_among_days(nxa):
    line(60000 + np.arange(72) / 24, "time", units="days since 1850-01-01")
    dates = opened(nxa, "line.nc").time.dt.round("s").values.astype("M8[s]")
    labels = ", ".join(f'"{date}"' for date in dates)
    assert nxa.array("line.nc", pipeline=f"sel(time=[{labels}])").tolist() == list(range(72))
    assert nxa.array("line.nc", pipeline=f'sel(time="{str(dates[30])[:10]}")').tolist() == list(
        range(24, 48)
    )


def test_arrays_of_labels_name_points(nxa, tas):
    places = {"y": ("site", [58.0, 1, 21]), "east": ("site", [70.0, 290, 3])}
    sites = xr.Dataset(places, {"site": [7, 8, 9]})
    sites.to_netcdf("sites.nc")
    got = result(nxa, "sel(lat=s.y, lon=s.east, method=nearest)", "a.nc:tas", "-w", "s=sites.nc")
    xr.testing.assert_equal(got, tas.sel(lat=sites.y, lon=sites.east, method="nearest"))


@pytest.mark.parametrize(
    ("pipeline", "said"),
    [
        ("mean(tiem)", "only time, lat, lon; did you mean 'time'?"),
        ("x[level=0]", "only time, lat, lon"),
        ("x[0, lat=0]", "name all of the axes"),
        (".temp", "only tas, crs, height, lat"),
        ("sel(lat=30)", "the nearest are 20.0 and 40.0"),
        ("sel(lat=70:80)", "run from 0.0 to 60.0"),
        ('sel(time="2021-02")', "run from 2020-01-01T12:00:00 to 2020-01-06T12:00:00"),
        ('sel(time="2020-02-29")', "no date of the noleap calendar"),
        ("sel(time=2020)", "in quotes"),
        ('sel(lat="north")', "are numbers"),
        ("sel(lat=0:60:2)", "has no step"),
        ('cat(x[3:], x[:3]) | sel(time="2020")', "in order"),
        ("take([1, 1], axis=lat) | sel(lat=40)", "2 times"),
        ("del(.lat) | sel(lat=0)", "x[lat=0]"),
        ("rename(lon=x) | mean(x)", 'mean("x") for the axis'),
        ("rename(lon=x, lat=y) | mean(x, y)", 'mean("x", y) for the axis, or mean(y)'),
        ("x.mean(0)", "no methods"),
        ("x as y", "a stage that uses y"),
    ],
)
def test_mistakes_show_what_there_is(nxa, pipeline, said):
    error = nxa.error("run", pipeline, "a.nc:tas")
    assert said in error
    assert "^" in error


@pytest.mark.parametrize(
    ("pipeline", "shape"),
    [
        ("mean(x, 0)", (4, 5)),
        ('mean("x")', (6, 4)),
        ("mean(axis=x)", (6, 4)),
        ("mean(abs)", (6, 5)),
        ("mean(sqrt)", ()),
    ],
)
def test_an_axis_wins_over_an_operation_but_not_over_an_array(nxa, pipeline, shape):
    assert nxa.array("a.nc:tas", pipeline=f"rename(lon=x, lat=abs) | {pipeline}").shape == shape


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("start", [-1800, 0])
def test_fine_longitudes_keep_their_ends_in_every_turn(nxa, start, dtype):
    line((np.arange(start, start + 3600) / 10).astype(dtype), "lon", units="degrees_east")
    for pipeline in (
        "sel(lon=350.1:350.3)",
        "sel(lon=-20:20) | sel(lon=-9.9:-9.7)",
        "sel(lon=[350.1, -9.8, 350.3])",
    ):
        assert (nxa.array("line.nc", pipeline=pipeline) + start).tolist() in (
            [-99, -98, -97],
            [3501, 3502, 3503],
        )


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        ("sum(abs, [0, 1])", 3),
        ("unsqueeze(abs, 0)", [[[1, 2]]]),
        ("unsqueeze(month) | sum(month)", [[-1, 2]]),
    ],
)
def test_an_operation_may_stand_before_the_axes(nxa, pipeline, expected):
    np.save("m.npy", [[-1, 2]])
    assert nxa.array("m.npy", pipeline=pipeline).tolist() == expected


def test_an_array_is_a_member_of_itself(nxa, tas):
    xr.testing.assert_allclose(result(nxa, ".tas = .tas - 273.15"), tas - 273.15)
    nxa("run", ".lat[1:]", "a.nc:tas", "-o", "part.nc")
    assert_array_equal(opened(nxa, "part.nc").lat, tas.lat[1:])
