"""Matrix products, random numbers and complex edge cases, beside NumPy."""

import ctypes.util
import itertools
import json
import os
import subprocess

import h5py
import ml_dtypes
import numpy as np
import pytest


def run(nxa, pipeline, x=None, *flags, **named):
    """The result of a pipeline on arrays."""
    arguments = list(flags)
    if x is not None:
        np.save(nxa.folder / "x.npy", x)
        arguments.append("x.npy")
    for name, array in named.items():
        np.save(nxa.folder / f"{name}.npy", array)
        arguments += ["-w", f"{name}={name}.npy"]
    (nxa.folder / "out.npy").unlink(missing_ok=True)
    nxa("run", pipeline, *arguments, "-o", "out.npy")
    return np.load(nxa.folder / "out.npy")


def whole_numbers(shape, dtype, seed=0):
    """Any integers; for other dtypes, small ones, whose products are exact in any order."""
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind in "iu":
        return rng.integers(0, 2**64, shape, np.uint64).astype(dtype)
    values = rng.integers(-3, 4, shape).astype(dtype)
    return values + 1j * np.flip(values) if values.dtype.kind == "c" else values


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


SHAPES = [
    ((5,), (5,)),
    ((3, 5), (5,)),
    ((5,), (2, 5, 4)),
    ((2, 1, 3, 4), (5, 4, 2)),
    ((3000, 3, 3), (3000, 3, 3)),
    ((3, 0), (0, 2)),
    ((0, 2, 3), (3, 4)),
    ((70, 300), (300, 90)),
    ((200_001,), (200_001,)),
    ((2, 3, 70_000), (70_000, 2)),
]


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16", "i1", "u1", "i2", "u4", "i8", "u8"])
def test_matmul_matches_numpy(nxa, dtype):
    for left, right in SHAPES:
        x, y = whole_numbers(left, dtype, 1), whole_numbers(right, dtype, 2)
        assert_same(run(nxa, "x @ y", x, y=y), x @ y)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_large_products_take_operands_as_they_lie(nxa, dtype, orders):
    x = np.asarray(whole_numbers((600, 1100), dtype, 1), order=orders[0])
    y = np.asarray(whole_numbers((1100, 700), dtype, 2), order=orders[1])
    assert_same(run(nxa, "x @ y", x, y=y), x @ y)


def test_large_products_need_no_openblas(nxa, monkeypatch):
    # On x86-64 this makes OpenBLAS choose a kernel so slow that nxa declines it.
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Prescott")
    x = whole_numbers((700, 700), "c8")
    assert_same(run(nxa, "x @ transpose", x), x @ x.T)


@pytest.mark.skipif(not ctypes.util.find_library("openblas"), reason="OpenBLAS is not installed")
def test_openblas_starts_no_threads_and_leaves_all_cpus(nxa):
    command = [
        nxa.binary,
        "run",
        "uniform(2048, 2048) | x @ x",
        "--threads=1",
        "--to=npy",
        "-o",
        "-",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.read(100_000)  # Some of the product is done; the rest waits for the pipe.
        with open(f"/proc/{process.pid}/maps") as maps:
            is_loaded = "openblas" in maps.read()
        threads = os.listdir(f"/proc/{process.pid}/task")
        cpus = os.sched_getaffinity(process.pid)
        process.stdout.read()
    assert is_loaded
    assert len(threads) == 1
    assert cpus == os.sched_getaffinity(0)


def test_plans_of_products(nxa):
    def plan(shape, *flags):
        return json.loads(nxa.text("explain", "x @ x", "--shape", shape, "--json", *flags))

    assert plan("4096,4096")["bytes_read"] == 4 * 4096**2
    assert plan("4096,4096")["peak_memory"] < 512 << 20
    assert plan("100000,100000")["spill_bytes"] == 0
    assert plan("100000,100000", "--memory", "64M")["peak_memory"] <= 64 << 20
    assert plan("1000000000")["peak_memory"] < 64 << 20


def test_chunks_are_decoded_once_for_a_product(nxa):
    with h5py.File(nxa.folder / "x.h5", "w") as file:
        file.create_dataset("x", (4200, 4200), "f4", chunks=(300, 300), compression="gzip")
    plan = nxa.text("explain", "x @ x", "x.h5:/x")
    assert "keep float32 [4200, 4200]" in plan
    assert "67.3 MiB read" in plan


@pytest.mark.parametrize("memory", ["1M", "16M", "1G"])
def test_products_compose_at_any_budget(nxa, memory):
    x = whole_numbers((500, 500), "f8")
    tall = whole_numbers((100_000, 5), "f8")
    for pipeline, array, expected in [
        ("x @ x @ x", x, x @ x @ x),
        ("x[::-1] @ (x + 1)[:, ::3] | transpose", x, (x[::-1] @ (x + 1)[:, ::3]).T),
        ("x @ transpose(x) | x[7::9, 3] + max(x, -1)[0]", x, (x @ x.T)[7::9, 3] + (x @ x[0]).max()),
        ("x - x @ (transpose(x) @ x)", tall, tall - tall @ (tall.T @ tall)),
        ("(transpose(x) @ x)[1::2, 2]", tall, (tall.T @ tall)[1::2, 2]),
    ]:
        assert_same(run(nxa, pipeline, array, "--memory", memory), expected)


def test_products_of_chunks_and_pipes(nxa):
    x = whole_numbers((40_000, 30), "f4")
    with h5py.File(nxa.folder / "x.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(3000, 7), compression="gzip")
    np.save(nxa.folder / "x.npy", x)
    piped = (nxa.folder / "x.npy").read_bytes()
    for i, (pipeline, expected) in enumerate([("transpose @ x", x.T @ x), ("x @ x[0]", x @ x[0])]):
        nxa("run", pipeline, "x.h5:/x", "-o", f"chunks{i}.npy")
        nxa("run", pipeline, "-", "--memory", "4M", "-o", f"pipe{i}.npy", stdin=piped)
        assert_same(np.load(nxa.folder / f"chunks{i}.npy"), expected)
        assert_same(np.load(nxa.folder / f"pipe{i}.npy"), expected)


@pytest.mark.parametrize("shape", [(700, 700), (3, 500_000), (200, 20_000)])
def test_products_are_accurate_and_the_same_for_any_threads(nxa, shape):
    x = np.random.default_rng(0).random(shape, np.float32)
    one, many = (run(nxa, "x @ transpose", x, "--threads", n) for n in (1, 5))
    assert_same(one, many)
    np.testing.assert_allclose(one, x.astype("f8") @ x.T.astype("f8"), rtol=2e-6)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_narrow_floats_round_once(nxa, name):
    x = np.random.default_rng(0).integers(0, 3, (4, 20_000)).astype("f4")
    got = run(nxa, f"cast({name}) | x @ transpose | cast(f32)", x)
    dtype = ml_dtypes.bfloat16 if name == "bfloat16" else np.float16
    assert_same(got, (x @ x.T).astype(dtype).astype("f4"))


def threefry(counter, key):
    """Threefry-2x32-20 on pairs of uint32 arrays."""
    keys = [key[0], key[1], key[0] ^ key[1] ^ np.uint32(0x1BD11BDA)]
    x0, x1 = counter[0] + keys[0], counter[1] + keys[1]
    for i, by in zip(range(1, 21), itertools.cycle([13, 15, 26, 6, 17, 29, 16, 24])):
        x0 = x0 + x1
        x1 = (x1 << by | x1 >> (32 - by)) ^ x0
        if i % 4 == 0:
            x0, x1 = x0 + keys[i // 4 % 3], x1 + keys[(i // 4 + 1) % 3] + i // 4
    return x0, x1


def test_threefry_broadcasts_and_keeps_the_counters_dtype(nxa):
    counter, key = whole_numbers((300, 1, 2), "i4"), whole_numbers((5, 2), "u4", 1)
    words = threefry(np.moveaxis(counter.view("u4"), -1, 0), key.T)
    got = run(nxa, "threefry(x, key)", np.asfortranarray(counter), key=key)
    assert_same(got, np.stack(words, -1).view("i4"))


@pytest.mark.parametrize("seed", [0, 2**64 - 3])
def test_random_numbers_follow_their_definition(nxa, seed):
    # Rows from a huge array, so that the index has a high word.
    shape, rows = "1000000, 50000", "x[3::400000]"
    index = np.arange(3, 10**6, 400_000, dtype="u8")[:, None] * 50_000 + np.arange(
        50_000, dtype="u8"
    )
    key = np.array([[seed & 0xFFFFFFFF], [seed >> 32]], "u4")
    w0, w1 = (
        w.astype("u8") for w in threefry([index.astype("u4"), (index >> 32).astype("u4")], key)
    )

    def drawn(name, dtype):
        return run(nxa, f"{name}({shape}, seed={seed}, dtype={dtype}) | {rows}")

    assert_same(drawn("uniform", "f32"), ((w0 >> 8) / 2**24).astype("f4"))
    assert_same(drawn("uniform", "f64"), ((w0 << 32 | w1) >> 11) / 2**53)
    normal = np.sqrt(-2 * np.log((w0 + 1) / 2**32)) * np.cos(2 * np.pi * w1 / 2**32)
    np.testing.assert_array_max_ulp(drawn("normal", "f64"), normal, 4)
    np.testing.assert_array_max_ulp(drawn("normal", "f32"), normal.astype("f4"), 1)


SAME_NAMES = "abs sign sqrt exp exp2 log log2 log10 sin cos tan tanh isnan isinf isfinite angle"
COMPLEX_FUNCTIONS = {
    **{name: getattr(np, name) for name in SAME_NAMES.split()},
    "recip": np.reciprocal,
    "x * transpose": lambda x: x * x.T,
    "x / transpose": lambda x: x / x.T,
    "x ** transpose": lambda x: x**x.T,
    "x == transpose": lambda x: x == x.T,
}


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_zeros_infinities_and_nan(nxa, dtype):
    parts = [0.0, -0.0, 1.0, -2.0, 0.75, np.inf, -np.inf, np.nan]
    x = np.tile(np.array([complex(a, b) for a in parts for b in parts], dtype), (64, 1))
    for pipeline, function in COMPLEX_FUNCTIONS.items():
        with np.errstate(all="ignore"):
            expected = function(x)
        got = run(nxa, pipeline, x)
        assert got.dtype == expected.dtype
        for part in np.real, np.imag:
            np.testing.assert_allclose(part(got), part(expected), 1e-5, 1e-6, err_msg=pipeline)
