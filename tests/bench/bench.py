"""Times nxa beside its peers, and beside the floor: a program that only moves the input's bytes.

Each time is that of a whole process with its input in the page cache, and the median of several
interleaved runs. Of each peer's scripts the fastest is reported. Every array is checked.
"""

import argparse
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from climate_jobs import CLIMATE_JOBS
from format_jobs import FORMAT_JOBS
from hdf5_jobs import HDF5_JOBS
from image_jobs import IMAGE_JOBS
from jobs import JOBS, Array, Job
from join_jobs import JOIN_JOBS
from model_jobs import MODEL_JOBS
from native_jobs import NATIVE_JOBS
from neighbour_jobs import NEIGHBOUR_JOBS
from order_jobs import ORDER_JOBS
from remote_jobs import REMOTE_JOBS
from report_jobs import REPORT_JOBS
from zarr_jobs import ZARR_JOBS

ALL_JOBS = [*JOBS, *HDF5_JOBS, *FORMAT_JOBS, *NATIVE_JOBS, *REPORT_JOBS, *CLIMATE_JOBS, *JOIN_JOBS]
ALL_JOBS += [*ZARR_JOBS, *MODEL_JOBS, *IMAGE_JOBS, *ORDER_JOBS, *REMOTE_JOBS]
MIB = 1 << 20
ZEROS = bytes(MIB)
PEER_RTOL = 2e-3  # Peers may add in float32, and be one float16 step off.


def warm_memory(folder: Path) -> None:
    """Writes and removes a file twice the input's size, so that the next run reuses its pages.

    A virtual machine hands its free pages back to the host, and they are then many times slower to
    touch. Which run met such pages would be a matter of chance.
    """
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(2 * (folder / "in.npy").stat().st_size // MIB):
            file.write(ZEROS)


@dataclass
class Contender:
    name: str
    command: list[str]
    rtol: float | None  # None if it gives no result to check.
    moves_data: bool = True
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    remark: str = ""

    def run(self, job: Job, folder: Path, expected: Array) -> None:
        for old in folder.glob("out.*"):
            shutil.rmtree(old) if old.is_dir() else old.unlink()
        if self.moves_data and not job.report:
            warm_memory(folder)
        # A direct child would report this process's peak, which it inherits, as its own. Only the
        # first run has the go-between, whose own start would swamp the shortest jobs.
        meter = [] if self.peak_bytes else ["time", "--format=%M", "--output=peak"]
        prints_result = job.report and self.rtol is not None
        with open(folder / job.output if prints_result else os.devnull, "wb") as printed:
            start = time.perf_counter()
            subprocess.run([*meter, *self.command], cwd=folder, stdout=printed, check=True)
            self.seconds.append(time.perf_counter() - start)
        self.remark = job.remark(folder)
        if meter:
            self.peak_bytes = int((folder / "peak").read_text()) * 1024
        if self.rtol is not None and not matches(
            job.load(folder / job.output), expected, self.rtol
        ):
            sys.exit(f"{self.name} gave a wrong result")

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def matches(got: Array, expected: Array, rtol: float) -> bool:
    if (got.shape, got.itemsize) != (expected.shape, expected.itemsize):
        return False
    bits = f"u{min(got.itemsize, 8)}"
    return got.flags.c_contiguous and (
        np.array_equal(got.view(bits), expected.view(bits))
        or (rtol > 0 and np.allclose(got.view(expected.dtype), expected, rtol=rtol, atol=0))
    )


def make_input(path: Path, size: int) -> Array:
    """Odd extents, since powers of two would suit some programs and trip others."""
    count = size // 4
    rows = round(math.sqrt(count) * 1.04) | 1
    x = np.random.default_rng(0).random((rows, count // rows | 1), dtype=np.float32)
    np.save(path, x)
    return x


def fastest(
    candidates: list[Contender], job: Job, folder: Path, expected: Array, trials: int
) -> Contender:
    if len(candidates) == 1:
        return candidates[0]
    for _ in range(trials):
        for candidate in candidates:
            candidate.run(job, folder, expected)
    best = min(candidates, key=lambda candidate: min(candidate.seconds))
    best.seconds.clear()
    return best


def entrants(job: Job, skipped: list[str]) -> list[list[Contender]]:
    """The candidates for each row of the job's report, with nxa first."""
    binary = str(Path(os.environ["NXA"]).resolve())
    nxa = [binary, *job.arguments]
    if job.piped:
        nxa = ["sh", "-c", '"$0" run x in.npy -o - | "$0" "$@"', *nxa]
    peers = [
        [
            Contender(f"{peer} ({variant})", [sys.executable, "-c", script], PEER_RTOL)
            for variant, script in scripts.items()
        ]
        for peer, scripts in job.peers.items()
        if peer.split()[0].lower() not in skipped
    ]
    floor_name = "cat | cat" if job.piped else job.floor[0]
    floor = Contender(f"floor ({floor_name})", list(job.floor), None)
    peers += [[Contender(program[0], list(program), None)] for program in job.programs]
    checked = not job.report or job.output.endswith(".json")
    return [[Contender("nxa", nxa, job.rtol if checked else None)], *peers, [floor]]


def start_up(contender: Contender) -> Contender | None:
    """What a Python script takes before it starts on its job."""
    if contender.command[0] != sys.executable:
        return None
    imports = re.findall(r"^(?:import|from) .*", contender.command[-1], re.MULTILINE)
    command = [sys.executable, "-c", "\n".join(imports)]
    return Contender("  of which start-up", command, None, moves_data=False)


def report(job: Job, contenders: list[Contender]) -> None:
    print(f"\n{job.name:<34}{'median':>9}{'range':>17}{'time/nxa':>10}{'memory':>11}")
    for contender in contenders:
        spread = f"{min(contender.seconds):.3f} to {max(contender.seconds):.3f}"
        ratio = contender.median / contenders[0].median
        remark = "" if contender.rtol is None else contender.remark
        print(
            f"  {contender.name:<32}{contender.median:>7.4f} s{spread:>17}{ratio:>10.2f}"
            f"{contender.peak_bytes / MIB:>7.0f} MiB  {remark}".rstrip(),
            flush=True,
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/run.sh", description=__doc__)
    parser.add_argument("--size", type=int, default=512, help="of the input in MiB (512)")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of each program (5)")
    parser.add_argument("--trials", type=int, default=2, help="runs that pick a peer's script (2)")
    parser.add_argument(
        "--neighbours",
        dest="jobs",
        action="store_const",
        const=NEIGHBOUR_JOBS,
        default=ALL_JOBS,
        help="run the main jobs' neighbours instead: other widths, shapes and axes",
    )
    parser.add_argument("--only", nargs="+", default=[""], help="run the jobs with such words")
    peers = sorted({peer.split()[0].lower() for job in ALL_JOBS for peer in job.peers})
    parser.add_argument("--skip", nargs="+", default=[], choices=peers, help="peers to leave out")
    arguments = parser.parse_args()
    if min(arguments.size, arguments.repeats, arguments.trials) < 1:
        parser.error("--size, --repeats and --trials are at least 1")
    for words in arguments.only:
        if not any(words in job.name for job in arguments.jobs):
            parser.error(f"no job's name contains {words!r}")
    arguments.jobs = [job for job in arguments.jobs if any(w in job.name for w in arguments.only)]
    return arguments


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="nxa-bench-") as name:
        folder = Path(name)
        x = make_input(folder / "in.npy", arguments.size * MIB)
        print(f"float32 {list(x.shape)}, {x.nbytes / MIB:.0f} MiB, in {folder.parent} ($TMPDIR)")
        print(f"{len(os.sched_getaffinity(0))} CPUs, NumPy {np.__version__}")
        for job in arguments.jobs:
            expected = np.asarray(job.expected(job.prepare(folder, x)), order="C")
            os.sync()  # So that writing the input back disturbs no run.
            rows = entrants(job, arguments.skip)
            best = [fastest(row, job, folder, expected, arguments.trials) for row in rows]
            contenders = [each for one in best for each in (one, start_up(one)) if each]
            for _ in range(arguments.repeats):
                for contender in contenders:
                    contender.run(job, folder, expected)
            report(job, contenders)
            if contenders[0].peak_bytes >= job.most_mebibytes * MIB:
                sys.exit(f"nxa took more than {job.most_mebibytes} MiB")


if __name__ == "__main__":
    main()
