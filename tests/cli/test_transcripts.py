"""Replays the transcripts beside this file, and the ```console blocks of the documentation.

`$` starts a bash command, which goes on after a line that ends in a backslash. Its standard output
follows, then its standard error after `!`, then a nonzero exit status after `?`. `#` starts a
comment, and `[...]` stands for any text within a line or, alone, for any number of lines.

Each transcript runs in a fresh folder that holds the samples, and each document in one that has
only the source tree, as nxa/.
A document shows both streams as a terminal would, and its commands fail just if they print an
error. With NXA_UPDATE_TRANSCRIPTS=1, both take what their failing commands printed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

ROOT = Path(__file__).resolve().parents[2]
TRANSCRIPTS = sorted(Path(__file__).parent.glob("*.txt"))
DOCUMENTS = [*ROOT.glob("README.md"), *sorted(ROOT.glob("man/*.md"))]

# A command, then its output up to the blank lines before the next command or comment.
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:\n*(?![$#] ).+\n)*)", re.MULTILINE)
CONSOLE_BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```)", re.MULTILINE | re.DOTALL)


def write_samples(folder):
    ramp = np.arange(12).reshape(3, 4)
    np.save(folder / "ramp.npy", ramp.astype("f4"))
    np.save(folder / "fortran.npy", np.asfortranarray(ramp.astype(">i2")))
    np.save(folder / "opaque.npy", np.array([0x38, 0x40], "u1").view("V1"))
    with h5py.File(folder / "ramp.h5", "w") as file:
        file["group/x"] = ramp
    with h5py.File(folder / "station.h5", "w") as file:
        file.attrs["title"] = "Roof station"
        temp = file.create_dataset(
            "grid/temp", data=ramp.astype("f4") / 2, chunks=(2, 2), compression="gzip"
        )
        temp.attrs["units"] = "K"
        temp.attrs["valid_range"] = np.array([0, 400], "f4")
        file["grid"].attrs["spacing"] = 0.25
        file["packed"] = np.array([10, 20, -1], "i2")
        file["packed"].attrs["scale_factor"] = np.float32(0.1)
        file["sites"] = np.array([b"north", b"south"])


def replay(command, folder, binary, stderr):
    path = [str(binary.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env={**os.environ, "PATH": os.pathsep.join(path), "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        encoding="utf-8",
        timeout=120,
    )


def reconciled(expected, output):
    """`expected` if it describes `output`, else `output`."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "[...]" else ".*".join(map(re.escape, line.split("[...]"))) + "\n"
        for line in expected.splitlines()
    )
    return expected if re.fullmatch(pattern, output) else output


def check(path, written, actual):
    if os.environ.get("NXA_UPDATE_TRANSCRIPTS") == "1":
        path.write_text(actual, "utf-8")
    assert actual == written


@pytest.mark.parametrize("path", TRANSCRIPTS, ids=lambda path: path.name)
def test_transcript(path, binary, tmp_path):
    def replayed(step):
        command, expected = step.groups()
        done = replay(command, tmp_path, binary, subprocess.PIPE)
        errors = "".join(f"! {line}\n" for line in done.stderr.splitlines())
        status = f"? {done.returncode}\n" if done.returncode else ""
        return f"$ {command}\n{reconciled(expected, done.stdout + errors + status)}"

    write_samples(tmp_path)
    transcript = path.read_text("utf-8")
    actual, steps = STEP.subn(replayed, transcript)
    assert steps > 0
    check(path, transcript, actual)


def test_the_jobs_that_open_the_readme(nxa):
    jobs = (ROOT / "README.md").read_text("utf-8").split("```\n")[1]
    script = f"set -e\n{ROOT}/samples/make_data.sh\n{jobs}"
    done = replay(script, nxa.folder, nxa.binary, subprocess.STDOUT)
    assert (done.returncode, done.stdout) == (0, "")

    field = xr.load_dataset(nxa.folder / "era5.nc").t2m
    monthly = field.sel(lat=slice(70, 35)).resample(time="MS").mean()
    xr.testing.assert_allclose(xr.load_dataset(nxa.folder / "monthly.nc").t2m, monthly)
    series = xr.open_zarr(nxa.folder / "series.zarr", chunks=None, consolidated=False).t2m
    assert series.encoding["chunks"] == (731, 10, 10)
    xr.testing.assert_allclose(series, field)
    steps = [nxa.array(f"step-{n}:embed.weight") for n in (1000, 2000)]
    soup = nxa.array("soup:embed.weight", pipeline="cast(f32)")
    np.testing.assert_allclose(soup, np.mean(steps, axis=0), rtol=2**-8)


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: path.name)
def test_document(path, binary, tmp_path):
    def replayed(step):
        command, expected = step.groups()
        done = replay(command, tmp_path, binary, subprocess.STDOUT)
        assert (done.returncode != 0) == ("nxa: error: " in done.stdout), command
        return f"$ {command}\n{reconciled(expected, done.stdout)}"

    (tmp_path / "nxa").symlink_to(ROOT)
    document = path.read_text("utf-8")
    check(path, document, CONSOLE_BLOCK.sub(lambda block: STEP.sub(replayed, block[0]), document))
