// Calls an aclnn pair on x = 1 to 6 of shape [2, 3], and prints the outputs. The argument picks the call.
#include <cstdio>
#include <vector>

#include "acl/acl.h"
#include "aclnn_tan.h"
#include "aclnnop/aclnn_batch_norm_stats.h"

struct Tensor {
  std::vector<int64_t> shape;
  std::vector<float> data;
  void* memory = nullptr;
  aclTensor* tensor = nullptr;

  Tensor(std::vector<int64_t> extents, std::vector<float> values) : shape(extents), data(values) {
    aclrtMalloc(&memory, Bytes(), ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(memory, Bytes(), data.data(), Bytes(), ACL_MEMCPY_HOST_TO_DEVICE);
    tensor = aclCreateTensor(shape.data(), shape.size(), aclDataType::ACL_FLOAT, nullptr, 0,
                             aclFormat::ACL_FORMAT_ND, shape.data(), shape.size(), memory);
  }

  size_t Bytes() const { return data.size() * sizeof(float); }

  void Print() {
    aclrtMemcpy(data.data(), Bytes(), memory, Bytes(), ACL_MEMCPY_DEVICE_TO_HOST);
    for (float value : data) {
      printf("%.9g ", value);
    }
    printf("\n");
  }
};

int main(int /*argc*/, char** argv) {
  aclrtStream stream = nullptr;
  aclInit(nullptr);
  aclrtSetDevice(0);
  aclrtCreateStream(&stream);
  Tensor x({2, 3}, {1, 2, 3, 4, 5, 6});
  Tensor y({2, 3}, std::vector<float>(6));
  Tensor mean({3}, {0, 0, 0});
  Tensor invstd({3}, {0, 0, 0});
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  const char which = argv[1][0];
  const int status = which == 't'   ? aclnnTanGetWorkspaceSize(x.tensor, y.tensor, &size, &executor)
                     : which == 'w' ? aclnnTanGetWorkspaceSize(x.tensor, mean.tensor, &size, &executor)
                                    : aclnnBatchNormStatsGetWorkspaceSize(x.tensor, 1e-5, mean.tensor,
                                                                          invstd.tensor, &size, &executor);
  if (status != ACL_SUCCESS) {
    printf("%d %s\n", status, aclGetRecentErrMsg());
    return 3;
  }
  void* workspace = nullptr;
  if (size > 0) {
    aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST);
  }
  (which == 't' ? aclnnTan : aclnnBatchNormStats)(workspace, size, executor, stream);
  aclrtSynchronizeStream(stream);
  y.Print();
  mean.Print();
  invstd.Print();
  return aclFinalize();
}
