"""The npy format against NumPy and ml_dtypes."""

import io
import json
import pickle

import ml_dtypes
import numpy as np
import pytest

NUMPY_CODES = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
BYTE_TYPES = ["float8_e4m3fn", "float8_e5m2", "float4_e2m1fn", "int4", "uint4"]
RAMP = np.arange(6, dtype="<i2").reshape(2, 3)


def saved(*arrays, version=None):
    file = io.BytesIO()
    for array in arrays:
        np.lib.format.write_array(file, array, version)
    return file.getvalue()


def spelled(header, data=b"", version=1):
    text = header.encode("utf-8" if version == 3 else "latin-1")
    length = len(text).to_bytes(2 if version == 1 else 4, "little")
    return b"\x93NUMPY" + bytes([version, 0]) + length + text + data


def described(descr="'<i2'", order="False", shape="(2, 3)", data=b""):
    return spelled(f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}", data)


def assert_reads(nxa, content, expected, name="", pipeline="x", flags=()):
    """From a file and from a pipe; and what it writes is what NumPy would."""
    expected = np.asarray(expected, expected.dtype.newbyteorder("<"), order="C")
    (nxa.folder / "a.npy").write_bytes(content)
    for path in ("a.npy", "-"):
        source = f"{path}:{name}" if name else path
        done = nxa("run", pipeline, source, "--to", "npy", *flags, stdin=content)
        assert done.stdout == saved(expected)


def assert_refuses(nxa, content, message, name=""):
    (nxa.folder / "a.npy").write_bytes(content)
    assert message in nxa.error("show", f"a.npy{name}")
    assert message in nxa.error("show", "--from", "npy", "--", f"-{name}", stdin=content)


def listing(nxa, content):
    report = json.loads(nxa.text("info", "--json", "-", stdin=content))
    arrays = {array["name"]: (array["dtype"], array["shape"]) for array in report["arrays"]}
    return arrays, {item["name"]: item["reason"] for item in report["unsupported"]}


@pytest.mark.parametrize("code", NUMPY_CODES)
def test_numpys_dtypes_in_each_order_and_byte_order(nxa, code):
    values = np.random.default_rng(0).integers(0, 100, (2, 3, 4, 5))
    values = values[0] + 1j * values[1] if code[0] == "c" else values[0]
    for endian in "<>":
        for order in "CF":
            array = values.astype(endian + code, order=order)
            assert_reads(nxa, saved(array), array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version(nxa, version):
    assert_reads(nxa, saved(RAMP, version=version), RAMP)


@pytest.mark.parametrize("shape", [(), (0,), (7,), (10**9, 0), (1,) * 32, (1,) * 14], ids=str)
def test_headers_are_numpys_for_any_shape(nxa, shape):
    array = np.ones(shape, "f4")
    assert_reads(nxa, saved(array), array)


@pytest.mark.parametrize(
    "header",
    [
        "{'shape': (2, 3), 'descr': '<i2', 'fortran_order': False}",
        '{"descr": "<i2", "fortran_order": False, "shape": (2, 3)}\n',
        "{u'descr': u'<i2', u'fortran_order': False, u'shape': (2L, 3L), }   \n",
        "{ 'descr' :'<i2',\t'fortran_order':False,\n'shape':(2,3,),}",
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3)} # by hand\n",
        *(
            f"{{'descr': '{descr}', 'fortran_order': False, 'shape': (2, 3)}}"
            for descr in ("i2", "=i2", "|i2", "int16", "h", "<h")
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Reading")
def test_every_spelling_that_numpy_takes(nxa, header):
    content = spelled(header, RAMP.tobytes())
    assert_reads(nxa, content, np.load(io.BytesIO(content)))


@pytest.mark.parametrize("name", ["bfloat16", *BYTE_TYPES])
def test_ml_dtypes_in_both_directions(nxa, name):
    array = np.array([0, 1, 2, 3, 4, 6, 3 if name == "uint4" else -3]).astype(
        getattr(ml_dtypes, name)
    )
    wide = array.astype("f4")
    flags = [] if name in ("bfloat16", "float8_e5m2") else ["--dtype", name]
    assert_reads(nxa, saved(array), wide, pipeline="cast(f32)", flags=flags)
    if flags:
        assert_refuses(nxa, saved(array), "--dtype")

    written = nxa("run", f"cast({name})", "--to", "npy", stdin=saved(wide)).stdout
    loaded = np.load(io.BytesIO(written))
    assert loaded.dtype == ("V2" if name == "bfloat16" else array.dtype)
    assert loaded.tobytes() == array.tobytes()


def test_bits_are_bools_to_numpy(nxa):
    written = nxa("run", "cast(bit)", "--to", "npy", stdin=saved(RAMP)).stdout
    assert saved(np.load(io.BytesIO(written))) == saved(RAMP != 0)
    assert listing(nxa, written)[0] == {"": ("bit", [2, 3])}


def test_the_high_half_of_a_four_bit_element_is_ignored(nxa):
    content = described("'int4'", shape="(2,)", data=b"\xff\x72")
    assert_reads(nxa, content, np.array([-1, 2], "i1"), pipeline="cast(i8)")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("align", [False, True])
def test_members_of_a_structured_array(nxa, order, align):
    position = np.dtype([("flag", "?"), ("xy", ">f4", (2,))], align=align)
    fields = [("id", "u1"), ("énergie", "<f8"), ("tag", "S3"), ("at", position, (3,))]
    table = np.zeros((70, 90), np.dtype(fields, align=align), order)
    members = {"id": table["id"], "énergie": table["énergie"], "at/xy": table["at"]["xy"]}
    for member in members.values():
        member[...] = np.random.default_rng(0).integers(0, 256, member.shape)
    content = saved(table)
    for name, member in members.items():
        assert_reads(nxa, content, member, name)
        assert_reads(nxa, content, member[3::7, ::-4], name, "x[3::7, ::-4]")
    arrays, unsupported = listing(nxa, content)
    assert arrays["at/flag"] == ("bool", [70, 90, 3])
    assert (set(arrays), unsupported) == ({*members, "at/flag", "tag"}, {})
    assert b"at/flag:\n" in nxa("show", stdin=content).stdout
    assert arrays["tag"] == ("text", [70, 90])


def test_names_in_utf8_and_with_titles(nxa):
    table = np.array([(1, 2)], [("温度", "i2"), (("A title", "it's"), "i4")])
    assert_reads(nxa, saved(table, version=(3, 0)), table["温度"], "温度")
    assert_reads(nxa, saved(table, version=(3, 0)), table["it's"], "it's")


def test_appended_arrays(nxa):
    arrays = [RAMP, np.zeros(0), np.arange(300_000.0), np.array([(7, 8)], "i1,f4")]
    content = saved(*arrays)
    assert_reads(nxa, content, RAMP)
    assert_reads(nxa, content, arrays[1], "1")
    assert_reads(nxa, content, arrays[2], "2")
    assert_reads(nxa, content, arrays[3]["f1"], "3/f1")
    assert list(listing(nxa, content)[0]) == ["", "1", "2", "3/f0", "3/f1"]
    assert_refuses(nxa, content, "there is no '4'", ":4")


def test_bytes_after_the_last_array_are_listed_and_not_dropped(nxa):
    content = saved(RAMP) + b"junk"
    assert "4 bytes after" in nxa.text("info", "-", stdin=content)
    assert "--allow-loss" in nxa.error("convert", "-", "a.npy", stdin=content)
    nxa("convert", "-", "a.npy", "--allow-loss", stdin=content)


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.array([None]), "pickle"),
        (np.array([(1, None)], "i4,O"), "pickle"),
        (np.array([1], "M8[s]"), "datetime64"),
        (np.array([1], "m8[s]"), "timedelta64"),
        (np.array([1], np.longdouble), "long double"),
    ],
)
def test_other_data_is_listed_and_named(nxa, array, reason):
    assert reason in listing(nxa, saved(array))[1][""]
    assert_refuses(nxa, saved(array), reason)


def test_a_cut_at_any_length_is_an_error(nxa):
    content = saved(RAMP)
    for length in range(1, len(content)):
        assert_refuses(nxa, content[:length], "cut off")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (described(shape="(1099511627776,)", data=b"12"), "cut off"),
        (described(shape="(4294967296, 4294967296)"), "2^53"),
        (described(shape=f"({10**30},)"), "2^63"),
        (described(shape="(-1,)"), "negative"),
        (described(shape=str((1,) * 33)), "32"),
        (described(shape="[2]"), "tuple"),
        (described(shape="(2)"), "tuple"),
        (described(order="0"), "neither True nor False"),
        (described(descr="'<x4'"), "'<x4' is unknown"),
        (described(descr=f"'V{2**62}'"), "2^60"),
        (described(descr="[" * 5000), "nests deeper"),
        (described(shape="(), 'units': 'm'", data=b"12"), "keys beside"),
        (spelled("{'descr': '<i2', 'shape': ()}"), "no 'fortran_order'"),
        (spelled("{'descr': __import__('os')}"), "damaged"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "limit"),
        (b"\x93NUMPY\4\0" + saved(RAMP)[8:], "version 4.0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_header_that_lies_is_refused(nxa, content, message):
    assert_refuses(nxa, content, message)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (pickle.dumps(RAMP), "pickle"),
        (b"BZh9", "bzip2"),
        (b"\x0e\x03\x13\x01", "HDF4"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(nxa, content, kind):
    (nxa.folder / "a.npy").write_bytes(content)
    assert kind in nxa.error("info", "a.npy")
