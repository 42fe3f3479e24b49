"""A TIFF file's metadata is kept while it is true, and else reported as left out."""

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from rasterio.transform import Affine

STACK = np.arange(4 * 6 * 8, dtype="u2").reshape(4, 6, 8)
GREY = {"photometric": "minisblack"}
FORMATS = ["b.tif", "b.h5", "b.nc", "b.zarr", "b.nxa", "-"]


@pytest.fixture(autouse=True)
def in_folder(nxa, monkeypatch):
    monkeypatch.chdir(nxa.folder)


def save_imagej(unit="um", resolution=(5, 4), **more):
    told = {"axes": "ZYX", "spacing": 2, "unit": unit} | more
    tifffile.imwrite("a.tif", STACK, imagej=True, resolution=resolution, metadata=told)


def save_ome(**more):
    told = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP", "RFP", "Cy5"]}}
    told |= {"PhysicalSizeX": 0.2, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"} | more
    tifffile.imwrite("a.tif", STACK, ome=True, metadata=told, **GREY)


def save_map(transform=None, **options):
    place = {"crs": "EPSG:32631", "transform": transform or Affine(10, 0, 100, 0, -10, 500)}
    shape = {"count": 4, "height": 6, "width": 8, "dtype": "uint16"}
    with rasterio.open("a.tif", "w", driver="GTiff", **shape, **place, **options) as file:
        file.write(STACK)


def save_pages(*each):
    with tifffile.TiffWriter("a.tif") as file:
        for page, options in zip(STACK, each, strict=False):
            file.write(page, metadata=None, **options)


def save_pyramid(**options):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(STACK[0], **options)
        file.write(STACK[0, ::2, ::2], subfiletype=1)


def save_with_pillow(mode, **options):
    pages = [Image.fromarray(page.astype("u1")).convert(mode) for page in STACK]
    pages[0].save("a.tif", save_all=True, append_images=pages[1:], **options)


def through(nxa, pipeline, between):
    """Makes c.tif of a.tif in two runs, and returns the warnings of the first."""
    first = nxa("run", pipeline, "a.tif", "-o", between)
    nxa("convert", between, "c.tif", stdin=first.stdout)
    return first.stderr.decode()


def pixels_per_cm(path):
    with tifffile.TiffFile(path) as file:
        page = file.pages[0]
        return page.resolution if page.resolutionunit == tifffile.RESUNIT.CENTIMETER else None


# What is not read.

UNREAD = {
    "labels": lambda: save_imagej(Labels=list("abcd")),
    "info": lambda: save_imagej(Info="exposure=20ms"),
    "tag 34682": lambda: save_pages({"extratags": [(34682, "s", 0, "[Scan]", True)]}),
    "tag 65000": lambda: save_pages({}, {"extratags": [(65000, "H", 1, 7, True)]}),
    "ICC profile": lambda: save_pages({"iccprofile": bytes(200)}),
    "reduced pages": lambda: save_pyramid(subifds=1),
    "overviews": save_pyramid,
    "own ImageDescription": lambda: save_pages({"description": "t=0"}, {"description": "t=1"}),
    "own XResolution": lambda: save_pages({"resolution": (3, 3)}, {"resolution": (4, 3)}),
    "own DateTime": lambda: save_pages({}, {"datetime": "2020:01:02 03:04:05"}),
    "description that": lambda: save_pages({"description": '{"shape": [9], "dye": "A"}'}),
}


@pytest.mark.parametrize("what", UNREAD)
@pytest.mark.parametrize("command", [["convert", "a.tif"], ["run", "x", "a.tif", "-o"]], ids=str)
def test_what_is_not_read_warns_and_is_not_destroyed(nxa, what, command):
    UNREAD[what]()
    before = (nxa.folder / "a.tif").read_bytes()
    for output in ("b.tif", "b.h5"):
        assert what in nxa(*command, output).stderr.decode()
    assert what in nxa.error(*command, "a.tif", "-O")
    assert (nxa.folder / "a.tif").read_bytes() == before
    assert what in nxa(*command, "a.tif", "-O", "--allow-loss").stderr.decode()


PLAIN = {
    "tifffile": lambda: tifffile.imwrite("a.tif", STACK, datetime=True, **GREY),
    "pages": lambda: save_pages(*[{"description": "same", "resolution": (3, 3)}] * 3),
    "predictor": lambda: save_pages({"compression": "lzw", "predictor": True, "tile": (16, 16)}),
    "imagej": save_imagej,
    "imagej without axes": lambda: save_pages({"description": "ImageJ=1.54\nimages=2\n"}, {}),
    "ome": save_ome,
    "pillow": lambda: save_with_pillow("RGBA", dpi=(300, 300)),
    "palette": lambda: save_with_pillow("P", compression="tiff_lzw"),
    "jpeg": lambda: save_with_pillow("YCbCr", compression="jpeg"),
    "fax": lambda: save_with_pillow("1", compression="group4"),
    "gdal": lambda: save_map(nodata=0, compress="lerc", tiled=True),
}


@pytest.mark.parametrize("kind", PLAIN)
def test_a_plain_file_loses_nothing(nxa, kind):
    PLAIN[kind]()
    expected = tifffile.imread("a.tif")
    nxa("convert", "a.tif", "a.tif", "-O", "--compress=gzip", "--strict")
    nxa("run", "x", "a.tif", "-o", "a.tif", "-O", "--strict")
    np.testing.assert_array_equal(tifffile.imread("a.tif"), expected)


def test_one_array_does_not_replace_the_others(nxa):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(STACK[0])
        file.write(STACK[0, :5])
    assert "the values of '0'" in nxa.error("run", "x", "a.tif:1", "-o", "a.tif", "-O")


def test_each_of_several_ome_images_keeps_its_own_pixel_size(nxa):
    with tifffile.TiffWriter("a.tif", ome=True) as file:
        for size in (1, 2):
            file.write(STACK[0], metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    for name, pixels in (("0", 10_000), ("1", 5_000)):
        assert b"OME metadata" in nxa("convert", f"a.tif:{name}", "b.tif", "-O").stderr
        assert pixels_per_cm("b.tif") == (pixels, pixels)


@pytest.mark.parametrize("resolution", [(1, 2), (1, 1), (72, 72)], ids=str)
def test_a_copy_keeps_the_instrument_and_any_resolution_in_centimetres(nxa, resolution):
    tags = [(271, "s", 0, "Zeiss", True), (285, "s", 0, "left", True)]
    save_pages({"extratags": tags, "resolution": resolution, "resolutionunit": "CENTIMETER"})
    nxa("convert", "a.tif", "b.tif", "--strict")
    assert pixels_per_cm("b.tif") == resolution
    with tifffile.TiffFile("b.tif") as file:
        assert [file.pages[0].tags[name].value for name in ("Make", "PageName")] == [
            "Zeiss",
            "left",
        ]


def test_a_palette_that_no_longer_fits_is_reported(nxa):
    save_with_pillow("P")
    assert b"ColorMap" in nxa("run", "cast(f32)", "a.tif", "-o", "b.tif").stderr


# What a pipeline makes false.


@pytest.mark.parametrize("between", FORMATS)
def test_unchanged_metadata_survives_any_format(nxa, between):
    save_ome()
    assert through(nxa, "x", between) == ""
    with tifffile.TiffFile("c.tif") as file:
        assert 'Name="GFP"' in file.ome_metadata


@pytest.mark.parametrize("between", FORMATS)
@pytest.mark.parametrize("pipeline", ["flip(c)", "x[c=[1, 0, 2, 3]]", "x[y=:4]", "max(c)"])
def test_stale_ome_metadata_never_returns_but_the_pixel_size_stays(nxa, pipeline, between):
    save_ome()
    assert "OME metadata" in through(nxa, pipeline, between)
    assert b"DAPI" not in (nxa.folder / "c.tif").read_bytes()
    assert pixels_per_cm("c.tif") == pytest.approx((50_000, 40_000))


@pytest.mark.parametrize("between", FORMATS)
@pytest.mark.parametrize(
    "pipeline",
    ["x[::2, ::2, ::2]", 'mean(z, y, "x", every=2) | cast(f32)', 'transpose | axes(z, y, "x")'],
)
def test_a_stale_pixel_size_never_returns(nxa, pipeline, between):
    save_imagej()
    said = through(nxa, pipeline, between)
    assert "XResolution" in said
    assert "spacing" in said
    with tifffile.TiffFile("c.tif") as file:
        assert "XResolution" not in file.pages[0].tags
        assert not file.imagej_metadata.keys() & {"spacing", "unit"}


@pytest.mark.parametrize("between", FORMATS)
@pytest.mark.parametrize(
    ("pipeline", "resolution", "told"),
    [
        ("x[1:, 2:, ::-1]", (5, 4), {"slices": 3, "unit": "um", "spacing": 2}),
        ("x[::2]", (5, 4), {"slices": 2, "unit": "um", "zunit": "pixel"}),
        ("x[:, ::2]", (1, 1), {"slices": 4, "zunit": "um", "spacing": 2}),
        ("max(z)", (5, 4), {"unit": "um"}),
    ],
)
def test_imagej_keeps_each_unit_with_its_size(nxa, pipeline, resolution, told, between):
    save_imagej()
    through(nxa, pipeline, between)
    with tifffile.TiffFile("c.tif") as file:
        found = file.imagej_metadata
        keys = found.keys() - {"ImageJ", "images", "hyperstack", "mode"}
        assert {key: found[key] for key in keys} == told
        assert file.pages[0].resolution == resolution


def test_imagejs_displayed_range_stays_with_the_values(nxa):
    save_imagej(min=3, max=90)
    nxa("convert", "a.tif", "b.tif", "--strict")
    nxa("run", "x * 2", "a.tif", "-o", "c.tif", "--strict")
    with tifffile.TiffFile("b.tif") as copy, tifffile.TiffFile("c.tif") as changed:
        assert (copy.imagej_metadata["max"], changed.imagej_metadata.get("max")) == (90, None)


@pytest.mark.parametrize("pipeline", ["mean(z)", "x[z=1:2]", "attr(note=new)"])
@pytest.mark.parametrize(("unit", "scale"), [("micron", 1e4), ("\\u00B5m", 1e4), ("nm", 1e7)])
def test_what_imagej_cannot_describe_warns_and_keeps_its_pixel_size(nxa, pipeline, unit, scale):
    save_imagej(unit)
    assert b"ImageJ metadata" in nxa("run", pipeline, "a.tif", "-o", "b.tif").stderr
    assert pixels_per_cm("b.tif") == pytest.approx((5 * scale, 4 * scale))
    assert "ImageJ metadata" in nxa.error("run", pipeline, "a.tif", "-o", "a.tif", "-O")


def test_what_ome_cannot_describe_warns_and_keeps_its_pixel_size(nxa):
    save_ome()
    assert b"OME metadata" in nxa("run", "cast(f32)", "a.tif", "-o", "b.tif").stderr
    assert pixels_per_cm("b.tif") == pytest.approx((50_000, 40_000))


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("between", FORMATS)
@pytest.mark.parametrize(("pipeline", "stays"), [("x + 1", True), ("x[y=1:]", False)])
def test_a_turned_transform_stays_only_with_its_pixels(nxa, pipeline, stays, between):
    turned = Affine(3, 1, 9, 1, -3, 9)
    save_map(turned)
    assert ("ModelTransformationTag" in through(nxa, pipeline, between)) != stays
    with rasterio.open("c.tif") as file:
        assert file.transform == (turned if stays else Affine.identity())


@pytest.mark.parametrize("between", FORMATS)
def test_a_map_of_means_stays_in_its_place(nxa, between):
    save_map()
    through(nxa, 'mean(y, "x", every=2)', between)
    with rasterio.open("c.tif") as file:
        assert file.transform == Affine(20, 0, 100, 0, -20, 500)


@pytest.mark.parametrize("between", FORMATS)
@pytest.mark.parametrize(
    ("pipeline", "names"),
    [("x[y=1:]", tuple("abcd")), ("flip(s)", (None,) * 4), ("x[s=2]", (None,))],
)
def test_the_names_of_bands_stay_only_in_their_order(nxa, pipeline, names, between):
    save_map()
    with rasterio.open("a.tif", "r+") as file:
        file.descriptions = tuple("abcd")
    assert ("bands" in through(nxa, pipeline, between)) == (names[0] is None)
    with rasterio.open("c.tif") as file:
        assert file.descriptions == names


def test_a_sample_that_takes_the_place_of_alpha_is_not_alpha(nxa):
    save_with_pillow("RGBA")
    assert "ExtraSamples" in through(nxa, "flip(s)", "b.h5")
    with tifffile.TiffFile("c.tif") as file:
        assert file.pages[0].extrasamples == (0,)
