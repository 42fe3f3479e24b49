"""jq for arrays: run a pipeline on a file of any size, or on arrays in memory.

    nxa.run("mean(time)", "era5.nc:t2m")

nxa-python(3) is the manual, and nxa-pipeline(7) has the language.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from . import _nxa
from ._nxa import Error, Lazy, Limits
from ._values import Array, attributes_of, computed, lazy_array, lazy_group, members_of

__all__ = ["Error", "info", "load", "run", "save"]

Path = str | os.PathLike[str]
Chunks = Sequence[int] | Mapping[str, int]
Kind = Literal["bool", "int", "float", "complex"]

_KINDS = ("bool", "int", "float", "complex")


def run(
    pipeline: str,
    x: object = None,
    /,
    *,
    output: Path | None = None,
    where: str | Sequence[str] = (),
    kind: Kind | None = None,
    raw: bool = False,
    allow_external: bool = False,
    overwrite: bool = False,
    format: str = "",
    compression: str = "",
    chunks: Chunks | None = None,
    allow_loss: bool = False,
    threads: int = 0,
    memory: int = 0,
    **named: object,
) -> Any:
    """Sends `x` through the pipeline. Gives an array, or for a group a dict of arrays.

    `x` is a path, a URL, an array, or a dict of arrays. With `output`, the result is written there
    instead. `where` (glob patterns) and `kind` choose the arrays of a group that operations apply
    to. The options of load() and save() work too. Any other keyword binds a name that the pipeline
    uses, to the same kinds of input as `x`.
    """
    if kind not in (None, *_KINDS):
        raise Error(f"`kind` is one of {', '.join(_KINDS)}, not {kind!r}")
    if output is None and (overwrite or format or compression or chunks or allow_loss):
        raise Error("the options of saving need an `output`")
    limits = Limits(threads, memory)
    patterns = [where] if isinstance(where, str) else where
    choice = _nxa.Choice(patterns, [_KINDS.index(kind)] if kind else [])

    def opened(data: object) -> Lazy:
        if isinstance(data, str | os.PathLike):
            return _nxa.open(os.fsencode(data), raw, allow_external, False, limits)
        return lazy_group(data) if isinstance(data, Mapping) else lazy_array(data)

    def result() -> Lazy:
        values = {name: opened(data) for name, data in named.items()}
        return _nxa.apply(pipeline, None if x is None else opened(x), values, choice, limits)

    if output is None:
        return _result(result(), limits)
    destination = _output(output, overwrite, format, compression, chunks, allow_loss)
    try:
        paths = [each for each in (x, *named.values()) if isinstance(each, str | os.PathLike)]
        destination.lock_if_among([os.fsencode(path) for path in paths])
        destination.save(result(), limits)
    finally:
        del destination  # A traceback would keep its lock.
    return None


def load(
    input: Path,
    *,
    raw: bool = False,
    allow_external: bool = False,
    threads: int = 0,
    memory: int = 0,
) -> Any:
    """The array that `input` names, or its only one, or else a dict of all, coordinates included.

    Values are decoded, with NaN for the missing ones, unless `raw` is set. `memory` is the budget
    in bytes for all but the result.
    """
    limits = Limits(threads, memory)
    return _result(_nxa.open(os.fsencode(input), raw, allow_external, False, limits), limits)


def save(
    output: Path,
    data: object,
    *,
    overwrite: bool = False,
    format: str = "",
    compression: str = "",
    chunks: Chunks | None = None,
    allow_loss: bool = False,
    threads: int = 0,
    memory: int = 0,
) -> None:
    """Writes an array or a dict of arrays, all or nothing. "PATH:NAME" adds to a file."""
    destination = _output(output, overwrite, format, compression, chunks, allow_loss)
    value = lazy_group(data) if isinstance(data, Mapping) else lazy_array(data)
    destination.save(value, Limits(threads, memory))


def info(input: Path, *, allow_external: bool = False) -> dict[str, Any]:
    """What a file holds, as it is stored, from its metadata alone."""
    group = _nxa.open(os.fsencode(input), True, allow_external, True, Limits(0, 0))
    coordinates = set(group.coordinates)
    arrays = [
        {
            "name": name,
            "dtype": array.dtype,
            "shape": array.shape,
            "axes": [axis or None for axis in array.axes],
            "coordinate": name in coordinates,
            "chunks": array.chunks,
            "compression": array.compression or None,
            "attributes": attributes_of(array),
        }
        for name, array in group.members.items()
    ]
    return {
        "format": group.format,
        "attributes": attributes_of(group),
        "arrays": arrays,
        "unsupported": [
            {"name": name, "reason": why} for name, (why, _) in group.unreadable.items()
        ],
    }


def _output(
    path: Path,
    overwrite: bool,
    format: str,
    compression: str,
    chunks: Chunks | None,
    allow_loss: bool,
) -> _nxa.Output:
    by_place, by_name = (None, dict(chunks)) if isinstance(chunks, Mapping) else (chunks, {})
    return _nxa.Output(
        os.fsencode(path), format, overwrite, compression, by_place, by_name, allow_loss
    )


def _result(value: Lazy, limits: Limits) -> Array | dict[str, Array]:
    return (
        computed(members_of(value), limits) if value.is_group else computed({"": value}, limits)[""]
    )
