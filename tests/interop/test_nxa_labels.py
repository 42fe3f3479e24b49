"""Unlimited axes in nxa files, and streams of an array that comes after its coordinates."""

import io
import resource
import struct
import subprocess

import netCDF4
import numpy as np
import nxa_reader
import pytest
from test_nxa_damage import flipped, offsets_of

LEADS_WITH_COORDINATES = 4
VALUES = np.arange(600_000.0).reshape(3, -1)


def hints(content):
    return struct.unpack_from("<I", content, 12)[0]


@pytest.fixture
def labelled(nxa):
    """With an unlimited coordinate, as an nxa stream that says which array is which."""
    with netCDF4.Dataset(nxa.folder / "a.nc", "w") as file:
        file.createDimension("day", None)
        file.createDimension("site", VALUES.shape[1])
        file.createVariable("day", "i4", ("day",))[:] = [7, 8, 9]
        file.createVariable("rain", "f8", ("day", "site"))[:] = VALUES
    stream = nxa("run", "x", "a.nc", "-o", "-").stdout
    assert hints(stream) & LEADS_WITH_COORDINATES
    return stream


def piped(nxa, stream, *arguments):
    """With no room for a copy of the stream."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = subprocess.run(
        [nxa.binary, *arguments], input=stream, capture_output=True, preexec_fn=limit, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def test_unlimited_axes_pass_through_a_stream(nxa, labelled):
    items = nxa_reader.read(piped(nxa, labelled, "convert", "-", "-"))
    assert (items["day"].unlimited, items["rain"].unlimited) == ([True], [True, False])
    assert items["day"].values.tolist() == [7, 8, 9]
    np.testing.assert_array_equal(items["rain"].values, VALUES)


@pytest.mark.parametrize("source", ["-", "-:rain"])
def test_the_data_array_streams(nxa, labelled, source):
    result = piped(nxa, labelled, "run", "sum", source, "--to", "npy")
    assert np.load(io.BytesIO(result)) == VALUES.sum()


def test_every_array_can_be_reached(nxa, labelled):
    assert piped(nxa, labelled, "run", "x", "-:day") == b"[7, 8, 9]\n"
    assert b"ok, 2 arrays" in piped(nxa, labelled, "verify", "-")
    assert "day, rain" in nxa.error("run", "x", "-:snow", stdin=labelled)


def test_damage_to_a_coordinate_shows(nxa, labelled):
    damaged = flipped(labelled, offsets_of(labelled, "CHNK")[0] + 56)
    assert "standard input:day" in nxa.error("run", "sum", "-", stdin=damaged)


def test_a_second_data_array_ends_the_promise(nxa, labelled):
    path = nxa.folder / "a.nxa"
    path.write_bytes(labelled)
    assert nxa.array("a.nxa", pipeline="sum") == VALUES.sum()
    nxa("run", "arange(3)", "-o", "a.nxa:snow")
    assert not hints(path.read_bytes()) & LEADS_WITH_COORDINATES
    assert nxa.array("a.nxa:rain", pipeline="sum") == VALUES.sum()
