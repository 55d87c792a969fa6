// The numbers by which ONNX names dtypes and versions.
#pragma once

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"

namespace flatrun::graph {

// A later opset may change what an op means, so raise this only after reading its changes.
inline constexpr int kNewestOpset = 29;

DType dtype_from_onnx(Int code);

}  // namespace flatrun::graph
