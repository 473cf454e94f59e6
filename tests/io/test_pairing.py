import pytest

from entrotex.errors import InputError
from entrotex.io.pairing import Companions
from entrotex.io.sources import find_sources


def pair(folder, images, masks):
    for name in [*(f"images/{name}" for name in images), *(f"masks/{name}" for name in masks)]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    sources = find_sources([folder / "images"])
    return [
        found if isinstance(found, InputError) else str(found.name.relative_to(folder / "masks"))
        for found in Companions(folder / "masks", sources).pair(sources)
    ]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("a.1.jpg", "a.1.png"),
        ("Leaf.JPG", "leaf_mask.png"),
        ("a.jpg", "a.jpg.png"),
        ("a.tif", "mask-a.tif"),
        ("case_image.nii.gz", "case_seg.nii.gz"),
        ("p1/image.nii", "p1/mask.nii.gz"),
        ("oak/1.png", "1.png"),
    ],
)
def test_names_that_pair(tmp_path, image, mask):
    assert pair(tmp_path, [image], [mask, "a.2.png", "ash/1.png"]) == [mask]


def test_an_image_never_gets_another_folders_mask(tmp_path):
    ash, oak = pair(tmp_path, ["ash/1.png", "oak/1.png"], ["oak/1.png"])
    assert "nothing in" in str(ash)
    assert oak == "oak/1.png"


def test_doubt_is_an_error(tmp_path):
    shared = pair(tmp_path / "a", ["ash/1.png", "oak/1.png"], ["1.png"])
    assert all("several folders" in str(error) for error in shared)
    assert "both" in str(pair(tmp_path / "b", ["1.png"], ["1.png", "1_mask.png"])[0])


@pytest.mark.parametrize(
    ("image", "mask"),
    [("{}_0000.nii.gz", "{}.nii.gz"), ("{}_sat.jpg", "{}_gtFine_ids.png"), ("{}.tif", "{}m.tif")],
)
def test_an_ending_that_all_share_does_not_count(tmp_path, image, mask):
    images, masks = ([name.format(f"case_{n}") for n in (1, 21, 31)] for name in (image, mask))
    assert pair(tmp_path, images, masks) == masks
    alone = find_sources([tmp_path / "images" / images[1]])
    assert Companions(tmp_path / "masks", alone).pair(alone)[0].name.name == masks[1]


def test_an_ending_of_one_file_counts(tmp_path):
    assert "nothing in" in str(pair(tmp_path / "a", ["x_1.png"], ["x_2.png"])[0])
    assert "nothing in" in str(pair(tmp_path / "b", ["x_1.png", "x_2.png"], ["x.png"])[0])
