"""The list of devices, whatever this machine has, and pipelines on PoCL."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

needs_pocl = pytest.mark.skipif(
    not Path("/etc/OpenCL/vendors/pocl.icd").exists(), reason="needs PoCL"
)


def devices(nxa):
    return json.loads(nxa.text("devices", "--json"))["devices"]


def test_the_table_and_json_list_the_same_devices(nxa):
    listed = devices(nxa)
    assert listed[0]["id"] == "host"
    assert all(set(device) == {"id", "name", "memory"} for device in listed)
    assert all(device["memory"] > 0 for device in listed)
    rows = re.findall(r"^(host|\w+:\d+) ", nxa.text("devices"), re.MULTILINE)
    assert rows == [device["id"] for device in listed]


@needs_pocl
def test_an_installed_driver_is_found(nxa):
    assert "opencl:0" in [device["id"] for device in devices(nxa)]


def test_without_drivers_the_table_says_why(nxa, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(nxa.folder))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert [device["id"] for device in devices(nxa)] == ["host"]
    assert re.findall(r"^(cuda|opencl)  +\S", nxa.text("devices"), re.MULTILINE) == [
        "cuda",
        "opencl",
    ]


def test_other_commands_load_no_device_library(nxa, monkeypatch):
    monkeypatch.setenv("LD_DEBUG", "files")
    libraries = re.compile(rb"libOpenCL|libcuda")
    assert libraries.search(nxa("devices").stderr)
    assert not libraries.search(nxa("run", "ones(3) | to(host) | sum").stderr)


def test_a_missing_device_is_an_error_and_leaves_no_output(nxa):
    said = nxa.error("run", "ones(3) | to(cuda:99)", "-o", "out.npy")
    assert "there is no device 'cuda:99'" in said
    assert re.search("only host exists|the devices are host, ", said)
    assert not list(nxa.folder.iterdir())


@needs_pocl
def test_a_file_larger_than_the_budget_streams_through_a_device(nxa):
    x = np.random.default_rng(1).standard_normal((1500, 2000), np.float32)
    np.save(nxa.folder / "x.npy", x)
    pipeline = "to(opencl) | transpose | sqrt(x * x + 1) | x - max(1, keepdims=true)"
    lengths = np.sqrt(x.T * x.T + 1)
    got = nxa.array("x.npy", "--memory", "4M", pipeline=pipeline)
    np.testing.assert_array_equal(got, lengths - lengths.max(1, keepdims=True))


@needs_pocl
def test_a_sum_on_a_device_has_the_same_bits_for_any_threads(nxa):
    np.save(nxa.folder / "x.npy", np.random.default_rng(2).standard_normal(1_000_000))
    sums = [
        nxa.array("x.npy", "--memory", "4M", "--threads", threads, pipeline="to(opencl) | std")
        for threads in (1, 3)
    ]
    assert sums[0] == sums[1] == pytest.approx(np.load(nxa.folder / "x.npy").std(), rel=1e-14)


@needs_pocl
def test_explain_shows_where_stages_run_and_what_crosses(nxa):
    pipeline = "x[::2, ::2] | transpose | to(opencl) | to(opencl:0) | exp | to(host) | neg"
    arguments = ("explain", pipeline, "--shape", "8,8", "--dtype", "c64")
    stages = json.loads(nxa.text(*arguments, "--json"))["stages"]
    assert [stage["device"] for stage in stages] == ["host"] * 3 + ["opencl:0"] * 2 + ["host"] * 3
    assert [(stage["strides"], stage["view"]) for stage in stages[3:5]] == [
        ([1, 4], False),
        ([1, 4], True),
    ]
    table = " ".join(nxa.text(*arguments).split())
    assert "opencl:0 declines exp of complex64: there is no kernel for it" in table
    assert "between host and device: about 256 B in 2 copies" in table


@needs_pocl
def test_the_layout_on_a_device_can_be_kept(nxa):
    pipeline = "arange(12) | reshape(3, 4) | x[::-1, ::2] | to(opencl)"
    nxa("run", pipeline, "-o", "kept.nxa", "--keep-layout")
    assert nxa.info("kept.nxa")["arrays"][0]["strides"] == [-2, 1]
    assert nxa.array("kept.nxa").tolist() == [[8, 10], [4, 6], [0, 2]]
