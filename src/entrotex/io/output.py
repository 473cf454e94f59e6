"""Outputs appear whole or not at all, and replace nothing but an earlier output of their kind."""

import glob
import os
import platform
import secrets
import shutil
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import filterfalse
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.formats import read_errors
from entrotex.io.output_kinds import OUTPUT_KINDS, OutputKind, kind_of, sign_picture

Paths = Iterable[str | Path]


def check_target(target: str | Path, inputs: Paths = (), kind: OutputKind | None = None) -> None:
    """Raise InputError now if `whole_file` would refuse `target` after the work is done.

    Given the `kind` of output, this foresees that it may not replace one of another kind.
    """
    if str(target) == "-":
        raise InputError("cannot write -: name a file; a table is printed if you name none")
    real = Path(os.path.realpath(target))
    if not real.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {Path(target).parent}")
    if not os.access(real.parent, os.W_OK) or (real.exists() and not os.access(real, os.W_OK)):
        raise InputError(f"cannot write {target}: it or its folder is read-only")
    if not real.exists():
        return
    if real.is_dir() and not (real.suffix.lower() == ".zarr" and (real / "zarr.json").is_file()):
        raise InputError(f"cannot write {target}: it is a folder; name a file")
    if not (real.is_dir() or real.is_file()):
        raise InputError(f"cannot write {target}: it is not a regular file")
    is_folder, status = real.is_dir(), real.stat()
    for source in filter(os.path.exists, inputs):
        is_same = os.path.samestat(status, os.stat(source))  # noqa: PTH116  (quicker)
        if is_same or (is_folder and real in Path(source).resolve().parents):
            raise InputError(f"cannot write {target}: it is an input; choose another name")
    _check_replaceable(target, {kind} if kind else OUTPUT_KINDS)


def check_page_target(target: Path | None, inputs: Paths = ()) -> None:
    """Raise InputError now if `write_page` would refuse `target` after the work is done."""
    if target is None:
        return
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write {target}: a page's name ends in .html")
    check_target(target, inputs, "page")


def write_page(page: str, target: Path) -> None:
    check_page_target(target)
    with whole_file(target) as draft:
        draft.write_text(page, encoding="utf-8")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error


@contextmanager
def no_empty_folders(*outputs: Path | None) -> Iterator[None]:
    """Remove the folders that the block makes for `outputs`, if it then writes nothing there."""
    paths = [path for output in outputs if output for path in (output, *output.parents)]
    new = list(filterfalse(os.path.lexists, paths))
    try:
        yield
    finally:
        for folder in new:
            with suppress(OSError):
                folder.rmdir()


def _check_replaceable(target: str | Path, kinds: Container[str]) -> None:
    real = Path(os.path.realpath(target))
    with read_errors(Path(target)):
        if not real.exists() or (real.is_file() and not real.stat().st_size):
            return
        found = kind_of(real)
    if found not in kinds:
        article = "an" if found[0] in "aeiou" else "a"
        raise InputError(
            f"cannot write {target}: it would replace {article} {found}; "
            "choose another name, or delete it first"
        )


@contextmanager
def whole_file(target: str | Path, inputs: Paths = ()) -> Iterator[Path]:
    """Yield a path to write to, which becomes `target` if the block ends without an error.

    The path has the target's own name, in a hidden folder beside it. It may become a Zarr folder.
    """
    check_target(target, inputs)
    real = Path(os.path.realpath(target))
    prefix = f".{real.name[:40]}.{platform.node()}."
    _remove_abandoned(real.parent, prefix)
    drafts = real.parent / f"{prefix}{os.getpid()}.{secrets.token_hex(4)}.partial"
    try:
        # Not by mkdtemp: on Windows its owner-only ACL would stay with the output.
        drafts.mkdir()
        # Cluster workers may write here under another account, as far as the folder lets them.
        _copy_permissions(real.parent, drafts)
        draft = drafts / Path(target).name
        yield draft
        sign_picture(draft)
        kind = kind_of(draft)
        is_empty = draft.is_file() and not draft.stat().st_size  # Lines of JSON, with no rows
        _check_replaceable(target, {"table" if is_empty else kind})
        _put_in_place(draft, real)
        if kind == "map":
            _replace_sidecars(draft, Path(target))
    except OSError as error:
        if error.errno is None or not str(error.filename or drafts).startswith(str(drafts)):
            raise
        raise InputError(f"cannot write {target}: {os.strerror(error.errno)}") from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def _put_in_place(draft: Path, target: Path) -> None:
    if draft.is_file():
        # Some file systems report a full disk only now.
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.is_file():
            _copy_permissions(target, draft)
    if not target.is_dir():
        draft.replace(target)
        return
    earlier = draft.with_name("earlier")
    try:
        target.rename(earlier)
        draft.rename(target)
    finally:
        if not target.exists():
            earlier.rename(target)


def _replace_sidecars(draft: Path, target: Path) -> None:
    """A GIS would go on showing the overviews and statistics that it kept of an earlier map."""
    for suffix in (".ovr", ".aux.xml"):
        Path(f"{target}{suffix}").unlink(missing_ok=True)
        if (sidecar := Path(f"{draft}{suffix}")).exists():
            shutil.move(sidecar, f"{target}{suffix}")


def _copy_permissions(source: Path, target: Path) -> None:
    # Windows would copy only the read-only flag, which keeps a draft from being deleted.
    if os.name == "posix":
        with suppress(PermissionError):  # Memory sticks and shares may have no permissions.
            shutil.copymode(source, target)


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Delete the drafts of this target whose process was killed before it could do so."""
    for drafts in folder.glob(f"{glob.escape(prefix)}*.partial"):
        import psutil

        process = drafts.name.removeprefix(prefix).partition(".")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(drafts, ignore_errors=True)
