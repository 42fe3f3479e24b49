"""What a transcript cannot show: memory, signals and terminals."""

import contextlib
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import termios
import time

import h5py
import numpy as np
import pytest

MIB = 1 << 20
ALLOWANCE = 48 * MIB  # What the process may take beyond --memory.


def peak_bytes(nxa, *arguments):
    # A direct child would report the peak of Python, which it inherits, as its own.
    command = ["time", "--format=%M", "--output=peak", nxa.binary, *arguments]
    subprocess.run(command, cwd=nxa.folder, stdout=subprocess.DEVNULL, check=True, timeout=120)
    return int((nxa.folder / "peak").read_text()) * 1024


def bytes_read(nxa, *arguments):
    # A shell's count includes that of its children.
    command = ["bash", "-c", '"$@" && grep rchar /proc/$$/io', "bash", nxa.binary, *arguments]
    return int(subprocess.check_output(command, cwd=nxa.folder, timeout=120).split()[1])


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A file of 128 MiB."""
    path = tmp_path_factory.mktemp("large") / "large.npy"
    np.save(path, np.random.default_rng(0).random((6007, 5587), np.float32))
    yield path
    path.unlink()


@pytest.mark.parametrize(
    ("pipeline", "reference"),
    [
        ("transpose", lambda x: x.T),
        ("sum(0)", lambda x: x.sum(0, np.float64)),
        ("x - mean(x, 0)", lambda x: x - x.mean(0, np.float64).astype(np.float32)),
    ],
)
@pytest.mark.usefixtures("unsanitized")
def test_a_tight_budget_bounds_resident_memory(nxa, large, pipeline, reference):
    peak = peak_bytes(nxa, "run", pipeline, large, "--memory", "8M", "-o", "out.npy")
    assert peak < 8 * MIB + ALLOWANCE
    assert np.allclose(np.load(nxa.folder / "out.npy"), reference(np.load(large)), 1e-6, 1e-7)


@pytest.mark.parametrize("pipeline", ["x[::4] | sum(1)", "x - mean(x, 0) | max(1)", "transpose"])
@pytest.mark.usefixtures("unsanitized")
def test_explain_foretells_a_real_run(nxa, large, pipeline):
    arguments = [pipeline, large, "--memory", "32M", "--threads", "2", "-o", "out.npy"]
    plan = json.loads(nxa.text("explain", *arguments, "--json"))
    assert bytes_read(nxa, "run", *arguments) == pytest.approx(plan["bytes_read"], rel=0.02)
    peak = peak_bytes(nxa, "run", *arguments, "-O")
    assert plan["peak_memory"] / 2 < peak < plan["peak_memory"] + 16 * MIB


@pytest.mark.parametrize("chunks", ["500,500", "1500,1100"])
@pytest.mark.usefixtures("unsanitized")
def test_threads_leave_each_other_the_chunks_that_they_are_reading(nxa, large, chunks):
    nxa("run", "x", large, "-o", "a.zarr", "--chunks", chunks)
    arguments = ["sum", "a.zarr", "--memory", "64M", "--threads", "2", "-o", "out.npy"]
    stored = nxa.info("a.zarr")["arrays"][0]["stored_bytes"]
    assert bytes_read(nxa, "run", *arguments) == pytest.approx(stored, rel=0.01)


@pytest.mark.parametrize("command", ["stats", "plot", "diff"])
@pytest.mark.usefixtures("unsanitized")
def test_reports_take_little_memory(nxa, large, command):
    inputs = [large, large] if command == "diff" else [large]
    assert peak_bytes(nxa, command, *inputs, "--threads", "4") < 64 * MIB


@pytest.mark.usefixtures("unsanitized")
def test_printing_everything_takes_bounded_memory(nxa):
    peak = peak_bytes(nxa, "run", "arange(10 ** 7)", "--full", "--memory", "8M")
    assert peak < 8 * MIB + ALLOWANCE


@pytest.mark.parametrize("flag", ["--full", "--to=npy"])
@pytest.mark.parametrize("parent_ignores_it", [False, True])
def test_a_closed_pipe_ends_the_run_silently(binary, flag, parent_ignores_it):
    with subprocess.Popen(
        [binary, "run", "arange(2 ** 40)", flag],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        restore_signals=not parent_ignores_it,
    ) as process:
        process.stdout.read(100)
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == -signal.SIGPIPE


@contextlib.contextmanager
def terminal_of(columns):
    """The screen's end of a terminal, and the program's."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as terminal:
        yield screen, terminal


def start(binary, arguments, terminal, variables=(), **streams):
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **dict(variables)}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal) | streams
    return subprocess.Popen([binary, *arguments], env=environment, **streams)


def read_to_end(screen, terminal):
    terminal.close()
    shown = b""
    with contextlib.suppress(OSError):  # That is how a terminal tells that all have closed it.
        while part := screen.read(4096):
            shown += part
    return shown


def on_terminal(binary, *arguments, columns=80, **variables):
    """What the command shows when all its streams are a terminal."""
    with terminal_of(columns) as (screen, terminal), start(binary, arguments, terminal, variables):
        return read_to_end(screen, terminal)


@pytest.mark.parametrize("columns", [30, 50, 80, 200])
def test_reports_fit_the_terminal_and_lose_nothing(nxa, columns):
    path = nxa.folder / "a.h5"
    with h5py.File(path, "w") as file:
        for name in ["grid/a_rather_long_name", "grid/b", "c"]:
            file.create_dataset(name, data=np.arange(600.0).reshape(20, 30), compression="gzip")
        file["c"].attrs["history"] = "made by hand, " * 9
    explain = ["explain", "transpose | reshape(-1) | x + 1", "--shape", "3,4"]
    for arguments in (["stats", path], ["info", "-"], explain, ["help", "window"]):
        words = [shlex.quote(str(word)) for word in [nxa.binary, *arguments]]
        script = f"exec {' '.join(words)} < {path}"
        shown = on_terminal("sh", "-c", script, columns=columns, NO_COLOR="1").decode()
        lines = [line for line in shown.splitlines() if arguments[0] != "help" or "(" not in line]
        assert max(map(len, lines)) <= columns
        piped = nxa.text(*arguments, stdin=path.read_bytes())
        assert set(re.findall(r"[\w.]+", piped)) - {"name", "stage", "pass"} <= set(
            re.findall(r"[\w.]+", shown)
        )


@pytest.mark.parametrize("quiet", [False, True])
def test_a_slow_job_shows_progress_and_erases_it(binary, large, quiet):
    arguments = ["run", "max", *["-q"] * quiet]
    with (
        terminal_of(80) as (screen, terminal),
        start(binary, arguments, terminal, stdin=subprocess.PIPE) as process,
    ):
        data = large.read_bytes()
        process.stdin.write(data[: 40 * MIB])
        time.sleep(1.1)
        process.stdin.write(data[40 * MIB :])
        process.stdin.close()
        shown = read_to_end(screen, terminal).decode()
    bars, _, result = shown.rpartition("\r\x1b[K")
    assert np.float32(result) == np.load(large).max()
    assert bool(re.match(r"\r█+░+ +\d+% +[\d.]+ .iB/s  \d+:\d\d left", bars)) != quiet


def test_colour_needs_a_terminal_and_no_objection(binary):
    arguments = ["explain", "transpose", "--shape", "2,3"]
    assert b"\x1b[" in on_terminal(binary, *arguments)
    assert b"\x1b" not in on_terminal(binary, *arguments, NO_COLOR="1")


def test_a_terminal_is_neither_awaited_nor_sent_binary(binary):
    assert b"standard input is a terminal" in on_terminal(binary, "run", "sum")
    shown = on_terminal(binary, "run", "arange(3)", "--to", "npy")
    assert b"nxa: error: " in shown
    assert b"NUMPY" not in shown


@pytest.mark.parametrize("memory", ["1M", "1G"])
def test_joined_inputs_with_crossing_chunks_are_read_a_few_times_at_most(nxa, memory):
    array = np.random.default_rng(0).random((200, 60, 80), np.float32)
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file.create_dataset("maps", data=array, chunks=(1, 60, 80), compression="gzip")
        file.create_dataset("series", data=array, chunks=(200, 4, 4), compression="gzip")
    inputs = ["--cat", "a.h5:maps", "a.h5:series", "--memory", memory]
    assert bytes_read(nxa, "run", "x", *inputs, "-o", "b.npy") < 6 * 2 * array.nbytes
    np.testing.assert_array_equal(np.load(nxa.folder / "b.npy"), np.concatenate([array, array]))


def test_padding_does_not_decode_large_chunks_over_and_over(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        shape, chunks = (119, 111, 124, 82), (119, 111, 36, 13)
        file.create_dataset("a", shape, "f4", chunks=chunks, compression="gzip")
    plan = json.loads(nxa.text("explain", "--json", "pad(1)", "a.h5", "--memory", "256M"))
    assert plan["bytes_read"] < 5 * 4 * np.prod(shape)
