"""The jobs that read PyTorch's and llama.cpp's models."""

from pathlib import Path

import gguf
import numpy as np
from format_jobs import all_elements
from jobs import Array, Job

Q4_K = gguf.GGMLQuantizationType.Q4_K


def make_checkpoint(folder: Path, x: Array) -> Array:
    """The matrix as 300 tensors, about as many as a model has."""
    import torch  # It is slow to load, and only this job needs it here.

    parts = enumerate(np.array_split(x, 300))
    torch.save({f"{n:03}.weight": torch.tensor(part) for n, part in parts}, folder / "in.pt")
    return x.ravel()


def make_quantised(folder: Path, x: Array) -> Array:
    """As many elements as the matrix, in 64 tensors. Only their codes are random."""
    elements, size = gguf.GGML_QUANT_SIZES[Q4_K]
    rows = max(x.size // (64 * 16 * elements), 1)
    blocks = np.random.default_rng(0).integers(0, 256, (64, rows, 16, size), np.uint8)
    blocks[..., :4] = np.array([1e-4, 1e-3], "f2").view("u1")
    tensors = blocks.reshape(64, rows, -1)
    writer = gguf.GGUFWriter(folder / "in.gguf", "llama")
    for number, tensor in enumerate(tensors):
        writer.add_tensor(f"{number:02}.weight", tensor, raw_dtype=Q4_K)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    values: Array = gguf.dequantize(tensors, Q4_K)
    return values.ravel()


def torch_script(mapped: bool) -> str:
    return f"""
import torch
from safetensors.torch import save_file
save_file(torch.load('in.pt', mmap={mapped}), 'out.safetensors')
"""


MODEL_JOBS = [
    Job(
        "x",
        title="PyTorch checkpoint to safetensors",
        source="in.pt",
        output="out.safetensors",
        whole_file=True,
        prepare=make_checkpoint,
        load=lambda path: all_elements(path, "f4"),
        expected=lambda x: x,
        floor=("cp", "--reflink=never", "in.pt", "out.pt"),
        peers={"PyTorch": {"load": torch_script(False), "mmap": torch_script(True)}},
        most_mebibytes=64,
    ),
    Job(
        "x",
        title="decode GGUF's Q4_K to safetensors",
        source="in.gguf",
        output="out.safetensors",
        whole_file=True,
        prepare=make_quantised,
        load=lambda path: all_elements(path, "f4"),
        expected=lambda x: x,
        peers={
            "gguf": {
                "dequantize": """
import gguf
from safetensors.numpy import save_file
tensors = gguf.GGUFReader('in.gguf').tensors
save_file({t.name: gguf.dequantize(t.data, t.tensor_type) for t in tensors}, 'out.safetensors')
"""
            }
        },
    ),
]
