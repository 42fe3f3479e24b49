"""Writes what torch.save does, without PyTorch. tests/pytorch checks nxa against the real one."""

import collections
import io
import pickle
import struct
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

STORAGES = {
    **{"float64": "Double", "float32": "Float", "float16": "Half", "bfloat16": "BFloat16"},
    **{"int64": "Long", "int32": "Int", "int16": "Short", "int8": "Char", "uint8": "Byte"},
    **{"bool": "Bool", "complex128": "ComplexDouble", "complex64": "ComplexFloat"},
}


@dataclass(eq=False)
class Global:
    name: str


@dataclass(eq=False)
class Call:
    function: str
    arguments: tuple[Any, ...] = ()
    state: Any = None


@dataclass(eq=False)
class Storage:
    elements: Array


def view(
    storage: Storage, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *more: Any
) -> Call:
    hooks: dict[int, Any] = collections.OrderedDict()
    arguments = (storage, offset, shape, strides, False, hooks)
    dtype = storage.elements.dtype.name
    if dtype in STORAGES:
        return Call("torch._utils._rebuild_tensor_v2", (*arguments, *more))
    return Call("torch._utils._rebuild_tensor_v3", (*arguments, Global(f"torch.{dtype}"), *more))


def tensor(array: Array) -> Call:
    strides = tuple(int(np.prod(array.shape[axis + 1 :])) for axis in range(array.ndim))
    return view(Storage(array.ravel()), 0, array.shape, strides)


def typed(storage: Storage) -> tuple[str, int]:
    """Its class, and the count of what that takes for elements."""
    kind = STORAGES.get(storage.elements.dtype.name)
    if kind is None:
        return "torch.storage.UntypedStorage", storage.elements.nbytes
    return f"torch.{kind}Storage", storage.elements.size


class Pickler(pickle._Pickler):
    def __init__(self, protocol: int, legacy: bool) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, protocol)
        self.keys: dict[Storage, str] = {}
        self.more = (None,) if legacy else ()

    def persistent_id(self, obj: Any) -> Any:
        if not isinstance(obj, Storage):
            return None
        kind, count = typed(obj)
        key = self.keys.setdefault(obj, str(len(self.keys)))
        return ("storage", Global(kind), key, "cuda:0", count, *self.more)

    def save(self: Any, obj: Any, save_persistent_id: bool = True) -> None:
        if isinstance(obj, Global):
            module, _, name = obj.name.rpartition(".")
            self.write(f"c{module}\n{name}\n".encode())
        elif isinstance(obj, Call) and id(obj) not in self.memo:
            self.save(Global(obj.function))
            self.save(obj.arguments)
            self.write(pickle.REDUCE)
            self.memoize(obj)
            if obj.state is not None:
                self.save(obj.state)
                self.write(pickle.BUILD)
        else:
            super().save(obj, save_persistent_id)  # type: ignore[misc]


def pickled(
    value: Any, protocol: int = 2, legacy: bool = False
) -> tuple[bytes, dict[str, Storage]]:
    pickler = Pickler(protocol, legacy)
    pickler.dump(value)
    return pickler.file.getvalue(), {key: storage for storage, key in pickler.keys.items()}


def archive(members: dict[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as out:
        for name, content in members.items():
            out.writestr(f"archive/{name}", content)
    return file.getvalue()


def members_of(value: Any, protocol: int = 2) -> dict[str, bytes]:
    data, storages = pickled(value, protocol)
    members = {f"data/{key}": storage.elements.tobytes() for key, storage in storages.items()}
    return {"data.pkl": data, **members, "version": b"3\n"}


def as_zip(value: Any, protocol: int = 2) -> bytes:
    return archive(members_of(value, protocol))


def legacy_start(data: bytes, keys: list[str], protocol: int = 2) -> bytes:
    """All before the first storage."""
    notes = [0x1950A86A20F9469CFC6C, 1001, {"protocol_version": 1001, "little_endian": True}]
    return b"".join(
        [*(pickle.dumps(n, protocol) for n in notes), data, pickle.dumps(keys, protocol)]
    )


def as_legacy(value: Any, protocol: int = 2) -> bytes:
    data, storages = pickled(value, protocol, legacy=True)
    keys = sorted(storages)
    return legacy_start(data, keys, protocol) + b"".join(
        struct.pack("<q", typed(storages[key])[1]) + storages[key].elements.tobytes()
        for key in keys
    )
