#include <algorithm>

#include "ops/expr/windows.h"
#include "ops/samediff/window.h"

namespace flatrun::ops::samediff {
namespace {

// How an op stores its images and weights.
struct Storage : ImageLayout {
  // From the two integer arguments at `first`.
  Storage(const Call& op, Int rank, std::size_t first)
      : ImageLayout{rank, op.int_arg(first, 0) != 0}, format(op.int_arg(first + 1, 0)) {
    require(format >= 0 && format <= 2, "the weight format must be 0, 1 or 2, found {}", format);
  }
  Storage(const Call& op, Int rank) : Storage(op, rank, after_window(rank) + 1) {}

  // To [out, in, window...], from format 0 [window..., in, out], 1 (that already) or 2 [out, window..., in].
  Ints weight_order() const {
    if (format == 0) return join({spatial_rank + 1, spatial_rank}, axis_range(0, spatial_rank));
    return format == 1 ? axis_range(0, spatial_rank + 2) : join({0, spatial_rank + 1}, axis_range(1, spatial_rank + 1));
  }
  Value read_weights(Value weights) const {
    require(weights.rank() == spatial_rank + 2, "the weights must have rank {}, found {}", spatial_rank + 2,
            weights.shape());
    return transpose(weights, weight_order());
  }
  Value write_weights(Value weights) const { return transpose(weights, inverse_permutation(weight_order())); }

  Int format;
};

// A convolution as the primitive takes it. `gradient` is that for its result.
struct Layer {
  Value apply(Value bias = {}) const { return grouped_conv(image, weights, bias, window, groups); }

  Value image_gradient(Value gradient) const {
    check(gradient);
    return transposed_conv(gradient, weights, {}, window, spatial_extents(image.shape()), groups);
  }
  Value weights_gradient(Value gradient) const {
    check(gradient);
    return conv_weights_gradient(image, gradient, window, groups);
  }
  void check(Value gradient) const {
    require_type(gradient.type(), Conv{window, groups}.infer({image.type(), weights.type()}),
                 "the gradient, with its channels last,");
  }

  Value image;
  Value weights;
  Window window;
  Int groups = 1;
};

Int padding_mode(const Call& op, Value image) { return op.int_arg(after_window(image.rank() - 2)); }

Ints window_size(const Call& op, Value weights) {
  Ints size = op.int_args(0, weights.rank() - 2);
  for (Int axis = 0; axis < std::ssize(size); ++axis) {
    if (size[axis] <= 0) size[axis] = weights.extent(axis + 2);
  }
  return size;
}

Layer dense_layer(const Call& op, Value image, Value weights) {
  return {image, weights, read_window(op, image, window_size(op, weights), padding_mode(op, image))};
}

Layer pointwise_layer(Value image, Value weights) { return {image, weights, {{1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}}; }

// The weights are [multiplier, channels, window...], and the filters of one channel become neighbours.
Layer depthwise_layer(const Call& op, Value image, Value weights) {
  Layer layer = dense_layer(op, image, weights);
  layer.groups = weights.extent(1);
  const Shape filters{weights.extent(0) * layer.groups, 1, weights.extent(2), weights.extent(3)};
  layer.weights = reshape(move_axis(weights, 1, 0), filters);
  // Here the causal mode only says how much padding there is. The arguments say how much of it comes first.
  for (std::size_t axis = 0; padding_mode(op, image) == kCausal && axis < 2; ++axis) {
    layer.window.before[axis] = op.int_arg(4 + axis);
    layer.window.after[axis] = layer.window.span(axis) - 1 - layer.window.before[axis];
  }
  return layer;
}

Value read_bias(Value bias, DType dtype) { return bias ? cast(flatten(bias), dtype) : bias; }

// Adds the gradient for the bias, if there is one.
Values with_bias_gradient(Values gradients, Value bias, Value gradient) {
  if (!bias) return gradients;
  require(bias.size() == gradient.extent(-1), "the bias must have {} elements, found {}", gradient.extent(-1),
          bias.shape());
  gradients.push_back(reshape(sum(gradient, axis_range(0, gradient.rank() - 1)), bias.shape()));
  return gradients;
}

// The inputs x, weights and an optional bias, in the dtype of the weights.
struct Forward {
  Forward(const Call& op, const Storage& storage)
      : weights(storage.read_weights(op.input(1))),
        image(cast(storage.read(op.input(0)), weights.dtype())),
        bias(read_bias(op.optional_input(2), weights.dtype())) {}

  Value weights;
  Value image;
  Value bias;
};

// The same and then the gradient, in its dtype.
struct Backward {
  Backward(const Call& op, const Storage& storage)
      : gradient(storage.read(op.input(op.input_count() > 3 ? 3 : 2), "the gradient")),
        weights(cast(storage.read_weights(op.input(1)), gradient.dtype())),
        image(cast(storage.read(op.input(0)), gradient.dtype())),
        bias(op.input_count() > 3 ? op.optional_input(2) : Value()) {}

  Value gradient;
  Value weights;
  Value image;
  Value bias;
};

template <Int kRank>
Value convolution(const Call& op) {
  const Storage storage(op, kRank);
  const auto [weights, image, bias] = Forward(op, storage);
  return storage.write(dense_layer(op, image, weights).apply(bias));
}

template <Int kRank>
Values convolution_bp(const Call& op) {
  const Storage storage(op, kRank);
  const auto [g, weights, image, bias] = Backward(op, storage);
  const Layer layer = dense_layer(op, image, weights);
  return with_bias_gradient({storage.write(layer.image_gradient(g)), storage.write_weights(layer.weights_gradient(g))},
                            bias, g);
}

// Inputs: the shape of the image, the weights, the gradient.
Value image_gradient(const Call& op, DType dtype) {
  const Storage storage(op, 2);
  const Value unread_image = storage.read(full(op.program(), {dtype, op.input(0).read_ints()}, 0), "the result");
  const Layer layer = dense_layer(op, unread_image, cast(storage.read_weights(op.input(1)), dtype));
  return storage.write(layer.image_gradient(cast(storage.read(op.input(2)), dtype)));
}

Value pointwise_conv2d(const Call& op) {
  const Storage storage(op, 2, 0);
  const auto [weights, image, bias] = Forward(op, storage);
  return storage.write(pointwise_layer(image, weights).apply(bias));
}

// The inputs of a separable convolution from `first` on: pointwise weights and a bias, each optional.
std::pair<Value, Value> read_second_stage(const Call& op, std::size_t first) {
  const Value input = op.optional_input(first);
  if (input && input.rank() != 4 && !op.has_input(first + 1)) return {Value(), input};
  return {input, op.optional_input(first + 1)};
}

Value separable(const Call& op, Value pointwise, Value bias) {
  const Storage storage(op, 2);
  const Value weights = storage.read_weights(op.input(1));
  const DType dtype = weights.dtype();
  Layer layer = depthwise_layer(op, cast(storage.read(op.input(0)), dtype), weights);
  if (pointwise) layer = pointwise_layer(layer.apply(), cast(storage.read_weights(pointwise), dtype));
  return storage.write(layer.apply(read_bias(bias, dtype)));
}

Value sconv2d(const Call& op) {
  const auto [pointwise, bias] = read_second_stage(op, 2);
  return separable(op, pointwise, bias);
}

// For the image and the weights, as they are stored.
Values depthwise_gradients(const Storage& storage, const Layer& layer, Value g) {
  const Value filters = layer.weights_gradient(g);
  const Value by_channel = reshape(filters, join({layer.groups, g.extent(-1) / layer.groups}, layer.window.size));
  return {storage.write(layer.image_gradient(g)), storage.write_weights(move_axis(by_channel, 0, 1))};
}

Values depthwise_conv2d_bp(const Call& op) {
  const Storage storage(op, 2);
  const auto [g, weights, image, bias] = Backward(op, storage);
  return with_bias_gradient(depthwise_gradients(storage, depthwise_layer(op, image, weights), g), bias, g);
}

// Here the gradient is the second input.
Values sconv2d_bp(const Call& op) {
  const Storage storage(op, 2);
  const Value g = storage.read(op.input(1), "the gradient");
  const auto [pointwise, bias] = read_second_stage(op, 3);
  const Layer first = depthwise_layer(op, cast(storage.read(op.input(0)), g.dtype()),
                                      cast(storage.read_weights(op.input(2)), g.dtype()));
  if (!pointwise) return with_bias_gradient(depthwise_gradients(storage, first, g), bias, g);
  const Layer second = pointwise_layer(first.apply(), cast(storage.read_weights(pointwise), g.dtype()));
  Values gradients = depthwise_gradients(storage, first, second.image_gradient(g));
  gradients.push_back(storage.write_weights(second.weights_gradient(g)));
  return with_bias_gradient(gradients, bias, g);
}

// A transposed convolution's window, and the extents of its result. SAME pads by less than nothing if the stride
// exceeds the window.
std::pair<Window, Shape> read_transposed_window(const Call& op, Value image, Value weights) {
  const bool same = padding_mode(op, image) != kExplicit;
  Window window = read_window(op, image, window_size(op, weights), same ? kSame : kExplicit);
  Shape extents = spatial_extents(image.shape());
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Int excess = window.span(axis) - window.strides[axis];
    if (same) window.before[axis] = excess / 2;
    if (same) window.after[axis] = excess - excess / 2;
    extents[axis] = checked_add(checked_multiply(extents[axis], window.strides[axis]),
                                excess - window.before[axis] - window.after[axis]);
    require(extents[axis] > 0, "the padding {} leaves an empty output", window.before);
  }
  return {window, extents};
}

template <Int kRank>
Value deconvolution(const Call& op) {
  const Storage storage(op, kRank);
  const auto [weights, image, bias] = Forward(op, storage);
  const auto [window, extents] = read_transposed_window(op, image, weights);
  return storage.write(transposed_conv(image, weights, bias, window, extents));
}

// A convolution of the gradient, in which the image has the role of the gradient.
template <Int kRank>
Values deconvolution_bp(const Call& op) {
  const Storage storage(op, kRank);
  const auto [g, weights, image, bias] = Backward(op, storage);
  const auto [window, extents] = read_transposed_window(op, image, weights);
  require(spatial_extents(g.shape()) == extents, "the gradient must have the spatial size {}, found {}", extents,
          spatial_extents(g.shape()));
  Layer layer{g, weights, window};
  for (Int axis = 0; axis < kRank; ++axis) {
    const Int skipped = std::max<Int>(-window.before[axis], 0);
    layer.image = slice(layer.image, axis + 1, skipped, extents[axis] - skipped);
    layer.window.before[axis] += skipped;
    layer.window.after[axis] = std::max<Int>(window.after[axis], 0);
  }
  return with_bias_gradient({storage.write(layer.apply()), storage.write_weights(layer.weights_gradient(image))}, bias,
                            g);
}

}  // namespace

void add_convolution(Ops& ops) {
  ops.add("conv1d", convolution<1>);
  ops.add("conv1d_bp", convolution_bp<1>);
  ops.add("conv2d", convolution<2>);
  ops.add("conv2d_bp", convolution_bp<2>);
  ops.add("conv2d_input_bp", [](const Call& op) { return image_gradient(op, op.input(2).dtype()); });
  ops.add("conv3dnew", convolution<3>);
  ops.add("conv3dnew_bp", convolution_bp<3>);
  ops.add("deconv2d", deconvolution<2>);
  ops.add("deconv2d_bp", deconvolution_bp<2>);
  ops.add("deconv2d_tf", [](const Call& op) { return image_gradient(op, op.input(1).dtype()); });
  ops.add("deconv3d", deconvolution<3>);
  ops.add("deconv3d_bp", deconvolution_bp<3>);
  ops.add("depthwise_conv2d", [](const Call& op) { return separable(op, {}, op.optional_input(2)); });
  ops.add("depthwise_conv2d_bp", depthwise_conv2d_bp);
  ops.add("pointwise_conv2d", pointwise_conv2d);
  ops.add("sconv2d", sconv2d);
  ops.add("sconv2d_bp", sconv2d_bp);
}

}  // namespace flatrun::ops::samediff
