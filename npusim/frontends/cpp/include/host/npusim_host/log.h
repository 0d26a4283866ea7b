// Logging and checks. An error's text explains a rejection to the user; the other levels are dropped.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "npusim_host/tensors.h"

namespace npusim::host {
void LogError(const char* file, int line, const char* format = "", ...);
// For the macros that take the parts of a message, which the vendor's library puts into a sentence.
void LogInvalid(const char* file, int line, const char* what, std::initializer_list<std::string> parts);

template <typename T>
std::string Text(const T& value) {
  if constexpr (std::is_convertible_v<T, std::string>) {
    return value;
  } else {
    return std::to_string(value);
  }
}

template <typename... Parts>
void Invalid(const char* file, int line, const char* what, const Parts&... parts) {
  LogInvalid(file, line, what, {Text(parts)...});
}
}  // namespace npusim::host

namespace Ops::Base {
std::string ToString(ge::DataType type);
std::string ToString(ge::Format format);
std::string ToString(const gert::Shape& shape);
std::string ToString(const std::vector<const gert::Shape*>& shapes);
}  // namespace Ops::Base

#define unlikely(x) __builtin_expect(!!(x), 0)
#define likely(x) __builtin_expect(!!(x), 1)

#define OP_LOGD(...) static_cast<void>(0)
#define OP_LOGI(...) static_cast<void>(0)
#define OP_LOGW(...) static_cast<void>(0)
#define OP_EVENT(...) static_cast<void>(0)
#define OP_LOGE(op, ...) npusim::host::LogError(__FILE__, __LINE__, ##__VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
#define D_OP_LOGD OP_LOGD
#define D_OP_LOGI OP_LOGI
#define D_OP_LOGW OP_LOGW
#define D_OP_LOGE OP_LOGE
#define REPORT_INNER_ERR_MSG(...) static_cast<void>(0)

#define OP_CHECK_IF(condition, log, action) \
  do {                                      \
    if (condition) {                        \
      log;                                  \
      action;                               \
    }                                       \
  } while (0)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
  OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ge::GRAPH_FAILED)

#define NPUSIM_INVALID(what, op, ...) npusim::host::Invalid(__FILE__, __LINE__, what, __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(...) NPUSIM_INVALID("input", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) NPUSIM_INVALID("input shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(...) NPUSIM_INVALID("input size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(...) NPUSIM_INVALID("input format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) NPUSIM_INVALID("input dtype", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) NPUSIM_INVALID("attribute", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) NPUSIM_INVALID("attribute size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) NPUSIM_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) NPUSIM_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) NPUSIM_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) NPUSIM_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) NPUSIM_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) NPUSIM_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) NPUSIM_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) NPUSIM_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) NPUSIM_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) NPUSIM_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) NPUSIM_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) NPUSIM_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) NPUSIM_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) NPUSIM_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) NPUSIM_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) NPUSIM_INVALID("number of tensors", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) NPUSIM_INVALID("number of tensors", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) NPUSIM_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) NPUSIM_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) NPUSIM_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) NPUSIM_INVALID("list length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) NPUSIM_INVALID("list length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) NPUSIM_INVALID("stride", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(...) NPUSIM_INVALID("argument", __VA_ARGS__)
