"""From one image on disk to its numbers, and a page that shows them."""

from pathlib import Path

from entrotex.errors import InputError, concerning
from entrotex.io.output import check_page_target, write_page
from entrotex.report.inspection import Inspection
from entrotex.workflows.bands import Band, chosen_bands, one_band
from entrotex.workflows.cases import Case


def inspect(case: Case, band: Band = None, page: Path | None = None) -> Inspection:
    """Measure the plane that a viewer would show, and write the `page` if one is named."""
    check_page_target(page, case.files)
    image = case.image.loaded(case.open())
    with concerning(case.name):
        (band,) = chosen_bands(image, [] if band is None else [band])
        grey = one_band(image.picture(), band)
    excluded = grey.read()[1]
    if excluded is not None and excluded.all():
        raise InputError(f"{case.name} has no pixel that is not masked, nodata or NaN")

    inspection = Inspection(str(case.name), grey)
    if page:
        from entrotex.report.inspection_page import inspection_page

        write_page(inspection_page(inspection), page)
    return inspection
