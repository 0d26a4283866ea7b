"""The shell commands that repeat a failed case."""

import os
import re
import shlex
import zlib
from dataclasses import dataclass
from typing import Any

from npusim.errors import InputError
from npusim.formats.documents import FilePath
from npusim.formats.tensors import save_tensor
from npusim.host.spec import each
from npusim.machine.options import Options
from npusim.studies.cases.binding import Bound
from npusim.studies.spelling import flag, operator_flags, option_flags, pairs, soc_spelling, spelling

MAX_ELEMENTS = 2**25


@dataclass(frozen=True)
class Commands:
    """What `run_cases` was given, to be spelt as flags."""

    file: str
    op: Any
    options: Options
    seed: int
    max_elements: int
    strict: bool

    def repeat(self, name: str) -> str:
        """The `npusim cases` that runs one case again, on the same data."""
        words = [_path(self.file), *flag("--case", name)]
        words += [] if self.op is None else [*flag("--op", spelling(self.op)), *operator_flags(self.op)]
        words += ["--seed", str(self.seed)]
        words += ["--max-elements", str(self.max_elements)] if self.max_elements > MAX_ELEMENTS else []
        return shlex.join(["npusim", "cases", *words, *self._shared_flags()])

    def save_inputs(self, bound: Bound, folder: FilePath) -> str:
        """Writes a case's inputs under `folder`, and returns the `npusim run` that reads them."""
        words = [spelling(bound.operator if self.op is None else self.op), *operator_flags(self.op)]
        arrays = bound.arrays(self.seed)
        own = make_folder(os.path.join(folder, _folder_name(bound.case.name)))
        for name, given in arrays.items():
            for index, array in enumerate(each(given)):
                path = os.path.join(own, f"{name}.{index}.npy" if isinstance(given, list) else f"{name}.npy")
                save_tensor(path, array)
                words += ["--input", f"{name}={path}"]
                if array.dtype.itemsize == 1 and array.dtype.kind not in "biu":  # .npy cannot name these
                    words += ["--dtype", f"{name}={array.dtype}"]
        return shlex.join(["npusim", "run", *words, *pairs("--attr", bound.attrs), *self._shared_flags()])

    def _shared_flags(self) -> list[str]:
        words = flag("--soc", soc_spelling(self.options.soc)) + option_flags(self.options)
        return words + ["--strict"] * self.strict


def make_folder(path: FilePath) -> str:
    folder = os.path.expanduser(path)
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder!r}: {error.strerror}") from None
    return folder


def _folder_name(case: str) -> str:
    """A case's name is whatever its file says, so it must not be taken for a path."""
    safe = re.sub(r"[^\w-]", "_", case, flags=re.ASCII)[:100]
    return safe if safe == case != "" else f"{safe}-{zlib.crc32(case.encode()):08x}"


def _path(path: str) -> str:
    return os.path.join(os.curdir, path) if path.startswith("-") else path
