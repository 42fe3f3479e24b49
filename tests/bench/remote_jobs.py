"""The jobs on a server that adds 50 ms to each request, as a distant object store does."""

import functools
import math
import os
from pathlib import Path

import numpy as np
import zarr
from format_jobs import make_field
from jobs import Array, Job
from servers import Server, files_in, free_ports
from zarr.codecs import ZstdCodec

CHUNK_GRID = (50, 40)
PORT = free_ports(1)[0]
URL = f"http://127.0.0.1:{PORT}/remote.zarr"


@functools.cache
def server_of(folder: Path) -> Server:
    os.environ["no_proxy"] = "127.0.0.1"
    return Server(files_in(folder), delay=0.05, port=PORT)


def make_store(folder: Path, noise: Array) -> Array:
    field = make_field(folder, noise)
    chunks = tuple(math.ceil(n / count) for n, count in zip(field.shape, CHUNK_GRID, strict=True))
    path = folder / "remote.zarr"
    zarr.create_array(path, data=field, chunks=chunks, compressors=ZstdCodec(), overwrite=True)
    server_of(folder)
    return field


def requests_since_last_asked(folder: Path) -> str:
    server = server_of(folder)
    told = f"{len(server.requests)} requests, up to {server.most_in_flight} in flight"
    server.requests.clear()
    server.most_in_flight = 0
    return told


def tensorstore_script(abreast: int) -> str:
    return f"""
import numpy as np, tensorstore as ts
context = ts.Context({{'http_request_concurrency': {{'limit': {abreast}}}}})
x = ts.open({{'driver': 'zarr3', 'kvstore': '{URL}/'}}, context=context).result()
np.save('out.npy', x.read().result().mean(0, dtype='f8').astype('f4'))
"""


REMOTE_JOBS = [
    Job(
        "mean(0)",
        title="mean of 2,000 remote Zarr chunks",
        source=URL,
        flags=("--memory", "128M"),
        most_mebibytes=128 + 48,
        prepare=make_store,
        expected=lambda x: x.mean(0, dtype=np.float64).astype(np.float32),
        rtol=2e-7,
        floor=("cat", "field.npy"),
        remark=requests_since_last_asked,
        peers={
            "TensorStore": {"its default": tensorstore_script(32)},
            "TensorStore tuned": {f"{n} requests": tensorstore_script(n) for n in (64, 128)},
        },
    )
]
