"""How an evaluation splits its images: checked, carried out, and put into words."""

from dataclasses import dataclass

import numpy as np

from entrotex.errors import InputError
from entrotex.learn.classify import protocols
from entrotex.learn.classify.protocols import REPEATS, SHOTS, Split
from entrotex.learn.classify.study import Study
from entrotex.learn.extractors.base import backbones_of


@dataclass(frozen=True)
class Design:
    """`pattern` is the regular expression that named the groups, if one did."""

    protocol: str
    shots: int = SHOTS
    seed: int = 0
    repeats: int = REPEATS
    pattern: str | None = None

    @classmethod
    def of(
        cls, protocol: str | None, shots: int | None, seed: int, repeats: int, pattern: str | None
    ) -> "Design":
        protocol = protocol or ("halves" if shots is None else "shots")
        protocols.check_protocol(protocol, shots)
        if seed < 0 or repeats < 1:
            raise InputError(f"`seed` is {seed} and `repeats` {repeats}; they start from 0 and 1")
        return cls(protocol, shots or SHOTS, seed, repeats, pattern)

    def splits(self, study: Study) -> list[Split]:
        """None at all, unless they test two classes or more.

        An earlier model's answers are used only if the other images do not suffice. A model agrees
        with them whether or not they are right, and learns from them the labels behind them.
        """
        sizes = np.bincount(study.y)
        if "group" in self.protocol and study.groups is None:
            raise InputError(f"the protocol {self.protocol} needs groups; name them with `groups`")
        if self.protocol == "shots" and sizes.min() <= self.shots:
            raise InputError(
                f"class '{study.classes[sizes.argmin()]}' has {sizes.min()} images, "
                f"so {self.shots} shots leave none to test on"
            )
        splits = self._splits_of(study, np.flatnonzero(~study.is_answered))
        return splits or self._splits_of(study, np.arange(len(study.y)))

    def _splits_of(self, study: Study, rows: np.ndarray) -> list[Split]:
        if not len(rows):
            return []
        y, groups = study.y[rows], None if study.groups is None else study.groups[rows]
        drawn = protocols.make_splits(
            self.protocol, y, groups, study.copies[rows], self.shots, self.seed, self.repeats
        )
        splits = [Split(rows[train], rows[test]) for train, test in drawn]
        if study.pool and self.protocol in ("halves", "shots"):
            overlap = study.pool.overlap()
            splits = protocols.sharing_tests(splits, overlap, study.y, study.specimens, self.seed)
        tested = {label for _, test in splits for label in study.y[test].tolist()}
        return splits if len(tested) > 1 else []

    def describe(self, study: Study, splits: list[Split]) -> dict[str, str]:
        """What a reader needs to repeat the evaluation, by heading."""
        if study.groups is None:
            grouping = "none, but copies of an image stay together"
        else:
            origin = "the table" if self.pattern is None else f"the pattern {self.pattern}"
            grouping = f"{len(study.group_names)}, from {origin}; each stays on one side"
        lines = {
            "Protocol": self._protocol_in_words(study, splits),
            "Seed": str(self.seed),
            "Groups": grouping,
            "Networks": ", ".join(dict.fromkeys(backbones_of(study.recipe.extractors))) or "none",
            "Input": study.profile.describe(),
        }
        if study.pool:
            count = np.mean([len(study.pool.usable(*split)) for split in splits])
            lines["Unlabelled"] = (
                f"{count:.0f} of {len(study.pool.images)} images a split; "
                "none is a copy of a test image, or of its group"
            )
        return lines

    def _protocol_in_words(self, study: Study, splits: list[Split]) -> str:
        if self.protocol != "shots":
            return self.protocol
        words = f"shots, {self.shots} training images a class"
        if study.groups is None:
            return words
        pairs = [{*zip(study.y[train], study.groups[train], strict=True)} for train, _ in splits]
        per_class = np.mean([len(each) for each in pairs]) / len(study.classes)
        return f"{words}; it counts images, not groups, and took {per_class:.1f} groups a class"
