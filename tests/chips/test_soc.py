import dataclasses
import pickle
from importlib.resources import files

import numpy as np
import pytest

from npusim.chips.soc import list_socs, load_soc
from npusim.chips.values import Table
from npusim.errors import InputError

FIVE = {"RINT", "FLOOR", "CEIL", "ROUND", "TRUNC"}


def ub(soc):
    return soc.ub_size, soc.ub_stack_end, soc.ub_capacity, soc.ub_scratch_offset, soc.ub_physical


@pytest.fixture
def write(tmp_path):
    def write(text, name="chip.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("spelling", "name", "cores", "mhz"),
    [
        ("ascend910b", "Ascend910B1", 48, 1850),
        ("Ascend910B", "Ascend910B1", 48, 1850),
        (" Atlas A2 ", "Ascend910B1", 48, 1850),
        ("dav-2201", "Ascend910B1", 48, 1850),
        ("910b3", "Ascend910B3", 40, 1800),
        ("Ascend910B4", "Ascend910B4", 40, 1500),
        ("Ascend910B4_1", "Ascend910B4-1", 40, 1500),
        ("ascend910_93", "Ascend910_9391", 48, 1850),
        ("ASCEND910_9362", "Ascend910_9362", 40, 1500),
        ("ascend950", "Ascend950PR_9589", 64, 1650),
        ("ascend910_95", "Ascend950PR_9589", 64, 1650),
        ("Ascend 950DT 95A1", "Ascend950DT_95A1", 72, 1800),
        ("ascend950pr_950z", "Ascend950PR_950z", 8, 1650),
    ],
)
def test_spellings(spelling, name, cores, mhz):
    soc = load_soc(spelling)
    assert (soc.name, soc.vector_cores, soc.cube_cores, soc.clock_mhz) == (name, cores, cores // 2, mhz)


@pytest.mark.parametrize("name", ["ascend910", "Ascend910A", "ascend310p", "", "910b9", "a\0b", None, 3.5])
def test_other_chips_are_refused(name):
    with pytest.raises(InputError, match="chip"):
        load_soc(name)


def test_every_listed_variant_loads_as_itself():
    assert {family: len(names) for family, names in list_socs().items()} == {
        "ascend910b": 13,
        "ascend950": 35,
    }
    for family, names in list_socs().items():
        assert [(load_soc(name).family, load_soc(name).name) for name in names] == [
            (family, n) for n in names
        ]


def test_the_published_ub_sizes():
    assert ub(load_soc("ascend910b")) == (196352, 196480, 196608, 188416, 196608)
    assert ub(load_soc("ascend950")) == (253952, 253952, 253952, 253952, 262144)


def test_a_chip_is_a_frozen_value(soc):
    chip = load_soc(soc).replace(vector_cores=8)
    copy = pickle.loads(pickle.dumps(chip))
    assert copy == chip != load_soc(soc)
    assert {chip: 1}[copy] == 1
    assert load_soc(chip) is chip
    assert chip.cube_cores == 4
    with pytest.raises(dataclasses.FrozenInstanceError):
        chip.ub_size = 1


def test_element_types():
    old, new = load_soc("910b"), load_soc("950")
    assert not old.accepts("Add", "bfloat16") and new.accepts("Add", "bfloat16")
    assert not new.accepts("Div", "bfloat16")
    assert new.accepts("Add", np.int64) and not new.accepts("Add", np.int64, count_form=False)
    assert old.dtypes("Subs") == old.dtypes("NoSuchThing") == ()
    assert old.dtypes("Exp") == (np.float16, np.float32)
    assert set(old.dtype_table) == set(new.dtype_table)


def test_casts():
    old, new = load_soc("910b"), load_soc("950")
    assert old.cast_modes(np.float32, np.float16) == FIVE | {"ODD", "NONE"}
    assert old.cast_modes("float32", "bfloat16") == FIVE
    assert old.cast_modes("float16", "bfloat16") == set() != new.cast_modes("float16", "bfloat16")
    assert new.cast_modes("float64", "int32") == {"TRUNC"}
    assert new.cast_is_modelled("float32", "fp8_e5m2") and not new.cast_is_modelled("float64", "int32")


def test_the_ub_sizes_move_together():
    assert ub(load_soc("910b").replace(ub_size=65280)) == (65280, 65408, 65536, 57344, 65536)
    assert ub(load_soc("910b").replace(ub_capacity="64 KiB")) == (65280, 65408, 65536, 57344, 65536)
    assert ub(load_soc("950").replace(ub_size=1000)) == (1000, 1024, 1024, 1024, 9216)
    assert ub(load_soc("910b").replace(ub_size=4096)) == (4096, 4224, 4352, 4352, 12544)


def test_a_file_extends_a_file_beside_it(write):
    write("Extends: 910B3\nVECTOR_CORES: 8\nnumerics: {Reciprocal: Divide}\n", "sub/base.yaml")
    text = "format: 1\nextends: base.yaml\nub-size: 64 KiB\ndtypes: {add Subs: [half, int8*]}\n"
    soc = load_soc(write(text + "casts: {half -> bf16: CAST_RINT}", "sub/small.yaml"))
    assert (soc.name, soc.family, soc.vector_cores, soc.clock_mhz) == ("small", "ascend910b", 8, 1800)
    assert (soc.ub_size, soc.rules.reciprocal, soc.rules.reduce_sum) == (65536, "divide", "sequential")
    assert soc.dtypes("Subs") == soc.dtypes("Add") == (np.float16, np.int8)
    assert soc.dtypes("Mul") == load_soc("910b").dtypes("Mul")
    assert soc.cast_modes("float16", "bfloat16") == {"RINT"}


def test_a_copy_of_a_built_in_file_is_that_chip(write, soc):
    text = (files("npusim.configs") / f"{soc}.yaml").read_text(encoding="utf-8")
    assert load_soc(write(text)) == load_soc(soc)


def test_timing_keys_are_overridden_one_by_one():
    base = dataclasses.replace(load_soc("910b"), timing=Table({"gm": {"read": 1.5, "write": 2}, "start": 3}))
    assert base.replace(timing={"GM": {"read": 4}}).timing == {"gm": {"read": 4, "write": 2}, "start": 3}
    for timing, cause in [
        ({"strat": 1}, "'start'"),
        ({"gm": {"read": "x"}}, "number"),
        ({"gm": 1}, "mapping"),
    ]:
        with pytest.raises(InputError, match=cause):
            base.replace(timing=timing)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("vector_core: 8", "unknown key 'vector_core'; did you mean 'vector_cores'"),
        ("vector_cores: 0", "vector_cores must be a whole number from 1"),
        ("vector_cores: 2.5", "whole number"),
        ("vector_cores: yes", "must be a number"),
        ("vector_cores:", "not an empty value"),
        ("vector_cores: 8\nVector_Cores: 4", "given twice"),
        ("clock_mhz: .inf", "must be a number"),
        ("clock_mhz: 1.8", "from 10"),
        ("ub_size: 192", "in bytes"),
        ("ub_size: 192 KB", "KiB"),
        ("ub_size: 1e15", "in bytes"),
        ("ub_size: 65536\nub_capacity: 32768", "at most ub_capacity"),
        ("ub_capacity: 256", "leave 0 B"),
        ("ub_capacity: 65537", "multiple of 32"),
        ("block_size: 64", "must be 32"),
        ("queue_sync: mutex", "mutex_ids"),
        ("vector_in_order: 2", "true or false"),
        ("numerics: {reciprocal: exact}", "unknown reciprocal 'exact'"),
        ("numerics: [a]", "mapping"),
        ("dtypes: {Addd: half}", "did you mean 'Add"),
        ("dtypes: {Add: float17}", "unknown dtype"),
        ("casts: {half: RINT}", "float32 to float16"),
        ("casts: {half to float: NEAREST}", "round mode"),
        ("format: 2", "format must be 1"),
        ("default: Ascend910B3", "extends"),
    ],
)
def test_bad_values_are_named(write, line, cause):
    path = write(f"extends: ascend910b\n{line}\n")
    with pytest.raises(InputError, match=cause) as caught:
        load_soc(path)
    assert str(caught.value).startswith(str(path)) and "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "extends: ascend910b"),
        ("vector_cores: 8", "extends: ascend910b"),
        ("- 1", "mapping"),
        ("extends: chip.yaml", "cycle"),
        ("extends: absent.yaml", "no such file"),
        ("extends: ascend910b33", "did you mean Ascend910B3"),
        ("extends: [a, b]", "must be a name"),
    ],
)
def test_bad_files_are_named(write, text, cause):
    with pytest.raises(InputError, match=cause):
        load_soc(write(text))


def test_a_variant_has_its_own_timing_figures_and_keeps_them_under_another_name():
    family, variant = load_soc("ascend950"), load_soc("Ascend950DT_9581")
    assert variant.timing["hbm_tb_s"] > family.timing["hbm_tb_s"]
    assert variant.replace(name="mine").timing == variant.timing
    assert "variants" not in variant.timing
