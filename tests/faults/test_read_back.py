"""A new file is reopened before it replaces an old one. strace makes writes vanish unnoticed."""

import os
import re
import subprocess

import h5py
import numpy as np
import pytest
from npy_arrays import DTYPES, random_array, write
from writes import NAMED, WRITES, contents, make

REFUSAL = b"does not read back, so the old one stays"
REPLACING = [
    write
    for write in WRITES
    if write.setup
    and not write.output.endswith((".raw", ".csv", ".json"))  # They tell no dtype.
    and not (write.adds and write.output.endswith(".nxa"))  # No new file replaces the old.
    and not write.replaces_nothing
]


def traced(nxa, folder, command, *flags):
    """With one thread, which makes the same calls in every run. A sync would wait for the disk."""
    strace = ["strace", "-qq", "--inject=fsync,syncfs:retval=0", *flags]
    words = [*strace, nxa.binary, *command.split(), "--threads=1"]
    environment = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, timeout=60)


def with_each_write_lost(nxa, before, command):
    """Yields a run for each write to a file, which claims success and does nothing."""
    log = nxa.folder / "calls"
    whole = make(nxa.folder / "whole", before)
    assert traced(nxa, whole, command, "-y", "-s0", "-o", log).returncode == 0
    lines = log.read_text().splitlines()
    for name in ("write", "pwrite64"):
        calls = [line for line in lines if line.startswith(f"{name}(")]
        for number, call in enumerate(calls, 1):
            if re.match(r"\w+\(\d+</", call):
                folder = make(nxa.folder / f"{name}{number}", before)
                lose = f"--inject={name}:retval={call.rpartition('= ')[2]}:when={number}"
                yield traced(nxa, folder, command, lose, "-o", os.devnull), folder


def outline(nxa, path):
    return [(array["name"], array["dtype"], array["shape"]) for array in nxa.info(path)["arrays"]]


@pytest.mark.parametrize("write", REPLACING, ids=str)
def test_a_lost_write_never_costs_an_array(nxa, write):
    before = contents(write.prepare(nxa))
    refusals = 0
    for done, folder in with_each_write_lost(nxa, before, write.command):
        if done.returncode == 0:
            whole = outline(nxa, nxa.folder / "whole" / write.output)
            assert outline(nxa, folder / write.output) == whole
        else:
            assert (done.returncode, contents(folder)) == (2, before), done.stderr
            assert done.stderr.startswith(f"nxa: error: {write.output}: ".encode())
            refusals += REFUSAL in done.stderr
    assert refusals > 0


@pytest.mark.parametrize("output", ["a.h5", "a.nxa", "a.zarr"])
def test_a_lost_last_chunk_is_noticed(nxa, output):
    (nxa.folder / "old").mkdir()
    nxa("run", "arange(3)", "-o", f"old/{output}")
    before = contents(nxa.folder / "old")
    command = f"run uniform(40000) --chunks=10000 --compress=zstd -o {output} -O"
    for done, folder in with_each_write_lost(nxa, before, command):
        if done.returncode == 0:
            whole = nxa.array(nxa.folder / "whole" / output, pipeline="x[-1]")
            assert nxa.array(folder / output, pipeline="x[-1]") == whole
        else:
            assert (done.returncode, contents(folder)) == (2, before), done.stderr


def test_an_array_that_adding_was_to_keep_is_checked(nxa):
    """A part of the copy stays zeros, where the end of the old array was."""
    nxa("run", "uniform(40000)", "--chunks=10000", "--compress=gzip", "-o", "a.h5:kept")
    with h5py.File(nxa.folder / "a.h5") as file:
        last = file["kept"].id.get_chunk_info(3)
    before = contents(nxa.folder)
    command = [nxa.binary, "run", "x", "-o", "a.h5:new"]
    stream = nxa("run", "arange(2 ** 19)", "-o", "-").stdout
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=nxa.folder, **pipes) as run:
        run.stdin.write(stream[:-1])  # More than a pipe holds, so the copy has been made.
        run.stdin.flush()
        with open(unfinished_file_of(run), "r+b") as copy:
            copy.seek(last.byte_offset)
            copy.write(bytes(last.size))
        said = run.communicate(stream[-1:], 60)[1]
    assert (run.returncode, REFUSAL in said, b"kept" in said) == (2, True, True), said
    assert contents(nxa.folder) == before


def unfinished_file_of(run):
    paths = [f"/proc/{run.pid}/fd/{number}" for number in os.listdir(f"/proc/{run.pid}/fd")]
    unfinished = re.compile(r"/#\d+ \(deleted\)$|\.nxa-partial$")
    return next(path for path in paths[3:] if unfinished.search(os.readlink(path)))


@pytest.mark.parametrize("suffix", [*NAMED, "nc", "npy"])
def test_every_dtype_and_shape_passes(nxa, suffix):
    netcdf_dtypes = [
        name for name in DTYPES if re.fullmatch("u?int(8|16|32|64)|float(32|64)", name)
    ]
    dtypes = netcdf_dtypes if suffix == "nc" else DTYPES  # It widens the others.
    cases = [(dtype, (3, 2)) for dtype in dtypes] + [("int8", ()), ("int8", (2, 0))]
    for dtype, shape in cases:
        if (suffix, dtype) != ("safetensors", "complex128"):
            write(nxa, f"a.{suffix}", random_array(dtype, shape), "-O", dtype=dtype)
            assert [array[1:] for array in outline(nxa, f"a.{suffix}")] == [(dtype, list(shape))]


def test_a_kept_layout_passes(nxa):
    for _ in range(2):
        nxa("run", "arange(6) | window(3) | flip(0)", "-o", "a.nxa", "-O", "--keep-layout")
    assert nxa.array("a.nxa").tolist() == [[3, 4, 5], [2, 3, 4], [1, 2, 3], [0, 1, 2]]


def test_what_did_not_read_before_or_lies_elsewhere_does_not_hinder_adding(nxa):
    nxa("run", "arange(4)", "-o", "other.h5:a")
    np.arange(4).tofile(nxa.folder / "outside.raw")
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        damaged = file.create_dataset("damaged", (4,), "i8", compression="gzip")
        damaged.id.write_direct_chunk((0,), b"not gzip")
        file["linked"] = h5py.ExternalLink("other.h5", "a")
        file.create_dataset("outside", (4,), "i8", external="outside.raw")
    nxa("run", "arange(3)", "-o", "a.h5:new")
    with h5py.File(nxa.folder / "a.h5") as file:
        assert set(file) == {"damaged", "linked", "new", "outside"}


def test_links_follow_the_array_that_is_replaced(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["g/plain"] = np.arange(4)
        file["g/compound"] = np.zeros(2, [("p", "i2"), ("q", "f4")])
        file["same"] = file["g"]
        file["soft"] = h5py.SoftLink("/g/plain")
    nxa("run", "ones(3)", "-o", "a.h5:g/plain", "-O")
    nxa("run", "ones(5)", "-o", "a.h5:g/compound", "-O")
    with h5py.File(nxa.folder / "a.h5") as file:
        assert [file[name].size for name in ("soft", "same/plain", "same/compound")] == [3, 3, 5]
