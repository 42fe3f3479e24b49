"""Arrays of every dtype, and their way into and out of nxa as npy."""

import io

import ml_dtypes
import numpy as np

DTYPES = [
    *["float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn"],
    *["int64", "uint64", "int32", "uint32", "int16", "uint16", "int8", "uint8", "int4", "uint4"],
    *["complex128", "complex64", "bool", "bit"],
]


def random_array(dtype, shape):
    """Any code may come, NaNs with payloads included."""
    kind = np.dtype("bool" if dtype == "bit" else getattr(ml_dtypes, dtype, dtype))
    nibble = dtype in ("int4", "uint4", "float4_e2m1fn")
    codes = 2 if kind == np.bool else 16 if nibble else 256
    size = int(np.prod(shape)) * kind.itemsize
    return np.random.default_rng(size).integers(0, codes, size, np.uint8).view(kind).reshape(shape)


def as_npy(array, dtype=None):

    dtype = dtype or array.dtype.name
    header = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': {array.shape}}}".encode()
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + array.tobytes()


def parts(npy):
    """The dtype's name, the shape and the bytes."""
    array = np.load(io.BytesIO(npy))
    name = "bit" if b"# nxa:bit" in npy[:256] else array.dtype.name.replace("void16", "bfloat16")
    return name, array.shape, array.tobytes()


def write(nxa, output, array, *flags, dtype=None, status=0):
    return nxa("run", "x", "-o", output, *flags, stdin=as_npy(array, dtype), status=status)
