"""Completion, by pressing Tab in the real shells."""

import os
import pty
import select
import shutil
import signal

import h5py
import pytest

SHELLS = {
    "bash": (["--norc"], "source <({} completion bash)"),
    "zsh": (["--no-rcs"], "autoload compinit; compinit -D -u; source <({} completion zsh)"),
    "zsh installed": (
        ["--no-rcs"],
        "{} completion zsh > bin/_nxa; fpath+=$PWD/bin; autoload compinit; compinit -D -u",
    ),
    "fish": (["--no-config"], "{} completion fish | source"),
}

# What is typed, and the words that the shell ends up with.
CASES = {
    "expl\t": ["explain"],
    "run --thre\t 1": ["run", "--threads", "1"],
    "run --from hd\t": ["run", "--from", "hdf5"],
    "show --dtype=bfl\t": ["show", "--dtype=bfloat16"],
    "help rearr\t": ["help", "rearrange"],
    "completion z\t": ["completion", "zsh"],
    "run transp\t": ["run", "transpose"],
    "run x sta\t": ["run", "x", "station.h5"],
    "show station.h5:gr\t": ["show", "station.h5:grid/temp"],
    "diff - station.h5:/gr\t": ["diff", "-", "station.h5:/grid/temp"],
    "run y -w y=station.h5:gr\t": ["run", "y", "-w", "y=station.h5:grid/temp"],
    "run y -w y=sta\t": ["run", "y", "-w", "y=station.h5"],
    "info station.h5:od\t": ["info", "station.h5:odd $(touch ran); 'name'"],
    "run 'x | transp\t | sum'": ["run", "x | transpose | sum"],
    "show -e 'abs | cast(bfl\t)'": ["show", "-e", "abs | cast(bfloat16)"],
    "show -e 'to(op\t)'": ["show", "-e", "to(opencl)"],
}

# Control-A and Control-F take the cursor back into the pipeline. fish hides what follows it.
BEFORE_THE_INPUT = {
    "run .gr station.h5\x01" + "\x06" * 11 + "\t\x05": ["run", ".grid.temp", "station.h5"]
}


class Terminal:
    def __init__(self, command, folder, environment):
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            os.chdir(folder)
            os.execvpe(command[0], command, environment)

    def enter(self, line):
        """Types the line, and waits until it has been run."""
        os.write(self.descriptor, f"{line}; echo FINI''SHED\n".encode())
        shown = b""
        while b"FINISHED" not in shown:
            assert select.select([self.descriptor], [], [], 60)[0], shown
            shown += os.read(self.descriptor, 4096)

    def close(self):
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.descriptor)


@pytest.mark.parametrize("way", SHELLS)
def test_tab_completes(way, binary, tmp_path):
    shell = way.split()[0]
    assert shutil.which(shell), "run scripts/install-packages.sh test"
    with h5py.File(tmp_path / "station.h5", "w") as file:
        file["grid/temp"] = file["odd $(touch ran); 'name'"] = [1]

    # This nxa only completes. Run, it writes down its arguments.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/nxa").write_text(
        f'#!/bin/sh\n[ "$1" = __complete ] && exec "{binary}" "$@"\nprintf "%s\\n" "$@" > typed\n'
    )
    (tmp_path / "bin/nxa").chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    flags, setup = SHELLS[way]
    terminal = Terminal(
        [shell, *flags], tmp_path, {"PATH": path, "HOME": tmp_path, "TERM": "xterm"}
    )
    try:
        terminal.enter(setup.format(binary))
        for typed, words in (CASES if shell == "fish" else CASES | BEFORE_THE_INPUT).items():
            terminal.enter(f"nxa {typed}")
            assert (tmp_path / "typed").read_text().splitlines() == words
    finally:
        terminal.close()
    assert not (tmp_path / "ran").exists()


def test_a_pipe_is_never_opened(nxa):
    os.mkfifo(nxa.folder / "pipe.h5")
    assert nxa.text("__complete", "nxa show pipe.h5:").startswith("files\n")
