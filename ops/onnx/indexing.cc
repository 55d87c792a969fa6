#include <functional>

#include "ops/expr/selection.h"
#include "ops/onnx/operands.h"
#include "ops/primitives/write_rows.h"

namespace flatrun::ops::onnx {
namespace {

constexpr Negatives kWrap = Negatives::kWrap;

using Scatter = std::function<Value(Value x, Value updates, std::optional<BinaryOp> combine)>;

std::optional<BinaryOp> combination(const std::string& reduction) {
  if (reduction == "add") return BinaryOp::kAdd;
  if (reduction == "mul") return BinaryOp::kMultiply;
  if (reduction == "max") return BinaryOp::kMaximum;
  if (reduction == "min") return BinaryOp::kMinimum;
  require_supported(reduction == "none", "the reduction '{}' is not supported", reduction);
  return std::nullopt;
}

// Of each element and its updates. Integers round down.
Value scattered_mean(Value x, Value updates, const Scatter& scatter) {
  require_same_dtype(x.type(), updates.type());
  require(is_float(x.dtype()) || is_integer(x.dtype()), "a mean needs numbers, found {}", x.type());
  const DType wide = is_float(x.dtype()) ? DType::kFloat64 : x.dtype() == DType::kUInt64 ? x.dtype() : DType::kInt64;
  const auto sums = [&](const auto& of) { return scatter(of(cast(x, wide)), of(cast(updates, wide)), BinaryOp::kAdd); };
  const Value counts = sums([](Value values) { return full_like(values, 1); });
  if (is_float(wide)) return cast(sums(std::identity()) / counts, x.dtype());

  // The two halves of an integer are summed apart, so that neither overflows.
  constexpr double kHalf = 0x1p32;
  const Value high = sums([](Value values) { return floor_divide(values, kHalf); });
  const Value low = sums([](Value values) { return binary(BinaryOp::kFloorMod, values, kHalf); });
  const Value rest = binary(BinaryOp::kFloorMod, high, counts) * kHalf + low;
  return cast(floor_divide(high, counts) * kHalf + rest / counts, x.dtype());
}

Value scattered(const Call& op, const Scatter& scatter) {
  const std::string reduction = op.string_attr("reduction", "none");
  if (reduction == "mean" && op.opset() >= 29) return scattered_mean(op.input(0), op.input(2), scatter);
  return scatter(op.input(0), op.input(2), combination(reduction));
}

Value scatter_along_axis(const Call& op) {
  return scattered(op, [&](Value x, Value updates, std::optional<BinaryOp> combine) {
    return scatter_elements(x, op.input(1), updates, op.int_attr("axis", 0), combine, kWrap);
  });
}

Value scatter_at_coordinates(const Call& op) {
  return scattered(op, [&](Value x, Value updates, std::optional<BinaryOp> combine) {
    return scatter_nd(x, op.input(1), updates, combine, kWrap);
  });
}

Value sliced(const Call& op, const Ints& starts, const Ints& ends) {
  const Value x = op.input(0);
  const Ints axes = op.ints_input_or_attr(3, "axes").value_or(axis_range(0, std::ssize(starts)));
  const Ints steps = op.has_input(4) ? op.input(4).read_ints() : Ints(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "the starts {}, ends {}, axes {} and steps {} must be equally long", starts, ends, axes, steps);
  require_distinct(axes, x.rank());
  std::vector<Range> ranges = whole_ranges(x);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    // Unlike Python, ONNX starts a backward slice that begins before the axis at its first element.
    const Int extent = x.extent(axes[i]);
    ranges[x.axis(axes[i])] = clamped_range(extent, std::max(starts[i], -extent), ends[i], steps[i]);
  }
  return slice(x, ranges);
}

Value dynamic_slice(const Call& op) { return sliced(op, op.input(1).read_ints(), op.input(2).read_ints()); }

Value slice_op(const Call& op) {
  return op.opset() < 10 ? sliced(op, op.ints_attr("starts"), op.ints_attr("ends")) : dynamic_slice(op);
}

// Writes the update into the cache along `axis`, from each sample's own start on.
Value tensor_scatter(const Call& op) {
  const Value cache = op.input(0);
  const Value update = op.input(1);
  const Int axis = cache.axis(op.int_attr("axis", -2));
  require(axis > 0, "the axis must not be 0, which is the batch axis");
  const std::string mode = op.string_attr("mode", "linear");
  require_supported(mode == "linear" || mode == "circular", "the mode '{}' is not supported", mode);
  const Ints others = other_axes({axis}, cache.rank());
  require(update.rank() == cache.rank() && pick(update.shape(), others) == pick(cache.shape(), others) &&
              update.extent(axis) <= cache.extent(axis),
          "the update {} does not fit into the cache {} along axis {}", update.shape(), cache.shape(), axis);
  const Int batch = cache.extent(0);
  const Value starts = op.has_input(2) ? as_indices(op.input(2)) : full(op.program(), {DType::kInt64, {batch}}, 0);
  require(starts.shape() == Shape{batch}, "expected {} write indices, found {}", batch, starts.shape());
  if (update.size() == 0) return cache;

  Value positions = unsqueeze(starts, {1}) + iota(op.program(), update.extent(axis));
  if (mode == "circular") positions = binary(BinaryOp::kFloorMod, positions, cache.extent(axis));
  return emit(WriteRows{axis, cache.extent(axis)}, {cache, update, positions});
}

Value reverse_sequence(const Call& op) {
  return reverse_sequences(op.input(0), op.input(1), op.int_attr("time_axis", 0), op.int_attr("batch_axis", 1));
}

}  // namespace

void add_indexing(Ops& ops) {
  ops.add("Gather", [](const Call& op) { return gather(op.input(0), op.input(1), op.int_attr("axis", 0), kWrap); });
  ops.add("GatherElements",
          [](const Call& op) { return gather_elements(op.input(0), op.input(1), op.int_attr("axis", 0), kWrap); });
  ops.add("GatherND",
          [](const Call& op) { return gather_nd(op.input(0), op.input(1), op.int_attr("batch_dims", 0), kWrap); });
  ops.add("Scatter", scatter_along_axis);
  ops.add("ScatterElements", scatter_along_axis);
  ops.add("ScatterND", scatter_at_coordinates);
  ops.add("TensorScatter", tensor_scatter);
  ops.add("Slice", slice_op);
  ops.add("DynamicSlice", dynamic_slice);  // experimental, until opset 10 made it Slice
  ops.add("ReverseSequence", reverse_sequence);
}

}  // namespace flatrun::ops::onnx
