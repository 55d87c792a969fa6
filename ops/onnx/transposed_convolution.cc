// A 1 x 1 convolution turns each pixel into a patch, and the patches are added where they overlap. So no product
// involves an inserted zero.
#include <algorithm>

#include "ops/onnx/call.h"
#include "ops/onnx/window.h"

namespace flatrun::ops::onnx {
namespace {

// Weights are [in channels, out channels / groups, window size...], and the bias may be absent.
// The result is [batch, pixel, tap, pixel, tap, ..., out channels], with a pair for each spatial axis.
Value patches(Value image, Value weights, Value bias, Int groups) {
  const Shape extents = spatial_extents(image.shape());
  const Int rank = std::ssize(extents);
  const Ints size(weights.shape().begin() + 2, weights.shape().end());
  const Int taps = element_count(size);
  const Int ins = weights.extent(0) / groups;
  const Int outs = weights.extent(1);
  const Ints ones(rank, 1);
  const Ints zeros(rank, 0);
  weights = transpose(reshape(weights, {groups, ins, outs, taps}), {0, 3, 2, 1});
  if (bias) bias = flatten(broadcast_to(reshape(bias, {groups, 1, outs}), {groups, taps, outs}));
  const Value products = conv(image, reshape(weights, join({groups * taps * outs, ins}, ones)), bias,
                              {ones, ones, ones, zeros, zeros}, groups);

  const Shape parts = join(join(join({image.extent(0)}, extents), join({groups}, size)), {outs});
  Ints order{0};
  for (Int axis = 1; axis <= rank; ++axis) order = join(order, {axis, rank + 1 + axis});
  const Value interleaved = transpose(reshape(products, parts), join(order, {rank + 1, 2 * rank + 2}));
  return reshape(interleaved, join(pick(parts, order), {groups * outs}));
}

Value pad_axis(Value x, Int axis, Int before, Int extent) {
  Ints befores(x.rank(), 0);
  Ints afters(x.rank(), 0);
  befores[axis] = before;
  afters[axis] = extent - before - x.extent(axis);
  return pad(x, befores, afters, scalar_like(x, 0));
}

// Merges the pixels on `axis` and the taps on the next into positions pixel * stride + tap * dilation, and keeps those
// in the range.
Value overlap_add(Value x, Int axis, Int stride, Int dilation, const Range& kept) {
  const Int taps = x.extent(axis + 1);
  const Int run = dilation == 1 ? stride : 1;  // so many neighbouring taps never meet
  Shape merged = x.shape();
  merged.erase(merged.begin() + axis + 1);
  merged[axis] = checked_multiply(merged[axis], stride);
  const Int last_offset = (taps - 1) / run * run * dilation;
  const Int extent = std::max(checked_add(merged[axis], last_offset), checked_add(kept.start, kept.count));
  Value total;
  for (Int tap = 0; tap < taps; tap += run) {
    const Value spread = pad_axis(slice(x, axis + 1, tap, std::min(run, taps - tap)), axis + 1, 0, stride);
    const Value placed = pad_axis(reshape(spread, merged), axis, tap * dilation, extent);
    total = total ? total + placed : placed;
  }
  return slice(total, axis, kept.start, kept.count);
}

// The positions that the result has along each axis.
std::vector<Range> kept_ranges(const Call& op, const Window& window, const Shape& extents) {
  const Ints extra = op.ints_attr("output_padding", Ints(extents.size(), 0));
  const Ints wanted = op.ints_attr("output_shape", Ints());
  const std::string padding = op.string_attr("auto_pad", "NOTSET");
  const bool same = padding == "SAME_UPPER" || padding == "SAME_LOWER";
  require(same || padding == "VALID" || padding == "NOTSET" || padding.empty(), "auto_pad cannot be '{}'", padding);
  require(extra.size() == extents.size() && std::ranges::all_of(extra, [](Int cells) { return cells >= 0; }),
          "output_padding {} must have {} entries, none negative", extra, extents.size());
  require(wanted.empty() || wanted.size() == extents.size(), "output_shape {} must have {} entries", wanted,
          extents.size());
  std::vector<Range> ranges;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Int last_start = checked_multiply(extents[axis] - 1, window.strides[axis]);
    const Int whole = checked_add(checked_add(last_start, window.span(axis)), extra[axis]);
    Range range{0, whole};
    if (same || !wanted.empty()) {
      range.count = wanted.empty() ? checked_add(last_start, window.strides[axis]) : wanted[axis];
      const Int excess = whole - std::clamp<Int>(range.count, 0, std::max<Int>(whole, 0));
      range.start = padding == "SAME_UPPER" ? excess / 2 : excess - excess / 2;
    } else if (padding != "VALID") {
      range = {window.before[axis], whole - window.before[axis] - window.after[axis]};
    }
    require(extents[axis] > 0 && range.count > 0, "an image of {} gives an extent of {}", extents, range.count);
    ranges.push_back(range);
  }
  return ranges;
}

Value transposed_convolution(const Call& op) {
  const Value image = to_channels_last(op.input(0));
  const Value weights = op.input(1);
  const Value bias = op.optional_input(2);
  const Int groups = op.int_attr("group", 1);
  require(weights.rank() == image.rank() && weights.extent(0) == image.extent(-1),
          "weights of shape {} do not suit an input of {}", weights.shape(), op.input(0).shape());
  require(groups > 0 && groups <= weights.extent(0) && weights.extent(0) % groups == 0,
          "{} channels do not split into {} groups", weights.extent(0), groups);
  const Shape channels{groups * weights.extent(1)};
  if (bias) require(bias.shape() == channels, "the bias must have shape {}, found {}", channels, bias.shape());

  const Shape extents = spatial_extents(image.shape());
  const Ints size(weights.shape().begin() + 2, weights.shape().end());
  require(op.ints_attr("kernel_shape", size) == size, "kernel_shape must be {}, as in the weights", size);
  const Window window = read_padded_window(op, extents, size);
  const std::vector<Range> kept = kept_ranges(op, window, extents);

  // Where each position comes from just one tap, the product can add the bias.
  bool tiled = window.strides == size && window.dilations == Ints(size.size(), 1);
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    tiled = tiled && kept[axis].count <= extents[axis] * size[axis] - kept[axis].start;
  }
  Value y = patches(image, weights, tiled ? bias : Value(), groups);
  for (Int axis = 0; axis < std::ssize(size); ++axis) {
    y = overlap_add(y, axis + 1, window.strides[axis], window.dilations[axis], kept[axis]);
  }
  return to_channels_first(bias && !tiled ? y + bias : y);
}

}  // namespace

void add_transposed_convolution(Ops& ops) { ops.add("ConvTranspose", transposed_convolution); }

}  // namespace flatrun::ops::onnx
