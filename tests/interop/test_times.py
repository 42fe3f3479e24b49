"""Dates, against cftime."""

import re
import subprocess

import cftime
import netCDF4
import numpy as np
import pytest
import xarray as xr

pytestmark = pytest.mark.filterwarnings("ignore::cftime.CFWarning")

CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
ALIASES = ["gregorian", "365_day", "366_day"]
EPOCHS = [
    "1-1-1 0:0:0",
    "0001-01-01",
    "-0100-03-01",
    "1582-10-04 12:00",
    "1582-10-15T00:00:00Z",
    "1900-01-01 00:00:00.0",
    "1970-01-01 00:00:00 UTC",
    "1992-10-8 15:15:42.5 -06:00",
    "2000-02-28T23:00:00+05:30",
]
PER_DAY = {"days": 1, "hours": 24, "minutes": 1440, "seconds": 86400}
PARTS = {
    "year": lambda date: date.year,
    "month": lambda date: date.month,
    "day": lambda date: date.day,
    "hour": lambda date: date.hour,
    "dayofyear": lambda date: date.dayofyr,
    "season": lambda date: date.month % 12 // 3 + 1,
}


def write_times(path, times, units, calendar):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", len(times))
        file.createVariable("time", times.dtype, "time").setncatts(
            {"units": units, "calendar": calendar}
        )
        file["time"][:] = times
        file.createVariable("t", "f4", "time")[:] = 0


def random_times(random, units, calendar):
    """Whole hours around the epoch, the year 1 and the reform, and any instants of millennia."""
    per_day = PER_DAY[units.split()[0]]
    marks = [cftime.datetime(*date, calendar=calendar) for date in [(1, 1, 1), (1582, 10, 4)]]
    centres = [0, *np.round(cftime.date2num(marks, units, calendar))]
    near = [centre + random.integers(-9000, 9000, 300) * per_day / 24 for centre in centres]
    return np.concatenate([*near, random.uniform(-1e6, 1e6, 300) * per_day])


@pytest.mark.parametrize("calendar", CALENDARS + ALIASES)
@pytest.mark.parametrize("epoch", EPOCHS)
def test_parts_and_texts_are_cftimes(nxa, calendar, epoch):
    random = np.random.default_rng(list(f"{calendar}{epoch}".encode()))
    units = f"{random.choice(list(PER_DAY))} since {epoch}"
    times = random_times(random, units, calendar)
    dates = cftime.num2date(times, units, calendar)
    write_times(nxa.folder / "a.nc", times, units, calendar)

    parts = nxa.array("a.nc:time", pipeline=f"stack({', '.join(PARTS)})")
    assert parts.dtype == np.int64
    for got, (name, part) in zip(parts, PARTS.items(), strict=True):
        np.testing.assert_array_equal(got, [part(date) for date in dates], name)

    # A time that comes twice is named in an error.
    for index in random.choice(np.flatnonzero(times % 0.25 == 0), 2):
        said = nxa.error("run", f"take([{index}, {index}]) | sum(every=day)", "a.nc:t")
        text = re.search(r"'time' has (\S+)", said)[1]
        assert dates[index].isoformat() in (text, text + "T00:00:00")


def test_missing_times_have_missing_parts(nxa):
    times = np.ma.array([0.0, 0, 400], mask=[0, 1, 0])
    write_times(nxa.folder / "a.nc", times, "days since 2000-01-01", "standard")
    years = nxa.array("a.nc:time", pipeline="year | cast(f64)")
    np.testing.assert_array_equal(years, [2000, np.nan, 2001])


@pytest.mark.parametrize("calendar", ["standard", "proleptic_gregorian", "365_day", "360_day"])
@pytest.mark.parametrize(
    ("step", "unit"), [("1mon", "months"), ("5mon", "months"), ("1year", "years")]
)
def test_months_and_years_are_the_calendars_as_in_cdo(nxa, calendar, step, unit):
    def cdo(*words):
        run = subprocess.run(["cdo", "-s", *words], cwd=nxa.folder, check=True, capture_output=True)
        return run.stdout.decode().split()

    for name, start in (("a.nc", "1999-11-15"), ("b.nc", "2040-01-03")):
        axis = f"-settaxis,{start},06:00:00,{step}"
        cdo("-f", "nc", f"setcalendar,{calendar}", axis, "-seq,1,30", name)
    with netCDF4.Dataset(nxa.folder / "a.nc") as file:
        assert file["time"].units.startswith(unit)

    def dates(*inputs):
        rows = nxa.text("run", "x", *inputs, "--table").splitlines()[1:]
        return [row.split(",")[0] for row in rows]

    assert dates("a.nc") == cdo("showtimestamp", "a.nc")
    assert dates("--cat", "a.nc", "b.nc") == dates("a.nc") + cdo("showtimestamp", "b.nc")
    nxa("run", "mean(time, every=year)", "a.nc", "-o", "years.nc")
    means = [float(value) for value in cdo("outputf,%g", "-yearmean", "a.nc")]
    np.testing.assert_allclose(nxa.array("years.nc").ravel(), means, rtol=1e-5)
    assert dates("years.nc") == [f"{year}-01-01" for year in cdo("showyear", "a.nc")]
    chosen = nxa.array("a.nc", pipeline='sel(time="2001")').ravel().tolist()
    assert chosen == [float(value) for value in cdo("outputf,%g", "-selyear,2001", "a.nc")]


def mean_time(row):
    known = row[~np.isnat(row)]
    return known[0] + (known - known[0]).mean() if known.size else row[0]


def write_with_nat(path, kind="datetime", later=0):
    days = np.array([[3, "NaT", 7], ["NaT"] * 3, [1, 2, 9]], "timedelta64[D]") + later
    values = days.astype("timedelta64[ns]")
    if kind == "datetime":
        values = np.datetime64("2020-01-01", "ns") + values
    when = xr.DataArray(values, dims=("site", "visit"), name="when")
    when.to_netcdf(path)
    assert xr.load_dataset(path, decode_cf=False).when.dtype == np.int64
    return when


@pytest.mark.parametrize("kind", ["datetime", "timedelta"])
@pytest.mark.parametrize(
    ("pipeline", "reference"),
    [
        ("min(visit)", np.nanmin),
        ("max(visit)", np.nanmax),
        ("mean(visit)", mean_time),
        ("count(visit)", lambda row: (~np.isnat(row)).sum()),
        ("x[visit=1]", lambda row: row[1]),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_xarrays_missing_times_are_skipped(nxa, kind, pipeline, reference):
    when = write_with_nat(nxa.folder / "a.nc", kind)
    nxa("run", pipeline, "a.nc", "-o", "b.nc")
    got = xr.load_dataset(nxa.folder / "b.nc").when.values
    np.testing.assert_array_equal(got, [reference(row) for row in when.values])


@pytest.mark.parametrize("output", ["b.nc", "b.zarr"])
def test_missing_times_are_copied_as_they_are(nxa, output):
    write_with_nat(nxa.folder / "a.nc")
    nxa("convert", "a.nc", output)
    options = {"consolidated": False} if output.endswith("zarr") else {}
    with xr.open_dataset(nxa.folder / output, decode_cf=False, **options) as copy:
        xr.testing.assert_identical(copy, xr.load_dataset(nxa.folder / "a.nc", decode_cf=False))


@pytest.mark.parametrize("later", [0, 30])
def test_missing_times_stay_missing_in_a_join(nxa, later):
    parts = [write_with_nat(nxa.folder / "a.nc"), write_with_nat(nxa.folder / "b.nc", later=later)]
    nxa("run", "x", "--cat", "a.nc", "b.nc", "-o", "c.nc")
    xr.testing.assert_equal(xr.load_dataset(nxa.folder / "c.nc").when, xr.concat(parts, "site"))
    assert nxa.text("run", "count", "--cat", "a.nc", "b.nc") == "10\n"


def test_the_advice_for_mixed_calendars_works(nxa):
    for name, calendar in (("a.nc:t", "standard"), ("b.nc:t", "proleptic_gregorian")):
        dated = f"attr(units='days since 2000-01-01', calendar={calendar})"
        nxa("run", f"[0.0, 1.0] | {dated}", "-o", name)
    inputs = ["a.nc", "-w", "y=b.nc"]
    assert "attr(calendar=...)" in nxa.error("run", "x == y | all", *inputs)
    assert nxa.text("run", "x == (y | attr(calendar=standard)) | all", *inputs).strip() == "true"
