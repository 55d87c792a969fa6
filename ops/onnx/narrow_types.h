// What the ops know of the 2-bit, 4-bit and 8-bit float types. graph/formats/onnx/narrow_types.h has the design.
#pragma once

#include "graph/formats/onnx/codes.h"
#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// Null if input 0 is of the dtype that it appears to have.
const graph::NarrowType* narrow_input_type(const Call& op);

// For an integer type, x must be of the dtype that holds it.
Value saturate_to(const graph::NarrowType& type, Value x);

// For a float type. It reads the attribute `saturate`.
Value round_to(const graph::NarrowType& type, Value x, const Call& op);

}  // namespace flatrun::ops::onnx
