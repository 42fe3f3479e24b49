"""Fails each system call of a write in turn, through strace, which also sees the HDF5 library's."""

import collections
import errno
import itertools
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import h5py
import numpy as np
import pytest
import zarr
from writes import VALUES, WRITES, Write, contents, make

pytestmark = pytest.mark.usefixtures("without_tsan")

SYNCS = {"fsync", "fdatasync", "syncfs"}
RENAMES = {"rename", "renameat", "renameat2", "link", "linkat"}
REMOVALS = {"unlink", "unlinkat"}
READS = {"read", "pread64"}
CHANGES = {
    *SYNCS | RENAMES | REMOVALS,
    *["write", "pwrite64", "fallocate", "ftruncate", "copy_file_range"],
    *["mkdir", "mkdirat", "openat", "close"],
}
HIDDEN = re.compile(r"(^|/)\.[^/]*\.nxa-(partial|lock|old)(/|$)")

# LeakSanitizer cannot work under a tracer.
ENVIRONMENT = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}


@dataclass(frozen=True)
class Call:
    name: str
    number: int  # Among those of its name, from 1 on.
    text: str

    @property
    def is_probe(self):
        """UndefinedBehaviorSanitizer tests an address by writing from it into a pipe of its own."""
        return bool(re.match(r"write\((?![12]<)\d+<pipe:", self.text))

    @property
    def changes_a_file(self):
        if self.is_probe:
            return False
        if self.name == "openat":
            return "O_CREAT" in self.text or "O_TMPFILE" in self.text
        return self.name in CHANGES and ("-1 E" not in self.text or self.name not in REMOVALS)


class Trial:
    """One write: first undisturbed, which shows its calls and its result, then with a fault."""

    def __init__(self, nxa, write, on_nfs=False):
        self.nxa, self.write = nxa, write
        self.folder = write.prepare(nxa)
        self.before = contents(self.folder)
        self.numbers = itertools.count()
        # A real sync would wait for the whole disk.
        self.always = dict.fromkeys(SYNCS, "retval=0")
        if on_nfs:
            self.imitate_nfs()
        self.calls = self.trace(self.folder)
        self.after = contents(self.folder)
        assert self.after != self.before
        assert not any(HIDDEN.search(name) for name in self.after)

    def imitate_nfs(self):
        """It has neither files without a name nor renames with flags."""
        self.always["renameat2"] = "error=EINVAL"
        for call in self.trace(self.fresh()):
            if "access" in call.name and "/proc/self/fd" in call.text:
                self.always[call.name] = f"error=ENOENT:when={call.number}"

    def is_imitated(self, call):
        return "renameat2" in self.always and (call.name == "renameat2" or "O_TMPFILE" in call.text)

    def fresh(self):
        return make(self.nxa.folder / f"trial{next(self.numbers)}", self.before)

    def run(self, folder, injections, *flags):
        # One thread makes the same calls in every run.
        command = ["strace", "-qq", *flags, *(f"--inject={n}:{how}" for n, how in injections)]
        command += [self.nxa.binary, *self.write.command.split(), "--threads=1"]
        environment = {**ENVIRONMENT, "TMPDIR": str(folder)}
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=60)

    def trace(self, folder):
        log = self.nxa.folder / "calls"
        done = self.run(folder, self.always.items(), "-y", "-s0", "-o", log)
        assert done.returncode == 0, done.stderr
        counts = collections.Counter()
        calls = []
        for line in log.read_text().splitlines():
            name = line.partition("(")[0]
            counts[name] += 1
            calls.append(Call(name, counts[name], line))
        return calls

    def changes(self):
        """Of the calls that close a file, only those that can report a late write error."""
        duplicates = set()
        for call in self.calls:
            if call.name == "dup":
                duplicates.add(call.text.rpartition("= ")[2].partition("<")[0])
            elif call.name == "close":
                descriptor = re.match(r"close\((\d+)", call.text)[1]
                if descriptor in duplicates:
                    duplicates.remove(descriptor)
                    yield call
            elif call.changes_a_file and not self.is_imitated(call):
                yield call

    def with_fault(self, call, fault, lasting=False):
        """The run's outcome, and what it left."""
        folder = self.fresh()
        if call.name in SYNCS and "signal" in fault:
            fault += ":retval=0"
        injections = {**self.always, call.name: f"{fault}:when={call.number}{'+' * lasting}"}
        traced = "--trace=" + ",".join(injections)
        done = self.run(folder, injections.items(), traced, "-o", os.devnull)
        left = contents(folder)
        shutil.rmtree(folder)
        return done, left

    def is_as_before(self, left, may_have_tail=False):
        """An nxa file ignores what lies past its committed length."""
        name = self.write.output
        if may_have_tail and self.write.adds and name.endswith(".nxa"):
            left = {**left, name: left[name][: len(self.before[name])]}
        return left == self.before

    def can_stay_failed(self, call):
        if call.name == "write":
            return not any(other.is_probe for other in self.calls)
        return call.name not in ("openat", "close")

    def check_error(self, call, error, lasting=False):
        """Later calls can hide an error that comes only once."""
        done, left = self.with_fault(call, f"error={error}", lasting)
        where = (error, call.text, done.stderr)
        if done.returncode == 0:
            assert call.name not in SYNCS, where
            assert left == self.after, where
            return
        assert done.returncode == 2, where
        if not (lasting and call.name == "write"):
            assert done.stderr.startswith(b"nxa: error: "), where
            assert os.strerror(getattr(errno, error)).encode() in done.stderr, where
            assert re.search(rb"out|in\.|TMPDIR", done.stderr), where
        if lasting and b"nxa-old" in done.stderr:
            assert self.is_as_before(put_back(left)), where
        else:
            is_commit = re.match(r"pwrite64\(.*, 64, 0\)", call.text)
            assert left == self.after or self.is_as_before(left, is_commit), where

    def check_signal(self, call, ending):
        done, left = self.with_fault(call, f"signal={ending.name}")
        where = (ending, call.text, done.stderr)
        assert (done.returncode, done.stderr) == (-ending, b""), where
        killed = ending == signal.SIGKILL
        if killed:
            left = {name: held for name, held in put_back(left).items() if not HIDDEN.search(name)}
        assert left == self.after or self.is_as_before(left, killed), where

    def check_all(self):
        checks = []
        endings = itertools.cycle([signal.SIGINT, signal.SIGTERM])
        for call in self.changes():
            if call.name != "close":
                checks.append((self.check_signal, call, next(endings)))
                checks.append((self.check_signal, call, signal.SIGKILL))
            if call.name not in REMOVALS:
                checks.append((self.check_error, call, "ENOSPC", self.can_stay_failed(call)))
            if call.name in ("write", "pwrite64") and self.can_stay_failed(call):
                checks.append((self.check_error, call, "ENOSPC"))
            if call.name == "write":
                checks.append((self.check_error, call, "EDQUOT"))
            if call.name in SYNCS | RENAMES | {"write", "pwrite64"}:
                checks.append((self.check_error, call, "EIO"))
        assert checks
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda check: check[0](*check[1:]), checks))


def put_back(left):
    """What the manual asks of a user who finds an old store, and nothing in its place."""
    for name in left:
        if found := re.fullmatch(r"(.*/)?\.([^/]*)\.nxa-old", name):
            place = (found[1] or "") + found[2]
            if place not in left:
                return {other.replace(name, place): held for other, held in left.items()}
    return left


@pytest.fixture(autouse=True, scope="module")
def interruptible():
    """A shell starts its background jobs with SIGINT ignored, and nxa would respect that."""
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, former)


@pytest.mark.parametrize("write", WRITES, ids=str)
def test_a_fault_at_any_call_leaves_the_old_or_the_complete(nxa, write):
    trial = Trial(nxa, write)
    trial.check_all()
    if write.setup:
        names = [call.name for call in trial.calls if "= -1" not in call.text]
        commits = [i for i, name in enumerate(names) if name in RENAMES | {"pwrite64"}]
        is_synced = SYNCS & set(names[: commits[-1]])
        assert write.replaces_nothing or is_synced, "it replaces before it syncs"


ON_NFS = ["out.npy-new", "out.npy-replace", "out-shards-replace", "out.zarr-replace-array"]


@pytest.mark.parametrize("write", [write for write in WRITES if str(write) in ON_NFS], ids=str)
def test_so_it_does_where_the_file_system_can_do_less(nxa, write):
    trial = Trial(nxa, write, on_nfs=True)
    assert any("nxa-partial" in call.text for call in trial.calls)
    trial.check_all()


def test_so_it_does_in_a_spill(nxa):
    pipeline = "arange(2**17)|reshape(256,-1)|flip(0)|reshape(-1)|sort|cumsum(0)|max"
    write = Write("spill", "out.npy", f"run {pipeline} --memory 1M -o out.npy")
    trial = Trial(nxa, write)
    assert sum("O_TMPFILE" in call.text for call in trial.calls) > 1
    trial.check_all()


def test_consolidated_metadata_is_never_out_of_date(nxa):
    """It cannot change in one step with the array, so it is absent in between."""
    group = zarr.create_group(nxa.folder / "store.zarr")
    group.create_array("kept", data=np.arange(3))
    with pytest.warns(UserWarning, match="Consolidated"):
        zarr.consolidate_metadata(group.store)
    write = Write("add", "out.zarr", "run arange(3) -o out.zarr:new")
    trial = Trial(nxa, write)
    shutil.rmtree(trial.folder / "out.zarr")
    shutil.copytree(nxa.folder / "store.zarr", trial.folder / "out.zarr")
    trial.before = contents(trial.folder)
    trial.calls = trial.trace(trial.folder)
    trial.after = contents(trial.folder)
    for call in trial.changes():
        trial.check_signal(call, signal.SIGTERM)
        for fault in ("signal=KILL", "error=EIO"):
            done, left = trial.with_fault(call, fault)
            root = left.pop("out.zarr/zarr.json")
            has_array = "out.zarr/new/zarr.json" in left
            assert b'"kept"' not in root or (b'"new"' in root) == has_array, call.text
            assert done.returncode != 0 or root == trial.after["out.zarr/zarr.json"], call.text


@pytest.mark.parametrize("suffix", ["nxa", "npz", "h5", "safetensors", "zarr", "npy", "csv"])
def test_a_read_error_is_never_taken_for_missing_data(nxa, suffix):
    source = f"source.{suffix}"
    if suffix == "h5":
        with h5py.File(nxa.folder / source, "w", libver=("v108", "v110")) as file:
            dataset = file.create_dataset("one", data=VALUES, chunks=(15, 40))
            dataset.attrs.update({f"a{n}": n for n in range(9)}, scale_factor=2, unit="K")
    else:
        np.save(nxa.folder / "values.npy", VALUES)
        nxa("convert", "values.npy", source)
    trial = Trial(nxa, Write("read", "out.nxa", f"convert ../{source} out.nxa --unpack"))
    reads = [call for call in trial.calls if call.name in READS and source in call.text]
    assert reads
    for call in reads:
        done, left = trial.with_fault(call, "error=EIO")
        where = (call.text, done.stderr)
        if done.returncode == 0:  # It has read those bytes again.
            assert (left, done.stderr) == (trial.after, b""), where
        else:
            assert (done.returncode, left) == (2, {}), where
            assert source.encode() in done.stderr, where


def test_csv_that_ends_early_while_it_is_parsed_is_an_error(nxa):
    """It is parsed whole before any value comes out, so only strace can shrink it in time."""
    np.savetxt(nxa.folder / "source.csv", VALUES)
    trial = Trial(nxa, Write("read", "out.npy", "convert ../source.csv out.npy"))
    reads = [call for call in trial.calls if call.name in READS and "source.csv" in call.text]
    assert reads
    for call in reads:
        done, left = trial.with_fault(call, "retval=0")
        assert (done.returncode, left, b"source.csv" in done.stderr) == (2, {}, True), call.text
