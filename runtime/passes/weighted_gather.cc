#include "ops/primitives/weighted_gather.h"

#include <array>

#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {
namespace {

// sum(gather(x, indices) * weights) over the first axis of the indices, where the weights vary only as they do.
Value join_weighted_gather(Value y) {
  const auto* total = y.made_by<ops::Reduce>();
  if (total == nullptr || total->op != ops::ReduceOp::kSum || total->first != total->last) return {};
  const Value terms = y.operand(0);
  if (!terms.is_used_once() || !is_float(y.dtype()) || terms.size() == 0) return {};
  return either_order(terms, BinaryOp::kMultiply, [&](Value gathered, Value weights) {
    const auto* lookup = gathered.made_by<ops::Gather>();
    if (lookup == nullptr || lookup->axis != total->first || lookup->negatives != ops::Negatives::kFail ||
        !gathered.is_used_once() || gathered.shape() != terms.shape() || gathered.operand(1).rank() == 0) {
      return Value();
    }
    const Value indices = gathered.operand(1);
    const Shape shape = join(indices.shape(), Ints(y.rank() - lookup->axis - indices.rank(), 1));
    const Shape aligned = join(Ints(lookup->axis, 1), shape);
    if (!broadcasts_to(weights.shape(), aligned)) return Value();
    const Value factors = reshape(broadcast_to(weights, aligned), indices.shape());
    return reshape(emit(ops::WeightedGather{lookup->axis}, {gathered.operand(0), indices, factors}), y.shape());
  });
}

}  // namespace

Rules weighted_gathers() {
  static constexpr std::array kRules{join_weighted_gather};
  return kRules;
}

}  // namespace flatrun::runtime::passes
