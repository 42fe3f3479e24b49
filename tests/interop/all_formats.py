"""The formats that the conformance tests take, on disk and on servers. A format joins with a row of
FORMATS, or of READ_ONLY."""

from collections.abc import Callable
from dataclasses import dataclass

import gguf
import gguf_files
import netCDF4
import pytest
import scipy.io
import torch_files
from npy_arrays import DTYPES, parts


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    lacks: str = ""  # The dtypes that it refuses.
    named: bool = False  # Whether it holds named arrays, and can be added to.
    folder: bool = False
    told: str = ""  # The flags that a reader needs, with {dtype} and {shape}.
    storages: tuple[str, ...] = ()  # Flags that choose other ways to store a rank 3 array.

    def __str__(self):
        return self.name


CHUNKS = "--chunks 3,4,5"

FORMATS = [
    Format(
        "nxa", ".nxa", named=True, storages=(CHUNKS, "--compress none", f"{CHUNKS} --compress none")
    ),
    Format("npy", ".npy"),
    Format("npz", ".npz", named=True, storages=("--compress gzip",)),
    Format("safetensors", ".safetensors", lacks="complex128", named=True),
    Format(
        "zarr",
        ".zarr",
        named=True,
        folder=True,
        storages=(
            *(CHUNKS, f"{CHUNKS} --compress gzip", f"{CHUNKS} --compress none"),
            *(f"{CHUNKS} --shards 6,4,-1", f"{CHUNKS} --zarr-format 2"),
        ),
    ),
    Format(
        "hdf5", ".h5", named=True, storages=(CHUNKS, f"{CHUNKS} --compress gzip", "--compress zstd")
    ),
    Format(
        "tiff",
        ".tif",
        lacks="bfloat16 float8_e4m3fn float8_e5m2 float4_e2m1fn int4 uint4 bit",
        storages=("--compress gzip", "--chunks 1,4,-1 --compress zstd", "--chunks 1,-1,16"),
    ),
    Format("raw", ".raw", told="--from raw --dtype {dtype} --shape {shape}"),
]


@dataclass(frozen=True)
class ReadOnly:
    name: str
    suffix: str
    dtypes: str
    save: Callable  # Writes an array to a path, under the name "a".

    def __str__(self):
        return self.name + self.suffix


def save_gguf(path, array):
    is_bfloat16 = array.dtype.name == "bfloat16"
    tensor = (gguf.GGMLQuantizationType.BF16, array.view("u2")) if is_bfloat16 else array
    gguf_files.write(path, {"a": tensor})


def mat_saver(**options):
    return lambda path, array: scipy.io.savemat(path, {"a": array.T}, **options)


def save_netcdf3(path, array):
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_DATA") as file:
        axes = [file.createDimension(f"d{k}", k and n) for k, n in enumerate(array.shape)]
        file.createVariable("a", array.dtype, axes)[:] = array


def torch_saver(form):
    return lambda path, array: path.write_bytes(form({"a": torch_files.tensor(array)}))


INTEGERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64"
TORCH_DTYPES = " ".join(d for d in DTYPES if d not in ("float4_e2m1fn", "int4", "uint4", "bit"))

MAT_DTYPES = "float64 float32 int64 uint64 int32 uint32 int16 uint16 int8 uint8 complex128 bool"

READ_ONLY = [
    ReadOnly("gguf", ".gguf", "float64 float32 float16 bfloat16 int64 int32 int16 int8", save_gguf),
    ReadOnly("mat", ".mat", MAT_DTYPES, mat_saver()),
    ReadOnly("mat", ".v7.mat", MAT_DTYPES, mat_saver(do_compression=True)),
    ReadOnly("netcdf3", ".cdf", f"float32 float64 {INTEGERS}", save_netcdf3),
    ReadOnly("torch", ".pt", TORCH_DTYPES, torch_saver(torch_files.as_zip)),
    ReadOnly("torch", ".ckpt", TORCH_DTYPES, torch_saver(torch_files.as_legacy)),
]

# Text does not keep every bit, so these have tests of their own.
TEXT_FORMATS = {"csv", "json"}


def each(wanted=lambda form: True):
    return pytest.mark.parametrize("form", [form for form in FORMATS if wanted(form)], ids=str)


each_storage = pytest.mark.parametrize(
    ("form", "storage"),
    [(form, flags) for form in FORMATS for flags in ("", *form.storages)],
    ids=str,
)
each_read_only = pytest.mark.parametrize("form", READ_ONLY, ids=str)


def assert_holds(nxa, form, source, array, dtype=None, pipeline="x", expected=None, stdin=b""):
    dtype = dtype or array.dtype.name
    told = form.told.format(dtype=dtype, shape=",".join(map(str, array.shape))).split()
    got = nxa("run", pipeline, source, *told, "--to", "npy", stdin=stdin).stdout
    expected = array if expected is None else expected
    assert parts(got) == (dtype, expected.shape, expected.tobytes()), (dtype, pipeline)
