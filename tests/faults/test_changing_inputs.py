"""An input that changes during a run gives its old values, or an error that names the file."""

import gzip
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import nxa_reader
import pytest
import safetensors.numpy
import zarr

pytestmark = pytest.mark.usefixtures("unsanitized")  # LeakSanitizer does not work under strace.

OLD = np.arange(1 << 19)
NEW = OLD + 7
PARTS = 40  # More than stay open, of joined inputs and of virtual sources.


@pytest.fixture(autouse=True)
def in_folder(nxa, monkeypatch):
    monkeypatch.chdir(nxa.folder)


def await_next_file_time():
    """Files are stamped by a clock that moves in ticks."""
    now = time.time_ns()
    probe = Path("clock")
    probe.touch()
    while probe.stat().st_ctime_ns <= now:
        probe.touch()


def remove_outputs():
    for output in Path().glob("out.*"):
        output.unlink()


def interrupted(nxa, command, reading, change, stdin=os.devnull):
    """Stops nxa halfway through its reads of the file `reading`, and makes the change meanwhile."""
    words = [nxa.binary, *command.split(), "--memory=1M", "--threads=1"]
    tracer = ["strace", "-f", "-qq", "-e", "trace=read,pread64", "-P", Path(reading).resolve()]
    remove_outputs()
    with open(stdin) as given:
        subprocess.run([*tracer, "-o", "trace", *words], stdin=given, check=True, timeout=60)
    calls = [line.split()[1].split("(")[0] for line in Path("trace").read_text().splitlines()]
    call = calls[len(calls) // 2]
    stop = f"inject={call}:signal=SIGSTOP:when={calls[: len(calls) // 2 + 1].count(call)}"
    remove_outputs()

    from_tracer, to_test = os.pipe()
    traced = [*tracer, "-e", stop, "-o", f"/dev/fd/{to_test}", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pass_fds": [to_test]}
    with (
        open(stdin) as given,
        open(from_tracer) as trace,
        subprocess.Popen(traced, stdin=given, text=True, **pipes) as run,
    ):
        os.close(to_test)
        stopped = next(int(line.split()[0]) for line in trace if "stopped by SIGSTOP" in line)
        try:
            await_next_file_time()
            change()
        finally:
            os.kill(stopped, signal.SIGCONT)
        trace.read()
        return subprocess.CompletedProcess(words, run.wait(60), *run.communicate())


def assert_refused(done, file):
    assert (done.returncode, file in done.stderr) == (2, True), done
    assert "ok" not in done.stdout.split() and "equal" not in done.stdout
    assert not list(Path().glob("out.*"))


def assert_old(done, expected=OLD):
    assert (done.returncode, done.stderr) == (0, "")
    assert np.array_equal(np.load("out.npy"), expected)


def shell(line):
    return lambda: subprocess.run(line, shell=True, check=True)


def save_hdf5(path, values, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("a", data=values, **options)


def save_nxa(nxa, output, values, *flags):
    np.save("values.npy", values)
    nxa("run", "x", "values.npy", "-o", output, "--compress=none", *flags)


def save_netcdf3(path, values):
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_DATA") as file:
        file.createDimension("n", values.size)
        file.createVariable("a", "i8", ("n",))[:] = values.ravel()


def save_zipped_zarr(path, values):
    with zarr.storage.ZipStore(path, mode="w") as store:
        zarr.create_array(store, data=values, chunks=(9000,), compressors=None)


def save_gzipped(path, values):
    np.save("values.npy", values)
    Path(path).write_bytes(gzip.compress(Path("values.npy").read_bytes(), compresslevel=0))


SAVERS = {
    "nc": lambda nxa, path, values: save_netcdf3(path, values),
    "zip": lambda nxa, path, values: save_zipped_zarr(path, values),
    "npy.gz": lambda nxa, path, values: save_gzipped(path, values),
    "npy": lambda nxa, path, values: np.save(path, values),
    "npz": lambda nxa, path, values: np.savez(path, a=values),
    "raw": lambda nxa, path, values: values.tofile(path),
    "csv": lambda nxa, path, values: np.savetxt(path, values.reshape(-1, 64), "%07d", ","),
    "h5": lambda nxa, path, values: save_hdf5(path, values),
    "chunks.h5": lambda nxa, path, values: save_hdf5(path, values, chunks=(9000,)),
    "safetensors": lambda nxa, path, values: safetensors.numpy.save_file({"a": values}, path),
    "nxa": lambda nxa, path, values: save_nxa(nxa, f"{path}:a", values),
    "chunks.nxa": lambda nxa, path, values: save_nxa(nxa, f"{path}:a", values, "--chunks=9000"),
}


def twins(nxa, suffix):
    """Two files that differ in nothing but their values."""
    old, new = f"a.{suffix}", f"new.{suffix}"
    for path, values in ((old, OLD), (new, NEW)):
        SAVERS[suffix](nxa, path, values)
        os.utime(path, (1e9, 1e9))
        os.chmod(path, 0o644)
    assert os.path.getsize(old) == os.path.getsize(new)
    return old, new


def copying(file):
    return f"run flatten {file} -o out.npy" + (" --dtype=int64" if file.endswith("raw") else "")


@pytest.mark.parametrize("copy", ["cp", "cp -p"])
@pytest.mark.parametrize("suffix", SAVERS)
def test_a_file_that_is_overwritten_is_an_error(nxa, suffix, copy):
    old, new = twins(nxa, suffix)
    assert_refused(interrupted(nxa, copying(old), old, shell(f"{copy} {new} {old}")), old)


@pytest.mark.parametrize("suffix", ["npy", "h5"])
@pytest.mark.parametrize(
    "command",
    [
        "convert {} out.h5",
        "convert {} out.nxa -e x+1",
        "show {} -e sum",
        "stats {}",
        "diff {} same.npy",
        "diff same.npy {}",
        "plot {} -o out.png",
        "verify {}",
        "run x+y same.npy -w y={} -o out.npy",
        "convert same.npy out.npy -e x+y -w y={}",
        "stats same.npy -e x+y -w y={}",
        "run x --cat same.npy {} -o out.npy",
    ],
)
def test_every_command_notices(nxa, command, suffix):
    old, new = twins(nxa, suffix)
    np.save("same.npy", OLD)
    assert_refused(interrupted(nxa, command.format(old), old, shell(f"cp {new} {old}")), old)


@pytest.mark.parametrize("suffix", ["npy", "h5", "nxa"])
@pytest.mark.parametrize(
    "change", ["mv {new} {old}", "rm {old}", "mv {old} moved", "chmod 600 {old}", "ln {old} link"]
)
def test_an_open_file_may_lose_its_name_or_change_its_rights(nxa, suffix, change):
    old, new = twins(nxa, suffix)
    assert_old(interrupted(nxa, copying(old), old, shell(change.format(old=old, new=new))))


def test_standard_input_may_be_such_a_file(nxa):
    old, new = twins(nxa, "npy")
    assert_old(interrupted(nxa, copying("-"), old, shell(f"mv {old} moved"), stdin=old))
    done = interrupted(nxa, copying("-"), "moved", shell(f"cp -p {new} moved"), stdin="moved")
    assert_refused(done, "standard input")


def test_a_few_joined_inputs_stay_open(nxa):
    old, new = twins(nxa, "npy")
    np.save("first.npy", OLD)
    command = f"run x --stack first.npy {old} -o out.npy"
    assert_old(interrupted(nxa, command, "first.npy", shell(f"mv {new} {old}")), [OLD, OLD])


@pytest.mark.parametrize("how", ["mv", "cp -p"])
@pytest.mark.parametrize("flag", ["--cat", "--stack"])
def test_one_of_many_joined_inputs_is_checked_when_it_is_opened_again(nxa, flag, how):
    old, new = twins(nxa, "npy")
    np.save("first.npy", OLD)
    command = f"run sum {flag} first.npy {f'{old} ' * PARTS}"
    assert_refused(interrupted(nxa, command, "first.npy", shell(f"{how} {new} {old}")), old)


def save_checkpoint(folder, values):
    os.mkdir(folder)
    for name in "ab":
        safetensors.numpy.save_file({name: values}, f"{folder}/{name}.safetensors")
    index = {"weight_map": {name: f"{name}.safetensors" for name in "ab"}}
    Path(folder, "model.safetensors.index.json").write_text(json.dumps(index))


@pytest.mark.parametrize(
    ("reading", "change", "culprit"),
    [
        ("a", "mv model gone && mv new model", "b.safetensors"),
        ("a", "mv new/b.safetensors model", "b.safetensors"),
        ("a", "cp new/a.safetensors model", "a.safetensors"),
        ("b", "cp new/a.safetensors model", "a.safetensors"),
        ("b", "cp new/*.json model", "index.json"),
    ],
)
def test_a_checkpoint_is_all_its_files(nxa, reading, change, culprit):
    save_checkpoint("model", OLD)
    save_checkpoint("new", NEW.astype("f4"))
    done = interrupted(nxa, "convert model out.npz", f"model/{reading}.safetensors", shell(change))
    assert_refused(done, culprit)


def test_one_tensor_outlasts_its_checkpoint(nxa):
    save_checkpoint("model", OLD)
    assert_old(interrupted(nxa, copying("model:a"), "model/a.safetensors", shell("rm -r model")))


def save_virtual(count):
    parts = np.array_split(OLD, count)
    layout = h5py.VirtualLayout(OLD.shape, OLD.dtype)
    for number, part in enumerate(parts):
        save_hdf5(f"{number}.h5", part)
        layout[part[0] : part[-1] + 1] = h5py.VirtualSource(f"{number}.h5", "a", part.shape)
    save_hdf5("new.h5", parts[-1] + 7)
    with h5py.File("a.h5", "w", libver=("earliest", "v110")) as file:
        file.create_virtual_dataset("a", layout)


@pytest.mark.parametrize("how", ["cp new.h5", "mv new.h5", "rm"])
@pytest.mark.parametrize("count", [2, PARTS])
def test_a_virtual_source_is_part_of_its_input(nxa, count, how):
    save_virtual(count)
    last = f"{count - 1}.h5"
    # Both are open before the first value is read.
    np.save("first.npy", OLD)
    command = "run cat(y,x) a.h5 -w y=first.npy -o out.npy"
    assert_refused(interrupted(nxa, command, "first.npy", shell(f"{how} {last}")), last)


def test_so_is_one_that_was_missing(nxa):
    save_virtual(2)
    os.remove("1.h5")
    # Only a dataset over numbered sources may lack one: it ends there.
    part = (len(OLD) // 2,)
    space = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
    space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), part, part)
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_virtual(space, b"%b.h5", b"a", h5py.h5s.create_simple(part))
    with h5py.File("a.h5", "w", libver=("earliest", "v110")) as file:
        h5py.h5d.create(file.id, b"a", h5py.h5t.py_create(OLD.dtype), space, dcpl=properties)
    np.save("first.npy", OLD)
    command = "run cat(y,x) a.h5 -w y=first.npy -o out.npy -q"
    assert_refused(interrupted(nxa, command, "first.npy", shell("mv new.h5 1.h5")), "1.h5")


@pytest.mark.parametrize(
    "command", ["run x a.h5:a -o out.npy", "convert a.h5 out.h5 -e x+1", "stats a.h5"]
)
@pytest.mark.parametrize("suffix", ["raw", "chunks.h5"])
def test_so_are_external_storage_and_links(nxa, suffix, command):
    old, new = twins(nxa, suffix)
    with h5py.File("a.h5", "w") as file:
        if suffix == "raw":
            file.create_dataset("a", OLD.shape, OLD.dtype, external=old)
        else:
            file["a"] = h5py.ExternalLink(old, "a")
    assert_refused(interrupted(nxa, command, old, shell(f"cp -p {new} {old}")), old)


def save_stores():
    for path, values in (("a.zarr", OLD), ("new.zarr", NEW)):
        group = zarr.open_group(path, mode="w")
        for name in "ab":
            shape = {"shape": (8, 1 << 16), "chunks": (1, 1 << 15), "dtype": OLD.dtype}
            group.create_array(name, **shape, compressors=None)[:] = values.reshape(8, -1)


@pytest.mark.parametrize(
    ("change", "culprit"),
    [
        ("cp new.zarr/a/c/7/1 a.zarr/a/c/7/1", "a.zarr/a/c/7/1"),
        ("cp -p new.zarr/a/c/7/1 a.zarr/a/c/7/1", "a.zarr/a/c/7/1"),
        ("mv new.zarr/a/c/7/1 a.zarr/a/c/7/1", "a.zarr/a/c/7"),
        ("rm a.zarr/a/c/7/1", "a.zarr/a/c/7"),
        ("rm -r a.zarr/a/c/7", "a.zarr/a/c"),
        ("mv a.zarr/a/c/7 gone && mv new.zarr/a/c/7 a.zarr/a/c", "a.zarr/a/c"),
        ("cp new.zarr/a/zarr.json a.zarr/a", "a.zarr/a/zarr.json"),
    ],
)
def test_a_zarr_array_is_its_metadata_and_its_chunks(nxa, change, culprit):
    save_stores()
    assert_refused(interrupted(nxa, copying("a.zarr:a"), "a.zarr/a/c/1/0", shell(change)), culprit)


@pytest.mark.parametrize(
    "change", ["cp new.zarr/b/c/0/0 a.zarr/b/c/0", "mv a.zarr/b gone && mv new.zarr/b a.zarr"]
)
def test_a_later_zarr_array_counts_from_the_start_of_the_run(nxa, change):
    save_stores()
    done = interrupted(nxa, "convert a.zarr out.npz", "a.zarr/a/c/1/0", shell(change))
    assert_refused(done, "a.zarr/b")


@pytest.mark.parametrize(
    "change", ["chmod -R go-r a.zarr", "cp -al a.zarr links", "{} run 1 -o a.zarr:c"]
)
def test_a_store_may_change_around_an_array(nxa, change):
    save_stores()
    change = shell(change.format(nxa.binary))
    assert_old(interrupted(nxa, copying("a.zarr:a"), "a.zarr/a/c/1/0", change))


@pytest.mark.parametrize("suffix", ["nxa", "chunks.nxa"])
@pytest.mark.parametrize(
    ("addition", "status"),
    [
        ("1 -o {}:b", 0),
        ("1 -o {}:a -O", 0),
        ("cast(arange(999999)//9,i16,overflow=error) -o {}:b", 2),
    ],
)
def test_another_run_may_add_to_an_nxa_file(nxa, suffix, addition, status):
    old, _ = twins(nxa, suffix)
    flags = ["--compress=none", "--memory=1M"]

    def add():
        nxa("run", *addition.format(old).split(), *flags, status=status)
        assert os.path.getmtime(old) > 1e9

    assert_old(interrupted(nxa, copying(f"{old}:a"), old, add))


@pytest.mark.parametrize("suffix", ["nxa", "chunks.nxa"])
def test_a_longer_nxa_file_does_not_pass_for_an_addition(nxa, suffix):
    old, new = twins(nxa, suffix)
    nxa("run", "1", "-o", f"{new}:b")
    assert_refused(interrupted(nxa, copying(f"{old}:a"), old, shell(f"cp {new} {old}")), old)


def test_an_nxa_index_holds_the_digest_that_its_specification_gives(nxa):
    nxa("run", "arange(9)", "-o", "a.nxa:a", "--chunks=4")
    nxa("run", "arange(9)", "-o", "a.nxa:b", "--compress=none")
    content = Path("a.nxa").read_bytes()
    offset, digest, stored, expected = 64, 0, [], []
    while offset < len(content):
        record = nxa_reader.record_at(content, offset)
        if record.tag == "INDX":
            stored += nxa_reader.fields_of(record.body, "ARRY")["hash"]
            expected.append(digest.to_bytes(8, "little"))
        elif record.tag != "TAIL":
            digest = nxa_reader.checksum(content[offset : offset + 56], digest)
        offset = record.end
    assert (len(stored), stored) == (2, expected)


@pytest.mark.parametrize(
    ("suffix", "copies"), [("h5", 2), ("chunks.h5", 2), ("chunks.h5", PARTS), ("nxa", PARTS)]
)
def test_a_run_may_add_to_its_own_input_in_place(nxa, suffix, copies):
    old, _ = twins(nxa, suffix)
    inputs = ["--stack", *[f"{old}:a"] * copies, "-w", f"y={old}:a"]
    flags = ["--in-place"] if suffix.endswith("h5") else []
    nxa("run", "x + y | max(0)", *inputs, "-o", f"{old}:b", *flags, "--memory=1M")
    assert np.array_equal(nxa.array(f"{old}:b"), 2 * OLD)
