#pragma once

#include "flatrun/c_api.h"
#include "flatrun/tensor.h"

struct flatrun_tensor {  // NOLINT(readability-identifier-naming)
  flatrun::Tensor value;
};

namespace flatrun::c_api {

constexpr flatrun_dtype to_c(DType dtype) { return static_cast<flatrun_dtype>(dtype) + 1; }
static_assert(to_c(DType::kBool) == FLATRUN_BOOL && to_c(DType::kString) == FLATRUN_STRING);

// The result points into `type`.
inline flatrun_type to_c(const TensorType& type) {
  return {to_c(type.dtype), static_cast<int32_t>(type.shape.size()), type.shape.data()};
}

Shape shape_from_c(int32_t rank, const int64_t* extents);
TensorType from_c(flatrun_type type);

}  // namespace flatrun::c_api
