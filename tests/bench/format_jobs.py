"""The jobs that read and write other formats than npy."""

import shutil
from pathlib import Path

import huggingface_hub
import netCDF4
import numpy as np
import safetensors.numpy
from jobs import Array, Job

CHUNKS = (512, 512)
CHECKPOINT = "distilbert/distilgpt2"


def make_field(folder: Path, noise: Array) -> Array:
    """Like measurements, which compress: smooth, with some noise, and to two decimals."""
    rows, columns = (np.arange(extent, dtype=np.float32) for extent in noise.shape)
    field: Array = np.round(
        280 + 20 * np.outer(np.sin(rows / 300), np.cos(columns / 500)) + noise, 2
    )
    np.save(folder / "field.npy", field)
    return field


def make_classic_netcdf(folder: Path, x: Array) -> Array:
    """Each row is a record, beside its time."""
    with netCDF4.Dataset(folder / "in.nc", "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.set_fill_off()
        file.createDimension("time", None)
        file.createDimension("cell", x.shape[1])
        time = file.createVariable("time", "f8", ("time",))
        file.createVariable("a", "f4", ("time", "cell"))[:] = x
        time[:] = np.arange(len(x))
    return x


def fetch_checkpoint(folder: Path, _: Array) -> Array:
    path = folder / "in.safetensors"
    shutil.copyfile(huggingface_hub.hf_hub_download(CHECKPOINT, "model.safetensors"), path)
    return all_elements(path, "f4")


def make_small_tensors(folder: Path, x: Array) -> Array:
    """20,000 of about 1.4 KiB, in several shapes."""
    shapes = [(360,), (18, 20), (4, 9, 10), (350,), (19, 19)]
    tensors = {
        f"layers.{n // 10}.part{n % 10}.weight": np.resize(x[n % len(x)], shapes[n % len(shapes)])
        for n in range(20_000)
    }
    safetensors.numpy.save_file(tensors, folder / "in.safetensors")
    return all_elements(folder / "in.safetensors", "f4")


def all_elements(path: Path, dtype: str) -> Array:
    """The tensors end to end, in name order."""
    tensors = dict(safetensors.deserialize(path.read_bytes()))
    return np.concatenate([np.frombuffer(tensors[name]["data"], dtype) for name in sorted(tensors)])


def pytorchs_bfloat16(x: Array) -> Array:
    import torch  # It is slow to load, and only this job needs it here.

    bits: Array = torch.from_numpy(x).bfloat16().view(torch.int16).numpy()
    return bits


FORMAT_JOBS = [
    Job(
        "x",
        title="read classic NetCDF",
        source="in.nc",
        prepare=make_classic_netcdf,
        expected=lambda x: x,
        peers={
            "netCDF4": {
                "whole": """
import netCDF4, numpy as np
file = netCDF4.Dataset('in.nc')
file.set_auto_mask(False)
np.save('out.npy', file['a'][:])
"""
            }
        },
    ),
    Job(
        "cast(bf16)",
        title="distilgpt2 to bfloat16",
        source="in.safetensors",
        output="out.safetensors",
        whole_file=True,
        prepare=fetch_checkpoint,
        load=lambda path: all_elements(path, "i2"),
        expected=pytorchs_bfloat16,
        floor=("cp", "--reflink=never", "in.safetensors", "out.safetensors"),
        peers={
            "PyTorch": {
                "safetensors": """
from safetensors.torch import load_file, save_file
tensors = {name: tensor.bfloat16() for name, tensor in load_file('in.safetensors').items()}
save_file(tensors, 'out.safetensors', {'format': 'pt'})
"""
            }
        },
    ),
    Job(
        "cast(f16)",
        title="20,000 small tensors to float16",
        source="in.safetensors",
        output="out.safetensors",
        whole_file=True,
        prepare=make_small_tensors,
        load=lambda path: all_elements(path, "f2"),
        expected=lambda x: x.astype("f2"),
        floor=("cp", "--reflink=never", "in.safetensors", "out.safetensors"),
        peers={
            "NumPy": {
                "safetensors": """
from safetensors.numpy import load_file, save_file
tensors = {name: tensor.astype('f2') for name, tensor in load_file('in.safetensors').items()}
save_file(tensors, 'out.safetensors')
"""
            }
        },
    ),
]
