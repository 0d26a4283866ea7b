"""Sorting and merging, against Python's stable sort."""

import numpy as np
import pytest
from instructions.ub_harness import (
    A2,
    F16,
    F32,
    Holed,
    Undefined,
    holes,
    kinds,
    noise,
    ramp,
    result,
    results,
    same_bits,
    verdict,
)

from npusim import ascendc as ac

U32 = np.dtype(np.uint32)


def descending(scores, run):
    """The indices that sort each `run` scores, with ties in their first order."""
    starts = range(0, len(scores), run)
    return [i for start in starts for i in sorted(range(start, start + run), key=lambda i: -scores[i])]


def records(scores, indices):
    """Scores and indices as the chip lays them out, in elements of the scores' type."""
    layout = np.dtype({"names": ["score", "index"], "formats": [scores.dtype, U32], "offsets": [0, 4]})
    table = np.zeros(len(scores), layout)
    table["score"], table["index"] = scores, indices
    return np.frombuffer(table.tobytes(), scores.dtype)


@pytest.mark.parametrize("dtype", [F16, F32])
def test_sort32_sorts_each_32_into_records(soc, dtype):
    scores, indices = noise(96, dtype).round(0), ramp(96, U32, 70000)
    order = descending(scores, 32)
    after = result(
        soc, lambda *t: ac.Sort32(*t, 3), np.zeros(ac.GetSortLen(dtype, 96), dtype), scores, indices
    )
    same_bits(after, records(scores[order], indices[order]))


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize("full", [False, True])
def test_concat_sort_extract(soc, dtype, repeats, full):
    count = 32 * repeats

    def body(scores, indices, dst, tmp):
        ac.Sort(dtype, full, dst, ac.Concat(None, scores, tmp, repeats), indices, tmp, repeats)
        ac.Extract(scores, indices, dst, repeats)

    scores = noise(count, dtype).round(1)
    scores[:2] = -np.inf, np.inf
    room = Undefined(ac.GetSortTmpSize(None, count, dtype.itemsize) // dtype.itemsize, dtype)
    values, indices = results(soc, body, scores, ramp(count, U32), room, room)
    same_bits(indices, descending(scores, count if full else 32))
    same_bits(values, scores[indices])


def lists_of(lengths, dtype=F32):
    """All the scores, and each sorted stretch of them as a list of records."""
    parts = [np.sort(noise(length, dtype, i).round(1))[::-1] for i, length in enumerate(lengths)]
    firsts = np.cumsum([0, *lengths])
    return np.concatenate(parts), [
        records(part, ramp(part.size, U32, firsts[i])) for i, part in enumerate(parts)
    ]


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize("lengths", [(5, 40), (32, 1, 7), (9, 9, 30, 2)])
def test_mrg_sort_merges(soc, dtype, lengths):
    def body(dst, *lists):
        info = ac.MrgSort4Info([*lengths, 0, 0][:4], False, 2 ** len(lengths) - 1, 1)
        ac.MrgSort(dst, ac.MrgSortSrcList(*lists), info)

    scores, lists = lists_of(lengths, dtype)
    order = descending(scores, len(scores))
    same_bits(result(soc, body, np.zeros_like(np.concatenate(lists)), *lists), records(scores[order], order))


def test_mrg_sort_repeats_over_groups_of_four_lists(soc):
    def body(dst, src):
        ac.MrgSort(dst, [src[6 * i] for i in range(4)], ([3] * 4, False, 15, 2))

    scores, lists = lists_of([3] * 8)
    order = descending(scores, 12)
    same_bits(result(soc, body, ramp(48), np.concatenate(lists)), records(scores[order], order))


def test_a_suspended_merge_stops_when_a_list_is_used_up(soc):
    def body(dst, taken, first, second):
        counts = [0] * 4
        ac.MrgSort(dst, (first, second), [2, 3, 0, 0], counts, 3, 1, isExhaustedSuspension=True)
        for i, count in enumerate(counts):
            taken.SetValue(i, count)

    lists = records(np.array([9, 5], F32), [0, 1]), records(np.array([8, 7, 1], F32), [2, 3, 4])
    dst, taken, *_ = results(soc, body, np.zeros(10, F32), ramp(4, U32), *lists)
    same_bits(dst, records(np.array([9, 8, 7, 5, 0], F32), [0, 2, 3, 1, 0]))
    same_bits(taken, [2, 2, 0, 0])
    assert kinds(soc, body, np.zeros(10, F32), ramp(4, U32), *lists, dry=True) == ["unchecked"]


def sort_and_extract(indices, scores, dst):
    ac.Sort32(dst, scores, indices, 2)
    ac.Extract(scores, indices, dst, 2)


@pytest.mark.parametrize("dry", [False, True])
def test_an_undefined_score_spoils_its_run(soc, dry):
    operands = (ramp(64, U32), Holed(ramp(64), 40), Undefined(128, F32))
    assert holes(soc, sort_and_extract, *operands, dry=dry) == list(range(32, 64))


@pytest.mark.parametrize("dry", [False, True])
def test_an_undefined_index_travels_with_its_score(soc, dry):
    operands = (Holed(ramp(64, U32), 40), ramp(64), Undefined(128, F32))
    assert holes(soc, sort_and_extract, *operands, dry=dry) == ([] if dry else [55])


def test_the_counts_are_undefined_before_a_suspended_merge():
    assert holes(A2, lambda d: d.SetValue(1, ac.GetMrgSortResult()[0]), ramp(8, U32)) == [1]


def merge(dst, src, lengths, valid=15, repeats=1):
    ac.MrgSort(dst, [src[8 * i] for i in range(4)], (lengths, False, valid, repeats))


@pytest.mark.parametrize(
    ("expected", "bug", "correct"),
    [
        ("out-of-bounds", lambda s, i, d: ac.Sort32(d[8], s, i, 2), lambda s, i, d: ac.Sort32(d, s, i, 2)),
        ("overlap", lambda s, i, d: ac.Sort32(s, s, i, 2), lambda s, i, d: ac.Sort32(s[64], s, i, 2)),
        (
            "unsupported",
            lambda s, i, d: ac.Sort32(d, s, i.ReinterpretCast(np.int32), 1),
            lambda s, i, d: ac.Sort32(d, s, i, 1),
        ),
        ("portability", lambda s, i, d: ac.Sort32(d, s, i, 0), lambda s, i, d: ac.Sort32(d, s, i, 1)),
        (
            "overlap",
            lambda s, i, d: ac.Sort(F32, True, d, s, i, d, 2),
            lambda s, i, d: ac.Sort(F32, True, d, s, i, s[64], 2),
        ),
        (
            "unsupported",
            lambda s, i, d: ac.Sort(F16, False, d, s, i, s, 1),
            lambda s, i, d: ac.Sort(F32, False, d, s, i, s, 1),
        ),
        ("overlap", lambda s, i, d: ac.Extract(d, i, d, 2), lambda s, i, d: ac.Extract(s, i, d, 2)),
        ("overlap", lambda s, i, d: merge(s, s, [4] * 4), lambda s, i, d: merge(s[32], s, [4] * 4)),
        ("out-of-range", lambda s, i, d: merge(d, s, [4] * 4, 5), lambda s, i, d: merge(d, s, [4] * 4, 7)),
        (
            "out-of-range",
            lambda s, i, d: merge(d, s, [4, 4, 4, 3], 15, 2),
            lambda s, i, d: merge(d, s, [4] * 4, 15, 2),
        ),
        ("portability", lambda s, i, d: merge(d, s, [0] * 4), lambda s, i, d: merge(d, s, [0, 0, 1, 0])),
    ],
)
def test_checks(soc, expected, bug, correct):
    operands = (ramp(192), ramp(64, U32), ramp(128))
    assert verdict(soc, bug, *operands, read_back=False) == expected
    assert verdict(soc, correct, *operands, read_back=False) == ""
