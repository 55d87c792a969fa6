// Questions that rules ask about a value.
#pragma once

#include <optional>
#include <utility>

#include "ops/expr/expr.h"

namespace flatrun::runtime::passes {

using ops::BinaryOp;
using ops::UnaryOp;
using ops::Value;
using ops::Values;

inline bool is_binary(Value y, BinaryOp op) {
  const auto* binary = y.made_by<ops::Binary>();
  return binary != nullptr && binary->op == op;
}

inline bool is_unary(Value y, UnaryOp op) {
  const auto* unary = y.made_by<ops::Unary>();
  return unary != nullptr && unary->op == op;
}

inline bool is_elementwise(Value y) {
  return y.made_by<ops::Unary>() != nullptr || y.made_by<ops::Binary>() != nullptr ||
         y.made_by<ops::Select>() != nullptr || y.made_by<ops::Cast>() != nullptr;
}

inline const Values& operands(Value y) { return y.definition().producer->inputs; }

// The primitive that makes y, on other inputs.
inline Value remake(Value y, const Values& inputs) { return emit(y.definition().producer->primitive, inputs); }

// If y is `a op b`, the first present one of match(a, b) and match(b, a).
template <class Match>
Value either_order(Value y, BinaryOp op, const Match& match) {
  if (!is_binary(y, op)) return {};
  const Value found = match(y.operand(0), y.operand(1));
  return found ? found : match(y.operand(1), y.operand(0));
}

struct WithNumber {
  Value x;
  double number;
};

// If y is `x op number`, or `number op x` where that is the same, and has the shape of x.
inline std::optional<WithNumber> with_number(Value y, BinaryOp op) {
  if (!is_binary(y, op)) return std::nullopt;
  const bool commutes = op != BinaryOp::kSubtract && op != BinaryOp::kDivide;
  for (int side = 0; side < (commutes ? 2 : 1); ++side) {
    const std::optional<double> number = y.operand(1 - side).known_scalar();
    if (number && y.operand(side).shape() == y.shape()) return WithNumber{y.operand(side), *number};
  }
  return std::nullopt;
}

// If y is a float x times a number, however that is spelled.
inline std::optional<WithNumber> scaled(Value y) {
  if (!is_float(y.dtype())) return std::nullopt;
  if (const auto quotient = with_number(y, BinaryOp::kDivide)) return WithNumber{quotient->x, 1 / quotient->number};
  return with_number(y, BinaryOp::kMultiply);
}

}  // namespace flatrun::runtime::passes
