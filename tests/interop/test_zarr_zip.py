"""Zarr stores in zip archives."""

import shutil
import zipfile

import numpy as np
import pytest
import zarr

pytestmark = pytest.mark.filterwarnings("ignore")

DATA = np.random.default_rng(0).integers(0, 999, (40, 50)).astype("f4")
each_method = pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])


def zip_up(folder, method=zipfile.ZIP_STORED, rename=lambda key: key):
    with zipfile.ZipFile(f"{folder}.zip", "w", method) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                archive.writestr(rename(str(path.relative_to(folder))), path.read_bytes())
    return folder.with_name(f"{folder.name}.zip")


@each_method
@pytest.mark.parametrize("version", [2, 3])
def test_what_zarr_python_zips_is_read(nxa, version, method):
    """It rewrites a member by adding another of the same name."""
    with zarr.storage.ZipStore(nxa.folder / "a.zip", mode="w", compression=method) as store:
        root = zarr.create_group(store, zarr_format=version, attributes={"take": 1})
        root.attrs["take"] = 2
        shards = (20, 20) if version == 3 else None
        array = root.create_array("g/x", data=DATA + 1, chunks=(5, 4), shards=shards)
        array[...] = DATA
        root.create_array("g.x", shape=(9,), chunks=(2,), dtype="i2", fill_value=7)[:2] = 1
    report = nxa.info("a.zip")
    assert (report["format"], report["attributes"]) == ("zarr", {"take": 2})
    for source in ("a.zip:g/x", "a.zip/g/x"):
        np.testing.assert_array_equal(nxa.array(source, pipeline="x[::-3, 7:]"), DATA[::-3, 7:])
    nxa("verify", "a.zip")
    nxa("convert", "-", "b.zarr", "--strict", stdin=(nxa.folder / "a.zip").read_bytes())
    nxa("diff", "a.zip", "b.zarr")
    copy = zarr.open_group(nxa.folder / "b.zarr")
    np.testing.assert_array_equal(copy["g/x"][...], DATA, strict=True)
    assert copy["g.x"][...].tolist() == [1, 1] + [7] * 7


@pytest.mark.parametrize(
    ("rename", "name"),
    [
        (lambda key: f"./{key}", "x"),
        (lambda key: key.replace("/", "\\"), "x"),
        (lambda key: f"top.zarr/{key}", "top.zarr/x"),
    ],
)
def test_what_archivers_zip_is_read_with_its_other_files(nxa, rename, name):
    zarr.create_group(nxa.folder / "a").create_array("x", data=DATA, chunks=(20, 25))
    (nxa.folder / "a/README").write_text("Notes.")
    with zipfile.ZipFile(zip_up(nxa.folder / "a", zipfile.ZIP_DEFLATED, rename), "a") as archive:
        archive.writestr("__MACOSX/x/._zarr.json", "\0")
        archive.writestr(rename("x/c/"), "")
    assert [array["name"] for array in nxa.info("a.zip")["arrays"]] == [name]
    nxa("convert", "a.zip", "b.zarr", "--strict")
    np.testing.assert_array_equal(nxa.array(f"b.zarr:{name}"), DATA)
    assert (nxa.folder / "b.zarr" / name).with_name("README").read_text() == "Notes."
    assert not (nxa.folder / "b.zarr/__MACOSX").exists()


def test_a_bare_array_of_many_members(nxa):
    count = 5000
    zarr.create_array(nxa.folder / "a", shape=(count,), chunks=(1,), dtype="u1", compressors=None)
    with zipfile.ZipFile(zip_up(nxa.folder / "a"), "a") as archive:
        for n in range(count):
            archive.writestr(zipfile.ZipInfo(f"c/{n}"), bytes([n % 251]))
    np.testing.assert_array_equal(nxa.array("a.zip"), np.arange(count) % 251)


def test_a_slice_of_a_stored_shard_reads_only_its_chunk(nxa):
    flags = ["--chunks=1024", "--shards=-1", "--compress=none"]
    nxa("run", "arange(1000000)", "-o", "a.zarr", *flags)
    path = zip_up(nxa.folder / "a.zarr")
    assert nxa.text("run", "x[-2:]", path) == "[999998, 999999]\n"
    assert nxa.bytes_read("run", "x[-2:]", path) < 1 << 19


@each_method
@pytest.mark.parametrize("shards", [None, (40, 50)])
def test_damage_names_the_member(nxa, method, shards):
    zarr.create_array(nxa.folder / "a", data=DATA, chunks=(20, 50), shards=shards, compressors=None)
    path = zip_up(nxa.folder / "a", method)
    whole = path.read_bytes()
    path.write_bytes(whole[:500] + bytes([whole[500] ^ 1]) + whole[501:])
    assert b"a.zip/c/0/0" in nxa("verify", path, status=1).stdout
    if not shards:
        assert "a.zip/c/0/0" in nxa.error("show", path)
    path.write_bytes(whole[:-1])
    assert "a.zip: the file is cut off" in nxa.error("info", "a.zip")


def test_what_cannot_be_done_is_refused(nxa):
    zarr.create_group(nxa.folder / "a").create_array("x", data=DATA)
    assert "bzip2" in nxa.error("info", zip_up(nxa.folder / "a", zipfile.ZIP_BZIP2))
    path = zip_up(nxa.folder / "a")
    before = shutil.copy(path, nxa.folder / "copy")
    for output in ("a.zip:y", "a.zip", "b.zip"):
        assert "does not write" in nxa.error("run", "arange(3)", "-o", output, "-O")
    assert path.read_bytes() == before.read_bytes()

    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("x/../../README", "!")
    assert "outside" in nxa.error("convert", "a.zip", "b.zarr")
    assert sorted(path.name for path in nxa.folder.iterdir()) == ["a", "a.zip", "copy"]
