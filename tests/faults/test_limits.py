"""Past a limit, the refusal is quick and clear."""

import json
import struct
import zipfile

import h5py
import numpy as np
import pytest
from small_files import MIB, capped, dataset, shards, sparse, store
from writes import NAMED

pytestmark = pytest.mark.usefixtures("unsanitized")


def npy(shape, descr="'<f8'"):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + bytes(8)


def npy_file(*description):
    return lambda path: path.write_bytes(npy(*description))


def npz_file(shape):
    def save(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.npy", npy(shape))

    return save


def npz_with_huge_directory(path):
    size = 300 * MIB
    sparse(path, b"PK\3\4", size + 64, struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, size, 64, 0))


def tensors(shape, name="a", more=""):
    entry = json.dumps({"dtype": "F64", "shape": shape, "data_offsets": [0, 8]})
    header = f'{{"{name}": {entry}{more}}}'.encode()
    return lambda path: path.write_bytes(struct.pack("<Q", len(header)) + header + bytes(8))


def store_with_huge_metadata(path):
    path.mkdir()
    sparse(path / "zarr.json", b"{", 2**33)


def doubled_links(path):
    with h5py.File(path, "w") as file:
        group = file.create_group("g")
        for _ in range(60):
            group["b"] = group.create_group("a")
            group = group["a"]


def nested_virtual(path):
    with h5py.File(path, "w", libver=("earliest", "v110")) as file:
        file["0"] = [1]
        for depth in range(17):
            layout = h5py.VirtualLayout((1,), "i8")
            layout[:] = h5py.VirtualSource(".", str(depth), (1,))
            file.create_virtual_dataset(str(depth + 1), layout)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


DEEP = "g/" * 257 + "a"
PAST_LIMITS = {
    "rank.npy": (npy_file((1,) * 33), "32"),
    "rank.npz": (npz_file((1,) * 33), "32"),
    "rank.safetensors": (tensors([1] * 33), "32"),
    "rank.zarr": (store([1] * 33, [1] * 33), "32"),
    "elements.npy": (npy_file((2**27, 2**27)), "2^53"),
    "elements.safetensors": (tensors([2**40, 2**40]), "2^53"),
    "elements.zarr": (store([2**27, 2**27], [1, 1]), "2^53"),
    "elements.h5": (dataset(shape=(2**27, 2**27), chunks=(1, 1)), "2^53"),
    "header.npy": (lambda path: sparse(path, b"\x93NUMPY\2\0\0\0\0\x80", 2**32), "limit"),
    "header.npz": (npz_with_huge_directory, "limit of 256"),
    "header.safetensors": (
        lambda path: sparse(path, struct.pack("<Q", 2**33) + b"{", 2**34),
        "limit",
    ),
    "header.zarr": (store_with_huge_metadata, "limit of 100000000"),
    "member.npy": (npy_file((1,), f"[('{'n' * 1025}', '<f8')]"), "limit of 1024"),
    "nesting.npy": (npy_file((1,), "[" * 500_000), "limit of 64"),
    "nesting.safetensors": (tensors([1], more=', "b": ' + "[" * 1_000_000), "limit of 64"),
    "nesting.zarr": (store([1], [1], attributes={"a": nested(64)}), "limit of 64"),
    "groups.h5": (dataset("g/" + DEEP), "limit of 256"),
    "groups.zarr": (lambda path: store([1], [1])(path / DEEP), "limit of 256"),
    "groups.safetensors": (tensors([1], "g/" * 500_000 + "a"), "limit of 256"),
    "groups.npz": (lambda path: np.savez(path, **{DEEP: 1}), "limit of 256"),
    "virtual.h5": (nested_virtual, "over 16 deep"),
    "chunk.zarr": (store([2**40], [2**33 + 1]), "limit of 8"),
    "shard.zarr": (store([2**40], [2**25], codecs=shards([1])), "limit of 16777216"),
    # These pass no limit, but the file is too short for them.
    "claim.npy": (npy_file((2**50,)), "cut off"),
    "claim.npz": (npz_file((2**50,)), "needs"),
    "claim.safetensors": (tensors([2**50]), "bytes"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_a_file_past_a_limit_is_refused(nxa, name):
    save, reason = PAST_LIMITS[name]
    save(nxa.folder / name)
    said = capped(nxa, "convert", name, "out.zarr", "--include=*")
    assert reason in said, said[:1000]
    assert name in said or "out.zarr" in said


def test_json_of_too_many_values_is_refused(nxa):
    tensors([1], more=', "b": [' + "0," * 5_000_000 + "0]")(nxa.folder / "a.safetensors")
    assert "limit of 5000000" in capped(nxa, "info", "a.safetensors")


def test_links_that_multiply_a_groups_names_are_refused(nxa):
    doubled_links(nxa.folder / "a.h5")
    assert "more than 10000 names" in capped(nxa, "info", "a.h5", seconds=5)


def test_a_chain_of_links_is_followed_up_to_its_limit(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        file["0"] = 7
        for hops in range(41):
            file[str(hops + 1)] = h5py.SoftLink(f"/{hops}")
    assert capped(nxa, "show", "a.h5:40", status=0) == "7\n"
    assert "a loop of links" in capped(nxa, "show", "a.h5:41")


def test_shards_within_shards_share_the_limit_of_inner_chunks(nxa):
    store([2**26], [2**26], codecs=shards([2**13], shards([1])))(nxa.folder / "a.zarr")
    assert "limit of 16777216" in capped(nxa, "run", "x[0]", "a.zarr")


def test_a_raw_file_must_hold_its_shape(nxa):
    (nxa.folder / "a.raw").write_bytes(bytes(8))
    assert "it has 8 bytes" in capped(nxa, "stats", "a.raw", "--dtype=f64", f"--shape={2**50}")
    assert "2^53" in capped(nxa, "stats", "a.raw", "--dtype=f64", f"--shape={2**27},{2**27}")


def test_an_endless_row_of_csv_is_refused(nxa):
    sparse(nxa.folder / "a.csv", b"1," * 100_000, 2**36)
    assert "within 256" in capped(nxa, "info", "a.csv", mebibytes=320, seconds=10)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["(" * 60_000 + "1" + ")" * 60_000], "limit of 200"),
        (["--", "-" * 120_000 + "1"], "limit of 200"),
        (["arange(3)" + "|sin" * 10_001], "limit of 10000"),
        (["zeros(2**27, 2**27)"], "2^53"),
        ([f"zeros({'1, ' * 32}1)"], "32"),
        *((["arange(3)", "-o", f"a.{to}:{DEEP}"], "limit of 256") for to in NAMED),
        (["arange(3)", "-o", "a.npz:" + "n" * 65_532], "limit of 65531"),
        (["arange(3)", "-o", "a.nxa:" + "n" * 4097], "limit of 4096"),
        (["zeros(2**40)", "-o", "a.nxa", "--chunks", 2**30], "limit of 1"),
        (["zeros(2**40)", "-o", "a.nxa", "--chunks", 1], "limit of 134217728"),
        (["zeros(2**40)", "-o", "a.zarr", "--chunks", 2**33], "limit of 8"),
        (["zeros(2**40)", "-o", "a.h5", "--chunks", 2**30], "at most 3.9"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_command_past_a_limit_is_refused(nxa, arguments, reason):
    assert reason in capped(nxa, "run", *arguments)
    assert [path.name for path in nxa.folder.iterdir()] == ["peak"]


@pytest.mark.parametrize("suffix", NAMED)
def test_the_limits_themselves_are_allowed(nxa, suffix):
    name = DEEP.removeprefix("g/")
    nxa("run", f"ones({'1, ' * 31}2, dtype=u8)", "-o", f"a.{suffix}:{name}")
    (array,) = nxa.info(f"a.{suffix}")["arrays"]
    assert (array["name"], array["shape"]) == (name, [1] * 31 + [2])


def test_an_oversized_hdf5_attribute_is_left_out(nxa):
    with h5py.File(nxa.folder / "a.h5", "w", libver=("v108", "v110")) as file:
        file["a"] = [1]
        file["a"].attrs.update(small=1, large=np.zeros(64 * MIB + 1, "u1"))
    assert "large" in nxa("convert", "a.h5", "a.nxa").stderr.decode()
    assert nxa.info("a.nxa")["arrays"][0]["attributes"] == {"small": 1}
