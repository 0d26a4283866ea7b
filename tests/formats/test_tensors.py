import codecs
import gzip
import io
import pickle

import numpy as np
import pytest

from npusim.errors import InputError
from npusim.formats.tensors import check_tensor_writable, load_tensor, save_tensor
from npusim.numerics.dtypes import BF16, FP8_E4M3, FP8_E5M2

VALUES = np.array([[1.0, -2.0, 0.5], [3.0, 0.0, 6.0]])


def npy(array, save=np.save):
    buffer = io.BytesIO()
    save(buffer, array)
    return buffer.getvalue()


def with_header(text):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode()


@pytest.fixture
def load(tmp_path):
    def load(content, name="x.npy", **known):
        (tmp_path / name).write_bytes(content)
        return load_tensor(tmp_path / name, **known)

    return load


def same(found, expected):
    return (found.dtype, found.shape, found.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i8", "?", BF16, FP8_E4M3, FP8_E5M2], ids=str)
@pytest.mark.parametrize("values", [VALUES, VALUES.T, VALUES[:, ::2], VALUES[:0], np.array(3.0)])
def test_files_agree_with_numpy(tmp_path, load, dtype, values):
    array = values.astype(dtype)
    assert same(load(npy(array), dtype=FP8_E4M3 if dtype is FP8_E4M3 else None), array)
    assert same(load(array.tobytes(), "x.bin", dtype=array.dtype, shape=array.shape), array)
    save_tensor(tmp_path / "y.npy", array)
    save_tensor(tmp_path / "y.bin", array)
    assert same(np.load(tmp_path / "y.npy").view(dtype), array)
    assert (tmp_path / "y.bin").read_bytes() == array.tobytes()


def test_big_endian_fortran_order_arrives_plain(load):
    found = load(npy(np.asfortranarray(VALUES.astype(">f4"))))
    assert same(found, VALUES.astype(np.float32))
    assert found.flags.c_contiguous and found.flags.writeable


@pytest.mark.parametrize("stored", ["<u2", ">u2", "<i2"])
def test_bits_saved_as_integers(load, stored):
    assert load(npy(np.array([0x3F80, 0x4049], stored)), dtype="bf16").tolist() == [1.0, 3.140625]


def test_exact_floats_are_converted_and_flat_files_folded(load):
    assert same(load(npy(VALUES.ravel().astype("f4")), dtype="bf16", shape=(2, 3)), VALUES.astype(BF16))
    assert load(b"\x00\x3c\x00\xc0", "x.BIN", dtype="half").tolist() == [1.0, -2.0]


BAD = {
    "is empty": (b"", {}),
    "is cut: shape": (npy(VALUES)[:-1], {}),
    "cut inside its header": (npy(VALUES)[:40], {}),
    "left over": (npy(VALUES) * 2, {}),
    "pickled objects": (npy(np.array([{}], object)), {}),
    "is a pickle": (pickle.dumps(VALUES), {}),
    "archive": (npy(VALUES, np.savez), {}),
    "no .npy header": (VALUES.tobytes(), {}),
    "not a tensor file": (b"1,2", {"name": "x.csv"}),
    "not plain numbers": (npy(np.array(["a"])), {}),
    "header claims": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", {}),
    "damaged": (with_header("(" * 5000), {}),
    "and it has 0": (with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({2**50},)}}"), {}),
    "no tensor can": (with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': (0, {2**62})}}"), {}),
    "which 8-bit type": (npy(VALUES.astype(FP8_E4M3)), {}),
    "would round": (npy(np.float32([0.1])), {"dtype": "float16"}),
    "holds int32, not float32": (npy(np.int32([1])), {"dtype": "float32"}),
    "has shape": (npy(VALUES), {"shape": (3, 2)}),
    "give its dtype": (b"1234", {"name": "x.bin"}),
    "no whole number": (b"123", {"name": "x.bin", "dtype": "float16"}),
    "takes 8": (b"1234", {"name": "x.bin", "dtype": "float16", "shape": (4,)}),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_get_one_clear_line(load, cause):
    content, known = BAD[cause]
    with pytest.raises(InputError, match=rf"^[^\n]*x\.\w+: [^\n]*{cause}[^\n]*$"):
        load(content, **known)


def test_an_archive_named_bin_is_not_read_as_numbers(tmp_path):
    archive = npy(VALUES, np.savez)
    (tmp_path / "x.bin").write_bytes(archive)
    with pytest.raises(InputError, match="is an archive"):
        load_tensor(tmp_path / "x.bin", "uint8")
    (tmp_path / "x.bin").write_bytes(archive[:8])
    assert load_tensor(tmp_path / "x.bin", "u1").tobytes() == archive[:8]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("name", ["x.NPY", "x.bin", "x", "输入 1.npy"])
def test_every_header_version_under_any_name(load, version, name):
    content = npy(VALUES, lambda file, array: np.lib.format.write_array(file, array, version))
    assert same(load(content, name), VALUES)


DAMAGE = {
    "copied as text": lambda content: content.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda content: codecs.BOM_UTF8 + content,
    "final newline": lambda content: content + b"\n",
    "redirected in PowerShell": lambda content: content.decode("latin-1").encode("utf-16"),
    "compressed": gzip.compress,
    "large-file pointer": lambda content: b"version https://git-lfs.github.com/spec/v1\n",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_file_damaged_on_its_way_is_not_misread(load, damage):
    array = np.arange(12, dtype="u2")  # one byte of it is a line end
    for name, content in (("x.npy", npy(array)), ("x.bin", array.tobytes())):
        with pytest.raises(InputError):
            load(DAMAGE[damage](content), name, dtype="u2", shape=(12,))


def test_every_cut_of_a_file_is_refused(load):
    whole = npy(VALUES)
    for length in range(len(whole)):
        with pytest.raises(InputError, match=r"cut|empty"):
            load(whole[:length])


def test_bad_paths(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        load_tensor(tmp_path / "absent.npy")
    with pytest.raises(InputError, match="name a tensor file"):
        check_tensor_writable(tmp_path / "x.npz")
