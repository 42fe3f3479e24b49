"""A model hub, mocked after Hugging Face's: it redirects to another server for large files."""

import json
import re
from urllib.parse import quote, unquote

import numpy as np
import pytest
from safetensors.numpy import save_file
from servers import Reply, file_reply

SHARDS = 6
TENSORS = {f"layer.{n}.weight": np.full((300, 500), n, "f4") for n in range(4 * SHARDS)}


def write_model(folder):
    folder.mkdir(parents=True)
    places = {
        name: f"model-{n // 4 + 1:05}-of-{SHARDS:05}.safetensors" for n, name in enumerate(TENSORS)
    }
    for shard in set(places.values()):
        save_file(
            {name: TENSORS[name] for name in TENSORS if places[name] == shard}, folder / shard
        )
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "config.json").write_text("{}")
    (folder / "tokenizer").mkdir()
    (folder / "tokenizer/vocab.txt").write_text("a\n")


def listing(folder, request, url):
    if not folder.is_dir():
        return Reply(404)
    target, _, cursor = request.target.partition("?cursor=")
    first, paths = int(cursor or 0), sorted(folder.iterdir())
    below = "/".join(unquote(target).split("/tree/")[1].split("/")[1:])
    entries = [
        {
            "type": "directory" if path.is_dir() else "file",
            "path": f"{below}/{path.name}".strip("/"),
        }
        for path in paths[first : first + 5]
    ]
    more = {"link": f'<{url}{target}?cursor={first + 5}>; rel="next"'} if paths[first + 5 :] else {}
    return Reply(200, more, json.dumps(entries).encode())


@pytest.fixture
def hub(nxa, serve, web, monkeypatch):
    """Has lab/open and lab/gated, whose revisions are the folders in hub/."""
    write_model(nxa.folder / "hub/main")

    def answer(request):
        pattern = r"(?:/api/models)?/lab/(open|gated)/(tree|resolve)/([^/?]+)/?([^?]*)"
        found = re.match(pattern, request.target)
        if not found or (
            found[1] == "gated" and request.headers.get("authorization") != "Bearer t"
        ):
            return Reply(401)
        path = nxa.folder / "hub" / found[3] / unquote(found[4])
        if found[2] == "tree":
            return listing(path, request, server.url)
        if path.suffix == ".safetensors" and path.exists():
            place = quote(str(path.relative_to(nxa.folder)))
            return Reply(302, {"location": f"{web.url}/{place}?signed"})
        return file_reply(path, request)

    server = serve(answer)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    return server


def test_info_takes_a_few_requests_for_each_shard(nxa, hub, web):
    assert [array["name"] for array in nxa.info("hf://lab/open")["arrays"]] == [
        array["name"] for array in nxa.info("hub/main")["arrays"]
    ]
    assert len(hub.requests + web.requests) <= 3 * SHARDS + 6
    assert web.bytes_sent <= SHARDS * 65536


def test_one_tensor_is_fetched_alone(nxa, hub, web):
    np.testing.assert_equal(nxa.array("hf://lab/open:layer.9.weight"), TENSORS["layer.9.weight"])
    assert web.bytes_sent < 2 * TENSORS["layer.9.weight"].nbytes


def test_a_model_is_converted_with_its_other_files(nxa, hub):
    nxa("convert", "hf://lab/open", "half/", "-e", "cast(f16)")
    nxa("diff", "half/", "hub/main")
    assert (nxa.folder / "half/tokenizer/vocab.txt").read_text() == "a\n"


@pytest.mark.parametrize("revision", ["v1.0", "refs/pr/7"])
def test_a_revision_and_a_path_are_named(nxa, hub, revision):
    folder = nxa.folder / "hub" / quote(revision, safe="") / "sub folder"
    folder.mkdir(parents=True)
    save_file({"w": np.arange(3)}, folder / "model.safetensors")
    for path in ("sub folder", "sub folder/model.safetensors:w"):
        np.testing.assert_equal(nxa.array(f"hf://lab/open@{revision}/{path}"), np.arange(3))
    assert "no such file" in nxa.error("info", "hf://lab/open@absent")


def test_the_token_comes_from_a_variable_or_its_file(nxa, hub, web, monkeypatch):
    assert "set HF_TOKEN" in nxa.error("info", "hf://lab/gated")
    (nxa.folder / ".cache/huggingface").mkdir(parents=True)
    (nxa.folder / ".cache/huggingface/token").write_text("t\n")
    nxa("info", "hf://lab/gated")
    monkeypatch.setenv("HF_TOKEN", "other")
    assert "has access" in nxa.error("info", "hf://lab/gated")
    assert not any("authorization" in request.headers for request in web.requests)


def test_a_signed_address_that_has_expired_is_renewed(nxa, hub, web):
    sound = web.answer
    web.answer = lambda request: Reply(403) if len(web.requests) == 2 else sound(request)
    url = f"hf://lab/open/model-00001-of-{SHARDS:05}.safetensors:layer.3.weight"
    np.testing.assert_equal(nxa.array(url), TENSORS["layer.3.weight"])
    assert len(web.requests) > 2
