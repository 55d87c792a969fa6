#include "ops/primitives/write_rows.h"

#include <array>

#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {
namespace {

Value spell_out(Value y) {
  const auto* write = y.made_by<ops::WriteRows>();
  if (write == nullptr || y.operand(1).size() == 0) return {};
  const Value positions = y.operand(2);
  const auto [sequences, extent, inner] = split_at(y.shape(), write->axis);
  const Shape steps{y.extent(0), sequences / y.extent(0), positions.extent(1)};
  const Value owners = reshape(iota(y.program(), sequences), {y.extent(0), -1, 1});
  const Value coordinates =
      ops::stack({broadcast_to(owners, steps), broadcast_to(unsqueeze(positions, {1}), steps)}, -1);
  const Value grown = reshape(with_extent(y.operand(0), write->axis, extent), {sequences, extent, inner});
  return reshape(scatter_nd(grown, coordinates, reshape(y.operand(1), join(steps, {inner}))), y.shape());
}

}  // namespace

Rules spelled_out_cache_updates() {
  static constexpr std::array kRules{spell_out};
  return kRules;
}

}  // namespace flatrun::runtime::passes
