"""A reader of nxa files that follows nxa(5), and shares nothing with nxa's own code."""

import io
import itertools
import json
import math
import struct
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import zstandard
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest as checksum

# By code. In NumPy, an element of fewer than 8 bits takes a byte.
DTYPES: list[tuple[Any, int]] = [
    *[(np.float64, 64), (np.float32, 32), (np.float16, 16), (ml_dtypes.bfloat16, 16)],
    *[(ml_dtypes.float8_e4m3fn, 8), (ml_dtypes.float8_e5m2, 8), (ml_dtypes.float4_e2m1fn, 4)],
    *[(np.int64, 64), (np.uint64, 64), (np.int32, 32), (np.uint32, 32)],
    *[(np.int16, 16), (np.uint16, 16), (np.int8, 8), (np.uint8, 8)],
    *[(ml_dtypes.int4, 4), (ml_dtypes.uint4, 4), (np.complex128, 128), (np.complex64, 64)],
    *[(np.bool, 8), (np.bool, 1)],
]

Array = NDArray[Any]
Fields = dict[str, list[bytes]]


@dataclass
class Record:
    tag: str
    number: int
    word_size: int
    lags: list[int]
    body: bytes
    end: int


@dataclass
class Item:
    """An array, or without values a group."""

    attributes: dict[str, Any]
    values: Array | None = None
    axes: list[str] | None = None
    unlimited: list[bool] | None = None
    is_coordinate: bool = False


def require(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(f"the file has a bad {what}")


def integers(value: bytes) -> list[int]:
    return [number for (number,) in struct.iter_unpack("<q", value)]


def record_at(file: bytes, offset: int, tag: str = "") -> Record:
    letters, size, number, word_size, *lags, body_sum, head_sum = struct.unpack_from(
        "<4s4xqq4IQQ", file, offset
    )
    require(checksum(file[offset : offset + 48], offset) == head_sum, "head")
    require(tag in ("", letters.decode()), "tag")
    end = offset + 56 + size
    body = file[offset + 56 : end]
    require(body_sum == (0 if letters == b"DATA" else checksum(body)), "body")
    return Record(letters.decode(), number, word_size, lags, body, end)


def fields_of(body: bytes, known: str) -> Fields:
    fields: Fields = {}
    at = 0
    while at < len(body):
        tag, size = struct.unpack_from("<4sI", body, at)
        require(tag[:1].islower() or tag.decode() in known.split(), "field")
        fields.setdefault(tag.decode(), []).append(body[at + 8 : at + 8 + size])
        at += 8 + size
    return fields


def texts_of(body: bytes) -> list[str]:
    return [text.decode() for text in fields_of(body, "TEXT").get("TEXT", [])]


def elements(data: bytes, fields: Fields, shape: list[int]) -> Array:
    dtype, bits = DTYPES[integers(fields["TYPE"][0])[0]]
    count = math.prod(shape)
    require(len(data) == -(-count * bits // 8), "size")
    codes: Array = np.frombuffer(data, np.uint8)
    if bits < 8:
        codes = (codes[:, None] >> np.arange(0, 8, bits, dtype=np.uint8) & (1 << bits) - 1).ravel()
        require(not codes[count:].any(), "last byte")
        codes = codes[:count]
    return np.asarray(codes.view(dtype).reshape(shape))


def attribute(body: bytes) -> tuple[str, Any]:
    fields = fields_of(body, "NAME TEXT LIST JSON TYPE SHAP DATA")
    name = fields["NAME"][0].decode()
    if "TEXT" in fields:
        return name, fields["TEXT"][0].decode()
    if "LIST" in fields:
        return name, texts_of(fields["LIST"][0])
    if "JSON" in fields:
        return name, json.loads(fields["JSON"][0])
    return name, elements(fields["DATA"][0], fields, integers(fields["SHAP"][0]))


def plain_bytes(file: bytes, offset: int) -> bytes:
    sums = record_at(file, offset, "SUMS")
    data = record_at(file, sums.end, "DATA").body
    require((sums.end + 56) % 64 == 0, "alignment")
    blocks = [data[start : start + sums.number] for start in range(0, len(data), sums.number)]
    expected = b"".join(struct.pack("<Q", checksum(block)) for block in blocks)
    require(sums.body == expected.ljust(len(sums.body), b"\0"), "block")
    return data


def chunk_bytes(chunk: Record) -> bytes:
    if chunk.word_size == 0:
        return chunk.body
    frames = zstandard.ZstdDecompressor().stream_reader(
        io.BytesIO(chunk.body), read_across_frames=True
    )
    planes = np.frombuffer(frames.read(), np.uint8).reshape(chunk.word_size, -1)
    words = planes.T.copy().view(f"<u{chunk.word_size}").ravel()
    lags = list(itertools.takewhile(bool, chunk.lags))
    if lags:
        words = (words >> 1) ^ -(words & 1)
    for lag in lags:
        rows = np.pad(words, (0, -len(words) % lag)).reshape(-1, lag)
        words = rows.cumsum(0, words.dtype).ravel()[: len(words)]
    return words.tobytes()


def stored_elements(file: bytes, fields: Fields, shape: list[int], table: int) -> Array:
    if "GRID" not in fields:
        return elements(plain_bytes(file, table), fields, shape)
    require(fields.get("CODC", [b""])[0] in (b"", struct.pack("<q", 1)), "codec")
    spans = [
        [slice(start, start + step) for start in range(0, extent, step)]
        for extent, step in zip(shape, integers(fields["GRID"][0]), strict=True)
    ]
    offsets = integers(record_at(file, table, "TABL").body)
    result = np.empty(shape, elements(b"", fields, [0]).dtype)
    for number, (box, offset) in enumerate(zip(itertools.product(*spans), offsets, strict=True)):
        chunk = record_at(file, offset, "CHNK")
        require(chunk.number == number, "table")
        result[box] = elements(chunk_bytes(chunk), fields, list(result[box].shape))
    return result


def strings(data: bytes, shape: list[int]) -> Array:
    found = []
    rest = io.BytesIO(data)
    while count := rest.read(4):
        found.append(rest.read(struct.unpack("<I", count)[0]))
    return np.array(found, object).reshape(shape)


def values(file: bytes, fields: Fields, table: int) -> Array:
    shape = integers(fields["SHAP"][0])
    if "STRS" in fields:
        size = integers(fields["STRS"][0])[0]
        return strings(stored_elements(file, fields, [size], table).tobytes(), shape)
    if "VIEW" not in fields:
        return stored_elements(file, fields, shape, table)
    first, *strides = integers(fields["VIEW"][0])
    indices = np.indices(shape, sparse=True)
    positions = np.asarray(first + sum(i * s for i, s in zip(indices, strides, strict=True)))
    stored = stored_elements(file, fields, [positions.max(initial=-1) + 1], table)
    return np.asarray(stored[positions])


def item(file: bytes, tag: str, offset: int, table: int) -> Item:
    fields = fields_of(record_at(file, offset, tag).body, "NAME TYPE SHAP VIEW GRID CODC STRS")
    return Item(
        dict(map(attribute, fields.get("attr", []))),
        values(file, fields, table) if tag == "ARRY" else None,
        texts_of(fields["axes"][0]) if "axes" in fields else None,
        list(map(bool, fields["grow"][0])) if "grow" in fields else None,
        "coor" in fields,
    )


def read(file: bytes) -> dict[str, Item]:
    """The arrays, and the groups that have a record."""
    signature, version, features, length, header_sum = struct.unpack_from("<8sI4xQ8xq16xQ", file)
    require(signature == b"\x89NXA\r\n\x1a\n" and checksum(file[:56]) == header_sum, "header")
    require(version == 1 and features in (0, 1), "version")
    items: dict[str, Item] = {}
    link = record_at(file, (length or len(file)) - 56, "TAIL")
    while link.number != 0:
        link = record_at(file, link.number, "INDX")
        index = fields_of(link.body, "ARRY GRUP")
        for tag in ("ARRY", "GRUP"):
            for entry in index.get(tag, []):
                offset, table, _ = integers(entry[:24])
                if (name := entry[24:].decode()) not in items:
                    items[name] = item(file, tag, offset, table)
    return items
