"""A checkpoint's 8-bit and 4-bit weights beside their scales, against NumPy."""

import json
import struct

import ml_dtypes
import numpy as np
import pytest
import safetensors
from numpy.testing import assert_array_equal

TYPES = {
    "float8_e4m3fn": "F8_E4M3",
    "float8_e8m0fnu": "F8_E8M0",
    "float32": "F32",
    "bfloat16": "BF16",
    "int8": "I8",
}
RANDOM = np.random.default_rng(4)
CODES = RANDOM.normal(0, 40, (200, 300)).astype(ml_dtypes.float8_e4m3fn)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, **tensors):
    header, data = {}, b""
    for name, tensor in tensors.items():
        span = [len(data), len(data) + tensor.nbytes]
        header[name] = {
            "dtype": TYPES[tensor.dtype.name],
            "shape": tensor.shape,
            "data_offsets": span,
        }
        data += tensor.tobytes()
    text = json.dumps(header).encode()
    with open(path, "wb") as file:
        file.write(struct.pack("<Q", len(text)) + text + data)


def stored(path):
    with open(path, "rb") as file:
        return dict(safetensors.deserialize(file.read()))


def powers(*shape, dtype="f4"):
    return np.asarray(2.0 ** RANDOM.integers(-9, 3, shape)).astype(dtype)


def in_blocks(scales, rows, columns):
    return scales.astype("f4").repeat(rows, 0).repeat(columns, 1)[:200, :300]


@pytest.mark.parametrize("suffix", ["_scale", "_scale_inv"])
@pytest.mark.parametrize(
    ("scales", "spread"),
    [
        (powers(), lambda s: s),
        (powers(1), lambda s: s),
        (powers(200), lambda s: s[:, None]),
        (powers(200, 1, dtype=ml_dtypes.bfloat16), lambda s: s.astype("f4")),
        (powers(2, 3), lambda s: in_blocks(s, 128, 128)),
        (powers(2, 3, dtype=ml_dtypes.float8_e8m0fnu), lambda s: in_blocks(s, 128, 128)),
    ],
)
def test_weights_are_multiplied_by_their_scales(nxa, suffix, scales, spread):
    save("a.safetensors", w=CODES, **{"w" + suffix: scales})
    expected = CODES.astype("f4") * spread(scales)
    assert_array_equal(nxa.array("a.safetensors"), expected, strict=True)
    assert_array_equal(nxa.array("a.safetensors:w", pipeline="x[100:, ::-7]"), expected[100:, ::-7])
    assert_array_equal(
        nxa.array("a.safetensors:w", "--raw", pipeline="cast(f32)"), CODES.astype("f4")
    )
    assert nxa.info("a.safetensors")["arrays"][0]["decoded_dtype"] == "float32"


def test_the_block_comes_from_the_config(nxa):
    (nxa.folder / "m").mkdir()
    config = {"quantization_config": {"weight_block_size": [64, 32]}}
    (nxa.folder / "m/config.json").write_text(json.dumps(config))
    scales = powers(4, 10)
    save("m/model.safetensors", w=CODES, w_scale_inv=scales)
    assert_array_equal(nxa.array("m:w"), CODES.astype("f4") * in_blocks(scales, 64, 32))
    for output in ("b.safetensors", "b.nxa"):
        nxa("convert", "m", output)
        nxa("diff", "m", output)


def test_netcdf_gets_the_values(nxa):
    save("a.safetensors", w=CODES, w_scale=powers(200))
    nxa("convert", "a.safetensors", "b.nc")
    nxa("diff", "a.safetensors", "b.nc")


def test_new_weights_do_not_get_old_scales(nxa):
    save("a.safetensors", w=CODES, w_scale=powers(200))
    words = ["a.safetensors:w", "-o", "a.safetensors:w", "-O"]
    assert "'w_scale'" in nxa.error("run", "cast(fp8, overflow=saturate)", *words)
    nxa("run", "x", *words)


@pytest.mark.parametrize("suffix", ["safetensors", "nxa", "zarr", "h5"])
def test_unchanged_weights_take_their_scales_along(nxa, suffix):
    scales = powers(2, 3)
    save("a.safetensors", w=CODES, w_scale_inv=scales, bias=powers(3))
    nxa("convert", "a.safetensors", f"b.{suffix}", "--include", "w")
    nxa("run", "x", "a.safetensors:w", "-o", f"c.{suffix}:v")
    nxa("convert", f"b.{suffix}", "back.safetensors")
    assert stored("back.safetensors") == {
        n: t for n, t in stored("a.safetensors").items() if n != "bias"
    }
    nxa("diff", "a.safetensors:w", f"c.{suffix}:v")


def test_any_operation_leaves_the_scales_behind(nxa):
    scales = powers(200)
    save("a.safetensors", w=CODES, w_scale=scales, kept=CODES, kept_scale=scales)
    nxa("convert", "a.safetensors", "b.safetensors", "-e", "transpose", "--except", "kept")
    dtypes = {name: tensor["dtype"] for name, tensor in stored("b.safetensors").items()}
    assert dtypes == {"w": "F32", "kept": "F8_E4M3", "kept_scale": "F32"}
    assert_array_equal(nxa.array("b.safetensors:w"), CODES.astype("f4").T * scales)


def test_joins_pipes_and_comparisons_decode(nxa):
    scales = [powers(2, 3), powers(2, 3)]
    for name, own in zip("ab", scales, strict=True):
        save(f"{name}.safetensors", w=CODES, w_scale=own, other=powers(2))
    expected = np.stack([CODES.astype("f4") * in_blocks(own, 128, 128) for own in scales])
    assert_array_equal(nxa.array("a.safetensors:w", "b.safetensors:w", "--stack"), expected)
    nxa("diff", "a.safetensors:w", "b.safetensors:w", status=1)
    stream = nxa("convert", "a.safetensors", "-").stdout
    assert float(nxa.text("run", "max", "-:w", stdin=stream)) == expected[0].max()
    report = json.loads(nxa.text("stats", "--json", "--include", "w", stdin=stream))
    assert report["arrays"][0]["max"] == expected[0].max()


@pytest.mark.parametrize(
    "scales", [powers(200, 10), powers(300), powers(2, 3, dtype="i1")], ids=np.shape
)
def test_other_layouts_are_errors(nxa, scales):
    save("a.safetensors", w=CODES, w_scale=scales)
    assert "--raw" in nxa.error("run", "sum", "a.safetensors:w")
    assert "--raw" in nxa.error("convert", "a.safetensors", "b.safetensors", "-e", "cast(f16)")
    nxa("convert", "a.safetensors", "b.safetensors", "--raw")
    assert stored("b.safetensors") == stored("a.safetensors")


def test_integer_weights_are_plain_arrays(nxa):
    save("a.safetensors", w=np.ones(3, "i1"), w_scale=powers(1))
    assert nxa.array("a.safetensors:w").dtype == "i1"
