import csv
import io
import json
import math
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from npusim.errors import InputError
from npusim.formats.cases import Attribute, Case, Tensor, Values, read_cases


@pytest.fixture
def read(tmp_path):
    def read(content, name="cases"):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_cases(tmp_path / name).cases

    return read


def table(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


ROW = {
    "testcase_name": "one",
    "op_name": "atan_grad",
    "input_shapes": "((2, 3), (2, 3))",
    "input_dtypes": "('fp16',)",
    "input_data_ranges": "((-1, 1, -0.0, inf), (None, None))",
    "attributes": "{'dim': [0, -1], 'eps': 1e-05}",
    "remark": "",
}
X = Tensor((2, 3), "float16", Values("uniform", (-1, 1), (-0.0, math.inf)))
ATTRS = (Attribute("dim", (0, -1)), Attribute("eps", 1e-5))
CASE = Case("one", "atan_grad", (X, Tensor((2, 3), "float16")), ATTRS)


def ttk(separator=",", **changes):
    row = ROW | changes
    return table([row.keys(), row.values()], separator)


SAVED = {
    "clean": ttk(),
    "bom and crlf": "\ufeff" + ttk().replace("\n", "\r\n"),
    "semicolons": "sep=;\n" + ttk(";"),
    "unicode text": ttk("\t").encode("utf-16"),
    "western remark": ttk(remark="à vérifier, ±1 µs").encode("cp1252"),
    "japanese remark": ttk(remark="境界ケース").encode("shift_jis"),
    "gbk remark": ttk(remark="边界用例").encode("gbk"),
    "comma in remark": ttk().rstrip() + "small, odd\n",
    "title and empty rows": 'My 5" cases,,\n\n' + ttk().replace("\n", "\n,,,\n\n# note\n"),
    "header again": ttk() + table([ROW.keys()]),
    "header case": table([[f" {key.replace('_', ' ').title()} " for key in ROW], ROW.values()]),
    "typed by hand": ttk(input_shapes="[[2，3], [2.0, 3]]", input_dtypes="（‘FLOAT16’）", is_enabled="TRUE"),
    "float calls": ttk(input_data_ranges="((1, -1, -0.0, float('inf')), None)"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, way):
    assert read(SAVED[way]) == (CASE,)


def test_ttk_shorthands(read):
    (case,) = read(ttk(input_shapes="((4, 5))", input_data_ranges="(nan, 3)", soc_series="('-Ascend950',)"))
    assert (case.tensors[0].shape, str(case.tensors[0].values)) == ((4, 5), "3 with nan")
    assert case.socs == ("-Ascend950",)
    (case,) = read(
        ttk(input_shapes="(((1,), (2,)), None, ())", input_dtypes="(('int8', 'bf16'), None, 'bool')")
    )
    assert [len(case.inputs[0]), case.inputs[1]] == [2, None]
    assert [str(tensor) for tensor in case.tensors] == ["int8[1]", "bfloat16[2]", "bool[]"]
    assert read(ttk(is_enabled="FALSE"))[0].skip == "the file disables it"
    assert "dynamic" in read(ttk(input_shapes="((-1, 3),)"))[0].skip
    assert [case.name for case in read(ttk() + table([ROW.values()] * 2))] == ["one", "one.2", "one.3"]


def test_ttk_aclnn_outputs_are_not_inputs(read):
    row = {
        "api_name": "aclnnTan",
        "tensor_view_shapes": "((6,), (2, 3))",
        "tensor_dtypes": "('float32', 'float16')",
        "tensor_view_strides": "(None, (1, 4))",
        "tensor_view_offsets": "(0, 5)",
        "output_tensor_indexes": "(0,)",
    }
    (case,) = read(table([row.keys(), row.values()]))
    assert case.inputs == (Tensor((2, 3), "float16", strides=(1, 4), offset=5),)
    assert case.outputs == (Tensor((6,), "float32"),)
    assert case.elements == 15


def entry(kind, dtype, values, shape=None, name=""):
    return {"name": name, "type": kind, "dtype": dtype, "shape": shape, "range_values": values}


def atk(*inputs):
    return [{"id": 7, "aclnn_name": "Std", "standard": {"acc": "md5"}, "inputs": list(inputs), "new": 1}]


ATK = atk(
    entry("tensor", "bf16", {"name": "nd", "mean": [-100, 100], "std": [1, 25]}, [2, 3]),
    entry("tensor", "fp32", ["null"], [1]),
    [entry("tensors", "int8", ["-inf"], [4])],
    [entry("attrs", "int", 1, name="dim"), entry("attrs", "int", [-1], name="dim")],
    entry("attr", "bool", ["-inf"], name="keepdim"),
    entry("attr", "non_param", "NCHW", name="format"),
    entry("scalar", "fp32", [0, 1]),
    entry("attr", "float", 1e-5, name="eps"),
)


def test_atk(read):
    normal = Tensor((2, 3), "bfloat16", Values("normal", (-100, 100, 1, 25)))
    many = (Tensor((4,), "int8", Values("uniform", (-math.inf, -math.inf))),)
    drawn = Tensor((), "float32", Values("uniform", (0, 1)))
    attrs = [("dim", (1, -1)), ("keepdim", True), ("", drawn), ("eps", 1e-5)]
    expected = Case("7", "Std", (normal, None, many), tuple(Attribute(*pair) for pair in attrs), exact=True)
    assert read(ATK) == read(ATK[0]) == (expected,)


def test_a_name_has_one_form_however_it_was_saved(read):
    assert read([ATK[0] | {"id": 7.0}]) == read(ATK)
    assert read(ttk(testcase_name="cafe\u0301"))[0].name == "caf\u00e9"


def msopst(**changes):
    x = {"name": "x", "type": ["float16", "float"], "shape": [[8], [2, 4]], "value_range": [[-1, 1]]}
    y = {"name": "y", "type": "int32", "shape": [2], "value": [3, 4]}
    attr = [{"name": "axes", "type": "list_int", "value": [0, 1]}]
    described = {"input_desc": [x | changes, y], "output_desc": [x], "attr": attr}
    return [{"case_name": "T", "op": "Add", "calc_expect_func_file": "absent.py:f"} | described]


def test_msopst_alternatives(read):
    cases = read(msopst())
    assert [case.name for case in cases] == ["T_001", "T_002", "T_003", "T_004"]
    expected = ["float16[8]", "float32[8]", "float16[2,4]", "float32[2,4]"]
    assert [str(case.inputs[0]) for case in cases] == [str(case.outputs[0]) for case in cases] == expected
    assert cases[3].inputs[1] == Tensor((2,), "int32", Values("listed", (3, 4)), "y")
    assert cases[0].attrs == (Attribute("axes", (0, 1)),)
    assert read(msopst(data_distribute="normal", value_range=[5, 2]))[0].inputs[0].values.parameters == (
        5,
        5,
        2,
        2,
    )
    assert read(msopst(shape=[-1, 4], typical_shape=[3, 4]))[0].inputs[0].shape == (3, 4)
    assert "fuzz" in read(msopst(shape="fuzz"))[0].skip


BAD = {
    "the file is empty": " \n",
    "starts with a Markdown code fence": f"```csv\n{ttk()}```\n",
    "attributes: the key 'eps' is given twice": ttk(attributes="{'eps': 1, 'eps': 2}"),
    "'expect' is success or failed, not 'fail'": [msopst()[0] | {"expect": "fail"}],
    "holds no cases": table([ROW.keys()]),
    "nor a TTK table": "a,b\n1,2\n",
    "is no list of cases": [{"a": 1}],
    ":2: not valid CSV: a quoted cell never ends": ttk()[:-10],
    ":3: the row has no input_shapes": ttk() + "Total,1\n",
    "a cell with commas needs quotes": "input_dtypes,input_shapes\nfp16,(2,3)\n",
    "the column input_shapes is there twice": ttk(stc_inputs="()"),
    "did you mean 'input_data_ranges'": ttk().replace("ranges", "range"),
    "input_dtypes: unknown dtype 'flaot16'": ttk(input_dtypes="('flaot16',)"),
    "input_shapes: cannot read": ttk(input_shapes="((2, 3)"),
    "2.5 is not a whole number": ttk(input_shapes="((2.5,),)"),
    "is not plain data": ttk(input_shapes="((9**9**9,),)"),
    "neither True nor False": ttk(is_enabled="maybe"),
    "limit of 32 levels": ttk(attributes="[" * 40 + "]" * 40),
    "limit of 16,384 characters": ttk(attributes="-" * 20_000),
    "limit of 250,000 lines": ttk() + "\n" * 250_000,
    "limit of 1,000,000 lists": "[{}" + ",[]" * 1_000_000 + "]",
    "holds more than the limit of 100,000": [{}] * 100_001,
    "33 axes": ttk(input_shapes=str([1] * 33)),
    "entry 1: input 1: 'shape' is missing": atk(entry("tensor", "fp16", 1)),
    "a range has two ends": atk(entry("tensor", "fp16", [1, 2, 3], [1])),
    "did you mean 'value_range'": json.dumps(msopst()).replace("value_range", "value_ranges"),
    "'value' has 1 elements": msopst(value=[1]),
    "limit of 100,000 cases": msopst(shape=[[1]] * 400, value_range=[[0, 1]] * 400),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_name_the_cause(read, cause):
    with pytest.raises(InputError) as caught:
        read(BAD[cause])
    assert cause in str(caught.value)
    assert "\n" not in str(caught.value)


def test_nothing_in_a_cell_is_run(read, tmp_path):
    with pytest.raises(InputError, match="nothing in a case file is run"):
        read(ttk(attributes=f"{{'a': open({str(tmp_path / 'ran')!r}, 'w')}}"))
    assert not (tmp_path / "ran").exists()


WORDS = st.sampled_from(["", "nan", "-inf", "fp16", "null", "tensor", "bool", "fuzz", "nd"])
SCALARS = st.none() | st.booleans() | st.integers(-3, 3) | st.floats() | WORDS
DATA = st.recursive(
    SCALARS, lambda x: st.lists(x, max_size=3) | st.dictionaries(WORDS, x, max_size=1), max_leaves=5
)
COLUMNS = [*ROW, "output_shapes", "output_dtypes", "soc_series", "input_as_list_distribution"]
COLUMNS += ["tensor_view_shapes", "tensor_view_strides", "tensor_view_offsets", "output_tensor_indexes"]


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@settings(derandomize=True, deadline=None, max_examples=400, suppress_health_check=list(HealthCheck))
@given(value=DATA, data=st.data())
def test_any_value_in_any_field_is_read_or_refused(read, value, data):
    document = json.loads(json.dumps(data.draw(st.sampled_from([ATK, msopst()]))))
    node, key = data.draw(st.sampled_from(list(places(document))))
    node[key] = value
    cell = {data.draw(st.sampled_from(COLUMNS)): repr(value)}
    aclnn = {"tensor_view_shapes": "((2,), (2,))", "tensor_dtypes": "fp16", "tensor_view_strides": "(2,)"}
    for content in (document, ttk(**{"output_dtypes": "fp16"} | cell), ttk(**aclnn | cell)):
        try:
            assert all(case.elements >= 0 for case in read(content))
        except InputError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("atk_aclnnTan.json", 202, "Tan int16[1,17,1,7] -5:5"),
        ("atk_aclnnBatchNormStats.json", 128, "BatchNormStats float32[912,64,16] -5:5"),
        ("all_aclnnAcosGradV2.json", 300, "AcosGradV2 bfloat16[1] -1:1"),
        ("ttk_kernel_atan_st.csv", 4, "atan float32[36,16] -3.40282e+38:3.40282e+38"),
        ("ttk_kernel_rsqrt_grad_st.csv", 5, "rsqrt_grad bfloat16[18,1,47] -1:1 with nan, -0, inf"),
        ("ttk_aclnn_abs_st.csv", 12, "aclnnAbs float32[196,2,1,76,1,1] -1000:-10"),
        ("AddAscendC_case.json", 1, "AddAscendC float16[8,2048] -100:100"),
    ],
)
def test_the_vendors_files(shared, name, count, first):
    cases = read_cases(shared / "ecosystem" / "samples" / name).cases
    assert Counter(case.skip for case in cases) == {"": count}
    assert f"{cases[0].op} {cases[0].inputs[0]} {cases[0].inputs[0].values}" == first


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-8-sig", "utf-16"])
def test_chinese_names_and_values_read_as_they_were_typed(tmp_path, encoding):
    path = tmp_path / "cases.csv"
    path.write_bytes(ttk(testcase_name="尾块用例", attributes="{'mode': '向上'}").encode(encoding))
    case = read_cases(path).cases[0]
    assert (case.name, case.attrs) == ("尾块用例", (Attribute("mode", "向上"),))
