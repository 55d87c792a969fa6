// The fused activations, products and normalisations that ONNX Runtime's optimiser writes. They are taken apart, and
// the optimiser here fuses them in its own way.
#include "ops/onnx/microsoft/layers.h"

#include <algorithm>

#include "graph/base/fork.h"
#include "ops/expr/attention.h"
#include "ops/onnx/families.h"
#include "ops/onnx/named_activation.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

using enum UnaryOp;

const Ops& standard_ops() {
  const ForkGuard guard;
  static const Ops table = named_ops();
  return table;
}

Value quick_gelu(const Call& op) {
  const double alpha = op.float_attr("alpha", 1.702F);
  return alpha == 1 ? unary(kSilu, op.input(0)) : op.input(0) * sigmoid(alpha * op.input(0));
}

Value bias_split_gelu(const Call& op) {
  const Values halves = split_evenly(op.input(0) + per_column(op, 1, op.input(0)), -1, 2);
  return halves[0] * unary(kGelu, halves[1]);
}

// Each row of the bias serves neighbouring rows of x, or else the bias repeats as a whole.
Value bias_softmax(const Call& op) {
  const Value x = op.input(0);
  const bool serves_neighbours = op.int_attr("is_inner_broadcast") != 0;
  const Value rows = as_matrix(x, x.axis(op.int_attr("axis", 1)));
  if (x.size() == 0) return x;
  const Value bias = reshape(op.input(1), {-1, rows.extent(1)});
  const Value sums = serves_neighbours ? reshape(rows, {bias.extent(0), -1, rows.extent(1)}) + unsqueeze(bias, {1})
                                       : reshape(rows, join({-1}, bias.shape())) + bias;
  return reshape(softmax(sums, -1), x.shape());
}

Value fused_matmul(const Call& op) {
  const auto factor = [&](std::size_t index, std::string_view moves_batch, std::string_view transposes) {
    const Value x = op.flag(moves_batch) ? move_axis(op.input(index), 0, -2) : op.input(index);
    return op.flag(transposes) && x.rank() > 1 ? transposed(x) : x;
  };
  require_float(op.input(0).type());
  return matmul(factor(0, "transBatchA", "transA"), factor(1, "transBatchB", "transB")) * op.float_attr("alpha", 1);
}

Value fused_gemm(const Call& op) {
  const Value y = as_standard(op, "Gemm");
  const std::string name = op.string_attr("activation", "");
  for (const char* parameter : {"activation_alpha", "activation_beta", "activation_gamma"}) op.ignore(parameter);
  if (name.empty()) return y;
  if (name == "ParametricSoftplus") {
    return op.float_attr("activation_alpha") * softplus(op.float_attr("activation_beta") * y);
  }
  if (name == "Selu") {
    return unary(kElu, y, op.float_attr("activation_alpha", 1.6732632F)) * op.float_attr("activation_gamma", 1.050701F);
  }
  auto [function, parameters] = activation_named(name);
  if (parameters > 0) function.alpha = op.float_attr("activation_alpha", static_cast<float>(function.alpha));
  if (parameters > 1) function.beta = op.float_attr("activation_beta", static_cast<float>(function.beta));
  return emit(function, {y});
}

Value inverse_root_mean_square(Value x, const Ints& axes, double epsilon) {
  return 1 / sqrt(mean(square(x), axes) + epsilon);
}

Values simplified_layer_normalization(const Call& op) {
  const Value x = widened_float(op.input(0));
  const Ints axes = axis_range(x.axis(op.int_attr("axis", -1)), x.rank());
  const Value factors = inverse_root_mean_square(x, axes, op.float_attr("epsilon", 1e-5F));
  return {as_standard(op, "RMSNormalization"), cast(factors, dtype_attr(op, "stash_type", DType::kFloat32))};
}

// Inputs: x, the residual, the scale, a shift if it is `centred`, a bias for x.
// Results: y, the mean, the inverse deviation, and the sum that was normalised.
Values skip_normalization(const Call& op, bool centred) {
  const double epsilon = op.float_attr("epsilon", 1e-12F);
  const Value x = plus_residual(plus_optional_bias(op, centred ? 4 : 3, widened_float(op.input(0))), op.input(1));
  const Value centre = centred ? mean(x, {-1}) : full_like(mean(x, {-1}), 0);
  const Value factors = inverse_root_mean_square(centred ? x - centre : x, {-1}, epsilon);
  const Value scaled = (centred ? standardize(x, -1, epsilon) : x * factors) * per_column(op, 2, x);
  const DType dtype = op.input(0).dtype();
  return {cast(centred ? plus_optional_bias(op, 3, scaled) : scaled, dtype), cast(centre, DType::kFloat32),
          cast(factors, DType::kFloat32), cast(x, dtype)};
}

}  // namespace

Value as_standard(const Call& op, std::string_view name) {
  return std::ranges::find(standard_ops().entries, name, [](const auto& entry) { return entry.names.all[0]; })
      ->lower(op)[0];
}

Value plus_residual(Value x, Value residual) {
  require(broadcasts_to(residual.shape(), x.shape()), "{} does not broadcast to {}", residual.shape(), x.shape());
  return x + cast(residual, x.dtype());
}

Value finish_fused_conv(const Call& op, Value y) {
  if (op.has_input(3)) y = plus_residual(y, op.input(3));
  const std::string name = op.string_attr("activation", "");
  const std::vector<double> given = floats_attr(op, "activation_params");
  if (name.empty()) return y;
  auto [function, parameters] = name == "Clip" ? NamedActivation{{kClip}, 2} : activation_named(name);
  require(std::ssize(given) >= parameters, "{} needs {} activation_params, found {}", name, parameters, given.size());
  if (parameters > 0) function.alpha = given[0];
  if (parameters > 1) function.beta = given[1];
  return emit(function, {y});
}

void add_microsoft_layers(Ops& ops) {
  ops.add("com.microsoft.Gelu", [](const Call& op) { return unary(kGelu, op.input(0)); });
  ops.add("com.microsoft.BiasGelu",
          [](const Call& op) { return unary(kGelu, op.input(0) + per_column(op, 1, op.input(0))); });
  ops.add("com.microsoft.FastGelu",
          [](const Call& op) { return unary(kGeluTanh, plus_optional_bias(op, 1, op.input(0))); });
  ops.add("com.microsoft.GemmFastGelu",
          [](const Call& op) { return unary(kGeluTanh, plus_optional_bias(op, 2, matmul(op.input(0), op.input(1)))); });
  ops.add("com.microsoft.QuickGelu", quick_gelu);
  ops.add("com.microsoft.BiasSplitGelu", bias_split_gelu);
  ops.add("com.microsoft.BiasAdd",
          [](const Call& op) { return plus_residual(op.input(0) + per_column(op, 1, op.input(0)), op.input(2)); });
  ops.add("com.microsoft.BiasSoftmax", bias_softmax);
  ops.add("com.microsoft.FusedMatMul", fused_matmul);
  ops.add("com.microsoft.TransposeMatMul", fused_matmul);
  ops.add("com.microsoft.FusedGemm", fused_gemm);
  ops.add("com.microsoft.FusedConv", [](const Call& op) { return finish_fused_conv(op, as_standard(op, "Conv")); });
  ops.add("SimplifiedLayerNormalization", simplified_layer_normalization);  // ONNX Runtime's, in the default domain
  ops.add("com.microsoft.SkipLayerNormalization", [](const Call& op) { return skip_normalization(op, true); });
  ops.add("com.microsoft.SkipSimplifiedLayerNormalization",
          [](const Call& op) { return skip_normalization(op, false); });
}

}  // namespace flatrun::ops::onnx
