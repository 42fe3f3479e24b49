"""The jobs that reduce NetCDF files of daily maps, beside CDO and xarray."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from jobs import Array, Job, Scripts

LATITUDES = np.linspace(90, -90, 361)
LONGITUDES = np.arange(720) / 2
SCALE, OFFSET, FILL = 0.002, 280.0, -32767
NO_VALUE = -1.0  # Stands for NaN when results are compared.


def temperatures(noise: Array, days: int) -> Array:
    """Smooth in space and over the year, with some weather, as float32."""
    climate = 300 - 45 * np.sin(np.radians(LATITUDES))[:, None] ** 2 + np.cos(LONGITUDES / 20)
    field = np.resize(noise, (days, *climate.shape))
    field += climate.astype(np.float32)
    field += 8 * np.sin(np.arange(days, dtype=np.float32) / 58)[:, None, None]
    return field


def write_maps(path: Path, stored: Array, attributes: dict[str, float], **storage: Any) -> None:
    axes = {
        "time": (np.arange(len(stored)), "days since 2001-01-01"),
        "lat": (LATITUDES, "degrees_north"),
        "lon": (LONGITUDES, "degrees_east"),
    }
    with netCDF4.Dataset(path, "w") as file:
        for name, (labels, units) in axes.items():
            file.createDimension(name, None if name == "time" else len(labels))
            file.createVariable(name, "f8", name).units = units
            file[name][:] = labels
        chunks = (1, *stored.shape[1:])
        maps = file.createVariable("t", stored.dtype, tuple(axes), chunksizes=chunks, **storage)
        maps.setncatts({"units": "K", **attributes})
        maps.set_auto_maskandscale(False)
        maps[:] = stored


def days_in(size: int, itemsize: int) -> int:
    return max(size // (itemsize * LATITUDES.size * LONGITUDES.size), 2)


def make_packed(folder: Path, noise: Array) -> Array:
    """Gives the stored numbers. A third of each map is land, which has no values."""
    field = temperatures(noise, days_in(noise.nbytes, 2))
    field -= OFFSET
    field /= SCALE
    stored = field.astype(np.int16)
    stored[:, np.sin(LATITUDES / 15)[:, None] * np.cos(LONGITUDES / 25) > 0.2] = FILL
    write_maps(
        folder / "in.nc", stored, {"scale_factor": SCALE, "add_offset": OFFSET}, fill_value=FILL
    )
    return stored


def make_gzip(folder: Path, noise: Array) -> Array:
    field = temperatures(noise, days_in(noise.nbytes, 4))
    write_maps(folder / "in.nc", field, {}, zlib=True, complevel=4, shuffle=True)
    return field


def load_netcdf(path: Path) -> Array:
    with netCDF4.Dataset(path) as file:
        return np.asarray(np.ma.masked_invalid(file["t"][:]).filled(NO_VALUE), dtype=np.float64)


def time_mean(stored: Array) -> Array:
    return np.where(stored[0] == FILL, NO_VALUE, stored.mean(0) * SCALE + OFFSET)


def area_mean(stored: Array) -> Array:
    weights = np.cos(np.radians(LATITUDES))[:, None] * (stored[0] != FILL)
    return np.array([np.average(day, weights=weights) * SCALE + OFFSET for day in stored])


def monthly_means(field: Array) -> Array:
    months = (np.datetime64("2001-01-01") + np.arange(len(field))).astype("M8[M]")
    return np.stack([field[months == month].mean(0, dtype="f8") for month in np.unique(months)])


def dask_scripts(expression: str) -> Scripts:
    return {
        f"{days} days": f"""
import dask, numpy as np, xarray as xr
t = xr.open_dataset('in.nc', chunks={{'time': {days}}}).t
{expression}.to_netcdf('out.nc')
"""
        for days in (8, 31, 128)
    }


def climate_job(
    title: str,
    pipeline: str,
    operator: str,
    expression: str,
    prepare: Callable[[Path, Array], Array],
    expected: Callable[[Array], Array],
) -> Job:
    return Job(
        pipeline,
        title=title,
        source="in.nc",
        output="out.nc",
        flags=("--compress", "none"),  # As its peers write.
        prepare=prepare,
        load=load_netcdf,
        expected=expected,
        rtol=1e-6,
        peers={"xarray": dask_scripts(expression)},
        programs=(("cdo", "-s", operator, "in.nc", "out.nc"),),
        floor=("cat", "in.nc"),
    )


CLIMATE_JOBS = [
    climate_job(
        "NetCDF: time mean, packed",
        "mean(time)",
        "timmean",
        "t.mean('time')",
        make_packed,
        time_mean,
    ),
    climate_job(
        "NetCDF: monthly means, gzip",
        "mean(time, every=month)",
        "monmean",
        "t.resample(time='MS').mean()",
        make_gzip,
        monthly_means,
    ),
    climate_job(
        "NetCDF: area mean, packed",
        "mean(lat, lon, weights=cos(radians(.lat)))",
        "fldmean",
        "t.weighted(np.cos(np.radians(t.lat))).mean(['lat', 'lon']).rename('t')",
        make_packed,
        area_mean,
    ),
]
