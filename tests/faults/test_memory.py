"""Memory stays small with many arrays, files and attributes, and under a cap on address space."""

import json
import subprocess

import h5py
import numpy as np
import nxa_reader
import pytest
import safetensors.numpy
import zarr
from small_files import MIB, capped

pytestmark = pytest.mark.usefixtures("unsanitized")


def within(nxa, mebibytes, *arguments):
    return capped(nxa, *arguments, "--memory=16M", status=0, mebibytes=mebibytes, seconds=60)


@pytest.mark.parametrize("limit", ["--as", "--data"])
@pytest.mark.parametrize("mebibytes", [60, 100, 150, 200, 250, 293, 350, 450, 600])
@pytest.mark.parametrize("flags", [[], ["--threads=16"]], ids=["default", "threads"])
def test_a_matrix_product_ends_under_any_limit(nxa, limit, mebibytes, flags):
    pipeline = "arange(1000000) % 7 | reshape(1000, 1000) | cast(f64) | x @ x | sum"
    command = ["prlimit", "--cpu=10", f"{limit}={mebibytes * MIB}", nxa.binary, "run", pipeline]
    done = subprocess.run(command + flags, capture_output=True, text=True, timeout=60)
    matrix = (np.arange(1000000) % 7).reshape(1000, 1000)
    assert done.stdout == f"{matrix.sum(0) @ matrix.sum(1)}.0\n", done


COUNT = 20_000


@pytest.fixture(scope="module")
def tiny_arrays(tmp_path_factory):
    path = tmp_path_factory.mktemp("arrays") / "a.safetensors"
    safetensors.numpy.save_file({f"a{n}": np.array([n, 1]) for n in range(COUNT)}, path)
    return path


def arrays_in(path, names):
    match path.suffix:
        case ".nxa":
            items = nxa_reader.read(path.read_bytes())
            return [items[name].values for name in names]
        case ".h5":
            with h5py.File(path) as file:
                return [file[name][...] for name in names]
        case ".zarr":
            return [zarr.open_array(path / name)[...] for name in names]
    arrays = np.load(path) if path.suffix == ".npz" else safetensors.numpy.load_file(path)
    return [arrays[name] for name in names]


@pytest.mark.parametrize("suffix", ["nxa", "npz", "h5", "safetensors", "zarr"])
def test_many_tiny_arrays_convert_there_and_back(nxa, tiny_arrays, suffix):
    within(nxa, 128, "convert", tiny_arrays, f"there.{suffix}")
    within(nxa, 128, "convert", f"there.{suffix}", "back.nxa", "--compress=none")
    numbers = range(0, COUNT, 199)
    for name in (f"there.{suffix}", "back.nxa"):
        found = arrays_in(nxa.folder / name, [f"a{n}" for n in numbers])
        assert np.array_equal(found, [[n, 1] for n in numbers])


def test_a_virtual_dataset_of_many_sources_is_summed(nxa):
    count, shape = 2000, (50, 100)
    layout = h5py.VirtualLayout((count, *shape), "i4")
    for n in range(count):
        with h5py.File(nxa.folder / f"{n}.h5", "w") as file:
            file.create_dataset("a", data=np.full(shape, n, "i4"), compression="gzip")
        layout[n] = h5py.VirtualSource(f"{n}.h5", "a", shape)
    with h5py.File(nxa.folder / "a.h5", "w", libver=("earliest", "v110")) as file:
        file.create_virtual_dataset("a", layout)
    assert within(nxa, 96, "run", "sum", "a.h5") == f"{5000 * sum(range(count))}\n"


def large_value(n):
    return np.arange(MIB // 8) + n


@pytest.fixture(scope="module")
def large_attributes(tmp_path_factory):
    path = tmp_path_factory.mktemp("attributes") / "a.h5"
    with h5py.File(path, "w", libver=("v108", "v110")) as file:
        for n in range(300):
            file.create_dataset(f"a{n}", data=[n]).attrs["large"] = large_value(n)
    yield path
    path.unlink()


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("diff {0} {0}", "equal: 300 arrays"),
        ("info {0}", "large = [299, 300, 301, "),
        ("stats {0}", "a299"),
        ("verify {0}", "ok, 300 arrays"),
    ],
)
def test_large_attributes_are_not_all_held(nxa, large_attributes, command, says):
    assert says in within(nxa, 64, *command.format(large_attributes).split())


@pytest.mark.parametrize("suffix", ["nxa", "h5", "zarr"])
def test_nor_when_they_are_converted(nxa, large_attributes, suffix):
    chosen = "--include=a1??"  # A third of them, which is still far more than the cap.
    within(nxa, 64, "convert", large_attributes, f"there.{suffix}", chosen)
    within(nxa, 64, "convert", f"there.{suffix}", "back.h5")
    with h5py.File(nxa.folder / "back.h5") as file:
        for n in range(100, 200):
            assert np.array_equal(file[f"a{n}"].attrs["large"], large_value(n))


def test_attributes_of_every_kind_come_back_from_outside_memory(nxa):
    kinds = {
        "text": "é" * 400,
        "texts": ["", "a" * 600, "bc"],
        "numbers": np.arange(200).reshape(20, 10).tolist(),
        "object": {"key": "v" * 600},
    }
    root = zarr.open_group(nxa.folder / "a.zarr", attributes={"first": "f" * 4 * MIB})
    root.create_group("g", attributes=kinds).create_array("a", data=np.ones(1), attributes=kinds)
    assert (
        json.loads(within(nxa, 64, "info", "--json", "a.zarr"))["arrays"][0]["attributes"] == kinds
    )
    nxa("convert", "a.zarr", "b.zarr", "--attr=text=new")
    assert zarr.open_group(nxa.folder / "b.zarr/g").attrs.asdict() == kinds
    assert zarr.open_array(nxa.folder / "b.zarr/g/a").attrs.asdict() == {**kinds, "text": "new"}


def test_a_shard_is_written_without_being_held(nxa):
    flags = ["--chunks=256,256", "--shards=-1,-1", "--compress=none", "-o", "a.zarr"]
    within(nxa, 64, "run", "arange(25000000) | reshape(5000, -1) | transpose", *flags)
    assert (nxa.folder / "a.zarr/c/0/0").stat().st_size > 190 * MIB
    assert zarr.open_array(nxa.folder / "a.zarr")[1, -2:].tolist() == [24990001, 24995001]


@pytest.fixture(scope="module")
def far_past_the_budget(tmp_path_factory):
    """Sixteen times the budget of 8 MiB, as a file, and what it holds."""
    path = tmp_path_factory.mktemp("large") / "x.npy"
    x = np.random.default_rng(0).permutation(32 * MIB).astype("i4")
    np.save(path, x)
    return path, x


ORDERED = {
    "sort": lambda x, got: np.array_equal(got, np.arange(x.size)),
    "argsort": lambda x, got: np.array_equal(x[got], np.arange(x.size)),
    "median": lambda x, got: got == (x.size - 1) / 2,
    "x[x % 8 > 0]": lambda x, got: np.array_equal(got, x[x % 8 > 0]),
    "unique": lambda x, got: np.array_equal(got, np.arange(x.size)),
}


@pytest.mark.parametrize("pipeline", ORDERED)
def test_ordering_stays_within_the_budget(nxa, far_past_the_budget, pipeline):
    path, x = far_past_the_budget
    arguments = ["run", pipeline, path, "-o", "out.npy", "--memory=8M"]
    capped(nxa, *arguments, status=0, mebibytes=8 + 24, seconds=60)
    assert ORDERED[pipeline](x, np.load(nxa.folder / "out.npy"))
