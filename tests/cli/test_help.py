"""What help says is true: it is read back from the binary and tried."""

import re
import shlex
import textwrap


def listed(page):
    return re.findall(r"^  (\S+)  ", page, re.MULTILINE)


def test_every_operation_has_examples_that_print_what_they_say(nxa):
    names = listed(nxa.text("help", "operations"))
    assert {"reshape", "cast", "sqrt", "sum", "arange"} <= set(names)
    for name in names:
        examples = nxa.text("help", "--", name).split("  $ nxa ")[1:]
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
    commands = re.findall(r"^  nxa (\w+)", nxa.text("help"), re.MULTILINE)
    assert "run" in commands
    for command in commands:
        page = nxa.text("help", command)
        assert page == nxa.text(command, "--help")
        assert max(map(len, page.splitlines())) <= 80
