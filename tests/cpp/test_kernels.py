"""Bare C++ kernels, through load_kernel."""

import dataclasses
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac

SOURCE = Path(__file__).parent / "kernels" / "features.cpp"
X = np.arange(64, dtype=np.float32)
GLOBALS, RAW, HALVES, PRINTING, MASKS, REFERENCE, SHAPE, CONFIG, VALUES, PIPES, INDEX, ENDLESS = range(12)
COUNTER_IN_UB, WAIVED, EXP_LEVEL, LIKE_AN_ADDRESS, ADDRESSES = range(12, 17)


@pytest.fixture(scope="module")
def features():
    return npusim.load_kernel(f"{SOURCE}:features")


@pytest.fixture(scope="module")
def parameters():
    return npusim.load_kernel(f"{SOURCE}:parameters<half>")


def result(kernel, which, **options):
    y = np.zeros(64, np.float32)
    assert npusim.launch(kernel, X, y, which, **options).findings == []
    return y


@pytest.mark.parametrize("caches", [True, False])
@pytest.mark.parametrize(
    ("which", "expected"),
    [
        (RAW, [6, 5, 6, 7, 64]),
        (HALVES, [2048, 256]),
        (MASKS, [10, -1, 12, 9, -1, -1, -1, -1]),
        (REFERENCE, X[1:16:2] + 8),
        (SHAPE, [8] * 8),
        (VALUES, [264] * 8),
        (PIPES, 2 * X[:8]),
        (EXP_LEVEL, [1] * 8),
        (LIKE_AN_ADDRESS, [75, 0, 0, 0, 0, 0, 3, 0]),
        (ADDRESSES, X[::8]),
    ],
)
def test_results(features, which, expected, caches):
    y = result(features, which, options=npusim.Options(caches=caches))
    assert y[: len(expected)].tolist() == list(expected)


def test_a_config_struct_is_a_template_argument(features):
    exact = np.sin((X[:8] * np.float32(1e9)).astype(np.float64))
    np.testing.assert_allclose(result(features, CONFIG, soc="ascend950")[:8], exact, atol=1e-6)


def test_each_core_has_its_own_globals_in_each_launch_and_thread(features):
    with ThreadPoolExecutor(4) as threads:
        for y in threads.map(lambda _: result(features, GLOBALS, block_dim=4), range(40)):
            assert y[::16].tolist() == [10, 111, 212, 313]


def test_printing(features, capsys):
    result(features, PRINTING)
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["core 0 has 3.0, done", "100%"]
    assert "desc=7" in lines[2]
    assert lines[3] == "[0., 1., 2.]"


def test_tensors_have_the_names_of_the_parameters(features):
    assert list(npusim.launch(features, X, X.copy(), RAW).outputs) == ["rawX", "rawY"]


def test_a_dry_run_needs_no_memory_and_says_what_it_guessed(features):
    huge = npusim.Spec(2**33, np.float32)
    assert npusim.launch(features, huge, huge, MASKS).findings == []
    run = npusim.launch(features, huge, huge, INDEX)
    assert [finding.kind for finding in run.findings] == ["unchecked"]
    assert not run.complete


def test_an_endless_loop_of_instructions_meets_a_budget_without_being_given_one(features):
    with pytest.raises(npusim.KernelFault, match=r"budget.*never ends.*\n.*for \(uint32_t done"):
        result(features, ENDLESS)


def test_a_long_loop_whose_only_counter_is_in_ub_is_not_endless(features):
    assert result(features, COUNTER_IN_UB)[0] == 12000


def test_a_comment_waives_a_finding_on_its_line(features):
    (finding,) = npusim.launch(features, X, X.copy(), WAIVED).findings
    assert (finding.kind, finding.severity, finding.waived) == ("gm-overrun", "note", "it is padded")


def test_a_kernel_can_be_sent_to_another_process(features):
    assert result(pickle.loads(pickle.dumps(features)), RAW)[0] == 6


@dataclasses.dataclass
class Settings:
    flag: ac.uint8_t
    offset: ac.int64_t
    scale: float


def test_structs_lists_and_scalars_become_the_parameters(parameters):
    y, packed = np.zeros(7, np.float32), struct.pack("Bqf4x", 1, -3, 0.5)
    npusim.launch(parameters, y, [X[:4], X[10:15]], Settings(1, -3, 2), packed, 0.1, 200)
    assert y.tolist() == [-6, 1.5, float(np.float16(0.1)), 200, 1, 12, 5]


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        (0, 5, "y is a pointer"),
        (3, b"12", "struct of 24 B, but 2 B"),
        (4, X, "give a number, not an array"),
        (5, 256, "cannot hold 256"),
        (5, 1.5, "cannot hold 1.5"),
    ],
)
def test_an_argument_that_does_not_suit_its_parameter(parameters, place, value, words):
    arguments = [np.zeros(7, np.float32), [X, X], Settings(1, 2, 3), Settings(1, 2, 3), 1, 1]
    arguments[place] = value
    with pytest.raises(npusim.InputError, match=words):
        npusim.launch(parameters, *arguments)


@pytest.mark.parametrize(
    ("name", "words"),
    [(f"{SOURCE}", "file.cpp:function"), ("absent.cpp:add", "cannot read"), (f"{SOURCE}:absent", "absent")],
)
def test_a_wrong_name(name, words):
    with pytest.raises(npusim.InputError, match=words):
        npusim.launch(npusim.load_kernel(name), X)


def test_a_line_in_gbk_is_quoted_from_a_path_with_spaces(tmp_path):
    source = tmp_path / "我的 算子" / "核.cpp"
    source.parent.mkdir()
    line = "((__gm__ float*)x)[LENGTH] = 0;  // 越界"
    text = (
        f'#include "kernel_operator.h"\r\n__global__ __aicore__ void store(GM_ADDR x) {{\r\n{line}\r\n}}\r\n'
    )
    source.write_bytes(text.encode("gbk"))
    with pytest.raises(npusim.KernelFault) as fault:
        npusim.launch(npusim.load_kernel(f"{source}:store", define={"LENGTH": 1000}), X.copy())
    finding = fault.value.finding
    assert (finding.file, finding.line, finding.source) == (str(source), 3, line)
