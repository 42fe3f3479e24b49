"""TIFF and MATLAB files of gigabytes, which are sparse: a slice reads only itself."""

import io
import os
import re
import struct
import subprocess

import numpy as np
import pytest
import scipy.io
import tifffile
from small_files import MIB, capped, sparse

SIDE = 2048
MARK = np.arange(1, 9, dtype="u2")


def tiff_stack(pages, **options):
    def save(path):
        stack = tifffile.memmap(path, shape=(pages, SIDE, SIDE), dtype="u2", **options)
        stack[-1, -1, -8:] = MARK
        stack.flush()

    return save


def tiff_tiles(path):
    tifffile.imwrite(path, shape=(256, SIDE, SIDE), dtype="u2", tile=(256, 256))
    with tifffile.TiffFile(path) as file:
        page = file.pages[-1]
        end = page.dataoffsets[-1] + page.databytecounts[-1]
    with path.open("r+b") as file:
        file.seek(end - MARK.nbytes)
        file.write(MARK.tobytes())


def mat4(path):
    head = struct.pack("<5I", 40, 2**15, 2**15, 0, 2) + b"a\0"
    sparse(path, head, len(head) + 2**31 - MARK.nbytes, MARK.tobytes())


def mat5(path):
    """Its doubles are stored as uint16."""
    scipy.io.savemat(header := io.BytesIO(), {})
    matrix = struct.pack("<10I", 6, 8, 6, 0, 5, 8, 2**15, 2**15, 0x10001, ord("a"))
    matrix += struct.pack("<II", 4, 2**31)
    head = header.getvalue() + struct.pack("<II", 14, len(matrix) + 2**31) + matrix
    sparse(path, head, len(head) + 2**31 - MARK.nbytes, MARK.tobytes())


SAVERS = {
    "pages.tif": tiff_stack(256, metadata=None),
    "big.tif": tiff_stack(600, bigtiff=True, byteorder=">"),
    "imagej.tif": tiff_stack(600, imagej=True, truncate=True, metadata={"axes": "ZYX"}),
    "tiles.tif": tiff_tiles,
    "4.mat": mat4,
    "5.mat": mat5,
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_slice_reads_only_itself(nxa, unsanitized, name):
    SAVERS[name](nxa.folder / name)
    assert (nxa.folder / name).stat().st_size > 2**31
    box = "x[-1, -1, -8:]" if name.endswith(".tif") else "x[-1, -8:]"
    # A shell counts the reads of its children as its own.
    command = ["sh", "-c", '"$@" && cat /proc/$$/io', "sh", nxa.binary, "run", box, name]
    counts = subprocess.check_output([*command, "-o", "a.npy"], cwd=nxa.folder, text=True)
    assert np.load(nxa.folder / "a.npy").tolist() == MARK.tolist()
    assert int(re.search(r"rchar: (\d+)", counts)[1]) < MIB
    (nxa.folder / name).unlink()


@pytest.mark.parametrize("in_struct", [False, True])
def test_a_compressed_matrix_is_not_held_in_memory(nxa, unsanitized, in_struct):
    ones = np.ones((4000, 3000))
    content = {"s": {"a": ones}} if in_struct else {"a": ones}
    scipy.io.savemat(nxa.folder / "a.mat", content, do_compression=True)
    said = capped(nxa, "run", "sum", "a.mat", "--memory=8M", status=0, mebibytes=48, seconds=20)
    assert said == "12000000.0\n"


@pytest.mark.skipif(not os.environ.get("NXA_HEAVY_TESTS"), reason="it takes long")
def test_past_4_gib_it_is_written_as_bigtiff(nxa):
    SAVERS["imagej.tif"](nxa.folder / "a.tif")
    nxa("convert", "a.tif", "b.tif")
    with tifffile.TiffFile(nxa.folder / "b.tif") as file:
        assert (file.is_bigtiff, file.series[0].shape) == (True, (600, SIDE, SIDE))
        assert file.pages[-1].asarray()[-1, -8:].tolist() == MARK.tolist()
    (nxa.folder / "b.tif").unlink()
