"""gzip and zstd around files of other formats."""

import gzip
import io
import json
import struct

import netCDF4
import numpy as np
import pytest
import zstandard

DATA = np.random.default_rng(0).integers(0, 999, (700, 300))
COMPRESSORS = {
    ".gz": lambda content: gzip.compress(content, 1),
    ".zst": zstandard.ZstdCompressor(1, write_checksum=True).compress,
}

each_suffix = pytest.mark.parametrize("suffix", COMPRESSORS)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def netcdf(path, kind):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.createDimension("row", None)
        file.createDimension("column", DATA.shape[1])
        file.createVariable("a", "i8", ("row", "column"))[:] = DATA
    return path.read_bytes()


CONTENTS = {
    "a.npy": lambda path: npy(DATA),
    "a.csv": lambda path: "\n".join(",".join(map(str, row)) for row in DATA.tolist()).encode(),
    "a.raw --dtype=i64 --shape=700,300": lambda path: DATA.tobytes(),
    "a.bin --dtype=i64 --shape=-1,300": lambda path: DATA.tobytes(),
    "a.dat --from=raw --dtype=i64 --shape=700,300": lambda path: DATA.tobytes(),
    "classic.nc": lambda path: netcdf(path, "NETCDF3_64BIT_DATA"),
    "a.nc": lambda path: netcdf(path, "NETCDF4"),
}


@each_suffix
@pytest.mark.parametrize("source", CONTENTS)
def test_what_is_inside_is_read_by_every_command(nxa, source, suffix):
    plain, *flags = source.split()
    content, name = CONTENTS[source](nxa.folder / plain), plain + suffix
    # Three members, of which one is empty.
    parts = [content[:1001], b"", content[1001:]]
    (nxa.folder / name).write_bytes(b"".join(map(COMPRESSORS[suffix], parts)))

    for pipeline, expected in [
        ("transpose", DATA.T),
        ("x[::-2] - min(x)", DATA[::-2] - DATA.min()),
    ]:
        np.testing.assert_array_equal(nxa.array(name, *flags, pipeline=pipeline), expected)
    assert json.loads(nxa.text("info", "--json", name, *flags))["arrays"][0]["shape"] == [700, 300]
    assert json.loads(nxa.text("stats", "--json", name, *flags))["arrays"][0]["max"] == DATA.max()
    assert nxa.text("run", "sum", "--cat", name, name, *flags) == f"{2 * DATA.sum()}\n"
    nxa("show", name, *flags)
    nxa("plot", name, *flags, "-o", "a.png")
    nxa("diff", name, name, *flags)
    nxa("convert", name, "b.nxa", *flags)
    np.testing.assert_array_equal(nxa.array("b.nxa"), DATA)
    if not flags:
        nxa("verify", name)
        assert nxa.text("run", "sum", stdin=(nxa.folder / name).read_bytes()) == f"{DATA.sum()}\n"


@each_suffix
def test_appended_arrays_are_all_found(nxa, suffix):
    (nxa.folder / f"a.npy{suffix}").write_bytes(COMPRESSORS[suffix](npy(np.tile(DATA, 3)) * 2))
    assert [array["name"] for array in nxa.info(f"a.npy{suffix}")["arrays"]] == ["", "1"]
    assert nxa.text("run", "sum", f"a.npy{suffix}:1") == f"{3 * DATA.sum()}\n"
    assert "more arrays follow" in nxa.error("convert", f"a.npy{suffix}", "b.npz")


@each_suffix
def test_a_cut_or_a_flipped_bit_is_damage_even_behind_the_slice(nxa, suffix):
    path = nxa.folder / f"a.npy{suffix}"
    whole = COMPRESSORS[suffix](npy(DATA))
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (-2, -99)]
    for content in [whole[:7], whole[:5000], whole[:-1], whole + b"more", *flipped]:
        path.write_bytes(content)
        assert path.name in nxa.error("run", "x[0, 0]", path)
        nxa("verify", path, status=1)


def test_padding_and_skippable_frames_are_passed_over(nxa):
    skippable = struct.pack("<2I", 0x184D2A50, 4) + b"size"
    for content in (
        gzip.compress(b"1\n2\n") + bytes(500),
        skippable + zstandard.compress(b"1\n2\n"),
    ):
        assert nxa.text("run", "sum", stdin=content) == "3\n"


def test_bytes_that_only_start_alike_are_read_as_they_are(nxa):
    content = gzip.compress(b"1234")
    (nxa.folder / "a.raw").write_bytes(content)
    assert nxa.array("a.raw", "--dtype=u8").tobytes() == content

    header = b'{"a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}'.ljust(0x088B1F)
    (nxa.folder / "a.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + b"\7")
    assert nxa.text("show", "a.safetensors") == "[7]\n"


def test_limits_are_named(nxa):
    assert "twice" in nxa.error("info", "-", stdin=gzip.compress(gzip.compress(npy(DATA[0]))))
    vast_window = b"\x28\xb5\x2f\xfd\0" + bytes([(30 - 10) << 3]) + b"\1\0\0"
    assert "limit of 128" in nxa.error("info", "-", stdin=vast_window)
    assert "suffix" in nxa.error("run", "arange(3)", "-o", "a.npy.gz")
