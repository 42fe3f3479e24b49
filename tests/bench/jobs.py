"""The benchmark's jobs. By default one reads the float32 matrix in.npy, and writes out.npy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Scripts = dict[str, str]  # By the name of the variant; only the fastest is reported.

COPY = ("cp", "--reflink=never", "in.npy", "out.npy")
READ = ("cat", "in.npy")


def load_npy(path: Path) -> Array:
    array: Array = np.load(path, mmap_mode="r")
    return array


@dataclass(frozen=True)
class Job:
    pipeline: str
    expected: Callable[[Array], Array]
    peers: dict[str, Scripts]
    floor: tuple[str, ...] = COPY
    flags: tuple[str, ...] = ()
    rtol: float = 0
    source: str = "in.npy"
    output: str = "out.npy"
    whole_file: bool = False  # Whether nxa converts every array of the source.
    piped: bool = False  # Whether another nxa sends in.npy to its standard input.
    # Makes the source in the folder from the matrix, and returns the values that it holds.
    prepare: Callable[[Path, Array], Array] = lambda folder, x: x
    load: Callable[[Path], Array] = load_npy
    title: str = ""
    most_mebibytes: float = math.inf  # Past this, the memory that nxa takes is a failure.
    # If given, nxa's arguments for a job that prints. That is checked if `output` is a .json.
    report: tuple[str, ...] = ()
    programs: tuple[tuple[str, ...], ...] = ()  # Its peers, whose output is not checked.
    remark: Callable[[Path], str] = lambda folder: ""  # On the run that has just ended.

    @property
    def name(self) -> str:
        return self.title or " ".join([self.pipeline, *self.flags])

    @property
    def arguments(self) -> list[str]:
        if self.report:
            return list(self.report)
        if self.whole_file:
            return ["convert", self.source, self.output, "-e", self.pipeline, *self.flags]
        return ["run", self.pipeline, self.source, "-o", self.output, *self.flags]


def numpy_script(body: str, mapped: bool = True) -> str:
    imports = "import numpy as np" + (", ml_dtypes" if "ml_dtypes" in body else "")
    return f"{imports}\nx = np.load('in.npy', mmap_mode={'r' if mapped else None!r})\n{body}"


def numpy_scripts(expression: str, in_place: str = "") -> Scripts:
    """`in_place` turns a writable `x` into `y` with as few temporaries as can be."""
    save = f"np.save('out.npy', {expression})"
    scripts = {"load": numpy_script(save, mapped=False), "mmap": numpy_script(save)}
    if in_place:
        scripts["in place"] = numpy_script(f"{in_place}\nnp.save('out.npy', y)", mapped=False)
    return scripts


def blocked_scripts(expression: str, source: str = "x") -> Scripts:
    """A loop that a patient user might write, over a few rows `b` of `source` at a time."""
    return {
        f"{rows} rows": numpy_script(f"""
source = {source}
with open('out.npy', 'wb') as file:
    for start in range(0, len(source), {rows}):
        b = source[start : start + {rows}]
        y = {expression}
        if start == 0:
            header = np.lib.format.header_data_from_array_1_0(y)
            header['shape'] = (len(source), *y.shape[1:])
            np.lib.format.write_array_header_1_0(file, header)
        y.tofile(file)
""")
        for rows in (8, 128)
    }


def torch_scripts(*expressions: str) -> Scripts:
    return {
        f"{name}{', in place' if number else ''}": f"""
import numpy as np, torch
x = torch.from_numpy(np.load('in.npy', mmap_mode={mode!r}))
np.save('out.npy', ({expression}).numpy())
"""
        for number, expression in enumerate(expressions)
        for name, mode in (("load", None), ("mmap", "c"))
    }


def shaped(x: Array, *shape: int) -> Array:
    """As many of the elements as fill the shape, in which one extent is -1."""
    return x.ravel()[: x.size - x.size % -math.prod(shape)].reshape(shape)


def from_formed(job: Job, form: Callable[[Array], Array]) -> Job:
    """The job on formed.npy, which holds `form` of the matrix."""

    def prepare(folder: Path, x: Array) -> Array:
        formed = form(x)
        np.save(folder / "formed.npy", formed)
        return formed

    def moved(text: str) -> str:
        return text.replace("in.npy", "formed.npy")

    peers = {
        peer: {variant: moved(script) for variant, script in scripts.items()}
        for peer, scripts in job.peers.items()
    }
    floor = tuple(map(moved, job.floor))
    return replace(job, source="formed.npy", prepare=prepare, peers=peers, floor=floor)


def sum_job(axis: int | None) -> Job:
    argument = "" if axis is None else axis
    return Job(
        f"sum({argument})",
        expected=lambda x: x.sum(axis, dtype=np.float64).astype(np.float32),
        peers={
            "NumPy": numpy_scripts(f"x.sum({argument})"),
            "PyTorch": torch_scripts(f"x.sum({argument})"),
        },
        floor=READ,
        rtol=2e-7,
    )


def cast_job(name: str, numpy_type: str, in_torch: str) -> Job:
    return Job(
        f"cast({name})",
        expected=lambda x: x.astype(eval(numpy_type, {"np": np, "ml_dtypes": ml_dtypes})),
        peers={
            "NumPy": numpy_scripts(f"x.astype({numpy_type})"),
            "NumPy in blocks": blocked_scripts(f"b.astype({numpy_type})"),
            "PyTorch": torch_scripts(in_torch),
        },
    )


def numpy_job(pipeline: str, expression: str) -> Job:
    return Job(
        pipeline,
        expected=lambda x: eval(expression, {"np": np, "x": x}),
        peers={"NumPy": numpy_scripts(expression)},
    )


def mean_of_windows(x: Array) -> Array:
    rows = x[:-2].astype(np.float64) + x[1:-1] + x[2:]
    means: Array = ((rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9).astype(np.float32)
    return means


def scattered_indices(size: int) -> Array:
    return np.random.default_rng(1).integers(0, size, size // 5)


def make_indices(folder: Path, x: Array) -> Array:
    np.save(folder / "indices.npy", scattered_indices(x.size))
    return x


TRANSPOSE = Job(
    "transpose",
    expected=lambda x: x.T,
    peers={
        "NumPy": numpy_scripts("np.ascontiguousarray(x.T)"),
        "NumPy in blocks": blocked_scripts("np.ascontiguousarray(b.copy('K'))", source="x.T"),
        "PyTorch": torch_scripts("x.T.contiguous()"),
    },
)

JOBS = [
    TRANSPOSE,
    replace(TRANSPOSE, flags=("--memory", "32M"), peers={}),
    from_formed(
        Job(
            "permute(0, 2, 3, 1)",
            expected=lambda x: x.transpose(0, 2, 3, 1),
            peers={
                "NumPy": numpy_scripts("np.ascontiguousarray(x.transpose(0, 2, 3, 1))"),
                "NumPy in blocks": blocked_scripts("np.ascontiguousarray(b.transpose(0, 2, 3, 1))"),
                "PyTorch": torch_scripts("x.permute(0, 2, 3, 1).contiguous()"),
            },
        ),
        lambda x: shaped(x, -1, 47, 149, 143),
    ),
    cast_job("bf16", "ml_dtypes.bfloat16", "x.bfloat16().view(torch.int16)"),
    cast_job("f16", "np.float16", "x.half()"),
    cast_job("fp8", "ml_dtypes.float8_e4m3fn", "x.to(torch.float8_e4m3fn).view(torch.int8)"),
    Job(
        "sqrt(x * x + 1) * 0.5 | cast(f16)",
        expected=lambda x: (np.sqrt(x * x + 1) * 0.5).astype(np.float16),
        peers={
            "NumPy": numpy_scripts(
                "(np.sqrt(x * x + 1) * 0.5).astype(np.float16)",
                in_place="x *= x; x += 1; np.sqrt(x, out=x); x *= 0.5; y = x.astype(np.float16)",
            ),
            "NumPy in blocks": blocked_scripts("(np.sqrt(b * b + 1) * 0.5).astype(np.float16)"),
            "PyTorch": torch_scripts(
                "((x * x + 1).sqrt() * 0.5).half()", "x.mul_(x).add_(1).sqrt_().mul_(0.5).half()"
            ),
        },
    ),
    sum_job(None),
    sum_job(0),
    sum_job(1),
    Job(
        "sin",
        expected=lambda x: np.sin(x, dtype=np.float64).astype(np.float32),
        peers={
            "NumPy": numpy_scripts("np.sin(x)", in_place="y = np.sin(x, out=x)"),
            "NumPy in blocks": blocked_scripts("np.sin(b)"),
            "PyTorch": torch_scripts("x.sin()", "x.sin_()"),
        },
        rtol=2e-7,
    ),
    Job(
        "window(3, 3) | mean(-2, -1)",
        expected=mean_of_windows,
        peers={
            "NumPy": numpy_scripts(
                "((r := x[:-2] + x[1:-1] + x[2:])[:, :-2] + r[:, 1:-1] + r[:, 2:]) / 9"
            ),
            "PyTorch": torch_scripts("torch.nn.functional.avg_pool2d(x[None], 3, 1)[0]"),
        },
        rtol=2e-7,
    ),
    numpy_job("take(argmax(1) // 2)", "x.take(x.argmax(1) // 2, 0)"),
    Job(
        "reshape(-1) | take(i)",
        title="scattered take --memory 256M",
        flags=("-w", "i=indices.npy", "--memory", "256M"),
        most_mebibytes=256 + 48,
        prepare=make_indices,
        expected=lambda x: x.take(scattered_indices(x.size)),
        peers={"NumPy": numpy_scripts("x.take(np.load('indices.npy'))")},
    ),
    numpy_job("cat(x[:, 5000:], x[:, :5000], axis=1)", "np.hstack([x[:, 5000:], x[:, :5000]])"),
    numpy_job("pad(1)", "np.pad(x, 1)"),
    Job(
        "transpose(x[:4096, :4096]) @ x[:4096, -4096:]",
        expected=lambda x: (x[:4096, :4096].T.astype(np.float64) @ x[:4096, -4096:]).astype("f4"),
        peers={
            "NumPy": numpy_scripts("x[:4096, :4096].T @ x[:4096, -4096:]"),
            "PyTorch": torch_scripts("x[:4096, :4096].T @ x[:4096, -4096:]"),
        },
        floor=READ,
        rtol=1e-5,
    ),
]
