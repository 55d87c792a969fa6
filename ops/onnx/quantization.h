// What the quantised ops of ONNX and of com.microsoft share.
#pragma once

#include "ops/expr/quantization.h"
#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// The input, or a 0 of this dtype if it is left out.
Value zero_point(const Call& op, std::size_t index, DType dtype);

// Quantises y with the one scale at this index and the one zero point after it. `dtype` is that of a missing one.
Value quantize_result(const Call& op, Value y, std::size_t scale_index, DType dtype);

// The product of two 8-bit factors as float32. Each has one scale, or one for each row of a or column of b.
// The int32 bias, which may be absent, is added before scaling.
Value scaled_matmul(const Quantized& a, const Quantized& b, Value bias = {});

}  // namespace flatrun::ops::onnx
