"""Axes and coordinates in info, explain, plot and completion."""

import json
import re

import numpy as np
import pytest
import xarray as xr


@pytest.fixture(autouse=True)
def weather(nxa):
    coordinates = {
        "time": ("time", [0, 24, 48], {"units": "hours since 2020-02-28"}),
        "lat": ("lat", [-10.5, 40], {"units": "degrees_north"}),
        "height": 2,
    }
    t2m = (("time", "lat"), np.arange(6.0).reshape(3, 2), {"units": "K"})
    xr.Dataset({"t2m": t2m}, coordinates).to_netcdf(nxa.folder / "a.nc")


def test_info_names_axes_and_gives_the_ends_of_coordinates(nxa):
    listing = nxa.text("info", "a.nc")
    assert "[time: 3, lat: 2]" in listing
    ends = ["2", "-10.5 to 40.0", "2020-02-28 to 2020-03-01"]
    assert re.findall("coordinate: (.*)", listing) == ends
    assert [(a["name"], a["axes"], a["coordinate"]) for a in nxa.info("a.nc")["arrays"]] == [
        ("height", [], True),
        ("lat", ["lat"], True),
        ("t2m", ["time", "lat"], False),
        ("time", ["time"], True),
    ]


@pytest.mark.parametrize("form", ["nxa", "hdf5"])
def test_info_marks_the_coordinates_of_a_pipe(nxa, form):
    listing = nxa.text("info", "-", stdin=nxa("convert", "a.nc", "-", "--to", form).stdout)
    assert "[time: 3, lat: 2]" in listing
    assert len(re.findall(r"coordinate\b", listing)) == 3


def test_explain_names_axes(nxa):
    assert "[1, time: 3]" in nxa.text("explain", "x[None, :, 0]", "a.nc")
    stages = json.loads(nxa.text("explain", "x[None, :, 0]", "a.nc", "--json"))["stages"]
    assert [stage["axes"] for stage in stages] == [["time", "lat"], [None, "time"]]


def test_plots_are_titled_and_ticked(nxa):
    lines = nxa.text("plot", "a.nc", "-e", "x[:, 0]").splitlines()
    assert lines[0] == "t2m (K), float64 [time: 3]"
    assert lines[-1].split() == ["2020-02-28", "time", "2020-03-01"]
    _, title, *rows, dates, across, _ = nxa.text("plot", "a.nc").splitlines()
    assert (title, across.strip()) == ("lat (degrees_north)", "time")
    assert (rows[0].split()[0], rows[-1].split()[0]) == ("40", "-10.5")
    assert (rows[0][-1], dates.split()) == ("@", ["2020-02-28", "2020-03-01"])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("show a.nc -e 'mean(ti", "", ["time"]),
        ("run 'x[0, lat", "]' a.nc", ["lat"]),
        ("run 'x + .t", "' -o b.nc a.nc", [".t2m", ".time"]),
        ("run '.h", "' a.nc:t2m", [".height"]),
        ("run '.t", "' -o a.nc", []),
        ("show a.nc -e 'x | tim", "", []),
    ],
)
def test_completion_offers_axes_and_members(nxa, before, after, expected):
    lines = nxa.text("__complete", "--", f"nxa {before}", f"nxa {before}{after}").splitlines()
    offered = [line.split("\t")[0] for line in lines[3:]]
    assert [name for name in offered if name != "tile"] == expected
