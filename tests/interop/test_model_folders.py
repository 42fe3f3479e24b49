"""A model's folder comes out as transformers and diffusers expect one."""

import json
import os

import ml_dtypes
import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save_file

INDEX = "model.safetensors.index.json"
FIRST, SECOND = (f"model-0000{n}-of-00002.safetensors" for n in (1, 2))
SHARDS = {
    FIRST: {"model.a": np.ones(3, "f4"), "model.c": np.arange(2)},
    SECOND: {"model.b": np.full(4, 2, "f4"), "model.d": np.zeros(5, "f4")},
}
CONFIG = """{
  "text_config": {"dtype": "float32", "note": "\\"}, \\\\"},
  "eps":1e-05,\t"torch_dtype" : "float32",
  "dtype": "float32"
}
"""


def sharded_model(folder):
    folder.mkdir()
    for name, tensors in SHARDS.items():
        save_file(tensors, folder / name, {"format": "pt"})
    index = {
        "metadata": {"total_parameters": 12, "total_size": 64, "by": {"tool": [1, True]}},
        "weight_map": {tensor: name for name, tensors in SHARDS.items() for tensor in tensors},
    }
    (folder / INDEX).write_text(json.dumps(index))
    (folder / "config.json").write_text(CONFIG)


def shards_in(folder):
    """The names in each file, which must be those that the index gives it."""
    found = {path.name: sorted(load_file(path)) for path in folder.glob("*.safetensors")}
    places = {tensor: name for name, tensors in found.items() for tensor in tensors}
    assert json.loads((folder / INDEX).read_text())["weight_map"] == places
    return found


def metadata_in(folder):
    return json.loads((folder / INDEX).read_text())["metadata"]


def test_a_cast_model_keeps_its_shards_and_says_its_dtype_and_size(nxa):
    sharded_model(nxa.folder / "m")
    nxa("convert", "m", "out", "-e", "cast(f16)", "--kind", "float", "--strict")
    out = nxa.folder / "out"
    assert shards_in(out) == {name: sorted(tensors) for name, tensors in SHARDS.items()}
    assert load_file(out / SECOND)["model.b"].tobytes() == np.full(4, 2, "f2").tobytes()
    assert metadata_in(out) == {"total_parameters": 12, "total_size": 40, "by": {"tool": [1, True]}}
    nested, own = CONFIG.split('"eps"')
    expected = nested + '"eps"' + own.replace("float32", "float16")
    assert (out / "config.json").read_text() == expected


@pytest.mark.parametrize("flags", [["cast(f16)", "--where=*.a"], ["cast(fp8)", "--kind=float"]])
def test_mixed_or_narrow_floats_leave_the_config_alone(nxa, flags):
    sharded_model(nxa.folder / "m")
    nxa("convert", "m", "out", "-e", *flags)
    assert (nxa.folder / "out/config.json").read_text() == CONFIG


@pytest.mark.parametrize("flags", [[], ["-e", "x * 2 + 1"]], ids=str)
def test_renamed_tensors_stay_in_their_shards(nxa, flags):
    sharded_model(nxa.folder / "m")
    nxa("convert", "m", "out", "--rename", r"^model\.=", "--rename", "a=z", *flags)
    assert shards_in(nxa.folder / "out") == {FIRST: ["c", "z"], SECOND: ["b", "d"]}


def test_shards_are_counted_anew_when_one_is_empty_or_a_size_is_given(nxa):
    sharded_model(nxa.folder / "m")
    nxa("convert", "m", "half", "--exclude=*.a", "--exclude=*.c")
    only = "model-00001-of-00001.safetensors"
    assert shards_in(nxa.folder / "half") == {only: ["model.b", "model.d"]}
    assert metadata_in(nxa.folder / "half")["total_parameters"] == 9
    nxa("convert", "m", "small", "--shard-size=30")
    assert sorted(map(len, shards_in(nxa.folder / "small").values())) == [1, 1, 2]
    assert metadata_in(nxa.folder / "small") == metadata_in(nxa.folder / "m")


def test_a_pipeline_keeps_its_layout_and_loses_only_stale_weights(nxa):
    weights = ["unet/diffusion_pytorch_model.safetensors", "lora/adapter_model.safetensors"]
    kept = ["model_index.json", "unet/training_args.bin", "checker/pytorch_model.bin"]
    stale = ["unet/diffusion_pytorch_model.bin", "onnx/model.onnx", "unet/flax_model.msgpack"]
    for name in weights + kept + stale:
        path = nxa.folder / "m" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file({"w": np.ones(2, "f4")}, path) if name in weights else path.write_text("{}")
    (nxa.folder / "m/unet/config.json").write_text('{"dtype": "float32"}')
    warning = nxa("convert", "m", "out", "-e", "cast(bf16)").stderr.decode()
    out = nxa.folder / "out"
    files = {str(path.relative_to(out)) for path in out.rglob("*") if path.is_file()}
    assert files == {*weights, *kept, "unet/config.json"}
    assert [name for name in kept + stale if name in warning] == stale
    assert (out / "unet/config.json").read_text() == '{"dtype": "bfloat16"}'


@pytest.mark.parametrize("place", range(3))
def test_the_quantization_config_goes_once_the_weights_are_decoded(nxa, place):
    members = [("a", 1), ("b", [2, {}])]
    members.insert(place, ("quantization_config", {"quant_method": "fp8", "skip": ["a", "b"]}))
    config = json.dumps(dict(members), indent=2)
    (nxa.folder / "m").mkdir()
    (nxa.folder / "m/config.json").write_text(config)
    tensors = {"w": np.ones((2, 2), ml_dtypes.float8_e4m3fn), "w_scale": np.full(1, 3, "f4")}
    save_file(tensors, nxa.folder / "m/model.safetensors")

    nxa("convert", "m", "plain", "-e", "cast(f32)")
    np.testing.assert_equal(load_file(nxa.folder / "plain/model.safetensors")["w"], 3)
    del members[place]
    assert (nxa.folder / "plain/config.json").read_text() == json.dumps(dict(members), indent=2)

    raw = ["--raw", "-e", "cast(f32)"]
    for flags in ([], ["--raw"], raw, [*raw, "--exclude=*_scale"]):
        nxa("convert", "m", "out", "-O", *flags)
        assert (nxa.folder / "out/config.json").read_text() == config
    (nxa.folder / "plain/config.json").write_text(config)
    nxa("convert", "plain", "out", "-O", "-e", "cast(f16)")
    assert (nxa.folder / "out/config.json").read_text() == config


@pytest.mark.parametrize("flags", [[], ["--raw"]], ids=str)
def test_scales_follow_their_renamed_weights(nxa, flags):
    tensors = {"w": np.ones((2, 2), ml_dtypes.float8_e4m3fn), "w_scale": np.full(1, 3, "f4")}
    save_file(tensors, nxa.folder / "a.safetensors")
    nxa("convert", "a.safetensors", "b.safetensors", "--rename", "w$=v", *flags)
    stored = safetensors.deserialize((nxa.folder / "b.safetensors").read_bytes())
    assert {name: entry["dtype"] for name, entry in stored} == {"v": "F8_E4M3", "v_scale": "F32"}


def test_any_input_makes_a_model_only_of_a_name_that_ends_in_a_slash(nxa):
    np.savez(nxa.folder / "a.npz", **SHARDS[FIRST])
    assert "names no format" in nxa.error("convert", "a.npz", "out")
    assert "names no format" in nxa.error("run", "arange(3)", "-o", "out")
    assert os.listdir(nxa.folder) == ["a.npz"]
    nxa("convert", "a.npz", "out/")
    assert os.listdir(nxa.folder / "out") == ["model.safetensors"]
    np.testing.assert_equal(load_file(nxa.folder / "out/model.safetensors"), SHARDS[FIRST])


def test_a_model_is_cast_in_place(nxa):
    sharded_model(nxa.folder / "m")
    nxa("convert", "m", "m", "-O", "-e", "cast(f64)", "--kind=float")
    assert sorted(os.listdir(nxa.folder / "m")) == ["config.json", FIRST, SECOND, INDEX]
    assert json.loads((nxa.folder / "m/config.json").read_text())["dtype"] == "float64"
