"""A cohort: a table with a row for each image, its mask and its identifier."""

from dataclasses import dataclass
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.tables.paths import locate
from entrotex.io.tables.reading import read_records

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet", ".jsonl")
HEADINGS = {
    "image": ("path", "file", "filename", "imagepath", "imagefile", "scan"),
    "mask": ("maskpath", "maskfile", "segmentation", "seg", "rtstruct"),
    "id": ("identifier", "patientid", "subjectid", "caseid", "patient", "subject", "case"),
    "region": ("regionname", "roiname", "structure"),
    # PyRadiomics' batch files choose a region by this name.
    "label": (),
}


@dataclass(frozen=True)
class CohortRow:
    """One row. `image` and `mask` are paths, or the reason why they were not found.

    `region` is the one label or structure of the mask that is wanted, if the row names one.
    `columns` are the identifier, as `id`, and the row's other cells, to be kept in the results.
    """

    image: Path | InputError
    mask: Path | InputError
    region: str | None
    columns: dict[str, str]


def is_cohort(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def read_cohort(table: Path) -> list[CohortRow]:
    """The rows of a table with the columns `image` and `mask`, and perhaps `id` and `region`."""
    records = read_records(table, HEADINGS, required=("image", "mask"))
    images, masks = locate(records, "image"), locate(records, "mask")
    rows = []
    for record, image, mask in zip(records, images, masks, strict=True):
        cells = record.cells
        columns = ({"id": cells["id"]} if "id" in cells else {}) | record.others
        if "region" in cells and "label" in cells:  # The label may be the case's class.
            columns["label"] = cells["label"]
        region = cells.get("region") or cells.get("label")
        rows.append(CohortRow(image, mask, region or None, columns))
    return rows
