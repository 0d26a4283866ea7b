"""An operator's Python file and the modules beside it, loaded apart from those of every other file.

Two folders may each have a common.py, and Python keeps only one module of a name. So each file gets a package
of its own, and the `import` statements of its modules look there first.
"""

from __future__ import annotations

import builtins
import importlib
import linecache
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from npusim.errors import InputError

_LOCK = threading.RLock()
#: The latest version of each file, and every version by its package's name.
_BY_PATH: dict[str, Sources] = {}
_BY_PACKAGE: dict[str, Sources] = {}
#: The files that are running, outermost first: one may load another.
_LOADING: list[Sources] = []


def load_file(path: str) -> Sources:
    """Run a file, unless it has run and nothing that it uses has changed since."""
    with _LOCK:
        known = _BY_PATH.get(path)
        if not (known and known.is_current()):
            known = _BY_PATH[path] = Sources(path, f"_npusim_{os.urandom(6).hex()}", {})
        if _LOADING:
            _LOADING[-1].nested.append(known)
        return known


def depend_on(folder: Path) -> None:
    """The file that is running, if any, is to run again after an edit below `folder`."""
    with _LOCK:
        if _LOADING:
            _LOADING[-1].watched[folder] = _listing(folder, "**/*")


def _received(path: str, package: str, texts: dict[str, bytes]) -> Sources:
    with _LOCK:
        return _BY_PACKAGE.get(package) or Sources(path, package, texts)


class Sources:
    """One version of a file and its neighbours. It is pickled with their text, so a worker runs the same code."""

    def __init__(self, path: str, package: str, texts: dict[str, bytes]) -> None:
        self.path, self.package, self.texts = path, package, texts
        #: The files that this one gave to `load_operator`.
        self.nested: list[Sources] = []
        #: The folders of other code that it uses, such as a C++ operator's, each with its files' times and sizes.
        self.watched: dict[Path, dict[Path, tuple[int, int]]] = {}
        self._folders = [os.path.dirname(path)]
        self._listing = _listing(self._folders[0])
        self._usual_path: list[str] | None = None
        self._builtins = {**vars(builtins), "__import__": self._import}
        self.module = self._run()

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.path, self.package, dict(self.texts))

    def is_current(self) -> bool:
        with suppress(OSError):
            unchanged = all(Path(path).read_bytes() == text for path, text in list(self.texts.items()))
            listed = self._listing == _listing(os.path.dirname(self.path))
            listed &= all(_listing(folder, "**/*") == files for folder, files in self.watched.items())
            return unchanged and listed and all(inner.is_current() for inner in self.nested)
        return False

    def _run(self) -> ModuleType:
        try:
            self._source(self.path)
        except (OSError, SyntaxError, ValueError) as error:
            raise InputError(
                f"cannot read {self.path}: {getattr(error, 'strerror', None) or error}"
            ) from None
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)
        sys.modules[self.package] = module_from_spec(ModuleSpec(self.package, None, is_package=True))
        _BY_PACKAGE[self.package] = self
        _LOADING.append(self)
        self._usual_path, imported = sys.path[:], set(sys.modules)
        sys.path.insert(0, self._folders[0])
        try:
            return importlib.import_module(self._main)
        except BaseException:
            del _BY_PACKAGE[self.package]
            raise
        finally:
            _LOADING.pop()
            self._release(imported)

    @property
    def _main(self) -> str:
        return f"{self.package}.{Path(self.path).stem.replace('.', '_')}"

    def _release(self, imported: set[str]) -> None:
        """Leave nothing for the next file to find: no folder in sys.path, no neighbour under its plain name."""
        added = self._added_folders()
        self._folders, self._usual_path = [*added, *self._folders], None
        for folder in added:
            sys.path.remove(folder)
        for name in sys.modules.keys() - imported:  # `importlib.import_module` goes round our `__import__`
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""
            homes = [os.path.join(folder, *name.split(".")) for folder in self._folders]
            if any(file in _files_of(home) for home in homes) and not name.startswith("npusim."):
                self._source(file)
                del sys.modules[name]

    def _added_folders(self) -> list[str]:
        """While the file runs: the folders that it, and we, have put into sys.path."""
        if self._usual_path is None:
            return []
        added = sys.path[:]
        for folder in self._usual_path:
            with suppress(ValueError):
                added.remove(folder)
        return [folder for folder in added if not _is_installed(folder) or folder == self._folders[0]]

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or not self._is_neighbour(top):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]

    def _is_neighbour(self, name: str) -> bool:
        if f"{self.package}.{name}" in sys.modules:
            return name not in sys.modules or not _is_library(name)
        if name in sys.modules and _is_library(name):
            return False
        spec = self.find(f"{self.package}.{name}", ())
        if spec is None or spec.origin:
            return spec is not None
        elsewhere = PathFinder.find_spec(name)  # a bare folder gives way to a real package, as in Python
        return name not in sys.builtin_module_names and not (elsewhere and elsewhere.origin)

    def find(self, name: str, folders: Sequence[str]) -> ModuleSpec | None:
        """The module `name` of our package. `folders` are those of its parent."""
        if name == self._main:
            return self._spec(name, self.path)
        folders = folders or [*self._added_folders(), *self._folders]
        homes = [os.path.join(os.path.abspath(folder), name.rpartition(".")[2]) for folder in folders]
        for file in (file for home in homes for file in _files_of(home)):
            if file in self.texts or os.path.isfile(file):
                return self._spec(name, file)
        bare = [
            home
            for home in homes
            if os.path.isdir(home) or any(f.startswith(home + os.sep) for f in self.texts)
        ]
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = bare
        return spec if bare else None

    def _spec(self, name: str, file: str) -> ModuleSpec | None:
        inside = [os.path.dirname(file)] if os.path.basename(file) == "__init__.py" else None
        loader: Any = self
        return spec_from_file_location(name, file, loader=loader, submodule_search_locations=inside)

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual kind of module will do."""

    def exec_module(self, module: ModuleType) -> None:
        file, namespace = str(module.__file__), vars(module)
        namespace["__builtins__"] = self._builtins
        exec(compile(self._source(file), file, "exec", dont_inherit=True), namespace)

    def _source(self, file: str) -> str:
        """A file's text as it was first read. Findings and tracebacks quote that too."""
        if file not in self.texts:
            self.texts[file] = Path(file).read_bytes()
        source = decode_source(self.texts[file])
        linecache.cache[file] = (len(source), None, source.splitlines(True), file)
        return source


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        sources = _BY_PACKAGE.get(name.partition(".")[0])
        return sources.find(name, path or ()) if sources else None


def _files_of(home: str) -> tuple[str, str]:
    return os.path.join(home, "__init__.py"), f"{home}.py"


def _is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


def _is_library(name: str) -> bool:
    """Whether an imported module is one that no neighbour may replace."""
    file = getattr(sys.modules[name], "__file__", None) or ""
    return name == "npusim" or name in sys.stdlib_module_names or _is_installed(file)


def _listing(folder: str | Path, pattern: str = "*.py") -> dict[Path, tuple[int, int]]:
    """The folder's Python files. One that only a function imports is not among the texts until that has run."""
    found = {}
    for path in Path(folder).glob(pattern):
        with suppress(OSError):
            found[path] = (status := path.stat()).st_mtime_ns, status.st_size
    return found
