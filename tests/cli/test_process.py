"""What a transcript cannot show: memory, signals and terminals."""

import os
import pty
import signal
import subprocess

import numpy as np
import pytest

MIB = 1 << 20
ALLOWANCE = 48 * MIB  # What the process may take beyond --memory.


def peak_bytes(nxa, *arguments):
    # A direct child would report the peak of Python, which it inherits, as its own.
    command = ["time", "--format=%M", "--output=peak", nxa.binary, *arguments]
    subprocess.run(command, cwd=nxa.folder, stdout=subprocess.DEVNULL, check=True, timeout=120)
    return int((nxa.folder / "peak").read_text()) * 1024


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
def test_a_tight_budget_bounds_resident_memory(nxa, large, pipeline, reference):
    peak = peak_bytes(nxa, "run", pipeline, large, "--memory", "8M", "-o", "out.npy")
    assert peak < 8 * MIB + ALLOWANCE
    assert np.allclose(np.load(nxa.folder / "out.npy"), reference(np.load(large)), 1e-6, 1e-7)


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


def on_terminal(binary, *arguments, **variables):
    """What the command shows when all its streams are a terminal."""
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as terminal:
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
        subprocess.run([binary, *arguments], env=environment, timeout=120, **streams)
        terminal.write(b"\0")
        return b"".join(iter(lambda: screen.read(1), b"\0"))


def test_colour_needs_a_terminal_and_no_objection(binary):
    arguments = ["explain", "transpose", "--shape", "2,3"]
    assert b"\x1b[" in on_terminal(binary, *arguments)
    assert b"\x1b" not in on_terminal(binary, *arguments, NO_COLOR="1")


def test_a_terminal_is_neither_awaited_nor_sent_binary(binary):
    assert b"standard input is a terminal" in on_terminal(binary, "run", "sum")
    shown = on_terminal(binary, "run", "arange(3)", "--to", "npy")
    assert b"nxa: error: " in shown
    assert b"NUMPY" not in shown
