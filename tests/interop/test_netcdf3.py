"""Classic NetCDF against NetCDF's own library, and against the same data in NetCDF-4."""

import struct

import netCDF4
import numpy as np
import pytest
import scipy.io
import xarray

pytestmark = pytest.mark.filterwarnings("ignore")

KINDS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
CLASSIC_TYPES = ["i1", "i2", "i4", "f4", "f8", "S1"]
WIDER_TYPES = ["u1", "u2", "u4", "i8", "u8"]


def random_values(random, code, shape):
    if code == "S1":
        return random.choice([b"a", b"Z", b"", b"\xe9"], shape).astype("S1")
    return random.integers(0, 120, shape).astype(code)


def stored_values(path):
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        return {name: variable[...] for name, variable in file.variables.items()}


def assert_reads(nxa, source, expected, stdin=b""):
    nxa("convert", source, "out.npz", "-O", "--raw", stdin=stdin)
    with np.load(nxa.folder / "out.npz") as found:
        assert sorted(found) == sorted(expected)
        for name, values in expected.items():
            np.testing.assert_array_equal(found[name], values, strict=True, err_msg=name)


@pytest.mark.parametrize("seed", range(24))
def test_random_files_are_read_as_the_library_reads_them(nxa, seed):
    random = np.random.default_rng(seed)
    kind, path = KINDS[seed % 3], nxa.folder / "a.nc"
    codes = CLASSIC_TYPES + WIDER_TYPES * (kind == "NETCDF3_64BIT_DATA")
    lengths = {"t": int(random.choice([0, 1, 2, 37])), "a": 1, "b": 3, "c": 5, "long": 1201}
    with netCDF4.Dataset(path, "w", format=kind) as file:
        for name, length in lengths.items():
            file.createDimension(name, None if name == "t" else length)
        # One variable with records is not padded.
        for n in range(seed % 4 + 3):
            axes = list(random.choice(list(lengths)[1:], random.integers(3), replace=False))
            axes = ["t"] * (n < seed % 4) + axes
            code = random.choice(codes)
            variable = file.createVariable(f"v{n}é", code, axes)
            variable[...] = random_values(random, code, [lengths[axis] for axis in axes])
    expected = stored_values(path)
    assert_reads(nxa, path, expected)
    assert_reads(nxa, "-", expected, stdin=path.read_bytes())
    for name, values in expected.items():
        if values.ndim >= 2:
            found = nxa.array(f"{path}:{name}", "--raw", pipeline="x[::-3, 1::2]")
            np.testing.assert_array_equal(found, values[::-3, 1::2], strict=True)


def test_many_records_and_many_variables(nxa):
    random = np.random.default_rng(0)
    with scipy.io.netcdf_file(nxa.folder / "a.nc", "w", version=2) as file:
        file.createDimension("t", None)
        file.createDimension("n", 3)
        for n, code in enumerate(["i1", "i2", "f8"]):
            file.createVariable(f"r{n}", code, ("t", "n"))[:] = random.integers(99, size=(9000, 3))
        for n in range(3000):
            file.createVariable(f"v{n}", "i4", ("n",))[:] = n
    assert_reads(nxa, "a.nc", stored_values(nxa.folder / "a.nc"))


def save_stations(path, kind, first_day=0):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.setncatts({"title": "Rain, é", "levels": np.array([1, 2], "i2"), "empty": ""})
        for name, length in {"time": None, "station": 2, "letters": 4, "side": 2}.items():
            file.createDimension(name, length)
        time = file.createVariable("time", "f8", ("time",))
        time.setncatts({"units": "days since 2020-01-01", "bounds": "time_bounds"})
        time[:] = first_day + np.arange(3)
        file.createVariable("time_bounds", "f8", ("time", "side"))[:] = time[:][:, None] + [0, 1]
        names = file.createVariable("name", "S1", ("station", "letters"))
        names[:] = np.array([b"Oslo", b"Rio"]).view("S1").reshape(2, 4)
        rain = file.createVariable("rain", "i2", ("time", "station"), fill_value=-1)
        rain.setncatts({"scale_factor": np.float32(0.5), "units": "mm", "coordinates": "name"})
        rain[:] = np.ma.masked_equal([[1, 2], [3, 0], [5, 6]], 0)
        file.createVariable("wind", "f4", ("time", "station"))[0] = [7, 8]  # The rest is unwritten.
        file.createVariable("height", "i4")[...] = 10


def described(nxa, path):
    report = nxa.info(path)
    for array in report["arrays"]:
        for key in ("chunks", "stored_bytes"):
            del array[key]
    return report["attributes"], report["arrays"]


@pytest.mark.parametrize("kind", KINDS)
def test_it_means_what_the_same_data_mean_in_netcdf4(nxa, kind):
    save_stations(nxa.folder / "old.nc", kind)
    save_stations(nxa.folder / "new.nc", "NETCDF4")
    assert nxa.info("old.nc")["format"] == "netcdf3"
    assert described(nxa, "old.nc") == described(nxa, "new.nc")
    nxa("diff", "old.nc", "new.nc")
    assert nxa.text("run", 'sel(station="Rio") | mean(time)', "old.nc:rain") == "4.0\n"
    assert nxa.text("run", "max", "old.nc:wind") == "8.0\n"
    for suffix, engine in [("nc", "netcdf4"), ("zarr", "zarr")]:
        copies = [nxa.folder / f"{name}_copy.{suffix}" for name in ("old", "new")]
        for name, copy in zip(("old", "new"), copies, strict=True):
            nxa("convert", f"{name}.nc", copy, "--strict")
        assert described(nxa, copies[0]) == described(nxa, copies[1])
        xarray.testing.assert_identical(*(xarray.load_dataset(c, engine=engine) for c in copies))
    with netCDF4.Dataset(nxa.folder / "old_copy.nc") as file:
        assert (file.data_model, file.dimensions["time"].isunlimited()) == ("NETCDF4", True)


def test_files_are_joined_along_their_records(nxa):
    paths = [nxa.folder / f"{n:02}.nc" for n in range(20)]
    for n, path in enumerate(paths):
        save_stations(path, [*KINDS, "NETCDF4"][n % 4], first_day=3 * n)
    nxa("run", "x", "--cat", *paths, "-o", "all.nc")
    parts = [xarray.load_dataset(path) for path in paths]
    expected = xarray.concat(parts, "time", data_vars="minimal")
    xarray.testing.assert_identical(xarray.load_dataset(nxa.folder / "all.nc"), expected)


def test_it_is_not_added_to_or_written_but_can_be_replaced(nxa):
    path = nxa.folder / "a.nc"
    save_stations(path, KINDS[0])
    before = path.read_bytes()
    for flags in ([], ["-O"], ["--in-place"]):
        assert "convert it first" in nxa.error("run", "arange(3)", "-o", "a.nc:more", *flags)
    assert "does not write" in nxa.error("convert", "a.nc", "b.cdf")
    assert path.read_bytes() == before
    nxa("convert", "a.nc", "a.nc", "-O")
    nxa("run", "arange(3)", "-o", "a.nc:more")
    assert nxa.text("run", "sum", "a.nc:rain") == "17.0\n"


@pytest.mark.parametrize("kind", KINDS)
def test_a_streamed_file_has_as_many_records_as_fit(nxa, kind):
    path = nxa.folder / "a.nc"
    save_stations(path, kind)
    expected, width = stored_values(path), 8 if kind == "NETCDF3_64BIT_DATA" else 4
    streamed = path.read_bytes()[:4] + b"\xff" * width + path.read_bytes()[4 + width :]
    assert_reads(nxa, "-", expected, stdin=streamed)
    assert "cut off" in nxa.error("info", "-", stdin=streamed[:-5])


def test_every_cut_is_damage_and_no_changed_header_crashes(nxa):
    path = nxa.folder / "a.nc"
    save_stations(path, KINDS[0])
    whole = path.read_bytes()
    for length in range(4, len(whole), 37):
        path.write_bytes(whole[:length])
        assert "a.nc: the file is cut off" in nxa.error("info", "a.nc")
    nxa("verify", path, status=1)
    for at in range(4, len(whole), 20):
        path.write_bytes(whole[:at] + b"\x7f\xff\xff\xfe" + whole[at + 4 :])
        assert nxa("stats", path, status=None).returncode in (0, 2)


def header(records, length, begins):
    """CDF-2, with a variable of bytes, [t, n], at each of `begins`."""

    def ints(*numbers):
        return struct.pack(f">{len(numbers)}I", *numbers)

    def name(letter):
        return ints(1) + letter.encode().ljust(4, b"\0")

    start = b"CDF\2" + ints(records, 10, 2) + name("t") + ints(0) + name("n") + ints(length, 0, 0)
    variables = [
        name(letter) + ints(2, 0, 1, 0, 0, 1, 2**32 - 1) + struct.pack(">Q", begin)
        for letter, begin in zip("ab", begins, strict=True)
    ]
    return start + ints(11, len(begins)) + b"".join(variables)


def test_variables_that_overlap_are_damage(nxa):
    (nxa.folder / "a.nc").write_bytes(header(1, 8, [200, 204]).ljust(300, b"\0"))
    assert "'b' overlaps" in nxa.error("info", "a.nc")


def test_a_slice_of_a_huge_file_reads_only_that_slice(nxa):
    length = 2**31 - 3
    slab = length + 3
    with (nxa.folder / "a.nc").open("wb") as file:
        file.write(header(2, length, [256, 256 + slab]))
        file.seek(256 + 3 * slab + length - 2)
        file.write(b"\5\6")
    assert nxa.text("run", "x[:, -2:]", "a.nc:b") == "[[0, 0],\n [5, 6]]\n"
    assert nxa.bytes_read("run", "x[:, -2:]", "a.nc:b") < 1 << 20
