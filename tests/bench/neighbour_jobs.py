"""The neighbours of the main jobs, where a cliff would hide: other widths, shapes and axes."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
from jobs import COPY, READ, Array, Job, from_formed, numpy_script, shaped

Form = Callable[[Array], Array]


def square(dtype: str) -> Form:
    def form(x: Array) -> Array:
        count = x.nbytes // np.dtype(dtype).itemsize
        rows = math.isqrt(count) | 1
        return np.resize(x * 100, (rows, count // rows - 1 | 1)).astype(dtype)

    return form


def power_of_two(x: Array) -> Array:
    columns = 1 << math.isqrt(x.size).bit_length() - 1
    return shaped(x, -1, columns)[: 1 << (x.size // columns).bit_length() - 1]


def rank_four(x: Array) -> Array:
    side = round(x.size**0.25) | 1
    return shaped(x, -1, side + 4, side - 6, side + 2)


FORMS: dict[str, Form] = {
    "matrix": lambda x: x,
    "uint8": square("u1"),
    "float16": square("f2"),
    "float64": square("f8"),
    "complex128": square("c16"),
    "big-endian": square(">f4"),
    "powers of two": power_of_two,
    "[n, 2]": lambda x: shaped(x, -1, 2),
    "[2, n]": lambda x: shaped(x, 2, -1),
    "uint8 [n, h, w, 3]": lambda x: shaped(x.view("u1"), -1, 601, 499, 3),
    "uint8 [n, 3, h, w]": lambda x: shaped(x.view("u1"), -1, 3, 601, 499),
    "rank 4": rank_four,
}


def neighbour(form: str, pipeline: str, expression: str, rtol: float = 0) -> Job:
    """`expression` is the same job in NumPy; one with `rtol` is checked in float64."""

    def expected(x: Array) -> Array:
        result: Array = eval(expression, {"np": np, "x": wide(x)})
        return result.astype(x.dtype if rtol else result.dtype.newbyteorder("="))

    def wide(x: Array) -> Array:
        return x.astype(np.float64) if rtol else x

    reduces = pipeline.split("(")[0] in ("max", "argmax", "std", "sum")
    save = f"y = {expression}\nnp.save('out.npy', np.asarray(y, y.dtype.newbyteorder('='), 'C'))"
    job = Job(
        pipeline,
        title=f"{pipeline} of {form}",
        expected=expected,
        peers={"NumPy": {"mmap": numpy_script(save)}},
        floor=READ if reduces else COPY,
        rtol=rtol,
    )
    return from_formed(job, FORMS[form])


def packed_transpose(dtype: str, bits: int) -> Job:
    """Of a raw file, whose rows do not end at bytes."""
    columns = 20_011

    def prepare(folder: Path, x: Array) -> Array:
        stored = x.view("u1").ravel()[: x.nbytes // columns * columns]
        stored.tofile(folder / "in.raw")
        return np.unpackbits(stored, bitorder="little").reshape(-1, columns, bits)

    return Job(
        "transpose",
        title=f"transpose of packed {dtype}",
        source="in.raw",
        output="out.raw",
        flags=(f"--dtype={dtype}", f"--shape=-1,{columns}"),
        prepare=prepare,
        load=lambda path: np.fromfile(path, "u1"),
        expected=lambda flags: np.packbits(flags.swapaxes(0, 1), bitorder="little"),
        peers={},
    )


def make_slices(folder: Path, x: Array) -> Array:
    cube = shaped(x, -1, 511, 509)
    with h5py.File(folder / "slices.h5", "w") as file:
        file.create_dataset("data", data=cube, chunks=(1, *cube.shape[1:]))
    return cube


def load_hdf5(path: Path) -> Array:
    with h5py.File(path) as file:
        return np.asarray(file["data"])


RECHUNK = Job(
    "x",
    title="rechunk [1, h, w] to [t, 32, 32]",
    source="slices.h5",
    output="out.h5",
    flags=("--chunks=-1,32,32",),
    prepare=make_slices,
    load=load_hdf5,
    expected=lambda x: x,
    peers={
        "h5py": {
            "whole": """
import h5py
x = h5py.File('slices.h5')['data'][...]
h5py.File('out.h5', 'w').create_dataset('data', data=x, chunks=(len(x), 32, 32))
"""
        }
    },
)

NEIGHBOUR_JOBS = [
    *(
        neighbour(form, "transpose", "x.T")
        for form in FORMS
        if form != "matrix" and "h, w" not in form and form != "rank 4"
    ),
    neighbour("uint8", "bitcast(uint4) | transpose", "np.stack([x.T & 15, x.T >> 4])"),
    packed_transpose("uint4", 4),
    packed_transpose("bit", 1),
    neighbour("uint8 [n, h, w, 3]", "permute(0, 3, 1, 2)", "x.transpose(0, 3, 1, 2)"),
    neighbour("uint8 [n, 3, h, w]", "permute(0, 2, 3, 1)", "x.transpose(0, 2, 3, 1)"),
    *(
        neighbour("rank 4", f"permute{axes}", f"x.transpose{axes}")
        for axes in itertools.permutations(range(4))
    ),
    neighbour("matrix", "flip", "np.flip(x)"),
    neighbour("matrix", "x[::2, ::3]", "x[::2, ::3]"),
    neighbour("matrix", "x - x[:, :1] * x[0]", "x - x[:, :1] * x[0]"),
    *(
        neighbour(form, f"{name}({axis})", f"x.{name}({axis})", rtol)
        for form, names in (
            ("matrix", "max argmax std cumsum"),
            ("[n, 2]", "sum"),
            ("[2, n]", "sum"),
        )
        for name in names.split()
        for rtol in [0 if "max" in name else 1e-6]
        for axis in (0, 1)
    ),
    neighbour("matrix", "(x - mean(x, 0)) / std(x, 0) + 4", "(x - x.mean(0)) / x.std(0) + 4", 1e-6),
    RECHUNK,
    replace(RECHUNK, title=f"{RECHUNK.title} in 32M", flags=(*RECHUNK.flags, "--memory=32M")),
]
