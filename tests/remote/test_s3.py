"""S3 as boto3 and zarr-python see it, its credentials, and uploads that are cut off."""

import io
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
import xarray as xr
import zarr
from labelled import write_climate
from npy_arrays import as_npy, random_array, write
from safetensors.numpy import load, save_file
from servers import KEY_ID, SECRET_KEY, Reply

RAMP = np.arange(12.0).reshape(3, 4)
ODD_NAMES = ["a b", "a+b", "year=2020", "100%25", "what?", "a#b", "a&b<c>", "é ü", "a~(b)*'!"]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_a_key_is_text(nxa, s3, name):
    write(nxa, f"{s3.url}/{name}/{name}.npy", RAMP)
    assert s3.keys() == [f"{name}/{name}.npy"]
    np.testing.assert_equal(np.load(io.BytesIO(s3.get(f"{name}/{name}.npy"))), RAMP)
    np.testing.assert_equal(nxa.array(f"{s3.url}/{name}/{name}.npy"), RAMP)

    zarr.open_group(nxa.folder / f"{name}.zarr").create_array(name, data=RAMP)
    nxa("convert", s3.upload(nxa.folder / f"{name}.zarr"), f"{s3.url}/copy {name}.zarr")
    for key, data in s3.snapshot().items():
        (nxa.folder / "back" / key).parent.mkdir(parents=True, exist_ok=True)
        (nxa.folder / "back" / key).write_bytes(data)
    np.testing.assert_equal(zarr.open(nxa.folder / f"back/copy {name}.zarr")[name][:], RAMP)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_xarray_reads_what_nxa_wrote_and_nxa_what_xarray_did(nxa, s3, web, version):
    write_climate(nxa.folder / "in.nc")
    nxa("convert", f"{web.url}/in.nc", f"{s3.url}/a b+c=d.zarr", "--zarr-format", version)
    with xr.open_dataset(nxa.folder / "in.nc") as expected:
        got = xr.open_zarr(s3.zarr_store("a b+c=d.zarr"), chunks=None, consolidated=False)
        xr.testing.assert_allclose(got.load(), expected)
        expected[["wind"]].to_zarr(s3.zarr_store("theirs.zarr"), zarr_format=version)
        np.testing.assert_equal(nxa.array(f"{s3.url}/theirs.zarr:wind"), expected.wind.values)


def test_a_listing_has_many_pages(nxa, s3):
    tensors = {f"t{number}": np.array([number]) for number in range(1050)}
    save_file(tensors, nxa.folder / "in.safetensors")
    nxa("convert", "in.safetensors", f"{s3.url}/a.zarr")
    s3.put("a.zarr/zarr.json", b'{"zarr_format": 3, "node_type": "group"}')  # Not consolidated.
    nxa("convert", f"{s3.url}/a.zarr", f"{s3.url}/out.safetensors")
    np.testing.assert_equal(load(s3.get("out.safetensors")), tensors)


def test_a_model_goes_there_and_back_with_its_other_files(nxa, s3):
    tensors = {f"w{n}": np.full(1000, n, "f4") for n in range(5)}
    (nxa.folder / "in").mkdir()
    save_file(tensors, nxa.folder / "in/model.safetensors")
    (nxa.folder / "in/config.json").write_text("{}")
    (nxa.folder / "in/vocab.txt").write_text("a\nb\n")
    nxa("convert", "in/", f"{s3.url}/model/", "--shard-size", "10K")
    keys = s3.keys()
    assert sum(key.endswith(".safetensors") for key in keys) == 3
    nxa("convert", f"{s3.url}/model/", "back/")
    nxa("diff", "in/", "back/")
    assert (nxa.folder / "back/vocab.txt").read_text() == "a\nb\n"


def test_a_picture_and_a_table_are_written(nxa, s3):
    write(nxa, "a.npy", RAMP)
    nxa("plot", "a.npy", "-o", f"{s3.url}/a.png")
    nxa("run", "x", "a.npy", "-o", f"{s3.url}/a.csv")
    assert s3.get("a.png").startswith(b"\x89PNG")
    np.testing.assert_equal(np.loadtxt(io.BytesIO(s3.get("a.csv")), delimiter=","), RAMP)


def test_only_s3_is_written(nxa, web):
    assert "only to s3://" in nxa.error("run", "arange(3)", "-o", f"{web.url}/a.npy")
    assert all(request.method == "GET" for request in web.requests)


def test_credentials_come_from_a_profile_or_else_there_are_none(nxa, s3, public, monkeypatch):
    for place in (s3, public):
        place.put("a.npy", as_npy(RAMP))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "SignatureDoesNotMatch" in nxa.error("info", f"{s3.url}/a.npy")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "anonymous" in nxa.error("info", f"{s3.url}/a.npy")
    np.testing.assert_equal(nxa.array(f"{public.url}/a.npy"), RAMP)

    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert "no AWS profile 'lab'" in nxa.error("info", f"{s3.url}/a.npy")
    (nxa.folder / ".aws").mkdir()
    (nxa.folder / ".aws/credentials").write_text(
        "[default]\naws_access_key_id=a\naws_secret_access_key=b\n\n# Ours.\n[lab]\r\n"
        f"aws_access_key_id = {KEY_ID}\r\nAWS_SECRET_ACCESS_KEY={SECRET_KEY}\r\n"
    )
    endpoint = s3.client.meta.endpoint_url
    (nxa.folder / ".aws/config").write_text(f"[profile lab]\nendpoint_url = {endpoint}\n")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("https_proxy", endpoint)  # So that a fault here reaches no other host.
    np.testing.assert_equal(nxa.array(f"{s3.url}/a.npy"), RAMP)


def test_a_bucket_may_lie_in_another_region(nxa, s3, relay):
    s3.put("a.npy", as_npy(RAMP))
    sound = relay.answer
    moved = Reply(301, {"x-amz-bucket-region": "eu-north-1"})
    relay.answer = lambda r: sound(r) if "/eu-north-1/" in r.headers["authorization"] else moved
    np.testing.assert_equal(nxa.array(f"{s3.url}/a.npy"), RAMP)


def test_a_public_bucket_of_google_gets_no_aws_keys(nxa, public, relay, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", relay.url)
    zarr.open_group(nxa.folder / "a.zarr").create_array("x", data=RAMP)
    url = public.upload(nxa.folder / "a.zarr").replace("s3:", "gs:")
    np.testing.assert_equal(nxa.array(url), RAMP)
    assert not any("authorization" in request.headers for request in relay.requests)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=str)
@pytest.mark.parametrize("name", ["a.npy", "a.h5", "a.zarr", "a.zarr:group/x", "model/"])
def test_a_killed_upload_leaves_nothing_that_opens(nxa, s3, relay, name, ending):
    tensors = {f"w{n}": random_array("uint32", (3000, 1024)) for n in range(3)}
    save_file(tensors, nxa.folder / "in.safetensors")
    url, sound = f"{s3.url}/{name}", relay.answer
    command = ["run", "cat(.w0, .w1, .w2)", "in.safetensors", "-o", url]
    if name == "model/":
        command = ["convert", "in.safetensors", url, "--shard-size", "13M"]
    stored, under_way, ended = [], threading.Event(), threading.Event()

    def answer(request):
        """Holds back all that is written after the first two pieces."""
        if request.method == "PUT":
            stored.append(request)
            if not any(request is each for each in stored[:2]):
                under_way.set()
                ended.wait(60)
                return Reply(503)
        return sound(request)

    relay.answer = answer
    with subprocess.Popen([nxa.binary, *command], cwd=nxa.folder) as run:
        assert under_way.wait(60)
        run.send_signal(ending)
        assert run.wait(60) == -ending
    ended.set()
    relay.answer = sound
    nxa.error("info", url)
    nxa.error("info", url.removesuffix(":group/x"))
    if ending != signal.SIGKILL:
        assert not s3.open_uploads()


@pytest.mark.parametrize("name", ["a.zarr", "a.zarr:group/x"])
def test_no_chunk_is_removed_from_under_metadata_that_may_have_arrived(nxa, s3, relay, name):
    sound = relay.answer

    def answer(request):
        """Stores the array's metadata, but says that it has failed."""
        reply = sound(request)
        is_metadata = request.method == "PUT" and b'"array"' in request.body
        return Reply(400) if is_metadata else reply

    relay.answer = answer
    nxa.error("run", "arange(1, 101)", "--chunks", "10", "-o", f"{s3.url}/{name}")
    relay.answer = sound
    array = f"{s3.url}/{name.replace(':', '/')}"
    np.testing.assert_equal(nxa.array(array), np.arange(1, 101))


def before_first_put(relay, suffix, step):
    """Has `step` happen just before that object reaches S3."""
    passed_on, steps = relay.answer, [step]

    def answer(request):
        if request.method == "PUT" and request.path.endswith(suffix) and steps:
            steps.pop()()
        return passed_on(request)

    relay.answer = answer


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize(("version", "key"), [(2, "/.zmetadata"), (3, "a.zarr/zarr.json")])
def test_runs_that_add_at_once_are_all_in_the_consolidated_metadata(nxa, s3, relay, version, key):
    zarr.open_group(nxa.folder / "a.zarr", zarr_format=version)["old"] = RAMP
    zarr.consolidate_metadata(nxa.folder / "a.zarr")
    url = s3.upload(nxa.folder / "a.zarr")
    before_first_put(relay, key, lambda: write(nxa, f"{url}:quick", RAMP))
    write(nxa, f"{url}:slow", RAMP)
    found = zarr.open_consolidated(s3.zarr_store("a.zarr"), mode="r")
    assert sorted(found.array_keys()) == ["old", "quick", "slow"]


def test_a_run_that_replaces_its_input_does_not_undo_another(nxa, s3, relay):
    url = f"{s3.url}/a.npy"
    write(nxa, url, RAMP)
    before_first_put(relay, "a.npy", lambda: nxa("run", "x + 10", url, "-o", url, "-O"))
    assert "in the meantime" in nxa.error("run", "x + 1", url, "-o", url, "-O")
    np.testing.assert_equal(nxa.array(url), RAMP + 10)


def test_a_signal_takes_back_the_chunks_that_are_on_their_way(nxa, s3, relay):
    relay.delay = 0.2
    command = [nxa.binary, "run", "arange(1, 5000)", "-o", f"{s3.url}/a.zarr", "--chunks=10"]
    begun = threading.Event()
    before_first_put(relay, "/c/40", begun.set)
    with subprocess.Popen(command) as run:
        assert begun.wait(60)
        run.send_signal(signal.SIGTERM)
    assert run.returncode == -signal.SIGTERM
    while relay.in_flight:
        time.sleep(0.01)
    assert s3.keys() == []
