"""Writes GGUF files, with the gguf package or field by field."""

import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gguf


def write(
    path: Path,
    tensors: dict[str, Any],
    metadata: Callable[[Any], None] = lambda writer: None,
    **options: Any,
) -> None:
    """A tensor whose type NumPy lacks is a pair of that type and its bits."""
    writer = gguf.GGUFWriter(path, "llama", **options)
    metadata(writer)
    for name, tensor in tensors.items():
        kind, array = tensor if isinstance(tensor, tuple) else (None, tensor)
        writer.add_tensor(name, array, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def string(text: bytes, count: str = "<Q") -> bytes:
    return struct.pack(count, len(text)) + text


def from_fields(
    entries: Sequence[tuple[bytes, int, bytes]] = (),
    tensors: Sequence[tuple[bytes, Sequence[int], int, int]] = (),
    data: bytes = b"",
    version: int = 3,
) -> bytes:
    """An entry is its key, type and value, and a tensor its name, extents, type and offset."""
    count = "<I" if version == 1 else "<Q"
    file = b"GGUF" + struct.pack(f"<I2{count[1]}", version, len(tensors), len(entries))
    for key, code, value in entries:
        file += string(key, count) + struct.pack("<I", code) + value
    for name, extents, code, offset in tensors:
        layout = f"<I{len(extents)}{count[1]}IQ"
        file += string(name, count) + struct.pack(layout, len(extents), *extents, code, offset)
    return file + bytes(-len(file) % 32) + data
