// Merges the products that read one input: the queries, keys and values of attention, and the two halves of a gated
// MLP.
#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "ops/primitives/decoder_layers.h"
#include "runtime/passes/columns.h"
#include "runtime/passes/decoder_layers.h"
#include "runtime/passes/match.h"
#include "runtime/passes/wide_product.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Instruction;

bool is_linear(const Projection& projection) { return projection.activation.op == UnaryOp::kIdentity; }

Value gate_of_products(Value y) {
  return either_order(y, BinaryOp::kMultiply, [&](Value activated, Value linear) {
    if (y.dtype() != DType::kFloat32 || !activated.is_used_once() || !linear.is_used_once() ||
        activated.shape() != linear.shape()) {
      return Value();
    }
    const std::optional<Projection> gates = Projection::of(activated);
    const std::optional<Projection> values = gates && !is_linear(*gates) ? Projection::of(linear) : std::nullopt;
    const Value wide = values && is_linear(*values) ? wide_product({*gates, *values}) : Value();
    return wide ? emit(ops::Gate{gates->activation}, {wide}) : Value();
  });
}

Value gate_of_halves(Value y) {
  return either_order(y, BinaryOp::kMultiply, [&](Value activated, Value linear) {
    const auto* activation = activated.made_by<ops::Unary>();
    if (activation == nullptr || y.dtype() != DType::kFloat32 || y.rank() == 0 || !activated.is_used_once() ||
        activated.shape() != linear.shape()) {
      return Value();
    }
    const Int width = y.extent(-1);
    for (const Int start : {Int{0}, width}) {
      const Value x = cut_from(activated.operand(0), start);
      if (x && x.extent(-1) == 2 * width && cut_from(linear, width - start).is(x)) {
        return emit(ops::Gate{*activation, start > 0}, {x});
      }
    }
    return Value();
  });
}

// By the first of each group. Two are seldom attention's. Many are the keys and values of all the layers that attend to
// an encoder, which should not be in memory at once.
std::map<const Instruction*, std::vector<Projection>> find_groups(const ops::Program& program) {
  constexpr std::size_t kFewest = 3;
  constexpr std::size_t kMost = 4;
  std::map<std::pair<int, ops::Digest>, std::vector<Projection>> by_input;
  for (const Instruction* instruction : program.instructions) {
    const std::optional<Projection> projection = Projection::of(instruction->outputs[0]);
    if (!projection || !is_linear(*projection)) continue;
    by_input[{instruction->inputs[0].definition().id, projection->bare.digest()}].push_back(*projection);
  }
  std::map<const Instruction*, std::vector<Projection>> groups;
  for (const auto& [input, group] : by_input) {
    if (group.size() >= kFewest && group.size() <= kMost) groups[group[0].result.definition().producer] = group;
  }
  return groups;
}

// Turns each into a slice of the wide product.
void merge(const std::vector<Projection>& group) {
  const Value wide = wide_product(group);
  if (!wide) return;
  Ints starts(wide.rank(), 0);
  for (const Projection& part : group) {
    Instruction& instruction = *part.result.definition().producer;
    instruction.primitive = ops::Slice{starts, Ints(wide.rank(), 1), part.result.shape()};
    instruction.inputs = {wide};
    starts.back() += part.result.extent(-1);
  }
}

}  // namespace

Rules gates() {
  static constexpr std::array kRules{gate_of_products, gate_of_halves};
  return kRules;
}

void merge_projections(ops::Program& program) {
  const auto groups = find_groups(program);
  if (groups.empty()) return;
  for (Instruction* instruction : std::exchange(program.instructions, {})) {
    if (const auto found = groups.find(instruction); found != groups.end()) merge(found->second);
    program.instructions.push_back(instruction);
  }
  program.prune();
}

}  // namespace flatrun::runtime::passes
