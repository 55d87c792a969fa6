// Reading the attributes and inputs that several families have.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

inline bool has_attr(const Call& op, std::string_view name) { return op.attribute(name) != nullptr; }

// Both are empty if the node has no such attribute.
std::vector<double> floats_attr(const Call& op, std::string_view name);
std::vector<std::string> strings_attr(const Call& op, std::string_view name);

// The same floats as a float32 vector.
Value float_vector_attr(const Call& op, std::string_view name);

// The fallback also stands for ONNX's code for an undefined type.
DType dtype_attr(const Call& op, std::string_view name, DType fallback);

// For the inputs that exporters leave out by giving an empty one.
inline bool has_elements(const Call& op, std::size_t index) {
  return op.has_input(index) && op.input(index).size() > 0;
}

void refuse_inputs_from(const Call& op, std::size_t first);

// An input with a value for each element of the last axis of x, as a vector in the dtype of x. It may have more axes of
// one element before that, as a bias has that ONNX Runtime's optimiser took from an Add.
Value per_column(const Call& op, std::size_t index, Value x);
Value plus_optional_bias(const Call& op, std::size_t index, Value x);

void require_distinct(const Ints& axes, Int rank);

}  // namespace flatrun::ops::onnx
