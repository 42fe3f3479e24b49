"""numcodecs' filters, bzip2 and LZMA give the bits that zarr-python does."""

import bz2
import json
import lzma

import numcodecs
import numpy as np
import pytest
import zarr

pytestmark = pytest.mark.filterwarnings("ignore")

DATA = np.random.default_rng(0).normal(60, 15, (23, 31))
RAW_LZMA = [{"id": lzma.FILTER_DELTA, "dist": 4}, {"id": lzma.FILTER_LZMA2, "preset": 1}]
OLD_LZMA = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA1, "lc": 1, "lp": 2, "pb": 0}]


def scaled(dtype, astype, scale=7.3, offset=-1.1):
    return "fixedscaleoffset", {"scale": scale, "offset": offset, "dtype": dtype, "astype": astype}


def delta(dtype, astype=None):
    return "delta", {"dtype": dtype} | ({"astype": astype} if astype else {})


def astype(decoded, encoded):
    return "astype", {"decode_dtype": decoded, "encode_dtype": encoded}


FILTERS = [
    *((code, [delta(code)]) for code in ("u1", "int16", "<i4", "u8", "f4", "f8")),
    *((code, [delta(code, narrow)]) for code, narrow in [("i8", "i1"), ("u2", "i1"), ("i2", "i8")]),
    *((code, [delta(code, other)]) for code, other in [("f8", "f4"), ("f4", "f8"), ("f4", "i4")]),
    *((code, [scaled(code, "u2")]) for code in ("f2", "f4", "f8", "i4")),
    ("f8", [scaled("f8", "f4")]),
    ("f4", [scaled("f4", "i1", scale=1, offset=50)]),
    ("f4", [("quantize", {"digits": 1, "dtype": "f4"})]),
    *((code, [astype(code, other)]) for code, other in [("f8", "f2"), ("i2", "f8"), ("c16", "c8")]),
    ("f8", [scaled("f8", "i4"), delta("i4", "i2")]),
]
V2_FILTERS = [
    (">i4", [delta(">i4", "<i2")]),
    ("<f4", [scaled("<f4", ">u2")]),
    ("f4", [delta("i4")]),  # It sees only the bits.
    ("f8", [("quantize", {"digits": 2, "dtype": "f8", "astype": "f4"})]),
    ("i4", [delta("i4", "i2"), ("shuffle", {"elementsize": 2}), ("zlib", {}), ("fletcher32", {})]),
]
COMPRESSORS = [
    ("bz2", {}),
    ("lzma", {}),
    ("lzma", {"format": lzma.FORMAT_ALONE, "preset": 1}),
    *(("lzma", {"format": lzma.FORMAT_RAW, "filters": raw}) for raw in (RAW_LZMA, OLD_LZMA)),
]


def codec(version, name, settings):
    if version == 2:
        return numcodecs.get_codec({"id": name, **settings})
    return {"name": f"numcodecs.{name}", "configuration": settings}


def assert_reads(nxa, version, dtype, **settings):
    array = zarr.create_array(
        nxa.folder / "a",
        shape=DATA.shape,
        chunks=(10, 24),
        dtype=dtype,
        fill_value=3,
        zarr_format=version,
        overwrite=True,
        **settings,
    )
    array[:15] = DATA[:15].astype(dtype)
    expected = array[...]
    assert nxa.array("a").tobytes() == expected.astype(expected.dtype.newbyteorder("=")).tobytes()


@pytest.mark.parametrize(
    ("version", "dtype", "filters"),
    [(2, *case) for case in FILTERS + V2_FILTERS] + [(3, *case) for case in FILTERS],
    ids=str,
)
def test_filters(nxa, version, dtype, filters):
    filters = [codec(version, *each) for each in filters]
    assert_reads(nxa, version, dtype, filters=filters)


@pytest.mark.parametrize(("version", "settings"), [(2, {"order": "F"}), (3, {"shards": (20, 24)})])
def test_differences_follow_the_stored_order(nxa, version, settings):
    filters = [codec(version, *delta("i2", "i8"))]
    assert_reads(nxa, version, "i2", filters=filters, compressors=None, **settings)


def test_the_byte_order_of_version_3_is_that_of_the_filtered_numbers(nxa):
    serializer = zarr.codecs.BytesCodec(endian="big")
    filters = [codec(3, *scaled("f8", "u2", scale=4, offset=1))]
    values = np.array([1.25, 300])
    # zarr-python writes this as the specification says, but reads it back with its bytes swapped.
    zarr.create_array(nxa.folder / "a", data=values, filters=filters, serializer=serializer)
    np.testing.assert_array_equal(nxa.array("a"), values)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("compressor", COMPRESSORS, ids=str)
def test_compressors_and_their_damage(nxa, version, compressor):
    assert_reads(nxa, version, "f4", compressors=codec(version, *compressor))
    chunk = nxa.folder / ("a/0.0" if version == 2 else "a/c/0/0")
    whole = chunk.read_bytes()
    too_long = codec(2, *compressor).encode(bytes(961))
    for content in (b"", whole[:-9], whole[:20] + bytes(20) + whole[40:], too_long):
        chunk.write_bytes(content)
        assert b"the chunk is damaged" in nxa("verify", "a", status=1).stdout


def test_bzip2_may_shrink_a_chunk_further_than_zstd_can(nxa):
    count = 4 << 20
    array = zarr.create_array(
        nxa.folder / "a", shape=(count,), chunks=(count,), dtype="u1", zarr_format=2
    )
    metadata = json.loads(array.store.root.joinpath(".zarray").read_text())
    (nxa.folder / "a/.zarray").write_text(json.dumps(metadata | {"compressor": {"id": "bz2"}}))
    (nxa.folder / "a/0").write_bytes(bz2.compress(b"\1" * (count - 1)) + bz2.compress(b"\2"))
    assert nxa.text("run", "sum", "a") == f"{count + 1}\n"
