"""`nxa stats` against exact arithmetic."""

import json
import math
import statistics
from fractions import Fraction

import h5py
import ml_dtypes
import numpy as np
import pytest


def summary(nxa, array, *flags):
    np.save(nxa.folder / "a.npy", array)
    (entry,) = json.loads(nxa.text("stats", "a.npy", "--json", *flags))["arrays"]
    return entry


def check(entry, values):
    """`values` are Python's numbers."""
    finite = [Fraction(value) for value in values if math.isfinite(value)]
    assert entry["count"] == len(values)
    assert entry["nan"] == sum(map(math.isnan, values))
    assert entry["inf"] == sum(map(math.isinf, values))
    assert entry["zero"] == values.count(0)
    mean, deviation = statistics.mean(finite), statistics.pstdev(finite)
    assert entry["mean"] == pytest.approx(float(mean), rel=1e-15, abs=1e-13 * deviation)
    assert entry["std"] == pytest.approx(deviation, rel=1e-11, abs=0)
    return min(finite), max(finite)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_are_exact(nxa, dtype):
    random = np.random.default_rng(0)
    array = np.frombuffer(random.bytes(2501 * np.dtype(dtype).itemsize), dtype)
    array = array.view("u1") > 200 if dtype == "?" else array
    entry = summary(nxa, array)
    assert (entry["min"], entry["max"]) == check(entry, [int(value) for value in array])


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_every_code_of_a_narrow_float(nxa, name):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    codes = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}")
    entry = summary(nxa, codes, "-e", f"bitcast({name})")
    extremes = check(entry, codes.view(dtype).astype(np.float32).tolist())
    assert (np.float32(entry["min"]), np.float32(entry["max"])) == tuple(map(float, extremes))


@pytest.mark.parametrize(
    ("centre", "spread"), [(0, 1), (1e9, 1e-3), (0, 1e300), (1e308, 1e306), (0, 1e-300), (7, 0)]
)
def test_float64_is_accurate_at_any_offset_and_scale(nxa, centre, spread):
    random = np.random.default_rng(0)
    array = random.normal(centre, spread, 5003)
    array[random.integers(0, array.size, 300)] = random.choice([np.nan, np.inf, -np.inf], 300)
    array[:1100] = np.nan
    entry = summary(nxa, array)
    assert (entry["min"], entry["max"]) == check(entry, array.tolist())


def test_large_integers_keep_their_small_spread(nxa):
    array = 2**62 + np.random.default_rng(0).integers(0, 5, 4000)
    entry = summary(nxa, array)
    assert (entry["min"], entry["max"]) == check(entry, array.tolist())


def test_complex_values_count_by_magnitude(nxa):
    entry = summary(nxa, np.array([3 + 4j, 0, -12j, np.nan, 3e38 + 3e38j], np.complex64))
    assert (entry["nan"], entry["inf"], entry["zero"], entry["min"]) == (1, 0, 1, 0)
    assert entry["max"] == pytest.approx(3e38 * math.sqrt(2))


def test_threads_layout_and_pipes_change_nothing_that_counts(nxa):
    array = np.random.default_rng(0).normal(3, 2, (1201, 907)).astype(np.float32)
    array[::7, ::5] = 0
    first = summary(nxa, array, "--threads", 1)
    assert summary(nxa, array, "--threads", 7) == first
    assert nxa.text("stats", "a.npy", "--threads", 1) == nxa.text("stats", "a.npy", "--threads", 7)
    piped = nxa.text("stats", "--json", stdin=(nxa.folder / "a.npy").read_bytes())
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file.create_dataset("a", data=array, chunks=(100, 64))
    wanted = {
        "zero": np.sum(array == 0),
        "min": pytest.approx(array.min()),
        "mean": pytest.approx(array.mean(dtype=np.float64), rel=1e-12),
        "std": pytest.approx(array.std(dtype=np.float64), rel=1e-12),
    }
    for entry in [
        first,
        summary(nxa, np.asfortranarray(array), "--memory", "100K"),
        json.loads(piped)["arrays"][0],
        json.loads(nxa.text("stats", "a.h5", "--json"))["arrays"][0],
    ]:
        assert {key: entry[key] for key in wanted} == wanted


def test_the_histogram_of_a_large_array_is_not_fooled_by_a_period(nxa):
    np.save(nxa.folder / "a.npy", np.tile(np.arange(16, dtype=np.uint8), 1 << 16))
    assert nxa.text("stats", "a.npy").split()[-1] == "█" * 16


@pytest.mark.parametrize("values", [[1e16, 1, -1e16, 1], [1e9] + [1e-3] * 4000, [1.7e308] * 99])
def test_the_mean_loses_nothing_to_a_far_first_value(nxa, values):
    exact = float(sum(map(Fraction, values)) / len(values))
    assert summary(nxa, np.array(values))["mean"] == pytest.approx(exact, rel=3e-16)


def test_a_complex_number_with_a_nan_part_is_nan(nxa):
    entry = summary(nxa, np.array([complex(math.inf, math.nan), complex(math.inf, 0), 3 + 4j]))
    assert (entry["nan"], entry["inf"], entry["mean"]) == (1, 1, 5)
