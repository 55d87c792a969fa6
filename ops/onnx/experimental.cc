// The experimental ops that ONNX removed in opset 10. Old exporters wrote them, and ONNX Runtime still runs them.
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

Value image_input(const Call& op) {
  const Value x = op.input(0);
  require(x.rank() == 4, "the input must be [batch, channels, height, width], found {}", x.shape());
  return x;
}

Value image_scaler(const Call& op) {
  const Value x = image_input(op);
  require_float(x.type());
  const Value scaled = x * op.float_attr("scale", 1);
  const Value bias = float_vector_attr(op, "bias");
  if (bias.size() == 0) return scaled;
  require(bias.size() == x.extent(1), "each of {} channels needs a bias, found {}", x.extent(1), bias.size());
  return scaled + along_axis(cast(bias, x.dtype()), 1, 4);
}

// The border is left, top, right, bottom. A `scale` is the result's height and width, in the place of the last two.
Value crop(const Call& op) {
  Value x = image_input(op);
  const Ints border = op.ints_attr("border");
  const Ints size = op.ints_attr("scale", Ints());
  require(border.size() == 4 && (size.empty() || size.size() == 2),
          "the border must have 4 entries and the scale 2, found {} and {}", border, size);
  for (const Int side : {0, 1}) {
    const Int extent = x.extent(3 - side);
    const Int start = border[side];
    const Int end = border[2 + side];
    require(start >= 0 && end >= 0 && start <= extent - end, "the border {} does not fit {}", border,
            op.input(0).shape());
    const Int count = size.empty() ? extent - start - end : size[1 - side];
    require(count >= 0 && count <= extent - start, "the scale {} does not fit {}", size, op.input(0).shape());
    x = slice(x, 3 - side, start, count);
  }
  return x;
}

Value parametric_softplus(const Call& op) {
  return op.float_attr("alpha") * softplus(op.float_attr("beta") * op.input(0));
}

}  // namespace

void add_experimental(Ops& ops) {
  ops.add("Affine", [](const Call& op) {
    return unary(UnaryOp::kAffine, op.input(0), op.float_attr("alpha", 1), op.float_attr("beta", 0));
  });
  ops.add("Crop", crop);
  ops.add("ImageScaler", image_scaler);
  ops.add("ParametricSoftplus", parametric_softplus);
  ops.add("Scale", [](const Call& op) { return op.input(0) * op.float_attr("scale", 1); });
  ops.add("ScaledTanh", [](const Call& op) {
    return unary(UnaryOp::kScaledTanh, op.input(0), op.float_attr("alpha"), op.float_attr("beta"));
  });
}

}  // namespace flatrun::ops::onnx
