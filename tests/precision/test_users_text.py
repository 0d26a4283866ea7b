"""A user's text stays text in a spreadsheet and in a plot."""

import csv
import warnings

import pytest

import npusim


def study_on(name, **keywords):
    soc = npusim.load_soc("910b").replace(name=name)
    return npusim.precision("Muls", soc=soc, dtype="float32", shape=(8,), **keywords)


@pytest.mark.parametrize("name", ["=2+2", "+A1", "-2+3", "@SUM(A1)"])
def test_a_name_is_no_formula_and_a_number_stays_one(name):
    (row,) = csv.DictReader(study_on(name, attrs={"scalar": -1.5e-3}).to_csv().splitlines())
    assert (row["soc"], row["scalar"]) == (f"'{name}", "-0.0015")


@pytest.mark.parametrize(("name", "shown"), [(r"$\foo$", [r"$\foo$"]), ("昇腾", ["昇腾", r"\u6607\u817e"])])
def test_a_plot_shows_a_name_as_typed_or_by_its_codes(tmp_path, name, shown):
    pytest.importorskip("matplotlib")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        figure = study_on(name).plot(tmp_path / "plot.png")
    assert figure.axes[0].get_title("left").split()[0] in shown
