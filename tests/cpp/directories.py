"""Writes small C++ operators for tests."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples" / "cpp"

X_TO_Y = 'Input("x").DataType({ge::DT_FLOAT}); Output("y").DataType({ge::DT_FLOAT});'

HOST = """\
#include "log/log.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"
{head}
static ge::graphStatus Tiling(gert::TilingContext* context) {{
  const int64_t size = context->GetOutputShape(0)->GetStorageShape().GetShapeSize();
  context->SetBlockDim(1);
{tiling}
  return ge::GRAPH_SUCCESS;
}}
namespace ops {{
struct MyOp : OpDef {{
  explicit MyOp(const char* name) : OpDef(name) {{
    {definition}
    AICore().SetTiling(Tiling).AddConfig("ascend910b").AddConfig("ascend950");
  }}
}};
OP_ADD(MyOp);
}}
{infer}
"""
INFER = """\
static ge::graphStatus Infer(gert::InferShapeContext* context) {{
{}
  return ge::GRAPH_SUCCESS;
}}
IMPL_OP_INFERSHAPE(MyOp).InferShape(Infer);
"""
KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
{head}
// Writes `count` copies of `value`.
template <typename T>
__aicore__ inline void Store(GM_ADDR target, T value, uint32_t count) {{
  GlobalTensor<T> out;
  out.SetGlobalBuffer((__gm__ T*)target);
  for (uint32_t i = 0; i < count; ++i) out.SetValue(i, value);
  DataCacheCleanAndInvalid<T, CacheLine::ENTIRE_DATA_CACHE>(out);
}}
{template}
__global__ __aicore__ void my_op({parameters}, GM_ADDR workspace, GM_ADDR tiling) {{
{body}
}}
"""


def write_operator(
    folder,
    *,
    definition=X_TO_Y,
    head="",
    tiling="",
    infer=None,
    kernel="",
    tensors="x y",
    template="",
    files=None,
):
    """`head` goes before the host's code and the kernel's. `files` are more texts, by path."""
    texts = {
        "op_host/my_op.cpp": HOST.format(
            head=head,
            tiling=tiling,
            definition=definition,
            infer="" if infer is None else INFER.format(infer),
        ),
        "op_kernel/my_op.cpp": KERNEL.format(
            head="" if "TILING_DATA_DEF" in head or "tiling_api" in head or "util.h" in head else head,
            template=template,
            parameters=", ".join(f"GM_ADDR {name}" for name in tensors.split()),
            body=kernel,
        ),
        **(files or {}),
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder
