// Keeps quantised values as integers for as long as that is cheaper.
#include "ops/expr/quantization.h"

#include <algorithm>
#include <array>

#include "runtime/passes/low_precision/dequantized.h"
#include "runtime/passes/low_precision/passes.h"
#include "runtime/passes/match.h"
#include "runtime/passes/ranges.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Dequantize;
using ops::IntegerProduct;
using ops::Quantized;

bool is_per_column(const Quantized& x) {
  const auto varies_only_last = [](Value list) { return list.size() == 1 || list.size() == list.extent(-1); };
  return varies_only_last(x.scale) && varies_only_last(x.zero);
}

// The integer kernel fills its vectors with channels. With too few it is several times slower than the float one.
bool is_faster_in_floats(const ops::Conv& conv, Value weights) {
  constexpr Int kFewestChannels = 16;
  return conv.groups > 1 && weights.extent(1) == 1 && weights.extent(0) < kFewestChannels;
}

// A product of dequantised values with constant weights. The float fusions have not run yet.
Value multiply_integers(Value y) {
  const auto* conv = y.made_by<ops::Conv>();
  const auto* matmul = y.made_by<ops::MatMul>();
  const bool is_plain_matmul = matmul != nullptr && !matmul->transpose_a && !matmul->transpose_b && matmul->scale == 1;
  if (conv == nullptr && (!is_plain_matmul || y.operand(1).rank() != 2)) return {};
  if (conv != nullptr && is_faster_in_floats(*conv, y.operand(1))) return {};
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
  IntegerProduct product{.dtype = DType::kFloat32, .activation = epilogue.activation};
  if (conv != nullptr) {
    product.window = conv->window;
    product.groups = conv->groups;
  }
  return emit(product, {x->integers, weights->integers, reshape(x->zero, {}), flatten(weights->zero), scales, bias});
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
  // Interpolation reads about as much as there is, and its gather of floats is fused with the sum after it.
  if (!table.operand(0).is_constant() && y.operand(1).rank() > 1 && 4 * y.size() > table.size()) return {};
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
  const bool is_cast = y.made_by<ops::Cast>() != nullptr && ops::is_byte(y.dtype());
  const std::optional<ByteForm> form = is_cast ? ByteForm{y.dtype(), {}} : quantized_form(y);
  return form && form == form_behind(y.operand(0)) ? bytes_behind(y.operand(0)) : Value();
}

// Rounding to bytes, as after interpolating them, is quantising with a scale of 1.
Value round_by_quantizing(Value y) {
  if (y.made_by<ops::Cast>() == nullptr || !ops::is_byte(y.dtype())) return {};
  const Value x = y.operand(0);
  if (x.dtype() != DType::kFloat32 || !is_unary(x, UnaryOp::kRoundToEven)) return {};
  return ops::quantize(x.operand(0), scalar_like(x, 1), scalar_like(y, 0));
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
  static constexpr std::array kRules{gather_integers, cancel_round_trip, round_by_quantizing};
  return kRules;
}

Rules dequantized_constants() {
  static constexpr std::array kRules{fold_constant};
  return kRules;
}

}  // namespace flatrun::runtime::passes
