"""Which images are good and which are defective, from the names of their folders or from tables."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from entrotex.errors import InputError
from entrotex.io.collection import HEADINGS
from entrotex.io.folders import find_images
from entrotex.io.formats import is_folder
from entrotex.io.names import bare_stem, folded, is_image_folder, is_mask_folder, masks_among
from entrotex.io.pairing import Companions
from entrotex.io.sources import Source
from entrotex.io.tables.paths import locate
from entrotex.io.tables.reading import read_records
from entrotex.learn.defects.known_defects import UNKNOWN_KIND
from entrotex.learn.inputs.samples import Sample, SampleFinder
from entrotex.wording import counted
from entrotex.workflows.learning import groups_in_paths

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".jsonl")
_GOOD = "good|ok|okay|normal|pass|passed|clean|free|intact|nominal"
_BAD = (
    "bad|ng|nok|ko|def|defects?|defective|abnormal|anomal(?:y|ies|ous)|fail|failed|faulty"
    "|rejects?|rejected|damaged"
)
_NOT = "(?:no|non|not|without) ?"
# In this order, since "not ok" and "defect free" each hold a word of the other verdict.
_VERDICTS = (
    (f"{_NOT}(?:{_BAD})|(?:{_BAD}) ?free", True),
    (f"{_NOT}(?:{_GOOD})|{_BAD}", False),
    (_GOOD, True),
)
_TRAINING, _TESTING = "train(?:ing)?", "test(?:ing)?|val|valid|validation"


class Entry(NamedTuple):
    """An image and what its folders, or a table, say of it.

    Attributes
    ----------
    kind : str or None
        Of its defect.
    is_for_training : bool or None
        None for a good image that is in no folder for training or for testing.
    masks : Path or None
        Where the mask of its defects should be.
    group : str or None
        Its specimen, if a table names one; or else its DICOM series.
    """

    path: Path
    is_good: bool
    kind: str | None = None
    is_for_training: bool | None = None
    masks: Path | None = None
    group: str | None = None


def read_entries(
    sources: Sequence[Path],
    finder: SampleFinder,
    defective: Sequence[Path] = (),
    defect_masks: Path | None = None,
) -> list[Entry]:
    """An image that several sources hold counts once, as the last says: a table can correct a
    folder. The `defective` folders come after the other folders, and before the tables."""
    tables = [each for each in sources if each.suffix.lower() in TABLE_SUFFIXES and each.is_file()]
    entries = [e for source in sources if source not in tables for e in _in_layout(source, finder)]
    entries += [entry for source in defective for entry in _all_defective(source, finder)]
    entries += [entry for table in tables for entry in _in_table(table)]
    entries = _each_once(entries)
    if defect_masks:
        place = defect_masks.resolve()
        shown = [e for e in entries if not e.is_good and not e.path.resolve().is_relative_to(place)]
        if shown:  # Otherwise images and masks share the folder.
            entries = [e for e in entries if not e.path.resolve().is_relative_to(place)]
        elif all(each.is_good for each in entries):
            raise InputError("`defect_masks` belong to defective images; give `defective` too")
        entries = [e if e.is_good else e._replace(masks=defect_masks) for e in entries]
    if not any(each.is_good and each.is_for_training is not False for each in entries):
        raise InputError(f"{sources[0]} holds no good images to train on; put them in good/")
    series = _series_of([each.path for each in entries])
    return [e._replace(group=e.group or series.get(e.path.resolve())) for e in entries]


def _series_of(paths: list[Path]) -> dict[Path, str]:
    """The name of the series of each file that is a slice of one."""
    sources = (sample.source for sample in SampleFinder()(paths, joins_series=True))
    return {file.resolve(): str(e.name) for e in sources if len(e.files) > 1 for file in e.files}


def _each_once(entries: list[Entry]) -> list[Entry]:
    """A table that only confirms a defect leaves it the kind and the masks of its folders."""
    last: dict[Path, Entry] = {}
    for entry in entries:
        earlier = last.get(place := entry.path.resolve())
        if earlier and not entry.is_good:
            entry = entry._replace(
                kind=entry.kind or earlier.kind, masks=entry.masks or earlier.masks
            )
        last[place] = entry._replace(group=entry.group or (earlier.group if earlier else None))
    return [*last.values()]


def samples_of(entries: Sequence[Entry], finder: SampleFinder) -> list[Sample]:
    return finder.paired([each.path for each in entries]) if entries else []


def groups_of(
    entries: Sequence[Entry], pattern: str | None, sources: Sequence[Path]
) -> list[str] | None:
    """What the pattern finds in each path, below the folders that only sort the images.

    Without one, the entries' own groups. An image of no known group is a group of its own.
    """
    if pattern is None:
        is_named = any(each.group for each in entries)
        return [each.group or str(each.path) for each in entries] if is_named else None
    sorting = {p for e in entries for p in e.path.parents if _says_good(p.name)}
    inside = [each for each in sorting if any(source in each.parents for source in sources)]
    return groups_in_paths(pattern, [str(each.path) for each in entries], [*inside, *sources])


def masks_of(entries: Sequence[Entry], otherwise: str) -> list[Source | Path | None]:
    """For each image its defects' mask, its own folder of masks, or None.

    Where masks are expected, some may be missing, but not all. A warning says that those images
    are treated `otherwise`.
    """
    found: dict[Path, Source | Path] = {}
    faults = []
    for place in sorted({each.masks for each in entries if each.masks}):
        images, folders = [e.path for e in entries if e.masks == place], defaultdict(list)
        for folder in filter(is_folder, place.rglob("*")):
            folders[bare_stem(folder)].append(folder)
        sources = [*map(Source.file, images)]
        for image, mask in zip(images, Companions(place, sources).pair(sources), strict=True):
            own = folders[bare_stem(image)]
            own = [each for each in own if each.parent.name == image.parent.name] or own
            if len(own) == 1:
                found[image] = own[0]
            elif isinstance(mask, InputError):
                faults.append(mask)
            else:
                found[image] = mask
    if faults and not found:
        raise faults[0]
    if faults:
        count = counted(len(faults), "such image")
        warnings.warn(f"{faults[0]}; {count} will be {otherwise}", stacklevel=1)
    return [found.get(each.path) for each in entries]


def _in_layout(source: Path, finder: SampleFinder) -> list[Entry]:
    """Beside a folder that is named as good, every other folder holds defective images."""
    for folder in source.glob("*/train/good"):
        raise InputError(f"{source} holds whole sets; name one, such as {folder.parent.parent}")
    images, masks = _images_and_masks(source, finder)
    splits = {path: _is_for_training(folders) for path, folders in images.items()}
    verdicts = {}
    for path, folders in images.items():
        said = {*map(_says_good, folders)} - {None}
        verdicts[path] = all(said) if said else None
    sorted_splits = {splits[path] for path in images if verdicts[path]}
    entries = []
    for path, folders in images.items():
        split, verdict = splits[path], verdicts[path]
        # Images that no folder sorts are good if they are for training, or if none is sorted.
        is_unsorted = True not in sorted_splits if split else split is None and not sorted_splits
        if verdict or (verdict is None and is_unsorted):
            entries.append(Entry(path, True, None, split))
        else:
            entries.append(Entry(path, False, _kind(folders), False, _nearest(masks, path)))
    return entries


def _all_defective(source: Path, finder: SampleFinder) -> list[Entry]:
    """Its subfolders name the kinds. One that is named as good holds no defects."""
    images, masks = _images_and_masks(source, finder)
    if good := [path for path, folders in images.items() if any(map(_says_good, folders))]:
        warnings.warn(f"{good[0].parent} is named as good, and is left out", stacklevel=1)
    kept = sorted(images.keys() - good)
    return [Entry(path, False, _kind(images[path]), True, _nearest(masks, path)) for path in kept]


def _images_and_masks(
    source: Path, finder: SampleFinder
) -> tuple[dict[Path, tuple[str, ...]], set[Path]]:
    """Each image with its folders below the source, and the folders that hold masks."""
    files = finder.files([source])
    if files == [source]:
        return {source: ()}, set()
    found, masks = find_images([source]), set()
    for path in found:
        folders = path.relative_to(source).parts[:-1]
        if ends := [at + 1 for at, name in enumerate(folders) if is_mask_folder(name)]:
            masks.add(source.joinpath(*folders[: ends[0]]))
    images = {e: e.relative_to(source).parts[:-1] for e in files if masks.isdisjoint(e.parents)}
    if finder.masks is not None:  # Those say where to look, and not where the defects are.
        place = Path(finder.masks).resolve()
        return images, {each for each in masks if not each.resolve().is_relative_to(place)}
    return images, masks or ({source} if masks_among(found) else set())


def _nearest(folders: set[Path], image: Path) -> Path | None:
    def shared(folder: Path) -> int:
        return len(os.path.commonprefix([folder.parts, image.parts]))

    return max(sorted(folders), key=shared, default=None)


def _in_table(table: Path) -> list[Entry]:
    """A row's `label` decides, if it has one, and otherwise its `status`."""
    records = read_records(table, HEADINGS | {"kind": ()}, required=("path",))
    if not records[0].cells.keys() & {"label", "status"}:
        raise InputError(f"{table} has no column 'status' or 'label' to say which images are good")
    entries, doubted = [], []
    for record, path in zip(records, locate(records, "path", True), strict=True):
        label, status, kind = (record.cells.get(e, "") for e in ("label", "status", "kind"))
        if not label and folded(status) in ("", "unfamiliar", "error"):
            doubted.append(record)
            continue
        if isinstance(path, InputError):
            raise path
        if (is_good := _says_good(label or status)) is None and not label:
            raise InputError(f"{record}: its status is {status!r}; make it ok or defect")
        names = [each for each in (label, kind) if each not in ("", UNKNOWN_KIND)]
        entry = Entry(path, True) if is_good else Entry(path, False, _kind(names), True)
        entries.append(entry._replace(group=record.cells.get("group") or None))
    if doubted:
        warnings.warn(
            f"{table}: left out {counted(len(doubted), 'row')} with no verdict, such as row "
            f"{doubted[0].row}; to use one, set its status to ok or defect",
            stacklevel=1,
        )
    return entries


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", folded(name)))


def _says_good(name: str) -> bool | None:
    """None if the name says neither.

    >>> [_says_good(name) for name in ("OK", "not_ok", "defect-free", "NG2", "roll 3")]
    [True, False, True, False, None]
    """
    words = _words(name)
    return next((said for each, said in _VERDICTS if re.search(rf"\b(?:{each})\b", words)), None)


def _is_for_training(folders: Sequence[str]) -> bool | None:
    for words in map(_words, folders):
        if re.fullmatch(f"{_TRAINING}|{_TESTING}", words):
            return bool(re.fullmatch(_TRAINING, words))
    return None


def _kind(folders: Sequence[str]) -> str | None:
    """The first name that does more than sort the images."""
    sorting = f"{_TRAINING}|{_TESTING}|{_BAD}|{_NOT}(?:{_GOOD})|data"
    names = (e for e in folders if not (re.fullmatch(sorting, _words(e)) or is_image_folder(e)))
    return next(names, None)
