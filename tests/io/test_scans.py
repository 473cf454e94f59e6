"""NRRD and MetaImage as ITK writes them, and regions under their own names."""

import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from made_files import dicom, dicom_series, item, noise, rtstruct
from scipy.spatial.transform import Rotation

from entrotex.errors import InputError
from entrotex.io.images import read_volume
from entrotex.io.masks import open_classes, open_labels, open_masked
from entrotex.io.pairing import Companions
from entrotex.io.sources import find_sources, one_source

VOLUME = noise(5, 12, 14, dtype=np.uint16, high=4096)
SUFFIXES = ["nrrd", "nhdr", "mha", "mhd"]


def by_itk(path, pixels, is_vector=False, compressed=False):
    image = sitk.GetImageFromArray(pixels, isVector=is_vector)
    axes = image.GetDimension()
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec([0.2, -0.4, 1] if axes > 2 else [0, 0, 1]).as_matrix()
    image.SetDirection(turn[:axes, :axes].ravel())
    image.SetSpacing((0.5, 0.75, 2, 1)[:axes])
    image.SetOrigin((-3, 8, 40, 0)[:axes])
    sitk.WriteImage(image, path, compressed)
    return image


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("shape", "dtype", "is_vector"),
    [
        ((6, 7), "u1", False),
        ((5, 6, 7), "i8", False),
        ((5, 6, 7), "f4", False),
        ((5, 6, 7, 2), "i2", True),
    ],
)
def test_values_and_places_are_itks(tmp_path, suffix, shape, dtype, is_vector):
    pixels = noise(*shape, dtype=dtype)
    theirs = by_itk(tmp_path / f"a.{suffix}", pixels, is_vector, compressed=dtype == "f4")
    ours = one_source(tmp_path).open()
    np.testing.assert_array_equal(ours.values, pixels, strict=True)
    assert (ours.band_count, ours.unit) == (1 + is_vector, "mm")
    assert ours.spacing == pytest.approx(theirs.GetSpacing()[::-1])
    axes = theirs.GetDimension()
    in_lps = (ours.place.affine @ [1, 2, 3 * (axes > 2), 1]) * [-1, -1, 1, 1]
    assert in_lps[:axes] == pytest.approx(theirs.TransformIndexToPhysicalPoint((1, 2, 3)[:axes]))


@pytest.mark.parametrize("suffix", ["nrrd", "mha"])
def test_a_fourth_axis_is_time(tmp_path, suffix):
    by_itk(tmp_path / f"a.{suffix}", noise(2, 5, 6, 7))
    assert one_source(tmp_path).open().frame_axes == ("time",)
    np.testing.assert_array_equal(read_volume(tmp_path, frame=2), noise(2, 5, 6, 7)[1])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_mask_of_any_format_fits_a_nifti_scan(tmp_path, suffix):
    by_itk(tmp_path / "scan.nii", VOLUME)
    by_itk(tmp_path / f"mask.{suffix}", VOLUME % 2)
    image = open_masked(one_source(tmp_path / "scan.nii"), one_source(tmp_path / f"mask.{suffix}"))
    np.testing.assert_array_equal(image.read()[1], VOLUME % 2 == 0)


def test_a_metaimage_header_as_people_write_it(tmp_path):
    (tmp_path / "a b.raw").write_bytes(b"vendor" + VOLUME.astype(">u2").tobytes())
    lines = ["NDims = 3", "DimSize = 14 12 5", "ElementType = MET_USHORT", "HeaderSize = -1"]
    lines += ["ElementByteOrderMSB = True", "ElementDataFile = a b.raw"]
    (tmp_path / "a.mhd").write_text("\r\n".join(lines))
    np.testing.assert_array_equal(read_volume(tmp_path), VOLUME, strict=True)
    assert one_source(tmp_path).parts() == [tmp_path / "a.mhd", tmp_path / "a b.raw"]


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_pixels_that_are_cut_short_missing_or_too_many(tmp_path, suffix, compressed):
    by_itk(path := tmp_path / f"a.{suffix}", VOLUME, compressed=compressed)
    holder = one_source(path).parts()[-1]
    holder.write_bytes(holder.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_volume(path)
    path.write_bytes(path.read_bytes().replace(b"14 12 5", b"90000 90000 5"))
    with pytest.raises(InputError, match="too large"):
        read_volume(path)
    if holder != path:
        holder.unlink()
        path.write_bytes(path.read_bytes().replace(b"90000 90000 5", b"14 12 5"))
        with pytest.raises(InputError, match=f"needs .*{holder.name}"):
            read_volume(path)


@pytest.fixture
def scan(tmp_path):
    return one_source(dicom_series(tmp_path / "ct", VOLUME, FrameOfReferenceUID="1.2.9"))


def around(index, rows, columns):
    """The contour around the voxels [index, rows[0]:rows[1], columns[0]:columns[1]] of `scan`."""
    x, y = -10 + 0.75 * (np.array(columns) - 0.5), -20 + 0.5 * (np.array(rows) - 0.5)
    return [(x[i], y[j], 2.5 * index) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]


RING, BAR = np.zeros((2, *VOLUME.shape), bool)
RING[1, 2:9, 3:10] = RING[3, 2:4, 3:5] = BAR[1:3, 3:5, 1:12] = True
RING[1, 4:6, 5:8] = False


def structure_set(path):
    ring = [around(1, (2, 9), (3, 10)), around(1, (4, 6), (5, 8)), around(3, (2, 4), (3, 5))]
    bar = [around(index, (3, 5), (1, 12)) for index in (1, 2)]
    return rtstruct(path, {"Ring": ring, "isocentre": [[(0, 0, 0)]], "Bär": bar})


def segmentation(path, kind="BINARY"):
    layers = [(1, RING * 1 + BAR * 0), (2, BAR * 1)]
    frames = [
        (n, at, plane) for n, layer in layers for at, plane in enumerate(layer) if plane.any()
    ]
    own = [
        item(
            # The rows run the other way.
            PlanePositionSequence=item(ImagePositionPatient=[-10, -20 + 0.5 * 11, 2.5 * index]),
            SegmentIdentificationSequence=item(ReferencedSegmentNumber=number),
        )[0]
        for number, index, _ in frames
    ]
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, -1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[0.5, 0.75]),
    )
    pixels = np.uint8([plane[::-1] for *_, plane in frames])
    dicom(
        path,
        pixels * 150 + 20,
        bits=8,
        SOPClassUID=pydicom.uid.SegmentationStorage,
        SpecificCharacterSet="ISO_IR 192",
        SegmentationType=kind,
        MaximumFractionalValue=255,
        SegmentSequence=item(SegmentNumber=1, SegmentLabel="Ring")
        + item(SegmentNumber=2, SegmentLabel="Bär"),
        SharedFunctionalGroupsSequence=shared,
        PerFrameFunctionalGroupsSequence=own,
    )
    if kind == "BINARY":
        dataset = pydicom.dcmread(path)
        dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 1, 1, 0
        dataset.PixelData = pydicom.pixels.pack_bits(pixels)
        dataset.save_as(path)
    return path


def slicer_segments(path):
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list", "domain", "domain", "domain"],
        "space directions": [[np.nan] * 3, [0.75, 0, 0], [0, 0.5, 0], [0, 0, 2.5]],
        "space origin": [-10, -20, 0],
        **{"Segment0_Name": "Ring", "Segment0_Layer": "0", "Segment0_LabelValue": "1"},
        **{"Segment1_Name": "B?r", "Segment1_Layer": "1", "Segment1_LabelValue": "4"},
    }
    nrrd.write(str(path), np.uint8([RING.T, 4 * BAR.T]), header)
    path.write_bytes(path.read_bytes().replace(b"B?r", "Bär".encode(), 1))
    return path


@pytest.mark.parametrize(
    "make",
    [structure_set, segmentation, lambda path: segmentation(path, "FRACTIONAL"), slicer_segments],
)
def test_structures_are_regions_under_their_own_names(tmp_path, scan, make):
    source, image = one_source(make(tmp_path / "structures")), scan.open()
    found = {each.label: each for each in open_labels(source, image, scan).regions(image, {})}
    assert list(found) == ["Ring", "Bär"]
    np.testing.assert_array_equal(found["Ring"].image.as_array().compressed(), VOLUME[RING])
    np.testing.assert_array_equal(open_masked(scan, source, "bär").mask, BAR)
    with pytest.raises(InputError, match="'Ring', 'Bär'; choose one with `region`"):
        open_masked(scan, source)
    values, names = open_classes(source, image, scan)
    assert names == {1: "Ring", 2: "Bär"}
    np.testing.assert_array_equal(values, np.where(BAR, 2, RING))


def test_contours_between_the_slices_reach_half_way(tmp_path, scan):
    contours = [around(height, (3, 5), (1, 12)) for height in (0.7, 1.4, 2.1)]
    source = one_source(rtstruct(tmp_path / "rs.dcm", {"bar": contours}))
    np.testing.assert_array_equal(open_masked(scan, source).mask, BAR)


def test_structures_go_with_the_scan_that_they_were_drawn_on(tmp_path, scan):
    own = structure_set(tmp_path / "ct/RS.2.dcm")
    other = rtstruct(tmp_path / "ct/RS.1.dcm", {"bar": [around(1, (3, 5), (1, 9))]}, "1.2.8")
    images = find_sources([tmp_path])
    assert [source.name for source in Companions(tmp_path, images).pair(images)] == [own]
    with pytest.raises(InputError, match="drawn on another scan"):
        open_masked(scan, one_source(other))


def test_the_ct_phantoms_contours_give_its_nifti_mask(data):
    folder = data / "ibsi/ct"
    scan = one_source(folder / "dicom/image")
    contoured = open_masked(scan, one_source(folder / "dicom/mask", masks=True))
    converted = open_masked(scan, one_source(folder / "nifti/mask"))
    assert contoured.mask.sum() > 100_000
    np.testing.assert_array_equal(contoured.mask, converted.mask)
