"""Pipes into the commands that take whole files."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

SMALL = np.arange(12, dtype="f4").reshape(3, 4)
LARGE = np.arange(1_200_000, dtype="f4").reshape(1000, -1)  # Past where nxa looks ahead.


def saved(*arrays):
    buffer = io.BytesIO()
    for array in arrays:
        np.save(buffer, array)
    return buffer.getvalue()


def piped(nxa, kind, array):
    """The bytes for a pipe, and the flags that they need. `array` is then in a.npy too."""
    np.save(nxa.folder / "a.npy", array)
    if kind == "raw":
        return array.tobytes(), ["--from=raw", "--dtype=f32", f"--shape={list(array.shape)}"]
    if kind == "nxa file":
        nxa("convert", "a.npy", "a.nxa")
        return (nxa.folder / "a.nxa").read_bytes(), []
    return nxa("convert", "a.npy", "-", "--to", kind).stdout, []


@pytest.fixture
def no_spooling(nxa, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(nxa.folder / "missing"))


@pytest.mark.parametrize("array", [SMALL, LARGE, SMALL[:0]], ids=["small", "large", "empty"])
@pytest.mark.parametrize("kind", ["npy", "nxa", "nxa file", "raw"])
def test_one_array_streams(nxa, no_spooling, kind, array):
    content, flags = piped(nxa, kind, array)
    nxa("convert", "-", "b.npz", "-e", "x + 1", "--unpack", *flags, stdin=content)
    assert_array_equal(np.load(nxa.folder / "b.npz")["data"], array + 1)
    nxa("convert", "-", "b.nxa", "--keep-layout", *flags, stdin=content)
    assert_array_equal(nxa.array("b.nxa"), array)

    suffix = "raw" if kind == "raw" else "npy"
    nxa("convert", "a.npy", f"same.{suffix}")
    nxa("convert", "b.npz", f"other.{suffix}")
    nxa("diff", "-", f"same.{suffix}", *flags, stdin=content)
    nxa("diff", f"other.{suffix}", "-", *flags, stdin=content, status=1 if array.size else 0)


@pytest.mark.parametrize("kind", ["npy", "nxa", "nxa file", "raw"])
def test_a_cut_off_stream_is_an_error_even_if_its_values_are_not_needed(nxa, kind):
    content, flags = piped(nxa, kind, LARGE)
    nxa.error("convert", "-", "b.npy", "-e", "x[0]", *flags, stdin=content[:-1])
    assert not (nxa.folder / "b.npy").exists()
    if kind != "raw":
        np.save(nxa.folder / "small.npy", SMALL)
        assert "cut off" in nxa.error("diff", "-", "small.npy", stdin=content[:-1])


def test_a_stream_keeps_its_groups_and_attributes(nxa, no_spooling):
    nxa("run", "arange(5)", "-o", "a.h5:g/x", "--attr", "units=m")
    content = nxa("convert", "a.h5", "-").stdout
    for number, name in enumerate(["-", "-:g", "-:g/x"]):
        nxa("convert", "--", name, f"{number}.h5", stdin=content)
        assert nxa.info(f"{number}.h5")["arrays"] == nxa.info("a.h5")["arrays"]
    assert "it holds g/x" in nxa.error("convert", "--", "-:y", "b.h5", stdin=content)


def test_appended_arrays_are_never_lost(nxa):
    nxa("convert", "-", "a.npz", stdin=saved(SMALL, LARGE))
    assert_array_equal(np.load(nxa.folder / "a.npz")["1"], LARGE)

    np.save(nxa.folder / "large.npy", LARGE)
    for command in (["convert", "-", "b.npz"], ["diff", "-", "large.npy"]):
        assert "more arrays follow" in nxa.error(*command, stdin=saved(LARGE, SMALL))
    assert not (nxa.folder / "b.npz").exists()


def test_a_group_that_was_added_after_the_only_array_is_never_lost(nxa):
    np.savez(nxa.folder / "empty.npz")
    nxa("run", "arange(5)", "-o", "a.nxa")
    nxa("convert", "empty.npz", "a.nxa:group")
    content = (nxa.folder / "a.nxa").read_bytes()
    assert "more follows its array" in nxa.error("convert", "-", "b.h5", stdin=content)


@pytest.mark.parametrize("kind", ["npy", "nxa"])
def test_a_bound_pipe_serves_every_array(nxa, kind):
    content, _ = piped(nxa, kind, SMALL)
    np.savez(nxa.folder / "two.npz", p=SMALL, q=SMALL * 3)
    flags = ["-e", "x - y", "-w", "y=-"]
    nxa("convert", "two.npz", "less.npz", *flags, stdin=content)
    assert_array_equal(np.load(nxa.folder / "less.npz")["q"], SMALL * 2)
    assert nxa.text("stats", "two.npz", *flags, stdin=content) == nxa.text("stats", "less.npz")
    nxa("diff", "two.npz", "two.npz", *flags, stdin=content)
