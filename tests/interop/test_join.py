"""--stack and --cat against NumPy."""

import io
import subprocess

import h5py
import numpy as np
import pytest


def result(nxa, *arguments, stdin=b""):
    done = nxa("run", *arguments, "--to", "npy", stdin=stdin)
    assert done.stderr == b""
    return np.load(io.BytesIO(done.stdout))


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


def save(nxa, arrays, chunked=lambda number: False):
    names = []
    for number, array in enumerate(arrays):
        if chunked(number) and array.size > 0:
            names.append(f"{number}.h5")
            with h5py.File(nxa.folder / names[-1], "w") as file:
                chunks = tuple(min(extent, 3 + number % 2) for extent in array.shape)
                file.create_dataset("a", data=array, chunks=chunks, compression="gzip")
        else:
            names.append(f"{number}.npy")
            np.save(nxa.folder / names[-1], np.asfortranarray(array) if number % 2 else array)
    return names


@pytest.mark.parametrize("count", [1, 3, 40])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("flag", ["--stack", "--cat"])
@pytest.mark.parametrize("chunks", [False, True])
def test_joins_match_numpy(nxa, count, axis, flag, chunks):
    random = np.random.default_rng(count)
    arrays = []
    for number in range(count):
        shape = [7, 5, 6]
        if flag == "--cat" and number > 0:
            shape[axis] = random.integers(0, 9)
        arrays.append(random.integers(0, 100, shape).astype(["i2", "u1", ">f4"][number % 3]))
    names = save(nxa, arrays, lambda number: chunks and number % 4 != 1)
    joined = (np.stack if flag == "--stack" else np.concatenate)(arrays, axis)
    words = [*names, flag, "--axis", axis, "--threads", 24]
    assert_same(result(nxa, "x", *words), joined)
    assert_same(result(nxa, "x[::-3, 1::2, ::4] | transpose", *words), joined[::-3, 1::2, ::4].T)
    assert_same(result(nxa, "max(0)", *words), joined.max(0))


def test_ten_thousand_files_need_few_descriptors(nxa):
    array = np.arange(30_000).reshape(10_000, 3)
    names = [f"{number}.raw" for number in range(len(array))]
    for name, row in zip(names, array, strict=True):
        (nxa.folder / name).write_bytes(row.tobytes())
    command = [nxa.binary, "run", "transpose", "--stack", *names, "--dtype", "int64", "--to", "npy"]
    limited = ["prlimit", "--nofile=24", *command, "--threads", "32"]
    done = subprocess.run(limited, cwd=nxa.folder, capture_output=True, check=True)
    assert_same(np.load(io.BytesIO(done.stdout)), array.T)


def test_pipes_and_text_join(nxa):
    arrays = [np.random.default_rng(seed).normal(size=(900, 200)) for seed in range(4)]
    save(nxa, arrays, lambda number: number == 2)
    np.savetxt(nxa.folder / "3.txt", arrays[3])
    script = "cat 1.npy | $0 run transpose --cat <(cat 0.npy) - <(cat 2.h5) 3.txt -o out.npy"
    subprocess.run(["bash", "-c", script, nxa.binary], cwd=nxa.folder, check=True)
    assert_same(np.load(nxa.folder / "out.npy"), np.concatenate(arrays).T)


@pytest.mark.parametrize("count", [2, 18])
def test_npz_files_join_with_their_crcs_checked(nxa, count):
    arrays = np.random.default_rng(1).integers(0, 9, (count, 300, 100))
    names = [f"{number}.npz" for number in range(count)]
    for number, name in enumerate(names):
        (np.savez if number % 2 else np.savez_compressed)(nxa.folder / name, arrays[number])
    assert_same(result(nxa, "x", "--stack", "--axis", -1, *names), np.stack(arrays, -1))
    damaged = bytearray((nxa.folder / "1.npz").read_bytes())
    damaged[100_000] ^= 1
    (nxa.folder / "1.npz").write_bytes(damaged)
    assert "1.npz:arr_0: the data is damaged" in nxa.error("run", "max(0)", "--stack", *names)
