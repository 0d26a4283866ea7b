import pytest

from npusim.errors import InputError
from npusim.numerics.dtypes import as_dtype

NAMES = {
    "float16": ("f2", "<f2", "=f2", "half", "FP16", "DT_FLOAT16"),
    "float32": ("f4", "<f4", " f4 ", "float", "torch.float32"),
    "float64": ("<f8", "double"),
    "uint8": ("u1", "|u1", "uint8_t"),
    "uint16": ("u2", "<u2"),
    "uint32": ("u4",),
    "uint64": ("<u8",),
    "int8": ("i1",),
    "int16": ("i2",),
    "int32": ("<i4",),
    "int64": ("<i8",),
    "bool": ("b1", "|b1"),
}


@pytest.mark.parametrize("name", NAMES)
def test_spellings(name):
    assert {as_dtype(spelling).name for spelling in NAMES[name]} == {name}


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [
        ("i4", "write int32 or int4"),
        ("i8", "write int64 or int8"),
        ("u8", "write uint64 or uint8"),
        ("f8", "write float64 or float8"),
        (">f4", "big-endian"),
        ("U2", "unknown dtype"),  # text, to NumPy
        ("f16", "unknown dtype"),  # 16 bytes, to NumPy
        ("b16", "unknown dtype"),
        ("", "unknown dtype"),
    ],
)
def test_a_spelling_that_could_be_misread_is_refused(spelling, cause):
    with pytest.raises(InputError, match=cause):
        as_dtype(spelling)
