"""Raw files, and CSV and JSON output, against NumPy and Python's own readers."""

import io
import json

import ml_dtypes
import numpy as np
import pytest


def result(nxa, *arguments, stdin=b""):
    return np.load(io.BytesIO(nxa("run", *arguments, "--to", "npy", stdin=stdin).stdout))


@pytest.mark.parametrize("dtype", ["u1", ">i2", "<f4", ">f8", ">c8"])
@pytest.mark.parametrize("order", "CF")
def test_raw_is_read_as_numpy_wrote_it(nxa, dtype, order):
    array = np.random.default_rng(1).uniform(0, 200, (30, 7, 11)).astype(dtype)
    content = b"\x93NUMPY!" + array.tobytes(order)
    (nxa.folder / "a.BIN").write_bytes(content)
    endian = "big" if dtype[0] == ">" else "little"
    flags = ["--dtype", array.dtype.name, "--skip", 7, "--endian", endian, "--order", order]
    for shape in ("30,7,11", "30,-1,11"):
        told = [*flags, "--shape", shape]
        np.testing.assert_array_equal(result(nxa, "x", "a.BIN", *told), array)
        piped = result(nxa, "x[3:, ::2]", "--from", "raw", *told, stdin=content)
        np.testing.assert_array_equal(piped, array[3:, ::2])


def test_raw_packs_sub_byte_elements_lowest_bits_first(nxa):
    bits = np.random.default_rng(2).integers(0, 2, (13, 5)).astype(bool)
    np.save(nxa.folder / "bits.npy", bits)
    packed = np.packbits(bits, bitorder="little").tobytes()
    assert nxa("run", "cast(bit)", "bits.npy", "--to", "raw").stdout == packed
    assert nxa("run", "[1, -2, 3] | cast(int4)", "--to", "raw").stdout == b"\xe1\x03"


@pytest.mark.parametrize("length", [23, 25])
def test_raw_of_another_length_is_an_error(nxa, length):
    (nxa.folder / "a.raw").write_bytes(bytes(length))
    for shape in ("2,3", "2,-1"):
        flags = ["--from", "raw", "--dtype", "f32", "--shape", shape]
        assert f"{length} bytes" in nxa.error("run", "x[0, 0]", "a.raw", *flags)
        assert f"{length} bytes" in nxa.error("run", "x[0, 0]", *flags, stdin=bytes(length))


def any_values(dtype, shape):
    kind = np.dtype(getattr(ml_dtypes, dtype, dtype))
    codes = 2 if dtype == "bool" else 16 if dtype in ("int4", "float4_e2m1fn") else 256
    size = int(np.prod(shape)) * kind.itemsize
    return np.random.default_rng(3).integers(0, codes, size, np.uint8).view(kind).reshape(shape)


@pytest.mark.parametrize(
    "dtype",
    "float64 float32 float16 bfloat16 float4_e2m1fn int64 uint64 int8 int4 bool".split(),  # noqa: SIM905
)
def test_csv_reads_back_the_same_values(nxa, dtype):
    array = any_values(dtype, (301, 7))
    header = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': (301, 7)}}".encode()
    npy = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + array.tobytes()
    nxa("run", "x", "-o", "a.csv", stdin=npy)
    wide = dtype if dtype.endswith("64") else "float32"
    with np.errstate(invalid="ignore"):
        expected = array.astype(wide)
    np.testing.assert_array_equal(np.loadtxt(nxa.folder / "a.csv", wide, delimiter=","), expected)
    np.testing.assert_array_equal(result(nxa, f"cast({wide})", "a.csv", "--dtype", dtype), expected)


def test_text_is_in_order_whatever_the_threads_do(nxa):
    array = np.random.default_rng(4).normal(size=(700, 500))
    np.save(nxa.folder / "a.npy", array)
    flags = ["transpose", "a.npy", "--threads", 4, "--memory", "2M"]
    assert json.loads(nxa.text("run", *flags, "--to", "json")) == array.T.tolist()
    nxa("run", *flags, "-o", "a.TSV")
    lines = ["\t".join(map(repr, row)) for row in array.T.tolist()]
    assert (nxa.folder / "a.TSV").read_text().splitlines() == lines


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0, 3), (0, 2), (2, 1, 3), (3, 2, 1, 1)])
def test_json_is_numpys_list(nxa, shape):
    array = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    np.save(nxa.folder / "a.npy", array)
    assert nxa.text("run", "x", "a.npy", "--to", "json") == json.dumps(array.tolist()) + "\n"


@pytest.mark.parametrize(("dtype", "bits"), [("bit", 1), ("uint4", 4)])
@pytest.mark.parametrize("seed", range(12))
def test_long_packed_rows_become_columns(nxa, dtype, bits, seed):
    def packed(values):
        flags = np.unpackbits(values.reshape(-1, 1), axis=1, count=bits, bitorder="little")
        return np.packbits(flags, bitorder="little").tobytes()

    rng = np.random.default_rng(seed)
    shape = [int(rng.integers(1, 4)), int(rng.integers(130, 260)), int(rng.integers(4200, 4300))]
    values = rng.integers(0, 1 << bits, shape, np.uint8)
    (nxa.folder / "a.raw").write_bytes(packed(values))
    part = f"[:, ::{rng.choice([1, 2, -1])}, {rng.integers(9)}:]"
    order = [(0, 2, 1), (2, 0, 1), (2, 1, 0)][seed % 3]
    expected = eval(f"values{part}").transpose(order)
    job = [
        f"x{part} | permute{order}",
        "a.raw",
        "--dtype",
        dtype,
        "--shape",
        ",".join(map(str, shape)),
    ]
    job += ["--memory", rng.choice(["256K", "1G"])]
    nxa("run", *job, "-o", "b.raw")
    assert (nxa.folder / "b.raw").read_bytes() == packed(expected)
    last_pass = nxa.text("explain", *job, "-o", "c.raw").split("write the result")[1]
    assert str(list(expected.shape)) not in last_pass  # It goes over bytes.


@pytest.mark.parametrize(("dtype", "bits"), [("bit", 1), ("uint4", 4)])
@pytest.mark.parametrize("piped", [False, True])
def test_a_spill_of_packed_values_is_packed(nxa, dtype, bits, piped):
    values = np.random.default_rng(bits).integers(0, 1 << bits, (4099, 3001), np.uint8)
    np.save(nxa.folder / "a.npy", values)
    nxa("run", f"cast({dtype})", "a.npy", "-o", "a.nxa")
    job = ["transpose", "-" if piped else "a.nxa", "-o", "b.nxa", "--memory", "4M"]
    given = (nxa.folder / "a.nxa").read_bytes() if piped else b""
    plan = json.loads(nxa.text("explain", *job, "--json", stdin=given))
    spills = 2 if piped else 1  # A pipe is first kept as it comes.
    assert 0 < plan["spill_bytes"] < 1.2 * spills * values.size * bits / 8
    nxa("run", *job, stdin=given)
    np.testing.assert_equal(nxa.array("b.nxa", pipeline="cast(uint8)"), values.T)
