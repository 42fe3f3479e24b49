"""What every format of all_formats.py must do.

Arrays go in and come out as npy, which test_npy.py checks against NumPy.
"""

import os
import re
import signal
import stat
import subprocess

import numpy as np
import pytest
from all_formats import (
    FORMATS,
    READ_ONLY,
    TEXT_FORMATS,
    assert_holds,
    each,
    each_read_only,
    each_storage,
)
from npy_arrays import DTYPES, as_npy, parts, random_array, write


def snapshot(folder):
    """All below `folder`, hidden files included."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


FIRST = np.arange(24, dtype="f4").reshape(4, 6)
SECOND = np.arange(5, dtype="i2")


def test_every_format_takes_part(nxa):
    known = re.search(r"there are ([^)]*)", nxa.error("run", "arange(1)", "--to", "?"))[1]
    assert set(known.split(", ")) - TEXT_FORMATS == {form.name for form in FORMATS + READ_ONLY}


@each_storage
def test_every_dtype_comes_back_with_its_bits_or_is_refused(nxa, form, storage):
    for dtype in DTYPES:
        array, name = random_array(dtype, (7, 9, 22)), dtype + form.suffix
        if dtype in form.lacks.split():
            refusal = write(nxa, name, array, *storage.split(), dtype=dtype, status=2)
            assert dtype in refusal.stderr.decode()
            assert not (nxa.folder / name).exists()
        else:
            write(nxa, name, array, *storage.split(), dtype=dtype)
            assert_holds(nxa, form, name, array, dtype)


@each(lambda form: not form.told)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (1,) * 31 + (3,)], ids=str)
def test_unusual_shapes_come_back(nxa, form, shape):
    for dtype in {"float64", "int4", "bit"} - set(form.lacks.split()):
        array = random_array(dtype, shape)
        write(nxa, dtype + form.suffix, array, dtype=dtype)
        assert_holds(nxa, form, dtype + form.suffix, array, dtype)


@each_storage
def test_boxes_with_steps_are_read(nxa, form, storage):
    boxes = ["3, 2, 1", "1:, ::3, 5:17:2", "::-2, -1, ::-5", ":, 4:4", "..., 7", "2:9:4, ::7"]
    for dtype in {"int16", "uint4", "bit"} - set(form.lacks.split()):
        array, name = random_array(dtype, (11, 13, 19)), dtype + form.suffix
        write(nxa, name, array, *storage.split(), dtype=dtype)
        for box in boxes:
            expected = eval(f"array[{box}]")
            assert_holds(nxa, form, name, array, dtype, f"x[{box}]", expected)


@each()
def test_many_blocks_arrive_in_any_order(nxa, form):
    for dtype in {"float32", "int4"} - set(form.lacks.split()):
        array, name = random_array(dtype, (1501, 1203)), dtype + form.suffix
        (nxa.folder / "in.npy").write_bytes(as_npy(array, dtype))
        nxa("run", "transpose", "in.npy", "-o", name, "--threads", 4, "--memory", "2M")
        assert_holds(nxa, form, name, array.T, dtype, "transpose", array)


@each(lambda form: not form.folder)
def test_pipes_carry_it(nxa, form):
    for dtype in {"float32", "bit"} - set(form.lacks.split()):
        array = random_array(dtype, (701, 903))
        stream = write(nxa, "-", array, "--to", form.name, dtype=dtype).stdout
        assert_holds(nxa, form, "-", array, dtype, stdin=stream)
        assert_holds(nxa, form, "-", array, dtype, "transpose", array.T, stream)
        assert_holds(nxa, form, "-", array, dtype, "x[5, 3::2]", array[5, 3::2], stream)


@each(lambda form: not form.folder and not form.told)
def test_a_cut_off_file_or_stream_is_an_error(nxa, form):
    path = nxa.folder / f"a{form.suffix}"
    write(nxa, path, random_array("float32", (50, 40)))
    whole = path.read_bytes()
    for length in (0, 3, 40, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert path.name in nxa.error("run", "x[0, 0]", path)
        assert "standard input" in nxa.error("run", "x[0, 0]", stdin=whole[:length])


@each()
def test_an_existing_output_needs_overwrite_and_may_be_the_input(nxa, form):
    name = f"a{form.suffix}"
    write(nxa, name, FIRST)
    before = snapshot(nxa.folder)
    assert b"-O" in write(nxa, name, SECOND, status=2).stderr
    assert snapshot(nxa.folder) == before
    told = form.told.format(dtype="float32", shape="4,6").split()
    nxa("run", "transpose", name, *told, "-o", name, "-O")
    assert_holds(nxa, form, name, FIRST.T)
    assert os.listdir(nxa.folder) == [name]


@each(lambda form: form.named)
def test_adding_keeps_the_other_arrays(nxa, form):
    name = f"a{form.suffix}"
    write(nxa, f"{name}:one", FIRST)
    write(nxa, f"{name}:/group/two", SECOND)
    before = snapshot(nxa.folder)
    assert b"-O" in write(nxa, f"{name}:one", SECOND, status=2).stderr
    assert snapshot(nxa.folder) == before
    assert "group/two, one" in nxa.error("plot", name)

    nxa("run", "transpose", f"{name}:one", "-o", f"{name}:one", "-O")
    assert_holds(nxa, form, f"{name}:one", FIRST.T)
    assert_holds(nxa, form, f"{name}:group/two", SECOND)
    if not form.folder:
        stream = (nxa.folder / name).read_bytes()
        assert_holds(nxa, form, "-:one", FIRST.T, stdin=stream)
        assert_holds(nxa, form, "-:group/two", SECOND, stdin=stream)
    assert os.listdir(nxa.folder) == [name]


@each(lambda form: form.named)
def test_adding_to_a_file_of_another_kind_is_refused(nxa, form):
    (nxa.folder / f"a{form.suffix}").write_text("Some notes, in a file with the wrong name.\n" * 9)
    before = snapshot(nxa.folder)
    write(nxa, f"a{form.suffix}:one", FIRST, "-O", status=2)
    assert snapshot(nxa.folder) == before


@each(lambda form: form.named)
def test_runs_that_add_at_once_lose_nothing(nxa, form):
    commands = [["run", f"arange(50000) + {n}", "-o", f"a{form.suffix}:n{n}"] for n in range(8)]
    runs = [subprocess.Popen([nxa.binary, *command], cwd=nxa.folder) for command in commands]
    assert [run.wait(120) for run in runs] == [0] * 8
    for n in range(8):
        assert_holds(nxa, form, f"a{form.suffix}:n{n}", np.arange(50000) + n)


def ways_to_write(nxa, form):
    """Makes a file, and gives the flags that create another, replace it, and add to it."""
    old = f"old{form.suffix}"
    write(nxa, f"{old}:one" if form.named else old, FIRST)
    ways = [["-o", f"new{form.suffix}"], ["-o", old, "-O"]]
    return ways + ([["-o", f"{old}:two"], ["-o", f"{old}:one", "-O"]] if form.named else [])


@pytest.fixture(scope="module")
def noise():
    return as_npy(random_array("float32", (2048, 1024)))


@each()
def test_a_late_error_or_a_full_disk_changes_nothing(nxa, form, noise):
    for flags in ways_to_write(nxa, form):
        before = snapshot(nxa.folder)
        assert "cut off" in nxa.error("run", "x", *flags, stdin=noise[:-1])
        assert snapshot(nxa.folder) == before

        limited = ["prlimit", "--fsize=100000", nxa.binary, "run", "x", *flags]
        done = subprocess.run(limited, cwd=nxa.folder, input=noise, capture_output=True)
        assert (done.returncode, b"too large" in done.stderr) == (2, True), done.stderr
        assert snapshot(nxa.folder) == before


@each()
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_a_signal_loses_nothing(nxa, form, noise, ending):
    ways = ways_to_write(nxa, form)
    for flags in ways:
        before = snapshot(nxa.folder)
        command = ["env", "--default-signal", nxa.binary, "run", "x", *flags]
        with subprocess.Popen(command, cwd=nxa.folder, stdin=subprocess.PIPE) as run:
            # That is more than a pipe holds, so the run is well under way and cannot end.
            run.stdin.write(noise[:-1])
            run.stdin.flush()
            run.send_signal(ending)
            assert run.wait(120) == -ending
        if ending != signal.SIGKILL:
            assert snapshot(nxa.folder) == before
        assert [path.name for path in nxa.folder.glob("[!.]*")] == [f"old{form.suffix}"]
        assert_holds(nxa, form, f"old{form.suffix}", FIRST)
    for flags in reversed(ways):  # What replaces a Zarr store cannot be added to.
        write(nxa, flags[1], SECOND, *flags[2:])
        assert_holds(nxa, form, flags[1], SECOND)


@each(lambda form: not form.folder)
def test_a_symlink_is_followed_and_the_mode_is_kept(nxa, form):
    link, target = nxa.folder / f"link{form.suffix}", nxa.folder / "store" / "target"
    target.parent.mkdir()
    link.symlink_to("store/target")
    write(nxa, link, FIRST)
    target.chmod(0o640)
    write(nxa, link, SECOND, "-O")
    assert_holds(nxa, form, link, SECOND)
    if form.named:
        write(nxa, f"{link}:two", FIRST)
    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640

    target.chmod(0o444)
    for output in [link, f"{link}:three"] if form.named else [link]:
        assert b"read-only" in write(nxa, output, FIRST, "-O", status=2).stderr
    assert os.listdir(target.parent) == ["target"]


@each(lambda form: not form.folder)
def test_a_fifo_is_written_directly(nxa, form):
    fifo = nxa.folder / f"fifo{form.suffix}"
    os.mkfifo(fifo)
    with subprocess.Popen([nxa.binary, "run", "arange(99999)", "-o", fifo]) as writer:
        assert_holds(nxa, form, fifo, np.arange(99999))
        assert writer.wait(120) == 0
    assert fifo.is_fifo()


@each()
def test_of_two_runs_that_create_one_file_the_later_fails(nxa, form, noise):
    name = f"a{form.suffix}"
    command = [nxa.binary, "run", "x", "-o", name]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=nxa.folder, **pipes) as slow:
        slow.stdin.write(noise[:-1])
        slow.stdin.flush()
        write(nxa, name, FIRST)
        assert b"exists" in slow.communicate(noise[-1:], 120)[1]
    assert slow.returncode == 2
    assert_holds(nxa, form, name, FIRST)


# The formats that nxa only reads.


@each_read_only
def test_every_dtype_is_read_with_its_bits_whatever_the_suffix(nxa, form):
    for dtype in form.dtypes.split():
        array = random_array(dtype, (7, 9, 22))
        form.save(nxa.folder / f"{dtype}{form.suffix}", array)
        (nxa.folder / f"{dtype}{form.suffix}").rename(nxa.folder / dtype)
        got = nxa("run", "x", f"{dtype}:a", "--raw", "--to", "npy").stdout
        assert parts(got) == (dtype, array.shape, array.tobytes())
    assert nxa.info(dtype)["format"] == form.name


@each_read_only
def test_it_is_read_in_any_order_from_a_file_or_a_pipe(nxa, form):
    array, path = random_array("int16", (61, 103, 109)), nxa.folder / f"a{form.suffix}"
    form.save(path, array)
    flags = ["--raw", "--threads=4", "--memory=1M", "--to=npy"]
    for source, stdin in ((f"{path}:a", b""), ("-:a", path.read_bytes())):
        for box in ("3, 2, 1", "1:, ::3, 5:17:2", "::-2, -1, ::-5", ":, 4:4", ":"):
            got = nxa("run", f"x[{box}] | transpose", source, *flags, stdin=stdin).stdout
            expected = eval(f"array[{box}]").T
            assert parts(got) == ("int16", expected.shape, expected.tobytes()), box


@each_read_only
def test_every_command_takes_it(nxa, form):
    name = f"a{form.suffix}"
    form.save(nxa.folder / name, FIRST)
    for command in ("info", "show", "stats", "plot", "verify"):
        nxa(command, name)
    nxa("explain", "x + 1", name)
    nxa("convert", name, "a.nxa")
    nxa("diff", name, "a.nxa", "--same-dtype")
    np.testing.assert_equal(nxa.array("--stack", f"{name}:a", f"{name}:a"), np.stack([FIRST] * 2))
    assert "does not write" in nxa.error("run", "arange(3)", "--to", form.name, "-o", "new")


@each_read_only
def test_it_is_an_error_if_it_is_cut_off(nxa, form):
    path = nxa.folder / f"a{form.suffix}"
    form.save(path, random_array("float32", (50, 40)))
    whole = path.read_bytes()
    for length in (0, 3, 40, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert path.name in nxa.error("run", "x", path)
        assert "standard input" in nxa.error("run", "x", stdin=whole[:length])


@each_read_only
def test_it_is_an_error_if_it_changes_during_a_run(nxa, form):
    path = nxa.folder / f"a{form.suffix}"
    form.save(path, np.ones((1000, 1000), "f4"))
    os.utime(path, (0, 0))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([nxa.binary, "run", "x", path, "--to", "npy"], **pipes) as run:
        # It has more to write than a pipe holds, so it cannot end yet.
        run.stdout.read(1)
        path.write_bytes(path.read_bytes())
        said = run.communicate(timeout=120)[1].decode()
    assert (run.returncode, path.name in said) == (2, True), said
