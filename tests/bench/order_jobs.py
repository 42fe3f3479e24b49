"""Sorting, selection and masks, beside NumPy."""

from collections.abc import Callable

import numpy as np
from jobs import COPY, READ, Array, Job, from_formed, numpy_scripts, shaped

Form = Callable[[Array], Array]


def ordered(
    pipeline: str, what: str, form: Form, expression: str, in_place: str = "", rtol: float = 0
) -> Job:
    """`expression` and `in_place` are the same job in NumPy, as for numpy_scripts."""

    def expected(x: Array) -> Array:
        result: Array = np.asarray(eval(expression, {"np": np, "x": x}))
        return result.astype(x.dtype) if rtol else result

    job = Job(
        pipeline,
        title=f"{pipeline} of {what}",
        expected=expected,
        peers={"NumPy": numpy_scripts(expression, in_place)},
        floor=COPY if pipeline in ("sort", "x[x > 0]") else READ,
        rtol=rtol,
    )
    return from_formed(job, form)


def quantile_job(length: int) -> Job:
    call = "np.quantile(x, [0.1, 0.9], axis=0{}).astype('f4', order='C')"
    return ordered(
        "quantile([0.1, 0.9], axis=0)",
        f"[{length}, n]",
        lambda x: shaped(x, length, -1),
        call.format(""),
        "y = " + call.format(", overwrite_input=True"),
        rtol=1e-6,
    )


def topk_job(length: int) -> Job:
    return ordered(
        "topk(10)",
        f"[n, {length}]",
        lambda x: shaped(x, -1, length),
        "np.sort(np.partition(x, -10)[:, -10:])[:, ::-1]",
        "x.partition(-10)\ny = np.sort(x[:, -10:])[:, ::-1]",
    )


ORDER_JOBS = [
    *map(quantile_job, (30, 365, 8760)),
    *map(topk_job, (50_257, 1_000_003)),
    ordered("sort", "[n]", np.ravel, "np.sort(x)", "x.sort()\ny = x"),
    ordered("median", "[n]", np.ravel, "np.median(x)", rtol=1e-6),
    ordered("x[x > 0]", "[n]", np.ravel, "x[x > 0]"),
    ordered("histogram(100)", "[n]", np.ravel, "np.histogram(x, 100)[0]"),
]
