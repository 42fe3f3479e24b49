"""Runs among limits, other runs and inputs that change."""

import json
import os
import select
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from writes import NAMED, SINGLE, VALUES, WRITES, contents, make

MIB = 1 << 20


def run_in(folder, *command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=folder, capture_output=True, timeout=60, **options)


def sweep(nxa, write, limits, complaint):
    """Raises a limit until the write succeeds. Until then it must change nothing."""
    folder = write.prepare(nxa)
    before = contents(folder)
    command = [nxa.binary, *write.command.split()]
    complete = make(nxa.folder / "complete", before)
    assert run_in(complete, *command).returncode == 0
    after = contents(complete)
    for failures, limit in enumerate(limits(after)):
        done = run_in(folder, "prlimit", limit, *command)
        if done.returncode == 0:
            assert contents(folder) == after
            assert failures > 0
            return
        assert (done.returncode, complaint in done.stderr) == (2, True), (limit, done.stderr)
        assert contents(folder) in (before, after), limit
        if contents(folder) == after:
            return
    pytest.fail("it never succeeds")


@pytest.mark.usefixtures("without_tsan")
@pytest.mark.parametrize("write", WRITES, ids=str)
def test_a_file_size_limit_changes_nothing(nxa, write):
    def limits(after):
        most = max(len(content or b"") for content in after.values())
        return [f"--fsize={size}" for size in (0, most // 2, most - 1, 2 * most)]

    sweep(nxa, write, limits, b"File too large")


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("write", WRITES, ids=str)
def test_too_few_descriptors_change_nothing(nxa, write):
    sweep(nxa, write, lambda _: [f"--nofile={n}" for n in range(4, 20)], b"Too many open files")


@pytest.mark.parametrize("write", WRITES[::2], ids=str)
def test_a_read_only_folder_is_named(nxa, write):
    folder = write.prepare(nxa)
    before = contents(folder)
    folder.chmod(0o555)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = run_in(folder, *as_a_user, nxa.binary, *write.command.split())
    folder.chmod(0o755)
    assert (done.returncode, contents(folder)) == (2, before)
    assert done.stderr.startswith(f"nxa: error: {write.output}: ".encode())
    assert b"Permission denied" in done.stderr


@pytest.mark.parametrize("suffix", [*NAMED, "npy", "csv"])
def test_convert_may_write_its_input(nxa, suffix):
    name = f"a.{suffix}"
    nxa("run", "arange(300000) | reshape(600, 500)", "-o", name)
    nxa("convert", name, name, "-O", "-e", "transpose", "--memory=2M")
    expected = np.arange(300000).reshape(600, 500).T
    assert np.array_equal(nxa.array(name), expected)
    assert os.listdir(nxa.folder) == [name]


@pytest.mark.parametrize("output", ["a.raw", "a.npy", *(f"a.{suffix}:a" for suffix in NAMED)])
def test_so_may_run(nxa, output):
    flags = ["--dtype=int64"] if output == "a.raw" else []
    nxa("run", "arange(300000)", "-o", output)
    nxa("run", "flip(0)", output, *flags, "-o", output, "-O", "--memory=1M")
    assert np.array_equal(nxa.array(output, *flags), np.arange(300000)[::-1])
    assert os.listdir(nxa.folder) == [output.removesuffix(":a")]


@pytest.mark.parametrize("to", ["npz", "hdf5", "safetensors", "csv"])
def test_a_pipe_that_cannot_be_spooled_leaves_nothing(nxa, to):
    piped = nxa("run", "arange(300000)", "--to", to).stdout
    command = ["prlimit", "--fsize=100000", nxa.binary, "run", "sum", "-o", "out.npy"]
    done = run_in(nxa.folder, *command, input=piped, env={**os.environ, "TMPDIR": "."})
    assert (done.returncode, b"File too large" in done.stderr) == (2, True), done.stderr
    assert os.listdir(nxa.folder) == []


@pytest.mark.parametrize("suffix", NAMED)
def test_runs_that_add_at_once_lose_nothing_though_some_are_killed(nxa, suffix):
    np.savez(nxa.folder / "in.npz", a=np.arange(50000), b=VALUES)
    name = f"out.{suffix}"
    nxa("convert", "in.npz", f"{name}:first")
    commands = [[nxa.binary, "convert", "in.npz", f"{name}:g{n}"] for n in range(9)]
    runs = []
    for number, command in enumerate(commands):
        runs.append(subprocess.Popen(command, cwd=nxa.folder))
        if number % 3 == 2:
            runs[-2].send_signal(signal.SIGKILL if number % 2 else signal.SIGTERM)
    statuses = [run.wait(60) for run in runs]
    assert statuses.count(0) >= 6
    held = {array["name"] for array in nxa.info(name)["arrays"]}
    for group, status in [("first", 0), *((f"g{n}", status) for n, status in enumerate(statuses))]:
        if status == 0 or held & {f"{group}/a", f"{group}/b"}:
            assert np.array_equal(nxa.array(f"{name}:{group}/a"), np.arange(50000))
            assert np.array_equal(nxa.array(f"{name}:{group}/b"), VALUES)


def disturbed(nxa, source, disturb, *flags):
    """Reads `source`, which `disturb` changes once the first values have come out."""
    command = [nxa.binary, "run", "x", source, *flags, "--to=raw", "--memory=1M", "--threads=1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, cwd=nxa.folder, **pipes) as run:
        first = run.stdout.read(1)
        disturb()
        rest, said = run.communicate(timeout=60)
    return run.returncode, first + rest, said.decode()


COUNT = 1 << 20  # Far more than a pipe holds.
SHRINKING = [
    *(f"a.{suffix}" for suffix in ["nxa", "npy", "npz", "h5", "safetensors", "raw"]),
    "a.nxa --compress none",
    "a.npz --compress gzip",
    "a.h5 --chunks 30000",
    "a.h5 --compress zstd",
]


@pytest.mark.parametrize("output", SHRINKING)
def test_an_input_that_shrinks_is_an_error(nxa, output):
    path = nxa.folder / output.split()[0]
    nxa("run", f"arange({COUNT})", "-o", *output.split())
    flags = ["--dtype=int64"] if path.suffix == ".raw" else []
    size = path.stat().st_size
    status, got, said = disturbed(nxa, path, lambda: os.truncate(path, size * 3 // 4), *flags)
    assert (status, path.name in said) == (2, True), said
    assert np.arange(COUNT).tobytes().startswith(got)


@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_so_is_a_zarr_chunk(nxa, codec):
    nxa("run", f"arange({COUNT})", "-o", "a.zarr", "--chunks=30000", "--compress", codec)
    status, got, said = disturbed(nxa, "a.zarr", lambda: os.truncate(nxa.folder / "a.zarr/c/30", 0))
    assert (status, "a.zarr/c/30" in said) == (2, True), said
    assert np.arange(COUNT).tobytes().startswith(got)


@pytest.mark.parametrize("name", ["external", "virtual"])
def test_so_is_a_file_that_an_hdf5_dataset_draws_on(nxa, name):
    nxa("run", f"arange({COUNT})", "-o", "external.raw")
    nxa("run", "x", "external.raw", "--dtype=int64", "-o", "virtual.h5:a")
    layout = h5py.VirtualLayout((COUNT,), "i8")
    layout[:] = h5py.VirtualSource("virtual.h5", "a", (COUNT,))
    with h5py.File(nxa.folder / "a.h5", "w", libver=("earliest", "v110")) as file:
        file.create_dataset("external", (COUNT,), "i8", external="external.raw")
        file.create_virtual_dataset("virtual", layout)
    (path,) = nxa.folder.glob(f"{name}.*")
    status, _, said = disturbed(nxa, f"a.h5:{name}", lambda: os.truncate(path, 6 * COUNT))
    assert (status, path.name in said, "cut off" in said) == (2, True, True), said


@pytest.mark.parametrize("change", ["a.zarr", "a.zarr:x", "removed"])
def test_a_store_that_goes_away_does_not_read_as_its_fill_value(nxa, change):
    nxa("run", f"arange({COUNT})", "-o", "a.zarr:x", "--chunks=30000")

    def disturb():
        if change == "removed":
            shutil.rmtree(nxa.folder / "a.zarr")
        else:
            nxa("run", f"arange({COUNT}) + 1", "-o", change, "-O", "--chunks=30000")

    status, _, said = disturbed(nxa, "a.zarr:x", disturb)
    assert (status, "replaced or removed" in said) == (2, True), said


@pytest.mark.parametrize("to", ["nxa", "npz", "hdf5", "safetensors", *SINGLE])
def test_a_closed_pipe_ends_any_format_silently(nxa, to):
    command = [nxa.binary, "run", f"arange({COUNT})", "--to", to]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(nxa.folder)}, **pipes) as run:
        run.stdout.read(100)
        run.stdout.close()
        assert (run.stderr.read(), run.wait(60)) == (b"", -signal.SIGPIPE)
    assert os.listdir(nxa.folder) == []


@pytest.mark.parametrize("flags", [["--full"], ["--to=npy"]], ids=str)
def test_a_standard_output_that_does_not_block_is_waited_for(nxa, flags):
    command = ["run", "arange(300000)", *flags]
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with subprocess.Popen([nxa.binary, *command], stdout=writing) as run:
        while run.poll() is None and select.select([], [writing], [], 0)[1]:
            time.sleep(0.01)  # Until the pipe is full.
        os.close(writing)
        with open(reading, "rb") as pipe:
            assert pipe.read() == nxa(*command).stdout
    assert run.returncode == 0


@pytest.mark.parametrize("call", ["write", "pwrite64", "pread64", "fallocate", "fsync", "syncfs"])
@pytest.mark.usefixtures("without_tsan")
def test_an_interrupted_call_is_repeated(nxa, call):
    strace = ["strace", "-fqq", "-o", os.devnull, f"--inject={call}:error=EINTR:when=1+2"]
    if call == "pread64":
        strace.append("--trace-path=in.npy")  # The loader does not repeat its own.
    np.save(nxa.folder / "in.npy", np.arange(3))
    environment = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}
    for output in ["a.npy", "a.zarr", "a.npy", "a.zarr"]:
        for words in (["run", "x", "in.npy", "-Oo", output], ["show", output]):
            done = run_in(nxa.folder, *strace, nxa.binary, *words, env=environment)
            assert done.returncode == 0, done.stderr
        assert done.stdout == b"[0, 1, 2]\n"


def test_a_second_signal_does_not_cut_the_cleaning_short(nxa):
    """`timeout` sends its signal twice, and so does an impatient user."""
    command = [nxa.binary, "run", "arange(2 ** 22)", "--chunks=64", "-o", "a.zarr", "--threads=4"]
    with subprocess.Popen(command, cwd=nxa.folder) as run:
        while run.poll() is None and not any(nxa.folder.glob(".a.zarr*/c/200")):
            pass
        while run.poll() is None:
            run.terminate()
    assert (run.returncode, os.listdir(nxa.folder)) == (-signal.SIGTERM, [])


def test_what_a_kill_leaves_is_not_taken_for_data(nxa):
    nxa("run", "arange(3)", "-o", "a.zarr:x")
    nxa("run", "arange(3)", "-o", "a.npy")
    (nxa.folder / "a.npy").rename(nxa.folder / ".a.npy.1f.nxa-partial")
    assert "unfinished" in nxa.error("show", ".a.npy.1f.nxa-partial")

    (nxa.folder / "a.zarr/x").rename(nxa.folder / "a.zarr/.x.nxa-old")
    assert nxa.info("a.zarr")["arrays"] == []
    assert ".x.nxa-old; rename that back" in nxa.error("run", "arange(3)", "-o", "a.zarr:x")
    (nxa.folder / "a.zarr").rename(nxa.folder / ".a.zarr.nxa-old")
    assert "rename that back" in nxa.error("run", "arange(3)", "-o", "a.zarr:y")


# It keeps 128 MiB between its passes, in memory if the budget allows.
HUNGRY = "arange(2**24) | flip(0) | sort | sum"
HUNGRY_RESULT = f"{2**23 * (2**24 - 1)}\n".encode()


@pytest.mark.parametrize("limit", ["--as", "--data"])
@pytest.mark.usefixtures("unsanitized")
def test_the_budget_follows_a_limit_on_address_space(nxa, limit):
    done = run_in(nxa.folder, "prlimit", f"{limit}={100 * MIB}", nxa.binary, "run", HUNGRY)
    assert done.stdout == HUNGRY_RESULT, done.stderr


@pytest.mark.parametrize("suffix", NAMED)
@pytest.mark.usefixtures("unsanitized")
def test_running_out_of_memory_changes_nothing(nxa, suffix):
    nxa("run", "arange(3)", "-o", f"a.{suffix}:one")
    before = contents(nxa.folder)
    command = [nxa.binary, "run", HUNGRY, "--memory=4G", "-o", f"a.{suffix}:two"]
    done = run_in(nxa.folder, "prlimit", f"--as={100 * MIB}", *command)
    assert (done.returncode, b"out of memory" in done.stderr) == (2, True), done.stderr
    assert contents(nxa.folder) == before


def test_the_budget_follows_a_cgroup(nxa):
    """The limit is a mock, in a mount namespace of the test's own."""
    if run_in(nxa.folder, "unshare", "--map-root-user", "--mount", "true").returncode != 0:
        pytest.skip("this system allows no user namespaces")
    script = f"""mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory &&
        echo {64 * MIB} | tee memory.max >memory/memory.limit_in_bytes && exec "$@" """
    command = ["sh", "-c", script, "sh", nxa.binary, "explain", "--json", HUNGRY]
    plan = json.loads(run_in(nxa.folder, "unshare", "--map-root-user", "--mount", *command).stdout)
    assert plan["peak_memory"] <= 32 * MIB < plan["spill_bytes"]
