"""Convert PET to the standardized uptake value (SUV) by body weight.

SUV = activity concentration (Bq/ml) x weight (g) / dose (Bq), with the dose decayed to the time
that the image stands for. The rules for that time and for vendors' private factors follow QIBA's
vendor-neutral pseudo-code; the formulas of the other kinds of SUV are those that DICOM cites.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pydicom.valuerep import DA, DT, TM

from entrotex.errors import InputError
from entrotex.io.formats.dicom.frames import Frame, value_mappings

PHILIPS_SUV_FACTOR, PHILIPS_ACTIVITY_FACTOR, GE_SCAN_TIME = 0x70531000, 0x70531009, 0x0009100D
# An enhanced file gives its units as a UCUM code.
UCUM_UNITS = {"Bq/ml": "BQML", "g/ml{SUVbw}": "GML", "{SUVbw}g/ml": "GML"}
LARGEST_MEGABECQUERELS, LARGEST_KILOGRAMS = 10_000, 1000
MOST_HALF_LIVES = 10  # From the injection to the scan
# In seconds:
LONGEST_LEAD = 300  # A dynamic scan starts a little before the injection.
SAME_DAY_HALF_LIFE = 6 * 3600  # A tracer that lasts longer may have been injected days before.
SAME_TIME = 60
DAY = timedelta(days=1)

START_TIME, START_DATE_TIME = "RadiopharmaceuticalStartTime", "RadiopharmaceuticalStartDateTime"


def in_suv(name: Path, frames: Sequence[Frame]) -> list[Frame]:
    """The frames of one PET scan, with their values in SUV by body weight (g/ml)."""
    factors = _Scan(name, frames).factors()
    pairs = zip(frames, factors, strict=True)
    return [replace(frame, pixels=frame.pixels.astype(float) * factor) for frame, factor in pairs]


class _Scan:
    """The tags of a series, read only as the conversion needs them."""

    def __init__(self, name: Path, frames: Sequence[Frame]) -> None:
        self.name, self.frames = name, frames
        self.known: dict[str, Any] = {}

    def factors(self) -> list[float]:
        """What each frame's rescaled values are multiplied by."""
        if (modality := self.tag("Modality")) != "PT":
            raise self.fault(f"its Modality is {modality or 'missing'}, and not PT")
        corrections = self.tag("CorrectedImage")
        is_uncorrected = corrections and "ATTN" not in corrections
        if is_uncorrected or self.tag("AttenuationCorrected") == "NO":
            raise self.fault("it is not corrected for attenuation")
        units = self.units()
        if units == "BQML":
            return self.from_activity()
        if units in ("GML", "CM2ML"):
            return [self.from_other_suv(units)] * len(self.frames)
        if units == "CNTS":
            if all(factors := self.philips_factors(PHILIPS_SUV_FACTOR)):
                return factors
            if all(factors := self.philips_factors(PHILIPS_ACTIVITY_FACTOR)):
                return [a * b for a, b in zip(factors, self.from_activity(), strict=True)]
            raise self.fault("its Units are CNTS, and it has neither of Philips' scale factors")
        raise self.fault(f"its Units are {units}, which are no activity concentration")

    def units(self) -> str:
        first = self.frames[0]
        if not self.tag("Units") and (mappings := value_mappings(first.scan, first.index)):
            code = mappings[0].MeasurementUnitsCodeSequence[0].CodeValue
            return UCUM_UNITS.get(code, code)
        return self.required("Units")

    def philips_factors(self, tag: int) -> list[float]:
        return [max(float(_private(frame, tag) or 0), 0) for frame in self.frames]

    def from_other_suv(self, units: str) -> float:
        kind = self.tag("SUVType") or ("BW" if units == "GML" else "BSA")
        if (kind == "BSA") != (units == "CM2ML"):
            raise self.fault(f"its SUVType, {kind}, contradicts its Units, {units}")
        if kind == "BW":
            return 1.0
        weight, height = self.kilograms(), 100 * self.positive("PatientSize")
        if height > 300:
            raise self.fault(f"its PatientSize, {height / 100:g}, is no height in metres")
        if kind == "BSA":  # Du Bois's area, in square centimetres.
            return 1000 * weight / (71.84 * height**0.725 * weight**0.425)
        squared, bmi = (weight / height) ** 2, weight / (height / 100) ** 2
        masses = {
            "LBM": (1.10 * weight - 120 * squared, 1.07 * weight - 148 * squared),
            "LBMJAMES128": (1.10 * weight - 128 * squared, 1.07 * weight - 148 * squared),
            "LBMJANMA": (9270 * weight / (6680 + 216 * bmi), 9270 * weight / (8780 + 244 * bmi)),
            "IBW": (48.0 + 1.06 * (height - 152), 45.5 + 0.91 * (height - 152)),
        }
        if kind not in masses or min(masses[kind]) <= 0:
            raise self.fault(f"its SUVType, {kind}, cannot be converted to body weight")
        male, female = masses[kind]
        by_sex = {"M": male, "F": female}
        return weight / by_sex.get(self.required("PatientSex"), (male + female) / 2)

    def from_activity(self) -> list[float]:
        factor, correction = 1000 * self.kilograms() / self.becquerels(), self.decay_correction()
        if correction == "ADMIN":
            return [factor] * len(self.frames)
        if correction == "START":
            times = [self.reference_time()] * len(self.frames)
        elif correction == "NONE":
            times = [self.mean_activity_time(frame) for frame in self.frames]
        else:
            raise self.fault(f"its DecayCorrection, {correction}, is not START, ADMIN or NONE")
        injection, half_life = self.injection_time(min(times)), self.half_life()
        return [factor * 2 ** ((time - injection).total_seconds() / half_life) for time in times]

    def decay_correction(self) -> str:
        if enhanced := self.tag("DecayCorrected"):
            return "START" if enhanced == "YES" else "NONE"
        correction, corrections = self.required("DecayCorrection"), self.tag("CorrectedImage")
        if corrections and ("DECY" in corrections) == (correction == "NONE"):
            raise self.fault(f"its DecayCorrection, {correction}, contradicts its CorrectedImage")
        return correction

    def reference_time(self) -> datetime:
        """The start of the scan, to which its values were corrected for decay."""
        if stated := self.tag("DecayCorrectionDateTime"):
            return _local(stated)
        starts = [(start, each) for each in self.frames if (start := self.acquisition_time(each))]
        earliest, frame = min(starts, key=lambda pair: pair[0], default=(None, self.frames[0]))
        series = self.on_scan_day(frame.scan.get("SeriesDate"), frame.scan.get("SeriesTime"))
        # Post-processing may put its own, later, time in the series' place.
        if series and (earliest is None or series <= earliest + timedelta(seconds=1)):
            return series
        if stated := _private(frame, GE_SCAN_TIME):
            return _local(stated)
        if earliest is None:
            raise self.fault("it has no SeriesTime and no AcquisitionTime")
        offset = frame.get("", "FrameReferenceTime")
        if offset and frame.get("", "ActualFrameDuration"):
            return self.mean_activity_time(frame) - timedelta(milliseconds=float(offset))
        return earliest

    def acquisition_time(self, frame: Frame) -> datetime | None:
        if stated := frame.get("FrameContentSequence", "FrameAcquisitionDateTime"):
            return _local(stated)
        day = frame.get("", "AcquisitionDate")
        start = self.on_scan_day(day, frame.get("", "AcquisitionTime"))
        series = self.on_scan_day(None, frame.scan.get("SeriesTime"))
        if start and series and not day:  # A scan may run past midnight.
            start += DAY * round((series - start) / DAY)
        return start

    def mean_activity_time(self, frame: Frame) -> datetime:
        """When the activity had decayed to its mean over the frame's duration."""
        start = self.acquisition_time(frame)
        milliseconds = frame.get("FrameContentSequence", "FrameAcquisitionDuration")
        milliseconds = milliseconds or frame.get("", "ActualFrameDuration")
        if not (start and milliseconds):
            raise self.fault(f"it has no {'ActualFrameDuration' if start else 'AcquisitionTime'}")
        rate = math.log(2) / self.half_life()
        decay = rate * float(milliseconds) / 1000
        return start + timedelta(seconds=math.log(decay / -math.expm1(-decay)) / rate)

    def injection_time(self, scanned: datetime) -> datetime:
        stated, clock = self.tag(START_DATE_TIME), self.tag(START_TIME)
        if stated and len(str(stated)) == len("YYYYMMDD"):
            injection = datetime.combine(_local(stated), TM(self.required(START_TIME)))
        elif stated:
            injection = _local(stated)
            other = datetime.combine(injection, TM(clock)) if clock else injection
            if abs(injection - other).total_seconds() > SAME_TIME:
                raise self.fault(f"it gives two times of injection, {injection:%X} and {other:%X}")
        elif self.half_life() > SAME_DAY_HALF_LIFE:
            raise self.fault(f"it has no {START_DATE_TIME}, and its tracer lasts for days")
        else:
            injection = datetime.combine(scanned, TM(self.required(START_TIME)))
            # The last such time before the scan, which may be before midnight.
            injection += DAY * ((scanned + timedelta(seconds=LONGEST_LEAD) - injection) // DAY)
        elapsed = (scanned - injection).total_seconds()
        if not -LONGEST_LEAD <= elapsed <= MOST_HALF_LIVES * self.half_life():
            shown = "%Y-%m-%d %X" if stated else "%X"
            raise self.fault(
                f"its injection, at {injection:{shown}}, is after its scan, at "
                f"{scanned:{shown}}, or over {MOST_HALF_LIVES} half-lives before it"
            )
        return injection

    def on_scan_day(self, day: Any, clock: Any) -> datetime | None:
        """Anonymizers may remove a date. Times of day are enough if all of them are removed."""
        scan = self.frames[0].scan
        day = day or scan.get("SeriesDate") or scan.get("AcquisitionDate") or scan.get("StudyDate")
        return datetime.combine(DA(day or "20000101"), TM(clock)) if clock else None

    def half_life(self) -> float:
        return self.positive("RadionuclideHalfLife")

    def kilograms(self) -> float:
        if (weight := self.positive("PatientWeight")) < LARGEST_KILOGRAMS:
            return weight
        warnings.warn(f"{self.name}: its weight of {weight:g} is taken as grams", stacklevel=1)
        return weight / 1000

    def becquerels(self) -> float:
        if (dose := self.positive("RadionuclideTotalDose")) > LARGEST_MEGABECQUERELS:
            return dose
        if not self.tag("DecayCorrected"):  # MBq is the unit of enhanced files only.
            warnings.warn(f"{self.name}: its dose of {dose:g} is taken as MBq", stacklevel=1)
        return dose * 1e6

    def positive(self, keyword: str) -> float:
        if not 0 < (number := float(self.required(keyword))) < math.inf:
            raise self.fault(f"its {keyword} is {number:g}")
        return number

    def required(self, keyword: str) -> Any:
        if (value := self.tag(keyword)) in (None, ""):
            raise self.fault(f"it has no {keyword}")
        return value

    def tag(self, keyword: str) -> Any:
        """A value on which all the slices must agree."""
        if keyword not in self.known:
            first, *others = (_value(frame, keyword) for frame in self.frames)
            if differing := [value for value in others if value != first]:
                raise self.fault(f"its slices differ in {keyword}: {first} and {differing[0]}")
            self.known[keyword] = first
        return self.known[keyword]

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.name} cannot be converted to SUV: {cause}")


def _value(frame: Frame, keyword: str) -> Any:
    if not keyword.startswith("Radio"):
        return frame.get("", keyword)
    tracers = frame.get("", "RadiopharmaceuticalInformationSequence")
    return tracers[0].get(keyword) if tracers else None


def _private(frame: Frame, tag: int) -> Any:
    """A vendor's text, which comes as bytes from a file that does not state its type."""
    value = next(
        (tags[tag].value for tags in (frame.classic_tags, frame.scan) if tag in tags), None
    )
    return value.decode("ascii").strip("\0 ") if isinstance(value, bytes) else value


def _local(text: Any) -> datetime:
    """Without its time zone, which DICOM's separate dates and times do not have either."""
    moment = DT(str(text))
    return datetime.combine(moment.date(), moment.time())
