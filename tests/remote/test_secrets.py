"""Credentials reach their own server alone, and a remote file leads to nothing else."""

import base64
import json
import ssl

import h5py
import numpy as np
import pytest
import trustme
from npy_arrays import write
from safetensors.numpy import save_file
from servers import KEY_ID, SECRET_KEY, Reply, files_in

RAMP = np.arange(100_000)


def redirecting_to(server):
    return lambda request: Reply(302, {"location": f"{server.url}/{request.path.split('/')[-1]}"})


def test_a_query_and_a_password_are_sent_but_never_shown(nxa, web):
    for name in ("a.h5:x", "a.zarr:x"):
        write(nxa, name, RAMP)
    base = web.url.replace("//", "//me:hush%401@")
    commands = [
        "info",
        "info --json",
        "stats",
        "verify",
        "show",
        "explain x",
        "run x[0,0]",
        "infoo",
    ]
    for name in ("a.h5", "a.zarr", "absent.h5"):
        for url in (f"{base}/{name}?sig=hush&at=10:30:00", f"{base}/{name}?sig=hush:x"):
            lines = [[*command.split(), url] for command in commands]
            lines += [["diff", url, "a.h5"], ["run", "x + y[0,0]", "a.h5", "-w", f"y={url}"]]
            lines += [["run", url], ["run", "x", "a.h5", "-o", url], ["run", "x", "-w", url]]
            lines += [["run", "x", "--cat", url, url, "-o", "joined.nc", "-O"]]
            for line in lines:
                done = nxa(*line, status=None)
                assert b"hush" not in done.stdout + done.stderr, line
    assert b"hush" not in (nxa.folder / "joined.nc").read_bytes()
    np.testing.assert_equal(nxa.array(f"{base}/a.zarr?sig=hush:x"), RAMP)
    login = "Basic " + base64.b64encode(b"me:hush@1").decode()
    for request in web.requests:
        assert request.headers["authorization"] == login
        assert request.target.split("?")[1] in ("sig=hush", "sig=hush&at=10:30:00")


def test_no_credential_follows_a_redirect_to_another_server(nxa, web, serve, monkeypatch):
    write(nxa, "a.npy", RAMP)
    first = serve(redirecting_to(web))
    settings = {
        "AWS_ENDPOINT_URL": first.url,
        "AWS_ACCESS_KEY_ID": "hush1",
        "AWS_SECRET_ACCESS_KEY": "hush2",
        "AWS_SESSION_TOKEN": "hush3",
        "HF_ENDPOINT": first.url,
        "HF_TOKEN": "hush4",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    private = first.url.replace("//", "//me:hush5@") + "/a.npy?hush6"
    for url, own in {"s3://b/a.npy": "hush3", "hf://o/m/a.npy": "hush4", private: "hush6"}.items():
        first.requests.clear()
        np.testing.assert_equal(nxa.array(url), RAMP)
        assert own in repr(first.requests)
        assert not {"hush3", "hush4", "hush6"} - {own} & set(repr(first.requests).split("'"))
    np.testing.assert_equal(nxa.array(f"{web.url}/a.npy"), RAMP)
    assert "hush" not in repr(web.requests)
    assert not any("authorization" in request.headers for request in web.requests)


def test_what_a_server_says_is_not_repeated(nxa, relay, s3):
    relay.answer = lambda request: Reply(
        403, body=f"<Error><Code>Bad\x1b[2J</Code>{request.headers}</Error>".encode()
    )
    said = nxa.error("info", f"{s3.url}/a.npy")
    assert "403 (Bad)" in said
    assert not any(secret in said for secret in (KEY_ID, SECRET_KEY, "\x1b"))


def test_a_redirect_leads_neither_to_a_local_file_nor_in_circles(nxa, serve):
    write(nxa, "a.npy", RAMP)
    to_file = serve(lambda request: Reply(302, {"location": f"file://{nxa.folder}/a.npy"}))
    assert "does not follow" in nxa.error("info", f"{to_file.url}/a.npy")
    circle = serve(lambda request: Reply(302, {"location": "/a.npy"}))
    assert "more than 10 times" in nxa.error("info", f"{circle.url}/a.npy")


@pytest.mark.parametrize("variable", ["CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_certificates_are_checked(nxa, web, serve, monkeypatch, variable):
    write(nxa, "a.npy", RAMP)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(nxa.folder / "ca.pem")

    def secure(host, answer):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(context)
        return serve(answer, tls=context).url + "/a.npy"

    url = secure("127.0.0.1", files_in(nxa.folder))
    assert "certificate" in nxa.error("run", "x", url)
    monkeypatch.setenv(variable, str(nxa.folder / "ca.pem"))
    np.testing.assert_equal(nxa.array(url), RAMP)
    assert "certificate" in nxa.error("run", "x", secure("other.test", files_in(nxa.folder)))
    assert "from https to http" in nxa.error("run", "x", secure("127.0.0.1", redirecting_to(web)))


def test_the_proxy_variables_apply(nxa, web, serve, monkeypatch):
    write(nxa, "a.npy", RAMP)
    empty = serve(lambda request: Reply(404))
    monkeypatch.setenv("http_proxy", web.url)
    np.testing.assert_equal(nxa.array(f"{empty.url}/a.npy"), RAMP)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert "404" in nxa.error("run", "x", f"{empty.url}/a.npy")


def write_links(path, target):
    with h5py.File(path, "w") as file:
        file["link"] = h5py.ExternalLink(target, "x")
        layout = h5py.VirtualLayout(RAMP.shape, RAMP.dtype)
        layout[:] = h5py.VirtualSource(target, "x", RAMP.shape)
        file.create_virtual_dataset("virtual", layout)


def write_index(path, target):
    path.write_text(json.dumps({"weight_map": {"x": target}}))


def test_a_remote_file_names_its_neighbours(nxa, web):
    (nxa.folder / "in/below").mkdir(parents=True)
    write(nxa, "in/below/b.h5:x", RAMP)
    write(nxa, "outside.h5:x", RAMP)
    write_links(nxa.folder / "in/near.h5", "below/b.h5")
    write_links(nxa.folder / "in/far.h5", "../outside.h5")
    for name in ("link", "virtual"):
        np.testing.assert_equal(nxa.array(f"{web.url}/in/near.h5:{name}"), RAMP)
        assert "--allow-external" in nxa.error("run", "x", f"{web.url}/in/far.h5:{name}")
        np.testing.assert_equal(nxa.array(f"{web.url}/in/far.h5:{name}", "--allow-external"), RAMP)


@pytest.mark.parametrize("flags", [[], ["--allow-external"]])
@pytest.mark.parametrize("prefix", ["", "{folder}/", "file://{folder}/"])
def test_a_remote_file_never_names_a_local_one(nxa, serve, prefix, flags):
    prefix, served = prefix.format(folder=nxa.folder), nxa.folder / "served"
    served.mkdir()
    write(nxa, "local.h5:x", RAMP)
    save_file({"x": RAMP}, nxa.folder / "local.safetensors")
    RAMP.tofile(nxa.folder / "local.bin")
    write_links(served / "a.h5", prefix + "local.h5")
    with h5py.File(served / "a.h5", "a") as file:
        file.create_dataset("raw", RAMP.shape, RAMP.dtype, external=prefix + "local.bin")
    write_index(served / "model.safetensors.index.json", prefix + "local.safetensors")
    url = serve(files_in(served)).url
    for source in ("a.h5:link", "a.h5:virtual", "a.h5:raw", "model.safetensors.index.json:x"):
        nxa.error("run", "sum", f"{url}/{source}", *flags)


def test_a_password_may_hold_a_slash(nxa, web):
    write(nxa, "a.npy", RAMP)
    done = nxa("info", web.url.replace("//", "//me:hu/sh@") + "/a.npy")
    assert b"hu/sh" not in done.stdout + done.stderr
    assert (
        web.requests[0].headers["authorization"]
        == "Basic " + base64.b64encode(b"me:hu/sh").decode()
    )
