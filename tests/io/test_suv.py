"""SUV from a PET series' tags, against values worked out by hand."""

import numpy as np
import pydicom
import pytest
from made_files import dicom_series, item, noise, picture

from entrotex import InputError, read_volume

STORED = noise(3, 4, 5, dtype=np.uint16, high=4096)
# 70 kg and 350 MBq give 2e-4 at the injection. The half-life is one hour, and so is the wait.
TAGS = {
    "Modality": "PT",
    "Units": "BQML",
    "CorrectedImage": ["ATTN", "DECY"],
    "DecayCorrection": "START",
    "PatientWeight": 70,
    "PatientSize": 1.75,
    "PatientSex": "F",
    "RescaleSlope": 0.5,
    "SeriesDate": "20240301",
    "SeriesTime": "110000",
    "AcquisitionDate": "20240301",
    "AcquisitionTime": "113000",
    "RadionuclideTotalDose": 350e6,
    "RadionuclideHalfLife": 3600,
    "RadiopharmaceuticalStartTime": "100000.00",
}
CLOCK, MOMENT = "RadiopharmaceuticalStartTime", "RadiopharmaceuticalStartDateTime"
HOUR_LONG_FRAME = np.log(2) / 0.5  # Its starting activity over its mean


def series(folder, private=(), **changes):
    tags = {name: value for name, value in (TAGS | changes).items() if value is not None}
    tracer = {name: tags.pop(name) for name in list(tags) if name.startswith("Radio")}
    dicom_series(folder, STORED, RadiopharmaceuticalInformationSequence=item(**tracer), **tags)
    for path in folder.iterdir() if private else ():
        scan = pydicom.dcmread(path)
        scan.add_new(*private)
        scan.save_as(path)
    return folder


@pytest.mark.filterwarnings("ignore:.*is taken as")
@pytest.mark.parametrize(
    ("changes", "factor"),
    [
        ({}, 4e-4),
        ({"DecayCorrection": "ADMIN", CLOCK: None}, 2e-4),
        ({CLOCK: None, MOMENT: "20240301090000+0100"}, 8e-4),
        ({CLOCK: "233000", "SeriesTime": "003000"}, 4e-4),
        (
            {
                CLOCK: "225500",
                "SeriesTime": "235500",
                "AcquisitionTime": "000500",
                "AcquisitionDate": None,
            },
            4e-4,
        ),
        ({CLOCK: "110100"}, 2e-4 * 2 ** (-1 / 60)),
        ({"SeriesDate": None, "AcquisitionDate": None}, 4e-4),
        ({"RadionuclideTotalDose": 350, "PatientWeight": 70_000}, 4e-4),
        ({"SeriesTime": "150000", "AcquisitionTime": "120000"}, 8e-4),
        ({"SeriesTime": "150000", "private": (0x0009100D, "DT", "20240301110000.00")}, 4e-4),
        (
            {"SeriesTime": "150000", "FrameReferenceTime": 1.8e6, "ActualFrameDuration": 3_600_000},
            4e-4 * HOUR_LONG_FRAME,
        ),
        (
            {"DecayCorrection": "NONE", "CorrectedImage": "ATTN", "ActualFrameDuration": 3_600_000},
            2e-4 * 2**1.5 * HOUR_LONG_FRAME,
        ),
        ({"Units": "CNTS", "private": (0x70531000, "DS", 0.003), "PatientWeight": None}, 0.003),
        ({"Units": "CNTS", "private": (0x70531009, "UN", b"2.5 ")}, 1e-3),
        ({"Units": "GML", "PatientWeight": None}, 1),
        ({"Units": "GML", "SUVType": "LBM"}, 70 / 51.22),
        ({"Units": "CM2ML"}, 70_000 / 18_481.4),
    ],
)
def test_suv(tmp_path, changes, factor):
    values = read_volume(series(tmp_path, **changes), suv=True)
    np.testing.assert_allclose(values, STORED * 0.5 * factor, rtol=1e-5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"Modality": "CT"}, "Modality is CT"),
        ({"PatientWeight": None}, "no PatientWeight"),
        ({"RadionuclideTotalDose": 0}, "RadionuclideTotalDose is 0"),
        ({CLOCK: None}, f"no {CLOCK}"),
        ({CLOCK: "113000"}, "at 11:30:00, is after its scan, at 11:00:00"),
        ({MOMENT: "20190301100000"}, "2019-03-01.*over 10 half-lives"),
        ({MOMENT: "20240301090000"}, "two times of injection"),
        ({"RadionuclideHalfLife": 282_000}, f"no {MOMENT}"),
        ({"CorrectedImage": ["DECY"]}, "attenuation"),
        ({"DecayCorrection": "NONE"}, "contradicts its CorrectedImage"),
        ({"Units": "CNTS"}, "Philips"),
        ({"Units": "PROPCPS"}, "PROPCPS"),
    ],
)
def test_tags_that_are_missing_or_contradict_each_other(tmp_path, changes, cause):
    with pytest.raises(InputError, match=f"cannot be converted to SUV: .*{cause}"):
        read_volume(series(tmp_path, **changes), suv=True)
    np.testing.assert_array_equal(read_volume(tmp_path), STORED * 0.5)


def test_slices_must_agree_and_be_dicom(tmp_path):
    scan = pydicom.dcmread(path := next(series(tmp_path / "pet").iterdir()))
    scan.PatientWeight = 80
    scan.save_as(path)
    with pytest.raises(InputError, match="slices differ in PatientWeight"):
        read_volume(tmp_path / "pet", suv=True)
    with pytest.raises(InputError, match="not DICOM"):
        read_volume(picture(tmp_path / "a.png", noise(4, 5)), suv=True)


def in_one_file(folder, shared, **changes):
    """The first slice of a series as an enhanced file, whose `shared` groups hold some tags."""
    scan = pydicom.dcmread(next(series(folder, **changes).iterdir()))
    stored = scan.pixel_array
    scan.SharedFunctionalGroupsSequence = item(**shared)
    scan.save_as(folder / "one.dcm")
    return folder / "one.dcm", stored


def test_a_converted_series_keeps_its_tags_in_a_group(tmp_path):
    moved = {name: TAGS[name] for name in ("Units", "DecayCorrection")}
    shared = {"UnassignedSharedConvertedAttributesSequence": item(**moved)}
    path, stored = in_one_file(tmp_path, shared, **dict.fromkeys(moved))
    np.testing.assert_allclose(read_volume(path, suv=True)[0], stored * 0.5 * 4e-4)


def test_a_mappings_unit_goes_with_its_own_scale(tmp_path):
    mapping = item(
        RealWorldValueSlope=0.001,
        RealWorldValueIntercept=0,
        MeasurementUnitsCodeSequence=item(CodeValue="g/ml{SUVbw}"),
    )
    path, stored = in_one_file(tmp_path, {"RealWorldValueMappingSequence": mapping}, Units=None)
    np.testing.assert_allclose(read_volume(path, suv=True)[0], stored * 0.001)
