#include "runtime/passes/low_precision/dequantized.h"

#include <algorithm>

#include "runtime/passes/match.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Quantized;

bool is_move(Value x) {
  if (x.made_by<ops::Pad>() != nullptr) return x.operand(1).known_scalar() == 0;
  return x.made_by<ops::Transpose>() != nullptr || x.made_by<ops::Reshape>() != nullptr ||
         x.made_by<ops::Slice>() != nullptr || x.made_by<ops::Gather>() != nullptr;
}

// The result of the Dequantize or the Cast that x was moved from, or an absent value.
Value before_moves(Value x) {
  constexpr int kMostMoves = 8;
  for (int moves = 0; moves < kMostMoves && is_move(x) && x.size() > 0; ++moves) x = x.operand(0);
  const bool is_cast = x.made_by<ops::Cast>() != nullptr && x.dtype() == DType::kFloat32;
  return x.made_by<ops::Dequantize>() != nullptr || (is_cast && ops::is_byte(x.operand(0).dtype())) ? x : Value();
}

// A scale or a zero point of a tensor of shape `from`, for that tensor reshaped. It stays short along the leading and
// the trailing axes where it does not vary.
Value reshaped_parameter(Value parameter, const Shape& from, const Shape& to) {
  if (parameter.size() == 1) return reshape(parameter, {});
  parameter = with_rank(parameter, std::ssize(from));
  Shape spread = from;
  Shape result = to;
  // Sets extents to 1, from one end, as far as both shapes have a border where nothing has varied yet.
  const auto shorten = [](auto given, auto old, const auto& old_end, auto now, const auto& now_end) {
    auto old_done = old;
    auto now_done = now;
    for (Int old_size = 1, now_size = 1; old != old_end && *given == 1; ++given) {
      old_size *= *old++;
      while (now != now_end && now_size < old_size) now_size *= *now++;
      if (now_size != old_size) continue;
      std::fill(std::exchange(old_done, old), old, 1);
      std::fill(std::exchange(now_done, now), now, 1);
    }
  };
  shorten(parameter.shape().begin(), spread.begin(), spread.end(), result.begin(), result.end());
  shorten(parameter.shape().rbegin(), spread.rbegin(), spread.rend(), result.rbegin(), result.rend());
  return reshape(broadcast_to(parameter, spread), result);
}

Value sliced_parameter(Value parameter, ops::Slice slice) {
  if (parameter.size() == 1) return reshape(parameter, {});
  parameter = with_rank(parameter, std::ssize(slice.shape));
  for (Int axis = 0; axis < parameter.rank(); ++axis) {
    if (parameter.extent(axis) != 1) continue;
    slice.starts[axis] = 0;
    slice.steps[axis] = slice.shape[axis] = 1;
  }
  return emit(slice, {parameter});
}

// What the move that makes y does to x.
std::optional<Quantized> moved_like(Value y, const Quantized& x) {
  if (const auto* moves = y.made_by<ops::Transpose>()) return transposed(x, moves->permutation);
  if (const auto* part = y.made_by<ops::Slice>()) {
    return Quantized{remake(y, {x.integers}), sliced_parameter(x.scale, *part), sliced_parameter(x.zero, *part)};
  }
  if (y.made_by<ops::Reshape>() != nullptr) {
    const auto moved = [&](Value part) { return reshaped_parameter(part, x.integers.shape(), y.shape()); };
    return Quantized{reshape(x.integers, y.shape()), moved(x.scale), moved(x.zero)};
  }
  if (!is_per_tensor(x)) return std::nullopt;
  const Value zero = reshape(x.zero, {});
  const Value integers = remake(y, {x.integers, y.made_by<ops::Pad>() != nullptr ? zero : y.operand(1)});
  return Quantized{integers, reshape(x.scale, {}), zero};
}

std::optional<ByteForm> known_form(Value scale, Value zero) {
  const std::optional<double> known_scale = scale.known_scalar();
  const std::optional<double> known_zero = zero.known_scalar();
  if (!known_scale || !known_zero) return std::nullopt;
  const ops::ByteGrid grid{static_cast<float>(*known_scale), static_cast<int>(*known_zero)};
  return grid.has_moderate_scale() ? std::optional(ByteForm{zero.dtype(), grid}) : std::nullopt;
}

Quantized on_grid(Value bytes, ops::ByteGrid grid) {
  return {bytes, scalar(bytes.program(), DType::kFloat32, grid.scale), scalar_like(bytes, grid.zero)};
}

}  // namespace

Quantized parts_of(Value dequantized) {
  return {dequantized.operand(0), dequantized.operand(1), dequantized.operand(2)};
}

bool is_per_tensor(const Quantized& x) { return x.scale.size() == 1 && x.zero.size() == 1; }

Quantized transposed(const Quantized& x, const Ints& permutation) {
  const auto moved = [&](Value part) { return transpose(with_rank(part, x.integers.rank()), permutation); };
  return {moved(x.integers), moved(x.scale), moved(x.zero)};
}

std::optional<Quantized> integers_of(Value x) {
  if (!before_moves(x)) return std::nullopt;
  if (x.made_by<ops::Dequantize>() != nullptr) return parts_of(x);
  if (x.made_by<ops::Cast>() != nullptr) return on_grid(x.operand(0), {});
  const std::optional<Quantized> before = integers_of(x.operand(0));
  return before ? moved_like(x, *before) : std::nullopt;
}

std::optional<ByteForm> form_behind(Value x) {
  const Value source = before_moves(x);
  if (!source) return std::nullopt;
  if (source.made_by<ops::Cast>() != nullptr) return ByteForm{source.operand(0).dtype(), {}};
  return known_form(source.operand(1), source.operand(2));
}

Value bytes_behind(Value x) {
  const std::optional<Quantized> parts = integers_of(x);
  return parts ? parts->integers : Value();
}

std::optional<ByteForm> quantized_form(Value y) {
  return y.made_by<ops::Quantize>() != nullptr ? known_form(y.operand(1), y.operand(2)) : std::nullopt;
}

Value dequantize(Value bytes, ops::ByteGrid grid) { return ops::dequantize(on_grid(bytes, grid)); }

}  // namespace flatrun::runtime::passes
