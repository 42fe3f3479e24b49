"""nxa convert, with h5py, netCDF4 and NumPy as the readers of what it writes."""

import itertools
import json
import os
import subprocess

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save_file

RAMP = np.arange(24, dtype="f4").reshape(4, 6)
CUBE = np.arange(48, dtype="f4").reshape(3, 4, 4)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    with h5py.File("model.h5", "w") as file:
        file.attrs["title"] = "small"
        for name in ("embed", "layer/0/weight", "layer/0/norm", "layer/1/weight"):
            file[name] = RAMP
        file["embed"].attrs["units"] = "m"
        file["layer/steps"] = np.arange(3)
        file["layer"].attrs["depth"] = 2
        file["mask"] = RAMP > 3
        file.create_group("spare")


def convert(nxa, *arguments):
    """Returns the warnings."""
    return nxa("convert", *arguments).stderr.decode().splitlines()


def dtypes(nxa, path):
    arrays = json.loads(nxa.text("info", "--json", path))["arrays"]
    return {array["name"]: array["dtype"] for array in arrays}


def names(path):
    found = []
    with h5py.File(path) as file:
        file.visit(found.append)
    return found


def test_groups_and_attributes_are_kept(nxa, model):
    assert convert(nxa, "model.h5", "out.h5") == []
    assert names("out.h5") == names("model.h5")
    with h5py.File("out.h5") as file:
        assert (file.attrs["title"], file["layer"].attrs["depth"]) == ("small", 2)
        assert file["embed"].attrs["units"] == "m"
        assert_array_equal(file["layer/1/weight"], RAMP)
    assert "-O" in nxa.error("convert", "model.h5", "out.h5")
    convert(nxa, "model.h5", "model.h5", "-O", "--include", "mask")
    assert names("model.h5") == ["mask"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "model.h5 out.h5 --include *weight",
            "layer layer/0 layer/0/weight layer/1 layer/1/weight",
        ),
        ("model.h5 out.h5 --include /embed --include m?sk", "embed mask"),
        ("model.h5 out.h5 --exclude layer/*", "embed mask spare"),
        ("model.h5 out.h5 --include layer/0/* --exclude *norm", "layer layer/0 layer/0/weight"),
        ("model.h5:layer/1 out.h5", "layer layer/1 layer/1/weight"),
        ("model.h5:layer out.h5 --include steps", "layer layer/steps"),
        ("model.h5:layer/0 out.h5:first", "first first/norm first/weight"),
        ("model.h5:layer/steps out.h5:a/n", "a a/n"),
        ("model.h5 out.h5:old --include mask", "old old/mask"),
    ],
)
def test_names_and_patterns_select(nxa, model, arguments, expected):
    assert convert(nxa, *arguments.split()) == []
    assert names("out.h5") == expected.split()


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        ("--where *", "embed layer/0/norm layer/0/weight layer/1/weight layer/steps mask"),
        ("--kind float --except *norm*", "embed layer/0/weight layer/1/weight"),
        ("--kind int --kind bool", "layer/steps mask"),
        ("--where layer/* --except */1/* --kind float", "layer/0/norm layer/0/weight"),
    ],
)
def test_the_pipeline_and_attributes_reach_the_chosen_arrays(nxa, model, flags, changed):
    convert(nxa, "model.h5", "out.h5", "-e", "cast(f16)", "--attr", "half=1", *flags.split())
    before, changed = dtypes(nxa, "model.h5"), changed.split()
    assert dtypes(nxa, "out.h5") == before | dict.fromkeys(changed, "float16")
    with h5py.File("out.h5") as file:
        assert [name for name in before if "half" in file[name].attrs] == changed
        assert file["embed"].attrs["units"] == "m"
        assert_array_equal(file["embed"], RAMP)


def test_bound_arrays_serve_every_array(nxa, model):
    np.save("b.npy", RAMP[0])
    convert(nxa, "model.h5", "out.h5", "-e", "x - b", "-w", "b=b.npy", "--kind", "float")
    with h5py.File("out.h5") as file:
        for name in ("embed", "layer/1/weight"):
            assert_array_equal(file[name], RAMP - RAMP[0])


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--include layer", "'layer/*'"),
        ("--include mask --include nothing", "'nothing' matches no array"),
        ("--exclude *", "leaves nothing"),
        ("-e x --where nothing", "--where 'nothing' matches no array"),
        ("--where mask", "without -e, --attr or --pack"),
        ("-e x --kind real", "float, int, complex or bool"),
        ("-e sum(1)", "model.h5:layer/steps: "),
        ("-e cast(i4)", "model.h5:embed: "),
        ("-e cast(f16)", "'layer/steps' into floats; give --kind float"),
        ("-e x --kind complex", "--kind complex matches no array"),
        ("--chunks 1,1,1", "arrays of 3 axes"),
        ("--shard-size 1G", "does not apply to hdf5"),
        ("--shard-size 0", "--shard-size"),
        ("--in-place", "PATH:NAME"),
        ("--to npy", "holds one array"),
    ],
)
def test_mistakes_write_nothing(nxa, model, flags, said):
    assert said in nxa.error("convert", "model.h5", "out.h5", *flags.replace("i4", "int4").split())
    assert os.listdir() == ["model.h5"]


@pytest.mark.parametrize("flags", [(), ("--in-place",)], ids=str)
def test_a_name_adds_to_a_file(nxa, model, flags):
    with h5py.File("out.h5", "w") as file:
        file["net/own"], file["net"].attrs["depth"] = 1, 9
    [warning] = convert(nxa, "model.h5:layer", "out.h5:net", *flags)
    assert "'depth'" in warning
    assert "-O" in nxa.error("convert", "model.h5:layer", "out.h5:net", *flags)
    assert convert(nxa, "model.h5:layer", "out.h5:net", "-O", "-e", "x + 1", *flags) == []
    with h5py.File("out.h5") as file:
        assert (file["net/own"][()], file["net"].attrs["depth"]) == (1, 2)
        assert_array_equal(file["net/steps"], [1, 2, 3])
    assert "--in-place" in nxa.error("convert", "out.h5:net", "out.h5:copy", "--in-place")


@pytest.mark.parametrize("suffix", ["nxa", "zarr", "h5"])
def test_adding_to_a_group_replaces_its_attributes_only_on_request(nxa, suffix):
    def add(title, *flags):
        source = zarr.create_group(f"{title}.zarr", attributes={"title": title, title: 1})
        source.create_array(title, data=RAMP)
        warnings = convert(nxa, f"{title}.zarr", f"out.{suffix}:g", *flags)
        return nxa.info(f"out.{suffix}:g")["attributes"], len(warnings)

    assert add("a") == ({"title": "a", "a": 1}, 0)
    assert add("b") == ({"title": "a", "a": 1, "b": 1}, 1)
    assert add("c", "-O") == ({"title": "c", "a": 1, "b": 1, "c": 1}, 0)


def test_json_takes_text_that_is_not_utf8_for_latin1(nxa):
    with h5py.File("old.h5", "w") as file:
        file["t"] = [1]
        file.attrs[b"cr\xe9\xe9"] = np.bytes_(b"\xe0 " + "東京".encode())
        file["t"].attrs["units"] = np.array([b"\xb0C", b"\xb5m"])
        file["t"].attrs["DIMENSION_LABELS"] = np.array([b"\xe9tage"])
    for output in ["a.zarr", "a.safetensors"]:
        assert sum("Latin-1" in warning for warning in convert(nxa, "old.h5", output)) == 1
        assert nxa.info(output)["attributes"] == {"créé": "à 東京"}
    array = zarr.open_array("a.zarr/t")
    assert (array.attrs["units"], array.metadata.dimension_names) == (["°C", "µm"], ("étage",))
    assert "Latin-1" in nxa.error("convert", "old.h5", "b.zarr", "--strict")
    with h5py.File("old.h5", "a") as file:
        file.attrs["créé"] = 1
    assert "two attributes are named 'créé'" in nxa.error("convert", "old.h5", "b.zarr")


@pytest.mark.parametrize("output", ["b.zarr", "b.h5"])
@pytest.mark.parametrize(
    ("chunks", "divides"), [((150, 110, 70), True), ((1, 721, 900), True), ((251, 61, 67), False)]
)
def test_automatic_chunks_are_parts_of_large_ones(nxa, chunks, divides, output):
    shape = tuple(2 * extent + 1 for extent in chunks)
    zarr.create_array("a.zarr", shape=shape, chunks=chunks, dtype="f4", fill_value=3)
    source = "a.zarr"
    if output == "b.zarr":  # A copy within Zarr keeps its chunks.
        source = "a.nxa"
        nxa("convert", "a.zarr", source, "--chunks", ",".join(map(str, chunks)))
    nxa("convert", source, output, "--compress=zstd")
    parts = nxa.info(output)["arrays"][0]["chunks"]
    assert np.remainder(chunks, parts).any() != divides
    assert 2**17 <= 4 * np.prod(parts) <= 2**20
    nxa("diff", "a.zarr", output)


@pytest.mark.parametrize("missing", [[np.nan, 1e20], [np.inf, -np.inf]])
def test_missing_values_that_json_lacks_survive_it(nxa, missing):
    with h5py.File("a.h5", "w") as file:
        file["t"] = np.float32([2, missing[1]])
        file["t"].attrs["missing_value"] = np.float32(missing)
    nxa("convert", "a.h5", "a.zarr", "--strict")
    np.testing.assert_array_equal(nxa.array("a.zarr:t", "--unpack"), [2, np.nan])
    nxa("convert", "a.zarr", "b.h5", "--strict")
    with h5py.File("b.h5") as file:
        got = file["t"].attrs["missing_value"]
    np.testing.assert_array_equal(got, np.float32(missing), strict=True)


@pytest.mark.parametrize("source", ["a.npz", "a.safetensors"])
def test_a_name_that_loses_a_slash_warns(nxa, source):
    arrays = {"/conv/out": RAMP, "plain/name": CUBE}
    np.savez("a.npz", **arrays)
    save_file(arrays, "a.safetensors")
    [warning] = convert(nxa, source, "b.safetensors")
    assert "'/conv/out' becomes 'conv/out'" in warning
    assert_array_equal(load_file("b.safetensors")["conv/out"], RAMP)
    assert convert(nxa, f"{source}:plain", "c.safetensors") == []


def test_members_that_would_share_a_name_are_refused(nxa):
    np.save("a.npy", np.zeros(2, [("a/b", "i4"), ("a", [("b", "f4")])]))
    assert "two of its members have the name 'a/b'" in nxa.error("stats", "a.npy")


@pytest.mark.parametrize(("name", "key"), [("a\0b", "k"), ("g\0h/a", "k"), ("a", "k\0l")])
def test_hdf5_does_not_cut_a_name_at_a_nul(nxa, name, key):
    save_file({name: RAMP}, "a.safetensors", metadata={key: "v"})
    assert "no name with a NUL" in nxa.error("convert", "a.safetensors", "a.h5")


def test_arrays_without_names_get_one(nxa):
    with open("two.npy", "wb") as file:
        np.save(file, RAMP)
        np.save(file, RAMP.T)
    np.save("one.npy", RAMP)
    for source, output in (("one.npy", "a.h5"), ("one.npy", "a.h5:x"), ("two.npy", "a.h5:two")):
        convert(nxa, source, output)
    with open("one.npy", "rb") as file:
        nxa("convert", "-", "a.h5:piped", stdin=file.read())
    assert names("a.h5") == ["data", "piped", "two", "two/1", "two/data", "x"]
    with h5py.File("a.h5") as file:
        assert_array_equal(file["two/1"], RAMP.T)
        assert_array_equal(file["piped"], RAMP)


def test_one_warning_names_what_is_left_out(nxa):
    with h5py.File("a.h5", "w") as file:
        file["x"], file["note"], file.attrs["title"] = RAMP, "words", "t"
        file["x"].attrs.update({"units": "m", "self": file.ref})
        file.create_group("spare")
    assert "'note' (text)" in nxa.error("convert", "a.h5", "out.npy")
    [warning] = convert(nxa, "a.h5", "out.npy", "--allow-loss")
    for part in ("attributes of 'x'", "'note' (text)", "'self'", "file's attributes", "'spare'"):
        assert part in warning
    assert_array_equal(np.load("out.npy"), RAMP)
    nxa.error("convert", "a.h5", "strict.npy", "--allow-loss", "--strict")
    assert not os.path.exists("strict.npy")


def test_numbers_that_cannot_be_read_are_copied_or_refused(nxa):
    with h5py.File("a.h5", "w") as file:
        file["x"] = RAMP
        file.create_dataset("odd", data=np.zeros(999), **hdf5plugin.Blosc2())
    assert "--exclude" in nxa.error("convert", "a.h5", "out.npy")
    assert "blosc2" in nxa.error("convert", "a.h5", "out.h5", "-e", "x + 1")
    convert(nxa, "a.h5", "out.npy", "--exclude", "odd")
    convert(nxa, "a.h5", "out.h5", "-e", "x + 1", "--where", "x")
    with h5py.File("out.h5") as file:
        assert_array_equal(file["odd"], np.zeros(999))


def test_a_damaged_chunk_is_not_passed_on(nxa):
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("x", data=RAMP, compression="gzip")
        dataset.id.write_direct_chunk((0, 0), b"nonsense")
    assert "deflate" in nxa.error("convert", "a.h5", "out.h5")
    assert os.listdir() == ["a.h5"]


def test_hdf5_keeps_its_other_objects(nxa):
    table = np.array([(1, b"ab"), (2, b"c")], [("n", ">i2"), ("s", "S2")])
    colours = h5py.enum_dtype({"red": 1, "blue": 4}, "u1")
    with h5py.File("other.h5", "w") as file:
        file["y"] = RAMP
    with h5py.File("a.h5", "w", track_order=True) as file:
        file["soft"] = h5py.SoftLink("/z/x")
        x = file.create_dataset(
            "z/x", data=RAMP, maxshape=(None, 6), dtype=">f4", compression="lzf"
        )
        file["hard"], file["z/up"], file["table"], file["texts"] = x, file, table, ["a", "ö"]
        file["enum"], file["type"] = np.array([4, 1], colours), np.dtype("i2")
        file["dangling"] = h5py.SoftLink("/nowhere")
        file["outer"] = h5py.ExternalLink("other.h5", "y")
        file["null"] = h5py.Empty("f4")
        file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))[1] = [1, 2, 3]
        file["cells"] = np.array([file["z"].ref, h5py.Reference(), x.ref], h5py.ref_dtype)
        file.attrs.update({"row": x.regionref[2], "record": table[0], "fixed": np.bytes_("f")})
        file.attrs["pair"] = np.array([(7, x.ref)], [("n", "i1"), ("to", h5py.ref_dtype)])
    assert convert(nxa, "a.h5", "out.h5") == []
    os.remove("other.h5")
    with h5py.File("out.h5") as file:
        x = file["z/x"]
        assert (x.dtype, x.maxshape, x.compression) == (">f4", (None, 6), "lzf")
        assert list(file)[:5] == ["z", "hard", "table", "texts", "enum"]
        assert file["hard"] == x and file["z/up"] == file["/"]
        assert [file.get(n, getlink=True).path for n in ("soft", "dangling")] == [
            "/z/x",
            "/nowhere",
        ]
        assert_array_equal(file["outer"], RAMP)
        assert_array_equal(file["table"], table)
        assert list(file["texts"].asstr()) == ["a", "ö"] and list(file["ragged"][1]) == [1, 2, 3]
        assert (file["type"].dtype, file["null"].shape) == ("i2", None)
        assert [file[to] if to else None for to in file["cells"]] == [file["z"], None, x]
        assert_array_equal(x[file.attrs["row"]], RAMP[2:3])
        assert file[file.attrs["pair"][0]["to"]] == x
        assert (file.attrs["record"], file.attrs["fixed"]) == (table[0], b"f")

    [warning] = convert(
        nxa, "out.h5", "less.h5", "--exclude", "z/*", "--exclude=hard", "--exclude=soft"
    )
    assert "some references" in warning
    doubling = ["out.h5", "packed.h5", "--compress", "gzip", "-e", "x * 2", "--where", "table/n"]
    convert(nxa, *doubling)
    with h5py.File("packed.h5") as file:
        assert (file["z/x"].maxshape, file["z/x"].compression) == ((None, 6), "gzip")
        assert h5py.check_enum_dtype(file["enum"].dtype) == {"red": 1, "blue": 4}
        assert_array_equal(file["table/n"], [2, 4])
        assert_array_equal(file["table/s"], table["s"])


@pytest.mark.parametrize("flag", ["--chunks=1", "--compress=gzip"])
def test_a_compound_keeps_its_storage_with_a_warning(nxa, flag):
    table = np.array([(1, 2.5), (3, 4.5)], "i4,f8")
    with h5py.File("a.h5", "w") as file:
        file["table"] = table
    [warning] = convert(nxa, "a.h5", "out.h5", flag)
    assert "chunks or compression of 'table'" in warning
    with h5py.File("out.h5") as file:
        assert_array_equal(file["table"], table)


def test_data_in_other_files_moves_into_the_output(nxa):
    RAMP.tofile("data.raw")
    with h5py.File("a.h5", "w") as file:
        raw = file.create_dataset("raw", RAMP.shape, "f4", external="data.raw")
        layout = h5py.VirtualLayout(RAMP.shape, "f4")
        layout[:] = h5py.VirtualSource(raw)
        file.create_virtual_dataset("virtual", layout)
    convert(nxa, "a.h5", "out.h5")
    os.remove("a.h5")
    os.remove("data.raw")
    with h5py.File("out.h5") as file:
        assert_array_equal([file["raw"], file["virtual"]], [RAMP, RAMP])


def test_scales_and_labels_follow_their_axes(nxa):
    with h5py.File("a.h5", "w") as file:
        file["x"], file["rows"], file["columns"] = RAMP, np.arange(4), np.arange(6)
        for axis, name in zip(file["x"].dims, ("rows", "columns"), strict=True):
            file[name].make_scale(name)
            axis.attach_scale(file[name])
            axis.label = name[0]
    assert convert(nxa, "a.h5", "same.h5") == []
    assert convert(nxa, "a.h5", "flipped.h5", "-e", "flip(0)") == []
    nxa("run", "flip(0)", "a.h5", "-o", "run.h5", "--strict")
    for path, step in (("same.h5", 1), ("flipped.h5", -1), ("run.h5", -1)):
        with h5py.File(path) as file:
            assert ["".join(axis) for axis in file["x"].dims] == ["rows", "columns"]
            assert [axis.label for axis in file["x"].dims] == ["r", "c"]
            assert_array_equal(file["x"].dims[0][0], np.arange(4)[::step])


@pytest.fixture
def weather():
    with netCDF4.Dataset("a.nc", "w") as file:
        file.title = "weather"
        for name, length in {"time": None, "lat": 4, "lon": 4, "unused": 7, "z": 2}.items():
            file.createDimension(name, length)
        t = file.createVariable("t", "f4", ("time", "lat", "lon"), zlib=True, fill_value=np.nan)
        t[:] = CUBE
        t.setncatts({f"note{n}": "text" for n in range(12, 0, -1)})
        file.createVariable("time", "f8", "time")[:] = range(3)
        file.createVariable("lat", "f4", "lat")[:] = range(4)
        file.createVariable("lon", "i4", "lat")[:] = range(4)
        file.createVariable("z", "f4", ("z", "lat"))[:] = CUBE[0, :2]
        file.createVariable("short", "i2", "time")[:1] = 5
        file.createVariable("scalar", "f8")[...] = 2.5
        file.createVariable("names", str, "z")[:] = np.array(["low", "high"], object)
        kind = file.createEnumType("u1", "kind", {"sea": 0, "land": 1})
        file.createVariable("ground", kind, "lat", fill_value=0)[:] = [0, 1, 1, 0]
        file.createGroup("sub").createDimension("own", 4)
        file["sub"].createVariable("u", "f4", ("own", "lon"))[:] = CUBE[1]


def describe(group):
    """All that NetCDF shows, in its order."""
    return [
        [(name, len(axis), axis.isunlimited()) for name, axis in group.dimensions.items()],
        [
            (name, str(v.dtype), v.dimensions, str(v.__dict__), np.ma.asarray(v[...]).tolist())
            for name, v in group.variables.items()
        ],
        str(group.__dict__),
        {name: describe(child) for name, child in group.groups.items()},
    ]


@pytest.mark.parametrize(
    "flags",
    ["", "--compress gzip:1", "--compress none --chunks -1,2,2", "-e contiguous --kind float"],
)
def test_netcdf_shows_the_copy_as_the_original(nxa, weather, flags):
    assert convert(nxa, "a.nc", "b.nc", *flags.split()) == []
    with netCDF4.Dataset("a.nc") as original, netCDF4.Dataset("b.nc", "a") as copy:
        assert describe(copy) == describe(original)
        copy["t"][3] = CUBE[0]
        copy.createVariable("later", "f4", ("time", "lon"))
    with netCDF4.Dataset("b.nc") as copy:
        assert (copy["t"].shape, copy["later"].shape) == ((4, 4, 4), (4, 4))


@pytest.mark.parametrize(
    ("pipeline", "expected", "dimensions"),
    [
        ("cast(f64)", CUBE, "time lat lon"),
        ("x - mean(x, 0)", CUBE - CUBE.mean(0), "time lat lon"),
        ("cumsum(1)", CUBE.cumsum(1), "time lat lon"),
        ("permute(0, 2, 1)", CUBE.transpose(0, 2, 1), "time lon lat"),
        ("flip(1)", CUBE[:, ::-1], "time lat_2 lon"),
        ("x[::2]", CUBE[::2], "time_2 lat lon"),
        ("mean(0)", CUBE.mean(0), "lat lon"),
        ("reshape(3, 16)", CUBE.reshape(3, 16), "time dim1_16"),
        ("max", CUBE.max(), ""),
    ],
)
def test_an_axis_that_one_array_changes_is_a_new_one(nxa, weather, pipeline, expected, dimensions):
    assert convert(nxa, "a.nc", "b.nc", "-e", pipeline, "--where", "t") == []
    with netCDF4.Dataset("b.nc") as file:
        assert file["t"].dimensions == tuple(dimensions.split())
        assert_array_equal(file["t"][...], expected)
        assert file["t"]._FillValue.dtype == file["t"].dtype


def test_a_coordinate_that_is_cut_by_itself_leaves_its_users_their_labels(nxa, weather):
    assert convert(nxa, "a.nc", "b.nc", "-e", "x[::2]", "--where", "lat") == []
    with netCDF4.Dataset("b.nc") as file:
        assert file["t"].dimensions == ("time", "lat_2", "lon")
        assert (list(file["lat"][:]), list(file["lat_2"][:])) == ([0, 2], [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("arguments", "name", "dimensions"),
    [
        ("a.nc b.nc --include t", "t", ("time", "lat", "lon")),
        ("a.nc:lon b.nc", "lon", ("lat",)),
        ("a.nc:sub b.nc", "sub/u", ("own", "lon")),
        ("a.nc:sub b.nc:moved", "moved/u", ("own", "lon")),
        ("a.nc:t a.nc:again", "again", ("time", "lat", "lon")),
        ("a.nc a.nc:inner", "inner/z", ("z", "lat")),
    ],
)
def test_a_part_of_a_netcdf_file_keeps_its_dimensions(nxa, weather, arguments, name, dimensions):
    assert convert(nxa, *arguments.split()) == []
    with netCDF4.Dataset(arguments.split()[1][:4], "a") as file:
        assert file[name].dimensions == dimensions
        assert file[name][...].count() == file[name].size > 0


def test_thousands_of_arrays_need_few_descriptors(nxa):
    with h5py.File("a.h5", "w") as file:
        for number in range(2000):
            file[f"{number % 7}/{number}"] = [number]
    limited = 'ulimit -n 32 && "$0" convert a.h5 out.h5 -e "x + 1"'
    subprocess.run(["sh", "-c", limited, nxa.binary], check=True)
    with h5py.File("out.h5") as file:
        assert all(file[f"{n % 7}/{n}"][0] == n + 1 for n in range(0, 2000, 9))


@pytest.mark.usefixtures("unsanitized")
def test_rechunking_stays_within_the_budget(nxa):
    source = "arange(2 ** 25) | cast(i32) | reshape(128, 512, 512)"
    nxa("run", source, "-o", "a.h5", "--chunks", "1,-1,-1", "--compress", "zstd")
    flags = ["--chunks", "-1,32,32", "--memory", "16M"]
    command = ["time", "--format=%M", nxa.binary, "convert", "a.h5", "out.h5", *flags]
    assert int(subprocess.run(command, check=True, capture_output=True).stderr) < (16 + 48) << 10
    with h5py.File("out.h5") as file:
        assert file["data"].chunks == (128, 32, 32)
        assert_array_equal(file["data"][:, 500, 77], np.arange(128) * 512 * 512 + 500 * 512 + 77)


@pytest.mark.parametrize("suffix", ["nxa", "zarr"])
def test_netcdf_comes_back_from_formats_with_axis_names(nxa, weather, suffix):
    assert convert(nxa, "a.nc", f"b.{suffix}") == []
    assert convert(nxa, f"b.{suffix}", "c.nc") == []
    with netCDF4.Dataset("a.nc") as original, netCDF4.Dataset("c.nc", "a") as copy:
        assert copy.title == "weather" and copy["t"].note3 == "text"
        assert_array_equal(copy["names"][...], original["names"][...])
        for name in ("t", "time", "lat", "short", "scalar", "sub/u"):
            assert_array_equal(copy[name][...].data, original[name][...].data)
        for name in ("t", "time", "lat", "short", "scalar", "sub/u", "z", "lon"):
            assert copy[name].dimensions == original[name].dimensions


def test_netcdf_from_before_its_hidden_attributes_keeps_its_dimensions(nxa):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("x", 6)
        file.createVariable("v", "f4", "x")[:] = RAMP[0]
    with h5py.File("a.nc", "a") as file:
        for item in (file, file["x"], file["v"]):
            for name in [name for name in item.attrs if name.startswith("_N")]:
                del item.attrs[name]
    convert(nxa, "a.nc", "b.h5")
    with netCDF4.Dataset("b.h5") as file:
        assert file["v"].dimensions == ("x",)


def test_unpacking_keeps_a_netcdf_file_whole(nxa, weather):
    with netCDF4.Dataset("a.nc", "a") as file:
        packed = file.createVariable("packed", "i2", "lat", fill_value=-1)
        packed.setncatts({"scale_factor": np.float32(0.5), "units": "m", "valid_min": np.int16(0)})
        packed[:3] = [1, 2, 3]
    assert convert(nxa, "a.nc", "b.nc", "--unpack") == []
    with netCDF4.Dataset("b.nc") as file:
        assert (file["packed"].dtype, sorted(file["packed"].ncattrs())) == (
            "f4",
            ["_FillValue", "units"],
        )
        assert_array_equal(file["packed"][:].data, [1, 2, 3, np.nan])
        assert file.dimensions["time"].isunlimited() and file["names"][1] == "high"


def test_missing_values_and_scales_keep_their_values_in_zarr(nxa):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.step = np.float32(0.1)
        file.createDimension("x", 2)
        p = file.createVariable("p", "f4", "x")
        p[:] = [1, 1e20]
        p.setncatts({"missing_value": np.float32(1e20), "scale_factor": np.float32(0.01)})
    convert(nxa, "a.nc", "a.zarr")
    store = zarr.open_group("a.zarr")
    assert store.attrs["step"] == float(np.float32(0.1))
    assert store["p"].attrs["missing_value"] == float(store["p"][1])
    convert(nxa, "a.zarr", "back.nc")
    with netCDF4.Dataset("back.nc") as file:
        assert file["p"].missing_value.dtype == np.float32
        assert file["p"][:].tolist() == [float(np.float32(0.01)), None]


def test_a_fill_value_that_an_integer_cannot_equal_marks_nothing(nxa):
    zarr.create_array("a.zarr", data=np.arange(3), attributes={"_FillValue": 1.5})
    assert_array_equal(nxa.array("a.zarr", "--unpack"), [0, 1, 2])


@pytest.mark.parametrize("through", ["a.h5", "a.nxa"])
def test_netcdf_shows_attributes_of_types_and_ranks_that_it_lacks(nxa, through):
    with h5py.File("a.h5", "w") as file:
        file["p"] = RAMP
        file["p"].attrs.update(flag=True, half=np.float16(1.5), matrix=np.eye(2))
    convert(nxa, "a.h5", "a.nxa")
    convert(nxa, through, "out.nc")
    with netCDF4.Dataset("out.nc") as file:
        assert (file["p"].flag, file["p"].half) == (1, 1.5)
        assert_array_equal(file["p"].matrix, [1, 0, 0, 1])


def test_run_keeps_the_dimensions_of_axes_that_stay(nxa, weather):
    nxa("run", "x - mean(x, 0)", "a.nc:t", "-o", "a.nc:anomaly")
    nxa("run", "mean(1)", "a.nc:t", "-o", "a.nc:zonal")
    assert "'lat' differ" in nxa.error("run", "x[0] | flip(0)", "a.nc:t", "-o", "a.nc:flipped")
    nxa("run", 'x[0] | flip(0) | rename(lat="south")', "a.nc:t", "-o", "a.nc:flipped")
    with netCDF4.Dataset("a.nc") as file:
        assert file["anomaly"].dimensions == ("time", "lat", "lon")
        assert file["zonal"].dimensions == ("time", "lon")
        assert file["flipped"].dimensions == ("south", "lon")
        assert list(file["south"][:]) == [3, 2, 1, 0]
        assert_array_equal(file["zonal"], CUBE.mean(1))
    stream = nxa("run", "mean(1)", "--stack", "a.nc:t", "a.nc:t", "-o", "-").stdout
    nxa("run", "x[0]", "-o", "a.zarr", stdin=stream)
    assert zarr.open_array("a.zarr/t").metadata.dimension_names == ("lat", "lon")


def test_a_pattern_that_spares_nothing_warns(nxa, model):
    [warning] = convert(nxa, "model.h5", "a.h5", "-e", "x * 2", "--except", "*nrom")
    assert "--except '*nrom' matches no array" in warning
    [warning] = convert(nxa, "model.h5", "b.h5", "--exclude", "layer")
    assert "'layer/*'" in warning
    assert convert(nxa, "model.h5", "c.h5", "--exclude", "spare", "--exclude", "layer/*") == []


def test_asking_for_strings_is_an_error_where_they_cannot_be_copied(nxa, weather):
    assert "no text" in nxa.error("convert", "a.nc:names", "out.safetensors")
    assert not os.path.exists("out.safetensors")


def test_a_user_block_is_left_out_with_a_warning(nxa):
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        file["x"] = RAMP
    [warning] = convert(nxa, "a.mat", "out.h5")
    assert "user block" in warning


def test_layouts_are_kept_on_request(nxa):
    nxa("run", "arange(1000) | window(500)", "--keep-layout", "-o", "a.nxa:frames")
    nxa("run", "arange(6) | reshape(2, 3)", "-o", "a.nxa:plain", "--compress", "none")
    flags = ["--keep-layout", "--compress", "none", "-e", "transpose", "--where", "plain"]
    convert(nxa, "a.nxa", "b.nxa", *flags)
    assert [array["strides"] for array in nxa.info("b.nxa")["arrays"]] == [[1, 1], [1, 3]]
    assert os.path.getsize("b.nxa") < 20_000
    frames = np.lib.stride_tricks.sliding_window_view(np.arange(1000), 500)
    assert_array_equal(nxa.array("b.nxa:frames"), frames)
    assert_array_equal(nxa.array("b.nxa:plain"), np.arange(6).reshape(2, 3).T)


def test_a_folder_of_shards_needs_no_suffix(nxa, model):
    convert(nxa, "model.h5", "shards", "--shard-size", "200")
    assert "model.safetensors.index.json" in os.listdir("shards")
    assert dtypes(nxa, "shards") == dtypes(nxa, "model.h5")
    assert "--shard-size does not" in nxa.error("convert", "model.h5", "a.npz", "--shard-size=200")


@pytest.mark.parametrize("other", ["array", "ragged", "title", None])
def test_one_array_does_not_replace_a_file_that_holds_more(nxa, other):
    with h5py.File(nxa.folder / "f.h5", "w") as file:
        file["a"] = np.arange(3)
        if other == "array":
            file["b"] = np.arange(3)
        if other == "ragged":
            file.create_dataset("b", (2,), dtype=h5py.vlen_dtype("i4"))
        if other == "title":
            file.attrs["title"] = "run 7"
    words = ["run", "x + 1", "f.h5:a" if other == "array" else "f.h5", "-o", "f.h5", "-O"]
    if other:
        before = (nxa.folder / "f.h5").read_bytes()
        assert "would lose" in nxa.error(*words)
        assert (nxa.folder / "f.h5").read_bytes() == before
    nxa(*words, *(["--allow-loss"] if other else []))
    assert nxa.array("f.h5").tolist() == [1, 2, 3]


@pytest.mark.parametrize("suffix", ["h5", "nxa", "zarr", "npz"])
@pytest.mark.parametrize("part", ["a", "g"])
@pytest.mark.parametrize("command", ["convert", "run"])
def test_a_part_of_a_file_does_not_replace_the_whole(nxa, suffix, part, command):
    name = f"m.{suffix}"
    for member in ("a", "g/b", "g/c", "other"):
        nxa("run", "arange(3)", "-o", f"{name}:{member}")
    job = ["convert", f"{name}:{part}", name, "-O"]
    if command == "run":
        job = ["run", "x + 1", f"{name}:{part}", "-o", name, "-O"]
    said = nxa.error(*job)
    assert "'other'" in said and ("'g/b'" in said) == (part == "a")
    assert len(nxa.info(name)["arrays"]) == 4
    nxa(*job, "--allow-loss")
    assert len(nxa.info(name)["arrays"]) == (1 if part == "a" else 2)


def test_a_part_that_is_all_of_a_file_replaces_it(nxa):
    for member in ("g/b", "g/c"):
        nxa("run", "arange(3)", "-o", f"m.h5:{member}", "--attr", "units=m")
    nxa("convert", "m.h5:g", "m.h5", "-O", "--strict")
    assert [array["name"] for array in nxa.info("m.h5")["arrays"]] == ["g/b", "g/c"]


@pytest.mark.parametrize("suffix", ["nc", "nxa", "zarr"])
@pytest.mark.parametrize(
    ("command", "part"),
    [*itertools.product(["convert", "run"], ["g", "lat", "t", "g/x"]), ("convert", "empty")],
)
def test_neither_the_only_array_nor_a_stray_coordinate_is_lost(nxa, suffix, command, part):
    with netCDF4.Dataset("whole.nc", "w") as file:
        for group, axis in ((file, "lat"), (file, "depth"), (file.createGroup("g"), "x")):
            group.createDimension(axis, 2)
            group.createVariable(axis, "f4", (axis,))[:] = [1, 2]
        file.createVariable("t", "f4", ("lat",))[:] = [3, 4]
        file.createGroup("empty").title = "none"
    name = f"m.{suffix}"
    nxa("convert", "whole.nc", name)
    job = ["convert", f"{name}:{part}", name, "-O"]
    if command == "run":
        job = ["run", "x", f"{name}:{part}", "-o", name, "-O"]
    said = nxa.error(*job)
    assert "'depth'" in said and ("'t'" in said) == (part != "t")
    assert ("'lat'" in said) == (part not in ("t", "lat"))
    nxa("diff", "whole.nc", name)
