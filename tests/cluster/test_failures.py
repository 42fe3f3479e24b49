"""Whatever befalls one rank ends the job, and leaves the destination as it was."""

import os
import shutil
import subprocess

import numpy as np
import pytest
import zarr

VALUES = np.arange(600_000.0).reshape(600, 1000)
TIGHT = ("--memory", "256K")
CHUNKS = " ".join(f"-P in.zarr/c/{n}/0 -P c/{n}/0" for n in range(60))
SLOW_READS = ("pread64", "delay_enter=500ms", CHUNKS)
each_output = pytest.mark.parametrize("output", ["out.npy", "out.zarr", "out.h5"])


@pytest.fixture(autouse=True)
def source(nxa):
    zarr.create_array(nxa.folder / "in.zarr", data=VALUES, chunks=(10, 1000))


def replacing(nxa, output, pipeline="x"):
    """The command that is to replace an old output."""
    nxa("run", "arange(7)", "-o", output)
    chunks = () if output.endswith(".npy") else ("--chunks", "10,-1")
    return ("run", pipeline, "in.zarr", "-o", output, "-O", *chunks, *TIGHT)


def injected(calls, fault, paths=""):
    """The shell's line that starts a rank under strace."""
    trace = f"strace -f -qq -o /dev/null {paths} -e trace={calls} -e inject={calls}:{fault}"
    return f'exec {trace} "$0" "$@" --mpi --threads 1'


def only_on(rank, line):
    """The other ranks read slowly, or they might leave this one no task."""
    return f"if [ $rank = {rank} ]; then {line}; else {injected(*SLOW_READS)}; fi"


def assert_untouched(nxa, output):
    np.testing.assert_equal(nxa.array(output), np.arange(7))
    assert not list(nxa.folder.glob(".*"))


@each_output
def test_a_damaged_chunk(nxa, cluster, output):
    (nxa.folder / "in.zarr/c/41/0").write_bytes(b"damaged")
    assert "damaged" in cluster.error(3, *replacing(nxa, output))
    assert_untouched(nxa, output)


@pytest.mark.parametrize(("output", "rank"), [("out.npy", 2), ("out.zarr", 1), ("out.h5", 0)])
def test_a_full_disk(nxa, cluster, output, rank):
    """strace fails one rank's writes to files, which it tells from MPI's by their system calls."""
    calls = "pwrite64" if output != "out.zarr" else "mkdir"
    before = only_on(rank, injected(calls, "error=ENOSPC:when=9+"))
    command = replacing(nxa, output, "tile(20, 1)")
    assert "No space left" in cluster.error(3, *command, before=before)
    assert_untouched(nxa, output)


def test_a_rank_that_cannot_spill(nxa, cluster):
    command = replacing(nxa, "out.npy", "reshape(-1) | sort")
    said = cluster.error(3, *command, before=only_on(1, "export TMPDIR=/nonexistent"))
    assert "rank 1" in said and "/nonexistent" in said
    assert_untouched(nxa, "out.npy")


@each_output
@pytest.mark.parametrize(("kind", "rank"), [("openmpi", 0), ("openmpi", 2), ("mpich", 1)])
def test_a_killed_rank(nxa, cluster, output, kind, rank):
    """It dies as it reads a chunk."""
    before = only_on(rank, injected("pread64", "signal=KILL:when=2", CHUNKS))
    command = cluster.command(3, *replacing(nxa, output, "tile(20, 1)"), kind=kind, before=before)
    assert subprocess.run(command, cwd=nxa.folder, capture_output=True, timeout=120).returncode != 0
    np.testing.assert_equal(nxa.array(output), np.arange(7))


@pytest.mark.parametrize("other", [VALUES + 1, VALUES[1:], None], ids=["values", "shape", "absent"])
def test_inputs_that_differ(nxa, cluster, other):
    np.save(nxa.folder / "in.npy", VALUES)
    (nxa.folder / "elsewhere").mkdir()
    if other is not None:
        np.save(nxa.folder / "elsewhere/in.npy", other)
        os.utime(nxa.folder / "elsewhere/in.npy", (0, 0))
    nxa("run", "arange(7)", "-o", "out.npy")
    command = ("run", "x * 2", "in.npy", "-o", nxa.folder / "out.npy", "-O")
    assert "in.npy" in cluster.error(3, *command, before="[ $rank != 1 ] || cd elsewhere")
    assert_untouched(nxa, "out.npy")


def test_commands_that_differ(nxa, cluster):
    said = cluster.error(2, before='exec "$0" run "x + $rank" in.zarr -o out.npy --mpi')
    assert "not doing the same job" in said
    assert not (nxa.folder / "out.npy").exists()


@pytest.mark.parametrize(("kind", "module"), [("openmpi", "mpich"), ("mpich", "openmpi")])
def test_the_wrong_launcher(nxa, cluster, kind, module):
    if not shutil.which(f"mpirun.{module}"):
        pytest.skip("one MPI is missing")
    command = replacing(nxa, "out.npy")
    launch = cluster.command(2, *command, kind=kind, before=f"export NXA_MPI={module}")
    done = subprocess.run(launch, cwd=nxa.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode != 0
    assert "the launcher has started 2 ranks" in done.stderr
    assert_untouched(nxa, "out.npy")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (("run", "sum("), "sum("),
        (("run", "sum", "--no-such-flag"), "--no-such-flag"),
        (("run", "sum"), "only one rank could read a pipe"),
        (("run", "x", "in.zarr", "-o", "in.zarr"), "it exists"),
        (("run", "cast(i8)", "in.zarr", "-o", "out.npy", *TIGHT), "does not fit int8"),
        (("info", "in.zarr"), "--mpi"),
    ],
)
def test_a_mistake_is_told_once(cluster, command, expected):
    assert expected in cluster.error(3, *command)
