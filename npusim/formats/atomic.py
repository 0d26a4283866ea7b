"""Output files that are written whole or not at all."""

import errno
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from npusim.errors import InputError

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/dev/fd/\d+|/proc/\w+/fd/\d+")


@contextmanager
def whole_file(path: str | os.PathLike[str], mode: str = "wb") -> Iterator[IO[Any]]:
    """A file to write, in mode "wb" or "w" (UTF-8), that takes the place of `path` when the block ends.

    If the block fails, `path` stays as it was. A symbolic link stays a link, and an existing file keeps
    its permissions. A device or a pipe, such as /dev/stdout, cannot be replaced and is written directly.
    """
    if mode not in ("w", "wb"):
        raise ValueError(f"mode must be 'w' or 'wb', not {mode!r}")
    encoding = None if mode == "wb" else "utf-8"
    with _refusing(path):
        target = _target(path)
        if target is None:
            name = os.path.expanduser(path)
            with suppress(BrokenPipeError), open(name, mode.replace("w", "a"), encoding=encoding) as file:
                yield file
            return
        with _draft_beside(target) as draft:
            with open(draft, mode, encoding=encoding) as file:
                with suppress(OSError):  # there is no old file, or the file system has no permissions
                    os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())  # some file systems report a full disk only here
            os.replace(draft, target)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raises the InputError that `whole_file(path)` would start with. Call it before long work."""
    with _refusing(path):
        target = _target(path)
        if target is not None:
            with _draft_beside(target):
                pass


def check_targets(targets: Iterable[Any], reading: Iterable[Any] = ()) -> None:
    """Before long work: each of `targets` but None can be written, and takes the place of no other file."""
    read = (os.path.expanduser(path) for path in reading if "\0" not in os.fspath(path))
    taken = dict.fromkeys(map(os.path.realpath, read), "this run reads")
    for path in (path for path in targets if path is not None):
        check_writable(path)
        if (real := os.path.realpath(os.path.expanduser(path))) in taken and real != os.devnull:
            raise InputError(f"writing {path} would overwrite a file that {taken[real]}")
        taken[real] = "is named twice"


def _target(path: str | os.PathLike[str]) -> str | None:
    """The regular file to replace, behind any links; None for a device or a pipe."""
    name = os.path.expanduser(path)
    if not name or "\0" in name:
        raise InputError(f"{name!r} is not a file name")
    if os.path.isdir(name) or name.endswith(("/", os.sep)):
        raise InputError(f"cannot write {path}: it is a folder; give a file name")
    with suppress(FileNotFoundError):
        kind = os.stat(name).st_mode
        if not os.access(name, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if not stat.S_ISREG(kind) or _DESCRIPTOR.fullmatch(os.path.abspath(name)):
            return None
    target = os.path.realpath(name)
    if not os.path.isdir(os.path.dirname(target)):
        raise InputError(f"cannot write {path}: the folder {os.path.dirname(target)} does not exist")
    return target


@contextmanager
def _draft_beside(target: str) -> Iterator[str]:
    """A new empty file in the target's folder, with the user's usual permissions; gone afterwards."""
    draft = os.path.join(os.path.dirname(target), f".npusim-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb"):
            pass
        yield draft
    finally:
        with suppress(OSError):
            os.unlink(draft)


@contextmanager
def _refusing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else (error.strerror or str(error))
        raise InputError(f"cannot write {path}: {cause[:1].lower()}{cause[1:]}") from None
