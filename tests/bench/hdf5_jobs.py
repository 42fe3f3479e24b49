"""The jobs that read, write and list HDF5 files."""

from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from format_jobs import CHUNKS, make_field
from jobs import Array, Job

# As nxa writes with --compress gzip.
FILTERS = {"chunks": CHUNKS, "compression": "gzip", "compression_opts": 4, "shuffle": True}

READING_SCRIPT = "import h5py, numpy\nnumpy.save('out.npy', h5py.File('in.h5')['data'][...])"


def make_gzip(folder: Path, noise: Array) -> Array:
    field = make_field(folder, noise)
    with h5py.File(folder / "in.h5", "w") as file:
        file.create_dataset("data", data=field, **FILTERS)
    return field


def make_small(folder: Path, noise: Array) -> Array:
    corner = noise[:8, :8]
    with h5py.File(folder / "small.h5", "w") as file:
        for name in ("grid/temp", "grid/wind", "time"):
            file.create_dataset(name, data=corner).attrs["units"] = "1"
    return corner


def make_noise(folder: Path, noise: Array) -> Array:
    np.save(folder / "field.npy", noise)
    return noise


def make_smooth(folder: Path, noise: Array) -> Array:
    return make_field(folder, np.zeros_like(noise))


def load_hdf5(path: Path) -> Array:
    with h5py.File(path) as file:
        return np.asarray(file["data"])


def size_of(path: Path) -> str:
    return f"wrote {path.stat().st_size / 2**20:.1f} MiB" if path.exists() else ""


def writing_script(mode: str) -> str:
    return f"""
import h5py, numpy as np
with h5py.File('out.h5', 'w') as file:
    file.create_dataset('data', data=np.load('field.npy', mmap_mode={mode!r}), **{FILTERS})
"""


def writing_job(title: str, prepare: Callable[[Path, Array], Array]) -> Job:
    return Job(
        "x",
        title=title,
        source="field.npy",
        output="out.h5",
        flags=("--compress", "gzip", "--chunks", ",".join(map(str, CHUNKS))),
        prepare=prepare,
        load=load_hdf5,
        expected=lambda x: x,
        peers={"h5py": {"mmap": writing_script("r")}},
        remark=lambda folder: size_of(folder / "out.h5"),
    )


HDF5_JOBS = [
    Job(
        "x",
        title="read HDF5 with gzip",
        source="in.h5",
        prepare=make_gzip,
        expected=lambda x: x,
        peers={"h5py": {"whole": READING_SCRIPT}},
    ),
    writing_job("write HDF5 with gzip", make_field),
    writing_job("write HDF5 with gzip, smooth", make_smooth),
    writing_job("write HDF5 with gzip, noise", make_noise),
    Job(
        "",
        title="list a small HDF5 file",
        report=("info", "small.h5"),
        prepare=make_small,
        expected=lambda x: x,
        peers={},
        programs=(("h5ls", "-r", "small.h5"),),
        floor=("cat", "small.h5"),
    ),
]
