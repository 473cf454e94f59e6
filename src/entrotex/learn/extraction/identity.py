"""What an extractor is, as text: whatever could change its features changes that text."""

import hashlib
import inspect
import json
import marshal
import sys
from pathlib import Path

from entrotex.learn.extractors.base import Extractor, NetworkExtractor
from entrotex.networks.loading import fingerprint

MARSHAL_VERSION = 2  # Later ones also record which objects happen to be shared.


def identity(extractor: Extractor, weights: dict[str, str]) -> str:
    """`weights` are the hashes of the backbones' weights."""
    kind = type(extractor)
    parts = [kind.__module__, kind.__qualname__, extractor.parameters(), _foreign_code(kind)]
    if isinstance(extractor, NetworkExtractor):
        parts += [weights[extractor.backbone], fingerprint(extractor.backbone, extractor.settings)]
    return json.dumps(parts, sort_keys=True, default=repr)


def _foreign_code(kind: type) -> str:
    """A hash of a user's class and of the module around it. The cache knows our own code."""
    content = hashlib.sha256()
    for base in kind.__mro__[: kind.__mro__.index(Extractor)]:
        if base.__module__.startswith("entrotex."):
            continue
        module = getattr(sys.modules.get(base.__module__), "__dict__", {})
        # The code as it runs: a notebook has no file, and a file may have been edited since.
        for member in (*vars(base).values(), *module.values()):
            if inspect.isfunction(member) and member.__module__ == base.__module__:
                content.update(marshal.dumps(member.__code__, MARSHAL_VERSION))
        if (file := Path(module.get("__file__") or "")).is_file():
            content.update(file.read_bytes())
    return content.hexdigest()
