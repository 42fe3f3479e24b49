"""Only what a job needs is fetched, in few requests, many at a time, and in bounded memory."""

import json
import re
import subprocess
import threading

import netCDF4
import numpy as np
import pytest
import zarr
from all_formats import assert_holds, each
from npy_arrays import random_array, write

MIB = 1 << 20


@pytest.mark.parametrize("chunks", [(1, 90, 180), (1, 30, 60), (10, 90, 180)], ids=str)
def test_one_map_of_a_chunked_hdf5_file_takes_few_requests(nxa, web, chunks):
    field = np.random.default_rng(0).random((730, 90, 180), "f4")
    with netCDF4.Dataset(nxa.folder / "a.nc", "w") as file:
        for name, length in {"time": None, "lat": 90, "lon": 180}.items():
            file.createDimension(name, length)
            file.createVariable(name, "f8", [name])[:] = np.arange(length or 730)
        file.createVariable("t", "f4", ["time", "lat", "lon"], "zlib", 1, chunksizes=chunks)
        file["t"][:] = field
    np.testing.assert_equal(nxa.array(f"{web.url}/a.nc:t", pipeline="sel(time=500)"), field[500])
    assert len(web.requests) < 20
    assert web.bytes_sent < 3 * MIB


@each()
def test_a_slice_is_fetched_alone_and_the_whole_once(nxa, web, form):
    array, url = random_array("uint32", (32, 512, 512)), f"{web.url}/a{form.suffix}"
    write(nxa, f"a{form.suffix}", array)
    assert_holds(nxa, form, url, array, None, "x[20, :9]", array[20, :9])
    assert web.bytes_sent < array.nbytes / 4
    web.bytes_sent = 0
    web.requests.clear()
    assert_holds(nxa, form, url, array)
    assert web.bytes_sent < array.nbytes * 1.2
    assert len(web.requests) < 150


def test_explain_foretells_the_requests(nxa, web):
    write(nxa, "a.zarr", np.ones((100, 100)), "--chunks", "10,10")
    plan = json.loads(nxa.text("explain", "--json", "x[:30] | sum", f"{web.url}/a.zarr"))
    assert not any("/c/" in request.path for request in web.requests)
    nxa("run", "x[:30] | sum", f"{web.url}/a.zarr")
    assert plan["requests"] == sum("/c/" in request.path for request in web.requests) == 30
    assert json.loads(nxa.text("explain", "--json", "sum", "a.zarr"))["requests"] == 0


@pytest.mark.parametrize("pipeline", ["sum", "sum(0)", "x + 1"])
@pytest.mark.parametrize("name", ["a.zarr", "a.h5", "a.npy"])
def test_dozens_of_requests_are_in_flight_with_one_thread(nxa, web, name, pipeline):
    """The server answers only once it has them."""
    flags = ["--chunks", "1,1100,1000"] * (name != "a.npy")
    nxa(
        "run",
        "arange(110000000) | cast(u32) | reshape(100, 1100, 1000)",
        "-o",
        name,
        *flags,
        *(["--compress", "none"] if flags else []),
    )
    sound, enough = web.answer, threading.Event()

    def answer(request):
        first, _, last = request.headers.get("range", "bytes=0-0")[6:].partition("-")
        if web.in_flight >= 24:
            enough.set()
        if int(last) - int(first) > 500_000 and not enough.wait(20):
            enough.set()
        return sound(request)

    web.answer = answer
    nxa("run", pipeline, f"{web.url}/{name}", "--threads=1", "-o", "/dev/null", "--to=npy")
    assert web.most_in_flight >= 24


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("name", ["a.zarr", "a.h5", "a.npy"])
def test_memory_is_bounded(nxa, s3, web, name):
    nxa("run", "arange(4e7) | sin | reshape(-1, 5000)", "-o", name)
    command = ["run", "x * 2", f"{web.url}/{name}", "-o", f"{s3.url}/{name}", "--memory=32M"]
    subprocess.run(["time", "-f%M", "-opeak", nxa.binary, *command], cwd=nxa.folder, check=True)
    assert int((nxa.folder / "peak").read_text()) < (32 + 48) * 1024


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_zarr_needs_consolidated_metadata_or_a_listing_or_a_name(nxa, web, version):
    group = zarr.open_group(nxa.folder / "a.zarr", zarr_format=version)
    for number in range(30):
        group.create_array(f"g/v{number}", data=np.arange(3) + number)
    url = f"{web.url}/a.zarr"
    assert "name an array" in nxa.error("info", url)
    np.testing.assert_equal(nxa.array(f"{url}:g/v7"), [7, 8, 9])
    zarr.consolidate_metadata(group.store)
    web.requests.clear()
    assert len(nxa.info(url)["arrays"]) == 30
    assert len(web.requests) < 15


def test_a_local_job_loads_no_library_for_servers(nxa, monkeypatch):
    monkeypatch.setenv("LD_DEBUG", "files")
    loaded = nxa("run", "arange(3)", "-o", "a.zarr").stderr.decode()
    assert "libc.so" in loaded
    if re.search(r"libcurl.* needed by \S*/libhdf5", loaded):
        pytest.skip("this build of HDF5 links curl itself")
    assert not any(name in loaded for name in ("libssl", "libcurl"))
