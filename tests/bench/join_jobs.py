"""The jobs that join whole files: a series of NetCDF files, and a model's checkpoints."""

import shutil
from collections.abc import Callable
from pathlib import Path

import huggingface_hub
import netCDF4
import numpy as np
import safetensors.numpy
from climate_jobs import days_in, temperatures, write_maps
from format_jobs import CHECKPOINT
from jobs import Array, Job

SERIES = tuple(f"part-{number:02}.nc" for number in range(60))
MODEL_FILES = ["*.json", "merges.txt", "model.safetensors"]


def make_series(folder: Path, noise: Array) -> Array:
    field = temperatures(noise, max(days_in(noise.nbytes, 4), len(SERIES)))
    start = 0
    for name, part in zip(SERIES, np.array_split(field, len(SERIES)), strict=True):
        write_maps(folder / name, part, {}, zlib=True, complevel=4, shuffle=True)
        with netCDF4.Dataset(folder / name, "a") as file:
            file["time"][:] += start
        start += len(part)
    return field


def load_series(path: Path) -> Array:
    with netCDF4.Dataset(path) as file:
        return np.asarray(file["t"][:])


def end_to_end(tensors: dict[str, Array]) -> Array:
    return np.concatenate([tensors[name].ravel() for name in sorted(tensors)])


def make_checkpoints(folder: Path, _: Array) -> Array:
    """The model, and one whose weights differ a little. Gives their mean."""
    model = huggingface_hub.snapshot_download(CHECKPOINT, allow_patterns=MODEL_FILES)
    for name in ("first", "second"):
        shutil.copytree(model, folder / name, dirs_exist_ok=True, copy_function=shutil.copyfile)
    first = safetensors.numpy.load_file(folder / "first/model.safetensors")
    second = {name: tensor * np.float32(1.01) for name, tensor in first.items()}
    safetensors.numpy.save_file(second, folder / "second/model.safetensors", {"format": "pt"})
    mean: Array = ((end_to_end(first).astype("f8") + end_to_end(second)) / 2).astype("f4")
    return mean


def load_weights(path: Path) -> Array:
    return end_to_end(safetensors.numpy.load_file(path / "model.safetensors"))


def load_model(path: Path) -> Array:
    """Only if transformers takes the folder as it is, and the model can go on with a text."""
    import transformers  # It is slow to load, and only this job needs it.

    tokenizer = transformers.AutoTokenizer.from_pretrained(path)
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        path, dtype="auto", output_loading_info=True
    )
    scores = model.float()(**tokenizer("One, two, three,", return_tensors="pt")).logits
    if report["missing_keys"] or tokenizer.decode(scores[0, -1].argmax()) != " four":
        raise ValueError(f"{path} does not load as the model")
    return load_weights(path)


def averaging_job(title: str, pipeline: str, dtype: str, load: Callable[[Path], Array]) -> Job:
    script = f"""
import shutil
from safetensors.numpy import load_file, save_file
shutil.copytree('first', 'out.model', ignore=shutil.ignore_patterns('*.safetensors'))
a, b = (load_file(f'{{name}}/model.safetensors') for name in ('first', 'second'))
for name, tensor in a.items():
    tensor += b[name]
    tensor /= 2
    a[name] = tensor.astype('{dtype}', copy=False)
save_file(a, 'out.model/model.safetensors', {{'format': 'pt'}})
"""
    return Job(
        pipeline,
        title=title,
        source="first",
        output="out.model/",
        flags=("second", "--stack", "--kind", "float"),
        prepare=make_checkpoints,
        load=load,
        expected=lambda mean: mean.astype(dtype),
        peers={"NumPy": {"safetensors": script}},
        floor=("cat", "first/model.safetensors", "second/model.safetensors"),
    )


JOIN_JOBS = [
    Job(
        "x",
        title="join 60 gzip NetCDF files",
        source=SERIES[0],
        output="out.nc",
        flags=(*SERIES[1:], "--cat"),
        prepare=make_series,
        load=load_series,
        expected=lambda field: field,
        peers={},
        programs=(("ncrcat", "-O", *SERIES, "out.nc"),),
        floor=("cat", *SERIES),
    ),
    averaging_job("average two checkpoints", "mean(0)", "f4", load_weights),
    averaging_job("average to float16, and load", "mean(0) | cast(f16)", "f2", load_model),
]
