"""The Zarr format against zarr-python."""

import base64
import json
import os
import struct

import numcodecs
import numpy as np
import pytest
import zarr
from zarr import codecs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

CODES = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
DATA = np.random.default_rng(0).integers(0, 999, (9, 14, 11)).astype("f4")
CHUNKS = (4, 6, 5)
TURN = codecs.TransposeCodec(order=(2, 0, 1))


def named(name, **configuration):
    return {"name": name, "configuration": configuration}


def sharded(chunk, inner=None, **settings):
    inner = inner or [codecs.BytesCodec(), codecs.ZstdCodec()]
    return codecs.ShardingCodec(chunk_shape=chunk, codecs=inner, **settings)


V2 = {
    "raw": {"compressors": None},
    "zstd": {},
    "zlib": {"compressors": numcodecs.Zlib(), "order": "F"},
    "gzip": {"compressors": numcodecs.GZip(), "dtype": ">f4"},
    "lz4": {"compressors": numcodecs.LZ4()},
    "blosc": {"compressors": numcodecs.Blosc("lz4", shuffle=2)},
    "filters": {"filters": [numcodecs.Shuffle(4), numcodecs.Fletcher32()]},
    "nested": {"chunk_key_encoding": {"name": "v2", "separator": "/"}},
}
V3 = {
    "raw": {"compressors": None, "serializer": codecs.BytesCodec(endian="big")},
    "zstd": {"compressors": codecs.ZstdCodec(checksum=True)},
    "gzip": {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
    "twice": {"compressors": [codecs.Crc32cCodec(), codecs.BloscCodec(), codecs.ZstdCodec()]},
    "numcodecs": {"compressors": [named("numcodecs.lz4"), named("numcodecs.zlib", level=1)]},
    "transposes": {"filters": [TURN, codecs.TransposeCodec(order=(0, 2, 1))]},
    "dots": {"chunk_key_encoding": {"name": "default", "separator": "."}},
    "v2 keys": {"chunk_key_encoding": {"name": "v2", "separator": "."}},
    "shards": {"shards": (8, 12, 5), "filters": [TURN]},
    "index first": {"serializer": sharded((2, 2, 5), index_location="start"), "compressors": None},
    "compressed shards": {"serializer": sharded((2, 3, 1))},
    "turned shards": {"filters": [TURN], "serializer": sharded((1, 2, 1)), "compressors": None},
    "nested shards": {"serializer": sharded((2, 6, 5), [sharded((1, 3, 5))]), "compressors": None},
}


def write_array(folder, chunk=None, **metadata):
    """By hand, for what zarr-python does not write."""
    (folder / "c").mkdir(parents=True, exist_ok=True)
    plain = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [3],
        "data_type": "uint8",
        "chunk_grid": named("regular", chunk_shape=[3]),
        "chunk_key_encoding": {"name": "default"},
        "fill_value": 0,
        "codecs": ["bytes"],
    }
    (folder / "zarr.json").write_text(json.dumps(plain | metadata))
    if chunk is not None:
        (folder / "c" / "0").write_bytes(chunk)


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("version", "settings"),
    [pytest.param(2, V2[name], id=f"v2 {name}") for name in V2]
    + [pytest.param(3, V3[name], id=f"v3 {name}") for name in V3],
)
def test_every_codec_is_read_with_absent_chunks_filled(nxa, version, settings):
    settings = {"dtype": "f4", "chunks": CHUNKS, "fill_value": -1.5} | settings
    array = zarr.create_array(nxa.folder / "a", shape=DATA.shape, zarr_format=version, **settings)
    expected = np.full_like(DATA, -1.5)
    array[2:, 6:] = expected[2:, 6:] = DATA[2:, 6:]
    np.testing.assert_array_equal(nxa.array("a"), expected, strict=True)
    np.testing.assert_array_equal(nxa.array("a", pipeline="x[::-2, 3:, 7]"), expected[::-2, 3:, 7])


def random_shards(random, chunk, depth):
    """Codecs for `chunk`: shards within shards, each perhaps transposed and compressed."""
    order = random.permutation(len(chunk)).tolist()
    before = [codecs.TransposeCodec(order=order)] if random.random() < 0.5 else []
    after = [codecs.ZstdCodec()] if random.random() < 0.5 else []
    if depth == 0:
        return [*before, codecs.BytesCodec(), *after]
    stored = [chunk[axis] for axis in order] if before else chunk
    inner = [extent // int(random.choice([1, 2])) for extent in stored]
    return [*before, sharded(inner, random_shards(random, inner, depth - 1)), *after]


@pytest.mark.parametrize("seed", range(12))
def test_shards_that_are_decoded_whole_are_read_in_any_part(nxa, seed):
    random = np.random.default_rng(seed)
    # zarr-python checks the inner chunks against a shard that is not transposed, so this is a cube.
    shard = [8, 8, 8]
    shape = random.integers(1, 14, 3).tolist()
    chain = random_shards(random, shard, depth=1 + seed % 3)
    array = zarr.create(
        shape, store=nxa.folder / "a", chunks=shard, dtype="u2", fill_value=9, codecs=chain
    )
    expected = np.full(shape, 9, "u2")
    written = tuple(slice(int(random.integers(extent)), None) for extent in shape)
    expected[written] = random.integers(999, size=expected[written].shape)
    array[...] = expected
    np.testing.assert_array_equal(nxa.array("a"), expected, strict=True)
    np.testing.assert_array_equal(
        nxa.array("a", pipeline="x[::-3, -1, ::2]"), expected[::-3, -1, ::2]
    )


@pytest.mark.parametrize("version", [2, 3])
def test_every_dtype_goes_both_ways(nxa, version):
    root = zarr.create_group(nxa.folder / "in.zarr", zarr_format=version)
    fills = {"b": True, "i": -7, "u": 200, "f": -np.inf, "c": complex(np.nan, 2)}
    for code in CODES:
        fill = 2**64 - 1 if code == "u8" else fills[code[0]]
        array = root.create_array(code, shape=(5, 7), chunks=(2, 4), dtype=code, fill_value=fill)
        array[:2] = DATA[0, :2, :7].astype("i2").astype(code)
    root.create_array("scalar", data=np.array(2.5))
    root.create_array("empty", shape=(0, 3), dtype="f4")
    for codec in ("zstd", "gzip:6", "none"):
        nxa("convert", "in.zarr", "out.zarr", "-O", "--strict", "--compress", codec)
        copy = zarr.open_group(nxa.folder / "out.zarr", mode="r")
        assert sorted(copy) == sorted(root)
        for name, array in root.arrays():
            np.testing.assert_array_equal(copy[name][...], array[...], strict=True)


@pytest.mark.parametrize("version", [2, 3])
def test_groups_and_attributes_are_kept(nxa, version):
    attributes = {"title": "é", "n": 2**63, "nested": {"a": [1, None]}, "grid": [[0.5, 1.5]]}
    root = zarr.create_group(nxa.folder / "in.zarr", zarr_format=version, attributes=attributes)
    root.create_group("a/empty").attrs["limit"] = np.inf  # Python writes what JSON lacks.
    root.create_array("a/x", data=DATA, chunks=CHUNKS).attrs["units"] = 'not "NaN"'
    root.create_array("dates", shape=(2,), dtype="M8[s]")
    report = nxa.info("in.zarr")
    assert (report["attributes"], report["arrays"][0]["chunks"]) == (attributes, list(CHUNKS))
    chunks = [path for path in (nxa.folder / "in.zarr/a/x").rglob("[0-9]*") if path.is_file()]
    assert report["arrays"][0]["stored_bytes"] == sum(path.stat().st_size for path in chunks)
    assert "dates and times" in nxa.error("show", "in.zarr:dates")

    assert "dates" in nxa.error("convert", "in.zarr", "out.zarr")
    assert b"dates" in nxa("convert", "in.zarr", "out.zarr", "--allow-loss").stderr
    copy = zarr.open_group(nxa.folder / "out.zarr", mode="r")
    assert dict(copy.attrs) == attributes
    assert dict(copy["a/empty"].attrs) == {"limit": "Infinity"}
    assert dict(copy["a/x"].attrs) == {"units": 'not "NaN"'}


def test_without_a_name_it_is_a_bare_array_whose_zero_chunks_are_absent(nxa):
    nxa("run", "arange(6) > 3", "-o", "a.zarr/", "--chunks", 2)
    assert zarr.open_array(nxa.folder / "a.zarr")[...].tolist() == [False] * 4 + [True] * 2
    assert os.listdir(nxa.folder / "a.zarr/c") == ["2"]
    assert "its folder" in nxa.error("info", "a.zarr/zarr.json")
    assert "is an array" in nxa.error("run", "arange(3)", "-o", "a.zarr:more", "-O")


def test_xarrays_fill_values_and_dimensions_are_understood(nxa):
    root = zarr.create_group(nxa.folder / "v2.zarr", zarr_format=2)
    root.create_array("t", data=np.array([1, -99], "f4"), fill_value=-99)
    root.create_array("plain", data=np.array([1, 0], "f4"), fill_value=0)
    root["t"].attrs["_ARRAY_DIMENSIONS"] = ["time"]
    nxa("convert", "v2.zarr", "v3.zarr")
    copy = zarr.open_array(nxa.folder / "v3.zarr/t")
    assert copy.metadata.dimension_names == ("time",)
    assert dict(copy.attrs) == {"_FillValue": base64.b64encode(struct.pack("<d", -99)).decode()}
    for store in ("v2.zarr", "v3.zarr"):
        np.testing.assert_array_equal(nxa.array(f"{store}:t", "--unpack"), [1, np.nan])
        np.testing.assert_array_equal(nxa.array(f"{store}:plain", "--unpack"), [1, 0])


@pytest.mark.parametrize(
    ("metadata", "chunk", "expected"),
    [
        ({"data_type": "bfloat16", "fill_value": "0x3fc0"}, None, [1.5] * 3),
        ({"data_type": "float8_e4m3fn", "fill_value": -2}, None, [-2] * 3),
        ({"data_type": "int4"}, b"\xf1\x0f\x27", [1, -1, 7]),
        ({"data_type": "uint4", "codecs": ["packbits"]}, b"\x21\x0f", [1, 2, 15]),
        (
            {"data_type": "bool", "codecs": [named("packbits", padding_encoding="first_byte")]},
            b"\5\6",
            [0, 1, 1],
        ),
        ({"later": {"must_understand": False}}, b"\1\2\3", [1, 2, 3]),
        ({"codecs": ["bytes", named("shuffle", elementsize=2**63 - 1)]}, b"\1\2\3", [1, 2, 3]),
    ],
)
def test_extensions_are_read(nxa, metadata, chunk, expected):
    write_array(nxa.folder / "a", chunk, **metadata)
    assert nxa.array("a", pipeline="cast(float64)").tolist() == expected


@pytest.mark.parametrize(
    ("metadata", "reason"),
    [
        ({"codecs": ["bytes", named("numcodecs.adler32")]}, "adler32"),
        ({"codecs": [named("numcodecs.delta", dtype="M8[s]"), "bytes"]}, "delta"),
        ({"data_type": "float8_e4m3"}, "float8_e4m3"),
        ({"later": 1}, "later"),
        ({"storage_transformers": [named("cipher")]}, "cipher"),
        ({"chunk_grid": named("rectilinear")}, "rectilinear"),
        ({"chunk_grid": named("regular", chunk_shape=[2**40])}, "limit of 8"),
    ],
)
def test_what_nxa_lacks_is_named_and_never_skipped(nxa, metadata, reason):
    write_array(nxa.folder / "a.zarr/x", b"\1\2\3", **metadata)
    assert reason in nxa.info("a.zarr")["unsupported"][0]["reason"]
    assert reason in nxa.error("show", "a.zarr:x")
    assert reason in nxa.error("convert", "a.zarr", "b.zarr")


@pytest.mark.parametrize(
    ("metadata", "chunk"),
    [
        ({}, b"\1\2"),
        ({}, b""),
        ({"fill_value": 256}, None),
        ({"shape": [3, 1]}, None),
        ({"codecs": []}, None),
        ({"chunk_grid": named("regular", chunk_shape=[0])}, None),
        ({"codecs": [named("transpose", order=[1]), "bytes"]}, None),
        ({"chunk_key_encoding": named("default", separator="/../")}, None),
        (
            {
                "codecs": [
                    named(
                        "sharding_indexed",
                        chunk_shape=[3],
                        codecs=["bytes"],
                        index_codecs=["bytes"],
                    )
                ]
            },
            struct.pack("<2Q", 15, 3),
        ),
    ],
)
def test_malformed_arrays_are_damage(nxa, metadata, chunk):
    write_array(nxa.folder / "a.zarr", chunk, **metadata)
    assert "a.zarr" in nxa.error("show", "a.zarr")
    nxa("verify", "a.zarr", status=1)


@pytest.mark.parametrize("kind", ["gzip", "shards", "nxa's"])
def test_a_failed_checksum_is_damage(nxa, kind):
    path = nxa.folder / "a.zarr"
    zarr.create_array(path, data=DATA, chunks=CHUNKS, **V3.get(kind, {}))
    if kind not in V3:
        nxa("run", "x", path, "-o", path, "-O")
    nxa("verify", path)
    content = (path / "c/0/0/0").read_bytes()
    (path / "c/0/0/0").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert "c/0/0/0" in nxa.error("show", path)
    nxa("verify", path, status=1)


def test_symlinks_stay_under_the_store_unless_allowed(nxa):
    write_array(nxa.folder / "a.zarr/x")
    (nxa.folder / "a.zarr/loop").symlink_to(".")
    (nxa.folder / "a.zarr/x/c/0").symlink_to(nxa.folder / "outside")
    assert "nothing" in nxa.error("show", "a.zarr", "--allow-external")
    (nxa.folder / "outside").write_bytes(b"\1\2\3")
    assert "--allow-external" in nxa.error("show", "a.zarr")
    assert nxa.text("show", "a.zarr", "--allow-external") == "[1, 2, 3]\n"
    assert "there is no" in nxa.error("show", "a.zarr/x:../x")


@pytest.mark.parametrize("name", ["../out", "a/../../out", "a/./b", "zarr.json", "a/.zarray"])
def test_no_name_leads_out_of_the_store(nxa, name):
    (nxa.folder / "deep").mkdir()
    np.savez(nxa.folder / "in.npz", **{name: DATA})
    before = files_in(nxa.folder)
    nxa.error("convert", "in.npz", "deep/a.zarr")
    nxa.error("run", "arange(3)", "-o", f"deep/a.zarr:{name}")
    assert files_in(nxa.folder) == before


def test_adding_replaces_nothing_but_an_array(nxa):
    nxa("run", "arange(3)", "-o", "a.zarr:g/x")
    zarr.create_group(nxa.folder / "old.zarr", zarr_format=2)
    for folder in ("a.zarr/notes", "photos.zarr"):
        (nxa.folder / folder).mkdir()
        (nxa.folder / folder / "precious").write_text("!")
    (nxa.folder / "a.zarr/link").symlink_to("../old.zarr")
    before = files_in(nxa.folder)
    names = [f"a.zarr:{name}" for name in ("g", "g/x/c", "notes", "link/x")]
    for output in [*names, "photos.zarr", "photos.zarr:x"]:
        nxa.error("run", "arange(3)", "-o", output, "-O")
    assert files_in(nxa.folder) == before


def test_adding_keeps_consolidated_metadata_true(nxa):
    path = nxa.folder / "a.zarr"
    root = zarr.create_group(path, attributes={"gap": np.nan})
    for name in ("g/x", "g/y", "h/x"):
        root.create_array(name, data=DATA, chunks=CHUNKS)
    root["g"].attrs["old"] = 1
    zarr.consolidate_metadata(path)
    more = zarr.create_group(nxa.folder / "more.zarr", attributes={"new": 2})
    for name in ("y", "z"):
        more.create_array(name, data=DATA[0])

    nxa("run", "arange(3)", "-o", "a.zarr:g/x", "-O")
    nxa("run", "arange(4)", "-o", "a.zarr:new/deep/x")
    nxa("convert", "more.zarr", "a.zarr:g", "-O")
    expected = {
        "g/x": range(3),
        "g/y": DATA[0],
        "g/z": DATA[0],
        "h/x": DATA,
        "new/deep/x": range(4),
    }
    for consolidated in (True, False):
        root = zarr.open_group(path, mode="r", use_consolidated=consolidated)
        assert np.isnan(root.attrs["gap"])
        assert dict(root["g"].attrs) == {"old": 1, "new": 2}
        for name, array in expected.items():
            np.testing.assert_array_equal(root[name][...], array)
    assert sorted(os.listdir(path / "g/y/c")) == ["0"]
    inside = ["-o", "a.zarr/h/x", "--to", "zarr", "-O"]
    assert "consolidated" in nxa.error("run", "arange(3)", *inside)


def test_a_symlink_to_a_store_is_followed_and_its_mode_is_kept(nxa):
    nxa("run", "arange(3)", "-o", "real.zarr")
    (nxa.folder / "real.zarr").chmod(0o750)
    (nxa.folder / "link.zarr").symlink_to("real.zarr")
    nxa("run", "x + 1", "link.zarr", "-o", "link.zarr", "-O")
    assert nxa.text("show", "real.zarr") == "[1, 2, 3]\n"
    assert (nxa.folder / "real.zarr").stat().st_mode & 0o777 == 0o750
    assert sorted(os.listdir(nxa.folder)) == ["link.zarr", "real.zarr"]
