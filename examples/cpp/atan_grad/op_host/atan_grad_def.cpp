// AtanGrad, dx = dy / (1 + x * x), in the layout of the open-source operator repositories.
#include "register/op_def_registry.h"

namespace ops {

class AtanGrad : public OpDef {
 public:
  explicit AtanGrad(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> floats = {ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16};
    Input("x").ParamType(REQUIRED).DataType(floats).FormatList({ge::FORMAT_ND});
    Input("dy").ParamType(REQUIRED).DataType(floats).FormatList({ge::FORMAT_ND});
    Output("dx").ParamType(REQUIRED).DataType(floats).FormatList({ge::FORMAT_ND});
    AICore().AddConfig("ascend910b").AddConfig("ascend950");
  }
};

OP_ADD(AtanGrad);

}  // namespace ops
