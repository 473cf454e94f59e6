"""The leaf, patient or specimen that an image shows, as its path says."""

import re
from collections.abc import Sequence

from entrotex.errors import InputError


class GroupPattern:
    """A regular expression whose first capture, or else whole match, names a path's group."""

    def __init__(self, pattern: str) -> None:
        try:
            self._regex = re.compile(pattern)
        except re.error as error:
            raise InputError(
                f"the groups pattern {pattern} is no regular expression: {error}"
            ) from None

    def of(self, name: str) -> str | None:
        if not (match := self._regex.search(name)):
            return None
        return next((text for text in match.groups() if text is not None), match[0])

    def of_all(self, names: Sequence[str]) -> list[str]:
        """Each name must have one."""
        groups = []
        for name in names:
            if (group := self.of(name)) is None:
                pattern = self._regex.pattern
                raise InputError(f"the groups pattern {pattern} matches nothing in {name}")
            groups.append(group)
        return groups

    def of_endings(self, name: str) -> set[str]:
        """The groups of "a/b/c.png", "b/c.png" and "c.png"."""
        parts = name.split("/")
        groups = (self.of("/".join(parts[start:])) for start in range(len(parts)))
        return {group for group in groups if group is not None}
