#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "ops/primitives/fake_quantization.h"
#include "runtime/passes/low_precision/passes.h"
#include "runtime/passes/match.h"

namespace flatrun::runtime::passes {
namespace {

using ops::FakeQuantize;
using enum BinaryOp;

// If y is `x op number`, gives x.
Value before(Value y, BinaryOp op, double number) {
  const auto match = with_number(y, op);
  return match && match->number == number ? match->x : Value();
}

// (float(int16(round(x / scale) + zero)) - zero) * scale, as ops::quantize and ops::dequantize write it.
Value join_round_trip(Value y) {
  const auto product = with_number(y, kMultiply);
  if (!product || y.dtype() != DType::kFloat32) return {};
  const auto difference = with_number(product->x, kSubtract);
  if (!difference || difference->x.made_by<ops::Cast>() == nullptr) return {};
  const Value integers = difference->x.operand(0);
  const bool is_signed = integers.dtype() == DType::kInt16;
  if (integers.made_by<ops::Cast>() == nullptr || (!is_signed && integers.dtype() != DType::kUInt16)) return {};
  const Value rounded = before(integers.operand(0), kAdd, difference->number);
  if (!rounded || !is_unary(rounded, UnaryOp::kRoundToEven)) return {};
  const Value x = before(rounded.operand(0), kDivide, product->number);
  if (!x || x.dtype() != DType::kFloat32) return {};

  const int lowest = is_signed ? std::numeric_limits<std::int16_t>::min() : 0;
  const int highest = lowest + std::numeric_limits<std::uint16_t>::max();
  const auto zero = static_cast<int>(std::clamp<double>(difference->number, lowest, highest));
  if (zero != difference->number) return {};
  return emit(FakeQuantize{static_cast<float>(product->number), lowest - zero, highest - zero, -zero}, {x});
}

// Quantisers put a pair on both sides of each reshape and transposition, with one scale.
Value drop_repetition(Value y) {
  const auto* grid = y.made_by<FakeQuantize>();
  if (grid == nullptr || std::abs(grid->scale) < 1e-30 || std::abs(grid->scale) > 1e30) return {};
  constexpr int kMostMoves = 4;
  Value x = y.operand(0);
  for (int moves = 0; moves < kMostMoves; ++moves, x = x.operand(0)) {
    if (x.made_by<ops::Transpose>() == nullptr && x.made_by<ops::Reshape>() == nullptr) break;
  }
  const auto* earlier = x.made_by<FakeQuantize>();
  return earlier != nullptr && *earlier == *grid ? y.operand(0) : Value();
}

}  // namespace

Rules fake_quantization() {
  static constexpr std::array kRules{join_round_trip, drop_repetition};
  return kRules;
}

}  // namespace flatrun::runtime::passes
