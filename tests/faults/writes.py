"""Every way in which nxa writes a file, and what a folder holds before and after."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

VALUES = np.arange(1.0, 1201.0).reshape(30, 40)
OLD = "arange(7)"

NAMED = ["nxa", "npz", "h5", "safetensors", "zarr"]
SINGLE = ["npy", "raw", "csv", "json"]


@dataclass(frozen=True)
class Write:
    """`command` runs where `setup` has run. Its inputs are ../in.npy, ../in.npz and ../in.h5."""

    label: str
    output: str
    command: str
    setup: tuple[str, ...] = ()

    def __str__(self):
        return f"{self.output}-{self.label}"

    @property
    def adds(self):
        return f"{self.output}:" in self.command

    @property
    def replaces_nothing(self):
        """What is added to a folder gets a name that was free."""
        return self.label.startswith("add") and self.output.endswith(".zarr")

    def prepare(self, nxa) -> Path:
        """Makes the inputs, and the folder to run in."""
        np.save(nxa.folder / "in.npy", VALUES)
        np.savez(nxa.folder / "in.npz", one=VALUES, two=-VALUES[0])
        if "in.h5" in self.command:
            nxa("convert", "in.npz", "in.h5", "--chunks=15,40", "--compress=gzip", "--attr=unit=K")
        folder = nxa.folder / "work"
        folder.mkdir()
        for line in self.setup:
            subprocess.run([nxa.binary, *line.split()], cwd=folder, check=True)
        return folder


def writes_of(suffix):
    out = f"out.{suffix}"
    chunks = "--chunks 15,40" if suffix in ("nxa", "zarr") else ""
    run = f"run x ../in.npy {chunks} -o {out}"
    if suffix in SINGLE:
        yield Write("new", out, run)
        yield Write("replace", out, f"convert ../in.npy {out} -O", (f"run {OLD} -o {out}",))
        return
    old = (f"run {OLD} -o {out}:kept", f"run {OLD} -o {out}:one")
    yield Write("new", out, run)
    yield Write("replace", out, f"convert ../in.npz {out} -O", old)
    yield Write("add", out, f"convert ../in.npz {out}:more", old)
    yield Write("replace-array", out, f"{run}:one -O", old)


SHARDS = "convert ../in.npz out --to safetensors --shard-size"
WRITES = [
    *(write for suffix in NAMED + SINGLE for write in writes_of(suffix)),
    Write("shards-new", "out", f"{SHARDS} 1K"),
    Write("shards-replace", "out", f"{SHARDS} 1K -O", (f"{SHARDS} 1M",)),
    Write("plain", "out.nxa", "run x ../in.npy --compress none -o out.nxa"),
    Write("deflated", "out.npz", "run x ../in.npy --compress gzip -o out.npz"),
    Write("chunks", "out.h5", "run x ../in.npy --compress zstd --chunks 15,40 -o out.h5"),
    Write("sharded", "out.zarr", "run x ../in.npy --chunks 15,20 --shards 30,20 -o out.zarr"),
    Write(
        "add-to-version-2",
        "out.zarr",
        "convert ../in.npz out.zarr:more",
        (f"run {OLD} -o out.zarr:kept --zarr-format 2",),
    ),
    Write("copy", "out.h5", "convert ../in.h5 out.h5"),
]


def contents(folder: Path) -> dict[str, bytes | None]:
    """All below `folder`, hidden files included, with None for a folder."""
    found = {}
    for parent, folders, files in os.walk(folder):
        above = os.path.relpath(parent, folder)
        for name in folders + files:
            content = Path(parent, name).read_bytes() if name in files else None
            found[os.path.normpath(f"{above}/{name}")] = content
    return found


def make(folder: Path, wanted: dict[str, bytes | None]) -> Path:
    """The reverse of contents()."""
    folder.mkdir()
    for name, content in wanted.items():
        if content is None:
            (folder / name).mkdir()
        else:
            (folder / name).write_bytes(content)
    return folder
