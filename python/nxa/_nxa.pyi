from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Parts = tuple[str, list[int], NDArray[np.uint8]]

class Error(Exception): ...

class Limits:
    def __init__(self, threads: int, memory: int, /) -> None: ...

class Choice:
    def __init__(self, where: Sequence[str], kinds: Sequence[int], /) -> None: ...

class Lazy:
    is_group: bool
    attributes: dict[str, str | list[str] | bytes | Parts]

    # Of a variable.
    dtype: str
    shape: list[int]
    axes: list[str]
    chunks: list[int] | None
    compression: str

    # Of a group.
    format: str
    coordinates: list[str]
    members: dict[str, Lazy]
    unreadable: dict[str, tuple[str, bool]]  # Why, and whether it holds numbers.

class Output:
    def __init__(
        self,
        path: bytes,
        format: str,
        overwrite: bool,
        compression: str,
        chunks: Sequence[int] | None,
        axis_chunks: Mapping[str, int],
        allow_loss: bool,
        /,
    ) -> None: ...
    def lock_if_among(self, inputs: Sequence[bytes], /) -> None: ...
    def save(self, value: Lazy, limits: Limits, /) -> None: ...

def open(
    input: bytes, raw: bool, allow_external: bool, as_group: bool, limits: Limits, /
) -> Lazy: ...
def wrap(array: object, dtype: str, is_masked: bool, /) -> Lazy: ...
def group_of(members: Mapping[str, Lazy], /) -> Lazy: ...
def apply(
    pipeline: str, x: Lazy | None, named: Mapping[str, Lazy], choice: Choice, limits: Limits, /
) -> Lazy: ...
def evaluate(variables: Sequence[Lazy], limits: Limits, /) -> list[Parts]: ...
def strings(text: Lazy, limits: Limits, /) -> list[str]: ...
