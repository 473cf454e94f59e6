"""From one image on disk to its numbers, and a page that shows them."""

from pathlib import Path

from entrotex.errors import InputError, concerning
from entrotex.io.output import check_target, whole_file
from entrotex.report.inspection import Inspection
from entrotex.workflows.bands import Band, one_band
from entrotex.workflows.cases import Case


def inspect(case: Case, band: Band = None, page: Path | None = None) -> Inspection:
    """Measure the plane that a viewer would show, and write the `page` if one is named."""
    if page:
        if page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"cannot write {page}: a page's name ends in .html")
        check_target(page, case.files, "page")
    image = case.image.loaded(case.open())
    with concerning(case.name):
        grey = one_band(image.picture(), band)
    excluded = grey.read()[1]
    if excluded is not None and excluded.all():
        raise InputError(f"{case.name} has no pixel that is not masked, nodata or NaN")

    inspection = Inspection(str(case.name), grey)
    if page:
        from entrotex.report.inspection_page import inspection_page

        with whole_file(page, case.files) as draft:
            draft.write_text(inspection_page(inspection), encoding="utf-8")
    return inspection
