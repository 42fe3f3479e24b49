"""The folders depend on each other one way, as ARCHITECTURE.md lists them."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FORMATS = [
    "csv",
    "gguf",
    "hdf5",
    "json",
    "mat",
    "native",
    "netcdf3",
    "npy",
    "npz",
    "raw",
    "safetensors",
    "tiff",
    "torch",
    "zarr",
]

# From the bottom up. Folders in one list do not include each other.
LAYERS = [
    *([f"lib/{name}"] for name in ("base", "team", "array", "kernels", "attributes", "device")),
    *([f"lib/{name}"] for name in ("engine", "ops", "measure", "group", "pipeline")),
    *([f"formats/{name}"] for name in ("storage", "codecs", "zip", "elements", "format")),
    [f"formats/{name}" for name in FORMATS],
    ["formats/files"],
    *([f"app/{name}"] for name in ("mpi", "report", "plot", "cli", "commands")),
    ["app/main.cpp"],
]
HEIGHT = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}
SIDEWAYS = {("formats/npz", "formats/npy")}

PUBLIC = {
    "lib/base": "dims dtype error message options",
    "lib/array": "array buffer device layout move",
    "lib/kernels": "access",
    "lib/attributes": "attribute",
    "lib/device": "transfer",
    "lib/engine": "plan",
    "lib/ops": "expr ops variable",
    "lib/group": "group",
    "lib/pipeline": "pipeline",
    "formats/format": "raw_layout",
    "formats/files": "ending io nxa output",
}
OWNER = {f"nxa/{name}.hpp": folder for folder, names in PUBLIC.items() for name in names.split()}

SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for top in ("lib", "formats", "app")
    for path in (ROOT / top).rglob("*.[ch]pp")
}


def folder_of(name):
    """For a path from the root, or one as it is included."""
    name = name.rpartition("include/")[2]
    if name.startswith("nxa/"):
        return OWNER[name]
    if not name.startswith(("lib/", "formats/", "app/")):
        name = f"lib/{name}"
    return "/".join(name.split("/")[:2])


def wrong_includes(name, text):
    own = folder_of(name)
    for header in re.findall(r'^#include "((?!hwy/)\w+/[^"]+)"', text, re.MULTILINE):
        other = folder_of(header)
        points_up = other != own and HEIGHT[other] >= HEIGHT[own] and (own, other) not in SIDEWAYS
        if points_up or (own.startswith("app/") and header.startswith("formats/")):
            yield f"{name} includes {header}"


def test_no_include_points_up():
    assert len(SOURCES) > 100
    assert [fault for name, text in SOURCES.items() for fault in wrong_includes(name, text)] == []


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("lib/engine/node.cpp", "nxa/expr.hpp"),
        ("lib/ops/map.cpp", "formats/format/format.hpp"),
        ("formats/storage/input_file.cpp", "formats/codecs/codecs.hpp"),
        ("formats/zarr/reader.cpp", "formats/npy/descr.hpp"),
        ("app/commands/run.cpp", "formats/files/input.hpp"),
    ],
)
def test_a_wrong_include_is_found(name, header):
    assert list(wrong_includes(name, f'#include "{header}"\n'))


def test_no_two_headers_define_one_type():
    """The linker would take one's members for the other's, without a word."""
    definers = defaultdict(set)
    for name, text in SOURCES.items():
        if not name.endswith(".hpp"):
            continue
        scope = []
        for line in text.splitlines():
            if opened := re.match(r"namespace ([\w:]+) \{", line):
                scope.append(opened[1])
            elif line.startswith("}  // namespace") and scope:
                scope.pop()
            elif defined := re.match(r"(?:struct|class|enum class) (\w+)(?: final)? [{:]", line):
                definers["::".join([*scope, defined[1]])].add(name)
    assert len(definers) > 100
    assert {name: files for name, files in definers.items() if len(files) > 1} == {}


def test_only_the_command_spells_flags():
    flags = re.findall(r'Flag \w+\{\s*"(--[\w-]+)"', SOURCES["app/cli/flags.hpp"])
    spelled = re.compile(r'"[^"\n]*(?:{})\b'.format("|".join(flags)))
    library = (name for name in SOURCES if not name.startswith("app/"))
    assert [name for name in library if spelled.search(SOURCES[name])] == []
