"""A server that fails gives the right values or an error."""

import collections
import os
import time
from dataclasses import replace

import numpy as np
import pytest
from all_formats import assert_holds, each
from npy_arrays import random_array, write
from servers import Reply, files_in

ARRAY = random_array("int32", (400, 1000))
STORAGES = {
    "a.npy": "",
    "a.h5": "--chunks 100,500 --compress gzip",
    "a.nxa": "--chunks 100,500",
    "a.zarr": "--chunks 100,500",
    "sharded.zarr": "--chunks 100,500 --shards 200,1000",
}
FAULTS = {
    "429": lambda reply: Reply(429),
    "503": lambda reply: Reply(503, body=b"<Error><Code>SlowDown</Code></Error>"),
    "short": lambda reply: replace(reply, ending="short"),
    "unmarked": lambda reply: replace(reply, ending="unmarked"),
    "reset": lambda reply: replace(reply, ending="reset"),
}


@pytest.fixture(params=STORAGES)
def name(request, nxa):
    write(nxa, request.param, ARRAY, *STORAGES[request.param].split())
    return request.param


def inject(server, fault, when):
    """`when` gets the request, and how often it has come."""
    sound, counts = server.answer, collections.Counter()

    def answer(request):
        key = request.method, request.target, request.headers.get("range")
        counts[key] += 1
        reply = sound(request)
        return fault(reply) if reply.status < 300 and when(request, counts[key]) else reply

    server.answer = answer


def is_for_values(request):
    """Whether it is past the start of a file, or for a Zarr chunk."""
    return "/c/" in request.path or not request.headers.get("range", "bytes=0").startswith(
        "bytes=0"
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_outlasted(nxa, web, name, fault):
    inject(web, FAULTS[fault], lambda request, count: count == 1)
    np.testing.assert_equal(nxa.array(f"{web.url}/{name}"), ARRAY)


@pytest.mark.parametrize(
    ("fault", "cause"), [("503", "503 (SlowDown)"), ("unmarked", "cut off"), ("reset", "attempts")]
)
def test_a_lasting_fault_is_an_error(nxa, web, fault, cause):
    write(nxa, "a.zarr", ARRAY)
    inject(web, FAULTS[fault], lambda request, count: is_for_values(request))
    assert cause in nxa.error("run", "x", f"{web.url}/a.zarr", "-o", "out.npy")
    assert not (nxa.folder / "out.npy").exists()


def test_a_stall_is_outlasted_once_and_then_an_error(nxa, web, monkeypatch):
    monkeypatch.setenv("NXA_TIMEOUT", "1")
    write(nxa, "a.npy", np.arange(3))
    inject(web, lambda reply: replace(reply, ending="stall"), lambda request, count: count != 2)
    np.testing.assert_equal(nxa.array(f"{web.url}/a.npy"), np.arange(3))
    assert "Timeout" in nxa.error("run", "x", f"{web.url}/a.npy")


@pytest.mark.parametrize("status", [400, 401, 403, 410])
def test_only_a_404_is_absence(nxa, web, name, status):
    inject(web, lambda reply: Reply(status), lambda request, count: is_for_values(request))
    assert str(status) in nxa.error("run", "sum", f"{web.url}/{name}")
    assert str(status) in nxa.error("convert", f"{web.url}/{name}", f"copy-{name}")
    assert os.listdir(nxa.folder) == [name]


def test_an_absent_chunk_is_filled(nxa, web):
    write(nxa, "a.zarr", ARRAY, "--chunks", "100,1000")
    (nxa.folder / "a.zarr/c/1/0").unlink()
    expected = ARRAY.copy()
    expected[100:200] = 0
    np.testing.assert_equal(nxa.array(f"{web.url}/a.zarr"), expected)


@each(lambda form: not form.told)
def test_a_denial_of_any_one_request_is_never_data(nxa, web, form):
    url, sound = f"{web.url}/a{form.suffix}", web.answer
    chunks = ["--chunks", "200,500"] if form.name in ("zarr", "hdf5", "nxa") else []
    write(nxa, f"a{form.suffix}", ARRAY, *chunks)
    right = nxa("run", "sum(0)", url).stdout
    for denied in {(sent.path, sent.headers.get("range")) for sent in web.requests}:
        web.answer = lambda request, denied=denied: (
            Reply(403) if (request.path, request.headers.get("range")) == denied else sound(request)
        )
        done = nxa("run", "sum(0)", url, status=None)
        assert (done.returncode, done.stdout) in [(0, right), (2, b"")], denied


def test_retry_after_is_honoured(nxa, web):
    write(nxa, "a.npy", np.arange(3))
    times = []

    def is_first(request, count):
        times.append(time.monotonic())
        return count == 1

    inject(web, lambda reply: Reply(429, {"retry-after": "1"}), is_first)
    nxa("run", "x", f"{web.url}/a.npy")
    assert times[1] - times[0] >= 1
    web.answer = lambda request: Reply(429, {"retry-after": "86400"})
    assert "try again in 86400 s" in nxa.error("run", "x", f"{web.url}/a.npy")


@pytest.mark.parametrize("hidden", ["", "etag", "last-modified"])
def test_an_object_that_changes_is_an_error(nxa, web, name, hidden):
    sound = web.answer
    files = [
        path for path in (nxa.folder / name, *(nxa.folder / name).rglob("*")) if path.is_file()
    ]

    def answer(request):
        if is_for_values(request):
            for path in files:
                os.utime(path, (2_000_000_000, 2_000_000_000))
        reply = sound(request)
        reply.headers.pop(hidden, None)
        return reply

    for path in files:
        os.utime(path, (1e9, 1e9))
    web.answer = answer
    said = nxa.error("run", "x", f"{web.url}/{name}", "-o", "out.npy")
    assert "while it was read" in said
    assert not (nxa.folder / "out.npy").exists()


@each()
@pytest.mark.parametrize("when", ["always", "later", "in part"])
def test_a_server_may_ignore_ranges(nxa, web, form, when):
    write(nxa, f"a{form.suffix}", ARRAY)
    sound = web.answer

    def answer(request):
        if when == "in part" and "range" in request.headers:
            first, last = map(int, request.headers["range"][6:].split("-"))
            request.headers["range"] = f"bytes={first}-{min(last, first + 49_999)}"
        elif when == "always" or is_for_values(request):
            request.headers.pop("range", None)
        return sound(request)

    web.answer = answer
    assert_holds(nxa, form, f"{web.url}/a{form.suffix}", ARRAY, None, "x[::-7]", ARRAY[::-7])


@pytest.mark.parametrize("fault", ["429", "503", "reset"])
@pytest.mark.parametrize("suffix", [".npy", ".zarr"])
@pytest.mark.parametrize("rows", [10, 9000])
def test_a_write_outlasts_lost_answers(nxa, s3, relay, fault, suffix, rows):
    """The server has done each thing, but nxa hears of that only the second time."""
    array, url = random_array("uint32", (rows, 1024)), f"{s3.url}/a{suffix}"
    inject(
        relay, FAULTS[fault], lambda request, count: count == 1 and "uploads" not in request.target
    )
    write(nxa, url, array)
    np.testing.assert_equal(nxa.array(url), array)


@pytest.mark.parametrize("suffix", [".npy", ".h5", ".zarr"])
def test_a_denied_write_leaves_nothing(nxa, s3, relay, suffix):
    sound, puts = relay.answer, []

    def answer(request):
        puts.extend([request] * (request.method == "PUT"))
        return Reply(403) if puts[1:2] and request is puts[1] else sound(request)

    relay.answer = answer
    array = random_array("uint32", (9000, 1024))
    assert b"403" in write(nxa, f"{s3.url}/a{suffix}", array, status=2).stderr
    assert (s3.keys(), s3.open_uploads()) == ([], [])


@pytest.mark.parametrize("key", ["1", ".zattrs"])
def test_a_redirect_to_a_web_page_is_no_absence(nxa, serve, key):
    nxa(
        "run", "arange(8)", "-o", "a.zarr", "--zarr-format=2", "--chunks=2", "--attr=scale_factor=2"
    )

    def answer(request):
        if request.path == "/maintenance/":
            return Reply(200, {"content-type": "text/html"}, b"<p>Back soon</p>")
        if request.path == f"/a.zarr/{key}":
            return Reply(302, {"location": "/maintenance/"})
        return files_in(nxa.folder)(request)

    assert "a.zarr" in nxa.error("show", f"{serve(answer).url}/a.zarr")
