"""Damaged, cut-off and newer nxa files, and what `nxa verify` says of them."""

import json
import struct
import subprocess

import h5py
import numpy as np
import pytest
from npy_arrays import as_npy, random_array, write
from nxa_reader import checksum, record_at

RAMP = "arange(120) | cast(i32)"


def records(content):
    """The offset and the content of each."""
    offset = 64
    while offset < len(content):
        yield offset, (record := record_at(content, offset))
        offset = record.end


def offsets_of(content, tag):
    return [offset for offset, record in records(content) if record.tag == tag]


def flipped(content, *offsets):
    result = bytearray(content)
    for offset in offsets:
        result[offset] ^= 1 << offset % 8
    return bytes(result)


def forged(content, at, new):
    """`content` with other bytes, as another writer might have made it: its checksums hold."""
    result = bytearray(content)
    result[at : at + len(new)] = new
    struct.pack_into("<Q", result, 56, checksum(result[:56]))
    for offset, record in records(content):
        if record.tag != "DATA":
            struct.pack_into("<Q", result, offset + 40, checksum(result[offset + 56 : record.end]))
        struct.pack_into("<Q", result, offset + 48, checksum(result[offset : offset + 48], offset))
    return bytes(result)


def saved(nxa, contents):
    names = [f"{number}.nxa" for number in range(len(contents))]
    for name, content in zip(names, contents, strict=True):
        (nxa.folder / name).write_bytes(content)
    return names


def assert_all_damaged(nxa, contents):
    names = saved(nxa, contents)
    lines = nxa("verify", "-q", *names, status=1).stdout.decode().splitlines()
    assert [line for line in lines if ": ok, " in line] == []
    assert {line.partition(":")[0] for line in lines} == set(names)
    return lines


@pytest.fixture
def mixed(nxa):
    """Both kinds of array, one of each replaced, in several commits."""
    for name, flags in [("a", "--compress=none"), ("b", "--chunks=50")] * 2:
        nxa("run", RAMP, "-o", f"mixed.nxa:{name}", "-O", flags, "--attr", "units=K")
    nxa("run", "arange(3) | cast(int4)", "-o", "mixed.nxa:c")
    assert nxa.text("verify", "mixed.nxa").startswith("mixed.nxa: ok, 3 arrays")
    return (nxa.folder / "mixed.nxa").read_bytes()


@pytest.fixture
def stream(nxa):
    return nxa("run", "arange(6) | cast(i16)", "--chunks=4", "-o", "-").stdout


def test_verify_notices_a_flip_in_any_byte(nxa, mixed, stream):
    for content in (mixed, stream):
        assert_all_damaged(nxa, [flipped(content, at) for at in range(len(content))])


def test_verify_notices_a_cut_at_any_length(nxa, mixed, stream):
    for content in (mixed, stream):
        lines = assert_all_damaged(nxa, [content[:length] for length in range(len(content))])
        assert all("cut off" in line for line in lines[1:])


@pytest.mark.parametrize("plain", [False, True])
def test_no_damage_passes_through_a_pipe(nxa, stream, plain):
    if plain:
        nxa("run", "x", "--compress=none", "-o", "a.nxa", stdin=stream)
        stream = (nxa.folder / "a.nxa").read_bytes()
    right = nxa("run", "x", "--to", "npy", stdin=stream).stdout
    for at in range(0, len(stream), 3):
        for content in (flipped(stream, at), stream[:at]):
            assert right.startswith(nxa("run", "x", "--to", "npy", stdin=content, status=2).stdout)
    for content in (flipped(stream, len(stream) // 2), stream[:-1]):
        nxa("verify", "-", stdin=content, status=1)


def test_streams_cannot_be_joined_end_to_end(nxa, stream):
    assert "follow its end" in nxa.error("show", stdin=stream * 2)
    assert_all_damaged(nxa, [stream * 2])


def test_damage_costs_at_most_the_array_that_it_is_in(nxa, mixed):
    first, last = offsets_of(mixed, "ARRY")[2:4], offsets_of(mixed, "INDX")[2:4]
    right = nxa.text("run", RAMP)
    for offset, record in records(mixed):
        for at in {offset + 9, record.end - 1}:
            saved(nxa, [flipped(mixed, at)])
            for name, start, end in zip("ab", first, last, strict=True):
                if not start <= at < end:
                    assert nxa.text("show", f"0.nxa:{name}") == right, at
                elif record.tag != "SUMS" or at < offset + 64:  # Not the padding.
                    assert f"0.nxa:{name}: " in nxa.error("show", f"0.nxa:{name}"), at


def test_a_damaged_index_warns_and_is_not_added_to(nxa, mixed):
    saved(nxa, [flipped(mixed, len(mixed) - 60)])
    assert b"index is damaged" in nxa("show", "0.nxa:c").stderr
    assert "index" in nxa.error("run", RAMP, "-o", "0.nxa:d")


def test_verify_names_each_damaged_chunk_and_a_slice_reads_only_its_own(nxa):
    array = np.arange(40_000).reshape(200, 200)
    write(nxa, "a.nxa:grid/t", array, "--chunks", "50,50")
    content = (nxa.folder / "a.nxa").read_bytes()
    chunks = offsets_of(content, "CHNK")
    saved(nxa, [flipped(content, *(offset + 60 for offset in chunks[:6] + chunks[7:]))])
    lines = nxa("verify", "0.nxa", status=1).stdout.decode().splitlines()
    assert len(lines) == 15
    assert lines[6] == "0.nxa:grid/t: the chunk at [50, 150] is damaged: it fails its checksum"
    assert (
        nxa.text("run", "x[50:100, 100:150] | sum", "0.nxa") == f"{array[50:100, 100:150].sum()}\n"
    )


@pytest.mark.parametrize("dtype", ["uint8", "uint4"])
def test_a_slice_of_a_plain_array_checks_just_the_blocks_that_it_touches(nxa, dtype):
    block = 65536 * (2 if dtype == "uint4" else 1)
    array = random_array(dtype, (5 * block,))
    write(nxa, "a.nxa", array, "--compress=none")
    content = (nxa.folder / "a.nxa").read_bytes()
    data = offsets_of(content, "DATA")[0] + 56
    assert data % 4096 == 0
    saved(nxa, [flipped(content, data + 65536 + 9, data + 3 * 65536 + 9)])
    for index in (2 * block, 3 * block - 1):
        assert nxa.text("run", f"x[{index}]", "0.nxa") == f"{array[index]}\n"
    assert "block 1" in nxa.error("run", f"x[{2 * block - 1}]", "0.nxa")
    assert "block 3" in nxa.error("run", f"x[{2 * block}:]", "0.nxa", "-o", "out.npy")
    assert b"0.nxa:data: block 1" in nxa("verify", "0.nxa", status=1).stdout


def test_an_addition_cut_at_any_length_leaves_what_was_there(nxa, mixed):
    nxa("run", "arange(7)", "-o", "mixed.nxa:a", "-O")
    added = (nxa.folder / "mixed.nxa").read_bytes()[len(mixed) :]
    names = saved(nxa, [mixed + added[:length] for length in range(len(added) + 1)])
    done = nxa("verify", *names)
    assert done.stdout.count(b": ok, 3 arrays") == len(names)
    assert done.stderr.count(b"did not finish") == len(names) - 1
    reports = [json.loads(line) for line in nxa.text("info", "--json", *names).splitlines()]
    assert all(report["arrays"] == reports[0]["arrays"] for report in reports)
    assert nxa.text("show", f"{names[-1]}:a") == nxa.text("run", RAMP)

    for name in (names[0], names[-1]):
        nxa("run", "ones(3, dtype=bit)", "--compress=none", "-o", f"{name}:d")
    assert (nxa.folder / names[0]).read_bytes() == (nxa.folder / names[-1]).read_bytes()


def test_a_newer_file_is_refused_by_name(nxa, mixed):
    saved(nxa, [forged(mixed, 8, b"\2"), forged(mixed, 16, b"\4"), forged(mixed, 24, b"\1")])
    assert "version 2" in nxa.error("verify", "0.nxa")
    assert "feature 2" in nxa.error("info", "1.nxa")
    assert nxa.text("show", "2.nxa:c") == "[0, 1, 2]\n"
    assert "feature 0" in nxa.error("run", RAMP, "-o", "2.nxa:d")


@pytest.mark.parametrize(
    ("field", "skip", "new", "reason"),
    [
        (b"TYPE", 8, b"\x19", "dtype 25"),
        (b"CODC", 8, b"\2", "codec 2"),
        (b"sort", 0, b"S", "field Sort"),
    ],
)
def test_a_newer_array_is_listed_and_the_others_are_read(nxa, mixed, field, skip, new, reason):
    saved(nxa, [forged(mixed, mixed.rindex(field) + skip, new)])
    (newer,) = json.loads(nxa.text("info", "--json", "0.nxa"))["unsupported"]
    assert (newer["name"], reason in newer["reason"]) == ("c", True)
    assert reason in nxa.error("show", "0.nxa:c")
    assert reason in nxa.error("verify", "0.nxa")
    assert nxa.text("show", "0.nxa:b") == nxa.text("run", RAMP)


def test_an_unknown_optional_field_is_passed_over(nxa, stream):
    content = forged(stream, stream.index(b"sort"), b"note")
    assert nxa.text("show", stdin=content) == "[0, 1, 2, 3, 4, 5]\n"


@pytest.mark.parametrize("new", [b"\xff", b"\0"])
def test_records_that_lie_under_good_checksums_are_survived(nxa, mixed, new):
    names = saved(nxa, [forged(mixed, at, new) for at in range(len(mixed))])
    assert "out of memory" not in nxa.error("verify", "-q", *names)


@pytest.mark.parametrize(
    ("field", "numbers", "reason"),
    [
        (b"SHAP", [2**27, 2**27], "2^53"),
        (b"SHAP", [2**26, 2**26], "limit of 134217728"),
        (b"GRID", [2**20, 2**20], "limit of 1.0 GiB"),
        (b"SHAP", [2**13, 2**13], "does not fit"),
    ],
)
def test_a_description_that_claims_too_much_is_refused(nxa, field, numbers, reason):
    nxa("run", "arange(6) | reshape(2, 3)", "-o", "a.nxa")
    content = (nxa.folder / "a.nxa").read_bytes()
    saved(nxa, [forged(content, content.index(field) + 8, struct.pack("<2q", *numbers))])
    assert reason in nxa.error("run", "sum", "0.nxa")


def test_a_chunk_that_the_file_could_not_hold_is_refused(nxa):
    nxa("run", "arange(6) | reshape(2, 3)", "-o", "a.nxa")
    content = (nxa.folder / "a.nxa").read_bytes()
    for field in [b"SHAP", b"GRID"]:
        content = forged(content, content.index(field) + 8, struct.pack("<2q", 2**13, 2**14))
    assert "cannot hold 1073741824" in assert_all_damaged(nxa, [content])[0]


@pytest.mark.usefixtures("unsanitized")
def test_a_small_stream_gets_no_room_for_its_claims(nxa):
    content = nxa("run", "arange(6) | reshape(2, 3)", "-o", "-").stdout
    streams = [forged(content, at + 8, struct.pack("<q", 2**30 - 8)) for at, _ in records(content)]
    for field in [b"SHAP", b"GRID"]:
        content = forged(content, content.index(field) + 8, struct.pack("<2q", 2**13, 2**14))
    for stream in [*streams, content]:
        command = ["prlimit", f"--as={2**29}", nxa.binary, "run", "x[0]", "-"]
        done = subprocess.run(command, input=stream, capture_output=True)
        assert (done.returncode, b"cut off" in done.stderr) == (2, True), done.stderr


def test_verify_works_on_other_formats(nxa):
    with h5py.File(nxa.folder / "a.h5", "w") as file:
        dataset = file.create_dataset("t", data=np.arange(400.0), chunks=(100,), fletcher32=True)
        third = dataset.id.get_chunk_info(2).byte_offset
        file["u"] = [1, 2]
    assert nxa.text("verify", "a.h5").startswith("a.h5: ok, 2 arrays")
    (nxa.folder / "b.h5").write_bytes(flipped((nxa.folder / "a.h5").read_bytes(), third + 5))
    (line,) = nxa("verify", "b.h5", status=1).stdout.splitlines()
    assert line.startswith(b"b.h5:t: ")
    assert b"the chunk at [200]" in line
    assert nxa.text("verify", "b.h5", "--exclude", "t").startswith("b.h5: ok, 1 array")

    two = as_npy(np.arange(9)) * 2
    assert nxa.text("verify", "-", stdin=two) == "-: ok, 2 arrays, 144 B\n"
    assert b"cut off" in nxa("verify", "-", stdin=two[:-1], status=1).stdout
    assert b"a.h5: ok" in nxa("verify", "missing.nxa", "a.h5", status=2).stdout
