"""From folders and tables to a study."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.collection import Collection, read_collection
from entrotex.learn.classify.classifier import TextureClassifier
from entrotex.learn.classify.pool import Unlabelled
from entrotex.learn.classify.study import Study
from entrotex.learn.groups import GroupPattern
from entrotex.learn.inputs.samples import SampleFinder
from entrotex.progress import SILENT, Monitor

PLAIN_FILES = SampleFinder()

Sources = str | Path | Sequence[str | Path]


def open_study(
    classifier: TextureClassifier,
    sources: Sources,
    finder: SampleFinder = PLAIN_FILES,
    groups: str | None = None,
    unlabelled: Sources | None = None,
    monitor: Monitor = SILENT,
) -> Study:
    collection = read_collection(sources, finder.masks)
    if len(set(collection.labels)) < 2:
        raise InputError(
            f"{', '.join(map(str, _listed(sources)))} has one class, '{collection.labels[0]}'; "
            "it needs two or more"
        )
    pattern = None if groups is None else GroupPattern(groups)
    named = collection.groups if pattern is None else pattern.of_all(collection.names)
    pool = _unlabelled(_listed(unlabelled), finder, pattern, collection) if unlabelled else None
    samples = finder.paired(collection.paths)
    study = classifier.study(samples, collection.labels, named, pool, monitor)
    study.is_answered[:] = [path in collection.answered for path in collection.paths]
    return study


def _unlabelled(
    folders: list[Path], finder: SampleFinder, pattern: GroupPattern | None, known: Collection
) -> Unlabelled:
    found = [(folder, path) for folder in folders for path in finder.files([folder])]
    samples = finder.paired([path for _, path in found])
    if pattern is None:
        others = {path.resolve() for _, path in found} - {path.resolve() for path in known.paths}
        if known.groups is not None and others:
            warnings.warn(
                "the groups of the unlabelled images are not known, so scores are too high if they "
                "show the labelled specimens; name the groups of both with `groups`",
                stacklevel=1,
            )
        return Unlabelled(samples)
    names = [path.relative_to(at).as_posix() if at != path else path.name for at, path in found]
    groups = [pattern.of(name) for name in names]
    if None in groups:
        warnings.warn(
            f"the groups pattern matches nothing in {groups.count(None)} unlabelled names, such as "
            f"{names[groups.index(None)]}; they count as other specimens",
            stacklevel=1,
        )
    # Unlabelled images lie in no class's folder, so they may know a group by a shorter path.
    return Unlabelled(samples, groups, [pattern.of_endings(name) for name in known.names])


def _listed(sources: Sources) -> list[Path]:
    return [Path(sources)] if isinstance(sources, str | Path) else list(map(Path, sources))
