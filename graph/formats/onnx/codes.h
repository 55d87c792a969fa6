// The numbers by which ONNX names dtypes and versions.
#pragma once

#include <string_view>

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"

namespace flatrun::graph {

// A later opset may change what an op means, so raise this only after reading its changes.
inline constexpr int kNewestOpset = 29;

DType dtype_from_onnx(Int code);

// An element type of up to 8 bits that is no DType. A graph computes with its values, in a dtype that holds them all.
struct NarrowType {
  enum Code : std::uint8_t {
    kFloat8E4M3FN = 17,
    kFloat8E4M3FNUZ,
    kFloat8E5M2,
    kFloat8E5M2FNUZ,
    kUInt4,
    kInt4,
    kFloat4E2M1,
    kFloat8E8M0,
    kUInt2,
    kInt2,
  };

  Code code;
  std::string_view name;
  int bits;
  DType held_in;

  // That a tensor of this shape takes in a file, where only the last byte has bits to spare.
  Int packed_bytes(const Shape& shape) const { return ceil_divide(element_count(shape), 8 / bits); }
};

// Null for any other code.
const NarrowType* find_narrow_type(Int code);

// The reader gives this attribute, with the type's code, to a node that must know that its input 0 is of a narrow type.
inline constexpr std::string_view kNarrowInputAttribute = "__narrow_input";

}  // namespace flatrun::graph
