"""Runs that change one file take turns. Pipes and locks put them in order, not clocks."""

import fcntl
import io
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import nxa_reader
import pytest
import safetensors.numpy
import zarr
from writes import NAMED, contents

SLOW = np.arange(1 << 19)  # Far more than a pipe holds.
ADDS = [*((suffix, ()) for suffix in NAMED), ("h5", ("--in-place",))]
each_add = pytest.mark.parametrize(("suffix", "flags"), ADDS, ids=str)


def held(path):
    """The summary() of the arrays that the format's own library finds."""
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            arrays = {name: file[name][...] for name in file}
    elif path.suffix == ".nxa":
        items = nxa_reader.read(path.read_bytes()).items()
        arrays = {name: item.values for name, item in items if item.values is not None}
    elif path.suffix == ".zarr":
        arrays = {name: array[...] for name, array in zarr.open_group(path, mode="r").arrays()}
    else:
        arrays = np.load(path) if path.suffix == ".npz" else safetensors.numpy.load_file(path)
    return summary(**arrays)


def summary(**arrays):
    return {name: (np.size(array), np.sum(array)) for name, array in arrays.items()}


@pytest.fixture
def start(nxa):
    """Starts a run, which does not outlive the test."""
    runs = []

    def start_run(*arguments, **pipes):
        runs.append(subprocess.Popen([nxa.binary, *arguments], cwd=nxa.folder, **pipes))
        return runs[-1]

    yield start_run
    for run in runs:
        run.kill()
        run.wait()


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def start_slow(start, *arguments):
    """Starts a run that is well under way with SLOW. Returns what lets it end."""
    stream = as_npy(SLOW)
    run = start("run", *arguments, stdin=subprocess.PIPE)
    run.stdin.write(stream[:-1])
    run.stdin.flush()

    def finish():
        run.communicate(stream[-1:], 60)
        assert run.returncode == 0

    return finish


def until(run, proc_file, pattern):
    deadline = time.monotonic() + 60
    while not re.search(pattern, Path(proc_file).read_text()):
        assert run.poll() is None, "it did not wait"
        assert time.monotonic() < deadline
        time.sleep(0.002)


def until_waiting(run):
    """For a lock."""
    until(run, "/proc/locks", rf"-> FLOCK +ADVISORY +WRITE +{run.pid} ")


@each_add
def test_converting_a_file_onto_itself_waits_for_an_add(nxa, start, suffix, flags):
    name = f"f.{suffix}"
    nxa("run", "arange(5)", "-o", f"{name}:old")
    finish_add = start_slow(start, "x", "-o", f"{name}:added", *flags)
    convert = start("convert", name, name, "-O", "-e", "x + 1")
    until_waiting(convert)
    finish_add()
    assert convert.wait(60) == 0
    assert held(nxa.folder / name) == summary(old=np.arange(5) + 1, added=SLOW + 1)
    assert os.listdir(nxa.folder) == [name]


@each_add
@pytest.mark.parametrize("reading", ["x f.{}:a", "x ./f.{}/a", "x link.{}:a", "y -w y=f.{}:a"])
def test_a_run_reads_its_output_only_in_its_turn(nxa, start, suffix, flags, reading):
    name = f"f.{suffix}"
    nxa("run", "arange(5)", "-o", f"{name}:a")
    (nxa.folder / f"link.{suffix}").symlink_to(name)
    finish_add = start_slow(start, "x", "-o", f"{name}:a", "-O", *flags)
    copy = start("run", *reading.format(suffix).split(), "-o", f"{name}:b", *flags)
    until_waiting(copy)
    finish_add()
    assert copy.wait(60) == 0
    assert held(nxa.folder / name) == summary(a=SLOW, b=SLOW)


@pytest.mark.parametrize("suffix", NAMED)
def test_an_add_waits_for_a_run_that_replaces_its_input(nxa, start, suffix):
    name = f"f.{suffix}"
    nxa("run", "[3]", "-o", f"{name}:old")
    output = f"{name}:old" if suffix == "zarr" else name  # A bare Zarr array cannot be added to.
    finish = start_slow(start, "x + y", "-w", f"y={name}:old", "-o", output, "-O")
    add = start("run", "arange(5)", "-o", f"{name}:added")
    until_waiting(add)
    finish()
    assert add.wait(60) == 0
    result = {"old" if suffix == "zarr" else "data": SLOW + 3}
    assert held(nxa.folder / name) == summary(**result, added=np.arange(5))


@each_add
@pytest.mark.parametrize("exists", [True, False])
def test_a_slow_add_does_not_undo_an_overwrite(nxa, start, suffix, flags, exists):
    name = f"f.{suffix}"
    np.savez(nxa.folder / "in.npz", new=np.arange(9))
    if exists:
        nxa("run", "arange(5)", "-o", f"{name}:old")
    finish_add = start_slow(start, "x", "-o", f"{name}:added", *flags)
    overwrite = start("convert", "in.npz", name, "-O")
    until_waiting(overwrite)
    finish_add()
    assert overwrite.wait(60) == 0
    assert held(nxa.folder / name) == summary(new=np.arange(9))


@each_add
def test_runs_that_each_add_one_to_an_array_all_count(nxa, start, suffix, flags):
    array = f"f.{suffix}:n"
    nxa("run", "[0]", "-o", array)
    runs = [start("run", "x + 1", array, "-o", array, "-O", *flags) for _ in range(8)]
    assert [run.wait(60) for run in runs] == [0] * 8
    assert held(nxa.folder / f"f.{suffix}") == summary(n=[8])


@each_add
def test_a_pipe_from_a_file_to_itself_does_not_deadlock(nxa, start, suffix, flags):
    name = f"f.{suffix}"
    nxa("run", "x", "-o", f"{name}:a", stdin=as_npy(SLOW))
    with start("run", "x", f"{name}:a", "-o", "-", stdout=subprocess.PIPE) as reader:
        writer = start("run", "x", "-o", f"{name}:b", *flags, stdin=reader.stdout)
        assert (writer.wait(60), reader.wait(60)) == (0, 0)
    assert held(nxa.folder / name) == summary(a=SLOW, b=SLOW)


def test_what_feeds_a_pipe_may_first_change_the_file(nxa, start):
    nxa("run", "[1]", "-o", "f.h5:a")
    last = start("run", "x + y", "-w", "y=f.h5:a", "-o", "f.h5:b", stdin=subprocess.PIPE)
    until(last, f"/proc/{last.pid}/status", "State:.*sleeping")
    nxa("run", "[2]", "-o", "f.h5:a", "-O")
    last.communicate(as_npy(np.array([10])), 60)
    assert held(nxa.folder / "f.h5") == summary(a=[2], b=[12])


@pytest.mark.usefixtures("without_tsan")
@pytest.mark.parametrize("suffix", NAMED)
def test_a_run_that_is_ended_while_it_waits_leaves_the_lock_alone(nxa, start, suffix):
    name = f"f.{suffix}"
    nxa("run", "arange(5)", "-o", f"{name}:old")
    with open(nxa.folder / f".{name}.nxa-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        before = contents(nxa.folder)
        run = start("run", "arange(9)", "-o", name, "-O")
        until_waiting(run)
        run.terminate()
        assert (run.wait(60), contents(nxa.folder)) == (-signal.SIGTERM, before)


@pytest.mark.parametrize("error", ["ENOLCK", "ENOSYS", "EOPNOTSUPP", "EINVAL"])
@pytest.mark.parametrize("suffix", NAMED)
def test_without_locks_only_adding_is_refused(nxa, suffix, error):
    def without_locks(*arguments):
        strace = ["strace", "-fqq", "-o", os.devnull, f"--inject=flock:error={error}"]
        environment = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}
        command = [*strace, nxa.binary, *arguments]
        return subprocess.run(command, cwd=nxa.folder, env=environment, capture_output=True)

    name = f"f.{suffix}"
    np.savez(nxa.folder / "in.npz", new=np.arange(9))
    assert without_locks("convert", "in.npz", f"plain.{suffix}").returncode == 0
    assert without_locks("show", f"plain.{suffix}").returncode == 0
    assert without_locks("run", "arange(5)", "-o", f"{name}:first").returncode == 0
    refused = without_locks("run", "arange(5)", "-o", f"{name}:second")
    assert (refused.returncode, b"needs a lock" in refused.stderr) == (2, True)
    assert held(nxa.folder / name) == summary(first=np.arange(5))
    assert without_locks("convert", "in.npz", name, "-O").returncode == 0
    assert held(nxa.folder / name) == summary(new=np.arange(9))
    assert sorted(os.listdir(nxa.folder)) == [name, "in.npz", f"plain.{suffix}"]
