"""The conformance of every format, over HTTP and S3."""

import gzip
import json
import shutil
import subprocess

import numpy as np
import pytest
import xarray as xr
import zarr
from all_formats import assert_holds, each, each_read_only, each_storage
from labelled import FORMATS, write_climate
from npy_arrays import DTYPES, as_npy, parts, random_array, write

BOXES = ["3, 2, 1", "1:, ::3, 5:17:2", "::-2, -1, ::-5", ":, 4:4", "..., 7", ":"]
FIRST = np.arange(24, dtype="f4").reshape(4, 6)
SECOND = np.arange(5, dtype="i2")


@each()
def test_every_dtype_is_read_with_its_bits(nxa, publish, form):
    for dtype in set(DTYPES) - set(form.lacks.split()):
        array = random_array(dtype, (7, 9, 22))
        write(nxa, dtype + form.suffix, array, dtype=dtype)
        assert_holds(nxa, form, publish(dtype + form.suffix), array, dtype)


@each_storage
def test_boxes_with_steps_are_read(nxa, publish, form, storage):
    # Many pages of the cache, or many chunks.
    array = random_array("int16", (7, 9, 22) if "3,4,5" in storage else (11, 130, 190))
    write(nxa, f"a{form.suffix}", array, *storage.split())
    url = publish(f"a{form.suffix}")
    for box in BOXES:
        assert_holds(nxa, form, url, array, pipeline=f"x[{box}]", expected=eval(f"array[{box}]"))


@each_read_only
def test_what_is_only_read_is_read_in_any_order(nxa, publish, form):
    array = random_array("int16", (61, 103, 109))
    form.save(nxa.folder / f"a{form.suffix}", array)
    url = publish(f"a{form.suffix}")
    for box in BOXES:
        got = nxa("run", f"x[{box}] | transpose", f"{url}:a", "--raw", "--memory=1M", "--to=npy")
        expected = eval(f"array[{box}]").T
        assert parts(got.stdout) == ("int16", expected.shape, expected.tobytes()), box


@each(lambda form: not form.told)
def test_every_command_takes_it(nxa, publish, form):
    name = f"a{form.suffix}"
    write(nxa, name, FIRST)
    url = publish(name)
    for command in ("show", "plot"):
        assert nxa.text(command, url).replace(url, name) == nxa.text(command, name)
    for command in ("info", "stats", "verify"):
        nxa(command, url)
    assert json.loads(nxa.text("explain", "--json", "x + 1", url))["requests"] > 0
    nxa("diff", url, name, "--same-dtype")
    nxa("convert", url, "b.nxa")
    np.testing.assert_equal(nxa.array("b.nxa", "-w", f"y={url}", pipeline="x + y"), 2 * FIRST)
    np.testing.assert_equal(nxa.array("--stack", url, name), np.stack([FIRST] * 2))


def test_text_compressed_files_and_zipped_stores_are_read(nxa, publish):
    for name in ("a.csv", "a.npy", "a.zarr"):
        write(nxa, name, FIRST)
    (nxa.folder / "a.npy.gz").write_bytes(gzip.compress(as_npy(FIRST)))
    shutil.make_archive(nxa.folder / "a.zarr", "zip", nxa.folder / "a.zarr")
    for name in ("a.csv", "a.npy.gz", "a.zarr.zip"):
        np.testing.assert_equal(nxa.array(publish(name)), FIRST)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_labelled_file_keeps_its_meaning(nxa, publish, suffix):
    write_climate(nxa.folder / "in.nc")
    nxa("convert", "in.nc", f"a.{suffix}")
    if suffix == "zarr":
        zarr.consolidate_metadata(nxa.folder / "a.zarr")  # A web server lists no folder.
    url = publish(f"a.{suffix}")
    with xr.open_dataset(nxa.folder / "in.nc") as data:
        expected = data.tas.sel(lat=slice(45, 0)).mean("time")
    for source in ([f"{url}:tas"], [url, "--name", "tas"]):
        got = nxa.array(*source, pipeline="sel(lat=0:45) | mean(time)")
        np.testing.assert_allclose(got, expected, rtol=1e-6)
    nxa("convert", url, "back.nc")
    nxa("diff", "back.nc", "in.nc")


@each(lambda form: not form.folder and not form.told)
def test_a_cut_off_file_is_an_error(nxa, publish, form):
    path = nxa.folder / f"a{form.suffix}"
    write(nxa, path, random_array("float32", (500, 400)))
    whole = path.read_bytes()
    for length in (0, 3, 40, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert path.name in nxa.error("run", "x[0, 0]", publish(path.name))


def test_what_is_absent_is_an_error(nxa, publish):
    for name in ("a.npy", "a.zarr"):
        assert "no such file or folder" in nxa.error("info", publish(name))


# Writing to S3.


def download(nxa, s3):
    for key, data in s3.snapshot().items():
        (nxa.folder / key).parent.mkdir(parents=True, exist_ok=True)
        (nxa.folder / key).write_bytes(data)


@each_storage
def test_what_is_written_to_s3_is_a_sound_file(nxa, s3, form, storage):
    dtypes = {"float64", "bfloat16", "int4"} - set(form.lacks.split())
    arrays = {dtype: random_array(dtype, (7, 9, 12)) for dtype in dtypes}
    for dtype, array in arrays.items():
        write(nxa, f"{s3.url}/{dtype}{form.suffix}", array, *storage.split(), dtype=dtype)
    download(nxa, s3)
    for dtype, array in arrays.items():
        assert_holds(nxa, form, dtype + form.suffix, array, dtype)
        if not form.told:
            nxa("verify", dtype + form.suffix)


@each()
def test_a_large_output_goes_in_parts(nxa, s3, form):
    array, name = random_array("uint32", (3001, 3203)), f"a{form.suffix}"
    np.save(nxa.folder / "in.npy", array)
    nxa("run", "transpose", "in.npy", "-o", f"{s3.url}/{name}", "--threads=4", "--memory=8M")
    download(nxa, s3)
    assert_holds(nxa, form, name, array.T)
    assert_holds(nxa, form, f"{s3.url}/{name}", array.T, "uint32", "transpose", array)
    assert not s3.open_uploads()


@each()
def test_an_existing_output_needs_overwrite_and_may_be_the_input(nxa, s3, form):
    url = f"{s3.url}/a{form.suffix}"
    write(nxa, url, FIRST)
    before = s3.snapshot()
    assert b"exists" in write(nxa, url, SECOND, status=2).stderr
    told = form.told.format(dtype="float32", shape="4,6").split()
    if form.folder:
        assert "cannot be replaced" in nxa.error("run", "transpose", url, "-o", url, "-O")
    assert s3.snapshot() == before
    if not form.folder:
        nxa("run", "transpose", url, *told, "-o", url, "-O")
        assert_holds(nxa, form, url, FIRST.T)


@each(lambda form: form.named)
def test_adding_keeps_the_other_arrays(nxa, s3, form):
    url = f"{s3.url}/a{form.suffix}"
    write(nxa, f"{url}:one", FIRST)
    write(nxa, f"{url}:/group/two", SECOND)
    before = s3.snapshot()
    assert b"-O" in write(nxa, f"{url}:one", SECOND, status=2).stderr
    assert s3.snapshot() == before
    assert "group/two, one" in nxa.error("plot", url)
    assert_holds(nxa, form, f"{url}:one", FIRST)
    assert_holds(nxa, form, f"{url}:group/two", SECOND)


@each(lambda form: form.named)
def test_runs_that_add_at_once_succeed_whole_or_fail(nxa, s3, form):
    url = f"{s3.url}/a{form.suffix}"
    write(nxa, f"{url}:first", FIRST)
    commands = [["run", f"arange(50000) + {n}", "-o", f"{url}:n{n}"] for n in range(4)]
    runs = [subprocess.Popen([nxa.binary, *command]) for command in commands]
    added = [n for n, run in enumerate(runs) if run.wait(120) == 0]
    assert added
    assert_holds(nxa, form, f"{url}:first", FIRST)
    for n in added:
        assert_holds(nxa, form, f"{url}:n{n}", np.arange(50000) + n)


@pytest.fixture(scope="module")
def noise():
    """More than two parts of an upload."""
    return as_npy(random_array("uint32", (9000, 1024)))


@each()
def test_a_late_error_leaves_nothing(nxa, s3, form, noise):
    assert "cut off" in nxa.error("run", "x", "-o", f"{s3.url}/a{form.suffix}", stdin=noise[:-1])
    assert (s3.keys(), s3.open_uploads()) == ([], [])


@each()
def test_of_two_runs_that_create_one_file_the_later_fails(nxa, s3, form, noise):
    url = f"{s3.url}/a{form.suffix}"
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([nxa.binary, "run", "x", "-o", url], **pipes) as slow:
        slow.stdin.write(noise[:100_000])
        slow.stdin.flush()
        write(nxa, url, FIRST)
        said = slow.communicate(noise[100_000:], 120)[1]
    assert slow.returncode == 2, said
    assert_holds(nxa, form, url, FIRST)
    assert not s3.open_uploads()
