"""A slice of a tensor past 2 GiB reads only that slice. The files are sparse."""

import json
import re
import struct
import subprocess
import zipfile

import gguf_files
import numpy as np
import pytest
import torch_files

COUNT = 2**31 + 2**20
MARKS = bytes(range(1, 33))  # The last elements.


def pickled_tensor(legacy):
    storage = torch_files.Storage(np.broadcast_to(np.int8(0), COUNT))
    return torch_files.pickled({"a": torch_files.view(storage, 0, (COUNT,), (1,))}, 2, legacy)[0]


def put_elements(file, size=COUNT, last=MARKS):
    file.seek(size - len(last), 1)
    file.write(last)


def save_zip(file):
    """The large member's CRC is wrong, which a small slice does not notice."""
    with zipfile.ZipFile(file, "w") as archive:
        member = zipfile.ZipInfo("a/data/0")
        member.file_size = member.compress_size = COUNT
        member.CRC, member.header_offset = 1, 0
        file.write(member.FileHeader(zip64=True))
        put_elements(file)
        archive.filelist.append(member)
        archive.start_dir = file.tell()
        archive.writestr("a/data.pkl", pickled_tensor(legacy=False))


def save_legacy(file):
    file.write(torch_files.legacy_start(pickled_tensor(legacy=True), ["0"]))
    file.write(struct.pack("<q", COUNT))
    put_elements(file)


def save_gguf(file):
    file.write(gguf_files.from_fields(tensors=[(b"a", [COUNT], 24, 0)]))
    put_elements(file)


def save_q8_0(file):
    file.write(gguf_files.from_fields(tensors=[(b"a", [COUNT], 8, 0)]))
    put_elements(file, COUNT // 32 * 34, np.float16(1).tobytes() + MARKS)


@pytest.mark.parametrize("save", [save_zip, save_legacy, save_gguf, save_q8_0])
def test_a_slice_reads_little(nxa, save):
    path = nxa.folder / "model"
    with path.open("w+b") as file:
        save(file)
    # A shell's counts include those of the children that it has waited for.
    script = '"$0" run "x[-40::13]" model:a --to json && cat /proc/$$/io >&2'
    done = subprocess.run(["sh", "-c", script, nxa.binary], cwd=nxa.folder, capture_output=True)
    path.unlink()
    assert json.loads(done.stdout) == [0, 6, 19, 32], done.stderr
    assert int(re.search(rb"rchar: (\d+)", done.stderr)[1]) < 1 << 20
