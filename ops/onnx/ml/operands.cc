#include "ops/onnx/ml/operands.h"

#include <limits>

#include "ops/expr/strings.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {

Value list_attr(const Call& op, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const graph::Attribute* list = op.attribute(name);
    if (list == nullptr) continue;
    if (!list->tensors.empty()) return flatten(op.tensor_attr(name));
    if (!list->strings.empty()) return string_constant(op.program(), {std::ssize(list->strings)}, list->strings);
    if (!list->floats.empty()) return float_vector_attr(op, name);
    if (!list->ints.empty()) return int64s(op.program(), list->ints);
  }
  return {};
}

Value feature_rows(const Call& op) {
  const Value x = op.input(0);
  require(x.rank() == 1 || x.rank() == 2, "expected [rows, features] or [features], found {}", x.shape());
  return with_rank(to_float(x), 2);
}

Transform read_transform(const Call& op) {
  const std::string name = op.string_attr("post_transform", "NONE");
  if (name == "SOFTMAX") return Transform::kSoftmax;
  if (name == "LOGISTIC") return Transform::kLogistic;
  if (name == "SOFTMAX_ZERO") return Transform::kSoftmaxZero;
  require_supported(name == "NONE", "the post_transform '{}' is not supported", name);
  return Transform::kNone;
}

Value transformed(Value scores, Transform transform) {
  constexpr double kAsGoodAsZero = 1e-7;
  switch (transform) {
    case Transform::kSoftmax:
      return softmax(scores, -1);
    case Transform::kLogistic:
      return sigmoid(scores);
    case Transform::kSoftmaxZero:
      return softmax(where(abs(scores) <= kAsGoodAsZero, -std::numeric_limits<double>::infinity(), scores), -1);
    default:
      return scores;
  }
}

Values classify(Value scores, Value labels, Transform transform) {
  require(labels && labels.size() == scores.extent(1), "expected a label for each of {} classes", scores.extent(1));
  scores = cast(scores, DType::kFloat32);
  return {gather(labels, flatten(emit(ArgExtreme{1}, {scores})), 0), transformed(scores, transform)};
}

}  // namespace flatrun::ops::onnx
