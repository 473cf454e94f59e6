import imagecodecs
import numpy as np
import pydicom
import pytest
from made_files import SERIES_AFFINE, dicom, dicom_series, noise, picture
from pydicom import uid

from entrotex.errors import InputError
from entrotex.io.images import read_image, read_volume
from entrotex.io.sources import find_sources, one_source

VOLUME = noise(5, 6, 7, dtype=np.uint16, high=4096)
SLICE = VOLUME[0]


def item(**attributes):
    dataset = pydicom.Dataset()
    for name, value in attributes.items():
        setattr(dataset, name, value)
    return [dataset]


@pytest.mark.parametrize(("slope", "kind"), [(1, np.int16), (20, np.int32), (0.5, np.float64)])
def test_rescaling(tmp_path, slope, kind):
    image = read_image(dicom(tmp_path / "a", SLICE, RescaleSlope=slope, RescaleIntercept=-1024))
    assert image.dtype == kind
    np.testing.assert_array_equal(image, SLICE * float(slope) - 1024)


def test_monochrome1_is_inverted(tmp_path):
    image = read_image(dicom(tmp_path / "a", SLICE, "MONOCHROME1"))
    np.testing.assert_array_equal(image, 4095 - SLICE)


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
def test_a_damaged_end_slice_does_not_shorten_the_volume_unnoticed(tmp_path, length):
    dicom_series(tmp_path, VOLUME)
    for path in list(tmp_path.iterdir()):
        if pydicom.dcmread(path).ImagePositionPatient[2] == 0:
            path.with_name("end.dcm").write_bytes(path.read_bytes()[:length])
            path.unlink()
    with pytest.raises(InputError):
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
