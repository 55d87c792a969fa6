#include <algorithm>
#include <array>

#include "ops/primitives/quantization.h"
#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {
namespace {

Ints channels_last_order(Int rank) { return join(join({0}, axis_range(2, rank)), {1}); }

// Where an axis of a channels-first image is in the channels-last one.
Int moved_axis(Int axis, Int rank) { return inverse_permutation(channels_last_order(rank))[axis]; }

bool is_converted_image(Value x) {
  const auto* transpose = x.made_by<ops::Transpose>();
  return transpose != nullptr && x.rank() >= 3 &&
         transpose->permutation == inverse_permutation(channels_last_order(x.rank()));
}

// Whether x, seen with this rank, can be had channels-last at no cost in a run.
bool converts_freely(Value x, Int rank) {
  if (x.rank() == rank && is_converted_image(x)) return true;
  return x.is_constant() || ops::is_reshape(join(Shape(rank - x.rank(), 1), x.shape()), channels_last_order(rank));
}

Value as_channels_last(Value x, Int rank) {
  if (x.rank() == rank && is_converted_image(x)) return x.operand(0);
  return x.rank() == 0 ? x : to_channels_last(with_rank(x, rank));
}

// The operands of y as channels-last, if one of them comes that way and none needs a real transposition. Else empty.
Values channels_last_operands(Value y) {
  const auto gains = [&](Value x) { return x.rank() == y.rank() && is_converted_image(x); };
  const auto is_free = [&](Value x) { return converts_freely(x, y.rank()); };
  if (std::ranges::none_of(operands(y), gains) || !std::ranges::all_of(operands(y), is_free)) return {};
  Values converted;
  for (const Value x : operands(y)) converted.push_back(as_channels_last(x, y.rank()));
  return converted;
}

Value merge_transposes(Value y) {
  const auto* second = y.made_by<ops::Transpose>();
  const auto* first = second == nullptr ? nullptr : y.operand(0).made_by<ops::Transpose>();
  if (first == nullptr) return {};
  return transpose(y.operand(0).operand(0), pick(first->permutation, second->permutation));
}

Value through_elementwise(Value y) {
  const bool converts = y.made_by<ops::Quantize>() != nullptr || y.made_by<ops::Dequantize>() != nullptr;
  const Values inputs = converts || is_elementwise(y) ? channels_last_operands(y) : Values();
  return inputs.empty() ? Value() : to_channels_first(remake(y, inputs));
}

Value through_concat(Value y) {
  const auto* primitive = y.made_by<ops::Concat>();
  const Values inputs = primitive != nullptr ? channels_last_operands(y) : Values();
  return inputs.empty() ? Value() : to_channels_first(concat(inputs, moved_axis(primitive->axis, y.rank())));
}

// The primitives whose only image is input 0.
Value through_single_input(Value y) {
  if (operands(y).empty() || !is_converted_image(y.operand(0)) || y.operand(0).rank() != y.rank()) return {};
  const Value image = y.operand(0).operand(0);
  const Int rank = y.rank();
  const Ints order = channels_last_order(rank);
  Value result;
  if (const auto* reduction = y.made_by<ops::Reduce>()) {
    const Ints axes = pick(inverse_permutation(order), axis_range(reduction->first, reduction->last + 1));
    result = reduce(reduction->op, image, axes);
  } else if (const auto* padding = y.made_by<ops::Pad>()) {
    result = pad(image, pick(padding->before, order), pick(padding->after, order), y.operand(1));
  } else if (const auto* part = y.made_by<ops::Slice>()) {
    result = emit(ops::Slice{pick(part->starts, order), pick(part->steps, order), pick(part->shape, order)}, {image});
  } else if (const auto* lookup = y.made_by<ops::Gather>()) {
    result = gather(image, y.operand(1), moved_axis(lookup->axis, rank), lookup->negatives);
  }
  return result ? to_channels_first(result) : Value();
}

}  // namespace

Rules layouts() {
  static constexpr std::array kRules{merge_transposes, through_elementwise, through_concat, through_single_input};
  return kRules;
}

}  // namespace flatrun::runtime::passes
