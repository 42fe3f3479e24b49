"""The jobs that read, write and rechunk Zarr, beside TensorStore, zarrs and zarr-python."""

from pathlib import Path

import numpy as np
import zarr
from format_jobs import CHUNKS, make_field
from jobs import Array, Job, Scripts, shaped
from zarr.codecs import ZstdCodec

SHARDS = (4096, 4096)
MAP = (361, 720)
SERIES = (-1, 32, 32)

ZARR_IMPORTS = {
    "zarr-python": "import numpy as np, zarr",
    "zarrs": "import numpy as np, zarr, zarrs\n"
    "zarr.config.set({'codec_pipeline.path': 'zarrs.ZarrsCodecPipeline'})",
}

# nxa does not sync a new output either.
TENSORSTORE = """
import numpy as np, tensorstore as ts
def store(path, **how):
    spec = {'driver': 'zarr3', 'kvstore': {'driver': 'file', 'path': path}}
    return ts.open(spec, context=ts.Context({'file_io_sync': False}), **how).result()
"""

SAVE_ROWS = """
with open('out.npy', 'wb') as file:
    header = {'descr': '<f4', 'fortran_order': False, 'shape': z.shape}
    np.lib.format.write_array_header_1_0(file, header)
    for start in range(0, z.shape[0], ROWS):
        np.asarray(z[start : min(start + ROWS, z.shape[0])]).tofile(file)
"""


def make_zarr(folder: Path, noise: Array) -> Array:
    field = make_field(folder, noise)
    path = folder / "in.zarr"
    zarr.create_array(path, data=field, chunks=CHUNKS, compressors=ZstdCodec(), overwrite=True)
    return field


def make_maps(folder: Path, noise: Array) -> Array:
    maps = shaped(make_field(folder, noise), -1, *MAP)
    path = folder / "in.zarr"
    zarr.create_array(path, data=maps, chunks=(1, *MAP), compressors=ZstdCodec(), overwrite=True)
    return maps


def load_zarr(path: Path) -> Array:
    return np.asarray(zarr.open_array(path)[...])


def reading_peers() -> dict[str, Scripts]:
    openings = {
        name: f"{text}\nz = zarr.open_array('in.zarr')" for name, text in ZARR_IMPORTS.items()
    }
    openings["TensorStore"] = f"{TENSORSTORE}z = store('in.zarr')"
    bodies = {"whole": "np.save('out.npy', np.asarray(z[...]))"}
    bodies |= {f"{n} rows": SAVE_ROWS.replace("ROWS", str(n)) for n in (CHUNKS[0], 4 * CHUNKS[0])}
    return {
        peer: {variant: f"{opening}\n{body}" for variant, body in bodies.items()}
        for peer, opening in openings.items()
    }


def writing_peers(
    chunks: str, shards: tuple[int, ...] | None, rechunks: bool
) -> dict[str, Scripts]:
    """With nxa's level and checksum. `chunks` may use the shape of `x`."""
    zarr_body = f"""
codec = zarr.codecs.ZstdCodec(level=1, checksum=True)
storage = dict(chunks={chunks}, shards={shards}, compressors=codec)
zarr.create_array('out.zarr', shape=x.shape, dtype=x.dtype, **storage)[...] = x[...]
"""
    tensorstore_body = f"""
zstd = {{'name': 'zstd', 'configuration': {{'level': 1, 'checksum': True}}}}
codecs = [{{'name': 'bytes'}}, zstd]
layout = ts.ChunkLayout(read_chunk_shape={chunks}, write_chunk_shape={shards or chunks})
codec = ts.CodecSpec({{'driver': 'zarr3', 'codecs': codecs}})
z = store('out.zarr', create=True, dtype=x.dtype, shape=x.shape, chunk_layout=layout, codec=codec)
z.write(x).result()
"""
    sources = ("zarr.open_array('in.zarr')[...]", "store('in.zarr').read().result()")
    for_zarr, for_tensorstore = sources if rechunks else ["np.load('field.npy', mmap_mode='r')"] * 2
    scripts = {name: f"{text}\nx = {for_zarr}{zarr_body}" for name, text in ZARR_IMPORTS.items()}
    scripts["TensorStore"] = f"{TENSORSTORE}x = {for_tensorstore}{tensorstore_body}"
    return {peer: {"whole": script} for peer, script in scripts.items()}


def commas(extents: tuple[int, ...]) -> str:
    return ",".join(map(str, extents))


def writing_job(title: str, shards: tuple[int, ...] | None) -> Job:
    return Job(
        "x",
        title=title,
        source="field.npy",
        output="out.zarr",
        flags=("--chunks", commas(CHUNKS), *(("--shards", commas(shards)) if shards else ())),
        prepare=make_field,
        load=load_zarr,
        expected=lambda x: x,
        peers=writing_peers(str(CHUNKS), shards, rechunks=False),
    )


ZARR_JOBS = [
    Job(
        "x",
        title="read Zarr with zstd",
        source="in.zarr",
        prepare=make_zarr,
        expected=lambda x: x,
        peers=reading_peers(),
    ),
    writing_job("write Zarr with zstd", None),
    writing_job("write Zarr in shards", SHARDS),
    Job(
        "x",
        title="rechunk maps into time series",
        source="in.zarr",
        output="out.zarr",
        flags=("--chunks", commas(SERIES)),
        prepare=make_maps,
        load=load_zarr,
        expected=lambda x: x,
        peers=writing_peers(f"(x.shape[0], *{SERIES[1:]})", None, rechunks=True),
    ),
]
