"""Several ranks, with S3 on both sides."""

import collections

import numpy as np
import pytest
import zarr
from servers import Reply

MAPS = np.random.default_rng(0).random((64, 100, 120), np.float32)


@pytest.fixture
def maps(nxa, s3):
    zarr.create_array(nxa.folder / "maps.zarr", data=MAPS, chunks=(1, 100, 120))
    return s3.upload(nxa.folder / "maps.zarr")


@pytest.mark.parametrize("shards", [(), ("--shards", "-1,20,40")], ids=["chunks", "shards"])
def test_rechunking_moves_each_chunk_once(nxa, cluster, s3, relay, maps, shards):
    series = f"{s3.url}/series.zarr"
    cluster(3, "convert", maps, series, "--chunks", "-1,10,10", *shards, "--memory", "2M")
    moved = collections.Counter(each.path for each in relay.requests if "/c/" in each.path)
    assert len(moved) == 64 + (15 if shards else 120)
    assert set(moved.values()) == {1}
    np.testing.assert_equal(nxa.array(series), MAPS)


def test_a_file_goes_through_rank_0(nxa, cluster, s3, maps):
    cluster(3, "convert", maps, f"{s3.url}/a.npy", "--memory", "2M")
    np.testing.assert_equal(nxa.array(f"{s3.url}/a.npy"), MAPS)


def test_a_failure_takes_back_the_chunks_of_all_ranks(nxa, cluster, s3, relay, maps):
    before, sound = s3.keys(), relay.answer
    relay.answer = lambda r: Reply(403) if r.path.endswith("maps.zarr/c/60/0/0") else sound(r)
    assert "403" in cluster.error(
        3, "run", "x * 2", maps, "-o", f"{s3.url}/out.zarr", "--memory", "2M"
    )
    assert s3.keys() == before
