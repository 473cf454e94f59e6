import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from made_files import SERIES_AFFINE, dicom, dicom_series, item, noise, picture
from pydicom import uid

from entrotex.errors import InputError
from entrotex.io.images import read_image, read_volume
from entrotex.io.sources import find_sources, one_source

VOLUME = noise(5, 6, 7, dtype=np.uint16, high=4096)
SLICE = VOLUME[0]


@pytest.mark.parametrize(("slope", "kind"), [(1, np.int16), (20, np.int32), (0.5, np.float64)])
def test_rescaling(tmp_path, slope, kind):
    image = read_image(dicom(tmp_path / "a", SLICE, RescaleSlope=slope, RescaleIntercept=-1024))
    assert image.dtype == kind
    np.testing.assert_array_equal(image, SLICE * float(slope) - 1024)


def test_an_inverted_display_changes_no_number(tmp_path):
    path = dicom(tmp_path / "a", SLICE, "MONOCHROME1", RescaleSlope=2, RescaleIntercept=-9)
    np.testing.assert_array_equal(read_image(path), 2.0 * SLICE - 9)
    np.testing.assert_array_equal(one_source(path).open("shown").values, 2.0 * (4095 - SLICE) - 9)


def test_an_old_file_without_a_preamble(tmp_path):
    scan = pydicom.Dataset(dict(pydicom.dcmread(dicom(tmp_path / "a", SLICE)).items()))
    scan.SpecificCharacterSet = "ISO_IR 100"
    scan.save_as(tmp_path / "old", implicit_vr=True)
    np.testing.assert_array_equal(read_image(tmp_path / "old"), SLICE)


def test_padding_is_nodata(tmp_path):
    pixels = SLICE.astype(np.int16)
    pixels[0] = -2000
    image = read_image(dicom(tmp_path / "a", pixels, bits=16, PixelPaddingValue=-2000))
    np.testing.assert_array_equal(image.mask, pixels == -2000)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lambda pixels: imagecodecs.ljpeg_encode(pixels, bitspersample=16)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.HTJ2KLossless, lambda pixels: imagecodecs.htj2k_encode(pixels, reversible=True)),
    ],
)
def test_lossless_jpeg(tmp_path, syntax, encode, signed):
    pixels = SLICE.astype(np.int16) - 2000 if signed else SLICE
    scan = pydicom.dcmread(dicom(tmp_path / "a", pixels, bits=16))
    scan.file_meta.TransferSyntaxUID = syntax
    scan.PixelData = pydicom.encaps.encapsulate([encode(pixels.view(np.uint16))])
    scan["PixelData"].VR = "OB"
    scan.save_as(tmp_path / "b", implicit_vr=False)
    np.testing.assert_array_equal(read_image(tmp_path / "b"), pixels, strict=True)


def test_a_series_is_ordered_by_position(tmp_path):
    raster = one_source(dicom_series(tmp_path, VOLUME)).open()
    np.testing.assert_array_equal(raster.values, VOLUME)
    np.testing.assert_allclose(raster.place.affine, SERIES_AFFINE)


def test_a_padded_series_can_travel_between_workers(tmp_path):
    from distributed.protocol import deserialize, serialize

    volume = read_volume(dicom_series(tmp_path, VOLUME, PixelPaddingValue=int(VOLUME[2, 3, 4])))
    arrived = deserialize(*serialize(volume[1:]))
    np.testing.assert_array_equal(arrived.mask, VOLUME[1:] == VOLUME[2, 3, 4])


def test_an_enhanced_file_places_and_scales_each_frame(tmp_path):
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[0.5, 0.75]),
    )
    frames = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[-10, -20, 2.5 * index]),
            PixelValueTransformationSequence=item(RescaleSlope=1, RescaleIntercept=-index),
        )[0]
        for index in reversed(range(5))
    ]
    groups = {"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": frames}
    raster = one_source(dicom(tmp_path / "a", VOLUME[::-1], **groups)).open()
    np.testing.assert_array_equal(raster.values, VOLUME - np.arange(5)[:, None, None])
    np.testing.assert_allclose(raster.place.affine, SERIES_AFFINE)


def test_a_missing_slice_is_refused(tmp_path):
    for path in dicom_series(tmp_path, VOLUME).iterdir():
        if pydicom.dcmread(path).ImagePositionPatient[2] == 5:
            path.unlink()
    with pytest.raises(InputError, match="4 slices .* not evenly spaced"):
        read_volume(tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("length", [0, 140, 400, -10])
@pytest.mark.parametrize("name", ["end.dcm", "IM9"])
def test_a_damaged_end_slice_does_not_shorten_the_volume_unnoticed(tmp_path, name, length):
    dicom_series(tmp_path, VOLUME)
    for path in list(tmp_path.iterdir()):
        if pydicom.dcmread(path).ImagePositionPatient[2] == 0:
            path.with_name(name).write_bytes(path.read_bytes()[:length])
            path.unlink()
    for source in find_sources([tmp_path]):
        with pytest.raises(InputError, match=name):
            source.open()


def test_an_empty_slice_is_noticed_among_hexadecimal_names(tmp_path):
    dicom_series(tmp_path, noise(3, 6, 7, dtype=np.uint16))
    for path, ending in zip(list(tmp_path.iterdir()), "DEF", strict=True):
        path.rename(tmp_path / f"7A3F01B{ending}")
    (tmp_path / "7A3F01C0").touch()
    with pytest.raises(InputError, match="incomplete series"):
        read_volume(tmp_path)


def test_a_folder_is_sorted_into_series_and_single_images(tmp_path):
    dicom_series(tmp_path / "ct", VOLUME)
    plan = pydicom.dcmread(dicom(tmp_path / "ct/plan.dcm", SLICE))
    plan.SOPClassUID = uid.RTStructureSetStorage
    del plan.Rows, plan.PixelData
    plan.save_as(tmp_path / "ct/plan.dcm")
    dicom(tmp_path / "xray/left.dcm", SLICE)
    dicom(tmp_path / "xray/right.dcm", SLICE)
    picture(tmp_path / "photo.png", noise(4, 4))
    found = {
        s.name.relative_to(tmp_path).as_posix(): len(s.files) for s in find_sources([tmp_path])
    }
    assert found == {"ct": 5, "photo.png": 1, "xray/left.dcm": 1, "xray/right.dcm": 1}


def enhanced(path, frames):
    """`frames` are (slice, echo time); the pixels are those of the slice plus the echo time."""
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[0.5, 0.75]),
    )
    own = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[-10, -20, 2.5 * index]),
            MREchoSequence=item(EffectiveEchoTime=echo),
        )[0]
        for index, echo in frames
    ]
    pixels = np.array([VOLUME[index] + echo for index, echo in frames])
    groups = {"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": own}
    return dicom(path, pixels, bits=16, **groups)


def test_each_echo_is_a_volume_and_a_missing_frame_is_refused(tmp_path):
    frames = [(index, echo) for index in (3, 0, 4, 1, 2) for echo in (80, 9)]
    image = one_source(enhanced(tmp_path / "a", frames)).open()
    assert image.frame_axes == ("echo",)
    np.testing.assert_array_equal(image.values, [VOLUME + 9, VOLUME + 80])
    for faulty in (frames[1:], frames[2:], [*frames, frames[0]], [(0, 9), (1, 9), (3, 9)]):
        with pytest.raises(InputError, match="missing"):
            one_source(enhanced(tmp_path / "b", faulty)).open()


def test_a_series_at_two_times(tmp_path):
    dicom_series(tmp_path, VOLUME, "B", TemporalPositionIdentifier=2, AcquisitionNumber=7)
    dicom_series(tmp_path, VOLUME // 2, "A", TemporalPositionIdentifier=10, AcquisitionNumber=8)
    with pytest.raises(InputError, match="2 frames along time"):
        read_volume(tmp_path)
    np.testing.assert_array_equal(read_volume(tmp_path, frame=2), VOLUME // 2)


def test_copied_slices_are_refused(tmp_path):
    dicom_series(dicom_series(tmp_path, VOLUME), VOLUME, "COPY")
    with pytest.raises(InputError, match="10 slices lie at 5 places"):
        read_volume(tmp_path)


def test_a_film_runs_along_time(tmp_path):
    assert one_source(dicom(tmp_path / "a", VOLUME, FrameTime=40)).open().frame_axes == ("time",)


def test_what_lies_beside_a_series_is_passed_over(tmp_path):
    dicom_series(tmp_path, VOLUME)
    dicom(tmp_path / "RD.dcm", VOLUME, SOPClassUID=uid.RTDoseStorage)
    dicom(tmp_path / "IM77", VOLUME, SOPClassUID=uid.SegmentationStorage)
    for name, kind in [("XX_0001", "1.3.46.670589.11.0.0.12.2"), ("INDEX", "1.2.840.10008.1.3.10")]:
        (dataset,) = item(SOPClassUID=kind, SOPInstanceUID="1.2.5")
        dataset.save_as(tmp_path / name, implicit_vr=True, enforce_file_format=True)
    (tmp_path / "LOCKFILE").touch()
    (tmp_path / "VERSION").write_text("1.0")
    np.testing.assert_array_equal(read_volume(tmp_path), VOLUME)


def test_direction_cosines_that_differ_by_rounding_make_one_volume(tmp_path):
    for index, plane in enumerate(VOLUME):
        cosine = 0.705 + (-1) ** index * 1e-7
        sine = (1 - cosine**2) ** 0.5
        dicom(
            tmp_path / f"{index}.dcm",
            plane,
            ImagePositionPatient=[0, 0, index],
            ImageOrientationPatient=np.round([cosine, sine, 0, -sine, cosine, 0], 9).tolist(),
            PixelSpacing=[1, 1],
        )
    np.testing.assert_array_equal(read_volume(tmp_path), VOLUME)


@pytest.mark.parametrize("step", [4, -4])
def test_a_reconstructed_spect_lies_where_itk_puts_it(tmp_path, step):
    place = item(ImagePositionPatient=[5, 6, 7], ImageOrientationPatient=[1, 0, 0, 0, -1, 0])
    path = dicom(
        tmp_path / "a.dcm",
        VOLUME,
        SOPClassUID=uid.NuclearMedicineImageStorage,
        Modality="NM",
        ImageType=["ORIGINAL", "PRIMARY", "RECON TOMO", "EMISSION"],
        SliceVector=[1, 2, 3, 4, 5],
        PixelSpacing=[2, 3],
        SpacingBetweenSlices=step,
        DetectorInformationSequence=place,
    )
    ours, theirs = one_source(path).open(), sitk.ReadImage(path)
    for index in [(0, 0, 0), (6, 2, 3)]:
        point = np.multiply([*theirs.TransformIndexToPhysicalPoint(index), 1], [-1, -1, 1, 1])
        at = (np.linalg.inv(ours.place.affine) @ point)[2::-1]
        np.testing.assert_allclose(at, at.round(), atol=1e-6)
        assert at.min() > -0.5 and ours.values[*at.round().astype(int)] == theirs[index]


def test_a_parametric_map_has_its_real_world_values(tmp_path):
    def mapping(first, last, **rule):
        (each,) = item(**rule)
        each.add_new("RealWorldValueFirstValueMapped", "US", first)
        each.add_new("RealWorldValueLastValueMapped", "US", last)
        return each

    def read(*mappings):
        shared = item(RealWorldValueMappingSequence=list(mappings))
        kind = {"SOPClassUID": uid.ParametricMapStorage, "SharedFunctionalGroupsSequence": shared}
        return read_image(dicom(tmp_path / "a", np.uint16([[1544, 1, 2, 9]]), **kind))[0]

    line = mapping(1000, 4095, RealWorldValueSlope=0.001, RealWorldValueIntercept=0.0)
    table = mapping(1, 2, RealWorldValueLUTData=[0.5, 8.0])
    assert read(line)[0] == pytest.approx(1.544)
    np.testing.assert_allclose(read(line, table), [1.544, 0.5, 8, np.nan])


@pytest.mark.parametrize("is_enhanced", [False, True])
def test_a_diffusion_series_has_a_volume_for_each_direction(tmp_path, is_enhanced):
    weightings = [(0, None), (1000, [0, 0, 1]), (1000, [0, 1, 0]), (1000, [1, 0, 0])]

    def series(folder, frames):
        folder.mkdir()
        scan = pydicom.dcmread(enhanced(tmp_path / "base", [(at, each) for each, at in frames]))
        for (each, _), groups in zip(frames, scan.PerFrameFunctionalGroupsSequence, strict=True):
            del groups.MREchoSequence
            groups.MRDiffusionSequence = item(
                DiffusionBValue=weightings[each][0],
                DiffusionGradientDirectionSequence=item(
                    DiffusionGradientOrientation=weightings[each][1]
                ),
            )
        if is_enhanced:
            scan.save_as(folder / "all")
        for number, (each, at) in enumerate([] if is_enhanced else frames):
            dicom(
                folder / str(number),
                VOLUME[at] + each,
                ImagePositionPatient=[-10, -20, 2.5 * at],
                ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
                PixelSpacing=[0.5, 0.75],
                DiffusionBValue=weightings[each][0],
                DiffusionGradientOrientation=weightings[each][1],
            )
        return one_source(folder).open()

    frames = [(each, at) for each in (2, 0, 3, 1) for at in range(5)]
    image = series(tmp_path / "a", frames)
    assert image.frame_axes == ("diffusion",)
    np.testing.assert_array_equal(image.values, [VOLUME + each for each in range(4)])
    with pytest.raises(InputError, match="missing or repeated"):
        series(tmp_path / "b", [(3, 0), *frames[1:]])
