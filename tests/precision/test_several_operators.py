"""Several operators as the variants of one study."""

import copy
import csv
import json

import pytest

import npusim
from npusim.cli.main import main
from npusim.studies.precision.instructions import load_subject

SMALL = {"shape": (256,), "dtype": "float32"}


def test_each_operator_gets_the_figures_that_it_gets_alone(capsys):
    assert (
        main(["precision", "tan", "Tan", "--shape", "256", "--dtype", "float32", "--range=-1:1", "--json"])
        == 0
    )
    rows = json.loads(capsys.readouterr().out)["variants"]
    alone = [npusim.precision(name, ranges=(-1, 1), **SMALL).variants[0].mere for name in ("tan", "Tan")]
    assert [(row["op"], row["mere"]) for row in rows] == list(zip(("tan", "Tan"), alone, strict=True))


def test_all_get_the_ranges_of_the_first():
    study = npusim.precision(["Sqrt", "Abs"], **SMALL)
    assert study.inputs == npusim.precision("Sqrt", **SMALL).inputs != npusim.precision("Abs", **SMALL).inputs


def test_an_attribute_varies_where_it_exists():
    study = npusim.precision(["atan_grad", "Mul"], vary={"divide": None}, **SMALL)
    rows = list(csv.DictReader(study.to_csv().splitlines()))
    assert [(row["op"], row["divide"]) for row in rows] == [
        ("atan_grad", "div"),
        ("atan_grad", "reciprocal"),
        ("Mul", ""),
    ]


def test_one_without_a_golden_function_borrows_it():
    bare = copy.copy(load_subject("Sin"))
    bare.golden = None
    study = npusim.precision(["Cos", bare], **SMALL)
    assert [variant.verdict for variant in study.variants] == ["pass", "fail"]


def test_namesakes_are_told_apart_and_other_inputs_are_refused():
    assert [variant.op for variant in npusim.precision(["Abs", "Abs"], **SMALL).variants] == [
        "Abs (1)",
        "Abs (2)",
    ]
    with pytest.raises(npusim.InputError, match="cannot compare Add"):
        npusim.precision(["Abs", "Add"], **SMALL)
