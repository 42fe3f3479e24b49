"""Runs nxa under a real launcher, with all ranks on this host."""

import shutil
import subprocess

import pytest

LAUNCHERS = {
    "openmpi": [
        *("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-q"),
        *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
        *("--mca", "odls_base_sigkill_timeout", "0"),
    ],
    "mpich": ["mpirun.mpich", "-iface", "lo"],
}


class Cluster:
    def __init__(self, nxa):
        self.nxa = nxa

    def command(self, ranks, *arguments, kind="openmpi", before=""):
        """Each rank first runs the shell's line `before`, in which $rank is its number."""
        launcher = LAUNCHERS[kind]
        if not shutil.which(launcher[0]):
            pytest.skip(f"{launcher[0]} is not installed")
        script = f'rank=${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}\n{before}\nexec "$0" "$@" --mpi'
        return [
            *launcher,
            "-n",
            *map(str, [ranks, "sh", "-c", script, self.nxa.binary, *arguments]),
        ]

    def __call__(self, ranks, *arguments, status=0, **how):
        done = subprocess.run(
            self.command(ranks, *arguments, **how),
            cwd=self.nxa.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        return done

    def error(self, ranks, *arguments, **how):
        """The one error of a job that fails."""
        said = self(ranks, *arguments, status=2, **how).stderr
        assert said.count("nxa: error: ") == 1, said
        return said
