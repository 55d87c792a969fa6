// What the ops of ai.onnx.ml share.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// The first of these attributes that the node has, as a vector of int64, float32 or strings, or as the tensor that
// it is. Absent if it has none.
Value list_attr(const Call& op, std::initializer_list<std::string_view> names);

// Input 0 as floats [rows, features]. A vector is one row.
Value feature_rows(const Call& op);

// As TreeEnsemble numbers them.
enum class Transform : std::uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxZero };
Transform read_transform(const Call& op);
Value transformed(Value scores, Transform transform);

// Each row's best label, and its transformed float32 scores.
Values classify(Value scores, Value labels, Transform transform);

}  // namespace flatrun::ops::onnx
