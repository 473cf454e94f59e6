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
from entrotex.io.reading import Reading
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


def filled(tmp_path, heights, step=1.0, **others):
    """The slices, `step` mm apart, that contours at these heights in mm fill."""
    path = tmp_path / "scan.nii"
    image = sitk.GetImageFromArray(np.zeros((60, 12, 14), np.uint8))
    image.SetSpacing((0.75, 0.5, step))
    image.SetOrigin((-10, -20, 0))
    sitk.WriteImage(image, path)
    structures = {
        name: [around(height / 2.5, (1, 11), (2, 12)) for height in each]
        for name, each in {"a": heights, **others}.items()
    }
    source = one_source(rtstruct(tmp_path / "rs.dcm", structures))
    counts = open_masked(one_source(path), source, "a").mask.sum(axis=(1, 2))
    assert set(counts) <= {0, 100}
    return np.flatnonzero(counts).tolist()


@pytest.mark.parametrize(
    ("heights", "step", "expected"),
    [
        ([7, 52], 3, [2, 17]),
        ([5, 49], 2, [2, 24]),
        ([4, 7], 1, [4, 7]),
        ([10, 13, 16, 19], 1, range(9, 21)),
        ([10.4, 13.4, 16.4, 19.4], 1, range(9, 21)),
        ([10.5, 13.5, 16.5], 1, range(9, 18)),
        ([10, 13, 40, 43], 1, [*range(9, 15), *range(39, 45)]),
        ([10, 12, 14, 19, 24], 1, range(9, 25)),
        ([10, 25, 40], 1, [10, 25, 40]),
        ([0, 3, 6, 57, 60, 63], 1, [*range(8), *range(56, 60)]),
        (np.arange(8.2, 17), 4, [2, 3, 4]),
    ],
)
def test_a_plane_of_contours_fills_its_own_slab(tmp_path, heights, step, expected):
    assert filled(tmp_path, heights, step) == list(expected)


def test_other_structures_show_how_thick_the_slices_were(tmp_path):
    assert filled(tmp_path, [10], body=[4, 7, 10]) == [9, 10, 11]
    assert filled(tmp_path, [10, 13, 16], body=[4, 5]) == [10, 13, 16]


def test_a_structure_set_that_cites_the_scan_is_on_its_slices(tmp_path, scan):
    path = rtstruct(
        tmp_path / "rs.dcm", {"a": [around(i, (3, 5), (1, 12)) for i in (0, 2, 4)]}, "7"
    )
    dataset = pydicom.dcmread(path)
    series = item(RTReferencedSeriesSequence=item(SeriesInstanceUID="1.2.3"))
    dataset.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence = series
    for contour in dataset.ROIContourSequence[0].ContourSequence:
        contour.ContourImageSequence = item(ReferencedSOPInstanceUID="1.2.3.4")
    dataset.save_as(path)
    assert open_masked(scan, one_source(path)).mask.sum(axis=(1, 2)).tolist() == [22, 0, 22, 0, 22]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("undefined_length", [False, True])
def test_a_structure_set_that_is_cut_anywhere_is_refused(tmp_path, scan, undefined_length):
    structures = {name: [around(i, (3, 5), (1, 12)) for i in (1, 2)] for name in "abc"}
    dataset = pydicom.dcmread(path := rtstruct(tmp_path / "rs.dcm", structures))
    dataset["ROIContourSequence"].is_undefined_length = undefined_length
    dataset.save_as(path)
    data, image = path.read_bytes(), scan.open()
    for size in range(data.index(b"\x06\x30\x39\x00"), len(data), 2):
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match="cut short"):
            open_labels(one_source(path), image, scan)


def binary_segmentation(path, marks, step):
    """Frames `step` mm apart, on the rows and columns of `dicom_series`."""
    own = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[-10, -20, step * index]),
            SegmentIdentificationSequence=item(ReferencedSegmentNumber=1),
        )[0]
        for index in range(len(marks))
    ]
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[0.5, 0.75], SpacingBetweenSlices=step),
    )
    attributes = {"SegmentationType": "BINARY", "SegmentSequence": item(SegmentNumber=1)}
    attributes |= {"SOPClassUID": pydicom.uid.SegmentationStorage}
    attributes |= {
        "SharedFunctionalGroupsSequence": shared,
        "PerFrameFunctionalGroupsSequence": own,
    }
    attributes |= {"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0}
    packed = pydicom.pixels.pack_bits(marks)
    return one_source(dicom(path, marks, bits=8, PixelData=packed, **attributes))


def test_binary_frames_may_start_within_a_byte(tmp_path):
    marks = noise(9, 5, 7, high=2)
    scan = one_source(dicom_series(tmp_path / "ct", marks.astype(np.uint16)))
    source = binary_segmentation(tmp_path / "seg", marks, 2.5)
    np.testing.assert_array_equal(open_masked(scan, source).mask, marks)


def test_a_segmentation_of_thicker_slices_is_on_another_grid(tmp_path, scan):
    marks = noise(2, 12, 14, high=2)
    source = binary_segmentation(tmp_path / "seg", marks, 7.5)
    with pytest.raises(InputError, match="another grid.*`resample_mask`"):
        open_masked(scan, source)
    resampled = open_masked(one_source(scan.name, Reading(resample_mask=True)), source)
    np.testing.assert_array_equal(resampled.mask, marks[[0, 0, 1, 1, 1]])


def test_a_slicer_segment_is_chosen_by_its_label_value(tmp_path, scan):
    source = one_source(slicer_segments(tmp_path / "a.seg.nrrd"))
    np.testing.assert_array_equal(open_masked(scan, source, "4").mask, BAR)


@pytest.mark.parametrize("seed", range(4))
def test_a_resampled_mask_is_itks(tmp_path, seed):
    rng = np.random.default_rng(seed)
    theirs = by_itk(tmp_path / "scan.nrrd", np.zeros((14, 30, 40), np.uint8))
    labels = sitk.GetImageFromArray(rng.integers(0, 4, (4, 5, 6), np.uint8))
    labels.SetDirection(Rotation.from_rotvec(rng.normal(size=3)).as_matrix().ravel())
    labels.SetSpacing(rng.uniform(0.4, 1.2, 3))
    labels.SetOrigin(theirs.TransformIndexToPhysicalPoint((20, 15, 7)))
    sitk.WriteImage(labels, tmp_path / "labels.nrrd")
    expected = sitk.Resample(labels, theirs, interpolator=sitk.sitkNearestNeighbor)
    scan = one_source(tmp_path / "scan.nrrd", Reading(resample_mask=True))
    values, _ = open_classes(one_source(tmp_path / "labels.nrrd"), scan.open(), scan)
    assert values.any()
    np.testing.assert_array_equal(values, sitk.GetArrayFromImage(expected))


def test_a_mask_that_is_off_the_grid(tmp_path):
    by_itk(tmp_path / "scan.nrrd", VOLUME)
    mask = by_itk(tmp_path / "mask.nrrd", VOLUME % 2)

    def moved(shift, **options):
        mask.SetOrigin((-3 + shift, 8, 40))
        sitk.WriteImage(mask, tmp_path / "mask.nrrd")
        scan = one_source(tmp_path / "scan.nrrd", Reading(**options))
        return open_masked(scan, one_source(tmp_path / "mask.nrrd")).mask

    np.testing.assert_array_equal(moved(0.01), VOLUME % 2)
    np.testing.assert_array_equal(moved(0.6, mask_tolerance=0.7), VOLUME % 2)
    with pytest.raises(InputError, match="another grid"):
        moved(0.6, mask_tolerance=0.1)
    with pytest.warns(UserWarning, match="reaches beyond its image"):
        moved(3, resample_mask=True)
    with pytest.raises(InputError, match="does not lie on it"):
        moved(300, resample_mask=True)
