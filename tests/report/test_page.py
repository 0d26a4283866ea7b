import math
import re
from xml.etree import ElementTree

import ml_dtypes
import numpy as np
import pytest

import npusim
from npusim import ascendc as ac
from npusim.report import page, words

X = np.arange(250, dtype=np.float32)
LIMIT = 5_000_000


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter() if node.tag.endswith(("text", "title"))]


def test_pictures_are_documents_of_their_own(twice):
    run = twice.run(X, timing=True)
    assert "tile 1: 18 from 232" in texts(run.picture("split"))
    assert "core 2: 232 up to 250" in texts(run.picture("split"))
    assert "inbox #1: bytes 128 to 255, of which the first 128 are used" in texts(run.picture("ub"))
    assert any(
        re.match(r"V waits .* for MTE2: DeQue of 'inbox'", text) for text in texts(run.picture("timeline"))
    )


def test_a_little_ub_is_magnified(twice):
    assert "magnified: the first 512 B" in texts(twice.run(X).picture("ub"))
    assert "196,608 B" in texts(twice.run(X, overrides={"per_tile": 8192}).picture("ub"))


def test_stores_that_overlap_are_marked(twice):
    marked = "stored by several cores"
    assert marked in texts(twice.run(X, bug="overlap").picture("split"))
    assert marked not in texts(twice.run(X).picture("split"))


def test_what_a_run_lacks_is_a_clear_error(twice, tmp_path):
    run = twice.run(X, options=npusim.Options(record="none"))
    for ask, cause in (
        (lambda: run.picture("timeline"), "timing=True"),
        (lambda: run.picture("ub"), "no recording"),
        (lambda: run.picture("pie"), "'split'"),
        (lambda: run.save_trace(tmp_path / "t.json"), "timing=True"),
        (lambda: run.save_report(tmp_path / "no" / "r.html"), "does not exist"),
    ):
        with pytest.raises(npusim.InputError, match=cause):
            ask()
    assert not list(tmp_path.iterdir())
    assert "PASSED" in run._repr_html_()


def test_two_runs_give_the_same_page(twice):
    assert page.report_html([twice.run(X, timing=True)]) == page.report_html([twice.run(X, timing=True)])


def test_the_page_is_small_for_many_cores_and_tiles():
    def kernel(x):
        pipe, space = ac.TPipe(), ac.TBuf()
        pipe.InitBuffer(space, 4096)
        for turn in range(3000 if ac.GetBlockIdx() == 0 else 1):
            ac.DataCopy(
                space.Get(np.float32), x[turn * turn * 8 + ac.GetBlockIdx() * 2**20], 8 + turn % 2 * 8
            )
            ac.PipeBarrier(ac.PIPE_ALL)

    run = npusim.launch(kernel, npusim.Spec(2**40, np.float32), block_dim=700, timing=True)
    assert len(page.report_html([run]).encode()) < LIMIT / 4


def test_many_runs_share_a_budget_in_which_the_failed_one_comes_first(twice, tmp_path):
    good = twice.run(X, timing=True, overrides={"per_tile": 8})
    bad = npusim.run_operator(twice, attrs={"bug": "overread"})
    npusim.save_report([good] * 400 + [bad], tmp_path / "r.html", title="my program")
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (tmp_path / "r.html").stat().st_size < LIMIT
    for part in ("my program", "1 of 401 runs failed", "Not drawn", "101 more are not listed", "The fault"):
        assert part in text


@pytest.mark.parametrize(
    "dtype", [np.float16, np.float32, np.float64, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2]
)
def test_a_value_is_printed_so_that_it_reads_back(dtype):
    values = np.frombuffer(np.random.default_rng(0).bytes(1024), dtype)
    for value in filter(math.isfinite, values):
        text = words.shortest(float(value), values.dtype)
        assert dtype(float(text)).tobytes() == value.tobytes()
        if (
            values.dtype.kind == "f" and values.itemsize > 1
        ):  # NumPy prints the fewest digits of its own types
            assert len(text) <= len(repr(float(np.format_float_scientific(value))))


def test_a_value_gets_no_more_digits_than_it_needs():
    bfloat16 = np.dtype(ml_dtypes.bfloat16)
    values = (0.10009765625, 1.0078125, 1024.0, -0.0, 2.0**100, -np.inf, np.nan)
    texts = ["0.1", "1.01", "1024", "-0", "1.27e+30", "-inf", "nan"]
    assert [words.shortest(value, bfloat16) for value in values] == texts
