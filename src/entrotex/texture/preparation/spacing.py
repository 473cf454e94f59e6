"""The size of an image's pixels, and the size to which they are resampled."""

from typing import Any, NamedTuple

from entrotex.arrays import units
from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.texture.counting.regions import VoxelSize
from entrotex.texture.settings import TextureSettings, lengths

MAX_STRETCH = 1_000_000  # of a pixel's side, either way


class Spacing(NamedTuple):
    """`sizes` are in a `unit` of length, or None if there is none and they count pixels.

    `declared` is the spacing as the file or the user has it, if any: a bare `resample` is meant in
    the same unit. `thickness` is that of a volume of one slice. A stack that does not say how far
    apart its slices are is measured in voxels, but may know the spacing within a `plane`.
    """

    sizes: tuple[float, ...]
    unit: str | None
    declared: tuple[float, ...] | None
    thickness: float = 1.0
    plane: "Spacing | None" = None

    @classmethod
    def of(cls, image: Image, given: Any = None) -> "Spacing":
        if given is not None:
            return cls._given(image, given)
        declared, ones = image.spacing, (1.0,) * len(image.shape)
        if declared and (metres := image.pixel_size):
            unit = units.symbol(image.unit) or "m"
            on_ground = tuple(units.convert(each, "m", unit) for each in metres)
            return cls(on_ground if image.place.is_distorted else declared, unit, declared)
        if (steps := image.plane_spacing) and image.plane_pixel_size:
            return cls(ones, None, (1.0, *steps), plane=cls(steps, units.symbol(image.unit), steps))
        sizes = declared if declared and not image.nominal else ones
        return cls(sizes, "mm" if sizes == declared and image.unit == "mm" else None, declared)

    @classmethod
    def _given(cls, image: Image, given: Any) -> "Spacing":
        parsed, axes, thickness = lengths(given, "spacing"), len(image.shape), 1.0
        unit = parsed[-1].unit or "mm"
        sizes = [each.to(unit) for each in parsed] * (axes if len(parsed) == 1 else 1)
        if len(sizes) > axes:
            thickness, *sizes = image.wrapping.slice_first(sizes)
        elif len(sizes) < axes:
            raise InputError(f"`spacing` has {len(sizes)} lengths, but the image {axes} axes")
        return cls(tuple(sizes), unit, tuple(sizes), thickness)

    @property
    def voxel(self) -> VoxelSize:
        millimetres = units.convert(1.0, self.unit or "mm", "mm")
        return VoxelSize((self.thickness, *self.sizes)[-3:], millimetres, len(self.sizes))

    def resampled(self, settings: TextureSettings) -> list[float]:
        """The new spacing, in the unit of the `declared` one; 0 for an axis that is kept.

        `resample` has one length, one for each axis, or two for the axes of a slice.
        """
        wanted, old = lengths(settings.resample, "resample", zero_keeps=True), self.declared
        is_explicit = settings.names == "pyradiomics" and len(wanted) == 3
        keeps_slices = len(wanted) == 2 or (settings.in_plane and not is_explicit)
        wanted = wanted * 3 if len(wanted) == 1 else wanted
        wanted = ((units.Quantity(0), *wanted[-2:]) if keeps_slices else wanted)[-len(self.sizes) :]
        if self.plane and not wanted[0].value:
            return [0, *self.plane.resampled(settings)]
        if self.plane or old is None or (wanted[-1].unit and not self.unit):
            unknown = "the distance between slices" if self.plane else "the size of a pixel"
            raise InputError(
                f"`resample` needs {unknown}, which is unknown; "
                "give `spacing`, or give `pixel_size`"
            )
        new = [
            stretched(step, to.to(self.unit) / size) if to.unit else to.value
            for step, size, to in zip(old, self.sizes, wanted, strict=True)
        ]
        for step, to in zip(old, new, strict=True):
            if to and not 1 / MAX_STRETCH <= to / step <= MAX_STRETCH:
                raise InputError(
                    f"`resample` differs from the image's spacing of {step:g} by more than "
                    f"{MAX_STRETCH:,} times; is it in the same unit?"
                )
        return new


def check_degrees(image: Image, settings: TextureSettings) -> None:
    """A bare `resample` that leaves no two pixels along a side was meant in metres."""
    wanted = (lengths(settings.resample, "resample", zero_keeps=True) * 2)[-2:]
    for to, step, size in zip(wanted, image.plane_steps or (), image.shape[-2:], strict=True):
        if not to.unit and to.value > step * max(size / 2, 1):
            raise InputError(
                f"a bare `resample` is in degrees here, and the image spans only "
                f"{step * size:.3g}; give its unit, as in {to.value:g}m"
            )


def stretched(length: float, times: float) -> float:
    """Without the rounding error that would turn 2 mm into 2.0000000000000004."""
    return length if times == 1 else float(f"{length * times:.15g}")
