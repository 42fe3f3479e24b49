"""Usage: seeds.py NXA FOLDER. Writes each fuzz target's first inputs to FOLDER/TARGET/."""

import argparse
import bz2
import collections
import gzip
import hashlib
import io
import json
import lzma
import re
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import gguf_files
import h5py
import hdf5plugin
import netCDF4
import numcodecs
import numpy as np
import safetensors.numpy
import scipy.io
import scipy.sparse
import tifffile
import torch_files
import zarr
import zstandard
from zarr import codecs

ROOT = Path(__file__).resolve().parents[2]
RAMP = np.arange(24, dtype="<i2").reshape(4, 6)
ARRAYS = [RAMP, RAMP.T, RAMP.astype(">f4"), RAMP[0] > 2, np.array(1j), np.zeros((0, 3))]
ATTRIBUTES: dict[str, Any] = {"unit": "K", "range": [0, 1.5], "more": {"names": ["a", "b"]}}

Seeds = Iterator[bytes]


def packed(folder: Path) -> bytes:
    """A folder's files in one input, as targets.cpp takes them apart."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return b"\n====\n".join(
        bytes(path.relative_to(folder)) + b"\n" + path.read_bytes() for path in files
    )


def zipped(folder: Path, method: int) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return file.getvalue()


def with_extremes(text: bytes) -> Seeds:
    """The text, and copies with one integer at a limit, which a fuzzer is slow to spell."""
    yield text
    for number in re.finditer(rb"(?<![\w.])-?\d+(?![\w.])", text):
        for extreme in (0, 2**26, 2**53, 2**63 - 1, -(2**63)):
            yield b"%b%d%b" % (text[: number.start()], extreme, text[number.end() :])


def pipeline_seeds(_nxa: Path, _scratch: Path) -> Seeds:
    """Every quoted pipeline in the operation table, the transcripts and the manual."""
    for table in ROOT.glob("lib/pipeline/table_*.cpp"):
        for text in re.findall(r'\{"((?:[^"\\]|\\.)*\((?:[^"\\]|\\.)*)",', table.read_text()):
            yield from with_extremes(text.replace('\\"', '"').encode())
    for path in [*ROOT.glob("tests/cli/*.txt"), *ROOT.glob("man/*.md")]:
        yield from re.findall(rb"nxa (?:run|explain) '([^']*)'", path.read_bytes())


def numpy_seeds(_nxa: Path, _scratch: Path) -> Seeds:
    records = np.zeros(2, np.dtype([("a", "u1"), ("b", [("c", ">f8", (2,))]), ("d", "U2")], True))
    for number, array in enumerate([*ARRAYS, records, np.zeros(2, "V2"), np.zeros(2, "M8[s]")]):
        file = io.BytesIO()
        for _ in range(1 + number % 2):
            np.lib.format.write_array(file, array, version=(1 + number % 3, 0))
        yield file.getvalue()
    yield gzip.compress(file.getvalue()[:50]) + gzip.compress(file.getvalue()[50:])
    yield zstandard.compress(file.getvalue())
    for save in (np.savez, np.savez_compressed):
        for arrays in ({}, {"a": RAMP}, {"a/b": RAMP[0], "é": records}):
            file = io.BytesIO()
            save(file, **arrays)
            yield file.getvalue()


def safetensors_seeds(nxa: Path, scratch: Path) -> Seeds:
    for array in ARRAYS[:4]:
        tensors = {"a.b": np.ascontiguousarray(array), "c": np.zeros(0, "f2")}
        yield safetensors.numpy.save(tensors, {"format": "pt"})
    for dtype in ("float4_e2m1fn", "int4", "bit"):
        yield output_of(nxa, "run", f"arange(8) % 2 | cast({dtype})", "--to", "safetensors")
    index = {"metadata": {"total_size": 24}, "weight_map": {"a": "model-a", "b": "model-b"}}
    (scratch / "model.safetensors.index.json").write_text(json.dumps(index))
    for name in "ab":
        safetensors.numpy.save_file({name: RAMP[0]}, scratch / f"model-{name}")
    yield packed(scratch)


def zarr_seeds(_nxa: Path, scratch: Path) -> Seeds:
    def sharded(**more: Any) -> Any:
        # Without a checksum, changes to the index count.
        return codecs.ShardingCodec(chunk_shape=(2, 3), index_codecs=[codecs.BytesCodec()], **more)

    inner = codecs.ShardingCodec(chunk_shape=(1, 3), index_codecs=[codecs.BytesCodec()])
    transpose = codecs.TransposeCodec(order=(1, 0))
    scaled = numcodecs.FixedScaleOffset(offset=1, scale=2, dtype="i2", astype="u1")
    raw_lzma = [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_LZMA1, "lc": 3}]
    ways: list[dict[str, Any]] = [
        {"dimension_names": ["y", "x"], "attributes": ATTRIBUTES},
        {"filters": [transpose], "serializer": codecs.BytesCodec(endian="big")},
        {"compressors": [codecs.BloscCodec(), codecs.Crc32cCodec()], "dtype": "c8"},
        {"compressors": [codecs.GzipCodec()], "dtype": "f2", "fill_value": np.nan},
        {"chunks": (2, 3), "shards": (4, 6)},
        {"serializer": sharded(), "compressors": None},
        {"serializer": sharded(index_location="start", codecs=[inner]), "compressors": None},
        {"zarr_format": 2, "order": "F", "attributes": {"_ARRAY_DIMENSIONS": ["y", "x"]}},
        {"zarr_format": 2, "compressors": numcodecs.LZ4(), "filters": [numcodecs.Shuffle(2)]},
        {"zarr_format": 2, "compressors": None, "dtype": "?"},
        {"zarr_format": 2, "compressors": None, "filters": [scaled, numcodecs.Delta("u1", "i2")]},
        {"zarr_format": 2, "compressors": numcodecs.LZMA(lzma.FORMAT_RAW, filters=raw_lzma)},
        {"filters": [{"name": "numcodecs.delta", "configuration": {"dtype": "i2"}}]},
    ]
    for number, way in enumerate(ways):
        folder = scratch / str(number)
        if number % 7 == 0:
            zarr.create_group(folder, zarr_format=way.get("zarr_format", 3))
        settings = {"shape": (5, 6), "chunks": (4, 6), "dtype": "i2"} | way
        array = zarr.create_array(folder, name="a" if number % 7 == 0 else None, **settings)
        array[:2] = RAMP[:2].astype(array.dtype)
        yield from with_extremes(re.sub(rb"\n +", b"", packed(folder)))
        yield zipped(folder, zipfile.ZIP_DEFLATED if number % 2 else zipfile.ZIP_STORED)


def netcdf3_seeds(_nxa: Path, scratch: Path) -> Seeds:
    kinds: list[Any] = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
    for kind in kinds:
        for with_records in range(3):
            with netCDF4.Dataset(scratch / "a.nc", "w", format=kind) as file:
                file.setncatts({"title": "notes", "range": [0, 1.5]})
                file.createDimension("t", None)
                file.createDimension("x", 3)
                for number, dtype in enumerate(["i2", "S1", "f8"]):
                    axes = ("t", "x") if number < with_records else ("x", "x")
                    variable = file.createVariable(f"v{number}", dtype, axes)
                    variable[:] = RAMP[:3, :3].astype(dtype)
                    variable.units = "K"
            yield (scratch / "a.nc").read_bytes()


def chunk_seeds(_nxa: Path, scratch: Path) -> Seeds:
    """The letters are those of fuzz_chunk in targets.cpp."""
    values = np.arange(203, dtype="<i2") // 16
    filters: list[tuple[bytes, Any]] = [
        (b"a", hdf5plugin.Bitshuffle(cname="none")),
        (b"b", hdf5plugin.Bitshuffle(64, cname="lz4")),
        (b"c", hdf5plugin.Bitshuffle(64, cname="zstd")),
        *((b"d", hdf5plugin.Blosc(name)) for name in ("blosclz", "lz4", "snappy", "zlib", "zstd")),
        (b"f", {"fletcher32": True}),
        (b"h", hdf5plugin.LZ4(128)),
        (b"j", {"compression": "lzf"}),
        (b"k", {"shuffle": True}),
        (b"l", {"compression": "gzip"}),
        (b"m", hdf5plugin.Zstd()),
    ]
    with h5py.File(scratch / "chunks.h5", "w") as file:
        for letter, settings in filters:
            dataset = file.create_dataset(None, data=values, chunks=values.shape, **settings)
            dataset.flush()
            yield letter + b"\2\0" + dataset.id.read_direct_chunk((0,))[1]
    yield b"e\0\0" + b"123456789" + (0xE3069283).to_bytes(4, "little")
    yield b"g\0\0" + gzip.compress(values.tobytes())
    yield b"i\0\0" + numcodecs.LZ4().encode(values)
    yield b"n\0\0" + bz2.compress(values.tobytes())
    for container in (lzma.FORMAT_XZ, lzma.FORMAT_ALONE):
        yield b"o\0\0" + lzma.compress(values.tobytes(), container, preset=0)


def csv_seeds(_nxa: Path, _scratch: Path) -> Seeds:
    tables = [
        "a,b\n1,2\n3,4\n",
        'a,"b ""c""\n"\r\n1.5e3,-inf\r\n,nan\r\n',
        "\ufeff# n\n 1,true\n\n2,NA",
    ]
    for table in [*tables, "name,a,b\nx,1,2.5\ny,,3\n", "18446744073709551615,-0x1f,1+2j\n"]:
        for separator in ",;\t ":
            yield table.replace(",", separator).encode()
    yield tables[0].encode("utf-16")


def tiff_seeds(nxa: Path, _scratch: Path) -> Seeds:
    pages = np.arange(2 * 5 * 6, dtype="u2").reshape(2, 5, 6)
    place = [(33550, 12, 3, (1, 2, 0)), (33922, 12, 6, (0, 0, 0, 5, 7, 0)), (42113, 2, 0, "3")]
    ways: list[tuple[Any, dict[str, Any]]] = [
        (pages, {"byteorder": ">", "bigtiff": True, "metadata": {"axes": "TYX", "unit": "K"}}),
        (pages, {"imagej": True, "truncate": True}),
        (pages, {"ome": True, "metadata": {"axes": "HYX"}}),
        (pages, {"compression": "zlib", "predictor": True, "rowsperstrip": 2, "metadata": None}),
        (pages, {"compression": "lzw", "tile": (16, 16), "planarconfig": "separate"}),
        (pages, {"compression": "packbits", "volumetric": True}),
        (pages.astype("f4"), {"compression": "zstd", "predictor": True, "extratags": place}),
        (pages, {"bitspersample": 12, "planarconfig": "contig"}),
        (pages % 3 == 0, {"rowsperstrip": 3}),
    ]
    for array, options in ways:
        file = io.BytesIO()
        tifffile.imwrite(file, array, photometric="minisblack", **options)
        yield file.getvalue()
    yield output_of(nxa, "run", "arange(3) | axes(day) | attr(step=2)", "--to", "tiff")


def mat_seeds(_nxa: Path, _scratch: Path) -> Seeds:
    plain = {"a": RAMP, "z": RAMP * 1j, "text": "µm", "sparse": scipy.sparse.eye_array(3).tocsc()}
    nested = {"s": {"on": RAMP > 1, "cell": np.array([1, "a"], object), "inner": {"none": []}}}
    ways: list[dict[str, Any]] = [{"format": "4"}, {}, {"do_compression": True}]
    for options in ways:
        for content in [plain] if "format" in options else [plain, nested]:
            file = io.BytesIO()
            scipy.io.savemat(file, content, **options)
            yield file.getvalue()


def nxa_seeds(nxa: Path, scratch: Path) -> Seeds:
    ways = [
        ("arange(12) | reshape(3, 4)", []),
        ("arange(9) % 2 | cast(bit)", []),
        ("arange(35) % 8 | cast(int4) | reshape(5, 7)", ["--chunks", "3,4"]),
        ("arange(600) | cast(f32) | reshape(20, 30)", ["--compress", "zstd", "--chunks", "16,30"]),
        ("arange(300) | cast(i16)", ["--compress", "zstd"]),
    ]
    for number, (pipeline, flags) in enumerate(ways):
        yield output_of(nxa, "run", pipeline, *flags, "--to", "nxa")
        file = scratch / f"{number}.nxa"
        for name in ("a", "group/b"):
            output_of(nxa, "run", pipeline, *flags, "-o", f"{file}:{name}")
            yield file.read_bytes()
    with h5py.File(scratch / "notes.h5", "w") as notes:
        notes["a"] = RAMP
        notes["a"].dims[0].label = "y"
        notes["a"].attrs.update({"unit": "K", "range": [0, 1.5], "names": ["a", "b"]})
        notes.attrs["title"] = "notes"
    yield output_of(nxa, "convert", scratch / "notes.h5", "-", "--to", "nxa")
    yield from (path.read_bytes() for path in ROOT.glob("tests/interop/version1/*.nxa"))


def gguf_seeds(_: Path, scratch: Path) -> Seeds:
    def metadata(writer: Any) -> None:
        writer.add_array("words", ["a", "bc"])
        writer.add_array("lists", [[1.5], [2.5, 3.5]])
        writer.add_uint16("split.count", 2)
        writer.add_custom_alignment(64)

    for number, (kind, (elements, size)) in enumerate(gguf.GGML_QUANT_SIZES.items()):
        blocks = (kind, np.arange(2 * size).astype("u1").reshape(2, size))
        path = scratch / f"{kind.name}.gguf"
        tensors = {"a": RAMP, "b": blocks if elements > 1 else RAMP[0]}
        gguf_files.write(path, tensors, metadata, endianess=gguf.GGUFEndian(number % 2))
        yield path.read_bytes()
    yield gguf_files.from_fields([(b"a", 0, b"1")] * 2, [(b"w", [2], 0, 0)], bytes(8), version=1)


def torch_seeds(_nxa: Path, _scratch: Path) -> Seeds:
    """Most are of the older form, in which no checksum hides a change from the parser."""
    weight = torch_files.tensor(RAMP)
    parameter = torch_files.Call("torch._utils._rebuild_parameter", (weight, True, {}))
    module = {"_parameters": {"w": parameter}, "_modules": {}, "flat": [weight], "size": 2}
    loop: list[Any] = [weight]
    loop.append(loop)
    values = [
        weight,
        collections.OrderedDict(a=weight, b={0: torch_files.tensor(RAMP.astype("u2"))}),
        torch_files.Call("models.Net", state=module),
        [*ARRAYS, np.array(["é"]), np.float32(1), np.str_("a"), b"\xff", bytearray(b"a")],
        {"loop": loop, (1, 2): {2**70, 1j}, "args": argparse.Namespace(**ATTRIBUTES)},
    ]
    for value in values:
        yield from (torch_files.as_legacy(value, protocol) for protocol in (1, 2, 5))
        yield torch_files.as_zip(value)


def output_of(*command: str | Path) -> bytes:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def main(nxa: Path, folder: Path) -> None:
    warnings.simplefilter("ignore")
    makers = {
        "chunk": chunk_seeds,
        "csv": csv_seeds,
        "gguf": gguf_seeds,
        "mat": mat_seeds,
        "netcdf3": netcdf3_seeds,
        "numpy": numpy_seeds,
        "nxa": nxa_seeds,
        "pipeline": pipeline_seeds,
        "safetensors": safetensors_seeds,
        "tiff": tiff_seeds,
        "torch": torch_seeds,
        "zarr": zarr_seeds,
    }
    for target, make in makers.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            for seed in make(nxa, Path(scratch)):
                (folder / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
