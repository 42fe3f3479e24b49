"""What help says is true: it is read back from the binary and tried."""

import os
import re
import shlex
import shutil
import subprocess
import textwrap

# The files that the commands' examples name.
SAMPLES = """
nxa run 'uniform(40, 30)' -o a.npy && cp a.npy b.npy && cp a.npy big.npy
nxa run x a.npy -o run.h5:/grid/temp && nxa run x a.npy -o run.h5:/raw/counts
nxa run 'uniform(4, 40, 40) | axes(time, lat, lon) | .lat = arange(40)' -o era5.nc:t2m
cp era5.nc 2024-01.nc && cp era5.nc 2024-02.nc
nxa convert run.h5 model --to safetensors --shard-size 5K && nxa convert run.h5 run.nxa
"""


def commands_of(nxa):
    commands = re.findall(r"^  nxa (\w+)", nxa.text("help"), re.MULTILINE)
    assert "run" in commands
    return commands


def listed(page):
    return re.findall(r"^  (\S+)  ", page, re.MULTILINE)


def test_every_operation_has_examples_that_print_what_they_say(nxa):
    names = listed(nxa.text("help", "operations"))
    assert {"reshape", "cast", "sqrt", "sum", "arange"} <= set(names)
    for name in names:
        examples = nxa.text("help", "--", name + "()" * (name == "diff")).split("  $ nxa ")[1:]
        assert examples, name
        for example in examples:
            command, _, output = example.partition("\n")
            assert nxa.text(*shlex.split(command)) == textwrap.dedent(output), command


def test_every_listed_dtype_and_alias_is_accepted(nxa):
    rows = re.findall(r"^(\w+) +([a-z][\w ]*?)? +\d+  ", nxa.text("help", "dtypes"), re.MULTILINE)
    assert len(rows) == 21
    for name, aliases in rows:
        for word in [name, *aliases.split()]:
            report = nxa.text("explain", f"zeros(1, dtype={word})", "--json")
            assert f'"dtype": "{name}"' in report


def test_every_command_has_a_page_that_fits_a_terminal(nxa):
    for command in commands_of(nxa):
        page = nxa.text("help", command)
        assert page == nxa.text(command, "--help")
        assert max(map(len, page.partition("\nExamples\n")[0].splitlines())) <= 80


def test_every_command_has_examples_that_succeed(nxa):
    def run(script, folder):
        path = f"{nxa.binary.parent}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path}
        subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, check=True, timeout=60)

    samples = nxa.folder / "samples"
    samples.mkdir()
    run(SAMPLES, samples)
    for command in commands_of(nxa):
        examples = nxa.text("help", command).partition("\nExamples\n")[2]
        assert f"nxa {command}" in examples
        run(examples, shutil.copytree(samples, nxa.folder / command))


def test_the_manual_has_every_command_and_flag(nxa, pytestconfig):
    manual = (pytestconfig.rootpath / "man/nxa.1.md").read_text()
    for command in commands_of(nxa):
        assert f"\n## {command}\n" in manual
        for flag in re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", nxa.text("help", command), re.M):
            assert re.search(f"`{flag}[ `]", manual), flag
