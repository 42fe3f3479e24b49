"""Small files that claim much, and runs that get little memory and time."""

import io
import json
import subprocess
from pathlib import Path

import h5py

MIB = 1 << 20


def capped(nxa, *arguments, status=2, mebibytes=64, seconds=2):
    """All that a run says, which gets little memory and CPU time."""
    command = ["prlimit", f"--cpu={seconds}", f"--as={256 * MIB + mebibytes * MIB}"]
    command += ["time", "--quiet", "--format=%M", "--output=peak", nxa.binary, *map(str, arguments)]
    done = subprocess.run(command, cwd=nxa.folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr[:1000]
    assert int((nxa.folder / "peak").read_text()) < mebibytes * 1024
    assert "out of memory" not in done.stderr
    return done.stdout + done.stderr


def sparse(path: Path, head: bytes, size: int = 0, tail: bytes = b""):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(max(size, len(head)))
        file.seek(0, io.SEEK_END)
        file.write(tail)


def store(shape, chunks, **more):
    metadata = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": "uint8",
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default"},
        "fill_value": 7,
        "codecs": [{"name": "bytes"}],
        **more,
    }

    def save(path):
        path.mkdir(parents=True)
        (path / "zarr.json").write_text(json.dumps(metadata))

    return save


def shards(inner, inner_codecs=({"name": "bytes"},)):
    codecs = {"codecs": inner_codecs, "index_codecs": [{"name": "bytes"}]}
    return [{"name": "sharding_indexed", "configuration": {"chunk_shape": inner, **codecs}}]


def dataset(name="a", shape=(1,), **options):
    def save(path):
        with h5py.File(path, "w") as file:
            file.create_dataset(name, shape, "u1", fillvalue=7, **options)

    return save
