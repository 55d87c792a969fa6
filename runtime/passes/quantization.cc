// Keeps quantised values as integers for as long as that is cheaper.
#include "ops/expr/quantization.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/ranges.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Dequantize;
using ops::IntegerProduct;
using ops::Quantized;

Quantized parts_of(Value dequantized) {
  return {dequantized.operand(0), dequantized.operand(1), dequantized.operand(2)};
}

bool is_per_tensor(const Quantized& x) { return x.scale.size() == 1 && x.zero.size() == 1; }

bool is_per_column(const Quantized& x) {
  const auto varies_only_last = [](Value list) { return list.size() == 1 || list.size() == list.extent(-1); };
  return varies_only_last(x.scale) && varies_only_last(x.zero);
}

Quantized transposed(const Quantized& x, const Ints& permutation) {
  const auto moved = [&](Value part) { return transpose(with_rank(part, x.integers.rank()), permutation); };
  return {moved(x.integers), moved(x.scale), moved(x.zero)};
}

// Whether x is dequantised, and since then only rearranged.
bool is_dequantized(Value x) {
  constexpr int kMostMoves = 4;
  for (int moves = 0; moves < kMostMoves; ++moves, x = x.operand(0)) {
    if (x.made_by<ops::Transpose>() == nullptr && x.made_by<ops::Reshape>() == nullptr) break;
  }
  return x.made_by<Dequantize>() != nullptr;
}

// The integers that x stands for, rearranged like x.
std::optional<Quantized> integers_of(Value x) {
  if (!is_dequantized(x)) return std::nullopt;
  if (x.made_by<Dequantize>() != nullptr) return parts_of(x);
  const std::optional<Quantized> before = integers_of(x.operand(0));
  if (!before) return std::nullopt;
  if (const auto* moves = x.made_by<ops::Transpose>()) return transposed(*before, moves->permutation);
  if (!is_per_tensor(*before)) return std::nullopt;
  return Quantized{reshape(before->integers, x.shape()), reshape(before->scale, {}), reshape(before->zero, {})};
}

// A product of dequantised values with constant weights. The float fusions have not run yet.
Value multiply_integers(Value y) {
  const auto* conv = y.made_by<ops::Conv>();
  const auto* matmul = y.made_by<ops::MatMul>();
  const bool is_plain_matmul = matmul != nullptr && !matmul->transpose_a && !matmul->transpose_b && matmul->scale == 1;
  if (conv != nullptr ? conv->groups != 1 : !is_plain_matmul || y.operand(1).rank() != 2) return {};
  const ops::Epilogue& epilogue = conv != nullptr ? conv->epilogue : matmul->epilogue;
  if (epilogue.residual || y.size() == 0 || y.operand(1).size() / y.extent(-1) > IntegerProduct::kSafeDepth) return {};

  std::optional<Quantized> weights = integers_of(y.operand(1));
  if (!weights || !weights->integers.is_constant() || !weights->zero.is_constant()) return {};
  if (conv != nullptr) weights = transposed(*weights, join(axis_range(2, y.rank()), {1, 0}));
  const std::optional<Quantized> x = is_per_column(*weights) ? integers_of(y.operand(0)) : std::nullopt;
  if (!x || !is_per_tensor(*x)) return {};

  const Value scales = broadcast_to(reshape(x->scale, {}) * flatten(weights->scale), {y.extent(-1)});
  if (scales.is_constant() && !is_far_from_limits(scales)) return {};
  const Value bias = epilogue.bias ? y.operand(ops::Epilogue::kBiasInput) : full_like(scales, 0);
  return emit(IntegerProduct{conv != nullptr ? conv->window : ops::Window{}, DType::kFloat32, epilogue.activation},
              {x->integers, weights->integers, reshape(x->zero, {}), flatten(weights->zero), scales, bias});
}

// Looks rows up before dequantising them, so that a table stays as small as it is stored.
Value gather_integers(Value y) {
  const auto* lookup = y.made_by<ops::Gather>();
  if (lookup == nullptr) return {};
  // Scales for blocks leave a reshape, which may not touch the axes up to the indexed one.
  const Value whole = y.operand(0);
  const Value table = whole.made_by<ops::Reshape>() != nullptr ? whole.operand(0) : whole;
  const Int axis = lookup->axis;
  if (table.made_by<Dequantize>() == nullptr || table.rank() <= axis ||
      !std::equal(table.shape().begin(), table.shape().begin() + axis + 1, whole.shape().begin())) {
    return {};
  }
  const auto rows_of = [&](Value part) {
    part = with_rank(part, table.rank());
    if (part.extent(axis) == table.extent(axis)) return remake(y, {part, y.operand(1)});
    Shape shape = part.shape();
    shape.erase(shape.begin() + axis);
    shape.insert(shape.begin() + axis, y.operand(1).rank(), 1);
    return reshape(part, shape);
  };
  const auto [integers, scale, zero] = parts_of(table);
  return reshape(ops::dequantize({rows_of(integers), rows_of(scale), rows_of(zero)}), y.shape());
}

// Quantising to the grid that a value came from gives its integers back.
Value cancel_round_trip(Value y) {
  if (y.made_by<ops::Quantize>() == nullptr) return {};
  const std::optional<double> scale = y.operand(1).known_scalar();
  const std::optional<double> zero = y.operand(2).known_scalar();
  const bool is_moderate = scale && std::abs(*scale) > 1e-30 && std::abs(*scale) < 1e30;
  if (!is_moderate || !zero) return {};
  const std::optional<Quantized> x = integers_of(y.operand(0));
  const bool is_same_grid =
      x && x->integers.dtype() == y.dtype() && x->scale.known_scalar() == scale && x->zero.known_scalar() == zero;
  return is_same_grid ? x->integers : Value();
}

// Also folds what was kept from folding only by such a Dequantize before it.
Value fold_constant(Value y) {
  if (!std::ranges::all_of(operands(y), &Value::is_constant)) return {};
  const Value folded = y.made_by<Dequantize>() != nullptr
                           ? dequantize_by_formula(parts_of(y))
                           : y.program().emit(y.definition().producer->primitive, operands(y))[0];
  return folded.is_constant() ? folded : Value();
}

}  // namespace

Rules integer_products() {
  static constexpr std::array kRules{multiply_integers};
  return kRules;
}

Rules integer_moves() {
  static constexpr std::array kRules{gather_integers, cancel_round_trip};
  return kRules;
}

Rules dequantized_constants() {
  static constexpr std::array kRules{fold_constant};
  return kRules;
}

}  // namespace flatrun::runtime::passes
