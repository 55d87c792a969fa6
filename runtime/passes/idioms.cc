#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "graph/tensor/dtype.h"
#include "ops/primitives/decoder_layers.h"
#include "runtime/passes/decoder_layers.h"
#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {
namespace {

using enum UnaryOp;
using enum BinaryOp;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Exporters round a formula's constants to the model's dtype. This is how far off that leaves those of GELU.
double tolerance_of(Value number) {
  const ops::ConstantPtr& constant = number.definition().constant;
  const bool is_widened = constant->folded && constant->folded->as<ops::Cast>() != nullptr;
  const DType stored = is_widened ? constant->sources[0]->type.dtype : number.dtype();
  if (is_half(stored)) return stored == DType::kFloat16 ? 2e-4 : 1.5e-3;
  return number.dtype() == DType::kFloat32 ? 3e-7 : 1e-15;
}

// A product in any order and grouping.
struct Product {
  explicit Product(Value y) { add(y, 0); }

  // Anything further off is another formula.
  bool has_coefficient(double expected) const { return std::abs(coefficient - expected) <= tolerance * expected; }

  bool is(double expected, Value x, std::size_t power) const {
    return has_coefficient(expected) && factors.size() == power &&
           std::ranges::all_of(factors, [&](Value factor) { return factor.is(x); });
  }

  double coefficient = 1;
  double tolerance = 0;
  Values factors;

 private:
  void add(Value y, int depth) {
    constexpr int kDeepest = 4;
    const bool opens = depth == 0 || (depth < kDeepest && y.is_used_once());
    if (const auto term = opens ? scaled(y) : std::nullopt) {
      coefficient *= term->number;
      tolerance = std::max(tolerance, tolerance_of(y.operand(y.operand(0).is(term->x) ? 1 : 0)));
      add(term->x, depth + 1);
    } else if (opens && is_binary(y, kMultiply)) {
      add(y.operand(0), depth + 1);
      add(y.operand(1), depth + 1);
    } else {
      factors.push_back(y);
    }
  }
};

// x * (1 + gate) / 2, where the gate is erf(x / sqrt 2) or its tanh approximation.
Value gelu_of(Value x, Value one_plus_gate) {
  const auto sum = with_number(one_plus_gate, kAdd);
  if (!sum || sum->number != 1) return {};
  if (is_unary(sum->x, kErf)) {
    return Product(sum->x.operand(0)).is(1 / std::numbers::sqrt2, x, 1) ? unary(kGelu, x) : Value();
  }
  if (!is_unary(sum->x, kTanh)) return {};
  const Product inner(sum->x.operand(0));
  if (inner.factors.size() != 1 || !inner.has_coefficient(std::numbers::sqrt2 * std::numbers::inv_sqrtpi)) return {};
  return either_order(inner.factors[0], kAdd, [&](Value linear, Value cubic) {
    return linear.is(x) && Product(cubic).is(0.044715, x, 3) ? unary(kGeluTanh, x) : Value();
  });
}

Value gelu(Value y) {
  if (!is_float(y.dtype())) return {};
  const Product product(y);
  if (product.factors.size() != 2 || !product.has_coefficient(0.5)) return {};
  const Value found = gelu_of(product.factors[0], product.factors[1]);
  return found ? found : gelu_of(product.factors[1], product.factors[0]);
}

// SiLU and hard swish.
Value self_gating(Value y) {
  return either_order(y, kMultiply, [](Value x, Value gate) {
    const auto* function = gate.made_by<ops::Unary>();
    if (function == nullptr || !gate.operand(0).is(x) || !gate.is_used_once()) return Value();
    if (function->op == kSigmoid) return unary(kSilu, x);
    return function->op == kHardSigmoid ? unary(kHardSwish, x, function->alpha, function->beta) : Value();
  });
}

Value clipping(Value y) {
  if (!is_float(y.dtype())) return {};
  if (const auto low = with_number(y, kMaximum); low && !std::isnan(low->number)) {
    return low->number == 0 ? relu(low->x) : clip(low->x, low->number, kInfinity);
  }
  const auto high = with_number(y, kMinimum);
  if (!high || std::isnan(high->number)) return {};
  const auto* before = high->x.made_by<ops::Unary>();
  if (is_unary(high->x, kRelu) || (is_unary(high->x, kClip) && before->beta == kInfinity)) {
    return clip(high->x.operand(0), before->op == kRelu ? 0 : before->alpha, high->number);
  }
  return clip(high->x, -kInfinity, high->number);
}

// where(x != x, number, x), which PyTorch puts after the softmax of attention.
Value replacing_nan(Value y) {
  if (y.made_by<ops::Select>() == nullptr || is_half(y.dtype()) || !is_float(y.dtype())) return {};
  const Value test = y.operand(0);
  const Value x = y.operand(2);
  const std::optional<double> number = y.operand(1).known_scalar();
  const bool tests_x = is_binary(test, kNotEqual) && test.operand(0).is(x) && test.operand(1).is(x);
  return tests_x && number && x.shape() == y.shape() ? unary(kReplaceNan, x, *number) : Value();
}

// The x of mean(x) along the last axis.
Value averaged(Value y) {
  const auto* reduce = y.made_by<ops::Reduce>();
  return reduce != nullptr && reduce->op == ops::ReduceOp::kMean && reduce->first == y.rank() - 1 ? y.operand(0)
                                                                                                  : Value();
}

// The x of x - mean(x).
Value centred(Value y) {
  return is_binary(y, kSubtract) && averaged(y.operand(1)).is(y.operand(0)) ? y.operand(0) : Value();
}

Value layer_norm(Value y) {
  if (!is_binary(y, kDivide) || !is_unary(y.operand(1), kSqrt)) return {};
  const Value x = centred(y.operand(0));
  const auto variance = with_number(y.operand(1).operand(0), kAdd);
  if (!x || !variance) return {};
  const Value squares = averaged(variance->x);
  if (!squares || !is_binary(squares, kMultiply)) return {};
  const bool of_x = centred(squares.operand(0)).is(x) && centred(squares.operand(1)).is(x);
  if (!of_x) return {};
  const TensorType row{x.dtype(), {x.extent(-1)}};
  return emit(ops::LayerNorm{.epsilon = variance->number, .squares_in_double = false},
              {x, full(x.program(), row, 1), full(x.program(), row, 0)});
}

// The v of sqrt(v).
Value under_root(Value y) { return is_unary(y, kSqrt) ? y.operand(0) : Value(); }

// The v of 1 / sqrt(v), or of v to the power -0.5.
Value under_inverse_root(Value y) {
  if (is_binary(y, kPower)) return y.operand(1).known_scalar() == -0.5 ? y.operand(0) : Value();
  return is_binary(y, kDivide) && y.operand(0).known_scalar() == 1 ? under_root(y.operand(1)) : Value();
}

Value rms_norm(Value y) {
  const auto norm_of = [&](Value x, Value mean_and_epsilon) {
    const auto sum = mean_and_epsilon ? with_number(mean_and_epsilon, kAdd) : std::nullopt;
    const Value squares = sum ? averaged(sum->x) : Value();
    const bool fits = squares && is_binary(squares, kMultiply) && squares.operand(0).is(x) &&
                      squares.operand(1).is(x) && x.type() == y.type() && x.dtype() == DType::kFloat32;
    return fits ? emit(ops::RmsNorm{sum->number}, {x}) : Value();
  };
  if (is_binary(y, kDivide)) return norm_of(y.operand(0), under_root(y.operand(1)));
  return either_order(y, kMultiply, [&](Value x, Value factor) { return norm_of(x, under_inverse_root(factor)); });
}

const ops::RmsNorm* unscaled_rms_norm(Value y) {
  const auto* norm = y.made_by<ops::RmsNorm>();
  return norm != nullptr && operands(y).size() == 1 && y.is_used_once() ? norm : nullptr;
}

// A 16-bit model may round the quotient before it scales it.
Value rounded_rms_norm(Value y) {
  const Value half = y.made_by<ops::Cast>() != nullptr && y.dtype() == DType::kFloat32 ? y.operand(0) : Value();
  if (!half || !is_half(half.dtype()) || half.made_by<ops::Cast>() == nullptr || !half.is_used_once()) return {};
  const ops::RmsNorm* norm = unscaled_rms_norm(half.operand(0));
  if (norm == nullptr || norm->rounding != DType::kFloat32) return {};
  return emit(ops::RmsNorm{norm->epsilon, half.dtype()}, operands(half.operand(0)));
}

Value scaled_rms_norm(Value y) {
  return either_order(y, kMultiply, [&](Value x, Value scale) {
    const bool fits = unscaled_rms_norm(x) != nullptr && x.shape() == y.shape() && scale.rank() > 0 &&
                      scale.extent(-1) == x.extent(-1) && scale.size() == x.extent(-1);
    return fits ? remake(x, {x.operand(0), flatten(scale)}) : Value();
  });
}

}  // namespace

Rules rms_norms() {
  static constexpr std::array kRules{rms_norm, rounded_rms_norm, scaled_rms_norm};
  return kRules;
}

Rules idioms() {
  static constexpr std::array kRules{gelu, self_gating, clipping, replacing_nan, layer_norm};
  return kRules;
}

}  // namespace flatrun::runtime::passes
