"""The jobs that read and write other formats than npy."""

import shutil
from pathlib import Path

import huggingface_hub
import netCDF4
import numpy as np
import safetensors.numpy
import zarr
from jobs import Array, Job
from zarr.codecs import ZstdCodec

CHUNKS = (512, 512)
SHARDS = (4096, 4096)
CHECKPOINT = "distilbert/distilgpt2"


def make_field(folder: Path, noise: Array) -> Array:
    """Like measurements, which compress: smooth, with some noise, and to two decimals."""
    rows, columns = (np.arange(extent, dtype=np.float32) for extent in noise.shape)
    field: Array = np.round(
        280 + 20 * np.outer(np.sin(rows / 300), np.cos(columns / 500)) + noise, 2
    )
    np.save(folder / "field.npy", field)
    return field


def make_zarr(folder: Path, noise: Array) -> Array:
    field = make_field(folder, noise)
    zarr.create_array(folder / "in.zarr", data=field, chunks=CHUNKS, compressors=ZstdCodec())
    return field


def zarr_reading_script(body: str) -> str:
    return f"import numpy as np, zarr\nz = zarr.open_array('in.zarr')\n{body}"


def zarr_writing_script(mode: str | None, shards: tuple[int, int] | None = None) -> str:
    """With nxa's level and checksum."""
    return f"""
import numpy as np, zarr
x = np.load('field.npy', mmap_mode={mode!r})
codec = zarr.codecs.ZstdCodec(level=1, checksum=True)
storage = dict(chunks={CHUNKS}, shards={shards}, compressors=codec)
z = zarr.create_array('out.zarr', shape=x.shape, dtype=x.dtype, **storage)
z[...] = x
"""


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
        title="read Zarr with zstd",
        source="in.zarr",
        prepare=make_zarr,
        expected=lambda x: x,
        peers={
            "zarr-python": {
                "whole": zarr_reading_script("np.save('out.npy', z[...])"),
                "rows": zarr_reading_script("""
with open('out.npy', 'wb') as file:
    header = {'descr': z.dtype.str, 'fortran_order': False, 'shape': z.shape}
    np.lib.format.write_array_header_1_0(file, header)
    for start in range(0, z.shape[0], z.chunks[0]):
        z[start : start + z.chunks[0]].tofile(file)
"""),
            }
        },
    ),
    Job(
        "x",
        title="write Zarr with zstd",
        source="field.npy",
        output="out.zarr",
        flags=("--chunks", ",".join(map(str, CHUNKS))),
        prepare=make_field,
        load=lambda path: np.asarray(zarr.open_array(path)[...]),
        expected=lambda x: x,
        peers={
            "zarr-python": {"load": zarr_writing_script(None), "mmap": zarr_writing_script("r")}
        },
    ),
    Job(
        "x",
        title="write Zarr in shards",
        source="field.npy",
        output="out.zarr",
        flags=("--chunks", ",".join(map(str, CHUNKS)), "--shards", ",".join(map(str, SHARDS))),
        prepare=make_field,
        load=lambda path: np.asarray(zarr.open_array(path)[...]),
        expected=lambda x: x,
        peers={"zarr-python": {"mmap": zarr_writing_script("r", SHARDS)}},
    ),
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
