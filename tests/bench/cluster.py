"""Times jobs on 1 and 4 hosts, which are network namespaces with links of 100 Mbit/s.

It needs root. The links are slow so that they, and not this machine's CPUs, are the limit, as on a
cluster that reads from an object store. Each time includes mpirun's start, and is the median of
interleaved runs. Every result is checked, and so are the requests and each rank's memory.
"""

import argparse
import collections
import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import boto3
import numpy as np
from jobs import Array
from servers import KEY_ID, SECRET_KEY, Server, relayed_to, seaweedfs

NET = "10.231.7"
BRIDGE = "nxa-bench"
HOSTS = (1, 4)
MAP = (512, 512)
NXA = str(Path(os.environ["NXA"]).resolve())

# mpirun calls this in place of ssh. Daemons with one name would take each other's files for theirs.
SHIM = """#!/bin/sh
host=$1
shift
exec ip netns exec "nxa-${host##*.}" unshare --uts sh -c "hostname nxa-${host##*.}; $*"
"""


def shell(line: str) -> None:
    subprocess.run(line.split(), check=True)


@contextlib.contextmanager
def hosts(count: int, rate: str) -> Iterator[None]:
    """At NET.11 and on. This machine is NET.1, and its own link has no limit."""
    limit = f"root tbf rate {rate} burst 128kb latency 50ms"
    with contextlib.ExitStack() as undo:
        shell(f"ip link add {BRIDGE} type bridge")
        undo.callback(shell, f"ip link del {BRIDGE}")
        shell(f"ip address add {NET}.1/24 dev {BRIDGE}")
        shell(f"ip link set {BRIDGE} up")
        for number in range(11, 11 + count):
            name = f"nxa-{number}"
            shell(f"ip netns add {name}")
            undo.callback(shell, f"ip netns del {name}")
            shell(f"ip link add {name} type veth peer name eth0 netns {name}")
            shell(f"ip link set {name} master {BRIDGE} up")
            shell(f"ip -n {name} address add {NET}.{number}/24 dev eth0")
            shell(f"ip -n {name} link set eth0 up")
            shell(f"ip -n {name} link set lo up")
            shell(f"tc qdisc add dev {name} {limit}")
            shell(f"tc -n {name} qdisc add dev eth0 {limit}")
        yield


@dataclass
class Bench:
    folder: Path
    relay: Server
    memory_mib: int
    runs: int = 0

    def launch(self, count: int, *arguments: str) -> tuple[float, float]:
        """The seconds, and the greatest peak of a rank in MiB."""
        names = ",".join(f"{NET}.{11 + n}" for n in range(count))
        settings = {
            "plm_rsh_agent": str(self.folder / "shim"),
            "plm_rsh_no_tree_spawn": "1",
            "pml": "ob1",
            "btl": "self,tcp",
            "btl_tcp_if_include": f"{NET}.0/24",
            "oob_tcp_if_include": f"{NET}.0/24",
        }
        command = ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "--host", names]
        command += [word for name, value in settings.items() for word in ("--mca", name, value)]
        command += ["time", "--format=peak %M", NXA, *arguments, "--mpi"]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(done.stderr)
        return seconds, max(map(int, re.findall(r"peak (\d+)", done.stderr))) / 1024

    def run(self, count: int, job: list[str], expected: Array) -> tuple[float, float]:
        self.runs += 1
        output = f"s3://bench/out-{self.runs}.zarr"
        self.relay.requests.clear()
        source = ["s3://bench/maps.zarr", "--memory", f"{self.memory_mib}M"]
        figures = self.launch(count, "run", *job, *source, "-o", output)
        paths = (each.path for each in self.relay.requests)
        fetched = collections.Counter(p for p in paths if re.search("/maps.zarr/(.*/)?c/", p))
        if set(fetched.values()) != {1}:
            sys.exit(f"a chunk was fetched {max(fetched.values())} times")
        subprocess.run([NXA, "convert", output, "out.npy", "-O"], cwd=self.folder, check=True)
        np.testing.assert_allclose(np.load(self.folder / "out.npy"), expected, rtol=2e-7)
        return figures


def race(bench: Bench, maps: Array, repeats: int) -> None:
    jobs = {
        "mean of each map": (["mean(1, 2)"], maps.mean((1, 2), dtype=np.float64)),
        "mean over time": (["mean(0)"], maps.mean(0, dtype=np.float64)),
        "rechunk into series": (["x", "--chunks", "-1,32,32"], maps),
    }
    idle = {count: bench.launch(count, "run", "0") for count in HOSTS}
    for count, (seconds, peak) in idle.items():
        print(f"an empty job on {count}: {seconds:.2f} s, {peak:.0f} MiB")
    for name, (job, expected) in jobs.items():
        figures = collections.defaultdict(list)
        for _ in range(repeats):
            for count in HOSTS:
                figures[count].append(bench.run(count, job, expected))
        medians = {n: statistics.median(seconds for seconds, _ in figures[n]) for n in HOSTS}
        for count in HOSTS:
            peak = max(peak for _, peak in figures[count])
            speed_up = medians[1] / medians[count]
            print(
                f"{name} on {count}: {medians[count]:.2f} s, {speed_up:.2f} times, {peak:.0f} MiB"
            )
            if peak - idle[count][1] > bench.memory_mib + 48:
                sys.exit("a rank took too much memory")


def main() -> None:
    parser = argparse.ArgumentParser("tests/bench/run.sh --cluster", description=__doc__)
    parser.add_argument("--size", type=int, default=512, help="of the input in MiB (512)")
    parser.add_argument("--memory", type=int, default=128, help="of each rank in MiB (128)")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each job (3)")
    parser.add_argument("--rate", default="100mbit", help="of each link, as tc spells it")
    arguments = parser.parse_args()
    maps = np.random.default_rng(0).random((arguments.size, *MAP), np.float32)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nxa-bench-")))
        (folder / "shim").write_text(SHIM)
        (folder / "shim").chmod(0o755)
        stack.enter_context(hosts(max(HOSTS), arguments.rate))
        s3 = stack.enter_context(seaweedfs(folder))
        relay = stack.enter_context(Server(relayed_to(s3), address=f"{NET}.1"))
        os.environ.update(AWS_ACCESS_KEY_ID=KEY_ID, AWS_SECRET_ACCESS_KEY=SECRET_KEY, no_proxy="*")
        os.environ["AWS_ENDPOINT_URL"] = relay.url
        boto3.client("s3", endpoint_url=s3, region_name="us-east-1").create_bucket(Bucket="bench")
        np.save(folder / "maps.npy", maps)
        upload = [NXA, "convert", "maps.npy", "s3://bench/maps.zarr", "--chunks", "1,-1,-1"]
        subprocess.run(upload, cwd=folder, check=True)
        race(Bench(folder, relay, arguments.memory), maps, arguments.repeats)


if __name__ == "__main__":
    main()
