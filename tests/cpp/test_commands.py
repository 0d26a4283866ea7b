"""Every command works on a C++ directory."""

import json
import shlex
import shutil

import numpy as np
import pytest
from cpp.directories import EXAMPLES

import npusim
from npusim.cli.main import main

ATAN_GRAD = str(EXAMPLES / "atan_grad")
QUICK = ["--soc", "ascend910b", "--effort", "0.03", "--max-elements", "5000"]


@pytest.fixture
def command(capsys):
    def command(*words):
        status = main([*map(str, words), "--json"])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if status < 2 else printed.err

    return command


def test_check_finds_the_line_and_the_smallest_shape_in_two_processes(command):
    status, result = command(
        "check", EXAMPLES / "add_lost_tail", *QUICK, "--jobs", "2", "--golden", "numpy.add"
    )
    findings = {failure["finding"]["kind"]: failure for failure in result["failures"]}
    assert status == 1 and findings["unwritten-output"]["shape"] == [1]
    words = shlex.split(findings["unwritten-output"]["command"])[1:]
    assert "numpy.add" in words
    status, run = command(*words)
    assert status == 1 and "DataCopy(zGm[offset]" in run["findings"][0]["source"]


def test_check_finds_the_same_on_dask_workers(command):
    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    words = ["check", EXAMPLES / "add_lost_tail", *QUICK]
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        status, remote = command(*words, "--scheduler", cluster.scheduler_address)
    assert status == 1 and remote["failures"] == command(*words)[1]["failures"]


def test_a_new_operator_passes_until_it_is_broken(command, tmp_path):
    file = npusim.new_operator(tmp_path / "MyOp2", cpp=True)
    npusim.assert_correct(file, soc="ascend950", dtype="float16", effort=0.03, max_elements=5000)
    kernel = tmp_path / "MyOp2" / "op_kernel" / "my_op2.cpp"
    x = np.full(3, 3, np.float16)
    kernel.write_text(kernel.read_text().replace("AscendC::Mul(", "AscendC::Div("))
    assert npusim.load_operator(file)(x, x, soc="ascend950").tolist() == [1, 1, 1]
    kernel.write_text(kernel.read_text().replace("AscendC::Div(", "AscendC::Mull_("))
    status, error = command("check", file, *QUICK, "--dtype", "float32")
    assert status == 2 and "my_op2.cpp:" in str(error) and "Mull_" in str(error)


def test_new_touches_no_existing_directory(tmp_path):
    (tmp_path / "mine").mkdir()
    with pytest.raises(npusim.InputError, match="mine exists already"):
        npusim.new_operator(tmp_path / "mine", cpp=True)
    assert [path.name for path in tmp_path.rglob("*")] == ["mine"]


def test_run_with_a_report_and_an_override(command, tmp_path):
    page = tmp_path / "run.html"
    status, run = command(
        "run", f"{ATAN_GRAD}.py", "--shape", "5000", "--set", "ubFactor=64", "--report", page
    )
    assert status == 0 and run["tiling"]["data"] == {"totalNum": 5000, "blockFactor": 128, "ubFactor": 64}
    assert (
        run["tiling"]["template"] == {"T": "float", "BUFFER_MODE": 1}
        and run["accuracy"]["dx"]["max_ulp"] <= 2
    )
    assert all(text in page.read_text("utf-8") for text in ("inDy", "Div(dx, dy, tmp, count);"))


def test_precision_blames_a_cpp_line(capsys):
    study = [
        "precision",
        f"{ATAN_GRAD}.py",
        "--soc",
        "910b",
        "--dtype",
        "float16",
        "--shape",
        "2000",
        "--blame",
    ]
    assert main(study) == 0
    worst = capsys.readouterr().out.split("source\n")[1].splitlines()[0]
    assert "Cast(dx, dx32" in worst and "atan_grad.cpp:" in worst


def test_tune_ranks_as_for_the_python_twin(command):
    ours, theirs = (
        command("tune", op, "--shape", "20000", "--set", "ubFactor=64,128,512")[1]["candidates"]
        for op in (ATAN_GRAD, "atan_grad")
    )
    assert len(ours) >= 3 and [c["time_us"] for c in ours] == [c["time_us"] for c in theirs]


def test_a_case_file_with_a_golden_function_from_a_file(command, tmp_path):
    (tmp_path / "golden.py").write_text(
        "def right(x, dy): return dy / (1 + x * x)\nwrong = lambda x, dy: x\n"
    )
    (tmp_path / "cases.csv").write_text(
        "testcase_name,op_name,input_shapes,input_dtypes\n"
        "one,atan_grad,\"((5, 7), (5, 7))\",\"('float32', 'float32')\"\n"
    )
    for name, passed in (("right", 1), ("wrong", 0)):
        golden = f"{tmp_path / 'golden.py'}:{name}"
        assert (
            command("cases", tmp_path / "cases.csv", "--op", ATAN_GRAD, "--golden", golden)[1]["passed"]
            == passed
        )


def test_a_directory_outranks_the_built_in_of_its_name(tmp_path, monkeypatch):
    shutil.copytree(ATAN_GRAD, tmp_path / "atan_grad")
    (tmp_path / "tan").mkdir()
    monkeypatch.chdir(tmp_path)
    assert [npusim.load_operator(name).name for name in ("atan_grad", "tan")] == ["AtanGrad", "tan"]


def test_shape_names_an_output(command):
    status, run = command("run", EXAMPLES / "sum_all_cores", "--shape", "100", "--shape", "total=1,1")
    assert status == 0 and run["outputs"]["total"]["shape"] == [1, 1]


@pytest.mark.parametrize(("golden", "status"), [("numpy.tan", 0), ("numpy.sin", 1), ("torch.tan", 0)])
def test_golden_serves_a_python_operator_too(command, golden, status):
    pytest.importorskip(golden.partition(".")[0])
    assert command("run", "tan", "--shape", "50", "--golden", golden)[0] == status


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tan", "--golden", "numpy.tna"], "--golden numpy.tna: module 'numpy' has no attribute"),
        (["tan", "--golden", "numpy.pi"], "is no function"),
        (["tan", "-DX=1"], "-I and -D are for a C++ directory"),
        ([ATAN_GRAD, "-I", "nowhere"], "nowhere to include headers from"),
        ([ATAN_GRAD, "--dtype", "dx=int8"], "the output 'dx' has no dtype 'int8'"),
        (["no/such/dir"], "no/such/dir is no operator's directory"),
    ],
)
def test_bad_flags(command, words, message):
    status, error = command("run", *words)
    assert status == 2 and message in error and error.count("\n") == 1


def test_the_bare_kernel_example():
    from runpy import run_path

    names = run_path(str(EXAMPLES / "scale.py"))
    assert names["run"].findings == [] and np.array_equal(names["y"], np.arange(10_000) / 2)
