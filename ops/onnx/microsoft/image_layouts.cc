// The ops that ONNX Runtime writes at its highest optimisation level, for images with their channels last or in blocks
// (NCHWc). Here an image in blocks is an ordinary one that keeps the channels which pad its last block. Only the order
// of a convolution's weights then depends on the block size, which graph/formats/onnx/channel_blocks.h finds.
#include "ops/expr/windows.h"
#include "ops/onnx/microsoft/layers.h"
#include "ops/onnx/operands.h"
#include "ops/onnx/window.h"

namespace flatrun::ops::onnx {
namespace {

Value on_channels_last(const Call& op, std::string_view name) {
  Values inputs = op.inputs();
  inputs[0] = to_channels_first(op.input(0));
  const Call standard(op.node(), op.program(), inputs);
  const Value y = as_standard(standard, name);
  standard.ignore("channels_last");
  standard.refuse_unread_attributes();
  for (const graph::Attribute& attribute : op.node().attributes) op.ignore(attribute.name);
  return to_channels_last(y);
}

Value qlinear_conv(const Call& op) {
  return op.flag("channels_last") ? on_channels_last(op, "QLinearConv") : as_standard(op, "QLinearConv");
}

// Padding is left to the convolutions, which know the block size.
Value reorder_input(const Call& op) { return op.flag("channels_last") ? to_channels_first(op.input(0)) : op.input(0); }

Value reorder_output(const Call& op) {
  const Value x = op.input(0);
  const Int channels = op.int_attr("channels");
  require(channels > 0 && channels <= x.extent(1), "expected 1 to {} channels, found {}", x.extent(1), channels);
  const Value y = slice(x, 1, 0, channels);
  return op.flag("channels_last") ? to_channels_last(y) : y;
}

// The weights have their usual shape, but lie as [filter block, channel block, window..., channel, filter]. Channels
// too few to fill a block are each one of their own.
Value unblocked_weights(Value weights, Int block) {
  require(weights.rank() == 4, "the weights must have rank 4, found {}", weights.shape());
  const Int filters = weights.extent(0);
  const Int channels = weights.extent(1);
  const Int channel_block = channels < block ? 1 : block;
  require(filters % block == 0 && channels % channel_block == 0, "weights of shape {} do not divide into blocks of {}",
          weights.shape(), block);
  const Shape stored{filters / block, channels / channel_block, weights.extent(2) * weights.extent(3), channel_block,
                     block};
  return reshape(transpose(reshape(weights, stored), {0, 4, 1, 3, 2}), weights.shape());
}

Value blocked_conv(const Call& op) {
  require_supported(has_attr(op, "block_size"),
                    "ONNX Runtime stored the weights in blocks of 8 or 16 channels, and the file does not show which; "
                    "use the original model, or save it at the level ORT_ENABLE_EXTENDED");
  const Int block = op.int_attr("block_size");
  require(block == 8 || block == 16, "the block size must be 8 or 16, found {}", block);
  const Value weights = unblocked_weights(op.input(1), block);
  const Int groups = op.int_attr("group", 1);
  Value image = to_channels_last(op.input(0));
  const Int padded = ceil_divide(image.extent(-1), block) * block;
  if (padded == (groups == 1 ? weights.extent(1) : groups)) image = with_extent(image, -1, padded);
  const Window window = read_conv_window(op, image, weights);
  return finish_fused_conv(op, to_channels_first(grouped_conv(image, weights, op.optional_input(2), window, groups)));
}

Value upsample(const Call& op) {
  const auto word = [&](const char* name, const char* fallback) {
    return graph::Attribute{.name = name, .strings = {op.string_attr(name, fallback)}};
  };
  const graph::Node resize{.opset = 13,
                           .attributes = {word("mode", "nearest"), word("coordinate_transformation_mode", "asymmetric"),
                                          word("nearest_mode", "floor")}};
  const Ints scales = op.ints_attr("scales");
  const Value factors = op.program().constant(Tensor::of<Int>({std::ssize(scales)}, scales));
  const Values inputs{op.input(0), {}, cast(factors, DType::kFloat32)};
  return as_standard(Call(resize, op.program(), inputs), "Resize");
}

}  // namespace

void add_image_layouts(Ops& ops) {
  ops.add("com.microsoft.QLinearConv", qlinear_conv);
  ops.add("com.microsoft.NhwcMaxPool", [](const Call& op) { return on_channels_last(op, "MaxPool"); });
  ops.add("com.microsoft.nchwc.ReorderInput", reorder_input);
  ops.add("com.microsoft.nchwc.ReorderOutput", reorder_output);
  ops.add("com.microsoft.nchwc.Conv", blocked_conv);
  ops.add("com.microsoft.nchwc.Upsample", upsample);
  ops.add("com.microsoft.nchwc.MaxPool", [](const Call& op) { return as_standard(op, "MaxPool"); });
  ops.add("com.microsoft.nchwc.AveragePool", [](const Call& op) { return as_standard(op, "AveragePool"); });
  ops.add("com.microsoft.nchwc.GlobalMaxPool", [](const Call& op) { return as_standard(op, "GlobalMaxPool"); });
  ops.add("com.microsoft.nchwc.GlobalAveragePool", [](const Call& op) { return as_standard(op, "GlobalAveragePool"); });
}

}  // namespace flatrun::ops::onnx
