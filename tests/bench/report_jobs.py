"""The jobs that print a report: stats and diff."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from jobs import READ, Array, Job, numpy_script

SUMMARY = ("min", "max", "mean", "std")


def figures(*keys: str) -> Callable[[Path], Array]:
    def load(path: Path) -> Array:
        (entry,) = json.loads(path.read_text())["arrays"]
        return np.array([entry[key] for key in keys], np.float64)

    return load


def write_pair(folder: Path, x: Array, change: Callable[[Array], Array]) -> Array:
    """Returns the gaps between the two."""
    y = change(x)
    for name, values in (("a.h5", x), ("b.h5", y)):
        with h5py.File(folder / name, "w") as file:
            file["x"] = values
    gaps: Array = np.abs(y - x)
    return gaps


def diff_job(title: str, change: Callable[[Array], Array], atol: str | None = None) -> Job:
    return Job(
        "",
        title=title,
        report=("diff", "a.h5", "b.h5", "--json", *(["--atol", atol] if atol else [])),
        prepare=partial(write_pair, change=change),
        expected=lambda gaps: np.array([0, gaps.max()], np.float64),
        output="out.json",
        load=figures("mismatches", "max_abs"),
        peers={},
        programs=(("h5diff", *([f"--delta={atol}"] if atol else []), "a.h5", "b.h5"),),
        floor=("cat", "a.h5", "b.h5"),
    )


NUMPY_STATS = f"""
import json
counts = np.isnan(x).sum(), np.isinf(x).sum(), x.size - np.count_nonzero(x)
print(json.dumps({{'arrays': [{{key: float(getattr(x, key)()) for key in {SUMMARY}}}]}}))
"""

REPORT_JOBS = [
    Job(
        "",
        title="stats",
        report=("stats", "in.npy", "--json"),
        expected=lambda x: np.array([x.min(), x.max(), x.mean(dtype="f8"), x.std(dtype="f8")]),
        output="out.json",
        load=figures(*SUMMARY),
        rtol=1e-7,
        peers={"NumPy": {"mmap": numpy_script(NUMPY_STATS)}},
        floor=READ,
    ),
    diff_job("diff of equal files", lambda x: x),
    diff_job("diff within a tolerance", lambda x: np.nextafter(x, np.float32(2)), atol="1e-6"),
]
