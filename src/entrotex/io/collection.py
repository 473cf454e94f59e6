"""Labelled images, from folders of classes and from tables of paths and labels."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.folders import find_images, folder_fault, is_junk
from entrotex.io.formats import identify, is_folder, is_zarr, read_errors
from entrotex.io.names import is_image_folder, is_mask_folder, masks_among
from entrotex.io.output_kinds import mistaken_file
from entrotex.io.tables.paths import locate
from entrotex.io.tables.reading import Record, read_records
from entrotex.io.text import composed
from entrotex.wording import counted

HEADINGS = {
    "path": ("file", "filename", "filepath", "image", "imagepath"),
    "label": ("class", "category"),
    "group": (),
    "status": (),
    "predicted": (),
}
# Up to this many different numbers are classes, however rarely each occurs.
FEW_NUMBERS = 5
# More different fractions than this are measurements, even if most of them recur.
MANY_FRACTIONS = 20

_WHAT_TO_GIVE = (
    "name a folder with one subfolder per class, or to find defects add `good`, "
    "or to segment add `labels`"
)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_SPLIT = re.compile(
    r"(?:.*[-_ ])?(train|val|test|dev|eval|holdout)"
    r"(?:ing|id|idation|uation)?(?:[-_ ]?(?:set|data|split|images|\d+))?"
)


@dataclass(frozen=True)
class Collection:
    """Labelled images. `names` are their paths below the folder, or as the table gives them.

    The `answered` paths are those that only a table of `predict` lists.
    """

    paths: list[Path]
    names: list[str]
    labels: list[str]
    groups: list[str] | None = None
    answered: frozenset[Path] = frozenset()


def read_collection(
    sources: str | Path | Iterable[str | Path], masks: str | Path | None = None
) -> Collection:
    """Read folders with one subfolder per class, and tables of path and label, as one collection.

    Masks are left out: those that are named as such, and those at `masks`. An image that several
    sources hold counts once, with the last one's label, so a table can correct a folder.
    """
    paths = [Path(sources)] if isinstance(sources, str | Path) else list(map(Path, sources))
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]}: no such folder or table")
    parts = [_from_folder(path, masks) if path.is_dir() else _from_table(path) for path in paths]
    return parts[0] if len(parts) == 1 else _joined(parts)


def check_are_classes(labels: Sequence[object], where: object) -> None:
    """Refuse labels that are measurements: numbers, of which too few recur to be classes."""
    texts = [text for text in map(str, labels) if _NUMBER.fullmatch(text)]
    counts = Counter(float(text.replace(",", ".")) for text in texts)
    if len(texts) <= len(labels) / 2 or len(counts) <= FEW_NUMBERS:
        return
    whole = all(number.is_integer() for number in counts)
    if whole and max(counts) - min(counts) + 1 == len(counts):  # Classes 1, 2, 3, ...
        return
    many_fractions = not whole and len(counts) > MANY_FRACTIONS and min(counts.values()) == 1
    if len(counts) > len(texts) / 2 or many_fractions:
        raise InputError(
            f"{where}: {len(labels)} labels hold {len(counts)} different numbers, which look like "
            "measurements, not classes; sort them into a few grades, or give the classes names"
        )


def _joined(parts: list[Collection]) -> Collection:
    rows: dict[Path, tuple[Path, str, str, str | None]] = {}
    given: set[Path] = set()
    for part in parts:
        for index, path in enumerate(part.paths):
            real = path.resolve()
            if path not in part.answered:
                given.add(real)
            _, name, _, group = rows.get(real, (path, part.names[index], None, None))
            rows[real] = (
                path,
                name,
                part.labels[index],
                part.groups[index] if part.groups else group,
            )
    paths, names, labels, _ = map(list, zip(*rows.values(), strict=True))
    # An image of no known group is a group of its own.
    groups = [row[3] or str(real) for real, row in rows.items()]
    has_groups = any(part.groups for part in parts)
    answered = frozenset(row[0] for real, row in rows.items() if real not in given)
    return Collection(paths, names, labels, groups if has_groups else None, answered)


def _from_folder(folder: Path, masks: str | Path | None) -> Collection:
    paths = []
    for path in find_images([folder]):
        if is_folder(path):
            warnings.warn(f"{folder_fault(path)}; it is left out", stacklevel=1)
        else:
            paths.append(path)
    if masks is not None and not folder.resolve().is_relative_to(inside := Path(masks).resolve()):
        paths = [path for path in paths if not path.resolve().is_relative_to(inside)]
    _check_layout(folder, [path.relative_to(folder) for path in paths])

    # A class may itself be called "mask", so each is searched alone.
    classes: dict[str, list[Path]] = {}
    for path in paths:
        classes.setdefault(path.relative_to(folder).parts[0], []).append(path)
    left_out = set().union(*map(masks_among, classes.values()))
    if left_out and masks is None:
        warnings.warn(
            f"{len(left_out)} files that are named as masks, such as {min(left_out)}, are left "
            "out; to use them as masks, give their folder as `masks`",
            stacklevel=1,
        )
    for entry in sorted(folder.iterdir()):
        visible = entry.is_dir() and not (entry.name.startswith(".") or is_junk(entry.name))
        holds_masks = masks is not None and Path(masks).resolve().is_relative_to(entry.resolve())
        if visible and entry.name not in classes and not holds_masks:
            warnings.warn(f"{entry} holds no images, so it is not used as a class", stacklevel=1)
    paths = [path for path in paths if path not in left_out]
    names = [path.relative_to(folder).as_posix() for path in paths]
    return Collection(paths, names, [composed(name.partition("/")[0]) for name in names])


def _check_layout(folder: Path, images: list[Path]) -> None:
    """Refuse a folder whose subfolders are not classes. `images` are relative to it."""
    loose = [image for image in images if len(image.parts) == 1]
    if loose and len(loose) == len(images):
        raise InputError(f"the images of {folder} are in no class; {_WHAT_TO_GIVE}")
    if loose:
        raise InputError(
            f"{folder / loose[0]} is in no class ({len(loose)} of {len(images)} images are not); "
            f"give {folder} one subfolder per class, and move each image into one"
        )
    tops = sorted({image.parts[0] for image in images})
    splits = {match[1]: top for top in tops if (match := _SPLIT.fullmatch(top.casefold()))}
    # One such name may be a class, as "test" is beside "control".
    if len(splits) > 1 or (splits and len(tops) == 1):
        training = splits.get("train", tops[0])
        raise InputError(
            f"{folder} holds splits ({', '.join(splits.values())}), not classes; "
            f"name {folder / training}, or each split that should be used"
        )
    masks, pictures = (list(filter(is_a, tops)) for is_a in (is_mask_folder, is_image_folder))
    if masks and pictures:
        raise InputError(
            f"{folder} holds images and their masks, not classes; name {folder / pictures[0]}, "
            f"and to segment, give {folder / masks[0]} as `labels`"
        )


def _from_table(table: Path) -> Collection:
    if not table.is_file():  # Opening a pipe would wait for its writer.
        raise InputError(f"{table} is not a file")
    with read_errors(table):
        if identify(table):
            raise InputError(f"{table} is one image; {_WHAT_TO_GIVE}")
        if fault := mistaken_file(table):
            raise fault
    records = read_records(table, HEADINGS, required=("path", "label"))
    predicted = "status" in records[0].cells
    if predicted:
        records = _answered(records)
    labels = _typed_names(records, "label")
    groups = _typed_names(records, "group") if "group" in records[0].cells else None
    check_are_classes(labels, table)
    paths = []
    for record, path in zip(records, locate(records, "path", predicted), strict=True):
        if isinstance(path, InputError):
            raise path
        if not (path.is_file() or is_zarr(path)):
            raise InputError(f"{record}: {path} is not a file")
        paths.append(path)
    names = [record.cells["path"].replace("\\", "/") for record in records]
    return Collection(paths, names, labels, groups, frozenset(paths if predicted else ()))


def _answered(records: list[Record]) -> list[Record]:
    """The rows of `predict`'s table whose labels can be trusted."""
    labelled = [record for record in records if record.cells["label"]]
    trusted = [record for record in labelled if not _is_a_guess(record.cells)]
    advice = "correct its label, or confirm it by setting its status to ok"
    if not trusted:
        cause = f"that is ok or corrected; to use one, {advice}" if labelled else "with a label"
        raise InputError(f"{records[0].table} has no row {cause}")
    if blank := [record for record in records if not record.cells["label"]]:
        warnings.warn(f"{blank[0]} has no label; {len(blank)} such rows are left out", stacklevel=1)
    if guesses := [record for record in labelled if _is_a_guess(record.cells)]:
        warnings.warn(
            f"{guesses[0].table}: left out {counted(len(guesses), 'row')} that the model doubted, "
            f"such as row {guesses[0].row}; to use one, {advice}",
            stacklevel=1,
        )
    return trusted


def _is_a_guess(cells: dict[str, str]) -> bool:
    """Whether the model doubted its answer, and nothing shows that a person has corrected it."""
    is_unchanged = cells.get("predicted", cells["label"]) == cells["label"]
    return is_unchanged and cells["status"] in ("unsure", "unfamiliar")


def _typed_names(records: list[Record], column: str) -> list[str]:
    """Names that look alike on screen are one. Those that differ in case may be, or may not."""
    names = [" ".join(composed(record.filled(column)).split()) for record in records]
    first: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if (other := first.setdefault(name.casefold(), name)) != name:
            message = f"{records[0].table}: {other!r} and {name!r} count as different"
            warnings.warn(message, stacklevel=1)
    return names
