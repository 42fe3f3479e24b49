"""The jobs on stacks of 16-bit images in TIFF."""

import math
from pathlib import Path

import numpy as np
import tifffile
import zarr
from jobs import Array, Job

SIDE = 1024
SLICES = [f"slices/{number:04}.tif" for number in range(2000)]


def make_images(noise: Array, side: int) -> Array:
    """Like a microscope's: bright spots on a dark ground, with a camera's noise."""
    count = max(noise.size // side**2, 1)
    wave = np.sin(np.arange(side, dtype=np.float32) / 23)
    spots = 100 + 3000 * np.maximum(np.outer(wave, wave), 0) ** 4
    images: Array = (spots + 16 * np.resize(noise, (count, side, side))).astype("u2")
    return images


def make_stack(folder: Path, noise: Array) -> Array:
    images = make_images(noise, SIDE)
    tifffile.imwrite(
        folder / "in.tif", images, photometric="minisblack", compression="zlib", predictor=True
    )
    return images


def make_slices(folder: Path, noise: Array) -> Array:
    images = make_images(noise, math.isqrt(noise.size // len(SLICES)))[: len(SLICES)]
    (folder / "slices").mkdir(exist_ok=True)
    for name, image in zip(SLICES, images, strict=True):
        tifffile.imwrite(folder / name, image, compression="zlib")
    return images


def reading_script(workers: str) -> str:
    return f"""
import os, numpy as np, tifffile
np.save('out.npy', tifffile.imread('in.tif', maxworkers={workers}))
"""


STACKING_SCRIPT = """
import glob, os, tifffile, zarr
x = tifffile.imread(sorted(glob.glob('slices/*.tif')), ioworkers=os.cpu_count())
codec = zarr.codecs.ZstdCodec(level=1, checksum=True)
zarr.create_array('out.zarr', data=x, chunks=(64, 64, 64), compressors=codec)
"""

IMAGE_JOBS = [
    Job(
        "x",
        title="read a deflated TIFF stack",
        source="in.tif",
        prepare=make_stack,
        expected=lambda x: x,
        floor=("cp", "--reflink=never", "in.tif", "out.npy"),
        peers={
            "tifffile": {"its default": reading_script("None")},
            "tifffile tuned": {"all threads": reading_script("os.cpu_count()")},
        },
    ),
    Job(
        "x",
        title="stack 2,000 TIFF files into Zarr",
        source=SLICES[0],
        output="out.zarr",
        flags=(*SLICES[1:], "--stack", "--chunks", "64,64,64"),
        prepare=make_slices,
        load=lambda path: np.asarray(zarr.open_array(path)[...]),
        expected=lambda x: x,
        floor=("cat", *SLICES),
        peers={"tifffile": {"zarr-python": STACKING_SCRIPT}},
    ),
]
