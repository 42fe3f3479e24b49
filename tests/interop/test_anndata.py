"""AnnData goes between HDF5, Zarr and nxa, and its own library finds it equal."""

import warnings

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

with warnings.catch_warnings(action="ignore"):  # It uses marks that only its own tests define.
    from anndata.tests.helpers import assert_equal

pytestmark = pytest.mark.filterwarnings("ignore")

CELLS, GENES = 3000, 40


def cells(**more):
    random = np.random.default_rng(0)
    obs = pd.DataFrame(
        {
            "kind": pd.Categorical(random.choice(["T cell", "β cell", None], CELLS)),
            "stage": pd.Categorical(random.integers(0, 3, CELLS), ordered=True),
            "doublet": random.random(CELLS) > 0.9,
            "note": [f"read {n}" * (n % 3) for n in range(CELLS)],
            "age": pd.array([31, None] * (CELLS // 2), dtype="Int64"),
            "donor": pd.array(["Åsa", None] * (CELLS // 2), dtype="string"),
        },
        index=[f"AAAC{n}-1" for n in range(CELLS)],
    )
    data = anndata.AnnData(
        scipy.sparse.random(CELLS, GENES, 0.1, format="csr", dtype="f4", random_state=0),
        obs=obs,
        var=pd.DataFrame(index=[f"gene{n}" for n in range(GENES)]),
        obsm={"X_pca": random.random((CELLS, 3)), "table": obs[["doublet"]]},
        obsp={"distances": scipy.sparse.csc_matrix((CELLS, CELLS))},
        layers={"dense": random.integers(0, 9, (CELLS, GENES))},
        uns={
            "colors": np.array(["#ff0000", "#00ff00"]),
            "log1p": {"base": None},
            "neighbors": {"method": "umap", "title": "", "k": 15, "exact": True},
            "empty": {"dict": {}, "list": []},
            **more,
        },
    )
    data.raw = data.copy()
    return data


def save(data, path):
    with anndata.settings.override(allow_write_nullable_strings=True):
        (data.write_zarr if path.suffix == ".zarr" else data.write_h5ad)(path)
    return load(path)


def load(path):
    return (anndata.read_zarr if path.suffix == ".zarr" else anndata.read_h5ad)(path)


@pytest.mark.parametrize(
    "route",
    [
        ["a.h5ad", "b.zarr", "c.nxa", "d.zarr --zarr-format=2", "e.h5ad", "f.h5ad --compress=gzip"],
        ["a.zarr", "b.h5ad", "c.nxa", "d.h5ad", "e.zarr --shards=-1 --chunks=2000"],
    ],
    ids=lambda route: route[1],
)
def test_it_comes_back_equal(nxa, route):
    source, *steps = route
    original = save(cells(), nxa.folder / source)
    for step in steps:
        output, *flags = step.split()
        nxa("convert", source, output, "--strict", *flags)
        if not output.endswith(".nxa"):
            assert_equal(load(nxa.folder / output), original, exact=True)
        source = output
    assert nxa.text("run", "x[-1]", f"{source}:obs/_index") == '"AAAC2999-1"\n'


def test_a_record_array_stays_one_in_hdf5_and_elsewhere_is_a_loss(nxa):
    names = np.rec.fromarrays([["a", "b"], ["c", "d"]], dtype=[("T", "O"), ("B", "O")])
    original = save(cells(ranks=names), nxa.folder / "a.h5ad")
    nxa("convert", "a.h5ad", "b.h5ad", "--strict")
    assert_equal(load(nxa.folder / "b.h5ad"), original, exact=True)

    assert "the record type of 'uns/ranks'" in nxa.error("convert", "a.h5ad", "c.zarr")
    nxa("convert", "a.h5ad", "c.zarr", "--allow-loss")
    ranks = load(nxa.folder / "c.zarr").uns["ranks"]
    assert {name: list(ranks[name]) for name in ranks} == {"T": ["a", "b"], "B": ["c", "d"]}
