"""The list of devices, whatever this machine has."""

import json
import re
from pathlib import Path

import pytest


def devices(nxa):
    return json.loads(nxa.text("devices", "--json"))["devices"]


def test_the_table_and_json_list_the_same_devices(nxa):
    listed = devices(nxa)
    assert listed[0]["id"] == "host"
    assert all(set(device) == {"id", "name", "memory"} for device in listed)
    assert all(device["memory"] > 0 for device in listed)
    rows = re.findall(r"^(host|\w+:\d+) ", nxa.text("devices"), re.MULTILINE)
    assert rows == [device["id"] for device in listed]


@pytest.mark.skipif(not Path("/etc/OpenCL/vendors/pocl.icd").exists(), reason="needs PoCL")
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
