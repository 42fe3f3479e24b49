"""The PNG files of `nxa plot`, as an independent reader sees them."""

import numpy as np
import pytest
import xarray as xr
from PIL import Image

MISSING = (255, 40, 90)
CURVE = (31, 100, 170)


def picture(nxa, array, *flags):
    np.save(nxa.folder / "a.npy", array)
    nxa("plot", "a.npy", "-o", "a.png", "-O", *flags)
    return np.asarray(Image.open(nxa.folder / "a.png"))


def inside_frame(pixels):
    """The first framed area."""
    ink = (pixels == (60, 60, 67)).all(-1)
    left, right = np.flatnonzero(ink.sum(0) > 380)[:2]
    top, bottom = np.flatnonzero(ink[:, left:right].all(1))
    return pixels[top + 1 : bottom, left + 1 : right]


def lightness(pixels):
    """CIE L*."""
    levels = pixels / 255
    light = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    return 116 * np.cbrt(light @ [0.2126, 0.7152, 0.0722]) - 16


def test_rgb_keeps_its_pixels(nxa):
    array = np.random.default_rng(0).integers(10, 200, (37, 53, 3), np.uint8)
    assert np.array_equal(picture(nxa, array), array)
    assert np.array_equal(picture(nxa, array / 255), array)
    stretched = picture(nxa, array * 100.0)
    assert (stretched.min(), stretched.max()) == (0, 255)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_picture_is_averaged_the_same_on_any_threads(nxa, order):
    array = np.random.default_rng(0).integers(0, 256, (300, 3072, 3), np.uint8).copy(order)
    pixels = picture(nxa, array, "--threads", 1, "--memory", "200K")
    assert np.abs(pixels - array.reshape(100, 3, 1024, 3, 3).mean((1, 3))).max() <= 0.5
    assert np.array_equal(pixels, picture(nxa, array, "--threads", 5, "--memory", "200K"))


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-8e307, 8e307), (1e9, 1e9 + 1e-3)])
def test_lightness_rises_evenly_with_the_value(nxa, low, high):
    array = np.tile(np.linspace(low, high, 2048), (1000, 1))
    levels = lightness(inside_frame(picture(nxa, array))[0])
    assert levels[-1] - levels[0] > 70
    assert np.abs(levels - np.linspace(levels[0], levels[-1], 1024)).max() < 4


def test_one_nan_among_millions_shows_where_it_is(nxa):
    array = np.zeros((2048, 2048), np.float32)
    array[1500, 600] = np.nan
    pixels = inside_frame(picture(nxa, array)).astype(int)
    assert np.argwhere(np.abs(pixels - pixels[0, 0]).sum(-1) > 100).tolist() == [[750, 300]]
    assert nxa.text("plot", "a.npy").count("?") == 2  # With the legend.


def test_a_line_keeps_one_spike_among_a_million(nxa):
    array = np.zeros(1_000_000)
    array[250_000], array[750_000] = 1, np.inf
    pixels = inside_frame(picture(nxa, array))
    height, width, _ = pixels.shape
    spike = np.flatnonzero((pixels[height // 2] == CURVE).all(-1))
    mark = np.flatnonzero((pixels[-4] == MISSING).all(-1))
    assert (spike.mean(), mark.mean()) == pytest.approx((width / 4, 3 * width / 4), abs=2)


@pytest.mark.parametrize("shape", [(1,), (2,), (1, 1), (1, 70000), (70000, 2), (1, 5000, 3)])
@pytest.mark.parametrize("value", [0, np.nan, 1.7e308, 5e-324])
def test_odd_arrays_still_give_a_picture_that_fits(nxa, shape, value):
    array = np.full(shape, value, float)
    array.flat[0] *= -1
    assert 0 < max(picture(nxa, array).shape) < 1500
    lines = nxa.text("plot", "a.npy").splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80


def test_a_map_has_north_up_however_it_is_stored(nxa):
    lat = ("y", [-30.0, 0, 30], {"units": "degrees_north"})
    values = xr.DataArray(np.arange(9.0).reshape(3, 3), {"y": lat}, ("y", "x"), name="v")
    values.to_netcdf(nxa.folder / "a.nc")
    pictures = []
    for pipeline in ("x", "x[::-1]", "transpose", "bare | x[::-1]"):
        nxa("plot", "a.nc", "-e", pipeline, "-o", "a.png", "-O")
        pictures.append(np.asarray(Image.open(nxa.folder / "a.png")))
    *labelled, bare = pictures
    for pixels in labelled:
        assert np.array_equal(pixels, labelled[0])
        assert np.array_equal(inside_frame(pixels), inside_frame(bare))
        assert len(pixels) > len(bare)  # By its titles.
