"""Damaged files on which the HDF5 library crashes or loops. Later releases refuse some of them."""

import os
import signal
import subprocess

import h5py
import numpy as np
import pytest
from writes import contents

pytestmark = pytest.mark.usefixtures("unsanitized")


@pytest.fixture
def sound(nxa):
    with h5py.File(nxa.folder / "sound.h5", "w", libver=("earliest", "v110")) as file:
        dataset = file.create_dataset("t", data=np.arange(400.0), chunks=(100,), compression="gzip")
        dataset.attrs["unit"] = "kelvin"
    return (nxa.folder / "sound.h5").read_bytes()


def damage(nxa, sound, at, new):
    (nxa.folder / "bad.h5").write_bytes(sound[:at] + new + sound[at + len(new) :])


def test_a_crash_names_the_file_and_changes_nothing(nxa, sound):
    damage(nxa, sound, sound.index(b"TREE\1") + 26, b"\xff")  # The first chunk's size.
    nxa("run", "arange(3)", "-o", "old.nxa:one")
    before = contents(nxa.folder)
    for output in ["new.h5", "new.zarr", "old.nxa:two"]:
        assert "bad.h5" in nxa.error("convert", "bad.h5", output)
        assert contents(nxa.folder) == before


def test_a_loop_is_broken_off(nxa, sound):
    damage(nxa, sound, sound.index(b"GCOL") + 49, b"\0")  # The size of the heap's free space.
    done = nxa("verify", "bad.h5", "sound.h5", status=None)
    assert done.returncode in (0, 1)  # A library that does not loop may not mind.
    assert done.stdout.startswith(b"bad.h5: ")
    assert b"sound.h5: ok" in done.stdout


def test_verify_survives_damage_to_any_byte_of_a_header(nxa, sound):
    start = sound.index(b"HEAP")
    places = [at for at in range(start, start + 400) if any(sound[at - 1 : at + 1])]
    names = [f"{at}.h5" for at in places]
    for at, name in zip(places, names, strict=True):
        (nxa.folder / name).write_bytes(sound[:at] + b"\0" + sound[at + 1 :])
    done = nxa("verify", *names, "sound.h5", status=None)
    assert done.returncode in (1, 2)
    said = (done.stdout + done.stderr).decode()
    assert [name for name in [*names, "sound.h5"] if f"{name}:" not in said] == []


@pytest.mark.parametrize("crash", [signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE], ids=str)
def test_a_crash_inside_any_release_of_the_library(nxa, sound, crash):
    """strace brings the signal while the library locks the file."""
    inject = ["strace", "-fqq", "-o", os.devnull, f"--inject=flock:signal={crash.name}:when=1"]
    inject += ["--trace-path=sound.h5", nxa.binary]

    def run(*arguments):
        done = subprocess.run([*inject, *arguments], cwd=nxa.folder, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr.splitlines()[-1:]

    line = "sound.h5: the HDF5 library crashed; the file is damaged"
    assert run("info", "sound.h5") == (2, "", [f"nxa: error: {line}"])
    (nxa.folder / "other.h5").write_bytes(sound)
    status, found, _ = run("verify", "sound.h5", "other.h5")
    assert (status, found.splitlines()[0]) == (1, line)
    assert "other.h5: ok" in found
    status, listed, said = run("info", "--json", "other.h5", "sound.h5", "other.h5")
    assert (status, listed.count('{"path": "other.h5"'), said) == (2, 2, [f"nxa: error: {line}"])
