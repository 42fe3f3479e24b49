"""Every format and way of writing, far past each cache, index node and counter in nxa and its
libraries. The format's own library reads every value back.
"""

import io
import json
import subprocess
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import nxa_reader
import pytest
import safetensors
import safetensors.numpy
import tifffile
import zarr

DESCRIPTORS = 48


def run(nxa, *arguments, status=0):
    """As `nxa`, with few descriptors, and with the time that a sanitizer needs."""
    limit = ["prlimit", f"--nofile={DESCRIPTORS}"]
    command = [*limit, nxa.binary, *map(str, arguments), "--threads=4"]
    done = subprocess.run(command, cwd=nxa.folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == status, (arguments, done.stderr)
    return done.stderr


@dataclass
class Held:
    """What a file holds. Only the arrays that have attributes or dimensions are listed there."""

    arrays: dict = field(default_factory=dict)
    attributes: dict = field(default_factory=dict)
    dimensions: dict = field(default_factory=dict)

    def within(self, group):
        parts = (self.arrays, self.attributes, self.dimensions)
        return Held(*({f"{group}/{name}": item for name, item in part.items()} for part in parts))

    def plus(self, name, array):
        return Held({**self.arrays, name: array}, self.attributes, self.dimensions)


def plain(attributes):
    return {key: np.asarray(value).item() for key, value in attributes.items()}


def hdf5_attributes(owner):
    names, values = [], {}
    h5py.h5a.iterate(owner, names.append)
    for name in names:
        attribute = h5py.h5a.open(owner, name)
        attribute.read(value := np.empty((), attribute.dtype))
        values[name.decode()] = value.item().decode() if value.dtype == object else value.item()
    return values


def read_hdf5(path):
    """Through h5py's low level, which is five times as fast."""
    held = Held()

    def visit(group, prefix):
        names = []
        group.links.iterate(names.append)
        for name in names:
            child, full_name = h5py.h5o.open(group, name), prefix + name.decode()
            if isinstance(child, h5py.h5g.GroupID):
                visit(child, f"{full_name}/")
                continue
            held.arrays[full_name] = array = np.empty(child.shape, child.dtype)
            if array.size < 1000:
                child.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
            else:  # The library takes kilobytes for each chunk of one read.
                array[:] = np.concatenate(in_slices(h5py.Dataset(child)))
            if h5py.h5a.get_num_attrs(child) > 0:
                held.attributes[full_name] = hdf5_attributes(child)

    with h5py.File(path) as file:
        visit(file["/"].id, "")
    return held


def in_slices(array):
    step = max(1000 * len(array) // array.size, 1)
    return [array[start : start + step] for start in range(0, len(array), step)]


def read_netcdf(path):
    held = Held()

    def visit(group):
        for name, variable in group.variables.items():
            full_name = f"{group.path}/{name}".lstrip("/")
            held.arrays[full_name] = np.concatenate(in_slices(variable))
            if not variable.dimensions[0].startswith("phony"):
                held.dimensions[full_name] = list(variable.dimensions)
        for child in group.groups.values():
            visit(child)

    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        visit(file)
    return held


def read_nxa(path):
    items = nxa_reader.read(path.read_bytes()).items()
    return Held(
        {name: item.values for name, item in items if item.values is not None},
        {name: plain(item.attributes) for name, item in items if item.attributes},
    )


def read_npz(path):
    """As np.load, but for parsing equal headers only once."""

    @cache
    def parse(header):
        file = io.BytesIO(header)
        assert np.lib.format.read_magic(file) == (1, 0)
        shape, in_fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
        assert not in_fortran_order
        return shape, dtype

    held = Held()
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            header, newline, data = archive.read(member).partition(b" \n")
            shape, dtype = parse(header + newline)
            array = np.frombuffer(data, dtype).reshape(shape)
            held.arrays[member.filename.removesuffix(".npy")] = array
    return held


def read_safetensors(path):
    return Held(safetensors.numpy.load_file(path))


def read_zarr(path):
    members = zarr.open_group(path, mode="r").members(max_depth=None)
    arrays = {name: node for name, node in members if isinstance(node, zarr.Array)}
    return Held(
        {name: array[...] for name, array in arrays.items()},
        {name: dict(array.attrs) for name, array in arrays.items() if array.attrs},
    )


READERS = {
    ".h5": read_hdf5,
    ".nc": read_netcdf,
    ".nxa": read_nxa,
    ".npz": read_npz,
    ".safetensors": read_safetensors,
    ".zarr": read_zarr,
}


def assert_same(found: Held, expected: Held):
    """Names only the first differences, as pytest would take minutes to explain them all."""

    def bits(arrays):
        return {name: (a.dtype, a.shape, a.tobytes()) for name, a in arrays.items()}

    for got, wanted in [
        (bits(found.arrays), bits(expected.arrays)),
        (found.attributes, expected.attributes),
        (found.dimensions, expected.dimensions),
    ]:
        wrong = [name for name in got.keys() | wanted.keys() if got.get(name) != wanted.get(name)]
        assert sorted(wrong)[:5] == []


def assert_holds(path: Path, expected: Held):
    assert_same(READERS[path.suffix](path), expected)


def save_source(folder: Path, held: Held) -> Path:
    """safetensors is quickest to write. Attributes and dimensions need Zarr."""
    if not held.attributes and not held.dimensions:
        safetensors.numpy.save_file(held.arrays, folder / "source.safetensors")
        return folder / "source.safetensors"
    store = folder / "source.zarr"
    store.mkdir()
    (store / ".zgroup").write_text('{"zarr_format": 2}')
    for name, array in held.arrays.items():
        description = {"zarr_format": 2, "dtype": array.dtype.str, "order": "C"}
        description |= dict.fromkeys(["shape", "chunks"], array.shape)
        description |= dict.fromkeys(["compressor", "filters", "fill_value"])
        attributes = held.attributes.get(name) or {"_ARRAY_DIMENSIONS": held.dimensions[name]}
        (store / name).mkdir()
        (store / name / ".zarray").write_text(json.dumps(description))
        (store / name / ".zattrs").write_text(json.dumps(attributes))
        array.tofile(store / name / ".".join("0" * array.ndim))
    return store


def one_array(*shape):
    return Held({"a": np.arange(1, np.prod(shape) + 1, dtype="i4").reshape(shape)})


def many_arrays(in_root, in_own_group=0):
    names = [f"a{n}" for n in range(in_root)] + [f"g{n}/a" for n in range(in_own_group)]
    return Held({name: np.array([n + 1, -n], "i4") for n, name in enumerate(names)})


def many_attributes(count):
    """The text among them fills HDF5's global heap."""
    attributes = {f"k{n}": n if n % 64 else f"{n} " * 2000 for n in range(count)}
    return Held(one_array(3).arrays, {"a": attributes})


def one_dimension(variables, rank):
    arrays = {f"v{n}": np.full((1,) * rank, n, "i4") for n in range(variables)}
    return Held(arrays, dimensions=dict.fromkeys(arrays, ["t"] * rank))


@dataclass(frozen=True)
class Load:
    output: str
    make: Callable[[], Held]
    flags: str = ""

    def __str__(self):
        return self.output


LOADS = [
    # An HDF5 cache of 1 MiB holds the index of 28,000 chunks, 12,000 of rank 4, or 3,000 objects.
    Load("chunks.h5", lambda: one_array(280_000), "--chunks=1"),
    Load("chunks.nc", lambda: one_array(120, 10, 10, 10), "--chunks=1,1,1,1"),
    Load("arrays.h5", lambda: many_arrays(18_000, 6_000)),
    # That is all that HDF5 can number.
    Load("attributes.h5", lambda: many_attributes(65_535)),
    # A header of 64 KiB holds a dimension's references to 4,096 axes.
    Load("dimension.nc", lambda: one_dimension(1_100, 8)),
    # Zip counts its entries in 16 bits, and past that needs Zip64.
    Load("arrays.npz", lambda: many_arrays(66_000)),
    Load("deflated.npz", lambda: one_array(3_000_000), "--compress=gzip:1"),
    # These have no counter below 32 bits, but buffers, and descriptors that might leak.
    Load("chunks.nxa", lambda: one_array(70_000), "--chunks=1"),
    Load("blocks.nxa", lambda: one_array(3_000_000), "--compress=none"),
    Load("arrays.nxa", lambda: many_arrays(5_000, 5_000)),
    Load("attributes.nxa", lambda: many_attributes(70_000)),
    Load("arrays.safetensors", lambda: many_arrays(5_000, 5_000)),
    Load("chunks.zarr", lambda: one_array(40, 50), "--chunks=1,1"),
    Load("arrays.zarr", lambda: many_arrays(5 * DESCRIPTORS, 5 * DESCRIPTORS)),
    # All 100 shards are under way at once, and an index may be longer than 64 KiB.
    Load("shards.zarr", lambda: one_array(3, 200), "--chunks=1,1 --shards=3,2"),
    Load("index.zarr", lambda: one_array(5_000), "--chunks=1 --shards=-1"),
    Load("chunks2.zarr", lambda: one_array(20, 25), "--chunks=1,1 --zarr-format=2"),
    Load("arrays2.zarr", lambda: many_arrays(2 * DESCRIPTORS, 2 * DESCRIPTORS), "--zarr-format=2"),
    Load("attributes.zarr", lambda: many_attributes(70_000)),
]


def load_named(output):
    return next(load for load in LOADS if load.output == output)


@pytest.fixture(scope="module")
def source_of(tmp_path_factory):
    @cache
    def source(make):
        held = make()
        return save_source(tmp_path_factory.mktemp("sweep"), held), held

    return source


@pytest.mark.parametrize("load", LOADS, ids=str)
def test_a_new_file_and_one_that_replaces_its_input(nxa, source_of, load):
    source, held = source_of(load.make)
    run(nxa, "convert", source, load.output, *load.flags.split())
    assert_holds(nxa.folder / load.output, held)

    run(nxa, "convert", load.output, load.output, "-O", "-e", "x + 1", *load.flags.split())
    arrays = {name: array + 1 for name, array in held.arrays.items()}
    assert_holds(nxa.folder / load.output, Held(arrays, held.attributes, held.dimensions))


@pytest.mark.parametrize(
    ("load", "way"),
    [(load, "") for load in LOADS]
    + [(load, "--in-place") for load in LOADS if load.output.endswith((".h5", ".nc"))],
    ids=str,
)
def test_much_is_added_to_little_and_then_little_to_much(nxa, source_of, load, way):
    source, held = source_of(load.make)
    version = [flag for flag in load.flags.split() if flag.startswith("--zarr-format")]
    run(nxa, "run", "arange(5)", "-o", f"{load.output}:before", *version)
    run(nxa, "convert", source, f"{load.output}:much", *load.flags.split(), *way.split())
    run(nxa, "run", "arange(7)", "-o", f"{load.output}:after", *way.split())
    expected = held.within("much").plus("before", np.arange(5)).plus("after", np.arange(7))
    assert_holds(nxa.folder / load.output, expected)


def test_a_variable_is_replaced_among_many_on_its_dimension(nxa, source_of):
    source, held = source_of(load_named("dimension.nc").make)
    run(nxa, "convert", source, "a.nc")
    run(nxa, "run", "x * 2", "a.nc:v7", "-o", "a.nc:v7", "-O")
    assert_holds(nxa.folder / "a.nc", held.plus("v7", held.arrays["v7"] * 2))
    with h5py.File(nxa.folder / "a.nc") as file:
        uses = file["t"].attrs["REFERENCE_LIST"]
        assert len(uses) == sum(map(len, held.dimensions.values()))
        assert all(file[reference].ndim > axis for reference, axis in uses[::16])


def test_chunks_are_copied_as_they_are_stored(nxa, source_of):
    source, held = source_of(load_named("chunks.h5").make)
    run(nxa, "convert", source, "a.h5", "--chunks=1")
    run(nxa, "convert", "a.h5", "a.h5", "-O")
    assert_holds(nxa.folder / "a.h5", held)


def test_more_attributes_than_hdf5_can_number_are_refused(nxa):
    source = save_source(nxa.folder, many_attributes(65_536))
    run(nxa, "run", "arange(5)", "-o", "a.h5:old")
    assert "65,535" in run(nxa, "convert", source, "a.h5:new", "--in-place", status=2)
    assert_holds(nxa.folder / "a.h5", Held({"old": np.arange(5)}))


@pytest.mark.parametrize("suffix", [".nxa", ".h5", ".npz", ".safetensors"])
def test_many_runs_add_and_replace(nxa, suffix):
    """nxa's index is a chain whose links merge, and HDF5 leaves its compact groups at 8 links."""
    arrays = {}
    for n in range(130):
        name = f"a{n * n % 101}"
        run(nxa, "run", f"arange({n + 1})", "-o", f"a{suffix}:{name}", "-O")
        arrays[name] = np.arange(n + 1)
    assert_holds(nxa.folder / f"a{suffix}", Held(arrays))


def test_many_shards_are_written_and_replace_their_input(nxa):
    def read_shards():
        index = json.loads((nxa.folder / "model/model.safetensors.index.json").read_text())
        arrays = {}
        for name, shard in index["weight_map"].items():
            with safetensors.safe_open(nxa.folder / "model" / shard, "numpy") as file:
                arrays[name] = file.get_tensor(name)
        return len(list(nxa.folder.glob("model/*.safetensors"))), Held(arrays)

    held = many_arrays(20 * DESCRIPTORS)
    for source, per_shard in [(save_source(nxa.folder, held), 1), ("model", 2)]:
        run(nxa, "convert", source, "model", "-O", f"--shard-size={8 * per_shard}")
        shards, found = read_shards()
        assert shards == len(held.arrays) // per_shard
        assert_same(found, held)


def test_much_metadata_stays_in_a_safetensors_file(nxa):
    metadata = {f"k{n}": str(n) for n in range(70_000)}
    safetensors.numpy.save_file({"a": np.arange(3)}, nxa.folder / "a.safetensors", metadata)
    run(nxa, "run", "arange(5)", "-o", "a.safetensors:b")
    run(nxa, "convert", "a.safetensors", "a.safetensors", "-O")
    assert_holds(nxa.folder / "a.safetensors", Held({"a": np.arange(3), "b": np.arange(5)}))
    with safetensors.safe_open(nxa.folder / "a.safetensors", "numpy") as file:
        assert len(file.metadata().items() ^ metadata.items()) == 0


SINGLE_READERS = {
    "a.npy": np.load,
    "a.tif": tifffile.imread,
    "a.raw": lambda path: np.fromfile(path, "i8").reshape(-1, 100),
    "a.csv": lambda path: np.loadtxt(path, "i8", delimiter=","),
    "a.json": lambda path: np.array(json.loads(path.read_text())),
}


@pytest.mark.parametrize("name", SINGLE_READERS)
def test_a_format_of_one_array(nxa, name):
    """The largest of their buffers holds 2 MiB."""
    expected = np.arange(3_000_000).reshape(-1, 100)
    run(nxa, "run", f"arange({expected.size}) | reshape(-1, 100)", "-o", name)
    assert np.array_equal(SINGLE_READERS[name](nxa.folder / name), expected)
    if name != "a.json":  # nxa does not read it.
        told = ["--dtype=int64", "--shape=-1,100"] if name == "a.raw" else []
        run(nxa, "run", "x + 1", name, *told, "-o", name, "-O")
        assert np.array_equal(SINGLE_READERS[name](nxa.folder / name), expected + 1)


@pytest.mark.parametrize(
    ("shape", "flags"),
    [("-1, 2, 5", ""), ("-1, 2, 5", "--compress=zstd"), ("-1, 10", "--chunks=1,-1")],
    ids=["pages", "compressed pages", "strips"],
)
def test_tiff_has_more_pages_and_strips_than_16_bits_count(nxa, shape, flags):
    expected = eval(f"np.arange(700_000).reshape({shape})")
    run(nxa, "run", f"arange({expected.size}) | reshape({shape})", "-o", "a.tif", *flags.split())
    run(nxa, "run", "x + 1", "a.tif", "-o", "a.tif", "-O", *flags.split())
    assert np.array_equal(tifffile.imread(nxa.folder / "a.tif", maxworkers=1), expected + 1)
