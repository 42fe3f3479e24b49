"""--stack and --cat against NumPy, and --unpack against netCDF4."""

import io
import json
import subprocess

import h5py
import netCDF4
import numpy as np
import pytest


def result(nxa, *arguments, stdin=b""):
    done = nxa("run", *arguments, "--to", "npy", stdin=stdin)
    assert done.stderr == b""
    return np.load(io.BytesIO(done.stdout))


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


def save(nxa, arrays, chunked=lambda number: False):
    names = []
    for number, array in enumerate(arrays):
        if chunked(number) and array.size > 0:
            names.append(f"{number}.h5")
            with h5py.File(nxa.folder / names[-1], "w") as file:
                chunks = tuple(min(extent, 3 + number % 2) for extent in array.shape)
                file.create_dataset("a", data=array, chunks=chunks, compression="gzip")
        else:
            names.append(f"{number}.npy")
            np.save(nxa.folder / names[-1], np.asfortranarray(array) if number % 2 else array)
    return names


@pytest.mark.parametrize("count", [1, 3, 40])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("flag", ["--stack", "--cat"])
@pytest.mark.parametrize("chunks", [False, True])
def test_joins_match_numpy(nxa, count, axis, flag, chunks):
    random = np.random.default_rng(count)
    arrays = []
    for number in range(count):
        shape = [7, 5, 6]
        if flag == "--cat" and number > 0:
            shape[axis] = random.integers(0, 9)
        arrays.append(random.integers(0, 100, shape).astype(["i2", "u1", ">f4"][number % 3]))
    names = save(nxa, arrays, lambda number: chunks and number % 4 != 1)
    joined = (np.stack if flag == "--stack" else np.concatenate)(arrays, axis)
    words = [*names, flag, "--axis", axis, "--threads", 24]
    assert_same(result(nxa, "x", *words), joined)
    assert_same(result(nxa, "x[::-3, 1::2, ::4] | transpose", *words), joined[::-3, 1::2, ::4].T)
    assert_same(result(nxa, "max(0)", *words), joined.max(0))


def test_ten_thousand_files_need_few_descriptors(nxa):
    array = np.arange(30_000).reshape(10_000, 3)
    names = [f"{number}.raw" for number in range(len(array))]
    for name, row in zip(names, array, strict=True):
        (nxa.folder / name).write_bytes(row.tobytes())
    command = [nxa.binary, "run", "transpose", "--stack", *names, "--dtype", "int64", "--to", "npy"]
    limited = ["prlimit", "--nofile=24", *command, "--threads", "32"]
    done = subprocess.run(limited, cwd=nxa.folder, capture_output=True, check=True)
    assert_same(np.load(io.BytesIO(done.stdout)), array.T)


def test_pipes_and_text_join(nxa):
    arrays = [np.random.default_rng(seed).normal(size=(900, 200)) for seed in range(4)]
    save(nxa, arrays, lambda number: number == 2)
    np.savetxt(nxa.folder / "3.txt", arrays[3])
    script = "cat 1.npy | $0 run transpose --cat <(cat 0.npy) - <(cat 2.h5) 3.txt -o out.npy"
    subprocess.run(["bash", "-c", script, nxa.binary], cwd=nxa.folder, check=True)
    assert_same(np.load(nxa.folder / "out.npy"), np.concatenate(arrays).T)


@pytest.mark.parametrize("count", [2, 18])
def test_npz_files_join_with_their_crcs_checked(nxa, count):
    arrays = np.random.default_rng(1).integers(0, 9, (count, 300, 100))
    names = [f"{number}.npz" for number in range(count)]
    for number, name in enumerate(names):
        (np.savez if number % 2 else np.savez_compressed)(nxa.folder / name, arrays[number])
    assert_same(result(nxa, "x", "--stack", "--axis", -1, *names), np.stack(arrays, -1))
    damaged = bytearray((nxa.folder / "1.npz").read_bytes())
    damaged[100_000] ^= 1
    (nxa.folder / "1.npz").write_bytes(damaged)
    assert "1.npz:arr_0: the data is damaged" in nxa.error("run", "max(0)", "--stack", *names)


def write_netcdf(path, stored, fill=None, chunked=True, **attributes):
    with netCDF4.Dataset(path, "w") as file:
        axes = [file.createDimension(f"d{k}", n) for k, n in enumerate(stored.shape)]
        file.createVariable("other", "i4", axes[:1])
        variable = file.createVariable("t", stored.dtype, axes, fill_value=fill, zlib=chunked)
        variable.setncatts(attributes)
        variable.set_auto_maskandscale(False)
        variable[:] = stored


def read_netcdf(path, dtype):
    with netCDF4.Dataset(path) as file:
        return np.ma.asarray(file["t"][:]).astype(dtype).filled(np.nan)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("stored", "fill", "attributes", "dtype"),
    [
        ("i2", -1, {"scale_factor": 0.01, "add_offset": 273.15}, "f8"),
        ("i2", -1, {"scale_factor": np.float32(0.01), "add_offset": np.float32(7)}, "f4"),
        ("i1", -1, {"_Unsigned": "true", "scale_factor": np.float32(0.1)}, "f4"),
        ("i4", None, {"missing_value": np.array([3, -4], "i4")}, "f8"),
        ("f4", 5, {"missing_value": np.float32(-7)}, "f4"),
        ("f4", None, {"add_offset": 0.1}, "f8"),
    ],
)
def test_unpacking_matches_netcdf4(nxa, stored, fill, attributes, dtype, chunked):
    values = np.random.default_rng(1).integers(-100, 100, (40, 90)).astype(stored)
    write_netcdf(nxa.folder / "a.nc", values, fill, chunked, **attributes)
    expected = read_netcdf(nxa.folder / "a.nc", dtype)
    assert_same(result(nxa, "x", "a.nc:t", "--unpack"), expected)
    assert_same(result(nxa, "transpose(y)[::2]", "-w", "y=a.nc:t", "--unpack"), expected.T[::2])
    assert_same(result(nxa, "x", "a.nc:t"), values)


@pytest.mark.parametrize("output", ["b.nc", "b.nxa"])
def test_convert_unpacks(nxa, output):
    stored = np.arange(12, dtype="i2").reshape(3, 4)
    write_netcdf(nxa.folder / "a.nc", stored, 5, scale_factor=0.1, units="K")
    nxa("convert", "a.nc", output, "--unpack")
    assert_same(result(nxa, "x", f"{output}:t", "--unpack"), read_netcdf(nxa.folder / "a.nc", "f8"))
    (array,) = json.loads(nxa.text("info", "--json", f"{output}:t"))["arrays"]
    assert (array["dtype"], array["attributes"]) == ("float64", {"units": "K"})


def test_only_the_fill_value_itself_is_missing(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["wide"] = np.array([2**62, 2**62 + 1])
        file["wide"].attrs["_FillValue"] = 2**62 + 1
        file["narrow"] = np.array([1, 127, -1], "i1")
        file["narrow"].attrs["missing_value"] = [1.5, 1e20, 255]
    assert_same(result(nxa, "x", "a.h5:wide", "--unpack"), np.array([2.0**62, np.nan]))
    assert_same(result(nxa, "x", "a.h5:narrow", "--unpack"), np.array([1, 127, -1], "f4"))


def test_each_joined_input_is_unpacked_by_its_own_attributes(nxa):
    names = [f"{month}.nc" for month in range(20)]
    for month, name in enumerate(names):
        stored = np.random.default_rng(month).integers(0, 50, (28 + month % 3, 6)).astype("i2")
        packing = {"scale_factor": 0.1 + month, "add_offset": 3.0 * month}
        limits = np.array([0, 50], "i2")
        write_netcdf(
            nxa.folder / name, stored, month, units="K", month=month, valid_range=limits, **packing
        )
    nxa("run", "x", "--cat", "--unpack", "--name", "t", *names, "-o", "year.h5", "--strict")
    expected = np.concatenate([read_netcdf(nxa.folder / name, "f8") for name in names])
    assert_same(result(nxa, "x", "year.h5:t"), expected)
    (array,) = json.loads(nxa.text("info", "--json", "year.h5"))["arrays"]
    assert array["attributes"] == {"units": "K"}
    assert nxa("show", "--cat", "--name", "t", *names).stderr.count(b"--unpack") == 1


def test_joining_other_units_warns_once(nxa):
    for name, month in {"a.nc": 1, "b.nc": 2, "c.nc": 3}.items():
        nxa("run", "arange(2)", "-o", name, "--attr", f"units=days since 2024-{month}-1")
    assert nxa("run", "x", "--cat", "a.nc", "a.nc").stderr == b""
    [warning] = nxa("run", "x", "--cat", "a.nc", "b.nc", "c.nc").stderr.decode().splitlines()
    assert "2024-1-1" in warning and "2024-2-1" in warning


def test_a_cast_that_changes_what_unsigned_bytes_mean_warns(nxa):
    nxa("run", "[-1] | cast(i8)", "-o", "a.h5", "--attr", '_Unsigned="true"')
    assert b"--unpack" in nxa("run", "cast(i16)", "a.h5", "-o", "b.h5").stderr
    assert b"--unpack" in nxa("convert", "a.h5", "c.h5", "-e", "cast(f32)").stderr
    assert nxa("run", "flip(0)", "a.h5", "-o", "d.h5").stderr == b""


def test_a_fill_value_that_would_mark_all_true_values_warns(nxa):
    nxa("run", "[3, -9]", "-o", "a.h5", "--attr", "_FillValue=-9")
    assert b"_FillValue" in nxa("run", "cast(bool)", "a.h5", "-o", "b.h5").stderr
