"""What the tests of the nxa command share. $NXA names the binary, by default build/app/nxa."""

import io
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import hdf5plugin  # noqa: F401  Its filters must be there before netCDF4 brings its own.
import numpy as np
import pytest
from launchers import Cluster

ROOT = Path(__file__).resolve().parent.parent
os.environ["LSAN_OPTIONS"] = f"suppressions='{ROOT}/tests/leaks.supp':print_suppressions=0"
os.environ["ASAN_OPTIONS"] = f"suppressions='{ROOT}/tests/overreads.supp'"
os.environ["TSAN_OPTIONS"] = f"suppressions='{ROOT}/tests/races.supp'"


class Nxa:
    """Runs the binary in one folder."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = binary
        self.folder = folder

    def __call__(
        self, *arguments: object, status: int | None = 0, stdin: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        """Requires the exit status if one is given, and with status 2 an error message."""
        words = [str(argument) for argument in arguments]
        done = subprocess.run(
            [self.binary, *words], cwd=self.folder, input=stdin, capture_output=True, timeout=120
        )
        said = done.stderr.decode(errors="replace")
        assert status in (None, done.returncode), f"nxa {shlex.join(words)}\n{said}"
        assert done.returncode != 2 or "nxa: error: " in said
        return done

    def text(self, *arguments: object, stdin: bytes = b"") -> str:
        """The standard output of a run that succeeds."""
        return self(*arguments, stdin=stdin).stdout.decode()

    def error(self, *arguments: object, stdin: bytes = b"") -> str:
        """The standard error of a run that fails."""
        return self(*arguments, status=2, stdin=stdin).stderr.decode()

    def info(self, source: object):
        """What `info --json` reports."""
        return json.loads(self.text("info", "--json", source))

    def bytes_read(self, *arguments: object) -> int:
        """Of its inputs, by a run that succeeds."""
        trace = ["strace", "-f", "-qq", "-e", "trace=pread64", "-o", "reads", self.binary]
        quiet = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}  # That cannot work under a tracer.
        command = [*trace, *map(str, arguments)]
        subprocess.run(command, cwd=self.folder, env=quiet, check=True, capture_output=True)
        return sum(map(int, re.findall(r"= (\d+)$", (self.folder / "reads").read_text(), re.M)))

    def array(self, source: object, *flags: object, pipeline: str = "x"):
        """The pipeline's result as a NumPy array."""
        return np.load(io.BytesIO(self("run", pipeline, source, *flags, "--to", "npy").stdout))

    def run_examples(self, page: str, section: str) -> None:
        """The commands that open a section of the manual, and need files that nxa cannot make."""
        text = (ROOT / "man" / page).read_text("utf-8").split(f"\n# {section}\n")[1]
        for command in text.split("```\n")[1].splitlines():
            self(*shlex.split(command, comments=True)[1:])


@pytest.fixture(scope="session")
def binary() -> Path:
    path = Path(os.environ.get("NXA", ROOT / "build/app/nxa")).resolve()
    if not os.access(path, os.X_OK):
        pytest.exit(f"there is no {path}: run ./build.sh, or set NXA")
    return path


@pytest.fixture
def nxa(binary: Path, tmp_path: Path) -> Nxa:
    """nxa("run", "x", "a.npy", "-o", "b.npy") runs in the test's tmp_path."""
    return Nxa(binary, tmp_path)


@pytest.fixture(scope="session")
def unsanitized(binary: Path) -> None:
    """For tests of memory, descriptors and crashes, which a sanitizer uses or takes over."""
    if re.search(rb"__[at]san_init", binary.read_bytes()):
        pytest.skip("the binary has a sanitizer")


@pytest.fixture(scope="session")
def without_tsan(binary: Path) -> None:
    """ThreadSanitizer writes a file before the program starts, and delays signals during flock."""
    if b"__tsan_init" in binary.read_bytes():
        pytest.skip("the binary has ThreadSanitizer")


@pytest.fixture
def cluster(nxa: Nxa, unsanitized: None) -> Cluster:
    """cluster(3, "run", ...) runs on three ranks. The sanitizers would find MPI's own faults."""
    return Cluster(nxa)
