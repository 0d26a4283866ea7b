"""Where compiled code differs from Python. Expected values are those of the C++ that pyasc 1.1.1 emits."""

import numpy as np
import pytest

from npusim import KernelFault, pyasc

with pyasc.install():
    import asc
    from asc.language.core.struct import Field, Struct, StructField

SHADOWED = 1


def summary(findings):
    return [(finding.severity, finding.kind, finding.source) for finding in findings]


@pytest.mark.parametrize(
    ("a", "b", "expected"), [(-7, 2, [-3, -3, -1, -3]), (7, -2, [-3, -3, 1, -2]), (7, 2, [3, 3, 1, 4])]
)
def test_division_truncates(outcome, a, b, expected):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, a // b)
        out.set_value(1, a / b * 2 / 2)
        out.set_value(2, a % b)
        out.set_value(3, a.ceildiv(b))

    assert outcome(body, a, b) == (expected, [])


def test_constants_follow_python(outcome):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, -7 // 2)
        out.set_value(1, 7 / 2 * 2)
        for i in asc.static_range(-7, -6):
            out.set_value(2, i // 2)
        out.set_value(3, 2**40 // 2**38)

    assert outcome(body) == ([-4, 7, -4, 4], [])


def test_constants_that_become_run_time_values(outcome):
    @asc.jit
    def halved(value):
        return value // 2

    @asc.jit
    def minus_seven():
        return -7

    @asc.jit
    def body(out, a, b):
        out.set_value(0, halved(-7))
        out.set_value(1, minus_seven() // 2)
        for i in range(-7, -6):
            out.set_value(2, i // 2)
        out.set_value(3, (-7 if True else 1) // 2)

    assert outcome(body) == ([-3] * 4, [])


def test_overflow_is_reported_and_wraps(outcome):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, a * b)
        out.set_value(1, (a.cast(asc.int64) * b >> 8).cast(asc.int32))

    assert outcome(body, 2**15, 2**15) == ([2**30, 2**22, 0, 0], [])
    values, findings = outcome(body, 2**16, 2**15)
    assert values[:2] == [-(2**31), 2**23]
    assert summary(findings) == [("error", "integer-overflow", "out.set_value(0, a * b)")]


def test_an_argument_that_does_not_fit_is_reported_at_the_launch(session):
    @asc.jit
    def kernel(n):
        pass

    kernel[1](2**31 - 1)
    kernel[1](np.int64(2**31))
    with pytest.raises(KernelFault):
        kernel[1](2**31)
    assert summary(session.findings) == [("error", "integer-overflow", "kernel[1](2**31)")]


def test_floats_round_at_every_step(outcome):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, a + 1.0 - a)
        out.set_value(1, b // 2)
        out.set_value(2, b / 0)

    assert outcome(body, 2.0**24, -7.0, dtype=np.float32) == ([0.0, -3.5, -np.inf, 0.0], [])


def test_a_float16_constant_is_rounded_twice(outcome):
    @asc.jit
    def body(out, a, b):
        tile = asc.LocalTensorAuto(asc.half, 16)
        asc.duplicate(tile, 1 + 2**-11 + 2**-30, 16)
        out.set_value(0, tile.get_value(0))
        out.set_value(1, 1 + 2**-11 + 2**-30)
        out.set_value(2, 1 + 2**-11 + 2**-20)

    assert outcome(body, dtype=np.float16) == ([1.0, 1.0, 1 + 2**-10, 0.0], [])


def test_the_first_run_time_operand_decides_the_type(outcome):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, a * 0.5)
        out.set_value(1, b * a)
        out.set_value(2, a * 2.0)

    values, findings = outcome(body, 5, 0.5, dtype=np.float32)
    assert values == [0, 2.5, 10, 0]
    assert summary(findings) == [("warning", "suspicious", "out.set_value(0, a * 0.5)")]


def test_and_evaluates_both_sides_and_gives_a_bit(outcome):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, a and 2)
        out.set_value(1, (a > 1) + (a > 2))
        out.set_value(2, not a)
        if b != 0 and a // b > 1:
            out.set_value(3, 9)

    assert outcome(body, 5, 2) == ([1, 1, 0, 9], [])
    assert summary(outcome(body, 5, 0)[1]) == [("error", "out-of-range", "if b != 0 and a // b > 1:")]


def test_a_loop_counts_only_upwards(outcome):
    @asc.jit
    def body(out, a, b):
        for i in asc.range(a, 2, b):
            out.set_value(i, 1)

    assert outcome(body, 0, 1) == ([1, 1, 0, 0], [])
    values, findings = outcome(body, 3, -1)
    assert (values, [finding.kind for finding in findings]) == ([0] * 4, ["suspicious"])
    assert [finding.kind for finding in outcome(body, 0, 0)[1]] == ["deadlock"]


def test_values_are_carried_through_loops_and_branches(outcome):
    @asc.jit
    def body(out, a, b):
        total = asc.number(0, asc.int32)
        sign = 1
        for i in range(a):
            step = i + 1
            if i % 2 == 0:
                total += step
        for i in asc.static_range(2):
            step = 7 + i
        if a > b:  # noqa: SIM108
            sign = -7
        else:
            sign = 7
        out.set_value(0, total)
        out.set_value(1, sign // 2)
        out.set_value(2, step)

    assert outcome(body, 5, 0) == ([9, -3, 8, 0], [])


@asc.jit
def copied_start(out, a, b):
    left = a
    for i in range(2):
        left -= 1
        out.set_value(i, a)


@asc.jit
def endless_while(out, a, b):
    while a < 9:
        a += 2


@asc.jit
def store(out, AT: asc.ConstExpr[int]):
    out.set_value(AT, 1)


@asc.jit
def two_constants(out, a, b):
    store(out, 1)
    store(out, 2)


def plain_sign(value):
    return 1 if value > 0 else -1


@asc.jit
def branch_in_plain_python(out, a, b):
    out.set_value(0, plain_sign(a))


def hiding_a_global(SHADOWED=2):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, SHADOWED)

    return body


@pytest.mark.parametrize(
    ("body", "source"),
    [
        (copied_start, "for i in range(2):"),
        (endless_while, "while a < 9:"),
        (two_constants, "store(out, 2)"),
        (branch_in_plain_python, "return 1 if value > 0 else -1"),
        (hiding_a_global(), "out.set_value(0, SHADOWED)"),
    ],
)
def test_what_the_compiler_gets_wrong_is_an_error(outcome, body, source):
    assert summary(outcome(body, 5)[1]) == [("error", "unsupported", source)]


def test_the_nearest_kernels_that_it_gets_right(outcome):
    def plain_double(value):
        return value * 2

    @asc.jit
    def body(out, a, b):
        left = a + 0
        for _ in range(2):
            left -= 1
            out.set_value(0, plain_double(a) + left)
        store(out, 1)
        store(out, 1)
        while out.get_value(2) < 9:
            out.set_value(2, out.get_value(2) + a)

    assert outcome(body, 5) == ([13, 1, 10, 0], [])


#: A body for `def body(out, a, b)` with a = 5, what it stores as Python, and words of the warning.
REFUSED = [
    ("for i in range(a):\n out.set_value(0, i + 1)\n break", 1, "`break`"),
    ("for i in range(a):\n if i > 1:\n  continue\n out.set_value(0, i)", 1, "`continue`"),
    ("out.set_value(0, 3)\nif a > 1:\n return\nout.set_value(0, 4)", 3, "return inside"),
    ("k = 0\nfor i in range(a):\n k += 3\nout.set_value(0, k)", 15, "'k', which is a constant"),
    ("k = 0\nif a > 1:\n k = a\nout.set_value(0, k)", 5, "'k', which is a constant"),
    ("i = 0\nfor i in range(b):\n pass", 0, "'i', which is a constant"),
    ("if a > 1:\n k = a\nelse:\n k = b\nout.set_value(0, k)", 5, "'k' outside"),
    ("if a > 1:\n a = a.cast(asc.int64)\nout.set_value(0, a)", 5, "changes the type"),
    ("out.set_value(0, min(a, 3))", 3, "builtin min"),
    ("out.set_value(0, a ** 2)", 25, "**"),
    ("out.set_value(0, ~a)", -6, "~"),
    ("out.set_value(0, 1 < a < 9)", 1, "chained comparison"),
    ("out.set_value(0, a > 1 and a > 2 and a > 3)", 1, "more than two"),
    ("out.set_value(0, True and 3)", 3, "two constants"),
    ("out.set_value(0, not False)", 1, "`not`"),
    ("out.set_value(0, [4, 6][a - 4])", 6, "its own number"),
    ("out.set_value(0, [k for k in (4, 6)][1])", 6, "comprehension"),
    ("for k in (4, 6):\n out.set_value(0, k)", 6, "a loop over"),
    ("out.set_value(0, a.cast(asc.uint32) + 1)", 6, "in uint32"),
    ("out.set_value(0, a.cast(asc.half))", 5, "int32 to float16"),
    ("assert a > 1", 0, "assert"),
    ("def inner():\n return 2\nout.set_value(0, inner())", 2, "nested function"),
]


@pytest.mark.parametrize(("text", "stored", "words"), REFUSED, ids=[row[2] for row in REFUSED])
def test_what_does_not_compile_warns_and_runs_as_python(outcome, tmp_path, text, stored, words):
    path = tmp_path / "refused.py"
    path.write_text("@asc.jit\ndef body(out, a, b):\n" + "".join(f" {line}\n" for line in text.split("\n")))
    names = {"asc": asc}
    exec(compile(path.read_text(), str(path), "exec"), names)
    values, (finding,) = outcome(names["body"], 5)
    assert values[0] == stored
    assert (finding.severity, finding.kind, finding.file) == ("warning", "suspicious", str(path))
    assert words in finding.message


def test_what_a_constant_condition_leaves_out_is_not_judged(outcome):
    @asc.jit
    def body(out, a, b):
        k = -7
        for _ in range(a):
            if SHADOWED == 0:
                k = min(a, b)
        out.set_value(0, k // 2)
        if SHADOWED == 1:
            return
        out.set_value(0, 0)

    assert outcome(body, 2) == ([-4, 0, 0, 0], [])


def test_print_works_and_is_a_note(outcome, capsys):
    @asc.jit
    def body(out, a, b):
        print(f"a is {a:3}")
        asc.printf("%s %d\n", "half", a / 2)

    assert [(finding.severity, finding.kind) for finding in outcome(body, 5)[1]] == [("note", "portability")]
    assert capsys.readouterr().out == "a is   5\nhalf 2\n"


def test_a_list_changes_only_while_compiling(outcome):
    @asc.jit
    def body(out, a, b):
        outer = []
        for i in range(a):
            inner = []
            for j in asc.static_range(2):
                inner.append(i + j)
            outer.append(i)

    assert summary(outcome(body, 2)[1]) == [("warning", "suspicious", "outer.append(i)")]


def test_arrays(outcome):
    @asc.jit
    def body(out, a, b):
        table = asc.array(asc.int32, [5, 6, -7])
        table[0] += table[a] / 2
        out.set_value(0, table[0])
        out.set_value(b, asc.array(asc.int32, 2)[0] if b > 0 else table[0])

    assert outcome(body, 2, 0) == ([2, 0, 0, 0], [])
    assert [finding.kind for finding in outcome(body, -1, 0)[1]] == ["out-of-bounds"]
    assert [finding.kind for finding in outcome(body, 2, 1)[1]] == ["uninitialized"]


class Tile(Struct):
    length = Field(asc.int32, default=-7)
    scale = Field(asc.float32, default=0.1)
    small = Field(asc.int8, default=0)


class Plan(Struct):
    tile = StructField(Tile)
    count = Field(asc.int32)


def test_each_core_has_its_own_struct(session):
    @asc.jit
    def kernel(address, plan):
        out = asc.GlobalTensor()
        out.set_global_buffer(address + asc.get_block_idx() * 16)
        plan.count = plan.count + 1
        out.set_value(0, plan.tile.length // 2 * plan.count)

    plan, out = Plan(count=1), np.zeros(32, np.int32)
    kernel[2](out, plan)
    assert (out[0], out[16], plan.count, session.findings) == (-6, -6, 1, [])
    assert plan.tile.scale == float(np.float32(0.1))
    plan.tile.small = 200
    with pytest.raises(KernelFault, match="int8_t holds"):
        kernel[2](out, plan)


def test_a_struct_needs_known_fields():
    with pytest.raises(RuntimeError, match="no default"):
        Plan()
    with pytest.raises(RuntimeError, match="no field 'cuont'"):
        Plan(cuont=1)


def test_assignments_that_compiled_code_loses(outcome):
    @asc.jit
    def body(out, a, b):
        plan = Plan(tile=Tile(length=a))
        plan.tile.length = 1
        out.set_value(0, plan.tile.length)
        tile = plan.tile
        tile.length = 2
        plan.tile = tile
        out.set_value(1, plan.tile.length)
        params = asc.DataCopyParams(1, 2)
        params.block_len = 9

    values, findings = outcome(body, 5)
    assert values[:2] == [5, 2]
    assert [finding.source for finding in findings] == ["plan.tile.length = 1", "params.block_len = 9"]


def test_a_struct_made_in_a_kernel_has_no_defaults(outcome):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, Tile(scale=1.0).length)

    assert [finding.kind for finding in outcome(body)[1]] == ["uninitialized"]


def test_queries_about_sorting_and_the_core(outcome):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, asc.get_sort_len(a))
        out.set_value(1, asc.get_sort_offset(elem_offset=3))
        out.set_value(2, asc.get_sub_block_num())
        out.set_value(3, asc.get_task_ratio())

    assert outcome(body, 100) == ([200, 6, 1, 1], [])


@pytest.mark.parametrize("shift", [0, 40])
def test_advice_on_a_wrap_names_nothing_that_pyasc_lacks(outcome, shift):
    @asc.jit
    def body(out, a, b):
        out.set_value(0, (a << b) * a)

    findings = outcome(body, 70000, shift)[1]
    assert {finding.kind for finding in findings} == {"integer-overflow"}
    assert "64 bits" in findings[0].message
    assert "ac." not in findings[0].message
