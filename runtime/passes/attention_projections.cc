#include "runtime/passes/attention_projections.h"

#include <algorithm>

#include "ops/primitives/dynamic_quantization.h"
#include "ops/primitives/quantization.h"
#include "runtime/passes/match.h"

namespace flatrun::runtime::passes {
namespace {

using ops::IntegerProduct;

bool have_same_primitive(Value a, Value b) {
  const ops::Instruction* first = a.definition().producer;
  const ops::Instruction* second = b.definition().producer;
  return first != nullptr && second != nullptr && first->primitive.digest() == second->primitive.digest();
}

// Each projection may reshape and quantise the input for itself.
bool are_equal(Value a, Value b) {
  if (a.is(b)) return true;
  if (a.is_constant() && b.is_constant()) return a.definition().constant->digest == b.definition().constant->digest;
  const bool prepares = a.made_by<ops::Quantize>() != nullptr || a.made_by<ops::DynamicGrid>() != nullptr ||
                        a.made_by<ops::Reshape>() != nullptr || a.made_by<ops::Slice>() != nullptr ||
                        a.made_by<ops::Cast>() != nullptr;
  return prepares && have_same_primitive(a, b) && std::ranges::equal(operands(a), operands(b), are_equal);
}

// The same input of each of several instructions.
class SameInput {
 public:
  SameInput(const Values& results, std::size_t input) {
    for (const Value result : results) parts_.push_back(result.operand(input));
  }

  bool is_shared() const {
    return std::ranges::all_of(parts_, [&](Value part) { return are_equal(part, parts_[0]); });
  }
  bool can_be_packed() const {
    return std::ranges::all_of(parts_, [&](Value part) {
      return part.is_constant() && part.dtype() == parts_[0].dtype() && part.rank() == parts_[0].rank();
    });
  }
  const Values& parts() const { return parts_; }

 private:
  Values parts_;
};

// The inputs of the wide product, or none.
Values float_inputs(const Values& products) {
  const auto* matmul = products[0].made_by<ops::MatMul>();
  Values inputs = operands(products[0]);
  if (inputs[1].rank() != 2 || matmul->epilogue.residual) return {};
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const SameInput each(products, i);
    if (!each.can_be_packed()) return {};
    inputs[i] = concat(each.parts(), i == 1 && !matmul->transpose_b ? 1 : 0);
  }
  return inputs;
}

// Scales that are the input's scale times constants stay one multiplication.
Value joined_scales(const Values& scales) {
  if (std::ranges::all_of(scales, [](Value part) { return is_binary(part, BinaryOp::kMultiply); })) {
    const SameInput of_input(scales, 0);
    const SameInput of_weights(scales, 1);
    if (of_input.is_shared() && of_input.parts()[0].size() == 1 && of_weights.can_be_packed() &&
        of_weights.parts()[0].rank() == 1) {
      return of_input.parts()[0] * concat(of_weights.parts(), 0);
    }
  }
  return concat(scales, 0);
}

Values integer_inputs(const Values& products) {
  using enum IntegerProduct::Input;
  const auto ends_with_bias = [](Value product) { return operands(product).size() == kResidual; };
  if (!products[0].made_by<IntegerProduct>()->window.size.empty() || !std::ranges::all_of(products, ends_with_bias)) {
    return {};
  }
  const SameInput weights(products, kWeights);
  if (!weights.can_be_packed() || !SameInput(products, kZero).is_shared()) return {};
  Values zeros;
  for (const Value product : products)
    zeros.push_back(broadcast_to(product.operand(kWeightZeros), {product.extent(-1)}));
  return {products[0].operand(kX),
          concat(weights.parts(), 1),
          products[0].operand(kZero),
          concat(zeros, 0),
          joined_scales(SameInput(products, kScales).parts()),
          concat(SameInput(products, kBias).parts(), 0)};
}

}  // namespace

Values merge_projections(const Values& products) {
  const Value leader = products[0];
  const bool is_float = leader.made_by<ops::MatMul>() != nullptr;
  if ((!is_float && leader.made_by<IntegerProduct>() == nullptr) ||
      !std::ranges::all_of(products, [&](Value product) { return have_same_primitive(product, leader); }) ||
      !SameInput(products, 0).is_shared()) {
    return {};
  }
  Ints widths;
  for (const Value product : products) widths.push_back(product.extent(-1));
  const graph::Node* origin = std::exchange(leader.program().origin, leader.definition().producer->origin);
  const Values inputs = is_float ? float_inputs(products) : integer_inputs(products);
  Values parts = inputs.empty() ? Values() : split(remake(leader, inputs), -1, widths);
  leader.program().origin = origin;
  return parts;
}

}  // namespace flatrun::runtime::passes
