"""MATLAB files of versions 4 to 7, against SciPy."""

import struct
import zlib

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from npy_arrays import random_array

DTYPES = ["bool", *(f"{kind}int{bits}" for kind in ("", "u") for bits in (8, 16, 32, 64))]
DTYPES += ["float32", "float64", "complex64", "complex128"]
WAYS = {"v4": {"format": "4"}, "v6": {}, "v7": {"do_compression": True}}

each_way = pytest.mark.parametrize("way", WAYS)
newer_ways = pytest.mark.parametrize("way", ["v6", "v7"])


@pytest.fixture(autouse=True)
def in_folder(nxa, monkeypatch):
    monkeypatch.chdir(nxa.folder)


def assert_reversed(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.T.shape)
    assert found.tobytes() == expected.T.tobytes()


def converted(nxa, source="a.mat", *flags, stdin=b""):
    nxa("convert", source, "a.npz", "-O", *flags, stdin=stdin)
    return dict(np.load("a.npz"))


def element(kind, data, order="<"):
    return struct.pack(f"{order}II", kind, len(data)) + data + bytes(-len(data) % 8)


def matrix(name, flags, extents, *parts, order="<"):
    """SciPy cannot write all that MATLAB does."""
    head = element(6, struct.pack(f"{order}II", flags, 0), order)
    head += element(5, np.array(extents, f"{order}i4").tobytes(), order)
    return element(14, head + element(1, name.encode(), order) + b"".join(parts), order)


def save_by_hand(nxa, *matrices, order="<", compressed=False):
    if compressed:
        deflated = map(zlib.compress, matrices)
        matrices = [struct.pack(f"{order}II", 15, len(data)) + data for data in deflated]
    header = b"Written by a test".ljust(124) + struct.pack(f"{order}HH", 0x100, 0x4D49)
    (nxa.folder / "a.mat").write_bytes(header + b"".join(matrices))


@each_way
def test_every_class_comes_with_its_axes_reversed(nxa, way):
    dtypes = ["uint8", "int16", "uint16", "int32", *DTYPES[-4:]] if way == "v4" else DTYPES
    shapes = [(1, 1), (5, 7), (0, 3)] + ([] if way == "v4" else [(2, 3, 1, 4)])
    arrays = {f"{d}_{n}": random_array(d, s) for d in dtypes for n, s in enumerate(shapes)}
    scipy.io.savemat("a.mat", arrays, **WAYS[way])
    for found in (converted(nxa), converted(nxa, "-", stdin=(nxa.folder / "a.mat").read_bytes())):
        assert found.keys() == arrays.keys()
        for name, array in arrays.items():
            assert_reversed(found[name], array)


@each_way
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_large_matrix_is_read_in_any_order(nxa, way, dtype):
    array = np.arange(701 * 503).reshape(701, 503).astype(dtype)
    array *= 1 - 2j if dtype == "complex128" else 1
    scipy.io.savemat("a.mat", {"a": array, "note": "not numbers"}, **WAYS[way])
    flags = "--threads=4", "--memory=2M"
    assert_reversed(nxa.array("a.mat", *flags, pipeline="transpose"), array.T)
    assert_reversed(nxa.array("a.mat", *flags, pipeline="x[::-7, 5::3]"), array[5::3, ::-7])
    assert_reversed(nxa.array("a.mat", *flags, pipeline="x - x[-1]"), array - array[:, -1:])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compressed", [False, True])
def test_the_stored_type_is_not_the_class(nxa, order, compressed):
    def part(kind, dtype, values):
        return element(kind, np.array(values, order + dtype).tobytes(), order)

    narrow = part(3, "i2", [-300, 2, 3])
    matrices = [
        matrix("real", 6, [1, 3], narrow, order=order),
        matrix("both", 0x806, [3, 1], narrow, part(9, "f8", [0.5, 0, -1]), order=order),
        matrix("integers", 0x80A, [1, 3], narrow, narrow, order=order),
        matrix("text", 4, [1, 3], part(4, "u2", [0xB5, 0xD83D, 0xDE00]), order=order),
    ]
    save_by_hand(nxa, *matrices, order=order, compressed=compressed)
    found, expected = converted(nxa), scipy.io.loadmat("a.mat", variable_names=["both"])
    assert_reversed(found["real"], np.array([[-300.0, 2, 3]]))
    assert_reversed(found["both"], expected["both"])
    assert_reversed(found["integers"], np.array([[-300, 2, 3]]) * (1 + 1j))
    assert found["text"].tolist() == ["µ😀"]


@each_way
def test_characters_are_text(nxa, way):
    texts = {"one": "Zürich", "rows": np.array(["abc", "de "])}
    if way != "v4":
        texts |= {"none": "", "wide": "日本 😀"}
        texts |= {"cube": np.array([["ab", "cd", "ef"], ["gh", "ij", "kl"]])}
    scipy.io.savemat("a.mat", texts, **WAYS[way])
    found, expected = converted(nxa), scipy.io.loadmat("a.mat")
    assert {n: found[n].T.tolist() for n in texts} == {n: expected[n].tolist() for n in texts}


@newer_ways
def test_a_struct_is_a_group_and_the_rest_is_listed(nxa, way):
    inner = {"z": np.array([[1j, 2]]), "empty": np.empty((0, 0), object), "name": "probe"}
    many = np.array([(1,), (2,)], [("a", "f8")])
    content = {"s": {"a": np.eye(2), "cell": np.array([1, "a"], object), "inner": inner}}
    scipy.io.savemat("a.mat", content | {"many": many}, **WAYS[way])
    assert_reversed(nxa.array("a.mat:s/inner/z"), inner["z"])
    assert "cell array" in nxa.error("show", "a.mat:s/cell")
    assert "array of structs" in nxa.error("convert", "a.mat", "a.npz")
    assert nxa.text("info", "a.mat:s/inner").count("\n") < nxa.text("info", "a.mat").count("\n")
    found = converted(nxa, "a.mat", "--allow-loss")
    assert found.keys() == {"s/a", "s/inner/z", "s/inner/empty", "s/inner/name"}
    assert_reversed(found["s/inner/empty"], np.empty((0, 0)))


@newer_ways
@pytest.mark.parametrize("dtype", ["float64", "complex128", "bool"])
def test_a_sparse_matrix_is_a_group_as_in_version_7_3(nxa, way, dtype):
    sparse = scipy.sparse.random_array((30, 20), density=0.1, rng=1).tocsc().astype(dtype)
    nothing = scipy.sparse.csc_array((4, 3))
    scipy.io.savemat("a.mat", {"s": sparse, "nothing": nothing}, **WAYS[way])
    found = converted(nxa)
    assert_reversed(found["s/data"], sparse.data)
    assert_reversed(found["s/ir"], sparse.indices.astype("u8"))
    assert_reversed(found["s/jc"], sparse.indptr.astype("u8"))
    assert (found["nothing/data"].size, found["nothing/jc"].tolist()) == (0, [0] * 4)
    assert nxa.info("a.mat:s")["attributes"] == {"MATLAB_sparse": 30}


def test_objects_are_listed_and_their_inside_is_not(nxa):
    flags = element(6, struct.pack("<II", 17, 0))
    table = element(14, flags + element(1, b"t") + element(1, b"MCOS") + element(1, b"table"))
    first, second = (matrix("a", 6, [1, 1], element(2, bytes([n]))) for n in (1, 2))
    save_by_hand(nxa, first, table, second, matrix("", 9, [1, 1], element(2, b"\0")))
    assert "an object" in nxa.error("show", "a.mat:t")
    assert nxa.array("a.mat").tolist() == [[2]]


@newer_ways
def test_thousands_of_variables_and_fields(nxa, way):
    arrays = {f"v{n}": np.full((9, 9), n) for n in range(3000)}
    scipy.io.savemat("a.mat", arrays | {"s": arrays}, **WAYS[way])
    sums = converted(nxa, "a.mat", "-e", "sum")
    assert sums == {f"{top}v{n}": 81 * n for n in range(3000) for top in ("", "s/")}


@each_way
def test_a_cut_off_file_is_an_error(nxa, way):
    scipy.io.savemat("a.mat", {"a": random_array("float64", (20, 20))}, **WAYS[way])
    whole = (nxa.folder / "a.mat").read_bytes()
    for length in (30, 100, 130, 150, 1000, len(whole) - 1):
        (nxa.folder / "a.mat").write_bytes(whole[:length])
        assert "a.mat: the file is cut off" in nxa.error("info", "a.mat")


@pytest.mark.parametrize("in_struct", [False, True])
def test_damage_to_compressed_data_is_an_error(nxa, in_struct):
    array = random_array("uint8", (300, 300))
    scipy.io.savemat("a.mat", {"a": {"b": array} if in_struct else array}, do_compression=True)
    data = bytearray((nxa.folder / "a.mat").read_bytes())
    data[50_000] ^= 1
    (nxa.folder / "a.mat").write_bytes(data)
    assert "a.mat:a: the data is damaged" in nxa.error("run", "x[0, 0]", "a.mat")


def test_false_sizes_and_deep_structs_are_errors(nxa):
    save_by_hand(nxa, matrix("a", 6, [2**20, 2**20], element(9, bytes(8))))
    assert "has 1 number, but needs" in nxa.error("info", "a.mat")
    save_by_hand(nxa, struct.pack("<II", 14, 2**31), compressed=True)
    assert "cannot hold" in nxa.error("info", "a.mat")
    save_by_hand(nxa, matrix("a", 9, [1, 1], element(9, struct.pack("<d", 300))))
    assert "uint8 does not" in nxa.error("show", "a.mat")
    nested = element(14, b"")
    for _ in range(300):
        nested = matrix("a", 2, [1, 1], element(5, b"\2\0\0\0"), element(1, b"a\0"), nested)
    save_by_hand(nxa, nested, compressed=True)
    assert "limit of 256" in nxa.error("info", "a.mat")
