#include <algorithm>
#include <array>

#include "ops/primitives/chain.h"
#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Chain;

// The primitive that makes y, as a chain over its operands. It has no links if y is not float arithmetic.
Chain as_chain(Value y) {
  if (!is_float(y.dtype())) return {};
  if (const auto* chain = y.made_by<Chain>()) return *chain;
  if (const auto* unary = y.made_by<ops::Unary>()) return {{{*unary}}};
  if (const auto* binary = y.made_by<ops::Binary>()) return {{{.op = binary->op, .operand = 1}}};
  return {};
}

// Makes y the next link of the chain that gives its operand on this side.
Value extend(Value y, int side) {
  const Value x = y.operand(side);
  const auto reads = std::ranges::count_if(operands(y), [&](Value operand) { return operand.is(x); });
  Chain chain = as_chain(x);
  // If x were broadcast, each of its elements would be computed many times.
  if (chain.links.empty() || x.definition().uses != reads || x.shape() != y.shape()) return {};

  Values inputs = operands(x);
  Chain::Link& link = chain.links.emplace_back(as_chain(y).links[0]);
  link.swapped = side == 1;
  if (reads == 2) {
    link.operand = Chain::kItself;
  } else if (link.operand != Chain::kNothing) {
    const Value other = y.operand(1 - side);
    link.operand = std::ranges::find_if(inputs, [&](Value input) { return input.is(other); }) - inputs.begin();
    if (link.operand == std::ssize(inputs)) inputs.push_back(other);
  }
  return chain.links.size() <= Chain::kMostLinks && inputs.size() <= Chain::kMostInputs ? emit(chain, inputs) : Value();
}

Value join_chain(Value y) {
  if (as_chain(y).links.size() != 1) return {};
  const Value joined = extend(y, 0);
  return joined || operands(y).size() == 1 ? joined : extend(y, 1);
}

}  // namespace

Rules chains() {
  static constexpr std::array kRules{join_chain};
  return kRules;
}

}  // namespace flatrun::runtime::passes
