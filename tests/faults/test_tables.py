"""A job on all fields of a table goes over its records a few times, not once for each."""

import io
import json
import zipfile

import h5py
import netCDF4
import numpy as np
import pytest

FIELDS = [(f"f{n:03}", ["<f4", ">i2", "u1", "<f8"][n % 4]) for n in range(120)]


def save_hdf5(**storage):
    def save(path, table):
        with h5py.File(path, "w") as file:
            file.create_dataset("t", data=table, **storage)

    return save


def save_netcdf3(path, table):
    """A variable at a time would take the library long."""
    with netCDF4.Dataset(
        path, "w", format="NETCDF3_64BIT_DATA", diskless=True, persist=True
    ) as file:
        file.set_fill_off()
        file.createDimension("row", None)
        for name in table.dtype.names:
            file.createVariable(name, table.dtype[name].newbyteorder("="), "row")
        for name in table.dtype.names:
            file[name][:] = table[name]


SAVERS = {
    "t.npy": np.save,
    "t.npz": lambda path, table: np.savez(path, t=table),
    "deflated.npz": lambda path, table: np.savez_compressed(path, t=table),
    "t.h5": save_hdf5(),
    "chunks.h5": save_hdf5(chunks=(1001,)),
    "t.cdf": save_netcdf3,
}


def random_table(fields):
    table = np.empty(20_011, fields)
    rng = np.random.default_rng(0)
    for name in table.dtype.names:
        table[name] = rng.integers(0, 200, table[name].shape)
    return table


@pytest.mark.parametrize("name", SAVERS)
def test_all_fields_are_read_in_a_few_rounds(nxa, name):
    table = random_table(FIELDS)
    SAVERS[name](nxa.folder / name, table)
    assert nxa.bytes_read("convert", name, "out.npz") < 8 * table.nbytes
    got = {
        key.removeprefix("t/"): values for key, values in np.load(nxa.folder / "out.npz").items()
    }
    np.testing.assert_equal(got, {field: table[field] for field, _ in FIELDS})


@pytest.mark.parametrize("spills", [True, False])
def test_members_of_several_numbers_among_gaps(nxa, monkeypatch, spills):
    pair = np.dtype([("a", "i2"), ("b", "f4", (2,))], align=True)
    table = random_table([(f"f{n}", "f4", (3,)) for n in range(30)])
    nested = np.zeros(len(table), [*table.dtype.descr, ("z", pair, (2,))])
    nested[list(table.dtype.names)] = table
    nested["z"]["b"] = table["f7"][:, :2, None]
    np.save(nxa.folder / "t.npy", nested)
    if not spills:
        monkeypatch.setenv("TMPDIR", "/nonexistent")
    means = {
        a["name"]: a["mean"] for a in json.loads(nxa.text("stats", "--json", "t.npy"))["arrays"]
    }
    expected = {name: table[name].mean(dtype="f8") for name in table.dtype.names}
    assert means == pytest.approx(expected | {"z/a": 0, "z/b": nested["z"]["b"].mean(dtype="f8")})


def test_tables_in_one_archive_share_no_kept_records(nxa):
    """Here a member's offset and its header's length add up to the same for both."""
    second = np.zeros(50, [(f"f{n}", "f4") for n in range(20)])
    second.view("f4")[:] = np.arange(1000)

    def header_bytes(table):
        np.save(file := io.BytesIO(), table)
        return file.tell() - table.nbytes

    first = np.zeros(1, [(f"column{n}", "f4") for n in range(120)])
    for length in range(1, 3000):
        np.savez_compressed(nxa.folder / "t.npz", **{"a" * length: first, "b": second})
        with zipfile.ZipFile(nxa.folder / "t.npz") as archive:
            gap = archive.infolist()[1].header_offset + header_bytes(second) - header_bytes(first)
        if gap >= 0:
            break
    assert gap == 0
    nxa("convert", "t.npz", "t.h5")
    with h5py.File(nxa.folder / "t.h5") as file:
        for name in second.dtype.names:
            np.testing.assert_equal(file["b"][name][...], second[name])
