"""Printed arrays against NumPy's layout, and printed numbers against Python's."""

import io
import json
import sys

import ml_dtypes
import numpy as np
import pytest


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def printed_items(nxa, array, *flags):
    text = nxa.text("show", "--full", *flags, stdin=npy_bytes(array))
    return [item.strip() for item in text.strip("[]\n").split(",")]


@pytest.mark.parametrize("seed", range(40))
def test_layout_is_numpys(nxa, seed):
    random = np.random.default_rng(seed)
    shape = random.choice([1, 2, 3, 6, 7, 8, 30], random.integers(2, 5))
    array = random.integers(-99, 10 ** random.integers(1, 12), shape)
    assert nxa.text("show", stdin=npy_bytes(array)) == np.array2string(array, separator=", ") + "\n"


def test_full_prints_everything_whatever_the_threads_and_memory(nxa):
    array = np.random.default_rng(0).integers(0, 1000, (50, 20, 70))
    wanted = np.array2string(array.T, separator=", ", threshold=sys.maxsize) + "\n"
    for flags in (["--threads", 1], ["--threads", 5, "--memory", "64K"]):
        assert nxa.text("run", "transpose", "--full", *flags, stdin=npy_bytes(array)) == wanted


def test_the_highest_rank_is_elided_too(nxa):
    array = np.arange(2000).reshape(40, *[1] * 30, 50)
    text = nxa.text("show", stdin=npy_bytes(array))
    edges = array.reshape(40, 50)[np.ix_([0, 1, 2, -3, -2, -1], [0, 1, 2, -3, -2, -1])]
    assert np.array(json.loads(text.replace("...,", ""))).ravel().tolist() == edges.ravel().tolist()


def test_float64_prints_as_python_does(nxa):
    random = np.random.default_rng(0)
    any_bits = random.integers(0, 2**64, 5000, np.uint64).view(np.float64)
    everyday = random.integers(-9999, 9999, 5000) * 10.0 ** random.integers(-9, 18, 5000)
    values = np.concatenate([any_bits, everyday, [0.0, -0.0, np.inf, -np.inf, 5e-324, 1e16, 1e-4]])
    assert printed_items(nxa, values) == [repr(value) for value in values.tolist()]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_narrow_floats_print_as_the_shortest_float32(nxa, dtype):
    name, width = np.dtype(dtype).name, np.dtype(dtype).itemsize
    codes = np.arange(256**width, dtype=f"u{width}")
    shortest = [repr(float(str(value))) for value in codes.view(dtype).astype(np.float32)]
    assert printed_items(nxa, codes, "-e", f"bitcast({name})") == shortest
