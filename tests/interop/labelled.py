"""Files with packing and coordinates, as netCDF4 writes them and xarray reads them."""

import netCDF4
import numpy as np
import xarray as xr

FORMATS = ["nc", "h5", "zarr", "nxa"]


def write_variable(path, stored, fill=None, chunked=True, **attributes):
    """The variable `t`, with just these stored numbers."""
    with netCDF4.Dataset(path, "w") as file:
        axes = [file.createDimension(f"d{k}", n) for k, n in enumerate(stored.shape)]
        variable = file.createVariable("t", stored.dtype, axes, fill_value=fill, zlib=chunked)
        variable.setncatts(attributes)
        variable.set_auto_maskandscale(False)
        variable[:] = stored


def read_variable(path, dtype="f8", name="t"):
    with netCDF4.Dataset(path) as file:
        return np.ma.asarray(file[name][:]).astype(dtype).filled(np.nan)


def write_climate(
    path, *, since="2020-01-01", unit="days", calendar="noleap", scale=0.01, north=60
):
    """Six days of a packed `tas` with a land mask, and of a plain `wind`, as CMIP lays them out."""
    random = np.random.default_rng(7)
    per_day = {"days": 1, "hours": 24}[unit]
    with netCDF4.Dataset(path, "w") as file:
        for name, length in {"time": None, "lat": 4, "lon": 5, "bnds": 2}.items():
            file.createDimension(name, length)

        def add(name, dtype, axes, values, fill=None, **attributes):
            variable = file.createVariable(name, dtype, axes.split(), fill_value=fill)
            variable.setncatts(attributes)
            variable[...] = values

        days = np.arange(6) * per_day
        units = f"{unit} since {since}"
        add(
            "time",
            "f8",
            "time",
            days + per_day / 2,
            units=units,
            calendar=calendar,
            bounds="time_bnds",
            axis="T",
        )
        add("time_bnds", "f8", "time bnds", np.stack([days, days + per_day], 1))
        add("lat", "f4", "lat", np.linspace(north, 0, 4), units="degrees_north")
        add("lon", "f4", "lon", np.arange(5) * 72, units="degrees_east")
        add("height", "f8", "", 2, units="m", standard_name="height", axis="Z")
        add("crs", "i4", "", 0, grid_mapping_name="latitude_longitude")
        kelvin = np.ma.array(random.integers(-80, 80, (6, 4, 5)) / 4 + 280, mask=False)
        kelvin[:, 1, 2] = kelvin[3, 0, 0] = np.ma.masked
        add(
            "tas",
            "i2",
            "time lat lon",
            kelvin,
            -32767,
            scale_factor=scale,
            add_offset=280.0,
            units="K",
            standard_name="air_temperature",
            coordinates="height",
            grid_mapping="crs",
            source="model",
        )
        add("wind", "f4", "time lat lon", random.normal(size=(6, 4, 5)), units="m s-1")


def opened(nxa, name):
    """As xarray sees it. An nxa file is seen through NetCDF."""
    if name.endswith(".nxa"):
        nxa("convert", name, name + ".nc", "-O", "--strict")
        name += ".nc"
    how = (
        {"engine": "zarr", "consolidated": False}
        if name.endswith(".zarr")
        else {"engine": "netcdf4"}
    )
    with xr.open_dataset(nxa.folder / name, decode_coords="all", **how) as dataset:
        return dataset.load()
