"""Register-level kernels in C++."""

import re
from pathlib import Path

import numpy as np
import pytest
from cpp.directories import write_operator

import npusim
from npusim import ascendc as ac

pytest.importorskip("ziglang")

SOURCE = Path(__file__).with_name("registers.cpp")
X = np.random.default_rng(0).normal(size=200).astype(np.float32)


@pytest.fixture(scope="module")
def run():
    kernel = npusim.load_kernel(f"{SOURCE}:registers")

    def launch(scenario, soc="ascend950", block_dim=1):
        y = np.zeros_like(X)
        return npusim.launch(
            kernel, X, y, scenario, block_dim=block_dim, soc=soc, on_fault="report"
        ).findings, y

    return launch


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        (0, X.astype(np.float16).astype(np.float32)),
        (7, X.astype(np.float16).astype(np.float32)),
        (1, np.where(X < 0, -X / np.float32(3), X)),
        (2, X[::2] + X[1::2]),
        (4, (X[:64].view(np.int32).astype(np.int64) ** 2 >> 32).astype(np.int32)),
        (5, np.append(X[:64], np.full(64, X[5]))),
    ],
)
def test_values(run, scenario, expected):
    findings, y = run(scenario)
    assert not findings and y[: len(expected)].tobytes() == expected.tobytes()


@pytest.mark.parametrize(("scenario", "kind"), [(3, "leftover"), (6, "race")])
def test_a_finding_has_the_cpp_line(run, scenario, kind):
    (finding,), _ = run(scenario)
    assert (finding.kind, finding.file) == (kind, str(SOURCE))
    assert SOURCE.read_text().splitlines()[finding.line - 1].endswith(f"// {kind}")


def test_a_fault_inside_a_function_does_not_reach_the_next_core(run):
    (finding,), _ = run(8, block_dim=2)
    assert "does not take float32" in finding.message and finding.count == 2


def test_ascend910b_has_no_registers(run):
    (finding,), _ = run(0, "ascend910b")
    assert finding.kind == "unsupported"


def test_the_header_has_every_name():
    header = Path(npusim.__file__).parent / "frontends/cpp/include/kernel/npusim_registers.h"
    words = set(re.findall(r"\w+", header.read_text()))
    functions = {name for name in ac.Reg.__all__ if not isinstance(getattr(ac.Reg, name), type)}
    assert not {name for name in functions - words if callable(getattr(ac.Reg, name))}


def test_an_operator_that_borrows_from_its_neighbours_and_from_opbase(tmp_path):
    (tmp_path / "common" / "inc").mkdir(parents=True)
    donor = {
        "op_host/cores.cpp": "long Cores() { return 64; }",
        "op_kernel/arch35/twice.h": """#include "op_kernel/load_store_utils.h"
            inline void Twice(half* p) {
              AscendC::Reg::RegTensor<float> lanes;
              AscendC::Reg::MaskReg all = AscendC::Reg::CreateMask<float>();
              ops::LoadOneTensorForDtypeT(p, lanes, all, 0);
              AscendC::Reg::Add(lanes, lanes, lanes, all);
              ops::StoreOneTensorForDtypeT(p, lanes, all, 0);
            }""",
    }
    write_operator(tmp_path / "other" / "donor", files=donor)
    folder = write_operator(
        tmp_path / "math" / "my_op",
        definition='Input("x").DataType({ge::DT_FLOAT16}); Output("y").DataType({ge::DT_FLOAT16});',
        head="long Cores(); long Blocks();",
        tiling="context->SetBlockDim(size == 64 ? 1 : Blocks());",
        kernel="""GlobalTensor<half> from, to;
            from.SetGlobalBuffer((half*)x); to.SetGlobalBuffer((half*)y);
            LocalTensor<half> a(TPosition::VECCALC, 0, 64), b(TPosition::VECCALC, 128, 64);
            DataCopy(a, from, 64); PipeBarrier<PIPE_ALL>();
            b = a * a;
            asc_vf_call<Twice>((half*)b.GetPhyAddr());
            PipeBarrier<PIPE_ALL>(); DataCopy(to, b, 64);""",
        template='#include "../donor/arch35/twice.h"',
        files={
            "CMakeLists.txt": "add_all_modules_sources(OPTYPE my_op DEPENDENCIES donor)",
            "op_host/blocks.cpp": """#include "atvoss/elewise/elewise_tiling.h"
                long Cores();
                long Blocks() {
                  Ops::Base::ElewiseTilingData data;
                  Ops::Base::ElewiseTiling({Cores(), {70000}, 253952, {{0, {16, 16, {0}, {64}}}}}, data);
                  return data.blockNum;
                }""",
        },
    )
    op, x = npusim.load_operator(folder), X[:64].astype(np.float16)
    assert np.array_equal(op(x, soc="ascend950"), 2 * (x * x))
    # 35 cores get 4 KiB each, and their 2,000 elements are rounded up to 2,048.
    assert op.tile(npusim.Spec(70000, np.float16), soc="ascend950").block_dim == 35
