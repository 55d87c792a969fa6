#include <algorithm>
#include <array>

#include "graph/tensor/dtype.h"
#include "ops/primitives/reinterpret.h"
#include "ops/primitives/write_rows.h"
#include "runtime/passes/low_precision/passes.h"
#include "runtime/passes/match.h"

namespace flatrun::runtime::passes {
namespace {

bool is_rounding(Value y) { return is_half(y.dtype()) && y.made_by<ops::Cast>() != nullptr; }

bool is_widening(Value y) {
  return y.dtype() == DType::kFloat32 && y.made_by<ops::Cast>() != nullptr && is_half(y.operand(0).dtype());
}

// What Program::keep_rounded leaves.
bool is_mark(Value y) { return y.made_by<ops::Reshape>() != nullptr && y.operand(0).shape() == y.shape(); }

Value unrounded(Value x) { return cast(is_rounding(x) ? x.operand(0) : x, DType::kFloat32); }

Value cancel_round_trip(Value y) {
  return is_widening(y) && is_rounding(y.operand(0)) ? unrounded(y.operand(0)) : Value();
}

// An output that is an input with more rows.
bool is_cache(Value y) {
  if (y.made_by<ops::Concat>() == nullptr && y.made_by<ops::WriteRows>() == nullptr) return false;
  const auto is_among = [](const Values& values, Value x) {
    return std::ranges::any_of(values, [&](Value each) { return each.is(x); });
  };
  return is_among(y.program().inputs, y.operand(0)) && is_among(y.program().outputs, y);
}

// Elements that are stored in 16 bits, as in a table, are moved as they are, unless they are the fewer. Those of a KV
// cache always are, so that its length decides nothing.
Value round_after_moving(Value y) {
  if (!is_half(y.dtype()) || is_rounding(y) || is_mark(y) || y.made_by<ops::Reinterpret>() != nullptr) return {};
  Int computed = y.made_by<ops::Select>() != nullptr ? ops::kSmallConstant : 0;  // as a mask is made from two numbers
  Int stored = 0;
  Values inputs = operands(y);
  for (const Value x : inputs) {
    if (is_half(x.dtype())) (is_rounding(x) ? computed : stored) += x.size();
  }
  if (computed == 0 || computed < stored || is_cache(y)) return {};
  for (Value& x : inputs) {
    if (is_half(x.dtype())) x = unrounded(x);
  }
  return cast(remake(y, inputs), y.dtype());
}

Value drop_mark(Value y) { return is_mark(y) ? y.operand(0) : Value(); }

}  // namespace

void skip_rounding_to_halves(ops::Program& program) {
  const auto has_halves = [](const ops::Instruction* each) {
    return is_half(each->outputs[0].dtype()) || is_widening(each->outputs[0]);
  };
  if (std::ranges::none_of(program.instructions, has_halves)) return;
  rewrite(program, std::array{cancel_round_trip, round_after_moving});
  rewrite(program, std::array{drop_mark});
}

}  // namespace flatrun::runtime::passes
