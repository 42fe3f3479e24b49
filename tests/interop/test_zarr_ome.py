"""The metadata of OME-Zarr images is upgraded with their store, and never left false."""

import json

import numpy as np
import pytest
import zarr

pytestmark = pytest.mark.filterwarnings("ignore")

PYRAMID = {
    "axes": [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"],
    "datasets": [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": [2.0**n] * 2}]}
        for n in range(2)
    ],
}
OMERO = {"channels": [{"color": "FF0000"}]}


def add_image(group, version="0.4"):
    group.attrs["multiscales"] = [PYRAMID | {"version": version}]
    for level, side in enumerate((4, 2)):
        group.create_array(str(level), data=np.eye(side, dtype="u2"))


@pytest.fixture
def image(nxa):
    attributes = {"omero": OMERO | {"version": "0.4"}, "stain": "DAPI"}
    root = zarr.create_group(nxa.folder / "a.zarr", zarr_format=2, attributes=attributes)
    add_image(root)
    return root


def attributes_of(nxa, path):
    return dict(zarr.open(nxa.folder / path, mode="r").attrs)


@pytest.mark.parametrize("between", ["b.zarr", "b.nxa", "b.h5"])
def test_version_4_becomes_5(nxa, image, between):
    labels = image.create_group("labels", attributes={"labels": ["cells"]})
    add_image(labels.create_group("cells", attributes={"image-label": {"version": "0.4"}}))
    nxa("convert", "a.zarr", between)
    nxa("convert", between, "c.zarr", "-e", "cast(u8)")
    ome = {"version": "0.5", "multiscales": [PYRAMID]}
    assert attributes_of(nxa, "c.zarr") == {"stain": "DAPI", "ome": ome | {"omero": OMERO}}
    assert attributes_of(nxa, "c.zarr/labels") == {"ome": {"version": "0.5", "labels": ["cells"]}}
    assert attributes_of(nxa, "c.zarr/labels/cells") == {"ome": ome | {"image-label": {}}}
    for level in ("0", "1", "labels/cells/1"):
        assert zarr.open_array(nxa.folder / "c.zarr" / level).metadata.dimension_names == ("y", "x")


def test_a_plate_is_upgraded_with_its_wells(nxa):
    plate, well = {"wells": [{"path": "A/1"}]}, {"images": [{"path": "0"}]}
    root = zarr.create_group(nxa.folder / "a.zarr", zarr_format=2)
    root.attrs["plate"] = plate | {"version": "0.4"}
    add_image(root.create_group("A/1", attributes={"well": well}).create_group("0"))
    nxa("convert", "a.zarr", "b.zarr")
    assert attributes_of(nxa, "b.zarr") == {"ome": {"version": "0.5", "plate": plate}}
    assert attributes_of(nxa, "b.zarr/A/1") == {"ome": {"version": "0.5", "well": well}}


@pytest.mark.parametrize("level", ["a.zarr:1", "a.zarr/1"])
def test_a_level_has_named_axes_and_no_missing_pixels(nxa, image, level):
    image["1"].attrs["_ARRAY_DIMENSIONS"] = ["dim_0", "dim_1"]
    nxa("run", "x", level, "-o", "b.zarr")
    copy = zarr.open_array(nxa.folder / "b.zarr")
    assert (copy.metadata.dimension_names, dict(copy.attrs)) == (("y", "x"), {})


@pytest.mark.parametrize("output", ["b.zarr", "b.nxa", "b.h5"])
@pytest.mark.parametrize(
    "change", [["-e", "x[::2]"], ["-e", "permute(1, 0)"], ["-e", "flip(0)"], ["--exclude", "1"]]
)
def test_false_metadata_is_a_loss(nxa, image, output, change):
    error = nxa.error("convert", "a.zarr", output, *change)
    assert "OME metadata" in error
    assert "--allow-loss" in error
    nxa("convert", "a.zarr", output, *change, "--allow-loss")
    assert nxa.info(output)["attributes"] == {"stain": "DAPI"}


def test_replacing_a_level_must_keep_its_shape(nxa, image):
    nxa("convert", "a.zarr", "b.zarr")
    nxa("run", "ones(2, 2)", "-o", "b.zarr:1", "-O")
    assert zarr.open_array(nxa.folder / "b.zarr/1").metadata.dimension_names == ("y", "x")
    smaller = ["run", "ones(1, 2)", "-o", "b.zarr:1", "-O"]
    assert "OME metadata" in nxa.error(*smaller)
    np.save(nxa.folder / "small.npy", np.ones((1, 2)))
    nxa("convert", "small.npy", "b.zarr:1", "-O", "--allow-loss")
    assert attributes_of(nxa, "b.zarr") == {"stain": "DAPI"}


def test_an_older_version_is_a_loss(nxa):
    add_image(zarr.create_group(nxa.folder / "a.zarr", zarr_format=2), version="0.3")
    assert "version 0.3" in nxa.error("convert", "a.zarr", "b.zarr")
    nxa("convert", "a.zarr", "b.zarr", "--allow-loss")
    assert attributes_of(nxa, "b.zarr") == {}


@pytest.mark.parametrize("other", [[{"datasets": [{"path": "0"}]}], {"layout": []}, "many", 3])
def test_other_conventions_are_left_alone(nxa, other):
    attributes = {"multiscales": other, "labels": ["a"]}
    root = zarr.create_group(nxa.folder / "a.zarr", attributes=attributes)
    root.create_array("0", data=np.arange(4))
    nxa("convert", "a.zarr", "b.zarr", "-e", "x[::2]")
    assert json.loads((nxa.folder / "b.zarr/zarr.json").read_text())["attributes"] == attributes


@pytest.mark.parametrize("between", ["b.zarr", "b.h5"])
def test_version_2_of_zarr_gets_version_4(nxa, image, between):
    nxa("convert", "a.zarr", between)
    nxa("convert", between, "c.zarr", "--zarr-format=2", "--strict")
    assert attributes_of(nxa, "c.zarr") == dict(image.attrs)
    assert (nxa.folder / "c.zarr/0/0/0").is_file()
    nxa("diff", "a.zarr", "c.zarr")
