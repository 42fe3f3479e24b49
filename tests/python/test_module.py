"""The installed module, beside NumPy, h5py and netCDF4."""

import doctest
import importlib.metadata
import itertools
import re
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import warnings
from pathlib import Path

import h5py
import ml_dtypes
import netCDF4
import numpy as np
import nxa as module
import pytest
from npy_arrays import DTYPES, random_array
from safetensors.numpy import load_file
from servers import Server, files_in

ROOT = Path(__file__).parents[2]
RAMP = np.arange(24.0).reshape(2, 3, 4)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(script):
    return subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)


def test_the_command_is_native_and_of_the_same_version(nxa):
    assert nxa.binary.read_bytes().startswith(b"\x7fELF")
    assert nxa.text("--version").split() == ["nxa", importlib.metadata.version("nxa-arrays")]
    assert nxa.text("run", "arange(4) | sum", "--mpi") == "6\n"
    assert (nxa.binary.parents[1] / "share/man/man1/nxa.1").exists()


def test_the_manual(nxa, monkeypatch):
    monkeypatch.setenv("PATH", str(nxa.binary.parent), prepend=":")
    subprocess.run([ROOT / "samples/make_data.sh"], check=True)
    blocks = re.findall(r"```pycon\n(.*?)```", (ROOT / "man/nxa-python.3.md").read_text(), re.S)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, "manual", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert failed == 0 and attempted > 5


@pytest.mark.parametrize("dtype", [name for name in DTYPES if name != "bit"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 7)], ids=str)
def test_every_dtype_keeps_its_bits(dtype, shape):
    array = random_array(dtype, shape)
    module.save("a.nxa", array)
    for got, expected in ((module.load("a.nxa"), array), (module.run("transpose", array), array.T)):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert got.tobytes() == expected.tobytes() and got.flags.writeable


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **how):
        return self.array.__dlpack__(**how)


@pytest.mark.parametrize(
    "array",
    [
        *(RAMP[::-1, 1:, ::-2], RAMP.T, np.broadcast_to(RAMP[0, 0], (3, 4)), RAMP.astype(">i4")),
        np.frombuffer(b"x" + RAMP.tobytes(), offset=1),
        np.rec.fromarrays([RAMP.astype("c8"), RAMP.astype("f4")]).f0,
        *(memoryview(RAMP), [[1, 2], [3, 4]], 2.5, np.ma.array(RAMP)),
    ],
    ids=lambda array: type(array).__name__,
)
def test_any_layout_and_any_kind_of_array(array):
    np.testing.assert_array_equal(module.run("x * 2", array), np.asarray(array) * 2)


def test_bytes_dlpack_and_bits():
    assert module.run("sum", b"\1\2") == 3
    np.testing.assert_array_equal(module.run("x", OnlyDlpack(RAMP[:, ::2])), RAMP[:, ::2])
    np.testing.assert_array_equal(module.run("x % 3 == 0 | cast(bit)", RAMP), RAMP % 3 == 0)


def test_an_input_is_not_copied():
    large = np.ones(20_000_000, ml_dtypes.bfloat16)[::-2]
    tracemalloc.start()
    assert module.run("sum", large) == 10_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20


@pytest.mark.parametrize("dtype", ["f4", "i2", "i8"])
def test_a_masked_array_keeps_its_mask(dtype):
    assert module.run("mean", np.ma.masked_equal(np.array([1, 2, 99], dtype), 99)) == 1.5


def test_groups_are_dicts():
    module.save("a.h5", {"a": RAMP, "in": {"b": RAMP[0]}}, compression="gzip")
    with h5py.File("a.h5", "a") as file:
        np.testing.assert_array_equal(file["in/b"], RAMP[0])
        file["sites"] = ["Oslo", "Málaga"]
    got = module.load(Path("a.h5"))
    np.testing.assert_equal(
        got, {"a": RAMP, "in/b": RAMP[0], "sites": np.array(["Oslo", "Málaga"], object)}
    )
    assert module.run("{lo: min, hi: max}", "a.h5:a") == {"hi": 23, "lo": 0}
    assert module.run("x - b | max", {"w": RAMP + 1}, b={"w": RAMP}) == {"w": 1}


def test_a_cast_spares_integers_only_when_told():
    model = {"w": RAMP, "steps": np.array([2049])}
    with pytest.raises(module.Error, match="integers of 'steps'.*`kind`"):
        module.run("cast(f16)", model)
    module.run("cast(f16)", model, kind="float", output="half.safetensors")
    got = load_file("half.safetensors")
    assert (got["w"].dtype, got["steps"].tolist()) == ("f2", [2049])


def test_a_result_is_saved_with_its_labels_and_may_replace_its_input():
    module.run("axes(time, lat, lon) | .lat = [60, 30, 0]", RAMP, output="a.nc:t")
    module.run("sel(lat=20:70)", "a.nc", output="a.nc", overwrite=True, chunks={"time": 1})
    with netCDF4.Dataset("a.nc") as file:
        assert file["lat"][:].tolist() == [60, 30] and file["t"].chunking()[0] == 1
        np.testing.assert_array_equal(file["t"][:], RAMP[:, :2])


def test_info_agrees_with_the_command(nxa):
    nxa(
        "run", "ones(4, 3) | axes(time, lat) | .lat = [3, 2, 1]", "-o", "a.nc", "--attr", "n=[1, 2]"
    )
    ours, theirs = module.info("a.nc"), nxa.info("a.nc")
    assert ours["format"] == theirs["format"]
    for got, expected in zip(ours["arrays"], theirs["arrays"], strict=True):
        np.testing.assert_equal(got, {key: expected[key] for key in got})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: module.load("absent.npy"), "absent.npy"),
        (lambda: module.load("\udcff.npy"), "cannot open"),
        (lambda: module.run("sum(7)", RAMP), "no axis 7"),
        (lambda: module.run("x", RAMP, overwrte=True), "'overwrte' is no option"),
        (lambda: module.run("x", RAMP, chunks=[1]), "need an `output`"),
        (lambda: module.save("a.npy", ["text"]), "arrays of numbers"),
        (lambda: [module.save("a.npy", RAMP) for _ in "12"], "give `overwrite`"),
    ],
)
def test_errors(call, message):
    with pytest.raises(module.Error, match=message):
        call()


def test_a_warning_is_pythons_and_as_an_error_keeps_the_output_away():
    with pytest.warns(UserWarning, match="range of int8") as heard:
        module.run("cast(i8, overflow=warn)", [300])
    assert heard[0].filename == __file__
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning):
        module.run("cast(i8, overflow=warn)", [300], output="a.npy")
    assert not list(Path().iterdir())


def test_other_threads_run_and_ctrl_c_stops_a_job():
    def interrupt():
        while not list(Path().iterdir()):  # The job has begun to write.
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    # A shell starts a background job with SIGINT ignored, and then Python sets no handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        module.run("arange(1e14) | sin | sum", output="a.zarr")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["nxa", "h5py", "netCDF4"])), ids="-".join
)
def test_any_order_of_import(order):
    script = f"""
import {", ".join(order)}
with netCDF4.Dataset("a.nc", "w") as file:
    file.createDimension("n", 3)
    file.createVariable("v", "f4", "n", "zlib")[:] = [1, 2, 3]
with h5py.File("a.nc") as held:
    nxa.run("x * 2", "a.nc", output="b.nc", compression="gzip")
    print(*(file["v"][:].sum() for file in (held, h5py.File("b.nc"), netCDF4.Dataset("b.nc"))))
"""
    with python(script) as run:
        assert run.communicate()[0] == "6.0 12.0 12.0\n"
    assert run.returncode == 0


def test_a_forked_worker_has_connections_of_its_own(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3))
    peers = []

    class Noting(Server):
        def process_request(self, request, address):
            peers.append(address)
            super().process_request(request, address)

    script = """if True:
        import os, sys, nxa
        assert nxa.run("sum", sys.argv[1]) == 3
        if os.fork() == 0:
            os._exit(int(nxa.run("sum", sys.argv[1])))
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
    """
    with Noting(files_in(tmp_path)) as server:
        subprocess.run([sys.executable, "-c", script, f"{server.url}/a.npy"], check=True)
    assert len(peers) == 2
