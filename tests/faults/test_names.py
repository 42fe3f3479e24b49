"""Paths and names as people have them, in any locale."""

import json
import os
from itertools import cycle

import h5py
import numpy as np
import pytest
import zarr
from safetensors.numpy import load_file
from writes import NAMED

NAMES = ["two words", "12:30:00", "-dash", "température", "温度 ٣ 🌡", "100%s {} [a]*", "İI'\"\\"]
RAMP = np.arange(6).reshape(2, 3) / 4

# The last is not installed everywhere; it has a decimal comma, and its own upper case of i.
LOCALES = ["C", "C.UTF-8", "tr_TR.ISO-8859-9"]
each_locale = pytest.mark.parametrize("locale", LOCALES)


@pytest.fixture(autouse=True)
def in_locale(request, nxa, monkeypatch):
    monkeypatch.setenv("LC_ALL", request.getfixturevalue("locale"))
    np.save(nxa.folder / "ramp.npy", RAMP)


@pytest.mark.parametrize(("suffix", "locale"), list(zip([*NAMED, "npy", "csv"], cycle(LOCALES))))
def test_any_path_is_written_read_and_replaced(nxa, suffix, locale):
    latin1, longest = os.fsdecode(b"caf\xe9"), "é" * 120
    for stem in [*NAMES, "line\nbreak", latin1, longest]:
        (nxa.folder / stem).mkdir()
        path = f"{stem}/{stem}.{suffix}"
        nxa("run", f"--output={path}", "--", "x + 1", "ramp.npy")
        nxa("convert", "-O", "--eval=x - 1", "--", path, path)
        assert os.listdir(nxa.folder / stem) == [f"{stem}.{suffix}"]
        shown = nxa.text("run", f"--with=y={path}", "--", "x + y | x[1]", path)
        assert shown == "[1.5, 2.0, 2.5]\n"
        report = json.loads(nxa.text("info", "--json", "--", path))
        assert report["path"] == path.replace(latin1, "caf\ufffd")


def names_in(path):
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return list(file)
    readers = {".npz": np.load, ".safetensors": load_file, ".zarr": zarr.open_group}
    return list(readers[path.suffix](path))


@each_locale
@pytest.mark.parametrize("suffix", NAMED)
def test_any_name_is_kept(nxa, suffix, locale):
    path = nxa.folder / f"a b:c.{suffix}"
    # zarr-python takes a backslash for a slash.
    names = [name for name in NAMES if suffix != "zarr" or "\\" not in name]
    for name in names:
        nxa("run", "x", "ramp.npy", "-o", f"{path}:{name}")
    assert [array["name"] for array in nxa.info(path)["arrays"]] == sorted(names)
    if suffix != "nxa":
        assert sorted(names_in(path)) == sorted(names)
    for name in names:
        assert np.array_equal(nxa.array(f"{path}:{name}"), RAMP)
        chosen = json.loads(nxa.text("info", "--json", path, f"--include={name}"))["arrays"]
        assert [array["name"] for array in chosen] == [name]


@each_locale
def test_a_pattern_counts_characters_not_bytes(nxa, locale):
    np.savez(nxa.folder / "a.npz", **dict.fromkeys(NAMES, RAMP))
    for pattern in ["temp?rature", "temp[eé]rature"]:
        chosen = json.loads(nxa.text("info", "--json", "a.npz", "--include", pattern))["arrays"]
        assert [array["name"] for array in chosen] == ["température"]
