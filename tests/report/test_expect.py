import numpy as np
import pytest

import npusim
from npusim.host.expected import compare_output
from npusim.recording import summary as recorder

X = np.arange(250, dtype=np.float32)
LINE = "run TWICE --input x=x.npy --expect y=dump.bin"


def dump(**steps_by_index):
    np.save("x.npy", X.reshape(5, 50))
    bits = (2 * X).view(np.uint32)
    for index, steps in steps_by_index.items():
        bits[int(index[1:])] += steps
    bits.tofile("dump.bin")


def test_an_equal_dump_passes(cli):
    dump()
    status, out, _ = cli(LINE)
    assert status == 0
    assert "all 250 elements match bit for bit" in out


@pytest.mark.parametrize(
    ("index", "core", "tile"), [(1, 0, 0), (31, 0, 0), (32, 0, 1), (99, 0, 3), (164, 1, 2), (249, 2, 1)]
)
def test_the_first_difference_names_its_core_and_tile(cli, index, core, tile):
    dump(**{f"i{index}": 1})
    status, out, _ = cli(LINE)
    assert status == 1
    assert f"y[{index // 50}, {index % 50}]" in out
    assert f"core {core}, tile {tile}" in out
    assert "1 ULP apart" in out


def test_a_distance_in_ulps_can_be_allowed(cli):
    dump(i10=2, i140=3)
    assert cli(f"{LINE} --expect-ulp 3").status == 0
    result = cli(f"{LINE} --expect-ulp 2 --json")
    found = result.json["expected"]["y"]
    assert (result.status, found["different"], found["failing"], found["max_ulp"]) == (1, 2, 1, 3)
    assert [found["first"][key] for key in ("index", "core", "tile")] == [140, 1, 1]


def test_a_zeros_sign_is_a_bit_but_no_ulp_and_a_nan_is_never_near(cli):
    dump(i0=2**31)
    assert "sign of a zero" in cli(LINE).out
    assert (cli(LINE).status, cli(f"{LINE} --expect-ulp 0").status) == (1, 0)
    dump(i0=0x7FC00000)
    assert cli(f"{LINE} --expect-ulp {2**40}").status == 1


def test_a_chains_difference_names_the_kernel_that_stored_it():
    run = npusim.load_operator("std_mean").run(np.ones((40, 8), np.float32), dim=1)
    expected = np.zeros(40, np.float32)
    expected[35] = 1
    first = compare_output(run, "std", expected).first
    assert (first.kernel, first.core, first.tile) == ("reduce_std_with_mean", 1, 3)  # 32 rows a core


def test_past_the_recording_the_core_is_still_known(twice, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_RUNS", 1)
    first = compare_output(twice.run(X), "y", np.where(X == 230, 0, 2 * X)).first
    assert (first.core, first.tile) == (2, None)
