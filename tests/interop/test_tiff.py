"""TIFF files, against tifffile, libtiff (through Pillow) and GDAL (through rasterio)."""

import json
import random
import struct
import zlib

import numpy as np
import pytest
import rasterio
import tifffile
import xarray as xr
import zarr
from npy_arrays import random_array, write
from PIL import Image
from rasterio.transform import Affine

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

DTYPES = ["bool", *(f"{kind}int{bits}" for kind in ("", "u") for bits in (8, 16, 32, 64))]
DTYPES += ["float16", "float32", "float64", "complex64", "complex128"]
GREY = {"photometric": "minisblack"}


@pytest.fixture(autouse=True)
def in_folder(nxa, monkeypatch):
    monkeypatch.chdir(nxa.folder)


def assert_same(found, expected, note=None):
    expected = expected.astype(expected.dtype.newbyteorder("="))
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), note
    assert found.tobytes() == expected.tobytes(), note


def arrays_in(nxa, path):
    return {array["name"]: array for array in nxa.info(path)["arrays"]}


def assert_reads_as_tifffile(nxa, path):
    arrays = arrays_in(nxa, path)
    with tifffile.TiffFile(path) as file:
        names = [""] if len(file.series) == 1 else [str(n) for n in range(len(file.series))]
        assert {name for name in arrays if not name.startswith("extra")} == set(names)
        for name, series in zip(names, file.series, strict=True):
            assert_same(nxa.array(f"{path}:{name}" if name else path), series.asarray())
            letters = [None if letter in "IQ" else letter.lower() for letter in series.axes]
            assert [axis or None for axis in arrays[name]["axes"]] == letters


def ramp(*shape, dtype="u2"):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def save_by_hand(path, data, fields):
    """One page, whose strip `data` follows its directory. Each field is one 32-bit integer."""
    fields = {273: 0, 279: len(data), 262: 1} | fields
    fields[273] = 8 + 2 + 12 * len(fields) + 4
    entries = (struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(fields.items()))
    path.write_bytes(
        b"II*\0" + struct.pack("<IH", 8, len(fields)) + b"".join(entries) + bytes(4) + data
    )


# Reading.


@pytest.mark.parametrize("seed", range(84))
def test_any_storage_is_read_whole_and_in_slices(nxa, seed):
    choose = random.Random(seed).choice
    dtype = DTYPES[seed % len(DTYPES)]
    codec = choose([None, None, "zlib", "zstd", "lzw", "packbits", "lzma"])
    options = {"compression": codec, "byteorder": choose("<>"), "bigtiff": choose([False, True])}
    if codec and dtype[0] in "iuf" and not (codec == "packbits" and dtype[0] == "f"):
        options["predictor"] = choose([False, True]) and dtype[-2:] != "64" or None
    options |= choose([{}, {"rowsperstrip": choose([1, 5])}, {"tile": (16, choose([16, 48]))}])
    shape = [choose([1, 9, 37]), choose([2, 16, 41])]
    if dtype != "bool" and (planar := choose([None, "contig", "separate"])):
        shape.insert(2 if planar == "contig" else 0, choose([2, 3, 5]))
        options["planarconfig"] = planar
    shape = [*choose([[], [3], [2, 1, 3]]), *shape]
    array = random_array(dtype, shape)
    tifffile.imwrite("a.tif", array, **GREY, **options)
    assert_same(nxa.array("a.tif"), array, options)
    box = ", ".join(choose([":", "1:", "::2", "::-3", "-1", ":20"]) for _ in shape)
    assert_same(nxa.array("a.tif", pipeline=f"x[{box}]"), np.array(eval(f"array[{box}]")), box)


@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"compression": "zlib"}], ids=str)
@pytest.mark.parametrize("dtype", ["bool", "uint16"])
def test_many_strips_are_read_on_many_threads(nxa, dtype, options):
    array = random_array(dtype, (3, 701, 903))
    tifffile.imwrite("a.tif", array, rowsperstrip=3, **GREY, **options)
    found = nxa.array("a.tif", "--threads=4", "--memory=4M", pipeline="transpose")
    assert_same(found, np.ascontiguousarray(array.T))


@pytest.mark.parametrize("tile", [None, (2, 16, 16)])
@pytest.mark.parametrize("codec", [None, "lzw", "zstd"])
def test_a_volume_in_one_page(nxa, tile, codec):
    array = ramp(5, 20, 33)
    tifffile.imwrite(
        "a.tif", array, volumetric=True, tile=tile, compression=codec, metadata=None, **GREY
    )
    assert_reads_as_tifffile(nxa, "a.tif")


@pytest.mark.parametrize(
    ("mode", "codec"),
    [
        *(("1", codec) for codec in ("raw", "tiff_ccitt", "group3", "group4")),
        *((mode, "jpeg") for mode in ("L", "RGB", "YCbCr")),
        *((mode, "tiff_lzw") for mode in ("P", "LA", "RGBA", "CMYK", "F", "I")),
    ],
)
def test_what_libtiff_writes(nxa, mode, codec):
    pages = [Image.fromarray(ramp(50, 70, 3, dtype="u1") + n).convert(mode) for n in range(3)]
    pages[0].save("a.tif", compression=codec, save_all=True, append_images=pages[1:])
    assert_reads_as_tifffile(nxa, "a.tif")


def save_with_gdal(path, bands, **options):
    count, height, width = bands.shape
    options = {"dtype": bands.dtype, "count": count, "height": height, "width": width} | options
    with rasterio.open(path, "w", driver="GTiff", **options) as file:
        file.write(bands)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("uint8", {"nbits": 2}),
        ("uint8", {"nbits": 7, "compress": "lzw", "tiled": True}),
        ("uint16", {"nbits": 12, "endianness": "big"}),
        ("uint32", {"nbits": 24}),
        ("uint32", {"nbits": 24, "compress": "lzw"}),
        ("uint32", {"nbits": 29, "compress": "deflate"}),
        ("complex64", {"dtype": "complex_int16", "endianness": "big"}),
        ("complex64", {"dtype": "complex_int16", "compress": "lzw"}),
        ("float64", {"compress": "zstd", "predictor": 3}),
        ("float32", {"compress": "deflate", "predictor": 2}),
        ("int64", {"compress": "deflate", "predictor": 2, "endianness": "big"}),
        ("float32", {"compress": "lerc"}),
        ("int16", {"compress": "lerc_zstd", "tiled": True}),
        ("uint8", {"compress": "webp", "webp_lossless": True}),
    ],
    ids=str,
)
def test_what_gdal_writes(nxa, dtype, options):
    bands = (ramp(3, 21, 35, dtype="i8") * 1_234_567 % 2 ** options.get("nbits", 7)).astype(dtype)
    save_with_gdal("a.tif", bands, **options)
    assert_same(nxa.array("a.tif"), bands.transpose(1, 2, 0))


def test_jpeg_tiles_come_out_as_rgb(nxa):
    bands = ramp(3, 40, 50, dtype="u1")
    tiles = {"tiled": True, "blockxsize": 32, "blockysize": 16}
    save_with_gdal("a.tif", bands, compress="jpeg", photometric="ycbcr", **tiles)
    assert_reads_as_tifffile(nxa, "a.tif")


def test_rare_samples(nxa):
    path = nxa.folder / "a.tif"
    save_by_hand(path, bytes.fromhex("00803f 0000c0 00007f"), {256: 3, 257: 1, 258: 24, 339: 3})
    assert nxa.array(path).tolist() == [[1.5, -2, np.inf]]
    save_by_hand(path, bytes.fromhex("7f80"), {256: 3, 257: 1, 258: 4, 339: 2})
    assert nxa.array(path).tolist() == [[7, -1, -8]]
    save_by_hand(path, b"\3", {256: 3, 257: 1, 266: 2})
    assert nxa.array(path).tolist() == [[True, True, False]]


def test_a_strip_may_have_rows_to_spare(nxa):
    fields = {256: 100, 257: 3, 258: 8, 259: 8, 278: 8}
    save_by_hand(nxa.folder / "a.tif", zlib.compress(b"\7" * 800), fields)
    assert_same(nxa.array("a.tif"), np.full((3, 100), 7, "u1"))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 3, 4, 5, 6), {"imagej": True}),
        ((5, 1, 1, 7, 6), {"imagej": True, "byteorder": ">"}),
        ((2, 5, 6, 7), {"imagej": True, "truncate": True}),
        ((2, 5, 6, 7), {"imagej": True, "compression": "zlib", "metadata": {"axes": "TZYX"}}),
        ((5, 6, 7, 3), {"imagej": True, "metadata": {"axes": "ZYXS"}}),
        ((2, 5, 6, 6, 7), {"ome": True, "metadata": {"axes": "CTZYX"}}),
        ((2, 6, 7, 3), {"ome": True, "photometric": "rgb", "tile": (16, 16)}),
        ((2, 3, 6, 7), {"ome": True, "photometric": "rgb", "planarconfig": "separate"}),
        ((2, 5, 6, 6, 7), {"ome": True, "metadata": {"axes": "THZYX"}}),
        ((2, 5, 6, 7), {"description": "A note, before the shape."}),
        ((2, 5, 6, 7), {"truncate": True}),
        ((2, 5, 6, 7), {"metadata": {"axes": "TCYX"}}),
        ((2, 5, 6, 7), {"metadata": None}),
        ((1, 6, 7, 1), {}),
        ((7,), {}),
    ],
    ids=str,
)
def test_descriptions_give_shapes_and_axes(nxa, shape, options):
    tifffile.imwrite("a.tif", ramp(*shape, dtype="u1"), **options)
    assert_reads_as_tifffile(nxa, "a.tif")


@pytest.mark.parametrize("way", [{"shaped": False}, {"shaped": True}, {"ome": True}], ids=str)
def test_unlike_pages_are_several_arrays_and_reduced_ones_none(nxa, way):
    with tifffile.TiffWriter("a.tif", **way) as file:
        file.write(ramp(2, 32, 32), subifds=1)
        file.write(ramp(2, 16, 16), subfiletype=1)
        file.write(ramp(5, 7, dtype="f4"))
        file.write(ramp(2, 9, 32))
    assert_reads_as_tifffile(nxa, "a.tif")
    nxa("convert", "a.tif", "a.nc")
    assert_same(nxa.array("a.nc:1"), ramp(5, 7, dtype="f4"))


def test_a_level_that_is_not_marked_is_not_lost(nxa):
    with tifffile.TiffWriter("a.tif", shaped=False) as file:
        file.write(ramp(32, 30))
        file.write(ramp(16, 15))
    assert_reads_as_tifffile(nxa, "a.tif")
    assert_same(nxa.array("a.tif:extra0"), ramp(16, 15))


def ome_xml(planes, own="urn:a"):
    pixels = (
        'DimensionOrder="XYZCT" SizeX="7" SizeY="6" SizeZ="2" SizeC="1" SizeT="1" Type="uint16"'
    )
    runs = "".join(
        f'<TiffData FirstZ="{z}" IFD="{page}"><UUID FileName="{uuid}.tif">{uuid}</UUID></TiffData>'
        for z, (uuid, page) in enumerate(planes)
    )
    return f'<OME UUID="{own}"><Image><Pixels {pixels}>{runs}</Pixels></Image></OME>'


def test_ome_tells_the_page_of_each_plane(nxa):
    xml = ome_xml([("urn:a", 1), ("urn:a", 0)])
    tifffile.imwrite("a.tif", ramp(2, 6, 7), description=xml, metadata=None)
    assert_same(nxa.array("a.tif"), ramp(2, 6, 7)[::-1])


@pytest.mark.parametrize(
    ("description", "says"),
    [
        (ome_xml([("urn:a", 0), ("urn:b", 0)]), "other files"),
        (ome_xml([("urn:a", 0), ("urn:a", 1)]), "does not fit"),
        ("<OME><Image></OME>", "not valid"),
        ('{"shape": [2, 6, 7]}', "does not fit"),
        ('{"shape": [3, 3]}', "does not fit"),
        ("ImageJ=1.54\nimages=9\nslices=9\n", "does not fit"),
    ],
    ids=range(6),
)
def test_a_page_that_kept_its_stacks_description_is_read_with_a_warning(nxa, description, says):
    tifffile.imwrite("a.tif", ramp(6, 7), description=description, metadata=None)
    assert says in nxa("run", "sum", "a.tif").stderr.decode()
    assert_same(nxa.array("a.tif"), ramp(6, 7))


def test_a_metamorph_stack_has_one_directory(nxa):
    fields = {256: 7, 257: 6, 258: 16, 279: 84, 33629: 0}
    path = nxa.folder / "a.stk"
    save_by_hand(path, ramp(5, 6, 7).tobytes(), fields)
    field = struct.pack("<HHI", 33629, 4, 1)
    path.write_bytes(path.read_bytes().replace(field, struct.pack("<HHI", 33629, 5, 5)))
    assert_same(nxa.array(path), ramp(5, 6, 7))


@pytest.mark.parametrize("codec", [None, "lzw"])
def test_thousands_of_pages_and_of_files(nxa, codec):
    array = ramp(3000, 6, 7)
    tifffile.imwrite("a.tif", array, compression=codec, metadata=None)
    assert_same(nxa.array("a.tif"), array)
    names = [f"{n:04}.tif" for n in range(1000)]
    for name, page in zip(names, array, strict=False):
        tifffile.imwrite(name, page, compression=codec)
    nxa("run", "x", "--stack", *names, "-o", "a.zarr", "--chunks", "64,64,64")
    assert_same(zarr.open_array("a.zarr")[...], array[:1000])


def test_an_unknown_compression_is_listed_and_named(nxa):
    tifffile.imwrite("a.tif", ramp(8, 8), compression="png")
    assert "PNG" in nxa.text("info", "a.tif")
    assert "PNG" in nxa.error("run", "x", "a.tif")


@pytest.mark.parametrize("codec", ["zlib", "zstd", "lzw", "lzma", "packbits", "jpeg"])
def test_a_damaged_strip_is_an_error(nxa, codec):
    tifffile.imwrite("a.tif", random_array("uint8", (2, 64, 64)), compression=codec)
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        sizes = file.pages[1].aspage().tags["StripByteCounts"]
        sizes.overwrite(sizes.value[0] // 2)
    nxa("run", "x[0] | sum", "a.tif")
    assert "a.tif: the strip at [1, 0, 0] is damaged" in nxa.error("run", "sum", "a.tif")


@pytest.mark.parametrize(
    "options",
    [{"metadata": None, "compression": "zlib"}, {"imagej": True, "truncate": True}, {"ome": True}],
    ids=str,
)
def test_a_cut_off_stack_is_an_error(nxa, options):
    tifffile.imwrite("a.tif", random_array("uint16", (5, 20, 20)), **options)
    whole = (nxa.folder / "a.tif").read_bytes()
    for length in (*range(4, len(whole), 211), len(whole) - 1):
        (nxa.folder / "a.tif").write_bytes(whole[:length])
        assert "a.tif: the file is cut off" in nxa.error("run", "x[0, 0, 0]", "a.tif"), length


def test_a_loop_and_false_sizes_are_errors(nxa):
    path = nxa.folder / "a.tif"
    save_by_hand(path, b"", {256: 0, 257: 0})
    path.write_bytes(path.read_bytes()[:-4] + struct.pack("<I", 8))
    assert "loop" in nxa.error("info", path)
    save_by_hand(path, bytes(9), {256: 2**15, 257: 2**15, 258: 8, 259: 8})
    assert "past the limit" in nxa.error("info", path)
    save_by_hand(path, bytes(9), {256: 1, 257: 2**31, 258: 8, 278: 1})
    assert "does not hold" in nxa.error("info", path)
    save_by_hand(path, bytes(9), {256: 5, 257: 5, 258: 8})
    assert "needs 25" in nxa.error("info", path)


# Maps.

NORTH_UP = Affine(1 / 120, 0, -17.3, 0, -1 / 120, 61.7)
MAP = {"crs": "EPSG:4326", "transform": NORTH_UP}


@pytest.mark.parametrize("kind", ["Area", "Point"])
@pytest.mark.parametrize("transform", [NORTH_UP, Affine(30, 0, 4e5, 0, 30, 5e6)], ids=range(2))
def test_a_transform_gives_the_centres_of_pixels(nxa, kind, transform):
    save_with_gdal("a.tif", ramp(2, 20, 30), crs="EPSG:32631", transform=transform)
    with rasterio.open("a.tif", "r+") as file:
        file.update_tags(AREA_OR_POINT=kind)
    with rasterio.open("a.tif") as file:
        x, y = file.xy(np.zeros(30), np.arange(30))[0], file.xy(np.arange(20), np.zeros(20))[1]
    np.testing.assert_allclose(nxa.array("a.tif:x"), x, rtol=1e-14)
    np.testing.assert_allclose(nxa.array("a.tif:y"), y, rtol=1e-14)
    assert_same(nxa.array("a.tif", pipeline=f"sel(x={x[3]}, y={y[2]})"), ramp(2, 20, 30)[:, 2, 3])


@pytest.mark.parametrize(
    ("dtype", "no_data"),
    [("i2", -9999), ("u1", 255), ("f4", float(np.finfo("f4").min)), ("f8", np.nan), ("u4", 0)],
)
def test_no_data_is_missing_and_fills_absent_tiles(nxa, dtype, no_data):
    bands = np.full((1, 40, 40), no_data, dtype)
    bands[0, 20, 20:22] = 3, 5
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    save_with_gdal("a.tif", bands, nodata=no_data, compress="lzw", **tiles, **MAP)
    assert nxa.array("a.tif", pipeline="mean") == 4
    assert_same(nxa.array("a.tif", "--raw"), bands[0])
    nxa("convert", "a.tif", "b.tif")
    with rasterio.open("b.tif") as file:
        np.testing.assert_equal(file.nodata, no_data)
        assert_same(file.read(), bands)


@pytest.mark.parametrize("between", ["b.tif", "b.nc", "b.zarr", "b.nxa"])
@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_a_map_keeps_its_place_exactly(nxa, between, interleave):
    save_with_gdal("a.tif", ramp(5, 20, 30), interleave=interleave, **MAP)
    assert nxa("convert", "a.tif", between).stderr == b""
    assert nxa("convert", between, "c.tif", "--compress=zstd").stderr == b""
    nxa("diff", "a.tif", between)
    nxa("diff", "a.tif", "c.tif")
    with rasterio.open("c.tif") as file:
        assert (file.transform, file.crs) == (NORTH_UP, "EPSG:4326")
        assert_same(file.read(), ramp(5, 20, 30))


@pytest.mark.parametrize(
    ("box", "change"),
    [
        ("3:, 5:20", Affine.translation(5, 3)),
        ("4:5, :", Affine.translation(0, 4)),
        ("1::3, ::2", Affine(2, 0, -0.5, 0, 3, 0)),
        ("::-1, :", Affine(1, 0, 0, 0, -1, 20)),
    ],
    ids=range(4),
)
def test_the_transform_follows_a_slice(nxa, box, change):
    save_with_gdal("a.tif", ramp(1, 20, 30), **MAP)
    assert nxa("run", f"x[{box}] * 2", "a.tif", "-o", "b.tif").stderr == b""
    with rasterio.open("b.tif") as file:
        assert file.transform.almost_equals(NORTH_UP @ change, 1e-12)
        assert file.crs == "EPSG:4326"
        assert_same(file.read(1), eval(f"ramp(20, 30)[{box}]") * 2)


@pytest.mark.parametrize(
    ("transform", "pipeline"),
    [(NORTH_UP, "take([0, 1, 5])"), (NORTH_UP, "transpose"), (Affine(3, 1, 9, 1, -3, 9), "x[1:]")],
    ids=range(3),
)
def test_a_transform_that_would_be_false_is_left_out(nxa, transform, pipeline):
    save_with_gdal("a.tif", ramp(1, 20, 30), crs="EPSG:4326", transform=transform)
    nxa("run", "x + 1", "a.tif", "-o", "same.tif")
    assert b"leaves out" in nxa("run", pipeline, "a.tif", "-o", "b.tif").stderr
    with rasterio.open("same.tif") as same, rasterio.open("b.tif") as changed:
        assert (same.transform, changed.transform) == (transform, Affine.identity())


def test_a_packed_netcdf_variable_becomes_a_map_with_bands(nxa):
    values = 280 + ramp(3, 4, 6, dtype="f4") / 4
    values[0, 0, 0] = np.nan
    labels = {"time": [0, 1, 2], "lat": np.float32([3.3, 3.2, 3.1, 3]), "lon": np.arange(6.0)}
    packing = {"dtype": "i2", "scale_factor": np.float32(0.25), "_FillValue": -1}
    xr.DataArray(values, labels, name="t", attrs={"units": "K"}).to_netcdf(
        "a.nc", encoding={"t": packing}
    )
    nxa("convert", "a.nc", "a.tif")
    nxa("diff", "a.nc", "a.tif")
    np.testing.assert_equal(nxa.array("a.tif"), values, strict=True)
    assert arrays_in(nxa, "a.tif")[""]["attributes"]["units"] == "K"
    with rasterio.open("a.tif") as file:
        assert (file.count, file.nodata, file.scales) == (3, -1, (0.25,) * 3)
        assert file.transform.almost_equals(Affine(1, 0, -0.5, 0, -0.1, 3.35))
    assert nxa("convert", "a.tif", "b.tif", "--unpack").stderr == b""
    with rasterio.open("b.tif") as file:
        assert file.scales == (1,) * 3


def test_gdals_scale_stays_with_integers_only(nxa):
    save_with_gdal("a.tif", ramp(1, 4, 5), **MAP)
    with rasterio.open("a.tif", "r+") as file:
        file.scales = [0.5]
    nxa("run", "x[1:]", "a.tif", "-o", "part.tif")
    assert b"scale" in nxa("run", "x * 0.5", "a.tif", "-o", "scaled.tif").stderr
    with rasterio.open("part.tif") as part, rasterio.open("scaled.tif") as scaled:
        assert (part.scales, scaled.scales) == ((0.5,), (1,))


def test_statistics_are_not_passed_on_but_other_metadata_is(nxa):
    save_with_gdal("a.tif", ramp(1, 4, 5), **MAP)
    with rasterio.open("a.tif", "r+") as file:
        file.update_tags(1, STATISTICS_MAXIMUM=19, sensor="A")
    nxa("run", "x * 2", "a.tif", "-o", "b.tif")
    with rasterio.open("b.tif") as file:
        assert file.tags(1) == {"sensor": "A"}


# Writing.


@pytest.mark.parametrize("seed", range(42))
def test_tifffile_reads_back_any_array(nxa, seed):
    choose = random.Random(seed).choice
    shape = choose([(), (7,), (1, 5), (300, 270), (2, 1, 5, 33, 18), (2, 40, 21, 3), (5, 9, 1)])
    array = random_array(DTYPES[seed % len(DTYPES)], shape)
    flags = choose([[], ["--compress=gzip"], ["--compress=zstd"]])
    write(nxa, "a.tif", array, *flags)
    assert_same(tifffile.imread("a.tif"), array, flags)
    assert_same(nxa.array("a.tif"), array, flags)


def test_a_long_list_is_tiled(nxa):
    array = ramp(300_001, dtype="f4")
    write(nxa, "a.tif", array, "--compress=zstd")
    assert_same(tifffile.imread("a.tif"), array)
    assert_same(nxa.array("a.tif"), array)


@pytest.mark.parametrize(
    ("flags", "tile"),
    [
        ("", None),
        ("--compress=gzip", (256, 256)),
        ("--chunks=1,32,64", (32, 64)),
        ("--chunks=1,7,-1 --compress=gzip", None),
    ],
)
def test_libtiff_reads_each_page(nxa, flags, tile):
    """ImageJ opens no tiles, so there must be a way without them."""
    array = random_array("uint16", (5, 300, 290))
    write(nxa, "a.tif", array, *flags.split(), "--threads=4")
    with tifffile.TiffFile("a.tif") as file:
        assert (file.pages[0].tile, file.is_bigtiff) == (tile, False)
    with Image.open("a.tif") as image:
        assert image.n_frames == 5
        for number, page in enumerate(array):
            image.seek(number)
            assert_same(np.asarray(image), page)
    write(nxa, "b.tif", array, *flags.split(), "--threads=1")
    assert (nxa.folder / "a.tif").read_bytes() == (nxa.folder / "b.tif").read_bytes()


def test_scaled_weights_are_written_decoded(nxa):
    nxa("run", "[[1, 2], [3, 4]] | cast(float8_e4m3fn)", "-o", "a.safetensors:w")
    nxa("run", "[0.5, 10] | cast(f32)", "-o", "a.safetensors:w_scale")
    nxa("run", "x", "a.safetensors:w", "-o", "a.tif")
    assert_same(tifffile.imread("a.tif"), np.float32([[0.5, 1], [30, 40]]))


def test_chunks_that_are_no_tiles_are_refused_with_some_that_are(nxa):
    done = write(nxa, "a.tif", ramp(5, 50, 50), "--chunks=2,10,20", status=2)
    assert b"a.tif: " in done.stderr
    assert b"--chunks 1,16,32" in done.stderr


def test_axes_attributes_and_colours_survive_a_copy(nxa):
    palette = ramp(3, 256)
    metadata = {"axes": "TZYX", "stain": "DAPI", "depths": [0.5, 1.5]}
    options = {"colormap": palette, "metadata": metadata, "resolution": ((1000, 37), (5, 2))}
    tifffile.imwrite("a.tif", ramp(3, 2, 6, 7, dtype="u1"), compression="lzw", **options)
    assert nxa("convert", "a.tif", "b.tif").stderr == b""
    with tifffile.TiffFile("b.tif") as file:
        page = file.pages[0]
        assert json.loads(page.description).items() >= metadata.items()
        assert (page.photometric.name, page.compression.name) == ("PALETTE", "ADOBE_DEFLATE")
        assert page.tags["XResolution"].value == (1000, 37)
        assert_same(page.colormap, palette)
    nxa("run", "axes(day, depth, row, column)", "a.tif", "-o", "c.tif")
    assert arrays_in(nxa, "c.tif")[""]["axes"] == ["day", "depth", "row", "column"]


@pytest.mark.parametrize(
    ("pipeline", "change", "axes", "kept"),
    [
        ("x", lambda x: x, "TZCYX", {"spacing", "finterval"}),
        (
            "x[z=1:4, y=2:5, x=1:]",
            lambda x: x[:, 1:4, :, 2:5, 1:],
            "TZCYX",
            {"spacing", "finterval"},
        ),
        ("x[z=::2]", lambda x: x[:, ::2], "TZCYX", {"finterval"}),
        ("max(z) | x[c=0]", lambda x: x.max(1)[:, 0], "TYX", {"finterval"}),
        ("x[t=1] | cast(f32)", lambda x: x[1].astype("f4"), "ZCYX", {"spacing"}),
    ],
)
def test_an_imagej_stack_stays_one_with_the_calibration_that_holds(
    nxa, pipeline, change, axes, kept
):
    stack = random_array("uint16", (2, 5, 3, 6, 7))
    calibration = {"spacing": 0.5, "finterval": 30}
    told = {"axes": "TZCYX", "unit": "um", **calibration}
    tifffile.imwrite("a.tif", stack, imagej=True, resolution=(4, 4), metadata=told)
    said = nxa("run", pipeline, "a.tif", "-o", "b.tif").stderr
    assert b"ImageJ spacing" in said if "::2" in pipeline else said == b""
    with tifffile.TiffFile("b.tif") as file:
        assert (file.series[0].kind, file.series[0].axes) == ("imagej", axes)
        assert_same(file.asarray(), change(stack))
        found = file.imagej_metadata
        assert {key: found[key] for key in calibration if key in found} == {
            key: calibration[key] for key in kept
        }
        assert (found["unit"], file.pages[0].resolution) == ("um", (4, 4))
    assert_same(nxa.array("b.tif"), change(stack))


def test_thinned_pixels_lose_their_size(nxa):
    tifffile.imwrite("a.tif", np.ones((6, 8), "u1"), imagej=True, resolution=(4, 4))
    assert b"XResolution" in nxa("run", "x[:, ::2]", "a.tif", "-o", "b.tif").stderr
    with tifffile.TiffFile("b.tif") as file:
        assert file.pages[0].resolution == (1, 1)


@pytest.mark.parametrize(
    ("pipeline", "is_ome"),
    [
        ("x", True),
        ("clip(0, 99)", True),
        ("cast(f32)", False),
        ("flip(z)", False),
        ('permute(z, c, y, "x")', False),
        ("max(z)", False),
    ],
)
def test_an_ome_image_stays_one_while_its_xml_is_true(nxa, pipeline, is_ome):
    told = {"axes": "CZYX", "PhysicalSizeZ": 0.5, "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(
        "a.ome.tif", random_array("uint16", (2, 2, 6, 7)), metadata=told, byteorder=">"
    )
    nxa("run", pipeline, "a.ome.tif", "-o", "b.ome.tif", "--compress", "gzip")
    with tifffile.TiffFile("b.ome.tif") as file:
        assert_same(file.asarray(), nxa.array("a.ome.tif", pipeline=pipeline))
        assert file.is_ome == is_ome
        if is_ome:
            assert (file.series[0].kind, file.series[0].axes) == ("ome", "CZYX")
            assert 'PhysicalSizeZ="0.5"' in file.ome_metadata
            assert 'Name="GFP"' in file.ome_metadata
