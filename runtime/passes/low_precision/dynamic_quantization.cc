// Activations that are quantised on the fly, and the arithmetic on their scales.
#include "ops/primitives/dynamic_quantization.h"

#include <array>

#include "ops/expr/quantization.h"
#include "runtime/passes/low_precision/passes.h"
#include "runtime/passes/match.h"

namespace flatrun::runtime::passes {
namespace {

constexpr DType kFloat = DType::kFloat32;

// The order of the elements does not matter to their range, so an image can stay channels-last.
Value grid_before_rearranging(Value y) {
  if (y.made_by<ops::DynamicGrid>() == nullptr) return {};
  const Value x = y.operand(0);
  const bool is_rearranged = x.made_by<ops::Transpose>() != nullptr || x.made_by<ops::Reshape>() != nullptr;
  return is_rearranged && x.is_used_once() ? remake(y, {x.operand(0)}) : Value();
}

// cast(sums + bias) * scales, with an int32 bias, as cast(sums) * scales + cast(bias) * scales: an epilogue.
Value scale_integer_bias(Value y) {
  return either_order(y, BinaryOp::kMultiply, [](Value x, Value scales) {
    if (x.made_by<ops::Cast>() == nullptr || x.dtype() != kFloat || !x.is_used_once() || !x.operand(0).is_used_once()) {
      return Value();
    }
    return either_order(x.operand(0), BinaryOp::kAdd, [&](Value sums, Value bias) {
      const auto is_per_column = [&](Value list) { return list.size() == 1 || list.size() == list.extent(-1); };
      const bool fits = sums.made_by<ops::IntegerProduct>() != nullptr && sums.dtype() == DType::kInt32 &&
                        sums.is_used_once() && sums.shape() == x.shape() && is_per_column(bias) &&
                        is_per_column(scales);
      return fits ? cast(sums, kFloat) * scales + cast(bias, kFloat) * scales : Value();
    });
  });
}

// A product's scales are the activations' times the weights'. Only that multiplication need be left for the run.
Value broadcast_weight_scale(Value y) {
  if (y.made_by<ops::Broadcast>() == nullptr || y.rank() != 1 || y.dtype() != kFloat) return {};
  const Value x = y.operand(0);
  return either_order(x.made_by<ops::Reshape>() != nullptr ? x.operand(0) : x, BinaryOp::kMultiply,
                      [&](Value scale, Value constant) {
                        if (!constant.is_constant() || x.size() != 1) return Value();
                        return reshape(scale, {}) * broadcast_to(flatten(constant), y.shape());
                      });
}

Value spell_out_grid(Value y) {
  if (y.made_by<ops::DynamicGrid>() == nullptr) return {};
  const Value x = y.operand(0);
  const Value low = minimum(reshape(smallest(x, all_axes(x)), {}), 0);
  const Value high = maximum(reshape(largest(x, all_axes(x)), {}), 0);
  const Value step = (high - low) / 255;
  const Value scale = where(equal(step, 0), 1, step);
  const Value zero = ops::quantize(-low, scale, scalar(y.program(), DType::kUInt8, 0));
  return ops::stack({scale, cast(zero, kFloat)}, 0);
}

}  // namespace

Rules dynamic_quantization() {
  static constexpr std::array kRules{grid_before_rearranging, scale_integer_bias, broadcast_weight_scale};
  return kRules;
}

Rules spelled_out_grids() {
  static constexpr std::array kRules{spell_out_grid};
  return kRules;
}

}  // namespace flatrun::runtime::passes
