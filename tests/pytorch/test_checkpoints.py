"""What PyTorch saves, nxa reads with the same bits, or lists as not read. run.sh runs these."""

import argparse
import json
import os
import random
import subprocess

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture(
    params=[(True, 2), (True, 4), (True, 5), (False, 2), (False, 3), (False, 5)], ids=str
)
def save(request):
    is_zip, protocol = request.param
    options = {"_use_new_zipfile_serialization": is_zip, "pickle_protocol": protocol}
    return lambda value: torch.save(value, "a.pt", **options)


def nxa(*arguments, status=0):
    done = subprocess.run([os.environ["NXA"], *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout


def info(source="a.pt"):
    return json.loads(nxa("info", "--json", source))


def described(tensors):
    def bits(tensor):
        dense = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.detach().flatten())
        return dense.view(torch.uint8).numpy().tobytes()

    return {name: (each.dtype, each.shape, bits(each)) for name, each in tensors.items()}


def assert_holds(expected, *flags):
    nxa("convert", "a.pt", "out.safetensors", "-O", *flags)
    assert described(load_file("out.safetensors")) == described(expected)


def below(group, tensors):
    return {f"{group}/{name}": tensor for name, tensor in tensors.items()}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(11, 8)
        self.body = nn.Sequential(nn.Conv1d(8, 8, 1), nn.BatchNorm1d(8), nn.ReLU())
        self.rnn = nn.LSTM(8, 8)
        self.head = nn.Linear(8, 11, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        return self.head(self.rnn(self.body(self.embed(tokens).mT).mT)[0])


class AttributeDict(dict):
    """As Lightning's."""


class Image(torch.Tensor):
    pass


def test_every_dtype(save):
    names = "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 complex64 "
    names += "int64 int32 int16 int8 uint64 uint32 uint16 uint8"
    noise = torch.randint(256, (5, 48), dtype=torch.uint8)
    tensors = {name: noise.clone().view(getattr(torch, name))[1:, 1::2] for name in names.split()}
    tensors["bool"] = noise > 99
    save(tensors)
    assert_holds(tensors)
    wide = torch.randn(3, 2, dtype=torch.complex128)
    save(wide)
    nxa("convert", "a.pt", "a.npy")
    np.testing.assert_array_equal(np.load("a.npy"), wide.numpy(), strict=True)


def test_views(save):
    base = torch.randn(6, 7, 8, 9)
    tensors = {"base": base, "last": base.contiguous(memory_format=torch.channels_last)}
    tensors |= {"one": base[1, 2, 3, 4], "none": base[:0], "empty": torch.empty(0, 3)}
    tensors |= {"wide": base[0, 0, :, :1].expand(5, 8, 4), "windows": base.unfold(3, 4, 2)}
    tensors |= {"diagonal": base.diagonal(1, 1, 3), "subclass": base[2].as_subclass(Image)}
    choose = random.Random(0)
    for number in range(100):
        box = tuple(slice(choose.randrange(n), None, choose.randint(1, 4)) for n in base.shape)
        tensors[str(number)] = base[box].permute(choose.sample(range(4), 4))
    tensors["tagged"], tensors["parameter"] = base[3], nn.Parameter(base[4])
    tensors["tagged"].note = tensors["parameter"].note = "anything"
    save(tensors)
    assert_holds(tensors)


def test_a_trainers_checkpoint(save):
    net = Net()
    adam = torch.optim.AdamW(net.parameters())
    schedule = torch.optim.lr_scheduler.MultiStepLR(adam, [3, 5])
    net(torch.randint(11, (2, 5))).sum().backward()
    adam.step()
    callback = "ModelCheckpoint{'monitor': 'val/loss', 'mode': 'min'}"
    score, numpy_state = torch.tensor(0.5), np.random.RandomState(0).get_state()
    save(
        {
            "epoch": 3,
            "version": torch.__version__,
            "state_dict": net.state_dict(),
            "optimizer_states": [adam.state_dict()],
            "lr_schedulers": [schedule.state_dict()],
            "callbacks": {callback: {"best_k_models": {"/runs/e=3.ckpt": score}, "path": ""}},
            "hyper_parameters": AttributeDict(
                dtype=torch.half, act=nn.ReLU, on=torch.device("cpu")
            ),
            "args": argparse.Namespace(shape=torch.Size([2, 3]), best=np.float64(0.25)),
            "random": (random.Random(0).getstate(), numpy_state, torch.get_rng_state()),
            "generator": np.random.default_rng(0).bit_generator.state,
        }
    )
    expected = below("state_dict", net.state_dict())
    for number, state in adam.state_dict()["state"].items():
        expected |= below(f"optimizer_states/0/state/{number}", state)
    expected[f"callbacks/{callback}/best_k_models/runs/e=3.ckpt"] = score
    expected |= {"random/1/1": torch.from_numpy(numpy_state[1]), "random/2": torch.get_rng_state()}
    assert_holds(expected)
    assert_holds(net.state_dict(), "--include=state_dict/*", "--rename=^state_dict/=")

    attributes = info()["attributes"]
    assert attributes.pop("lr_schedulers")[0]["milestones"] == {"3": 1, "5": 1}
    relu = "torch.nn.modules.activation.ReLU"
    assert attributes == {
        "epoch": 3,
        "version": str(torch.__version__),
        "hyper_parameters": {"dtype": "torch.float16", "act": relu, "on": "cpu"},
        "args": {"shape": [2, 3], "best": 0.25},
        "generator": np.random.default_rng(0).bit_generator.state,
    }
    groups = json.loads(json.dumps(adam.state_dict()["param_groups"]))
    assert info("a.pt:optimizer_states/0")["attributes"] == {"param_groups": groups}


def test_whole_modules_have_the_names_of_their_state_dicts(save):
    net = Net()
    save(net)
    assert_holds(net.state_dict())
    layer = nn.TransformerEncoderLayer(8, 2, 16)
    save({"model": layer, "ema": None})
    assert_holds(below("model", layer.state_dict()))


def test_torchscript():
    net = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Sequential(nn.Linear(4, 2))).eval()
    for scripted in (torch.jit.script(net), torch.jit.trace(net, torch.ones(2, 3))):
        scripted.save("a.pt")
        assert_holds(net.state_dict())
    torch.jit.freeze(scripted).save("a.pt")
    assert [item["name"] for item in info()["unsupported"]] == ["#constants"]


def test_other_tensors_are_listed_as_not_read(save):
    dense = torch.randn(4, 4)
    others = {
        "coo": dense.to_sparse(),
        "csr": dense.to_sparse_csr(),
        "quantised": torch.quantize_per_tensor(dense, 0.1, 3, torch.qint8),
        "channels": torch.quantize_per_channel(
            dense, dense[0].abs(), torch.zeros(4), 0, torch.quint8
        ),
        "nested": torch.nested.nested_tensor([dense, dense[1:]]),
        "meta": torch.empty(3, device="meta"),
        "conjugate": torch.randn(3, dtype=torch.complex64).conj(),
        "negative": torch._neg_view(dense),
        "fnuz": dense.to(torch.float8_e4m3fnuz),
        "distribution": torch.distributions.Normal(dense, 1),
    }
    save(others | {"zz": dense + 1})
    assert {item["name"] for item in info()["unsupported"]} == others.keys()
    nxa("convert", "a.pt", "a.npz", status=2)
    assert_holds({"zz": dense + 1}, "--allow-loss")


def test_checksums_may_be_left_out():
    torch.serialization.set_crc32_options(False)
    try:
        torch.save({"w": torch.arange(9.0)}, "a.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    assert_holds({"w": torch.arange(9.0)})


def test_an_archive_past_4_gib():
    """skip_data leaves holes where the elements would be."""
    count = 2**32 + 5
    with torch.serialization.skip_data():
        torch.save([torch.empty(count, dtype=torch.uint8), torch.empty(2), np.arange(3)], "a.pt")
    assert [array["shape"] for array in info()["arrays"]] == [[count], [2], [3]]
    for name, expected in {"0": [0, 0], "1": [0, 0], "2": [1, 2]}.items():
        assert json.loads(nxa("run", "x[-2:]", f"a.pt:{name}", "--to", "json")) == expected
    os.remove("a.pt")
