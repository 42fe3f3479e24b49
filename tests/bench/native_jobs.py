"""The jobs for nxa's own format."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
from jobs import Array, Job, load_npy


def make_noisy_field(folder: Path, noise: Array) -> Array:
    """Smooth, with noise in the last three of float32's digits."""
    rows, columns = (np.arange(extent, dtype=np.float32) for extent in noise.shape)
    field: Array = 280 + 20 * np.outer(np.sin(rows / 300), np.cos(columns / 500)) + noise / 50
    np.save(folder / "noisy.npy", field)
    return field


def load_nxa_or_hdf5(path: Path) -> Array:
    if not path.exists():
        with h5py.File(path.with_suffix(".h5")) as file:
            return np.asarray(file["data"])
    copy = path.with_suffix(".npy")
    subprocess.run([os.environ["NXA"], "run", "x", path, "-o", copy], check=True)
    return load_npy(copy)


def h5py_script(chunks: object) -> str:
    return f"""
import h5py, numpy as np
x = np.load('noisy.npy', mmap_mode='r')
with h5py.File('out.h5', 'w') as file:
    file.create_dataset('data', data=x, chunks={chunks}, shuffle=True, compression=4)
"""


NATIVE_JOBS = [
    Job(
        "x",
        title="write nxa with zstd",
        source="noisy.npy",
        output="out.nxa",
        prepare=make_noisy_field,
        load=load_nxa_or_hdf5,
        expected=lambda x: x,
        peers={"h5py": {"gzip 4": h5py_script(True), "gzip 4, 480x480": h5py_script((480, 480))}},
    ),
    Job(
        "x",
        title="pipe from nxa to nxa",
        source="-",
        piped=True,
        expected=lambda x: x,
        peers={},
        floor=("sh", "-c", "cat in.npy | cat > out.npy"),
    ),
]
