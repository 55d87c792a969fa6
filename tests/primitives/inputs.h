// The inputs of a case. They are filled only when it runs, so listing the table is quick.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "graph/tensor/dtype.h"
#include "graph/tensor/shape.h"
#include "ops/primitives/layers.h"
#include "tests/support/tensors.h"

namespace flatrun::test {

struct Input {
  using Fill = std::function<Tensor(Random&)>;

  Input(const Tensor& values);
  Input(TensorType input_type, Fill input_fill) : type(std::move(input_type)), fill(std::move(input_fill)) {}

  TensorType type;
  Fill fill;
  bool is_constant = false;  // a kernel may pack it when it is made
};
using Inputs = std::vector<Input>;

Input constant(Input input, bool is_constant = true);

Input uniform(DType dtype, const Shape& shape, double low = -1, double high = 1);
// The same in float32.
Input floats(const Shape& shape, double low = -1, double high = 1);
// Both ends included. They wrap in an unsigned dtype, and are true unless 0 as bool.
Input integers(DType dtype, const Shape& shape, Int low, Int high);
// Floats from -1 to 1, integers from -100 to 100, or bools.
Input any_values(DType dtype, const Shape& shape);
// For sums of `depth` terms. The sums stay near 1, so that a tolerance is relative to the largest of them.
Input weights(const Shape& shape, Int depth, DType dtype = DType::kFloat32);
// With `value` at these row-major positions.
Input with_value(const Input& input, double value, const Ints& positions);

// x, the weights, and what the epilogue reads. The bias is constant if the weights are.
Inputs layer_inputs(ops::MatMul matmul, const Input& x, const Input& weights);
Inputs layer_inputs(ops::Conv conv, const Input& x, const Input& weights);

// A shape that broadcasts to this one.
Shape broadcasting_to(Random& random, const Shape& shape);

inline constexpr std::array kFloats{DType::kFloat32, DType::kFloat64};
// Those that primitives compute in, which leaves out the 16-bit floats.
std::vector<DType> arithmetic_dtypes();
// One of each size, for primitives that only move elements.
inline constexpr std::array kWords{DType::kUInt8, DType::kFloat16, DType::kFloat32, DType::kInt64};

}  // namespace flatrun::test
