"""Tensor files: NumPy's .npy, and the raw .bin of the vendor's samples and device dumps."""

import ast
import math
import os
import stat
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from npusim.errors import InputError
from npusim.formats.atomic import check_writable, whole_file
from npusim.formats.documents import FilePath, opened
from npusim.numerics.dtypes import F64, NOT_IN_NUMPY, as_dtype, is_float

RAW_SUFFIXES = (".bin", ".raw", ".dat")
MAX_HEADER_BYTES = 10_000  # NumPy's own limit
MAX_RANK = 32

_MAGIC = b"\x93NUMPY"


def load_tensor(path: FilePath, dtype: Any = None, shape: Sequence[int] | None = None) -> np.ndarray:
    """The array in a .npy or raw file: C-ordered, writable, in this machine's byte order.

    A raw file needs `dtype`, and is flat without `shape`. A .npy file needs neither. There, `dtype` says
    what its anonymous bytes or unsigned integers are the bits of, or converts floats if no value changes;
    `shape` must be the file's, or fold a flat file.
    """
    wanted = None if dtype is None else as_dtype(dtype)
    dims = None if shape is None else tuple(int(n) for n in shape)
    with opened(path) as file:
        try:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise InputError("is a pipe or a device; a tensor must be in a regular file")
            start = file.read(len(_MAGIC))
            if start == _MAGIC:
                return _reshaped(_retyped(_read_npy(file), wanted), dims)
            if _suffix(path) not in (*RAW_SUFFIXES, "") or _is_archive(start, file):
                raise InputError(_what_else(start, _suffix(path)))
            file.seek(0)
            return _read_raw(file, wanted, dims)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except MemoryError:
            raise InputError(f"{path}: the tensor is too large for this machine's memory") from None


def save_tensor(path: FilePath, array: np.ndarray) -> None:
    """Writes `array` whole or not at all: raw little-endian bytes for a .bin, otherwise as .npy."""
    _check_suffix(path)
    data = np.asarray(array, order="C")
    if data.dtype.byteorder == ">":
        data = data.astype(data.dtype.newbyteorder("<"))
    dtype, raw = as_dtype(data.dtype), _suffix(path) in RAW_SUFFIXES
    if raw and dtype == "int4":
        raise InputError(f"cannot write {path}: int4 has no raw form here; use .npy")
    with whole_file(path) as file:
        if not raw:
            # np.save would call float8_e5m2 '<f1', which np.load then refuses.
            descr = f"<V{dtype.itemsize}" if dtype in NOT_IN_NUMPY else dtype.str
            header = {"descr": descr, "fortran_order": False, "shape": data.shape}
            np.lib.format.write_array_header_1_0(file, header)
        file.write(data.reshape(-1).view(np.uint8).data)


def check_tensor_writable(path: FilePath) -> None:
    """Refuses, before long work, a path that `save_tensor` would refuse."""
    _check_suffix(path)
    check_writable(path)


def _suffix(path: FilePath) -> str:
    return os.path.splitext(path)[1].lower()


def _check_suffix(path: FilePath) -> None:
    if _suffix(path) not in (".npy", *RAW_SUFFIXES, ""):
        raise InputError(f"cannot write {path}: name a tensor file .npy, or .bin for raw bytes")


def _is_archive(start: bytes, file: BinaryIO) -> bool:
    """What torch.save writes is often named .bin. Raw data may begin like it, but do not also end like it."""
    if not start.startswith(b"PK\x03\x04"):
        return False
    import zipfile  # not needed by most starts

    return zipfile.is_zipfile(file)


def _what_else(start: bytes, suffix: str) -> str:
    """What a file is that is neither .npy nor raw."""
    if not start:
        return "the file is empty"
    if start.startswith(b"PK"):
        return "is an archive (.npz or torch.save); save the one tensor with numpy.save"
    if start.startswith(b"\x80"):
        return "is a pickle, which could run code and is never loaded; save the tensor with numpy.save"
    if _MAGIC.startswith(start):
        return "the file is cut inside its header"
    if suffix == ".npy":
        return "has no .npy header; if it holds raw bytes, name it .bin and give the dtype"
    return "is not a tensor file; use .npy (numpy.save) or raw .bin (ndarray.tofile)"


def _bytes_left(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size - file.tell()


def _read_values(file: BinaryIO, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    if len(shape) > MAX_RANK or not all(n >= 0 for n in shape) or math.prod(n or 1 for n in shape) >= 2**59:
        raise InputError(f"no tensor can have the shape {str(shape)[:80]}")
    raw = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
    if file.readinto(raw.data) != raw.size:  # type: ignore[attr-defined]
        raise InputError("the file got shorter while it was read")
    return raw.view(dtype).reshape(shape)


def _read_raw(file: BinaryIO, dtype: np.dtype | None, shape: tuple[int, ...] | None) -> np.ndarray:
    if dtype is None:
        raise InputError("a raw file does not say what it holds; give its dtype (and its shape)")
    if dtype == "int4":
        raise InputError("raw int4 is packed two to a byte; read the file as uint8")
    size = _bytes_left(file)
    count, rest = divmod(size, dtype.itemsize)
    if shape is not None and size != (needed := math.prod(shape) * dtype.itemsize):
        raise InputError(f"holds {size:,} bytes, but {dtype.name} of shape {shape} takes {needed:,}")
    if rest:
        raise InputError(f"holds {size:,} bytes, which is no whole number of {dtype.name} elements")
    return _read_values(file, dtype, (count,) if shape is None else shape)


def _read_npy(file: BinaryIO) -> np.ndarray:
    """The array after the magic string. The size is checked before any memory is taken."""
    descr, fortran, shape = _read_header(file)
    dtype = _stored_dtype(descr)
    size, needed = _bytes_left(file), math.prod(shape) * dtype.itemsize
    if size != needed:
        state = "is cut" if size < needed else "has bytes left over"
        raise InputError(f"the file {state}: shape {shape} takes {needed:,} bytes, and it has {size:,}")
    array = _read_values(file, dtype, shape[::-1]).T if fortran else _read_values(file, dtype, shape)
    return np.asarray(array, dtype if dtype.isnative else dtype.newbyteorder("="), order="C")


def _read_header(file: BinaryIO) -> tuple[Any, bool, tuple[int, ...]]:
    """NumPy's reader is of no use here: it refuses the header that it writes for float8_e5m2."""
    version = file.read(2)
    length = int.from_bytes(file.read(2 if version[:1] == b"\x01" else 4), "little")
    if length > MAX_HEADER_BYTES:
        raise InputError(f"its header claims {length:,} bytes; the limit is {MAX_HEADER_BYTES:,}")
    text = file.read(length)
    if not text or len(text) < length:
        raise InputError("the file is cut inside its header")
    try:
        header = ast.literal_eval(text.decode("latin-1"))
        descr, fortran, shape = header["descr"], header["fortran_order"], tuple(header["shape"])
        if isinstance(fortran, bool) and all(type(n) is int and 0 <= n < 2**63 for n in shape):
            return descr, fortran, shape
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        pass
    raise InputError("its .npy header is damaged")


def _stored_dtype(descr: Any) -> np.dtype:
    if descr == "|O":
        raise InputError("holds pickled objects, which could run code and are never loaded; save numbers")
    if descr in ("<f1", "|f1"):
        return as_dtype("float8_e5m2")
    kinds = ("b1", "V1", "V2", "f2", "f4", "f8", "c8", "c16", *(k + n for k in "iu" for n in "1248"))
    if not isinstance(descr, str) or descr[:1] not in "<>|=" or descr[1:] not in kinds:
        raise InputError(f"holds elements of type {str(descr)[:60]}, which are not plain numbers")
    return np.dtype(descr)


def _retyped(array: np.ndarray, wanted: np.dtype | None) -> np.ndarray:
    stored = array.dtype
    anonymous = stored.type is np.void
    if wanted is None:
        if anonymous and stored.itemsize == 1:
            raise InputError("does not say which 8-bit type it holds; give the dtype, such as float8_e4m3fn")
        return array.view(as_dtype("bfloat16")) if anonymous else array
    if stored == wanted:
        return array
    bits = (stored.kind == "u" and is_float(wanted)) or (stored.kind in "iV" and wanted in NOT_IN_NUMPY)
    if bits and stored.itemsize == wanted.itemsize:
        return array.view(wanted)
    if anonymous and stored.itemsize == 2:
        array, stored = array.view(as_dtype("bfloat16")), as_dtype("bfloat16")
    if not (is_float(stored) and is_float(wanted)):
        raise InputError(f"holds {stored.name}, not {wanted.name}")
    with np.errstate(all="ignore"):
        converted = array.astype(F64).astype(wanted)
        if not np.array_equal(converted.astype(F64), array.astype(F64), equal_nan=True):
            raise InputError(f"holds {stored.name} values that {wanted.name} would round; convert it first")
    return converted


def _reshaped(array: np.ndarray, shape: tuple[int, ...] | None) -> np.ndarray:
    if shape is None or shape == array.shape:
        return array
    if array.ndim > 1 or array.size != math.prod(shape) or min(shape, default=0) < 0:
        raise InputError(f"has shape {array.shape}, not {shape}")
    return array.reshape(shape)
