"""A job on several ranks gives what one process does."""

import itertools
import json
import random

import netCDF4
import numpy as np
import pytest
import zarr
from safetensors.numpy import save_file

TIGHT = ("--memory", "256K")  # Many tasks, and spills.
FIELD = np.random.default_rng(0).normal(280, 9, (90, 40, 60)).astype(np.float32)

STAGES = [
    *("transpose", "x[::-1]", "roll(7, axis=1)", "sqrt(abs(x))", "x - mean(x, 0)", "x / std(x)"),
    *("cumsum(0)", "cumsum(2)", "sort(axis=0)", "x + median(x)", "pad(1)", "softmax(1)"),
    *("x * argsort(x, axis=1)", "x - quantile(x, 0.3, axis=0)", "where(x > mean(x), x, 0)"),
    "x + sum(x[x > mean(x)]) * 1e-9",
]
OUTPUTS = [
    *("npy", "raw", "csv", "json", "safetensors", "npz", "npz --compress gzip"),
    *("nxa", "nxa --compress none", "nxa --chunks 7,9,11", "h5", "h5 --chunks 7,9,11"),
    *("nc --chunks 30,9,-1 --compress gzip", "tif", "tif --compress zstd", "zarr --chunks 7,9,11"),
    *("zarr --chunks 7,9,11 --shards 14,18,22", "zarr --chunks 20,20,20 --zarr-format 2"),
]


def contents(path):
    files = sorted(filter(lambda each: each.is_file(), [path, *path.rglob("*")]))
    return {str(each.relative_to(path)): each.read_bytes() for each in files}


def assert_as_alone(nxa, cluster, ranks, command, suffix, *flags, **how):
    """The bytes, where their order is fixed, and else the values."""
    alone, shared = nxa.folder / f"alone.{suffix}", nxa.folder / f"shared.{suffix}"
    nxa(*command, alone.name, *flags)
    cluster(ranks, *command, shared.name, *flags, **how)
    if "--shards" in flags or suffix in ("h5", "nc"):
        nxa("diff", "--same-dtype", alone, shared)
    else:
        assert contents(shared) == contents(alone)
    assert not list(nxa.folder.glob(".*"))


@pytest.fixture
def climate(nxa):
    """Packed and compressed, with gaps, dates and text."""
    with netCDF4.Dataset(nxa.folder / "in.nc", "w") as file:
        for name, length in zip(("time", "lat", "lon"), FIELD.shape, strict=True):
            file.createDimension(name, length)
            file.createVariable(name, "f8", name)[:] = np.arange(length) * 2
        file["time"].units = "days since 2020-01-01"
        for name, values in {"t": FIELD, "u": FIELD[::-1]}.items():
            axes = ("time", "lat", "lon")
            stored = file.createVariable(
                name, "i2", axes, "zlib", chunksizes=(4, 40, 60), fill_value=-1
            )
            stored.setncatts({"scale_factor": 0.02, "units": "K"})
            stored[:] = np.ma.masked_greater(values, 300)
        file.createVariable("station", str, "lon")[:] = np.array(
            [f"s{n}" for n in range(60)], object
        )


@pytest.mark.parametrize(("output", "ranks"), list(zip(OUTPUTS, itertools.cycle([2, 3, 5, 1, 3]))))
def test_random_pipelines_into_every_format(nxa, cluster, output, ranks):
    suffix, *flags = output.split()
    stages = random.Random(output).sample(STAGES, 3)
    if suffix == "csv":
        stages.append("reshape(-1, 2)")
    zarr.create_array(nxa.folder / "in.zarr", data=FIELD, chunks=(5, 40, 30))
    command = ("run", " | ".join(stages), "in.zarr", *TIGHT, "-o")
    assert_as_alone(nxa, cluster, ranks, command, suffix, *flags)


@pytest.mark.parametrize(
    ("pipeline", "suffix"),
    [
        ("mean(time, every=month)", "nc"),
        (
            "{w: .t - mean(.u, time, by=month, keepdims=true)} | mean(lat, weights=cos(.lat / 90))",
            "zarr",
        ),
        ("quantile([0.1, 0.9], axis=time)", "nxa"),
        ("x[lat=::2]", "npz"),
    ],
)
def test_whole_files(nxa, cluster, climate, pipeline, suffix):
    assert_as_alone(nxa, cluster, 3, ("run", pipeline, "in.nc", *TIGHT, "-o"), suffix)


@pytest.mark.parametrize("output", ["nc", "nc --pack u8", "zarr --chunks time=-1,lat=5,lon=5"])
@pytest.mark.parametrize("kind", ["openmpi", "mpich"])
def test_converting(nxa, cluster, climate, output, kind):
    command = ("convert", *TIGHT, "in.nc")
    assert_as_alone(nxa, cluster, 2, command, *output.split(), kind=kind)


def test_joined_files(nxa, cluster, climate):
    for number, days in enumerate([":40", "40:"]):
        nxa("run", f"x[time={days}]", "in.nc", "-o", f"{number}.nc")
    assert_as_alone(nxa, cluster, 3, ("run", "x", "--cat", "0.nc", "1.nc", *TIGHT, "-o"), "nc")


@pytest.mark.parametrize(
    ("dtype", "suffix"), [("int4", "safetensors"), ("bit", "nxa"), ("fp8", "h5")]
)
def test_narrow_dtypes(nxa, cluster, dtype, suffix):
    pipeline = f"arange(300001) * 7 % 2 | cast({dtype})"
    assert_as_alone(nxa, cluster, 3, ("run", pipeline, *TIGHT, "-o"), suffix)


def test_a_models_folder(nxa, cluster):
    (nxa.folder / "model").mkdir()
    (nxa.folder / "model/config.json").write_text("{}")
    tensors = {f"w{n}": FIELD[: 3**n].copy() for n in range(5)}
    save_file(tensors, nxa.folder / "model/model.safetensors")
    command = ("convert", "-e", "cast(bf16)", "--shard-size", "300K", *TIGHT, "model")
    assert_as_alone(nxa, cluster, 3, command, "model")


@pytest.mark.parametrize("suffix", ["nxa", "h5", "zarr", "npz", "safetensors"])
def test_adding_to_the_input_and_replacing_it(nxa, cluster, suffix):
    np.save(nxa.folder / "in.npy", FIELD)
    name = f"f.{suffix}"
    nxa("run", "x", "in.npy", "-o", f"{name}:a")
    cluster(3, "run", "x * 2", f"{name}:a", "-o", f"{name}:b", *TIGHT)
    cluster(2, "convert", name, name, "-O", "-e", "transpose", *TIGHT)
    np.testing.assert_equal(nxa.array(f"{name}:a"), FIELD.T)
    np.testing.assert_equal(nxa.array(f"{name}:b"), 2 * FIELD.T)


@pytest.mark.parametrize(
    "command",
    [
        ("run", "mean(time, lat)", "in.nc:t"),
        ("run", "mean(time, lat)", "in.nc", "--table"),
        ("run", "x[:, :3]", "in.nc:t", "--table"),
        ("run", "x", "in.nc:t", "--to", "json"),
        ("stats", "in.nc"),
        ("stats", "in.nc", "--json"),
        ("diff", "in.nc:t", "in.nc:u", "--json"),
    ],
    ids=" ".join,
)
def test_only_rank_0_prints(nxa, cluster, climate, command):
    alone = nxa(*command, *TIGHT, status=None)
    assert alone.returncode < 2
    assert cluster(3, *command, *TIGHT, status=alone.returncode).stdout == alone.stdout.decode()


def test_a_warning_of_any_rank_comes_once(nxa, cluster):
    pipeline = "arange(400000) // 399999 * 300 | cast(i8, overflow=warn)"
    assert cluster(3, "run", pipeline, "-o", "a.npy", *TIGHT).stderr.count("nxa: warning") == 1
    cluster.error(3, "run", pipeline, "-o", "b.npy", "--strict", *TIGHT)
    assert not (nxa.folder / "b.npy").exists()


def test_verify_finds_each_damaged_chunk(nxa, cluster):
    nxa("run", "uniform(40, 300, 300)", "-o", "a.zarr:a", "--chunks", "2,-1,-1")
    assert "ok" in cluster(3, "verify", "a.zarr").stdout
    for number in (3, 11, 19):
        (nxa.folder / f"a.zarr/a/c/{number}/0/0").write_bytes(b"damaged")
    told = cluster(3, "verify", "a.zarr", status=1).stdout
    assert told == nxa("verify", "a.zarr", status=1).stdout.decode()
    assert len(told.splitlines()) == 3


def test_without_a_launcher_it_is_one_rank(nxa, cluster):
    assert nxa.text("run", "arange(1000000) | sum", "--mpi") == "499999500000\n"


def test_without_the_flag_each_process_has_its_own_job(nxa, cluster):
    cluster(2, before='exec "$0" run "arange($rank + 1)" -o $rank.json')
    assert [json.loads((nxa.folder / f"{n}.json").read_text()) for n in (0, 1)] == [[0], [0, 1]]


@pytest.mark.usefixtures("unsanitized")
def test_no_rank_fetches_all_of_a_rechunk_that_would_fit_its_memory(nxa, cluster):
    shape = (448, 512, 512)  # As many MiB as maps.
    source = f"arange({np.prod(shape)}) | cast(i32) | reshape{shape}"
    nxa("run", source, "-o", "maps.zarr", "--chunks", "1,-1,-1")
    metered = 'exec time --format=%M --output=peak.$rank "$0" "$@" --mpi'
    command = ("convert", "maps.zarr", "series.zarr", "--chunks", "-1,32,32", "--memory", "1G")
    cluster(4, *command, before=metered)
    nxa("diff", "maps.zarr", "series.zarr")
    peaks = [int(path.read_text()) // 1024 for path in nxa.folder.glob("peak.*")]
    assert len(peaks) == 4 and min(peaks) < shape[0] * 0.75
