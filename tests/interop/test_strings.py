"""Arrays of text, to and from h5py, netCDF4, xarray, zarr-python and NumPy."""

import io
import json
import struct

import h5py
import netCDF4
import numcodecs
import numpy as np
import nxa_reader
import pytest
import xarray as xr
import zarr

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")

WORDS = np.array([["Oslo", "", "Tromsø"], ["東京", 'a "b", c', "🌧 "]])
ARRAYS = {
    "words": WORDS,
    "bytes": np.array([b"ab", b"", b"\xff\x01c"]),
    "scalar": np.array("één"),
    "empty": np.zeros((0, 2), "U3"),
    "blank": np.array(["", ""]),
}


def strings(array):
    """As nested lists of bytes, whatever type a library gives."""
    items = np.asarray(array)
    flat = [each.encode() if isinstance(each, str) else each for each in items.ravel().tolist()]
    return items.shape, flat


def read(path, name):
    if path.suffix == ".npz":
        return np.load(path)[name]
    if path.suffix == ".zarr":
        return zarr.open_group(path)[name][...]
    if path.suffix == ".nxa":
        return nxa_reader.read(path.read_bytes())[name].values
    with h5py.File(path) as file:
        return np.asarray(file[name][()])


@pytest.mark.parametrize("suffix", ["npz", "h5", "nc", "zarr", "nxa"])
def test_text_goes_to_every_format_and_back(nxa, suffix):
    np.savez(nxa.folder / "a.npz", **ARRAYS)
    nxa("convert", "a.npz", f"b.{suffix}")
    nxa("convert", f"b.{suffix}", "c.npz", "--compress", "gzip")
    nxa("verify", f"b.{suffix}")
    nxa("diff", "a.npz", f"b.{suffix}")
    for name, array in ARRAYS.items():
        assert strings(read(nxa.folder / f"b.{suffix}", name)) == strings(array)
        assert strings(read(nxa.folder / "c.npz", name)) == strings(array)


@pytest.mark.parametrize("array", [*ARRAYS.values(), WORDS.T, WORDS.astype(">U9")], ids=repr)
def test_text_goes_through_pipes(nxa, array):
    saved = io.BytesIO()
    np.save(saved, array)
    stream = nxa("run", "x", "-", "-o", "-", stdin=saved.getvalue()).stdout
    back = np.load(io.BytesIO(nxa("run", "x", "-", "--to", "npy", stdin=stream).stdout))
    assert (back.dtype, back.tolist()) == (array.dtype.newbyteorder("<"), array.tolist())


def test_text_in_records_is_read(nxa):
    rows = np.array([(1, "é", [b"a", b"bc"])] * 2, [("n", "u1"), ("s", "U2"), ("t", "S2", 2)])
    np.save(nxa.folder / "a.npy", rows)
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["r"] = rows.astype([("n", "u1"), ("s", h5py.string_dtype()), ("t", "S2", 2)])
    for source in ["a.npy:", "a.h5:r/"]:
        assert nxa.array(source + "s").tolist() == ["é", "é"]
        assert nxa.array(source + "t").tolist() == rows["t"].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"zarr_format": 2, "dtype": str, "compressors": numcodecs.Blosc()},
        {"zarr_format": 2, "dtype": ">U9", "order": "F"},
        {"zarr_format": 2, "dtype": "S12"},
        {"dtype": str},
        {"dtype": str, "shards": (2, 4), "compressors": zarr.codecs.GzipCodec()},
        {"dtype": "U9"},
        {"dtype": "S12"},
        {"dtype": zarr.dtype.VariableLengthBytes()},
    ],
    ids=str,
)
def test_zarr_strings_are_read_with_their_fill_value(nxa, options):
    is_bytes = options["dtype"] not in (str, "U9", ">U9")
    fill = b"gone" if is_bytes else "gone"
    array = zarr.create_array(
        nxa.folder / "a.zarr", shape=(4, 3), chunks=(1, 2), fill_value=fill, **options
    )
    array[:2] = np.char.encode(WORDS).astype(object) if is_bytes else WORDS
    assert strings(nxa.array("a.zarr")) == strings(np.vstack([WORDS, np.full((2, 3), "gone")]))


def test_a_zarr_chunk_with_too_few_strings_is_damage(nxa):
    zarr.create_array(nxa.folder / "a.zarr", shape=(2,), dtype=str, compressors=None)[:] = "a"
    for chunk in [b"", struct.pack("<2I", 1, 0), struct.pack("<3I", 2, 0, 9)]:
        (nxa.folder / "a.zarr/c/0").write_bytes(chunk)
        assert "damaged" in nxa.error("show", "a.zarr")


def test_hdf5_padding_and_fill_values_are_read_and_types_are_copied(nxa):
    spaced = h5py.h5t.C_S1.copy()
    spaced.set_size(4)
    spaced.set_strpad(h5py.h5t.STR_SPACEPAD)
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file.create_dataset("spaced", (2,), h5py.Datatype(spaced))[:] = [b"a b", b""]
        file["utf8"] = np.array(["ø".encode()], h5py.string_dtype(length=5))
        options = {"dtype": h5py.string_dtype(), "fillvalue": "?"}
        file.create_dataset("gaps", (3,), chunks=(1,), **options)[1] = "x"
        file.create_dataset("unwritten", (1,), **options)
    nxa("convert", "a.h5", "b.h5", "--compress", "gzip")
    assert nxa.text("show", "b.h5").replace("\n", " ") == (
        'gaps: ["?", "x", "?"] spaced: ["a b", ""] unwritten: ["?"] utf8: ["ø"] '
    )
    with h5py.File(nxa.folder / "a.h5") as a, h5py.File(nxa.folder / "b.h5") as b:
        assert all(a[name].id.get_type() == b[name].id.get_type() for name in a)


def test_a_fill_value_of_text_comes_back_from_zarr(nxa):
    with netCDF4.Dataset(nxa.folder / "a.nc", "w") as file:
        file.createDimension("s", 2)
        file.createVariable("name", str, ("s",), fill_value="NA")[0] = "a"
    nxa("convert", "a.nc", "b.zarr")
    nxa("convert", "b.zarr", "c.nc")
    found = xr.open_zarr(nxa.folder / "b.zarr", consolidated=False)
    assert found["name"].values.tolist() == ["a", "NA"]
    with xr.open_dataset(nxa.folder / "c.nc") as found:
        assert found["name"].isnull().values.tolist() == [False, True]


def test_diff_warns_of_what_is_neither_numbers_nor_text(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["names"], file["null"] = ["a"], h5py.Empty("f4")
    assert "not null (a null dataspace)" in nxa.error("diff", "a.h5", "a.h5", "--strict")
    assert "cannot compare it" in nxa.error("diff", "a.h5:null", "a.h5:null")


def test_an_attribute_of_an_array_type_of_strings_is_not_taken_for_numbers(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file.attrs.create("pair", np.array([b"a", b"b"], "S40"), dtype=np.dtype(("S40", (2,))))
    assert nxa.info("a.h5")["attributes"] == {}


def test_a_nul_is_refused_where_it_would_end_a_string(nxa):
    np.save(nxa.folder / "a.npy", ["a\0b"])
    assert "NUL" in nxa.error("convert", "a.npy", "b.h5")


def test_bytes_that_are_not_utf8_are_kept_or_warned_of(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["s"] = [b"caf\xe9"]
    assert nxa.array("a.h5").tolist() == [b"caf\xe9"]
    assert b"Latin-1" in nxa("convert", "a.h5", "b.zarr").stderr
    assert read(nxa.folder / "b.zarr", "s").tolist() == ["café"]


def test_only_an_nxa_file_with_text_has_the_feature(nxa):
    def features():
        return struct.unpack_from("<Q", (nxa.folder / "a.nxa").read_bytes(), 16)[0]

    np.save(nxa.folder / "a.npy", WORDS)
    nxa("run", "arange(3)", "-o", "a.nxa:n")
    assert features() == 0
    nxa("run", "x", "a.npy", "-o", "a.nxa:s", "--compress", "none")
    assert features() == 1
    assert nxa.array("a.nxa:s").tolist() == WORDS.tolist()


def test_a_million_strings(nxa):
    names = np.char.add("cell-", np.arange(10**6).astype("U6"))
    np.save(nxa.folder / "a.npy", names)
    for source, output in [("a.npy", "b.h5"), ("b.h5", "c.zarr"), ("c.zarr", "d.nxa")]:
        nxa("convert", source, output)
    assert np.array_equal(nxa.array("d.nxa", pipeline="x[::-3]"), names[::-3])


def test_text_past_the_limit_is_refused_at_once(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file.create_dataset("s", (2**40,), h5py.string_dtype())
    assert "past the limit" in nxa.error("convert", "a.h5", "b.nxa")


def era5(path, start, version):
    times = (start + np.arange(3)).astype("M8[ns]")
    data = xr.Dataset(
        {name: (("valid_time", "lat"), np.arange(6.0).reshape(3, 2)) for name in ("t2m", "u10")},
        {"valid_time": times, "lat": [1.0, 2.0], "expver": ("valid_time", version)},
    )
    data.to_netcdf(path)
    return data


@pytest.mark.parametrize("suffix", ["nc", "zarr"])
def test_era5_with_its_coordinate_of_text(nxa, suffix):
    def check(*arguments, expected):
        nxa(*arguments, f"out.{suffix}", "-O")
        options = {"consolidated": False} if suffix == "zarr" else {}
        with xr.open_dataset(nxa.folder / f"out.{suffix}", **options) as found:
            found = found.load()
            if "expver" in found:
                found["expver"] = found.expver.copy(data=np.array(found.expver.values.tolist()))
            xr.testing.assert_equal(found, expected)

    a = era5(nxa.folder / "a.nc", np.datetime64("2020-06"), ["0001"] * 3)
    b = era5(nxa.folder / "b.nc", np.datetime64("2020-09"), ["0001", "0005", "0005"])
    july = 'sel(valid_time="2020-07")'
    check("convert", "a.nc", expected=a)
    check("run", july, "a.nc", "-o", expected=a.isel(valid_time=[1]))
    mean = a.isel(valid_time=[1]).mean("valid_time")
    check("run", july + " | mean(valid_time)", "a.nc", "-o", expected=mean)
    coarse = a.drop_vars("expver").coarsen(valid_time=3).mean()
    check("run", "mean(valid_time, every=3)", "a.nc", "-o", expected=coarse)
    check("run", "x", "--cat", "a.nc", "b.nc", "-o", expected=xr.concat([a, b], "valid_time"))


def stations(path, names, *, chars=False):
    data = xr.Dataset(
        {"rain": ("station", [1.0, 2.0, 3.0]), "snow": ("station", [4.0, 5.0, 6.0])},
        {"station": names},
    )
    data["owner"] = ("station", ["met", "=nve", "a, b"])
    encoding = {name: {"dtype": "S1"} for name in ("station", "owner")} if chars else None
    data.to_netcdf(path, encoding=encoding)


@pytest.mark.parametrize("chars", [False, True], ids=["string", "char"])
def test_stations_are_selected_and_kept_by_name(nxa, chars):
    stations(nxa.folder / "a.nc", ["Oslo", "Bodø", "Lima"], chars=chars)
    for labels, rain in [('"Bodø"', 2), ('["Lima", "Oslo"]', [3, 1]), ('"Bodø":', [2, 3])]:
        assert nxa.array("a.nc:rain", pipeline=f"sel(station={labels})").tolist() == rain
    assert '"Oslo"' in nxa.error("run", 'sel(station="Rome")', "a.nc:rain")
    assert "quotes" in nxa.error("run", "sel(station=1)", "a.nc:rain")

    nxa("run", "x * 2", "a.nc:rain", "-o", "b.nc")
    with xr.open_dataset(nxa.folder / "b.nc") as found:
        assert found.rain.sel(station="Bodø") == 4
    nxa("run", 'sel(station=["Lima", "Oslo"]) | x + 1', "a.nc", "-o", "c.nc")
    with xr.open_dataset(nxa.folder / "c.nc") as found:
        assert found.station.values.tolist() == ["Lima", "Oslo"]
        assert found.owner.values.tolist() == ["a, b", "met"]
        assert found.snow.values.tolist() == [7, 5]
    with netCDF4.Dataset(nxa.folder / "c.nc") as file:
        assert file["station"].dtype == ("S1" if chars else str)

    assert nxa.text("run", "x", "a.nc", "--table").splitlines() == [
        "station,owner,rain,snow",
        "Oslo,met,1.0,4.0",
        "Bodø,'=nve,2.0,5.0",
        'Lima,"a, b",3.0,6.0',
    ]


@pytest.mark.parametrize("suffix", ["nc", "zarr", "nxa"])
@pytest.mark.parametrize("chars", [False, True], ids=["string", "char"])
def test_names_beside_an_unlimited_axis_come_through_a_pipe(nxa, chars, suffix):
    data = xr.Dataset({"rain": ("station", [1.0, 2.0])}, {"name": ("station", ["Oslo", "Bodø"])})
    encoding = {"name": {"dtype": "S1"}} if chars else None
    data.to_netcdf(nxa.folder / "a.nc", encoding=encoding, unlimited_dims=["station"])
    stream = nxa("run", "x", "--cat", "a.nc", "a.nc", "-o", "-").stdout
    for pipeline, expected in [("x[1:3]", [1, 0]), ('x[:2] | sel(station="Bodø")', 1)]:
        nxa("run", pipeline, "-", "-o", f"b.{suffix}", "-O", stdin=stream)
        nxa("convert", f"b.{suffix}", "c.nc", "-O")
        with xr.open_dataset(nxa.folder / "c.nc") as found:
            xr.testing.assert_equal(found, data.isel(station=expected))


def test_stations_in_another_order_do_not_meet(nxa):
    stations(nxa.folder / "a.nc", ["a", "b", "c"])
    stations(nxa.folder / "b.nc", ["c", "b", "a"])
    said = nxa.error("run", "x - y", "a.nc:rain", "-w", "y=b.nc:rain")
    assert '\'station\' differ at [0], which is "a" in one and "c" in the other' in said
    aligned = "x - sel(y, station=x.station)"
    assert nxa.array("a.nc:rain", "-w", "y=b.nc:rain", pipeline=aligned).tolist() == [-2, 0, 2]

    report = json.loads(nxa("diff", "a.nc", "b.nc", "--json", status=1).stdout)
    assert [each["name"] for each in report["arrays"] if not each["equal"]] == ["station"]


def test_joined_text_takes_the_widest_type(nxa):
    for name, array in {"a": [b"x"], "b": [b"long"], "n": [1]}.items():
        np.save(nxa.folder / f"{name}.npy", array)
    nxa("run", "x", "--cat", "a.npy", "b.npy", "-o", "c.h5:s")
    assert read(nxa.folder / "c.h5", "s").tolist() == [b"x", b"long"]
    assert nxa.array("a.npy", "-w", "y=b.npy", pipeline="stack(x, y)").dtype == "S4"
    assert "text and numbers" in nxa.error("run", "x", "--cat", "a.npy", "n.npy")
    assert "text and numbers" in nxa.error("run", "cat(x, [1])", "a.npy")


@pytest.mark.parametrize(
    "pipeline",
    ["x + 1", "x == x", "sum", "argmax", "cumsum", "cast(i64)", "bitcast(u8)", "bare | -x"]
    + ["take(arange(9), x)", "take(x, x)", "pad(1)", "where(x, 1, 2)", "x @ x", "x[0] = 1"],
)
def test_nothing_computes_on_text(nxa, pipeline):
    np.save(nxa.folder / "a.npy", ["a", "b"])
    assert "is text" in nxa.error("run", pipeline, "a.npy")


def test_jobs_on_numbers_pass_over_text(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["v"], file["names"] = [1, 2], ["Oslo", "Lima"]
    assert nxa.array("a.h5", pipeline="x * 2").tolist() == [2, 4]
    assert [each["dtype"] for each in nxa.info("a.h5")["arrays"]] == ["text", "int64"]
    assert "names" not in nxa.text("stats", "a.h5")
    nxa("convert", "a.h5", "b.npz", "-e", "x + 1", "--kind", "int")
    assert read(nxa.folder / "b.npz", "names").tolist() == ["Oslo", "Lima"]
    for output in ["b.npy", "b.safetensors"]:
        assert "'names' (text)" in nxa.error("convert", "a.h5", output)
        nxa("convert", "a.h5", output, "--allow-loss")
    assert "holds no text" in nxa.error("run", "x", "a.h5:names", "-o", "c.csv")
