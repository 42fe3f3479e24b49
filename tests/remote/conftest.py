"""Servers for the tests of remote files. No setting of the user's reaches them."""

import contextlib
import os
import re
import uuid

import boto3
import pytest
from obstore.store import S3Store
from servers import KEY_ID, SECRET_KEY, WEED, Server, files_in, relayed_to, seaweedfs
from zarr.storage import ObjectStore


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if re.match(r"(?i)AWS_|HF_|HUGGING_|XDG_|SSL_CERT|.*_CA_BUNDLE|.*_proxy$", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def serve():
    """Starts a Server, which lasts for the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Server(*arguments, **options))


@pytest.fixture
def web(serve, tmp_path):
    """Serves the folder in which nxa runs."""
    return serve(files_in(tmp_path))


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not WEED.exists():
        pytest.skip("SeaweedFS is not installed")
    with seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as url:
        keys = {"aws_access_key_id": KEY_ID, "aws_secret_access_key": SECRET_KEY}
        client = boto3.client("s3", endpoint_url=url, region_name="us-east-1", **keys)
        for name in ("private", "public"):
            client.create_bucket(Bucket=name)
        yield client


class Place:
    """A folder of one test's own in a bucket, as boto3 sees it."""

    def __init__(self, client, bucket):
        self.client = client
        self.bucket = bucket
        self.prefix = uuid.uuid4().hex
        self.url = f"s3://{bucket}/{self.prefix}"

    def put(self, key, data):
        self.client.put_object(Bucket=self.bucket, Key=f"{self.prefix}/{key}", Body=data)

    def get(self, key):
        return self.client.get_object(Bucket=self.bucket, Key=f"{self.prefix}/{key}")["Body"].read()

    def upload(self, path):
        """A file or a folder; gives its URL."""
        for file in filter(os.path.isfile, [path, *path.rglob("*")]):
            self.put(file.relative_to(path.parent), file.read_bytes())
        return f"{self.url}/{path.name}"

    def zarr_store(self, key):
        how = {"endpoint": self.client.meta.endpoint_url, "client_options": {"allow_http": True}}
        return ObjectStore(S3Store(self.bucket, prefix=f"{self.prefix}/{key}", **how))

    def keys(self):
        lister = self.client.get_paginator("list_objects_v2")
        pages = lister.paginate(Bucket=self.bucket, Prefix=f"{self.prefix}/")
        keys = [each["Key"] for page in pages for each in page.get("Contents", [])]
        return sorted(key.split("/", 1)[1] for key in keys if not key.endswith("/"))

    def snapshot(self):
        return {key: self.get(key) for key in self.keys()}

    def open_uploads(self):
        answer = self.client.list_multipart_uploads(Bucket=self.bucket)
        return [each for each in answer.get("Uploads", []) if self.prefix in each["Key"]]


@pytest.fixture
def s3(s3_server, no_settings, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server.meta.endpoint_url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    return Place(s3_server, "private")


@pytest.fixture
def public(s3):
    return Place(s3.client, "public")


@pytest.fixture
def relay(s3, serve, monkeypatch):
    """Stands between nxa and S3."""
    server = serve(relayed_to(s3.client.meta.endpoint_url))
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    return server


@pytest.fixture(params=["http", "s3"])
def publish(request, tmp_path):
    """Gives the URL of a file or folder in the test's own, as it is now."""
    if request.param == "s3":
        place = request.getfixturevalue("s3")
        return lambda name: place.upload(tmp_path / name)
    server = request.getfixturevalue("web")
    return lambda name: f"{server.url}/{name}"
