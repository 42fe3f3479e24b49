"""Sorting, quantiles, masks and their kin, against NumPy, SciPy and xarray."""

import io
import json

import h5py
import numpy as np
import pytest
import scipy.special
import xarray as xr
from labelled import opened, write_climate
from test_grouping import assert_like, field, result
from test_math import assert_same, run

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("shape", [(700_001,), (3, 200_003), (150_001, 5), (300, 40, 50)], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "u8"])
def test_long_axes_in_a_small_budget(nxa, shape, dtype):
    x = np.random.default_rng(5).integers(0, 30_000, shape).astype(dtype)
    axis = int(np.argmax(shape))
    order = np.argsort(x, axis, kind="stable")
    top = np.argsort(-x.astype("f8"), axis, kind="stable").take(range(9), axis)
    q = [0.01, 0.5, 1]
    for pipeline, expected in {
        f"sort({axis})": np.sort(x, axis),
        f"argsort({axis})": order,
        f"argtopk(9, axis={axis})": top,
        f"quantile({q}, axis={axis})": np.quantile(x.astype("f8"), q, axis).astype(x.mean().dtype),
        "unique": np.unique(x),
        "x[x % 7 > 1]": x[x % 7 > 1],
        "x[x == 7]": x[x == 7],
        "sort(flatten) | searchsorted(x[::-9])": np.searchsorted(s := np.sort(x, None), s[::-9]),
    }.items():
        assert_same(run(nxa, pipeline, x, "--memory=1M"), expected)


@pytest.mark.parametrize("chunks", [(1, 60, 70), (300, 7, 9), (32, 32, 32)], ids=str)
def test_chunked_inputs(nxa, chunks):
    x = np.random.default_rng(1).integers(0, 999, (300, 60, 70)).astype("f4")
    with h5py.File(nxa.folder / "x.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=chunks, compression="lzf")
    for pipeline, expected in {
        "sort(0)": np.sort(x, 0),
        "median(0)": np.median(x, 0),
        "median(0, 2)": np.median(x, (0, 2)),
        "x[x > 900]": x[x > 900],
        "x[:, x[0] > 900]": x[:, x[0] > 900],
    }.items():
        assert_same(nxa.array("x.h5", "--memory=2M", pipeline=pipeline), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("seed", range(4))
def test_histograms_have_numpys_edges(nxa, dtype, seed):
    random = np.random.default_rng(seed)
    x = (random.integers(-70, 71, (90, 1000)) / 10).astype(dtype)  # Many lie on an edge.
    bins = int(random.choice([7, 10, 140, 150_000]))
    for limits in None, [-0.7, 6.3]:
        counts, edges = np.histogram(x, bins, limits)
        assert_same(run(nxa, f"histogram({bins}, range={limits})", x), counts)
        assert_same(run(nxa, f"histogram({bins}, range={limits}) | .bin", x), edges[:-1])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_smooth_reductions(nxa, dtype):
    x = np.random.default_rng(2).normal(500, 9, (100, 3, 40_000 // 100)).astype(dtype)
    references = {
        "norm": np.linalg.norm,
        "logsumexp": scipy.special.logsumexp,
        "softmax": scipy.special.softmax,
    }
    for name, reference in references.items():
        for axis in range(3):
            got = run(nxa, f"{name}({axis})", x)
            assert got.dtype == x.dtype
            tolerance = 8 * np.finfo(dtype).eps
            np.testing.assert_allclose(got, reference(x.astype("g"), axis=axis), tolerance, 1e-36)


def test_a_permutation_orders_uniform_numbers(nxa):
    numbers = run(nxa, "uniform(100001, seed=3, dtype=f64)")
    assert_same(run(nxa, "permutation(100001, seed=3)"), np.argsort(numbers, kind="stable"))


@pytest.mark.parametrize("pipeline", ["x[x > 2]", "unique", "bincount", "sort", "histogram"])
def test_a_pipe_gives_what_a_file_does(nxa, pipeline):
    x = np.random.default_rng(3).integers(0, 9, 400_000)
    expected = run(nxa, pipeline, x)
    piped = (nxa.folder / "x.npy").read_bytes()
    for command in ["run", pipeline, "-"], ["convert", "-", "-", "-e", pipeline]:
        got = nxa(*command, "--to", "npy", stdin=piped).stdout
        assert_same(np.load(io.BytesIO(got)), expected)


def test_explain_says_that_it_counted(nxa):
    assert "count the result of [x > 2]" in nxa.text("explain", "arange(5) | x[x > 2]")
    counted = json.loads(nxa.text("explain", "--json", "arange(5) | unique | argwhere"))
    assert counted["counting_passes"] == 2
    assert counted["stages"][-1]["shape"] == [4, 1]
    assert "count" not in nxa.text("explain", "x[[0, 2]] | sort", "--shape", "5")


def test_a_median_of_any_size_spills_nothing(nxa):
    for pipeline, shape in ("median", "100000,100000"), ("median(0)", "1000000000,8"):
        plan = json.loads(nxa.text("explain", "--json", pipeline, "--shape", shape))
        assert plan["spill_bytes"] == 0
        assert plan["passes"] <= 3


GROUPINGS = {
    "": lambda t: t,
    ", by=month": lambda t: t.groupby("time.month"),
    ", every=month": lambda t: t.resample(time="MS"),
}


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_reductions_skip_missing_values_and_take_groups(nxa, grouping):
    t = field(nxa, _FillValue=-9.0)
    groups = GROUPINGS[grouping]
    has_data = groups(t).count("time").fillna(0).sum(["lat", "lon"]) > 0

    def check(pipeline, expected):
        assert_like(result(nxa, pipeline), expected.where(has_data, drop=bool(grouping)))

    check(f"median(time{grouping})", groups(t).median("time"))
    check(f"quantile([0.9, 0.1], axis=time{grouping})", groups(t).quantile([0.9, 0.1], "time"))
    check(f"median(lon, time{grouping})", groups(t).median(["time", "lon"]))
    check(f"count(time{grouping})", groups(t).count("time"))
    check(f"norm(time{grouping})", np.sqrt(groups(t * t).sum("time", min_count=1)))
    check(f"logsumexp(time{grouping})", np.log(groups(np.exp(t)).sum("time", min_count=1)))


def test_medians_of_blocks_and_of_many_labels(nxa):
    random = np.random.default_rng(4)
    x = random.normal(size=(23, 31))
    expected = xr.DataArray(x).coarsen(dim_0=4, dim_1=4, boundary="pad").median()
    np.testing.assert_allclose(run(nxa, "median(every=4)", x), expected, 1e-12)
    x = random.normal(size=(30_000, 3))
    y = random.geometric(0.01, len(x))
    expected = [np.median(x[y == label], 0) for label in np.unique(y)]
    np.testing.assert_allclose(run(nxa, "median(0, by=y)", x, y=y), expected, 1e-12)


def test_coordinates_follow(nxa):
    write_climate(nxa.folder / "in.nc")
    data = opened(nxa, "in.nc").drop_vars("time_bnds")
    series = data.tas[:, 0, 0]
    for pipeline, expected in {
        "x[.lat > 10]": data.tas.isel(lat=data.lat > 10),
        "x[time=(x[:, 2, 2] > 280)][lon=[4, 0]]": data.tas[
            data.tas.values[:, 2, 2] > 280, :, [4, 0]
        ],
        "x[:, 0, 0] | topk(3)": series.sortby(-series)[:3],
        "x[:, 0, 0] | sort": series.sortby(series),
        "diff(time)": data.tas.diff("time"),
        "roll(2, axis=lon)": data.tas.roll(lon=2, roll_coords=True),
        "repeat(2, axis=lat)": data.tas.isel(lat=np.arange(8) // 2),
        "nan_to_num(-1)": data.tas.fillna(-1),
        "x[x > 280] = 280": data.tas.where(~(data.tas > 280), 280),
    }.items():
        nxa("run", pipeline, "in.nc:tas", "-o", "out.nc", "-O")
        got = opened(nxa, "out.nc").tas
        xr.testing.assert_allclose(got, expected)
        assert got.attrs["units"] == "K"

    nxa("run", "x[time=(.wind[:, 0, 0] > 0)]", "in.nc", "-o", "all.nc")
    whole = opened(nxa, "in.nc")
    xr.testing.assert_equal(opened(nxa, "all.nc"), whole.isel(time=whole.wind.values[:, 0, 0] > 0))
    nxa("run", "histogram(4)", "in.nc:tas", "-o", "bins.nc")
    got = opened(nxa, "bins.nc")
    counts, edges = np.histogram(data.tas.values[data.tas.notnull()], 4)
    assert_same(got.tas.values, counts)
    np.testing.assert_allclose(got.bin, edges[:-1])
    assert got.bin.attrs["units"] == "K" and "units" not in got.tas.attrs


def test_missing_values_are_skipped_or_go_last(nxa):
    nxa("run", "[5, nan, 1, 5]", "-o", "in.nc:t")
    for pipeline, expected in {
        "unique": [1, 5],
        "x[x != 1]": [5, 5],
        "x[not x > 2]": [1],
        "argwhere | flatten": [0, 2, 3],
        "x > 2 | argsort": [2, 0, 3, 1],
        "x > 2 | sort | count": 3,
        "x > 2 | unique": [False, True],
        "x > 2 | bincount": [1, 2],
        "x > 2 | median": 1,
        "softmax | sum | round": 1,
        "nan_to_num | mean": 2.75,
        "searchsorted([2, 3], x) | mean": 4 / 3,
    }.items():
        np.testing.assert_array_equal(nxa.array("in.nc", pipeline=pipeline), expected, pipeline)
