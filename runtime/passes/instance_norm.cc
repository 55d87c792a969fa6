#include <algorithm>
#include <array>

#include "ops/primitives/instance_norm.h"
#include "ops/primitives/quantization.h"
#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {
namespace {

using enum BinaryOp;
using ops::InstanceNorm;

// With fewer channels, most lanes of the kernel's vectors would be empty.
bool suits(Value image) {
  constexpr Int kFewestChannels = 8;
  return image.dtype() == DType::kFloat32 && image.rank() >= 3 && image.extent(-1) >= kFewestChannels;
}

// The image of mean(image) over its positions.
Value averaged(Value y) {
  const auto* reduce = y.made_by<ops::Reduce>();
  const bool fits =
      reduce != nullptr && reduce->op == ops::ReduceOp::kMean && reduce->first == 1 && reduce->last == y.rank() - 2;
  return fits ? y.operand(0) : Value();
}

// The image of image - mean(image).
Value centred(Value y) {
  return is_binary(y, kSubtract) && averaged(y.operand(1)).is(y.operand(0)) ? y.operand(0) : Value();
}

Value spelled_out(Value y) {
  if (!is_binary(y, kDivide) || !is_unary(y.operand(1), UnaryOp::kSqrt) || !suits(y)) return {};
  const Value image = centred(y.operand(0));
  const auto variance = with_number(y.operand(1).operand(0), kAdd);
  if (!image || !variance) return {};
  const Value squares = averaged(variance->x);
  if (!squares || !is_binary(squares, kMultiply) || !centred(squares.operand(0)).is(image) ||
      !centred(squares.operand(1)).is(image)) {
    return {};
  }
  return emit(InstanceNorm{{.epsilon = variance->number, .squares_in_double = false}}, {image});
}

Value before_reshaping(Value x) { return x.made_by<ops::Reshape>() != nullptr ? x.operand(0) : x; }

// Whether x is a convolution's result, but for a few steps of scaling and shifting.
bool follows_convolution(Value x, int steps = 4) {
  const auto* product = x.made_by<ops::IntegerProduct>();
  if (x.made_by<ops::Conv>() != nullptr || (product != nullptr && !product->window.size.empty())) return true;
  return steps > 0 && is_elementwise(x) && follows_convolution(x.operand(0), steps - 1);
}

// A LayerNorm of each channel of a convolution's result. After any other transposition, it is best left as it is.
Value of_channels_first(Value y) {
  const auto* norm = y.made_by<ops::LayerNorm>();
  if (norm == nullptr || y.rank() != 3) return {};
  const Value x = before_reshaping(y.operand(0));
  const auto* transpose = x.made_by<ops::Transpose>();
  if (transpose == nullptr || !suits(x.operand(0)) || !follows_convolution(x.operand(0)) ||
      pick(x.shape(), {0, 1}) != pick(y.shape(), {0, 1}) ||
      transpose->permutation != join({0, x.rank() - 1}, axis_range(1, x.rank() - 1))) {
    return {};
  }
  const auto is_filled_with = [](Value row, double number) {
    if (row.made_by<ops::Broadcast>() != nullptr) row = row.operand(0);
    return row.is_constant() && std::ranges::count(row.read_floats(), number) == row.size();
  };
  if (!is_filled_with(y.operand(1), 1) || !is_filled_with(y.operand(2), 0)) return {};
  return reshape(to_channels_first(emit(InstanceNorm{*norm}, {x.operand(0)})), y.shape());
}

// That rule leaves a reshape to rows and one back, which would hide the transposition from the layout rules.
Value cancel_reshapes(Value y) {
  if (y.made_by<ops::Reshape>() == nullptr) return {};
  const Value x = before_reshaping(y.operand(0));
  return x.shape() == y.shape() ? x : Value();
}

Value take_scale_or_shift(Value y) {
  const bool scales = is_binary(y, kMultiply);
  return either_order(y, scales ? kMultiply : kAdd, [scales](Value x, Value operand) {
    if (x.made_by<InstanceNorm>() == nullptr || !x.is_used_once() ||
        operands(x).size() != (scales ? InstanceNorm::kScale : InstanceNorm::kShift)) {
      return Value();
    }
    const Shape each_channel = join(join({x.extent(0)}, Shape(x.rank() - 2, 1)), {x.extent(-1)});
    if (!broadcasts_to(operand.shape(), each_channel)) return Value();
    Values inputs = operands(x);
    inputs.push_back(reshape(broadcast_to(operand, each_channel), {x.extent(0), x.extent(-1)}));
    x.program().origin = x.definition().producer->origin;
    return remake(x, inputs);
  });
}

}  // namespace

Rules instance_norms() {
  static constexpr std::array kRules{spelled_out, of_channels_first, cancel_reshapes, take_scale_or_shift};
  return kRules;
}

}  // namespace flatrun::runtime::passes
