"""GGUF files that the gguf package writes, and its bits for their quantised tensors."""

import json
import struct
import warnings
from types import SimpleNamespace

import gguf
import h5py
import ml_dtypes
import numpy as np
import pytest
from gguf import GGML_QUANT_SIZES, GGUFEndian, GGUFValueType
from gguf import GGMLQuantizationType as Type
from gguf.scripts.gguf_convert_endian import byteswap_tensors
from gguf_files import from_fields, string, write
from npy_arrays import random_array
from safetensors.numpy import load_file

DECODED = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K MXFP4".split()  # noqa: SIM905
RAMP = np.arange(24, dtype="f4").reshape(4, 6)


def random_blocks(kind, *shape):
    """The last extent counts blocks. Any bits may come, so scales are also subnormal or NaN."""
    return random_array("uint8", (*shape[:-1], shape[-1] * GGML_QUANT_SIZES[kind][1]))


def decoded(blocks, kind):
    with warnings.catch_warnings(action="ignore"):
        return gguf.dequantize(blocks, kind)


def assert_bits(got, expected):
    """But for the payloads of NaNs, which depend on the order of a sum's operands."""
    assert (got.dtype, got.shape) == ("f4", expected.shape)
    bits = [np.where(np.isnan(each), 1, each.view("u4")) for each in (got, expected)]
    np.testing.assert_array_equal(*bits)


@pytest.mark.parametrize("kind", [Type[name] for name in DECODED], ids=DECODED)
def test_quantised_tensors_have_the_packages_bits(nxa, kind):
    blocks = random_blocks(kind, 3, 71, 2560 // GGML_QUANT_SIZES[kind][0])
    write(nxa.folder / "a.gguf", {"first": RAMP, "w": (kind, blocks)})
    w = decoded(blocks, kind)
    for box in (":", "1, 5, 7", "..., 31:290", "::-1, 3::11, ::-37", "2, :, 255:257"):
        assert_bits(nxa.array("a.gguf:w", pipeline=f"x[{box}]"), np.array(eval(f"w[{box}]")))
    flags = ["--threads=4", "--memory=1M"]
    assert_bits(nxa.array("a.gguf:w", *flags, pipeline="transpose"), w.T)
    np.testing.assert_array_equal(nxa.array("a.gguf:w", "--raw"), blocks, strict=True)

    listed = nxa.info("a.gguf")["arrays"][1]
    told = [listed[key] for key in ("dtype", "shape", "compression", "stored_bytes")]
    assert told == ["float32", list(w.shape), kind.name, blocks.size]


def test_another_type_is_refused_for_its_tensor_alone(nxa):
    others = [kind for kind in Type if GGML_QUANT_SIZES[kind][0] > 1 and kind.name not in DECODED]
    others.remove(Type.Q8_1)
    tensors = {kind.name: (kind, random_blocks(kind, 2, 3)) for kind in others}
    write(nxa.folder / "a.gguf", tensors | {"plain": RAMP})
    reasons = {item["name"]: item["reason"] for item in nxa.info("a.gguf")["unsupported"]}
    assert reasons.keys() == tensors.keys()
    np.testing.assert_equal(nxa.array("a.gguf:plain"), RAMP)
    assert "IQ2_XS; --raw" in nxa.error("show", "a.gguf:IQ2_XS")
    assert "--allow-loss" in nxa.error("convert", "a.gguf", "a.safetensors")
    nxa("convert", "a.gguf", "a.safetensors", "--raw")
    expected = {name: blocks for name, (_, blocks) in tensors.items()}
    np.testing.assert_equal(load_file(nxa.folder / "a.safetensors"), expected | {"plain": RAMP})

    future = [(b"new", [7], 999, 0), (b"old", [6, 4], 0, 32)]
    (nxa.folder / "b.gguf").write_bytes(from_fields((), future, bytes(32) + RAMP.tobytes()))
    assert "type 999" in nxa.error("show", "b.gguf:new", "--raw")
    np.testing.assert_equal(nxa.array("b.gguf:old"), RAMP)


def test_the_manuals_examples(nxa):
    blocks = gguf.quantize(np.ones((2, 32), "f4"), Type.Q4_0)
    write(nxa.folder / "model-q4.gguf", {"output.weight": (Type.Q4_0, blocks)})
    write(nxa.folder / "model-f16.gguf", {"output.weight": np.ones((2, 32), "f2")})
    nxa.run_examples("nxa-formats.7.md", "GGUF")
    assert nxa.array("model.safetensors", pipeline="cast(f32) | sum") == 64


def test_a_quantised_model_is_compared_with_its_original(nxa):
    weights = np.random.default_rng(0).normal(size=(64, 96)).astype("f2")
    blocks = gguf.quantize(weights.astype("f4"), Type.Q4_0)
    write(nxa.folder / "f16.gguf", {"norm": RAMP, "w": weights})
    write(nxa.folder / "q4.gguf", {"norm": RAMP, "w": (Type.Q4_0, blocks)})
    largest = np.abs(decoded(blocks, Type.Q4_0).astype("f8") - weights).max()
    assert b"w " in nxa("diff", "q4.gguf", "f16.gguf", status=1).stdout
    nxa("diff", "q4.gguf", "f16.gguf", "--atol", largest)
    nxa("diff", "q4.gguf", "f16.gguf", "--atol", largest * 0.999, status=1)
    nxa("verify", "q4.gguf")
    for suffix in ("nxa", "h5", "zarr", "npz", "safetensors"):
        nxa("convert", "q4.gguf", f"out.{suffix}")
        nxa("diff", "q4.gguf", f"out.{suffix}", "--same-dtype")


@pytest.mark.parametrize("order", GGUFEndian, ids=lambda order: order.name)
def test_both_byte_orders_give_the_same_values_and_metadata(nxa, order):
    numbers = {kind.name.lower(): kind for kind in GGUFValueType if kind.name[-1].isdigit()}

    def metadata(writer):
        writer.add_custom_alignment(256)
        for name, kind in numbers.items():
            writer.add_key_value(name, 100, kind)
        writer.add_bool("flag", True)
        writer.add_array("lists", [[1, 2], [3]])
        writer.add_array("words", ["é", ""])
        writer.add_array("scores", [0.5, -2.0])

    tensors = {dtype: RAMP.astype(dtype) for dtype in ("f2", "f4", "f8", "i1", "i2", "i4", "i8")}
    expected = {name: array.astype("f4") for name, array in tensors.items()}
    tensors["bf16"], expected["bf16"] = (
        (Type.BF16, RAMP.astype(ml_dtypes.bfloat16).view("u2")),
        RAMP,
    )
    for kind in (Type.Q4_0, Type.Q8_0, Type.Q4_K, Type.Q6_K, Type.MXFP4):
        blocks = random_blocks(kind, 5, 3)
        expected[kind.name] = decoded(blocks, kind)
        stored = SimpleNamespace(data=blocks.reshape(-1))
        for start in range(0, blocks.size * (order == GGUFEndian.BIG), GGML_QUANT_SIZES[kind][1]):
            byteswap_tensors[kind](stored, start)
        tensors[kind.name] = (kind, blocks)
    write(nxa.folder / "a.gguf", tensors, metadata, endianess=order)

    for name, array in expected.items():
        assert_bits(nxa.array(f"a.gguf:{name}", pipeline="cast(f32)"), array)
    others = {"flag": True, "lists": [[1, 2], [3]], "words": ["é", ""], "scores": [0.5, -2]}
    others |= {"general.architecture": "llama", "general.alignment": 256}
    assert nxa.info("a.gguf")["attributes"] == dict.fromkeys(numbers, 100) | others
    nxa("convert", "a.gguf", "a.h5")
    with h5py.File(nxa.folder / "a.h5") as file:
        assert [file.attrs[name].dtype.name for name in numbers] == list(numbers)


def test_big_endian_fifth_bits_are_not_guessed(nxa):
    tensors = {"w": (Type.Q5_0, random_blocks(Type.Q5_0, 2))}
    write(nxa.folder / "a.gguf", tensors, endianess=GGUFEndian.BIG)
    assert "big-endian elements of the type Q5_0" in nxa.error("show", "a.gguf:w")


@pytest.mark.parametrize("version", [1, 2])
def test_old_versions_and_repeated_keys(nxa, version):
    word = string(b"a", "<I" if version == 1 else "<Q")
    entries = [(b"key", 8, word), (b"key", 8, word), (b"key", 0, b"\7")]
    tensors = [(b"w", [6, 4], 0, 0), (b"one", [], 0, 32), (b"none", [0, 3], 0, 96)]
    (nxa.folder / "a.gguf").write_bytes(from_fields(entries, tensors, RAMP.tobytes(), version))
    assert nxa.info("a.gguf")["attributes"] == {"key": "a", "key#2": 7}
    nxa("convert", "a.gguf", "a.safetensors")
    expected = {"w": RAMP, "one": 8, "none": np.zeros((3, 0))}
    np.testing.assert_equal(load_file(nxa.folder / "a.safetensors"), expected)


def test_a_count_of_tensors_that_looks_like_safetensors(nxa):
    write(nxa.folder / "a", {f"w{n}": RAMP for n in range(ord("{"))})
    assert nxa.info("a")["format"] == "gguf"


def test_a_tokenizer_and_thousands_of_tensors_are_converted(nxa):
    tokens = [f"▁to{n}\n" for n in range(130_000)]

    def metadata(writer):
        writer.add_token_list(tokens)
        writer.add_token_scores([float(n) for n in range(len(tokens))])

    tensors = {f"blk.{n}.w": np.array([n, 1], "i4") for n in range(3000)}
    write(nxa.folder / "a.gguf", tensors, metadata)
    assert len(nxa.text("info", "a.gguf:/", "--include=blk.1.w")) < 2000
    for suffix in ("nxa", "h5", "safetensors"):
        nxa("convert", "a.gguf", f"a.{suffix}", "--strict")
        kept = nxa.info(f"a.{suffix}")["attributes"]
        lists = [kept[f"tokenizer.ggml.{key}"] for key in ("tokens", "scores")]
        lists = [json.loads(each) if suffix == "safetensors" else each for each in lists]
        assert lists == [tokens, list(range(len(tokens)))]
    np.testing.assert_equal(load_file(nxa.folder / "a.safetensors"), tensors)


SPLIT = {f"w{n}": RAMP + n for n in range(5)}
PARTS = [f"a-0000{n}-of-00003.gguf" for n in (1, 2, 3)]


def test_the_first_file_of_a_split_model_stands_for_all(nxa):
    write(nxa.folder / "a.gguf", SPLIT, split_max_tensors=2)
    nxa("convert", PARTS[0], "a.safetensors", "--strict")
    np.testing.assert_equal(load_file(nxa.folder / "a.safetensors"), SPLIT)
    assert nxa.info(PARTS[0])["attributes"] == {"general.architecture": "llama"}
    assert b"only file 2 of 3" in nxa("convert", PARTS[1], "b.safetensors").stderr
    assert list(load_file(nxa.folder / "b.safetensors")) == ["w2", "w3"]


def test_a_part_of_a_split_model_does_not_pass_for_it(nxa):
    write(nxa.folder / "a.gguf", SPLIT, split_max_tensors=2)
    first, second, third = (nxa.folder / name for name in PARTS)
    assert "split model" in nxa.error("convert", "-", "a.npz", stdin=first.read_bytes())
    second.unlink()
    np.testing.assert_equal(nxa.array(f"{PARTS[0]}:w4"), SPLIT["w4"])
    for command in (["convert", first, "a.npz"], ["diff", first, first], ["verify", first]):
        assert PARTS[1] in nxa.error(*command)
    second.write_bytes(third.read_bytes())
    assert "it is not file 2 of 3" in nxa.error("info", first)


def test_damaged_headers_are_errors(nxa):
    huge = struct.pack("<Q", 2**62)
    faults = {
        "version 4": from_fields(version=4),
        "limit of each": b"GGUF\3\0\0\0" + huge * 2,
        "cut off or damaged": from_fields([(b"key", 9, b"\x08\0\0\0" + huge)]),
        "unknown type 13": from_fields([(b"key", 13, b"")]),
        "deeper than the limit": from_fields([(b"key", 9, struct.pack("<IQ", 9, 1) * 9999)]),
        "alignment": from_fields([(b"general.alignment", 4, bytes(4))]),
        "no whole blocks": from_fields((), [(b"w", [16, 2], 8, 0)], bytes(34)),
        "a.gguf:w: ": from_fields((), [(b"w", [2**40, 2**40], 0, 0)]),
        "past any file": from_fields((), [(b"w", [1], 0, 2**64 - 32)], bytes(4)),
        "33 axes": from_fields((), [(b"w", [1] * 33, 0, 0)], bytes(4)),
        "named 'w'": from_fields((), [(b"w", [1], 0, 0)] * 2, bytes(4)),
    }
    for message, content in faults.items():
        (nxa.folder / "a.gguf").write_bytes(content)
        said = nxa.error("info", "a.gguf")
        assert ("error: a.gguf" in said, message in said) == (True, True), said
