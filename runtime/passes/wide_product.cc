#include "runtime/passes/wide_product.h"

#include <algorithm>
#include <utility>

#include "ops/primitives/block_quantization.h"
#include "ops/primitives/quantization.h"
#include "runtime/passes/match.h"

namespace flatrun::runtime::passes {
namespace {

using ops::BlockProduct;
using ops::IntegerProduct;
using ops::MatMul;

const ops::Epilogue& epilogue_of(Value y) {
  const auto* matmul = y.made_by<MatMul>();
  return matmul != nullptr ? matmul->epilogue : y.made_by<BlockProduct>()->epilogue;
}

template <class P>
std::optional<Projection> with_float_epilogue(Value y, P product) {
  const ops::Epilogue epilogue = std::exchange(product.epilogue, {});
  if (epilogue.residual || (epilogue.bias && !y.operand(ops::Epilogue::kBiasInput).is_constant())) return std::nullopt;
  return Projection{y, product, epilogue.activation};
}

bool are_same(const Values& values) {
  return std::ranges::all_of(values, [first = values[0]](Value x) {
    return x.is(first) || (x.is_constant() && first.is_constant() &&
                           x.definition().constant->digest == first.definition().constant->digest);
  });
}

// Absent unless they are constants that differ only along the axis.
Value joined(const Values& parts, Int axis) {
  const auto fits = [&](Value part) {
    const Ints others = other_axes({axis}, parts[0].rank());
    return part && part.is_constant() && part.dtype() == parts[0].dtype() && part.rank() == parts[0].rank() &&
           pick(part.shape(), others) == pick(parts[0].shape(), others);
  };
  const Value whole = parts[0] && std::ranges::all_of(parts, fits) ? concat(parts, axis) : Value();
  return whole && whole.is_constant() ? whole : Value();
}

class Joiner {
 public:
  explicit Joiner(const std::vector<Projection>& parts) : bare_(parts[0].bare) {
    for (const Projection& part : parts) results_.push_back(part.result);
  }

  Value join() const {
    if (!are_same(inputs(0))) return {};
    if (const auto* matmul = bare_.as<MatMul>()) return emit_with_bias(*matmul, matmul->transpose_b ? 0 : 1, {});
    if (const auto* blocks = bare_.as<BlockProduct>()) {
      return emit_with_bias(*blocks, 0, {block_parameters(2), block_parameters(1)});
    }
    using enum IntegerProduct::Input;
    if (!are_same(inputs(kZero))) return {};
    const Values zeros = each([](Value y) { return broadcast_to(y.operand(kWeightZeros), {y.extent(-1)}); });
    return emit_if_present(bare_, {results_[0].operand(kX), joined(inputs(kWeights), 1), results_[0].operand(kZero),
                                   joined(zeros, 0), integer_scales(), joined(inputs(kBias), 0)});
  }

 private:
  template <class Function>
  Values each(const Function& function) const {
    Values values;
    for (const Value y : results_) values.push_back(function(y));
    return values;
  }

  Values inputs(std::size_t index) const {
    return each([&](Value y) { return y.operand(index); });
  }

  static Value emit_if_present(const ops::Primitive& primitive, const Values& inputs) {
    return std::ranges::all_of(inputs, &Value::operator bool) ? emit(primitive, inputs) : Value();
  }

  template <class P>
  Value emit_with_bias(P product, Int column_axis, const Values& last_inputs) const {
    Values all{results_[0].operand(0), joined(inputs(1), column_axis)};
    product.epilogue.bias = std::ranges::any_of(results_, [](Value y) { return epilogue_of(y).bias; });
    const auto bias = [](Value y) {
      return epilogue_of(y).bias ? y.operand(ops::Epilogue::kBiasInput)
                                 : full(y.program(), {y.dtype(), {y.extent(-1)}}, -0.0);
    };
    if (product.epilogue.bias) all.push_back(joined(each(bias), 0));
    all.insert(all.end(), last_inputs.begin(), last_inputs.end());
    return emit_if_present(product, all);
  }

  // The scales or zero points, which may be one number for all.
  Value block_parameters(int from_end) const {
    const Values parts = each([&](Value y) { return operands(y).end()[-from_end]; });
    return parts[0].rank() == 0 ? (are_same(parts) ? parts[0] : Value()) : joined(parts, 0);
  }

  // Those of an input that is quantised on the fly are its scale times constants, which stays one multiplication.
  Value integer_scales() const {
    const Values scales = inputs(IntegerProduct::kScales);
    if (scales[0].is_constant()) return joined(scales, 0);
    Values of_input;
    Values of_weights;
    for (const Value product : scales) {
      if (!is_binary(product, BinaryOp::kMultiply)) return {};
      const int constant = product.operand(0).is_constant() ? 0 : 1;
      of_weights.push_back(product.operand(constant));
      of_input.push_back(product.operand(1 - constant));
      if (of_weights.back().shape() != product.shape()) return {};
    }
    const Value constants = are_same(of_input) && of_input[0].size() == 1 ? joined(of_weights, 0) : Value();
    return constants ? of_input[0] * constants : Value();
  }

  ops::Primitive bare_;
  Values results_;
};

}  // namespace

std::optional<Projection> Projection::of(Value y) {
  if (y.definition().producer == nullptr || operands(y).size() < 2 || !y.operand(1).is_constant() ||
      y.operand(1).rank() != 2) {
    return std::nullopt;
  }
  if (const auto* matmul = y.made_by<MatMul>()) return with_float_epilogue(y, *matmul);
  if (const auto* blocks = y.made_by<BlockProduct>()) return with_float_epilogue(y, *blocks);
  const auto* integer = y.made_by<IntegerProduct>();
  if (integer == nullptr || integer->groups != 1 || operands(y).size() != IntegerProduct::kResidual)
    return std::nullopt;
  IntegerProduct bare = *integer;
  const ops::Unary activation = std::exchange(bare.activation, {});
  return Projection{y, bare, activation};
}

Value wide_product(const std::vector<Projection>& parts) {
  const ops::Digest first = parts[0].bare.digest();
  if (!std::ranges::all_of(parts, [&](const Projection& part) { return part.bare.digest() == first; })) return {};
  const Value leader = parts[0].result;
  const graph::Node* origin = std::exchange(leader.program().origin, leader.definition().producer->origin);
  const Value wide = Joiner(parts).join();
  leader.program().origin = origin;
  return wide;
}

}  // namespace flatrun::runtime::passes
