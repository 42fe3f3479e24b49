"""The nxa format: against the reader that follows nxa(5), its sizes, its layouts and additions."""

import io
import json
import os
import subprocess
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import nxa_reader
import pytest
from npy_arrays import DTYPES, as_npy, parts, random_array, write
from numpy.lib.stride_tricks import sliding_window_view

HERE = Path(__file__).parent
PLAIN = ["--compress", "none"]
STORAGES = [[], PLAIN, ["--chunks", "2,11,16"], ["--chunks", "2,11,16", *PLAIN]]


def same(got, expected):
    return (got.dtype, got.shape, got.tobytes()) == (
        expected.dtype,
        expected.shape,
        expected.tobytes(),
    )


def read(path):
    return nxa_reader.read(Path(path).read_bytes())


def listed(nxa, source, stdin=b""):
    report = json.loads(nxa.text("info", "--json", source, stdin=stdin))
    return {array["name"]: array for array in report["arrays"]}


def assert_reads(nxa, content, expected, name="data", pipeline="x"):
    """As a file and as a stream."""
    (nxa.folder / "read.nxa").write_bytes(content)
    for source in ("read.nxa", "-"):
        done = nxa("run", pipeline, f"{source}:{name}", "--to", "npy", stdin=content)
        assert parts(done.stdout)[1:] == (expected.shape, expected.tobytes())
        assert done.stderr == b""


def compressible(dtype, shape):
    """Its halves call for different filters, and its last plane for none."""
    array = random_array(dtype, shape).copy()
    z, y, x = np.indices(shape)
    wave = 3 + 3 * np.sin(x / 9 + y / 7 + z)
    array[:-1] = np.where(y < shape[1] // 2, wave, x % 3)[:-1].astype(array.dtype)
    return array


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_reader_of_the_specification_reads_every_storage(nxa, dtype):
    array = compressible(dtype, (5, 31, 47))
    for flags in STORAGES:
        write(nxa, "a.nxa", array, "-O", *flags, dtype=dtype)
        stream = write(nxa, "-", array, *flags, dtype=dtype).stdout
        for content in ((nxa.folder / "a.nxa").read_bytes(), stream):
            assert same(nxa_reader.read(content)["data"].values, array), flags
            assert_reads(nxa, content, array)


@pytest.mark.parametrize("dtype", ["float32", "int4", "bit"])
@pytest.mark.parametrize("flags", [[], PLAIN], ids=["zstd", "plain"])
def test_many_blocks_give_the_same_bytes_on_any_threads(nxa, dtype, flags):
    array = compressible(dtype, (3, 907, 601))
    (nxa.folder / "in.npy").write_bytes(as_npy(array, dtype))
    for threads, memory in ((1, "1G"), (5, "3M")):
        limits = ["--threads", threads, "--memory", memory]
        nxa("run", "permute(0, 2, 1)", "in.npy", "-o", f"{threads}.nxa", *flags, *limits)
    content = (nxa.folder / "1.nxa").read_bytes()
    assert content == (nxa.folder / "5.nxa").read_bytes()
    expected = array.transpose(0, 2, 1)
    assert same(nxa_reader.read(content)["data"].values, expected)
    assert_reads(nxa, content, expected)
    assert_reads(nxa, content, expected[1:, 300::7, 3:], pipeline="x[1:, 300::7, 3:]")


def test_attributes_keep_their_kinds_and_dtypes(nxa):
    values = {"units": "°C", "tags": ["a", ""], "meta": {"a": [1, None]}, "grid": [[1.5], [2.5]]}
    flags = [f"--attr={name}={json.dumps(value)}" for name, value in values.items()]
    nxa("run", "ones(3, dtype=int4)", "-o", "a.nxa", "--attr", "valid_range=[-8, 0, 7]", *flags)
    nxa("run", "x", "a.nxa", "-o", "b.nxa")
    got = read(nxa.folder / "b.nxa")["data"].attributes
    assert same(got.pop("valid_range"), np.array([-8, 0, 7], ml_dtypes.int4))
    assert got | {"grid": got["grid"].tolist()} == values
    assert listed(nxa, "b.nxa")["data"]["attributes"] == values | {"valid_range": [-8, 0, 7]}


VIEWS = {
    "transpose": (lambda x: x.T, [1, 51], 2040),
    "x[::-1, 3]": (lambda x: x[::-1, 3], [-1], 40),
    "x[1::2, ::-3] | transpose": (lambda x: x[1::2, ::-3].T, [-1, 17], 340),
    "x[7] | broadcast(9, 51)": (lambda x: np.broadcast_to(x[7], (9, 51)), [0, 1], 51),
    "x[2:4] | reshape(-1) | window(8)": (
        lambda x: sliding_window_view(x[2:4].ravel(), 8),
        [1, 1],
        102,
    ),
    "x[:0] | transpose": (lambda x: x[:0].T, [0, 0], 0),
    "x[3, 4]": (lambda x: x[3, 4, ...], [], 1),
}


@pytest.mark.parametrize("pipeline", VIEWS)
@pytest.mark.parametrize("dtype", ["int16", "uint4"])
def test_a_kept_layout_comes_back_as_that_view(nxa, pipeline, dtype):
    view, strides, stored = VIEWS[pipeline]
    array = random_array(dtype, (40, 51))
    write(nxa, "in.npy", array)
    write(nxa, "in.h5", array, "--chunks", "7,9")
    for source in ("in.npy", "in.h5"):
        for flags in ([], PLAIN):
            nxa("run", pipeline, source, "--keep-layout", "-o", "a.nxa", "-O", *flags)
            content = (nxa.folder / "a.nxa").read_bytes()
            assert same(nxa_reader.read(content)["data"].values, view(array))
            assert_reads(nxa, content, view(array))
        info = listed(nxa, "a.nxa")["data"]
        assert info["strides"] == strides
        assert info["stored_bytes"] == (2 * stored if dtype == "int16" else (stored + 1) // 2)
    assert_reads(
        nxa, nxa("run", pipeline, "in.npy", "--keep-layout", "-o", "-").stdout, view(array)
    )


@pytest.mark.parametrize("seed", range(8))
def test_keeping_the_layout_of_random_views_changes_no_value(nxa, seed):
    random = np.random.default_rng(seed)
    moves = ["transpose", "x[1:]", "x[::-1]", "x[..., ::2]", "x[..., 1:]", "x[None]", "window(2)"]
    moves += [
        "reshape(-1, 1)",
        "bitcast(uint4)",
        "cast(uint4, overflow=saturate)",
        "cast(bit)",
        "x[::3]",
    ]
    for _ in range(6):
        dtype = random.choice(["uint16", "uint8", "int4"])
        chain = [str(move) for move in random.choice(moves, random.integers(1, 5))]
        if "cast(bit)" in chain:
            chain = [move for move in chain if move != "bitcast(uint4)"]
        pipeline, source = " | ".join(chain), as_npy(random_array(dtype, (9, 10, 11)))
        expected = nxa("run", pipeline, "--to", "npy", stdin=source).stdout
        kept = nxa("run", pipeline, "--keep-layout", "-o", "-", stdin=source).stdout
        assert_reads(nxa, kept, np.load(io.BytesIO(expected)))


def test_a_vast_view_costs_only_what_it_stores(nxa):
    nxa("run", "arange(4) | broadcast(2 ** 45, 4)", "--keep-layout", "-o", "a.nxa")
    assert nxa.text("run", "x[-1]", "a.nxa") == "[0, 1, 2, 3]\n"
    assert nxa.text("verify", "a.nxa") == "a.nxa: ok, 1 array, 32 B\n"


def sample(kind):
    random = np.random.default_rng(0)
    y, x = np.mgrid[:700, :900] / 2000
    field = 280 + 20 * np.sin(7 * x + 2 * y) * np.cos(5 * y) + 3 * np.sin(31 * x * y)
    return {
        "smooth field": lambda: field.astype("f4"),
        "noisy field": lambda: (field * random.normal(1, 2e-5, field.shape)).astype("f4"),
        "very noisy field": lambda: random.normal(field, 5).astype("f4"),
        "counts": lambda: random.poisson(100, field.shape).astype("u2"),
        "rare counts": lambda: random.poisson(2, field.shape).astype("u2"),
        "weights": lambda: random.normal(0, 0.02, field.shape).astype(ml_dtypes.bfloat16),
    }[kind]()


@pytest.mark.parametrize(
    ("kind", "share"),
    [
        ("smooth field", 0.6),
        ("noisy field", 0.9),
        *[(kind, 1) for kind in ("very noisy field", "counts", "rare counts", "weights")],
    ],
)
def test_files_are_smaller_than_hdf5s_with_shuffle_and_gzip(nxa, kind, share):
    array = sample(kind)
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        bits = array.view(f"u{array.itemsize}")
        dataset = file.create_dataset(
            "a", data=bits, shuffle=True, compression=4, chunks=(350, 450)
        )
        theirs = dataset.id.get_storage_size()
    write(nxa, "a.nxa", array)
    assert (nxa.folder / "a.nxa").stat().st_size <= share * theirs
    assert same(read(nxa.folder / "a.nxa")["data"].values, array)


def test_noise_that_repeats_far_apart_is_compressed(nxa):
    array = np.resize(np.random.default_rng(0).random(5003, "f4"), (700, 900))
    write(nxa, "a.nxa", array)
    assert (nxa.folder / "a.nxa").stat().st_size < array.nbytes / 8


def test_incompressible_chunks_are_stored_plain(nxa):
    array = random_array("float32", (600, 500))
    write(nxa, "a.nxa", array)
    assert listed(nxa, "a.nxa")["data"]["stored_bytes"] == array.nbytes


def test_streams_need_no_temporary_file(nxa, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(nxa.folder / "missing"))
    array = sample("counts").repeat(8, 0)
    contents = [write(nxa, "-", array).stdout]
    for flags in ([], PLAIN):
        write(nxa, "a.nxa", array, "-O", *flags)
        contents.append((nxa.folder / "a.nxa").read_bytes())
    for content in contents:
        assert nxa.text("run", "max", stdin=content) == f"{array.max()}\n"
        assert ": ok, " in nxa.text("verify", "-", stdin=content)
        assert listed(nxa, "-", content)["data"]["shape"] == list(array.shape)

    write(nxa, "a.nxa:more", array[:3])
    content = (nxa.folder / "a.nxa").read_bytes()
    assert_reads(nxa, content, array[:3], "more")
    assert ": ok, 2 arrays" in nxa.text("verify", "-", stdin=content)
    assert listed(nxa, "-", content) == listed(nxa, "a.nxa")


def test_a_stream_of_chunks_too_tall_to_hold_is_spooled(nxa):
    nxa("run", "arange(3)", "-o", "a.nxa:first")
    nxa("run", "arange(2400000) | reshape(600, -1)", "--chunks=-1,200", "-o", "a.nxa:tall")
    nxa("run", "arange(5)", "-o", "a.nxa:last")
    content = (nxa.folder / "a.nxa").read_bytes()
    assert_reads(nxa, content, np.arange(2400000).reshape(600, -1)[::50], "tall", "x[::50]")
    assert ": ok, 3 arrays" in nxa.text("verify", "-", stdin=content)


def test_adding_leaves_the_records_before_untouched(nxa):
    path = nxa.folder / "a.nxa"
    path.write_bytes(nxa("run", "arange(9)", "-o", "-").stdout)
    expected, inode = {"data": 9}, path.stat().st_ino
    for count in range(70):
        before, name = path.read_bytes(), f"group/n{count % 60}"
        nxa("run", f"arange({count})", "-o", f"a.nxa:{name}", "-O", *(PLAIN * (count % 2)))
        expected[name] = count
        assert path.read_bytes()[64:].startswith(before[64:])
    assert path.stat().st_ino == inode
    assert path.stat().st_size < 70 * 800  # The index is not written anew each time.
    got = {name: item.values.tolist() for name, item in read(path).items()}
    assert got == {name: list(range(count)) for name, count in expected.items()}
    assert ": ok, 61 arrays" in nxa.text("verify", "a.nxa")


def test_arrays_and_groups_do_not_take_each_others_place(nxa):
    nxa("run", "arange(3)", "-o", "a.nxa:g/a")
    assert "is a group" in nxa.error("run", "arange(3)", "-o", "a.nxa:g", "-O")
    assert "'g/a' is an array" in nxa.error("run", "arange(3)", "-o", "a.nxa:g/a/b", "-O")
    assert "limit of 4096" in nxa.error("run", "arange(3)", "-o", "a.nxa:" + "n" * 5000)
    assert list(listed(nxa, "a.nxa:g")) == ["g/a"]


def test_groups_and_axis_names_survive_a_conversion_and_a_pipe(nxa):
    fixture = HERE / "version1/groups.nxa"
    stream = nxa("convert", fixture, "-").stdout
    nxa("convert", "-", "a.nxa", stdin=stream)
    for content in (fixture.read_bytes(), stream, (nxa.folder / "a.nxa").read_bytes()):
        items = nxa_reader.read(content)
        assert items[""].attributes == {"title": "Groups"}
        assert items["empty"].attributes == {}
        assert items["a/b"].attributes == {"note": "deep"}
        assert items["a/b/transposed"].axes == ["x", ""]
        assert same(items["a/b/transposed"].values, items["ramp"].values.T)
        assert list(listed(nxa, "-:a", content)) == ["a/b/transposed"]


def test_every_dtype_of_attribute_comes_back(nxa):
    for dtype in DTYPES:
        nxa(
            "run",
            f"zeros(1, dtype={dtype})",
            "--attr=valid_range=[1, 0, 1]",
            "-o",
            f"a.nxa:{dtype}",
        )
    nxa("convert", "a.nxa", "b.nxa")
    items = read(nxa.folder / "b.nxa")
    for dtype in DTYPES:
        expected = np.array([1, 0, 1]).astype(items[dtype].values.dtype)
        assert same(items[dtype].attributes["valid_range"], expected)


def test_thousands_of_small_arrays_take_little_room(nxa):
    arrays = {f"layers.{n}.bias": np.arange(n, n + 4) for n in range(3000)}
    np.savez(nxa.folder / "a.npz", **arrays)
    nxa("convert", "a.npz", "a.nxa")
    assert (nxa.folder / "a.nxa").stat().st_size < len(arrays) * 400
    items = read(nxa.folder / "a.nxa")
    assert all(same(items[name].values, array) for name, array in arrays.items())


def test_a_reader_is_not_disturbed_by_additions(nxa):
    nxa("run", "arange(2000000)", "-o", "a.nxa:first")
    command = [nxa.binary, "run", "x", "a.nxa:first", "--to", "npy"]
    with subprocess.Popen(command, cwd=nxa.folder, stdout=subprocess.PIPE) as reader:
        start = reader.stdout.read(100)
        nxa("run", "zeros(2000000)", "-o", "a.nxa:first", "-O")
        assert parts(start + reader.stdout.read())[2] == np.arange(2000000).tobytes()
    assert reader.returncode == 0


def test_file_knows_the_magic_that_the_manual_shows(nxa):
    magic = HERE.parents[1] / "formats/native/magic"
    assert magic.read_text().partition("\n")[2] in (HERE.parents[1] / "man/nxa.5.md").read_text()
    nxa("run", "arange(3)", "-o", "a.nxa")
    (nxa.folder / "b.nxa").write_bytes(nxa("run", "arange(3)", "-o", "-").stdout)
    said = subprocess.check_output(["file", "-bm", magic, "a.nxa", "b.nxa"], cwd=nxa.folder)
    assert said == b"nxa array data, version 1\nnxa array data, version 1, streamed\n"


@pytest.mark.parametrize("name", sorted(os.listdir(HERE / "version1")))
def test_version_1_files_always_open(nxa, name):
    """Never write these files again. What each array holds follows from its name's last part."""
    y, x = np.indices((12, 45))
    ramp = (x * x + 3 * x * y + y).astype("f4")
    content = (HERE / "version1" / name).read_bytes()
    items = nxa_reader.read(content)
    arrays = {name: item.values for name, item in items.items() if item.values is not None}
    assert arrays
    for array, values in arrays.items():
        kind = array.rpartition("/")[2]
        views = {"ramp": ramp, "transposed": ramp.T, "scalar": ramp[2, 3, ...], "empty": ramp[:0]}
        expected = views[kind] if kind in views else (x[0] % 5).astype(values.dtype)
        assert same(values, expected), array
        assert_reads(nxa, content, expected, array)
    info = listed(nxa, HERE / "version1" / name)
    assert set(info) == set(arrays)
    assert all(info[array]["dtype"] == array[7:] for array in info if array.startswith("dtypes/"))
    assert info["ramp"]["attributes"] == {
        "units": "K",
        "tags": ["a"],
        "n": [1, 2],
        "meta": {"a": 1},
    }
    assert ": ok, " in nxa.text("verify", HERE / "version1" / name)
