#include "ops/primitives/special_functions.h"

#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

using enum SpecialOp;

template <SpecialOp kOp>
Value of_one(const Call& op) {
  return emit(Special{kOp}, {op.input(0)});
}

template <SpecialOp kOp>
Value of_two(const Call& op) {
  const auto [x, y] = binary_operands(op);
  return emit(Special{kOp}, {x, y});
}

// In the dtype of the first.
Value of_several(SpecialOp function, Values operands) {
  for (Value& operand : operands) {
    operand = cast(operand, operands[0].dtype());
    for (const Value other : operands) operand = emptied_beside(other, operand);
  }
  return emit(Special{function}, operands);
}

Value polygamma(const Call& op) {
  const Value x = op.input(1);
  return of_several(kPolygamma, {is_float(op.input(0).dtype()) ? op.input(0) : cast(op.input(0), x.dtype()), x});
}

Value betainc(const Call& op) { return of_several(kBeta, {op.input(0), op.input(1), op.input(2)}); }

}  // namespace

void add_special_functions(Ops& ops) {
  ops.add("lgamma", of_one<kLogGamma>);
  ops.add("digamma", of_one<kDigamma>);
  ops.add({"polygamma", "polyGamma", "PolyGamma"}, polygamma);
  ops.add({"zeta", "Zeta"}, of_two<kZeta>);
  ops.add("igamma", of_two<kLowerGamma>);
  ops.add("igammac", of_two<kUpperGamma>);
  ops.add({"betainc", "BetaInc", "betaInc"}, betainc);
}

}  // namespace flatrun::ops::samediff
