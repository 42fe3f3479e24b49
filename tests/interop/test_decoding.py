"""Packed and missing values, against netCDF4, xarray and NumPy."""

import h5py
import netCDF4
import numpy as np
import pytest
from labelled import FORMATS, opened, read_variable, write_climate, write_variable
from numpy.testing import assert_allclose, assert_array_equal

f4 = np.float32
NAN = np.nan


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(got, expected):
    assert_array_equal(got, expected, strict=True)


def described(nxa, source):
    (array,) = nxa.info(source)["arrays"]
    return array


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("stored", "fill", "attributes", "dtype"),
    [
        ("i2", -1, {"scale_factor": 0.01, "add_offset": 273.15}, "f8"),
        ("i2", -1, {"scale_factor": f4(0.01), "add_offset": f4(7)}, "f4"),
        ("i2", None, {"scale_factor": f4(0.5)}, "f4"),
        ("i1", -1, {"_Unsigned": "true", "scale_factor": f4(0.1)}, "f4"),
        ("i1", -1, {"_Unsigned": "true", "valid_range": np.array([3, -70], "i1")}, "f4"),
        ("i4", None, {"missing_value": np.array([3, -4], "i4")}, "f8"),
        ("i2", None, {"valid_min": np.int16(-5), "valid_max": np.int16(50)}, "f4"),
        ("i8", 7, {}, "f8"),
        ("f4", 5, {"missing_value": f4(-7)}, "f4"),
        ("f4", None, {"add_offset": 0.1}, "f8"),
        ("f8", None, {}, "f8"),
    ],
)
def test_decoding_matches_netcdf4_and_survives_a_copy(nxa, suffix, stored, fill, attributes, dtype):
    numbers = np.random.default_rng(1).integers(-100, 100, (40, 90)).astype(stored)
    if fill is None and (stored[0] == "f" or "scale_factor" in attributes):
        numbers[3, 4] = netCDF4.default_fillvals[stored]
    write_variable("a.nc", numbers, fill, suffix != "h5", **attributes)
    expected = read_variable("a.nc", dtype)
    assert np.isnan(expected).any()
    nxa("convert", "a.nc", f"b.{suffix}", "--strict")
    nxa("run", "transpose | x[::2]", "a.nc", "-o", f"moved.{suffix}", "--strict")
    for source in ("a.nc", f"b.{suffix}"):
        assert_same(nxa.array(source), expected)
        assert_same(nxa.array(source, "--raw"), numbers)
        assert described(nxa, source)["decoded_dtype"] == np.dtype(dtype).name
    assert_same(nxa.array(f"moved.{suffix}"), expected.T[::2])
    assert_same(nxa.array(f"moved.{suffix}", "--raw"), numbers.T[::2])


@pytest.mark.parametrize("suffix", ["npy", "npz", "safetensors", "csv"])
def test_an_output_without_attributes_gets_the_values(nxa, suffix):
    write_variable("a.nc", np.array([[1, 2], [-1, 4]], "i2"), -1, scale_factor=0.5)
    nxa("convert", "a.nc", f"b.{suffix}")
    assert_same(nxa.array(f"b.{suffix}"), np.array([[0.5, 1], [NAN, 2]]))


@pytest.mark.parametrize(
    ("stored", "attributes", "expected"),
    [
        (np.array([200, 1], "u1"), {"_Unsigned": "False"}, f4([-56, 1])),
        (np.array([1, 127, -1], "i1"), {"missing_value": [1.5, 1e20, 255]}, f4([1, 127, -1])),
        (np.array([2**62, 2**62 + 1]), {"_FillValue": 2**62 + 1}, np.array([2.0**62, NAN])),
        (f4([1e20, 2]), {"missing_value": 1e20}, f4([NAN, 2])),
        (f4([0.1, 0.2]), {"valid_max": 0.1}, f4([0.1, NAN])),
        (f4([-999, 2]), {"missing_value": "-999"}, f4([NAN, 2])),
        (np.array([1, 2]), {"missing_value": "none", "valid_range": "any"}, np.array([1, 2])),
        (
            np.array([0, 400], "i2"),
            {"scale_factor": f4(0.5), "valid_range": f4([0, 150])},
            f4([0, NAN]),
        ),
        (
            np.array([0, 400], "i2"),
            {"scale_factor": f4(-1), "valid_min": np.int16(1)},
            f4([NAN, -400]),
        ),
        (np.array([1j, -9], "c8"), {"_FillValue": np.complex64(-9)}, np.array([1j, NAN], "c8")),
    ],
    ids=str,
)
def test_attributes_as_files_have_them(nxa, stored, attributes, expected):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("t", data=stored).attrs.update(attributes)
    assert_same(nxa.array("a.h5"), expected)


@pytest.mark.parametrize(
    ("stored", "attributes"),
    [
        (np.array([2**53 + 1, -1]), {"_FillValue": -1}),
        (np.array([2**64 - 1], "u8"), {"scale_factor": 1.0}),
        (np.array([1], "i1"), {"valid_range": np.array([0, -1], "i1")}),
        (np.array([1]), {"scale_factor": [1.0, 2.0]}),
        (np.array([1]), {"add_offset": "see 3 below"}),
    ],
    ids=str,
)
def test_what_cannot_be_decoded_is_an_error_but_can_be_copied(nxa, stored, attributes):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("t", data=stored).attrs.update(attributes)
    assert "--raw" in nxa.error("run", "x", "a.h5")
    assert "--raw" in nxa.error("convert", "a.h5", "b.npy")
    nxa("convert", "a.h5", "b.nxa")
    assert_same(nxa.array("b.nxa", "--raw"), stored)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "min", "max"])
def test_reductions_of_a_masked_array_skip_what_is_missing(nxa, name, axis):
    values = np.random.default_rng(2).integers(1, 6, (7, 9)).astype("f8")
    values[values == 3] = values[2] = values[:, 4] = NAN
    write_variable("a.nc", np.nan_to_num(values, nan=-1).astype("i4"), -1)
    arguments = [] if axis is None else [str(axis)]
    expected = np.where(np.isnan(values).all(axis), NAN, getattr(np, "nan" + name)(values, axis))
    call = f"{name}({', '.join(arguments)})" if arguments else name
    assert_allclose(nxa.array("a.nc", pipeline=f"x * 1 | {call}"), expected, rtol=1e-12)
    strict = f"{name}({', '.join([*arguments, 'skipna=false'])})"
    assert np.isnan(nxa.array("a.nc", pipeline=strict)).all()
    np.save("a.npy", values)
    assert np.isnan(nxa.array("a.npy", pipeline=call)).all()


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        ("x > 2", [False, False, True, True]),
        ("x != 3", [True, False, False, True]),
        ("x > 2 | mean", 2 / 3),
        ("x > 0 | all", True),
        ("(x > 2 and x < 4) | flip(0) | mean", 1 / 3),
        ("where(x > 2, 1.0, 0.0) | mean", 1 / 2),
        ("isnan | mean", 1 / 4),
        ("argmax", 3),
        ("bare | mean", NAN),
    ],
)
def test_the_mask_follows_conditions(nxa, pipeline, expected):
    write_variable("a.nc", np.array([1, -1, 3, 4], "i4"), -1)
    assert_allclose(nxa.array("a.nc", pipeline=pipeline), expected, rtol=1e-6)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_result_stays_masked_in_its_file(nxa, suffix):
    write_variable("a.nc", np.array([1, -1, 3], "i2"), -1, valid_max=np.int16(9))
    nxa("run", "x * 10", "a.nc", "-o", f"b.{suffix}")
    nxa("convert", "a.nc", f"c.{suffix}", "--unpack")
    nxa("run", "x * 10", "a.nc", "-o", f"d.{suffix}", "--attr", "_FillValue=-999")
    nxa("run", "x", "a.nc", "-o", f"e.{suffix}", "--attr", "_FillValue=-999")
    assert [nxa.array(f"{name}.{suffix}", pipeline="mean") for name in "bcde"] == [20, 2, 20, 2]
    assert described(nxa, f"c.{suffix}")["attributes"] == {"_FillValue": "NaN"}
    assert_same(nxa.array(f"d.{suffix}", "--raw"), f4([10, -999, 30]))
    assert_same(nxa.array(f"e.{suffix}", "--raw"), np.array([1, -999, 3], "i2"))
    assert "_FillValue" in nxa.error("run", "x", "a.nc", "-o", "f.nc", "--attr", "_FillValue=1e9")


def test_a_scale_that_is_given_describes_the_stored_numbers(nxa):
    nxa("run", "[100, 120] | cast(i8)", "-o", "a.nc", "--attr", "scale_factor=2")
    assert_same(read_variable("a.nc", name="data"), np.array([200.0, 240]))
    assert_same(nxa.array("a.nc"), np.array([200.0, 240]))


def test_the_default_fill_is_not_given_to_integers_that_use_it(nxa):
    nxa("run", "[-32767, 2] | cast(i16)", "-o", "a.zarr", "--attr", "scale_factor=0.5")
    assert "-32767" in nxa.error("convert", "a.zarr", "b.nc")
    nxa("convert", "a.zarr", "b.nc", "--attr", "_FillValue=32767")
    assert_same(read_variable("b.nc", name="data"), np.array([-16383.5, 1]))


def test_parts_that_were_never_written_are_missing(nxa):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.set_fill_off()
        file.createDimension("time", None)
        file.createVariable("time", "i4", "time")[:] = range(3)
        file.createVariable("t", "f4", "time")[:1] = 5
    assert_same(nxa.array("a.nc"), f4([5, NAN, NAN]))
    nxa("run", "x[:1]", "a.nc", "-o", "b.nc")
    with netCDF4.Dataset("b.nc", "a") as file:
        file["t"][2] = 7
    assert_same(read_variable("b.nc", "f4"), f4([5, NAN, 7]))
    assert_same(nxa.array("b.nc"), f4([5, NAN, 7]))


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32"])
@pytest.mark.parametrize("floats", ["f4", "f8"])
def test_packing_spans_the_values(nxa, suffix, dtype, floats):
    values = np.random.default_rng(3).normal(280, 15, (30, 40)).astype(floats)
    values[4, 5] = NAN
    write_variable("a.nc", values)
    nxa("convert", "a.nc", f"b.{suffix}", "--pack", dtype, "--strict")
    got = opened(nxa, f"b.{suffix}").t
    limits = np.iinfo(dtype)
    step = (np.nanmax(values) - np.nanmin(values)) / (limits.max - limits.min - 1)
    assert got.encoding["dtype"] == dtype
    assert_allclose(got, values, rtol=0, atol=step / 2 + 4 * np.spacing(values.dtype.type(300)))
    assert_allclose(nxa.array(f"b.{suffix}"), got, rtol=1e-6)


@pytest.mark.parametrize("values", ["[2.5, 2.5]", "[nan, nan]", "[-3e38, 3e38]", "[0.0, 1e-44]"])
@pytest.mark.parametrize("flags", [[], ["--attr", "_FillValue=9999"]], ids=str)
def test_packing_extremes(nxa, values, flags):
    stream = nxa("run", f"{values} | cast(f32)", "-o", "-").stdout
    nxa("run", "x", "-o", "a.nc", "--pack", "u16", *flags, stdin=stream)
    expected = f4(values.strip("[]").split(","))
    assert_allclose(read_variable("a.nc", name="data"), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run [1.0] -o a.npy --pack i16", "holds no attributes"),
        ("run [1.0] -o a.nc --pack f16", "integer dtype"),
        ("run [1] -o a.nc --pack i16", "is for floats"),
        ("run [1.0,inf] -o a.nc --pack i16", "infinity"),
        ("run [1.0] -o a.nc --pack i16 --attr scale_factor=2", "chooses itself"),
    ],
)
def test_packing_mistakes(nxa, arguments, said):
    assert said in nxa.error(*arguments.split())


def test_packing_spares_coordinates(nxa):
    write_climate("a.nc")
    nxa("convert", "a.nc", "b.nc", "--pack", "i8")
    dtypes = {array["name"]: array["dtype"] for array in nxa.info("b.nc")["arrays"]}
    assert [name for name in dtypes if dtypes[name] == "int8"] == ["tas", "wind"]


@pytest.mark.parametrize("alike", [False, True])
@pytest.mark.parametrize("flag", ["--cat", "--stack"])
def test_each_joined_input_is_decoded_by_its_own_attributes(nxa, flag, alike):
    names = [f"{month}.nc" for month in range(20)]
    for month, name in enumerate(names):
        stored = np.random.default_rng(month).integers(0, 50, (28, 6)).astype("i2")
        own = 0 if alike else month
        packing = {"scale_factor": 0.1 + own, "add_offset": 3.0 * own, "valid_max": np.int16(45)}
        write_variable(name, stored, own, units="K", month=month, **packing)
    nxa("run", "x", flag, *names, "-o", "year.h5", "--strict")
    join = np.stack if flag == "--stack" else np.concatenate
    assert_same(nxa.array("year.h5"), join([read_variable(name) for name in names]))
    assert described(nxa, "year.h5")["dtype"] == ("int16" if alike else "float64")


@pytest.mark.parametrize(
    ("dtype", "stored"),
    [
        ("bool", "i1"),
        ("f16", "f4"),
        ("bf16", "f4"),
        ("float8_e5m2", "f4"),
        ("int4", "i1"),
        ("uint4", "u1"),
    ],
)
def test_netcdf_gets_a_dtype_that_it_has(nxa, dtype, stored):
    nxa("run", f'[0, 1, 1] | cast({dtype}) | axes("n")', "-o", "a.nc:t", "--strict")
    with netCDF4.Dataset("a.nc") as file:
        assert_same(file["t"][:].data, np.array([0, 1, 1], stored))
    for values in (opened(nxa, "a.nc").t.values, nxa.array("a.nc")):
        assert values.dtype == (bool if dtype == "bool" else stored)


def test_netcdf_refuses_complex_numbers(nxa):
    assert "complex64" in nxa.error("run", "ones(2, dtype=complex64)", "-o", "a.nc")


def test_the_extreme_of_nothing_has_no_index_and_no_date(nxa):
    field = "[[1, nan], [3, nan]] | axes(time, lat) | .time = [10.0, 20.0]"
    nxa("run", field, "-o", "a.nc", "--attr", "_FillValue=-9")
    assert nxa.array("a.nc", pipeline="argmax(time)").tolist() == [1, -1]
    np.testing.assert_equal(nxa.array("a.nc", pipeline="take(.time, argmax(time))"), [20, np.nan])
    assert nxa.array("a.nc", pipeline="take([5, 7], argmin(time)) | mean") == 5
    gather = "argmax(time, keepdims=true) as first | nan_to_num(7) | bare | gather(first, axis=0)"
    np.testing.assert_equal(nxa.array("a.nc", pipeline=gather), [[3, np.nan]])
