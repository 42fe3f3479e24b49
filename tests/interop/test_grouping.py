"""Reductions with by=, every= and weights=, against xarray and NumPy."""

import re
import subprocess

import netCDF4
import numpy as np
import pytest
import xarray as xr
from labelled import write_climate

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
PERIODS = {
    "hour": "1h",
    '"6 hours"': "6h",
    '"7 hours"': "7h",
    "day": "1D",
    '"10 days"': "10D",
    "month": "MS",
    "season": "QS-DEC",
    "year": "YS",
}
PACKED = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 275.0, "_FillValue": -32767}


def opened(nxa, name):
    coder = xr.coders.CFDatetimeCoder(use_cftime=True)
    with xr.open_dataset(nxa.folder / name, decode_times=coder) as file:
        return file.t.load()


def field(nxa, calendar="standard", step=31, **encoding):
    """Writes in.nc, with uneven times, a long gap in them, and a place without any value."""
    random = np.random.default_rng(step)
    hours = np.cumsum(random.integers(1, 2 * step, 300))
    hours[200:] += 150 * step
    dating = {"units": "hours since 1999-11-20", "calendar": calendar}
    values = random.uniform(250, 300, (300, 5, 3))
    values[values < 256] = values[:, 1, 2] = np.nan
    labels = {"time": ("time", hours, dating), "lat": [80.0, 40, 0, -40, -80], "lon": [0, 10, 20]}
    data = xr.Dataset({"t": (tuple(labels), values, {"units": "K"})}, labels)
    data.to_netcdf(nxa.folder / "in.nc", encoding={"t": encoding})
    return opened(nxa, "in.nc")


def result(nxa, pipeline, *flags):
    (nxa.folder / "out.nc").unlink(missing_ok=True)
    nxa("run", pipeline, "in.nc:t", "-o", "out.nc:t", *flags)
    return opened(nxa, "out.nc")


def mebibytes_read(nxa, *arguments):
    return float(re.search(r"([\d.]+) MiB read", nxa.text("explain", *arguments))[1])


def assert_like(got, want):
    xr.testing.assert_allclose(got, want.transpose(*got.dims), rtol=1e-10)


def reduced(groups, how, *axes):
    """nxa's sum of no values is missing."""
    return getattr(groups, how)(*axes, **({"min_count": 1} if how in ("sum", "prod") else {}))


@pytest.mark.parametrize("part", ["year", "month", "day", "hour", "dayofyear"])
@pytest.mark.parametrize("how", ["sum", "mean", "var", "std", "max", "min", "prod"])
def test_by_a_part_of_time(nxa, how, part):
    x = field(nxa, CALENDARS[len(how + part) % 6], **PACKED) / 275
    groups = x.groupby(f"time.{part}")
    got = result(nxa, f"x / 275 | {how}(0, by={part})")
    assert got.dims == (part, "lat", "lon")
    assert_like(got, reduced(groups, how))
    assert_like(
        result(nxa, f"x / 275 | {how}(2, 0, by={part})"), reduced(groups, how, ["time", "lon"])
    )


def test_keepdims_gives_each_element_its_groups_value(nxa):
    x = field(nxa)
    anomaly = (x.groupby("time.season") - x.groupby("time.season").mean()).drop_vars("season")
    got = result(nxa, "x - mean(0, by=season, keepdims=true)")
    xr.testing.assert_allclose(got, anomaly, atol=1e-10)
    np.testing.assert_array_equal(result(nxa, "max(0, by=season)").season, [1, 2, 3, 4])

    peaks = x.resample(time="MS").max(["time", "lat"]).sel(time=x.time, method="ffill")
    got = result(nxa, "max(0, 1, every=month, keepdims=true)")
    assert_like(got.squeeze("lat"), peaks.assign_coords(time=x.time))


def test_by_an_array(nxa):
    x = field(nxa)
    zone = xr.DataArray([2.5, -1, np.nan, 2.5, -1], {"lat": x.lat}, name="zone")
    zone.to_netcdf(nxa.folder / "zones.nc")
    zone.assign_coords(lat=x.lat + 1).to_netcdf(nxa.folder / "other.nc")
    want = x.groupby(zone).std(["lat", "lon"], ddof=1)
    assert_like(result(nxa, "std(1, 2, by=z, ddof=1)", "-w", "z=zones.nc:zone"), want)
    assert result(nxa, "max(1, by=[1, 0, 0, 0, 1])").dims == ("time", "group", "lon")
    for pipeline in ("sum(1, by=z)", "sum(1, weights=isnan(z))"):
        assert "'lat' differ" in nxa.error("run", pipeline, "in.nc", "-w", "z=other.nc:zone")


@pytest.mark.parametrize("period", PERIODS)
@pytest.mark.parametrize("calendar", CALENDARS)
def test_every_period_that_has_data(nxa, calendar, period):
    x = field(nxa, calendar, step=2 if "hour" in period else 70, zlib=True, chunksizes=(7, 2, 3))
    periods = x.resample(time=PERIODS[period])
    has_data = xr.ones_like(x.time, dtype=float).resample(time=PERIODS[period]).sum().values > 0
    assert not has_data.all() or period == "year"
    assert_like(result(nxa, f"mean(0, every={period})"), periods.mean()[has_data])
    want = periods.max(["time", "lat"])[has_data][::-1]
    assert_like(result(nxa, f"x[::-1] | max(0, 1, every={period})"), want)


def test_a_period_needs_times_in_order(nxa):
    field(nxa)
    said = nxa.error("run", "cat(x[5:], x[:5]) | mean(0, every=day)", "in.nc")
    assert "only rise or only fall" in said and "index 295" in said
    assert "no units" in nxa.error("run", "mean(1, every=day)", "in.nc")


def test_every_so_many_elements(nxa):
    x = field(nxa)
    want = x.coarsen(lat=2, lon=2, boundary="pad").mean()
    assert_like(result(nxa, "mean(1, 2, every=2)"), want)


@pytest.mark.parametrize("every", ["2", '"2 days"'])
def test_bounds_go_and_other_labels_stay(nxa, every):
    write_climate(nxa.folder / "in.nc")
    nxa("run", f"mean(0, every={every})", "in.nc:tas", "-o", "out.nc")
    with netCDF4.Dataset(nxa.folder / "out.nc") as file:
        assert set(file.variables) == {"tas", "time", "lat", "lon", "height", "crs"}
        assert set(file["time"].ncattrs()) - {"_FillValue"} == {"units", "calendar", "axis"}
        assert file["time"][:].tolist() == ([1, 3, 5] if every == "2" else [0, 2, 4])
        assert file["tas"].units == "K"


def test_cdo_sees_the_same_monthly_means(nxa):
    field(nxa, "360_day", **PACKED)
    command = ["cdo", "-s", "-b", "F64", "monmean", "in.nc", "cdo.nc"]
    subprocess.run(command, cwd=nxa.folder, check=True)
    np.testing.assert_allclose(result(nxa, "mean(0, every=month)"), opened(nxa, "cdo.nc"))


def test_masked_integers(nxa):
    with netCDF4.Dataset(nxa.folder / "in.nc", "w") as file:
        file.createDimension("i", 6)
        file.createVariable("t", "i2", "i", fill_value=-9)[:] = [1, -9, -9, -9, 3, 4]
    for pipeline, want in {
        "sum(every=2)": [1, np.nan, 7],
        "sum(every=2, skipna=false)": [np.nan, np.nan, 7],
        "min(by=[0, 0, 1, 1, 0, 0], keepdims=true)": [1, 1, np.nan, np.nan, 1, 1],
        "sum(every=2, weights=arange(1, 7))": [1, np.nan, 39],
        "mean(every=3, weights=[1, 1, 1, 1, 3, 1])": [1, 3.25],
        "bare | sum(by=t)": [1, 3, 4],
    }.items():
        flags = ["-w", "t=in.nc:t"] if "=t)" in pipeline else []
        np.testing.assert_array_equal(result(nxa, pipeline, *flags), want, pipeline)


@pytest.mark.parametrize("how", ["sum", "mean", "var", "std"])
@pytest.mark.parametrize("axes", [["lat"], ["lat", "lon"], ["time", "lat", "lon"]])
def test_weights(nxa, how, axes):
    x = field(nxa, **PACKED)
    weights = np.cos(np.radians(x.lat))
    numbers = ", ".join(str(x.dims.index(axis)) for axis in axes)
    weighing = f"{how}({numbers}, weights=cos(radians(lat))"
    want = getattr(x.weighted(weights), how)(axes).where(x.count(axes) > 0)
    assert_like(result(nxa, weighing + ")", "-w", "lat=in.nc:lat"), want)
    if "time" in axes:
        want = x.groupby("time.month").map(lambda part: getattr(part.weighted(weights), how)())
        assert_like(result(nxa, weighing + ", by=month)", "-w", "lat=in.nc:lat"), want)


@pytest.mark.parametrize("how", ["sum", "mean", "std"])
@pytest.mark.parametrize("shape", [(60, 1), (60, 700)])
def test_weights_and_a_mask_take_one_read(nxa, how, shape):
    random = np.random.default_rng(2)
    values = random.uniform(250, 300, (50, 60, 700)).round(2)
    values[values < 260] = np.nan
    x = xr.DataArray(values, name="t")
    x.to_netcdf(nxa.folder / "in.nc", encoding={"t": {**PACKED, "chunksizes": (1, 60, 700)}})
    weights = np.arange(np.prod(shape)).reshape(shape)
    pipeline = f"{how}(1, 2, weights=reshape(arange({weights.size}), {list(shape)}))"
    spread = xr.DataArray(np.broadcast_to(weights, (60, 700)), dims=x.dims[1:])
    want = getattr(x.weighted(spread), how)(x.dims[1:])
    np.testing.assert_allclose(nxa.array("in.nc", pipeline=pipeline), want, rtol=1e-10)
    assert mebibytes_read(nxa, pipeline, "in.nc") < 1.5 * values.size * 2 / 2**20


def test_decades_of_hours(nxa):
    """Each pipeline reads once within a tiny budget, and gives the same bits on any threads."""
    days = 110_000
    values = np.random.default_rng(0).normal(size=(days * 24, 3)).astype("f4")
    time = ("time", np.arange(days * 24, dtype="i4"), {"units": "hours since 1700-01-01"})
    data = xr.Dataset({"t": (("time", "station"), values)}, {"time": time})
    data.to_netcdf(nxa.folder / "in.nc", encoding={"t": {"chunksizes": (1000, 3)}})
    by_day = values.astype("f8").reshape(days, 24, 3)
    for pipeline, want in {
        "std(0, every=day)": by_day.std(1),
        "var(0, by=hour)": by_day.var(0),
        "std(0, every=3)": by_day.reshape(-1, 3, 3).std(1),
    }.items():
        one, many = (
            nxa.array("in.nc:t", "--memory", "4M", "--threads", threads, pipeline=pipeline)
            for threads in (1, 5)
        )
        np.testing.assert_allclose(one, want, rtol=1e-6)
        assert one.tobytes() == many.tobytes()
        read = mebibytes_read(nxa, pipeline, "in.nc:t", "--memory", "4M")
        assert read < 1.1 * values.nbytes / 2**20


def test_scattered_labels_from_a_pipe(nxa):
    random = np.random.default_rng(1)
    values, labels = random.integers(0, 1000, 2_000_000), random.integers(0, 5000, 2_000_000)
    np.save(nxa.folder / "labels.npy", labels)
    np.save(nxa.folder / "values.npy", values)
    arguments = ["sum(by=k)", "-", "-w", "k=labels.npy", "--memory", "4M"]
    stream = (nxa.folder / "values.npy").read_bytes()
    nxa("run", *arguments, "-o", "out.npy", stdin=stream)
    np.testing.assert_array_equal(np.load(nxa.folder / "out.npy"), np.bincount(labels, values))
    assert "nothing spilled" in nxa.text("explain", *arguments, stdin=stream)


@pytest.mark.parametrize("west", [-180, 0])
def test_runs_of_longitudes_are_labelled_by_their_middle_across_the_seam(nxa, west):
    unwrapped = np.random.default_rng(3).uniform(0, 360, (200, 1)) + 7 * np.arange(12)
    lon = (("j", "i"), (unwrapped - west) % 360 + west, {"units": "degrees_east"})
    xr.Dataset({"a": (("j", "i"), np.ones((200, 12)))}, {"lon": lon}).to_netcdf(nxa.folder / "a.nc")
    got = nxa.array("a.nc", pipeline="mean(i, every=4) | .lon")
    gap = got - unwrapped.reshape(200, 3, 4).mean(2)
    np.testing.assert_allclose((gap + 180) % 360, 180)


def test_a_run_round_most_of_the_globe_has_its_plain_mean(nxa):
    pipeline = "ones(360) | axes(lon) | .lon = (arange(360) | attr(units=degrees_east))"
    assert nxa.text("run", f"{pipeline} | sum(lon, every=300) | .lon") == "[149.5, 329.5]\n"


@pytest.mark.parametrize(
    ("pipeline", "methods"),
    [
        ("x[:1] * 2", "time: mean"),
        ("mean(time, every=month)", "time: mean"),
        ("max(time, every=year)", "time: mean time: maximum"),
        ("median(time, lat)", "time: mean time: lat: median"),
        ("std(lat) | std(time)", "time: mean lat: standard_deviation time: standard_deviation"),
        ("count(time)", None),
        ("quantile(0.9, axis=time)", None),
    ],
)
def test_cell_methods_tell_each_reduction(nxa, pipeline, methods):
    time = np.arange("2020-01-01", "2020-03-01", dtype="datetime64[D]").astype("datetime64[ns]")
    field = (("time", "lat"), np.ones((60, 2)), {"cell_methods": "time: mean"})
    xr.Dataset({"a": field}, {"time": time}).to_netcdf(nxa.folder / "a.nc")
    nxa("run", pipeline, "a.nc", "-o", "b.nc")
    assert xr.load_dataset(nxa.folder / "b.nc").a.attrs.get("cell_methods") == methods
