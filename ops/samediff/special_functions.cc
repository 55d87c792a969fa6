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

Value polygamma(const Call& op) {
  const Value x = op.input(1);
  const Value order = is_float(op.input(0).dtype()) ? op.input(0) : cast(op.input(0), x.dtype());
  return emit(Special{kPolygamma}, {order, cast(x, order.dtype())});
}

Value betainc(const Call& op) {
  const Value a = op.input(0);
  return emit(Special{kBeta}, {a, cast(op.input(1), a.dtype()), cast(op.input(2), a.dtype())});
}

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
