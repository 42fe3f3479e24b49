"""Virtual datasets over so many files that nxa follows their mappings itself, against h5py."""

import io
import subprocess

import h5py
import numpy as np
import pytest

COUNT = 70
SHAPE = (6, 10)
RECORD = np.dtype([("x", ">i2"), ("y", "<f8")])


@pytest.fixture(autouse=True)
def in_folder(nxa, monkeypatch):
    monkeypatch.chdir(nxa.folder)


def sources(dtype="i4", shape=SHAPE, **options):
    for number in range(COUNT):
        values = np.arange(np.prod(shape, dtype=int)).reshape(shape) + 100 * number
        with h5py.File(f"{number}.h5", "w") as file:
            file.create_dataset("a", data=values.astype(dtype), **options)
        yield number, h5py.VirtualSource(f"{number}.h5", "a", shape)


def save(layout, fill=-1):
    with h5py.File("a.h5", "w", libver=("earliest", "v110")) as file:
        file.create_virtual_dataset("a", layout, fillvalue=fill)


def stacked_with_gaps():
    layout = h5py.VirtualLayout((2 * COUNT, *SHAPE), ">f8")
    for number, source in sources(compression="gzip", chunks=(4, 4)):
        layout[2 * number] = source
    save(layout)


def side_by_side():
    layout = h5py.VirtualLayout((SHAPE[0], COUNT * SHAPE[1]), "i8")
    for number, source in sources(">i2"):
        layout[:, number * SHAPE[1] : (number + 1) * SHAPE[1]] = source
    save(layout)


def interleaved_slices():
    layout = h5py.VirtualLayout((3 * COUNT, 4), "i4")
    for number, source in sources(chunks=(2, 3)):
        layout[number::COUNT] = source[::2, 1:9:2]
    save(layout)


def reshaped():
    layout = h5py.VirtualLayout((COUNT * 60,), "i4")
    for number, source in sources(chunks=(4, 4)):
        layout[60 * number : 60 * (number + 1)] = source
    save(layout)


def large_pieces():
    layout = h5py.VirtualLayout((300, COUNT * 250), "f4")
    for number, source in sources("f4", (300, 250)):
        layout[:, number * 250 : (number + 1) * 250] = source
    save(layout)


def records():
    layout = h5py.VirtualLayout((COUNT + 1, *SHAPE), RECORD)
    for number, source in sources(RECORD):
        layout[number] = source
    save(layout, np.array((3, 4), RECORD))
    return "x"


def numbered():
    list(sources())
    space = h5py.h5s.create_simple((0, SHAPE[1]), (h5py.h5s.UNLIMITED, SHAPE[1]))
    space.select_hyperslab((1, 0), (h5py.h5s.UNLIMITED, 1), (SHAPE[0] + 2, 1), SHAPE)
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_virtual(space, b"%b.h5", b"a", h5py.h5s.create_simple(SHAPE))
    with h5py.File("a.h5", "w", libver=("earliest", "v110")) as file:
        h5py.h5d.create(file.id, b"a", h5py.h5t.NATIVE_INT32, space, dcpl=properties)


@pytest.mark.parametrize(
    "make",
    [
        stacked_with_gaps,
        side_by_side,
        interleaved_slices,
        reshaped,
        large_pieces,
        records,
        numbered,
    ],
)
@pytest.mark.parametrize("pipeline", ["x", "x[3::4]"])
def test_the_values_are_the_librarys_with_few_descriptors(nxa, make, pipeline):
    member = make()
    with h5py.File("a.h5") as file:
        x = file["a"][...][member or ...]
    command = [nxa.binary, "run", pipeline, f"a.h5:a/{member or ''}", "--to=npy"]
    done = subprocess.run(["prlimit", "--nofile=64", *command], capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert np.array_equal(np.load(io.BytesIO(done.stdout)), x if pipeline == "x" else x[3::4])


def test_of_mappings_that_overlap_the_last_one_counts(nxa):
    """As in HDF5 1. In HDF5 2 the order is that of a search tree."""
    layout = h5py.VirtualLayout((COUNT + SHAPE[0], SHAPE[1]), "i4")
    expected = np.full(layout.shape, -1)
    for number, source in reversed(list(sources())):
        layout[number : number + SHAPE[0]] = source
        expected[number : number + SHAPE[0]] = np.arange(60).reshape(SHAPE) + 100 * number
    save(layout)
    assert np.array_equal(nxa.array("a.h5"), expected)


def test_sources_that_grow_are_left_to_the_library(nxa):
    layout = h5py.VirtualLayout((SHAPE[0], COUNT), "i4", maxshape=(None, COUNT))
    for number, _ in sources(shape=SHAPE[:1], maxshape=(None,)):
        source = h5py.VirtualSource(f"{number}.h5", "a", SHAPE[:1], maxshape=(None,))
        layout[: h5py.h5s.UNLIMITED, number] = source[: h5py.h5s.UNLIMITED]
    save(layout)
    assert np.array_equal(nxa.array("a.h5"), np.arange(SHAPE[0])[:, None] + 100 * np.arange(COUNT))


def test_a_source_with_raw_data_is_read_from_its_own_folder(nxa):
    values = np.arange(6.0)
    (nxa.folder / "sub").mkdir()
    values.tofile(nxa.folder / "sub/data.raw")
    with h5py.File(nxa.folder / "sub/a.h5", "w") as file:
        layout = h5py.VirtualLayout(values.shape, "f8")
        layout[:] = h5py.VirtualSource(file.create_dataset("raw", 6, "f8", external="data.raw"))
        file.create_virtual_dataset("virtual", layout)
    both = nxa.text("run", "sum(x + raw)", "sub/a.h5:virtual", "-w", "raw=sub/a.h5:raw")
    assert float(both) == 2 * values.sum()
