// Rotary position embedding, which exporters spell with slices, joins and arithmetic.
#include <algorithm>
#include <array>
#include <utility>

#include "ops/primitives/decoder_layers.h"
#include "runtime/passes/columns.h"
#include "runtime/passes/decoder_layers.h"
#include "runtime/passes/match.h"
#include "runtime/passes/strided.h"

namespace flatrun::runtime::passes {
namespace {

using enum BinaryOp;
using ops::Rotary;

// The first and the second elements of the pairs along a last axis.
struct Pairs {
  Value first;
  Value second;
  bool interleaved = false;
};

bool joins_two_along_last_axis(Value y) {
  const auto* concat = y.made_by<ops::Concat>();
  return concat != nullptr && concat->axis == y.rank() - 1 && operands(y).size() == 2;
}

Shape with_last_extent(Shape shape, Int extent) {
  shape.back() = extent;
  return shape;
}

// If y joins two halves, or stacks and flattens them.
std::optional<Pairs> joined_pairs(Value y) {
  const bool interleaved = y.made_by<ops::Reshape>() != nullptr;
  const Value joined = interleaved ? y.operand(0) : y;
  if (!joins_two_along_last_axis(joined) || y.rank() == 0 || (interleaved && joined.extent(-1) != 2)) {
    return std::nullopt;
  }
  Values halves = operands(joined);
  for (Value& half : halves) {
    if (interleaved && half.made_by<ops::Reshape>() != nullptr) half = half.operand(0);
    if (half.shape() != with_last_extent(y.shape(), y.extent(-1) / 2)) return std::nullopt;
  }
  return Pairs{halves[0], halves[1], interleaved};
}

Value join_pairs(const Pairs& pairs) {
  const Values halves{pairs.first, pairs.second};
  const Shape shape = with_last_extent(pairs.first.shape(), 2 * pairs.first.extent(-1));
  return pairs.interleaved ? reshape(stack(halves, -1), shape) : concat(halves, -1);
}

// The x whose pairs these are.
Value source_of(const Pairs& pairs) {
  const Int count = pairs.first.extent(-1);
  const Int step = pairs.interleaved ? 2 : 1;
  const Value x = cut_from(pairs.first, 0, step);
  const bool fits = x && x.extent(-1) == 2 * count && pairs.second.shape() == pairs.first.shape() &&
                    cut_from(pairs.second, pairs.interleaved ? 1 : count, step).is(x);
  return fits ? x : Value();
}

// The elements of x, each in the place of its partner.
struct Partners {
  Value x;
  bool interleaved = false;
  bool negates_first = false;  // of each pair
};

std::optional<Partners> by_flipping(Value y) {
  const auto* flip = y.made_by<ops::Reshape>() != nullptr ? y.operand(0).made_by<ops::Slice>() : nullptr;
  const Value paired = flip != nullptr ? y.operand(0).operand(0) : Value();
  if (!paired || paired.made_by<ops::Reshape>() == nullptr || paired.operand(0).shape() != y.shape()) {
    return std::nullopt;
  }
  for (const bool interleaved : {false, true}) {
    const Int pairs = y.extent(-1) / 2;
    const Int axis = interleaved ? y.rank() : y.rank() - 1;
    ops::Slice expected{Ints(y.rank() + 1, 0), Ints(y.rank() + 1, 1),
                        join(with_last_extent(y.shape(), interleaved ? pairs : 2), {interleaved ? 2 : pairs})};
    expected.starts[axis] = 1;
    expected.steps[axis] = -1;
    if (ops::digest_of(*flip) == ops::digest_of(expected)) return Partners{paired.operand(0), interleaved};
  }
  return std::nullopt;
}

std::optional<Partners> find_partners(Value y) {
  const std::optional<Pairs> swapped = joined_pairs(y);
  if (!swapped) return by_flipping(y);
  if (!is_unary(swapped->first, UnaryOp::kNegate)) return std::nullopt;
  const Value x = source_of({swapped->second, swapped->first.operand(0), swapped->interleaved});
  return x ? std::optional(Partners{x, swapped->interleaved, true}) : std::nullopt;
}

// The table of `x * table`, if it is as wide as x.
Value factor_of(Value product, Value x) {
  return either_order(product, kMultiply, [&](Value own, Value table) {
    const bool fits = own.is(x) && product.shape() == x.shape() && table.rank() > 0 && table.extent(-1) == x.extent(-1);
    return fits ? table : Value();
  });
}

bool has_float_rows(Value y) { return y.dtype() == DType::kFloat32 && y.rank() > 0 && y.size() > 0; }

Value rotate(Value x, Value cos, Value sin, bool interleaved) {
  return emit(Rotary{x.shape(), row_major_strides(x.shape()), 0, interleaved}, {x, cos, sin});
}

// x * cos + partners * sin.
Value rotation_of_heads(Value y) {
  return either_order(y, kAdd, [&](Value straight, Value crossed) {
    if (!has_float_rows(y) || !is_binary(straight, kMultiply) || crossed.shape() != y.shape()) return Value();
    return either_order(crossed, kMultiply, [&](Value swapped, Value sin) {
      const std::optional<Partners> partners = swapped.shape() == y.shape() ? find_partners(swapped) : std::nullopt;
      const Value cos = partners ? factor_of(straight, partners->x) : Value();
      if (!cos || cos.shape() != sin.shape()) return Value();
      if (partners->negates_first) {
        const Value ones = full(y.program(), {DType::kFloat32, {y.extent(-1) / 2}}, 1);
        sin = sin * join_pairs({-ones, ones, partners->interleaved});
      }
      return rotate(partners->x, cos, sin, partners->interleaved);
    });
  });
}

// The pairs (a * cos - b * sin, b * cos + a * sin).
Value rotation_of_pairs(Value y) {
  const std::optional<Pairs> turned = joined_pairs(y);
  if (!turned || !has_float_rows(y) || !is_binary(turned->first, kSubtract)) return {};
  return either_order(turned->first.operand(0), kMultiply, [&](Value a, Value cos) {
    return either_order(turned->first.operand(1), kMultiply, [&](Value b, Value sin) {
      const Value x = a.shape() == turned->first.shape() ? source_of({a, b, turned->interleaved}) : Value();
      if (!x || cos.shape() != sin.shape()) return Value();
      return either_order(turned->second, kAdd, [&](Value straight, Value crossed) {
        if (!factor_of(straight, b).is(cos) || !factor_of(crossed, a).is(sin)) return Value();
        return rotate(x, join_pairs({cos, cos, turned->interleaved}), join_pairs({-sin, sin, turned->interleaved}),
                      turned->interleaved);
      });
    });
  });
}

// The start of each head is cut off, rotated, and joined to the rest again, which may be empty.
Value partial_rotation(Value y) {
  if (!joins_two_along_last_axis(y)) return {};
  const Value turned = y.operand(0);
  const auto* rotary = turned.made_by<Rotary>();
  if (rotary == nullptr) return {};
  if (y.operand(1).size() == 0) return turned;
  const Value x = cut_from(turned.operand(Rotary::kX), 0);
  if (!x || x.shape() != y.shape() || !cut_from(y.operand(1), turned.extent(-1)).is(x)) return {};
  return rotate(x, turned.operand(Rotary::kCos), turned.operand(Rotary::kSin), rotary->interleaved);
}

Value absorb_view(Value y) {
  const auto* rotary = y.made_by<Rotary>();
  if (rotary == nullptr) return {};
  const Value x = y.operand(Rotary::kX);
  if (x.shape() != y.shape() || rotary->strides != row_major_strides(x.shape())) return {};
  const Strided view = Strided::trace(x);
  if (view.source.is(x) || view.source.rank() == 0 || view.strides.back() != 1 || std::ranges::min(view.strides) < 0) {
    return {};
  }
  return emit(Rotary{view.shape, view.strides, view.offset, rotary->interleaved},
              {view.source, y.operand(Rotary::kCos), y.operand(Rotary::kSin)});
}

// Once the queries and keys are read in place, only the values are left of a projection that was transposed whole.
Value slice_before_transposing(Value y) {
  const auto* slice = y.made_by<ops::Slice>();
  const auto* transpose = slice != nullptr ? y.operand(0).made_by<ops::Transpose>() : nullptr;
  if (transpose == nullptr || !y.operand(0).is_used_once() || y.size() == 0) return {};
  const Ints order = inverse_permutation(transpose->permutation);
  const ops::Slice before{pick(slice->starts, order), pick(slice->steps, order), pick(slice->shape, order)};
  return remake(y.operand(0), {emit(before, operands(y.operand(0)))});
}

// The angles are positions times frequencies. As a matrix product, that would load a library.
Value outer_product(Value y) {
  const auto* matmul = y.made_by<ops::MatMul>();
  if (matmul == nullptr || operands(y).size() != 2 || matmul->epilogue.has_activation() || matmul->scale != 1 ||
      matmul->transpose_a || y.operand(0).extent(-1) != 1) {
    return {};
  }
  Shape row = y.operand(1).shape();
  if (matmul->transpose_b) std::swap(row.end()[-1], row.end()[-2]);
  return y.operand(0) * reshape(y.operand(1), row);
}

}  // namespace

Rules rotations() {
  static constexpr std::array kRules{rotation_of_heads, rotation_of_pairs, partial_rotation};
  return kRules;
}

Rules rotary_operands() {
  static constexpr std::array kRules{absorb_view, slice_before_transposing, outer_product};
  return kRules;
}

}  // namespace flatrun::runtime::passes
