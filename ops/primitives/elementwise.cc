#include "ops/primitives/elementwise.h"

#include <array>
#include <limits>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"

namespace flatrun::ops {
namespace {

bool is_defined(BinaryOp op, DType dtype) {
  using enum BinaryOp;
  if (dtype == DType::kBool) {
    return is_comparison(op) || op == kAnd || op == kOr || op == kXor || op == kMultiply || op == kMaximum ||
           op == kMinimum;
  }
  return is_float(dtype) ? !is_bitwise(op) : op != kAtan2;
}

}  // namespace

#define FLATRUN_NAME(name) #name,
std::string_view name_of(UnaryOp op) { return std::array{FLATRUN_UNARY_OPS(FLATRUN_NAME)}[static_cast<int>(op)]; }
std::string_view name_of(BinaryOp op) { return std::array{FLATRUN_BINARY_OPS(FLATRUN_NAME)}[static_cast<int>(op)]; }
#undef FLATRUN_NAME

std::optional<std::pair<double, double>> Unary::bounds() const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (op == UnaryOp::kIdentity) return {{-kInfinity, kInfinity}};
  if (op == UnaryOp::kRelu) return {{0, kInfinity}};
  if (op == UnaryOp::kClip) return {{alpha, beta}};
  return std::nullopt;
}

TensorType Unary::infer(const Types& inputs) const {
  require(is_float(inputs.at(0).dtype), "{} needs floating-point input, found {}", name_of(op), inputs[0]);
  return inputs[0];
}

TensorType Binary::infer(const Types& inputs) const {
  const TensorType& a = inputs.at(0);
  const TensorType& b = inputs.at(1);
  require_same_dtype(a, b);
  require(is_defined(op, a.dtype), "{} is not defined for {}", name_of(op), a.dtype);
  return {is_comparison(op) ? DType::kBool : a.dtype, broadcast_shapes(a.shape, b.shape)};
}

TensorType Select::infer(const Types& inputs) {
  require(inputs.at(0).dtype == DType::kBool, "the condition must be bool, found {}", inputs[0]);
  require_same_dtype(inputs.at(1), inputs.at(2));
  return {inputs[1].dtype, broadcast_shapes(inputs[0].shape, broadcast_shapes(inputs[1].shape, inputs[2].shape))};
}

TensorType Cast::infer(const Types& inputs) const {
  require_supported(dtype != DType::kString, "casting to string is not supported");
  return {dtype, inputs.at(0).shape};
}

}  // namespace flatrun::ops
