#include <bit>

#include "ops/expr/sampling.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

Sampler sampler(const Call& op) {
  if (!has_attr(op, "seed")) return Sampler(op.program());
  return Sampler(op.program(), std::bit_cast<Int>(op.float_attr("seed")));
}

Value uniform(const Call& op, const TensorType& type) {
  require_float(type, "the result");
  const double low = op.float_attr("low", 0);
  return cast(low + sampler(op).uniform(type) * (op.float_attr("high", 1) - low), type.dtype);
}

Value normal(const Call& op, const TensorType& type) {
  require_float(type, "the result");
  return cast(op.float_attr("mean", 0) + sampler(op).normal(type) * op.float_attr("scale", 1), type.dtype);
}

TensorType given_type(const Call& op) { return {dtype_attr(op, "dtype", DType::kFloat32), op.ints_attr("shape")}; }

TensorType like_input(const Call& op) { return {dtype_attr(op, "dtype", op.input(0).dtype()), op.input(0).shape()}; }

Value bernoulli(const Call& op) {
  const Value p = op.input(0);
  require_float(p.type());
  const Value fractions = sampler(op).uniform(p.type());
  return cast(fractions < cast(p, fractions.dtype()), dtype_attr(op, "dtype", p.dtype()));
}

Value multinomial(const Call& op) {
  return cast(sampler(op).categorical(op.input(0), op.int_attr("sample_size", 1)),
              dtype_attr(op, "dtype", DType::kInt32));
}

// Training mode came with opset 12, where the ratio is an input. Unlike the other ops', the seed is an integer.
Values dropout(const Call& op) {
  const Value x = op.input(0);
  op.ignore("ratio");
  const std::optional<Int> seed = has_attr(op, "seed") ? std::optional(op.int_attr("seed")) : std::nullopt;
  if (!op.has_input(2) || op.input(2).read_int() == 0) {
    return {x, full(op.program(), {op.opset() < 10 ? x.dtype() : DType::kBool, x.shape()}, 1)};
  }
  require_float(x.type());
  const Value fractions = Sampler(op.program(), seed).uniform(x.type());
  const DType wide = fractions.dtype();
  const Value ratio = op.has_input(1) ? cast(reshape(op.input(1), {}), wide) : scalar(op.program(), wide, 0.5);
  const double dropped = ratio.read_float();
  require(dropped >= 0 && dropped < 1, "the ratio must lie in [0, 1), found {}", dropped);
  const Value kept = fractions >= ratio;
  return {cast(where(kept, cast(x, wide) / (1 - ratio), 0), x.dtype()), kept};
}

}  // namespace

void add_random(Ops& ops) {
  ops.add("RandomUniform", [](const Call& op) { return uniform(op, given_type(op)); });
  ops.add("RandomUniformLike", [](const Call& op) { return uniform(op, like_input(op)); });
  ops.add("RandomNormal", [](const Call& op) { return normal(op, given_type(op)); });
  ops.add("RandomNormalLike", [](const Call& op) { return normal(op, like_input(op)); });
  ops.add("Bernoulli", bernoulli);
  ops.add("Multinomial", multinomial);
  ops.add("Dropout", dropout);
}

}  // namespace flatrun::ops::onnx
