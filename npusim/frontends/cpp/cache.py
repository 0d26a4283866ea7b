"""The folder that keeps what was built: private to the user, bounded in size, shared by processes."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from npusim.errors import InputError

SIZE_LIMIT = 1 << 30
_IN_USE_SECONDS = 900  # a file used this recently may be about to be linked or loaded, so it is never removed


def folder() -> Path:
    """$NPUSIM_CACHE_DIR/cpp, or npusim/cpp in the user's cache folder."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = Path(os.environ.get("NPUSIM_CACHE_DIR") or Path(home, "npusim")).absolute() / "cpp"
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = path.stat()
        if status.st_uid != os.getuid():
            raise PermissionError(0, "it belongs to another user")
        if status.st_mode & 0o077:
            path.chmod(0o700)
    except OSError as error:
        raise InputError(
            f"cannot keep C++ builds in {path}: {error.strerror}. Set NPUSIM_CACHE_DIR to a folder of your own"
        ) from None
    return path


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def use(path: Path) -> bool:
    """Whether the cache holds `path`. If so, it now counts as recently used."""
    try:
        os.utime(path)
    except FileNotFoundError:
        return False
    return True


@contextlib.contextmanager
def locked(key: str) -> Iterator[None]:
    """Lets one process or thread build `key` while the others wait for its result. Locks must not nest."""
    import fcntl

    with open(folder() / f"{key[:2]}.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def draft() -> Iterator[Path]:
    """A file to write and then rename, so that no reader sees half of it."""
    handle, name = tempfile.mkstemp(dir=folder(), suffix=".tmp")
    os.close(handle)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def write(path: Path, content: bytes) -> None:
    with draft() as file:
        file.write_bytes(content)
        file.replace(path)


def trim() -> None:
    """Removes the least recently used files until the cache is within its limit."""
    files = []
    for entry in os.scandir(folder()):
        with contextlib.suppress(FileNotFoundError):  # another process is trimming too
            if not entry.name.endswith(".lock"):
                status = entry.stat()
                files.append((status.st_mtime, status.st_size, entry.path))
    excess = sum(size for _, size, _ in files) - SIZE_LIMIT
    for used, size, path in sorted(files):
        if excess <= 0 or time.time() - used < _IN_USE_SECONDS:
            break
        Path(path).unlink(missing_ok=True)
        excess -= size
