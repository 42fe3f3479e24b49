"""Between Python's arrays and nxa's lazy values."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _nxa
from ._nxa import Error, Lazy, Limits
from ._warnings import warn

Array = NDArray[Any]

NO_LIMITS = Limits(0, 0)
ALL = _nxa.Choice([], [])
NIBBLES = ("int4", "uint4", "float4_e2m1fn")  # NumPy gives each a byte, and nxa packs them.
NARROW = ("bfloat16", "float8_e4m3fn", "float8_e5m2", *NIBBLES)


def applied(pipeline: str, x: Lazy) -> Lazy:
    return _nxa.apply(pipeline, x, {}, ALL, NO_LIMITS)


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name in NARROW:
        import ml_dtypes  # It is slow to load.

        scalar: type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(scalar)
    return np.dtype({"bit": "bool", "text": "object"}.get(name, name))


def lazy_array(data: object) -> Lazy:
    """Over the same memory, unless its byte order, alignment or mask forbids that."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.getmaskarray(data).any():
        floats = np.ma.filled(data.astype(np.result_type(data.dtype, np.float32)), np.nan)
        if data.dtype.kind in "iu" and (abs(floats) >= 2**53).any():
            raise Error("a masked array's integers are too large to become floats beside NaN")
        return _nxa.wrap(floats, "", True)
    if hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray):
        try:
            return _nxa.wrap(data, "", False)
        except TypeError:
            raise Error(
                "the tensor must be on the CPU, dense, and detached from gradients"
            ) from None
    array = np.asarray(memoryview(data) if isinstance(data, bytes) else data)
    name, width = array.dtype.name, array.itemsize
    if name not in NARROW and array.dtype.kind not in "biufc":
        raise Error(f"nxa takes arrays of numbers from Python, not of {array.dtype}")
    if not array.dtype.isnative or not array.flags.aligned or any(n % width for n in array.strides):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    if name in NIBBLES:
        return applied(f"bitcast({name}) | x[..., 0]", _nxa.wrap(array.view("u1"), "", False))
    return _nxa.wrap(array.view(f"u{width}") if name in NARROW else array, name, False)


def lazy_group(arrays: Mapping[str, object]) -> Lazy:
    """A nested mapping is a subgroup."""

    def flattened(prefix: str, members: Mapping[str, object]) -> dict[str, Lazy]:
        flat: dict[str, Lazy] = {}
        for name, data in members.items():
            if isinstance(data, Mapping):
                flat |= flattened(f"{prefix}{name}/", data)
            else:
                flat[prefix + name] = lazy_array(data)
        return flat

    return _nxa.group_of(flattened("", arrays))


def array_of(dtype: str, shape: list[int], data: NDArray[np.uint8]) -> Array:
    count = int(np.prod(shape))
    if dtype == "bit":
        data = np.unpackbits(data, count=count, bitorder="little")
    elif dtype in NIBBLES:
        data = np.stack([data & 15, data >> 4], axis=-1).ravel()[:count]
    return data.view(numpy_dtype(dtype)).reshape(shape)


def computed(variables: Mapping[str, Lazy], limits: Limits) -> dict[str, Array]:
    """By one plan, so that what several of them need is read once."""
    numbers = {name: each for name, each in variables.items() if each.dtype != "text"}
    parts = dict(zip(numbers, _nxa.evaluate(list(numbers.values()), limits), strict=True))
    return {
        name: array_of(*parts[name])
        if name in parts
        else np.array(_nxa.strings(each, limits), object).reshape(each.shape)
        for name, each in variables.items()
    }


def members_of(group: Lazy) -> dict[str, Lazy]:
    """No array of numbers is left out."""
    for name, (reason, is_numeric) in group.unreadable.items():
        if is_numeric:
            raise Error(f"{name}: cannot read {reason}")
        warn(f"{name} is left out: nxa does not read {reason}")
    return group.members


def attributes_of(lazy: Lazy) -> dict[str, Any]:
    def converted(value: Any) -> Any:
        if isinstance(value, tuple):
            return array_of(*value).copy()[()]
        return json.loads(value) if isinstance(value, bytes) else value

    return {name: converted(value) for name, value in lazy.attributes.items()}
