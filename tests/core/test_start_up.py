"""What a short run imports. The time that it takes is a row of benchmarks/speed.py."""

import subprocess
import sys


def imported_by(code):
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_a_float32_run_imports_neither_ml_dtypes_nor_what_it_does_not_use():
    modules = imported_by(
        "from npusim.cli.main import main\n"
        "for line in ('tan', 'atan_grad --soc ascend950', 'std_mean'):\n"
        "    assert main(f'run {line} --shape 4,100 --dtype float32'.split()) == 0"
    )
    unused = (
        "ml_dtypes",
        "bs4",
        "jinja2",
        "npusim.frontends",
        "npusim.studies.check",
        "npusim.ascendc.vector.sort",
    )
    assert not modules & set(unused)


def test_no_module_imports_ml_dtypes_until_one_of_its_types_is_used():
    """Where this fails, spell the type by its name: see npusim/numerics/dtypes.py."""
    walk = (
        "import importlib, pkgutil, sys, npusim\n"
        "for module in pkgutil.walk_packages(npusim.__path__, 'npusim.'):\n"
        "    if not module.name.endswith('__main__'):\n"
        "        importlib.import_module(module.name)\n"
        "        assert 'ml_dtypes' not in sys.modules, module.name"
    )
    assert "npusim.ascendc.vector.sort" in imported_by(walk)


def test_bfloat16_works_by_its_name_alone():
    run = "import npusim; assert npusim.run_operator('atan_grad', shape=(100,), dtype='bfloat16').ok"
    assert "ml_dtypes" in imported_by(run)


def test_a_built_in_still_shows_bfloat16_as_a_type():
    imported_by(
        "import npusim, numpy; assert numpy.dtype(npusim.load_operator('atan_grad').dtypes[2]).itemsize == 2"
    )
