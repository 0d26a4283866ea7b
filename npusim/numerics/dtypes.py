"""The element types, and the spellings by which people name them."""

from typing import Any

import ml_dtypes
import numpy as np

from npusim.errors import InputError

F16 = np.dtype(np.float16)
F32 = np.dtype(np.float32)
F64 = np.dtype(np.float64)
BF16 = np.dtype(ml_dtypes.bfloat16)
FP8_E4M3 = np.dtype(ml_dtypes.float8_e4m3fn)
FP8_E5M2 = np.dtype(ml_dtypes.float8_e5m2)
INT4 = np.dtype(ml_dtypes.int4)
U8 = np.dtype(np.uint8)

FLOATS: frozenset[np.dtype] = frozenset({F16, F32, F64, BF16, FP8_E4M3, FP8_E5M2})

#: The unsigned type that holds the bits of an element, by the element's size.
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}

_WHOLE = ("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
_KNOWN: frozenset[np.dtype] = (
    FLOATS | {INT4} | {np.dtype(name) for name in (*_WHOLE, "complex64", "complex128")}
)
_BY_NAME: dict[str, np.dtype] = {dtype.name: dtype for dtype in _KNOWN} | {
    "half": F16,
    "fp16": F16,
    "float": F32,
    "fp32": F32,
    "double": F64,
    "fp64": F64,
    "bf16": BF16,
    "fp8_e4m3fn": FP8_E4M3,
    "fp8_e5m2": FP8_E5M2,
    "int4b": INT4,
}

#: NumPy's codes count bytes. After a byte-order mark there is no doubt that one is meant.
_BY_CODE: dict[str, np.dtype] = {
    order + code: np.dtype(code)
    for code in ("b1", "f2", "f4", "f8", "c8", "c16", *(kind + size for kind in "iu" for size in "1248"))
    for order in ("", "<", "=", "|")
}
#: Without the mark, these are also short for a type of that many bits.
_AMBIGUOUS = {"i4": "int4", "i8": "int8", "u8": "uint8", "f8": "float8_e4m3fn"}


def as_dtype(dtype: Any) -> np.dtype:
    """The dtype meant by a NumPy type or a name. As in C++, the name `float` is float32.

    NumPy's codes, such as "f4" and "<f2", are taken too, unless they could as well count bits ("i8").
    """
    if isinstance(dtype, str):
        code = dtype.strip()
        if code in _AMBIGUOUS:
            raise InputError(f"the dtype {code!r} is ambiguous; write {_BY_CODE[code]} or {_AMBIGUOUS[code]}")
        if code[:1] == ">" and f"<{code[1:]}" in _BY_CODE:
            raise InputError(f"the dtype {code!r} is big-endian, and the chip is little-endian")
        name = dtype.strip().lower().removeprefix("torch.").removeprefix("dt_").removesuffix("_t")
        found = _BY_CODE.get(code, _BY_NAME.get(name))
    else:
        try:
            found = None if dtype is None else np.dtype(dtype)
        except TypeError:
            found = None
    if found is None or found not in _KNOWN:
        raise InputError(f"unknown dtype {dtype!r}; the usual ones are float16, float32, bfloat16 and int32")
    return found


def is_float(dtype: np.dtype) -> bool:
    """Whether `dtype` is a real floating-point type. NumPy's `kind` does not tell for bfloat16."""
    return dtype in FLOATS


def bits_of(values: np.ndarray) -> np.ndarray:
    """A view of `values` as unsigned integers of the same size."""
    return values.view(UNSIGNED[values.dtype.itemsize])
