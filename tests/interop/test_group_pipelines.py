"""Groups as values, and joins of whole files, against xarray and safetensors."""

import os
import subprocess

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from labelled import FORMATS, opened, write_climate
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file, save_file


@pytest.fixture(autouse=True)
def climate(nxa, monkeypatch):
    monkeypatch.chdir(nxa.folder)
    write_climate("a.nc")
    with netCDF4.Dataset("a.nc", "a") as file:
        file.title = "climate"
        file.createVariable("land", "f4", ("lat", "lon"))[:] = np.arange(20).reshape(4, 5) % 2
    return opened(nxa, "a.nc")


def checkpoint(path, level, positions=(0, 257)):
    tensors = {"layers.0.weight": np.full((2, 3), level, "f4"), "positions": np.array(positions)}
    save_file(tensors, path)
    return path


PIPELINES = {
    "x": lambda d: d,
    "x[time=1:3]": lambda d: d.isel(time=slice(1, 3)),
    "sel(lat=40)": lambda d: d.sel(lat=40),
    "max(time)": lambda d: d.drop_vars("time_bnds").max("time"),
    "min(time, lon)": lambda d: d.drop_vars("time_bnds").min(["time", "lon"]),
    "permute(lon, lat, time)": lambda d: d.transpose("lon", "lat", "time", ...),
    "x * .land": lambda d: d * d.land,
    "x - x[time=0]": lambda d: d - d.isel(time=0, drop=True).drop_vars("time_bnds"),
    "{wind, heat: .tas * .wind}": lambda d: d[["wind"]].assign(heat=d.tas * d.wind),
    ".gust = .wind * 2": lambda d: d.assign(gust=d.wind * 2),
    ".lon = .lon - 180": lambda d: d.assign_coords(lon=d.lon - 180),
    "del(.wind, .land)": lambda d: d.drop_vars(["wind", "land"]),
    "rename(wind=land, land=wind, lat=y)": lambda d: d.rename(wind="land", land="wind", lat="y"),
    ".land as mask | del(.land) | x * mask": lambda d: d.drop_vars("land") * d.land,
}


@pytest.mark.parametrize("suffix", ["nc", "zarr"])
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_operations_apply_to_each_data_array(nxa, climate, pipeline, suffix):
    nxa("run", pipeline, "a.nc", "-o", f"b.{suffix}", "--strict")
    got = opened(nxa, f"b.{suffix}")
    extras = ["time_bnds", "height", "crs"]
    expected = PIPELINES[pipeline](climate).drop_vars(extras, errors="ignore")
    xr.testing.assert_allclose(got.drop_vars(extras, errors="ignore"), expected)
    assert got.title == "climate"


def test_subgroups_are_reached_and_made(nxa):
    with h5py.File("g.h5", "w") as file:
        file["grid/temp"], file["grid/deep/salt"], file["top"], file["note"] = (
            [1, 3],
            [5, 7],
            [2, 2],
            "text",
        )
    assert nxa.text("run", ".grid.deep.salt | sum", "g.h5") == "12\n"
    assert nxa.text("run", ".grid | sum", "g.h5") == "deep/salt: 12\ntemp: 4\n"
    nxa("run", ".grid.temp = .top * 4 | x + 1", "g.h5", "-o", "h.h5", "--strict")
    nxa("run", ".grid | {lo: min, hi: max}", "g.h5", "-o", "i.h5", "--strict")
    with h5py.File("h.h5") as changed, h5py.File("i.h5") as ranges:
        assert (
            list(changed["grid/temp"]),
            list(changed["grid/deep/salt"]),
            changed["note"][()],
        ) == ([9, 9], [6, 8], b"text")
        assert (ranges["grid/lo/temp"][()], ranges["grid/hi/deep/salt"][()]) == (1, 7)


def test_members_are_printed_from_one_reading(nxa):
    nxa("run", "arange(4000000)", "-o", "big.npy")
    trace = ["strace", "-f", "-e", "trace=pread64,read", "-P", "big.npy", "-o", "reads"]
    done = subprocess.run(
        [*trace, nxa.binary, "run", "{lo: min, hi: max, few: x[:2]}", "big.npy"],
        env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0"},  # That cannot work under a tracer.
        capture_output=True,
        check=True,
    )
    assert done.stdout == b"few:\n[0, 1]\nhi: 3999999\nlo: 0\n"
    results = [line.rpartition("= ")[2] for line in (nxa.folder / "reads").read_text().splitlines()]
    assert 32e6 <= sum(int(count) for count in results if count.isdigit()) < 40e6


@pytest.mark.parametrize("member", ['."layers.0.weight"', ".layers.0.weight"])
def test_a_name_may_hold_points(nxa, member):
    assert nxa.array(checkpoint("m.safetensors", 2), pipeline=f"{member} | sum") == 12


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("mean(level) a.nc", "no axis 'level', only lat, lon, time"),
        (".tass a.nc", "did you mean 'tas'?"),
        ("del(.snow) a.nc", "no 'snow'"),
        ("x-{tas} a.nc", "only one side has 'land', 'wind'"),
        ("rename(tas=wind) a.nc", "two arrays would be named 'wind'"),
        ("x a.nc -o b.npy", "holds one array"),
        ("x[0,0,0] a.nc", "a.nc:land"),
        ("cast(f16) m.safetensors", "--kind float"),
    ],
)
def test_mistakes(nxa, arguments, said):
    checkpoint("m.safetensors", 1)
    assert said in nxa.error("run", *arguments.split())


def test_flags_select_and_choose(nxa, climate):
    nxa(
        "run",
        "x * 2",
        "a.nc",
        "--exclude",
        "land",
        "--where",
        "wind",
        "-o",
        "b.nc",
        "--pack",
        "i32",
    )
    got = opened(nxa, "b.nc")
    xr.testing.assert_allclose(got, climate.drop_vars("land").assign(wind=climate.wind * 2))
    assert (got.tas.encoding["dtype"], got.wind.encoding["dtype"]) == ("i2", "i4")


def test_two_groups_meet_by_name(nxa):
    words = [
        checkpoint("tuned.safetensors", 5),
        "-w",
        f"base={checkpoint('base.safetensors', 2)}",
        "--kind",
        "float",
    ]
    nxa("run", "x - base", *words, "-o", "run.safetensors")
    nxa("convert", *words, "convert.safetensors", "-e", "x - base")
    for path in ("run.safetensors", "convert.safetensors"):
        got = load_file(path)
        assert (got["layers.0.weight"].mean(), got["positions"].tolist()) == (3, [0, 257])


def test_a_group_replaces_an_array_in_convert(nxa, climate):
    pipeline = '{"*_low": min(time), "*": x * g.land}'
    nxa("convert", "a.nc", "b.nc", "-e", pipeline, "-w", "g=a.nc", "--except", "land", "--strict")
    got = opened(nxa, "b.nc")
    assert set(got.data_vars) == {"land", "tas", "tas_low", "wind", "wind_low"}
    assert_allclose(got.wind_low, climate.wind.min("time"))
    assert_allclose(got.tas, climate.tas * climate.land)
    assert "two arrays" in nxa.error("convert", "a.nc", "c.nc", "-e", "{same: x}")


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("count", [2, 18])
def test_files_join_along_their_unlimited_axis(nxa, count, suffix):
    paths = [f"{number}.nc" for number in range(count)]
    for number, path in enumerate(paths):
        write_climate(path, since=f"{2020 + number}-01-01", scale=0.01 * (1 + number % 2))
        with netCDF4.Dataset(path, "a") as file:
            file.createVariable("area", "f4", "lat")[:] = [1, 2, 3, 4]
    nxa("run", "x", "--cat", *paths, "-o", f"b.{suffix}", "--strict")
    expected = xr.concat([opened(nxa, path) for path in paths], "time", data_vars="minimal")
    xr.testing.assert_equal(opened(nxa, f"b.{suffix}"), expected)
    with netCDF4.Dataset(paths[-1], "a") as file:
        file["area"][2] = 9
    assert f"{paths[-1]}:area" in nxa.error("run", "x", "--cat", *paths)
    assert "'land'" in nxa.error("run", "x", "--cat", "0.nc", "a.nc")


def test_files_join_along_a_named_axis(nxa, climate):
    nxa("run", "x[lat=:1]", "a.nc", "-o", "north.nc")
    nxa("run", "x[lat=1:]", "a.nc", "-o", "south.zarr")
    nxa("run", "x", "--cat", "--axis", "lat", "north.nc", "south.zarr", "-o", "b.nc", "--strict")
    xr.testing.assert_equal(opened(nxa, "b.nc"), climate)


def test_a_stack_has_the_name_that_it_is_given(nxa, climate):
    nxa("run", ".height = .height * 5", "a.nc", "-o", "high.nc")
    nxa("run", "x", "--stack", "--axis", "run", "a.nc", "high.nc", "-o", "b.nc", "--strict")
    got = opened(nxa, "b.nc")
    assert (got.land.dims, got.lat.dims, got.height.dims) == (
        ("run", "lat", "lon"),
        ("lat",),
        ("run",),
    )
    assert_array_equal(got.height, [2, 10])
    assert_array_equal(got.tas, [climate.tas, climate.tas])


def test_arrays_that_are_not_chosen_come_once_and_must_be_equal(nxa):
    paths = [checkpoint(f"{level}.safetensors", level) for level in (1, 2, 6)]
    nxa("run", "mean(0)", "--stack", *paths, "--kind", "float", "-o", "soup.safetensors")
    got = load_file("soup.safetensors")
    assert (got["layers.0.weight"].tolist(), got["positions"].tolist()) == ([[3] * 3] * 2, [0, 257])
    checkpoint(paths[1], 2, positions=(0, 1))
    assert "positions" in nxa.error("run", "mean(0)", "--stack", *paths, "--kind", "float")


def test_groups_merge(nxa, climate):
    nxa("run", "{tas, land}", "a.nc", "-o", "one.nc")
    nxa("run", "{wind, land}", "a.nc", "-o", "two.zarr")
    nxa("run", "x", "--merge", "one.nc", "two.zarr", "-o", "b.nc", "--strict")
    xr.testing.assert_equal(opened(nxa, "b.nc"), climate)
    nxa("run", "{wind} | flip(lat)", "a.nc", "-o", "turned.nc")
    assert "turned.nc:lat" in nxa.error("run", "x", "--merge", "one.nc", "turned.nc")


@pytest.mark.parametrize(("steps", "is_copied"), [([4, 2, 3], True), ([4, 3, 2], False)])
def test_joined_chunks_are_copied_as_they_are_stored(nxa, steps, is_copied):
    parts = [np.random.default_rng(n).integers(0, 9, (n, 50)).astype("f4") for n in steps]
    for number, part in enumerate(parts):
        with netCDF4.Dataset(f"{number}.nc", "w") as file:
            axes = [file.createDimension("time", None), file.createDimension("x", 50)]
            for name in "uv":
                file.createVariable(name, "f4", axes, zlib=True, complevel=1, chunksizes=(2, 30))[
                    :
                ] = part
    for flags in ([], ["--name", "v"]):
        nxa("run", "x", "--cat", "0.nc", "1.nc", "2.nc", *flags, "-o", "b.nc", "-O", "--strict")
        assert_array_equal(opened(nxa, "b.nc").v, np.concatenate(parts))
        with h5py.File("b.nc") as joined, h5py.File("1.nc") as second:
            is_same = joined["v"].chunks == (2, 30) and joined["v"].id.read_direct_chunk(
                (4, 30)
            ) == second["v"].id.read_direct_chunk((0, 30))
            assert is_same == is_copied
    with h5py.File("1.nc", "a") as file:
        file["v"].id.write_direct_chunk((0, 0), b"nonsense")
    assert "1.nc:v" in nxa.error("run", "x", "--cat", "0.nc", "1.nc", "2.nc", "-o", "c.nc")


def test_each_name_of_a_linked_array_has_its_own_counterpart(nxa):
    with h5py.File("linked.h5", "w") as linked, h5py.File("other.h5", "w") as other:
        linked["a"], other["a"], other["b"] = [1], [10], [100]
        linked["b"] = linked["a"]
    nxa("convert", "linked.h5", "sum.h5", "-w", "y=other.h5", "-e", "x + y")
    assert nxa.text("show", "sum.h5") == "a:\n[11]\nb:\n[101]\n"
    nxa("run", ".a", "linked.h5", "-o", "a.h5")
    assert [array["name"] for array in nxa.info("a.h5")["arrays"]] == ["a"]


def test_a_member_takes_its_coordinates_out_of_a_subgroup(nxa, climate):
    nxa("convert", "a.nc", "deep.nc:g")
    nxa("run", "{z: .g.wind} | .z.lon = .z.lon + 1", "deep.nc", "-o", "b.nc")
    xr.testing.assert_equal(opened(nxa, "b.nc").z.lat, climate.lat.drop_vars(["height", "crs"]))
    assert_array_equal(opened(nxa, "b.nc").z.lon, climate.lon + 1)


def test_a_new_member_is_named_like_its_neighbours(nxa):
    nxa(
        "run",
        ".layers.1.weight = .layers.0.weight",
        checkpoint("m.safetensors", 1),
        "-o",
        "n.safetensors",
    )
    assert "layers.1.weight" in load_file("n.safetensors")


def test_joins_drop_no_labels_unless_they_are_told_to(nxa, climate):
    nxa("run", "del(.time)", "a.nc", "-o", "timeless.nc")
    write_climate("later.nc", since="2021-01-01", north=61)
    assert "coordinate 'time'" in nxa.error("run", "x", "--cat", "a.nc:wind", "timeless.nc:wind")
    assert "later.nc:lat" in nxa.error("run", "x", "--merge", "a.nc:tas", "later.nc:wind")
    words = ["run", "max", "--stack", "a.nc:wind", "later.nc:wind"]
    assert "--exclude" in nxa.error(*words)
    assert float(nxa.text(*words, "--exclude", "time*", "--exclude", "lat")) == pytest.approx(
        climate.wind.max()
    )


def test_a_series_without_an_unlimited_axis_needs_its_name(nxa):
    for member in range(2):
        arrays = {"t": (("time", "x"), np.ones((2, 3))), "land": ("x", np.ones(3))}
        xr.Dataset(arrays, {"member": member}).to_netcdf(f"{member}.nc")
    assert "(time, x)" in nxa.error("run", "x", "--cat", "0.nc", "1.nc")
    nxa("run", "x", "--cat", "--axis", "time", "0.nc", "1.nc", "-o", "b.nc")
    assert_array_equal(opened(nxa, "b.nc").member, [0, 0, 1, 1])


@pytest.mark.parametrize("selection", ["--exclude=ids", "--include=w*"])
def test_a_selection_reaches_the_bound_group_that_meets_the_input(nxa, selection):
    for name, scale in (("a.npz", 3), ("b.npz", 1)):
        np.savez(nxa.folder / name, w1=np.ones(2) * scale, w2=np.ones(3) * scale, ids=np.arange(2))
    np.savez(nxa.folder / "c.npz", ids=10, more=0)
    bound = ["-w", "y=b.npz", "-w", "c=c.npz"]
    nxa("run", "(y - x) * c.ids", "a.npz", *bound, selection, "-o", "out.npz")
    with np.load(nxa.folder / "out.npz") as found:
        assert {name: found[name].tolist() for name in found} == {"w1": [-20] * 2, "w2": [-20] * 3}
