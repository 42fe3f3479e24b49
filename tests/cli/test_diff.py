"""`nxa diff` against NumPy, and against exact arithmetic where NumPy would round."""

import json

import h5py
import ml_dtypes
import numpy as np
import pytest


def compare(nxa, a, b, *flags, equal):
    np.save(nxa.folder / "a.npy", a)
    np.save(nxa.folder / "b.npy", b)
    report = json.loads(nxa("diff", "a.npy", "b.npy", "--json", *flags, status=1 - equal).stdout)
    (entry,) = report["arrays"]
    assert report["equal"] == entry["equal"] == equal == (entry["reason"] is None)
    return entry


@pytest.mark.parametrize("seed", range(24))
def test_counts_gaps_and_the_worst_element_are_numpys(nxa, seed):
    random = np.random.default_rng(seed)
    shape = random.choice([1, 3, 17, 50], 3) + np.array([0, 0, 40])
    dtypes = random.choice(["f8", "f4", "f2", "i2", "i8", "c8", "c16"], 2)
    b = random.integers(1, 99, shape).astype(dtypes[1], order=random.choice(["C", "F"]))
    changes = random.integers(-4, 5, shape) * (random.random(shape) < random.choice([0.01, 1]))
    changes.flat[random.integers(changes.size)] = 5
    a = (b.real + changes).astype(dtypes[0], order=random.choice(["C", "F"]))
    atol, rtol = random.choice([0, 1.5]), random.choice([0, 1 / 64])
    flags = ["--atol", atol, "--rtol", rtol, "--memory", random.choice(["16K", "1G"])]
    entry = compare(nxa, a, b, *flags, equal=False)

    gaps, scale = np.abs(changes), np.abs(b.astype("c16"))
    misses = np.where(gaps <= atol + rtol * scale, 0, gaps)
    assert entry["mismatches"] == np.count_nonzero(misses)
    assert (entry["max_abs"], entry["max_rel"]) == (5, pytest.approx((gaps / scale).max()))
    assert entry["worst_index"] == list(np.unravel_index(misses.argmax(), shape))


def test_the_first_of_equally_bad_elements_is_the_worst_on_any_thread(nxa):
    a = np.zeros((900, 1100), np.float32, order="F")
    b = a.copy("F")
    b[[899, 450, 450], [0, 1099, 700]] = 2
    for threads in (1, 5):
        entry = compare(nxa, a, b, "--threads", threads, equal=False)
        assert (entry["mismatches"], entry["worst_index"]) == (3, [450, 700])


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_only_their_like_matches_nan_and_infinities(nxa, dtype):
    values = np.array([np.nan, np.inf, -np.inf, 1], dtype)
    a, b = np.meshgrid(values, values)
    entry = compare(nxa, a, b, "--atol", 1e300, "--rtol", 1e300, "--ulp", 2**62, equal=False)
    assert (entry["mismatches"], entry["max_abs"]) == (12, "Infinity")
    assert compare(nxa, values, values.astype("c8"), equal=True)["max_abs"] == 0
    compare(nxa, np.array([0.0, np.nan], dtype), np.array([-0.0, -np.nan], dtype), equal=True)


@pytest.mark.parametrize(
    ("a", "b", "gap"),
    [
        (np.int64(2**62), np.int64(2**62 + 1), 1),
        (np.int64(2**62 + 1), np.float64(2**62), 1),
        (np.complex128(2**62), np.int64(2**62 + 1), 1),
        (np.uint64(2**63), np.int64(2**63 - 1), 1),
        (np.uint64(2**64 - 1), np.uint64(2**64 - 3), 2),
        (np.uint64(2**64 - 1), np.int64(-1), 2**64),
        (np.int8(-128), np.int8(127), 255),
        (np.True_, np.uint8(2), 1),
        (np.complex64(1 + 3j), np.float32(5), 5),
        (np.float64(5e-324), np.float64(0), 5e-324),
    ],
)
def test_no_gap_is_rounded_away(nxa, a, b, gap):
    entry = compare(nxa, a, b, equal=False)
    assert (entry["max_abs"], entry["worst_index"]) == (gap, [])
    compare(nxa, a, b, "--atol", float(gap), equal=True)


@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_ulps_are_steps_of_the_narrower_dtype(nxa, name):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    codes = np.arange(100, dtype=f"u{dtype.itemsize}")
    upward = codes.view(dtype).astype(np.float64)
    ladder = np.concatenate([-upward[:0:-1], upward])
    np.save(nxa.folder / "wide.npy", ladder[3:] * (1 + 2.0**-40))
    np.save(nxa.folder / "ladder.npy", ladder[:-3])
    nxa("run", f"cast({name})", "ladder.npy", "-o", "narrow.h5")
    for sides in (["wide.npy", "narrow.h5"], ["narrow.h5", "wide.npy"]):
        nxa("diff", *sides, "--ulp", 3)
        report = json.loads(nxa("diff", *sides, "--ulp", 2, "--json", status=1).stdout)
        assert report["arrays"][0]["mismatches"] == ladder.size - 3


def test_ulps_forgive_no_loss_of_range_and_no_integers(nxa):
    a, b = np.array([65519, 1e6, 1.0001]), np.array([65504, 65504, 1], np.float16)
    entry = compare(nxa, a, b, "--ulp", 5, equal=False)
    assert (entry["mismatches"], entry["worst_index"]) == (1, [1])
    compare(nxa, np.array([5]), np.array([6]), "--ulp", 5, equal=False)
    z = np.array([0.1 + 0.2j])
    compare(nxa, z, z.astype("c8"), "--ulp", 0, equal=True)
    compare(nxa, z + 1e-6j, z.astype("c8"), "--ulp", 3, equal=False)


def test_an_array_that_cannot_be_read_is_an_error(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["fine"] = [1, 2]
        odd = file.create_dataset(
            "odd", (4,), "u1", chunks=(4,), compression=999, allow_unknown_filter=True
        )
        odd.id.write_direct_chunk((0,), b"1234")
    for command in (["diff", "a.h5", "a.h5"], ["stats", "a.h5"]):
        assert "a.h5:odd" in nxa.error(*command)
        nxa(*command, "--exclude", "odd")


def test_a_gap_past_float64_is_still_weighed(nxa):
    far = np.array([1.7e308])
    assert compare(nxa, far, -far, "--rtol", 1.5, equal=False)["max_rel"] == 2
    compare(nxa, far, -far, "--rtol", 2, equal=True)


def test_a_lone_array_is_named_from_its_group_and_may_be_selected(nxa):
    np.save(nxa.folder / "a.npy", [1, 2])
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["g/x"] = file["h/y"] = [1, 2]
    (entry,) = json.loads(nxa.text("diff", "a.h5:g", "a.h5:h", "--json"))["arrays"]
    assert entry["name"] == "x"
    nxa("diff", "a.npy", "a.h5", "--exclude", "g/*")


def packed(nxa, path, **attributes):
    with h5py.File(nxa.folder / path, "w") as file:
        file["t"] = np.array([10, 20, -1], "i2")
        file["t"].attrs.update(attributes)


@pytest.mark.parametrize(
    "other",
    [
        {"scale_factor": 0.25},
        {"add_offset": 1},
        {"_FillValue": np.int16(-1)},
        {"missing_value": np.int16(10)},
        {"_Unsigned": "true"},
    ],
    ids=str,
)
def test_equal_numbers_that_are_packed_differently_differ(nxa, other):
    packed(nxa, "a.h5", scale_factor=0.5)
    packed(nxa, "b.h5", **{"scale_factor": 0.5, **other})
    for sides in (["a.h5", "b.h5"], ["b.h5", "a.h5"]):
        assert nxa("diff", *sides, status=1).stderr == b""
        nxa("diff", *sides, "--raw", "--strict")


def test_the_same_packing_is_equal_in_any_format(nxa):
    packed(nxa, "a.h5", scale_factor=np.float32(0.1), add_offset=3, _FillValue=np.int16(-1))
    packed(
        nxa, "b.h5", scale_factor=np.float32(0.1), add_offset=3.0, _FillValue=-1, _Unsigned="false"
    )
    for copy in ("b.zarr", "b.nxa"):
        nxa("convert", "a.h5", copy)
    for other in ("b.h5", "b.zarr", "b.nxa"):
        nxa("diff", "a.h5", other, "--strict")


def test_what_is_missing_from_a_file_is_named(nxa):
    layout = h5py.VirtualLayout((3,), "f4")
    layout[:] = h5py.VirtualSource("gone.h5", "x", (3,))
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["about"] = "text"
        file["link"] = h5py.ExternalLink("lost.h5", "x")
        file["values"] = [1]
        file.create_virtual_dataset("virtual", layout)
    assert "gone.h5" in nxa.error("diff", "a.h5", "a.h5")
    rest = ["diff", "a.h5", "a.h5", "--exclude", "virtual"]
    assert b"lost.h5" in nxa(*rest).stderr
    assert "lost.h5" in nxa.error(*rest, "--exclude", "about", "--strict")
    assert "lost.h5" in nxa.error("diff", "a.h5:link", "a.h5:link")


def test_a_raw_file_is_compared_with_another_format(nxa):
    values = np.arange(12, dtype=">f4").reshape(3, 4)
    values.tofile(nxa.folder / "a.raw")
    np.save(nxa.folder / "b.npy", values)
    flags = ["--dtype", "f32", "--shape", "3,4", "--endian", "big"]
    nxa("diff", "a.raw", "b.npy", *flags)
    nxa("diff", "b.npy", "a.raw", *flags, "--order", "F", status=1)
    assert "only with --from raw" in nxa.error("diff", "b.npy", "b.npy", *flags)


def test_a_pattern_chooses_the_partner_of_a_single_array(nxa):
    np.savez(nxa.folder / "many.npz", p=np.arange(3), q=np.ones(3))
    np.save(nxa.folder / "one.npy", np.arange(3))
    for sides in (["many.npz", "one.npy"], ["one.npy", "many.npz"]):
        assert nxa.text("diff", *sides, "--include", "p") == "equal: 1 array\n"
        assert "2 of 3" in nxa("diff", *sides, "--include", "q", status=1).stdout.decode()
        assert "nothing to compare" in nxa.error("diff", *sides, "--exclude", "*")


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_rms_and_cosine_are_those_of_the_finite_pairs_on_any_threads(nxa, dtype, scale):
    a, b = np.random.default_rng(2).normal(size=(2, 50_000, 2)).view(dtype).reshape(2, -1)
    b[:30_000] = a[:30_000]
    a[7], b[-7] = np.nan, np.inf
    finite = np.isfinite(a) & np.isfinite(b)
    x, y = a[finite], b[finite]
    with np.errstate(invalid="ignore"):
        a, b = a * scale, b * scale
    entry = compare(nxa, a, b, "--memory=64K", "--threads=1", equal=False)
    assert entry["rms"] / scale == pytest.approx(np.sqrt(np.mean(abs(x - y) ** 2)), 1e-12)
    cosine = np.vdot(x, y).real / np.linalg.norm(x) / np.linalg.norm(y)
    assert entry["cosine"] == pytest.approx(cosine, 1e-12)
    assert entry == compare(nxa, a, b, "--memory=64K", "--threads=5", equal=False)


def test_rms_and_cosine_of_equal_zero_and_empty_arrays(nxa):
    for array, expected in [([3, 4], [0, 1]), ([0, 0], [0, None]), ([], [None, None])]:
        entry = compare(nxa, array, array, equal=True)
        assert [entry["rms"], entry["cosine"]] == expected
