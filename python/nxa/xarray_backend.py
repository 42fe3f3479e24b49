"""Lets xarray open nxa files, lazily: xarray.open_dataset("run.nxa")."""

import os
from collections import Counter
from collections.abc import Iterable
from typing import Any

import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from . import _nxa
from ._nxa import Lazy
from ._values import NO_LIMITS, Array, applied, attributes_of, computed, members_of, numpy_dtype

Source = tuple[str, bool]  # The input, and whether its stored numbers are wanted.


def members_in(source: Source) -> tuple[Lazy, dict[str, Lazy]]:
    group = _nxa.open(os.fsencode(source[0]), source[1], False, True, NO_LIMITS)
    return group, members_of(group)


class LazyArray(BackendArray):
    """Another process, such as a worker of Dask's, opens the file anew."""

    def __init__(self, source: Source, name: str, values: Lazy | None = None) -> None:
        self.source, self.name = source, name
        self.values = values or members_in(source)[1][name]
        self.shape = tuple(self.values.shape)
        self.dtype = numpy_dtype(self.values.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyArray, (self.source, self.name)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self.read)

    def read(self, key: tuple[int | slice, ...]) -> Array:
        subscripts = [
            ":".join(map(str, each.indices(extent))) if isinstance(each, slice) else str(int(each))
            for each, extent in zip(key, self.shape, strict=True)
        ]
        part = applied(f"x[{', '.join(subscripts) or '...'}]", self.values)
        return computed({"": part}, NO_LIMITS)[""]


def dimensions_of(values: Lazy, unnamed: dict[tuple[int, int], str]) -> list[str]:
    """Axes without a name share one with those of the same length, as in h5netcdf."""
    seen: Counter[int] = Counter()
    names = []
    for name, extent in zip(values.axes, values.shape, strict=True):
        if not name:
            seen[extent] += 1
        names.append(
            name or unnamed.setdefault((extent, seen[extent]), f"phony_dim_{len(unnamed)}")
        )
    return names


class NxaBackend(BackendEntrypoint):
    description = "Open nxa files"

    def guess_can_open(self, filename_or_obj: object) -> bool:
        is_path = isinstance(filename_or_obj, str | os.PathLike)
        return is_path and str(filename_or_obj).lower().endswith(".nxa")

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        mask_and_scale: bool = True,
        decode_times: Any = True,
        concat_characters: bool = True,
        decode_coords: Any = True,
        use_cftime: bool | None = None,
        decode_timedelta: Any = None,
        group: str | None = None,
    ) -> xr.Dataset:
        path = os.path.expanduser(filename_or_obj)
        path = path if "://" in path else os.path.abspath(path)
        source = (f"{path}:{group}" if group and group != "/" else path, not mask_and_scale)
        opened, members = members_in(source)
        unnamed: dict[tuple[int, int], str] = {}
        variables = {}
        for name, values in members.items():
            if "/" in name:
                continue
            dimensions = dimensions_of(values, unnamed)
            chunks = dict(zip(dimensions, values.chunks or [], strict=False))
            data = indexing.LazilyIndexedArray(LazyArray(source, name, values))
            variables[name or "data"] = xr.Variable(
                dimensions, data, attributes_of(values), {"preferred_chunks": chunks}
            )
        decoded, attributes, coordinates = xr.conventions.decode_cf_variables(
            variables,
            attributes_of(opened),
            mask_and_scale=False,  # nxa has done that, and knows scaled weights too.
            decode_times=decode_times,
            concat_characters=concat_characters,
            decode_coords=decode_coords,
            drop_variables=drop_variables,
            use_cftime=use_cftime,
            decode_timedelta=decode_timedelta,
        )
        dataset = xr.Dataset(decoded, attrs=attributes)
        return dataset.set_coords(coordinates.intersection(decoded))
