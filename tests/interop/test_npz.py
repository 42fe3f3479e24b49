"""The npz format against NumPy and Python's zipfile."""

import io
import os
import zipfile
import zlib

import numpy as np
import pytest

RAMP = np.arange(24, dtype="f4").reshape(4, 6)
ARRAYS = {
    "ramp": RAMP,
    "fortran": np.asfortranarray(RAMP),
    "big": RAMP.astype(">i2"),
    "scalar": np.array(2.5),
    "empty": np.zeros((0, 3), "c8"),
    "group/é": RAMP > 3,
    "noise": np.random.default_rng(0).integers(0, 99, (900, 1100), "i4"),
}

each_saver = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def zip_up(path, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


class Pipe(io.BytesIO):
    """zipfile then puts sizes and CRCs after the data."""

    def seek(self, *_):
        raise OSError


@each_saver
def test_what_numpy_saves_is_read(nxa, save):
    save(nxa.folder / "a.npz", **ARRAYS)
    save(piped := Pipe(), **ARRAYS)
    (nxa.folder / "piped.npz").write_bytes(piped.getvalue())
    for path in ("a.npz", "piped.npz"):
        assert [array["name"] for array in nxa.info(path)["arrays"]] == sorted(ARRAYS)
        for name, array in ARRAYS.items():
            np.testing.assert_array_equal(nxa.array(f"{path}:{name}"), array)
    for pipeline in ("x.T", "x[::-1]", "x[700, 3:9]", "x - x[-1]"):
        expected = eval(pipeline, {"x": ARRAYS["noise"]})
        got = nxa.array("a.npz:noise", pipeline=pipeline.replace("x.T", "transpose"))
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(("codec", "method"), [("none", 0), ("gzip", 8), ("gzip:9", 8)])
def test_numpy_reads_what_is_written_with_any_threads(nxa, codec, method):
    np.savez(nxa.folder / "in.npz", **ARRAYS)
    for threads in (1, 4):
        nxa("convert", "in.npz", f"{threads}.npz", "--compress", codec, "--threads", threads)
    assert (nxa.folder / "1.npz").read_bytes() == (nxa.folder / "4.npz").read_bytes()
    with np.load(nxa.folder / "4.npz") as loaded:
        np.testing.assert_equal(dict(loaded), ARRAYS)
        assert loaded.zip.testzip() is None
        assert {member.compress_type for member in loaded.zip.infolist()} == {method}


@each_saver
def test_records_have_children_and_other_members_are_listed(nxa, save):
    table = np.array([(1, 2.5, "a"), (2, 3.5, "b")], [("id", ">i2"), ("e", "f8"), ("s", "U3")])
    save(nxa.folder / "a.npz", table=table, words=np.array(["a"]), objects=np.array([{}]))
    with zipfile.ZipFile(nxa.folder / "a.npz", "a") as archive:
        archive.mkdir("folder")
        archive.writestr("notes.txt", "hi")
        archive.writestr("__MACOSX/._table.npy", "resources")
        archive.writestr("bare", npy(RAMP))
        archive.writestr("tight.npy", npy(RAMP), zipfile.ZIP_BZIP2)
        archive.comment = b"a comment"
    report = nxa.info("a.npz")
    names = ["bare", "table/e", "table/id", "table/s", "words"]
    assert [array["name"] for array in report["arrays"]] == names
    others = ["__MACOSX/._table", "notes.txt", "objects", "tight"]
    assert [other["name"] for other in report["unsupported"]] == others
    assert nxa.text("show", "a.npz:table/e") == "[2.5, 3.5]\n"
    for name, reason in {"objects": "pickle", "tight": "bzip2"}.items():
        assert reason in nxa.error("show", f"a.npz:{name}")


def test_adding_keeps_every_other_member_as_it_is(nxa):
    members = {"a.npy": npy(RAMP), "b.npy": npy(RAMP + 1), "notes.txt": b"hi"}
    zip_up(piped := Pipe(), members, zipfile.ZIP_LZMA)
    (nxa.folder / "a.npz").write_bytes(piped.getvalue())
    nxa("run", "arange(3)", "-o", "a.npz:a", "-O")
    with zipfile.ZipFile(nxa.folder / "a.npz") as archive:
        got = [(name, archive.read(name)) for name in archive.namelist()]
    assert sorted(got) == list((members | {"a.npy": npy(np.arange(3))}).items())


@each_saver
@pytest.mark.parametrize("pipeline", ["x", "transpose", "x[0, 0]"])
def test_a_flipped_bit_is_an_error_however_it_is_read(nxa, save, pipeline):
    path = nxa.folder / "a.npz"
    save(path, x=ARRAYS["noise"])
    flip(path, path.stat().st_size // 2)
    assert "damaged" in nxa.error("run", pipeline, path, "-o", "out.npy")
    assert os.listdir(nxa.folder) == ["a.npz"]
    nxa("verify", path, status=1)


@each_saver
def test_no_flipped_bit_gives_wrong_values(nxa, save):
    path = nxa.folder / "a.npz"
    save(path, x=RAMP[:1])
    for offset in range(0, path.stat().st_size, 3):
        flip(path, offset)
        done = nxa("run", "x", f"{path}:x", "--to", "npy", status=None)
        assert done.returncode == 2 or done.stdout == npy(RAMP[:1]), offset
        flip(path, offset)


def test_verify_checks_members_that_are_no_arrays(nxa):
    path = nxa.folder / "a.npz"
    zip_up(path, {"a.npy": npy(RAMP), "notes.txt": b"some notes"})
    nxa("verify", path)
    flip(path, path.read_bytes().index(b"some notes"))
    nxa("verify", path, status=1)


def test_other_archives_are_named(nxa):
    zip_up(nxa.folder / "a.zip", {"a.csv": b"content"})
    assert "a.csv (a file that" in nxa.error("show", "a.zip")
    np.savez(nxa.folder / "empty.npz")
    assert nxa.info("empty.npz")["arrays"] == []


def test_zip64_records_are_read(nxa, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 200)
    np.savez(nxa.folder / "a.npz", a=RAMP, b=RAMP[0], c=RAMP + 1)
    assert b"PK\6\6" in (nxa.folder / "a.npz").read_bytes()
    nxa("run", "arange(3)", "-o", "a.npz:d")
    for name, array in np.load(nxa.folder / "a.npz").items():
        np.testing.assert_array_equal(nxa.array(f"a.npz:{name}"), array)


def test_a_member_past_4_gib_is_written_and_read(nxa):
    count = 2**32 + 5
    nxa("run", f"zeros({count}, dtype=uint8)", "-o", "a.npz:big", "--compress", "gzip:1")
    nxa("run", "arange(3)", "-o", "a.npz:small")
    with zipfile.ZipFile(nxa.folder / "a.npz") as archive, archive.open("big.npy") as member:
        crc, zeros = zlib.crc32(member.read(128)), bytes(2**24)
        for _ in range(2**8):
            crc = zlib.crc32(zeros, crc)
        big = archive.getinfo("big.npy")
        assert (big.file_size, big.CRC) == (128 + count, zlib.crc32(bytes(5), crc))
    assert nxa.info("a.npz")["arrays"][0]["shape"] == [count]
