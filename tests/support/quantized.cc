#include "tests/support/quantized.h"

#include <array>
#include <cmath>

namespace flatrun::test {
namespace {

Tensor random_integers(Random& random, DType dtype, const Shape& shape, Int low, Int high) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = static_cast<double>(random.integer(low, high));
  return tensor(dtype, shape, values);
}

}  // namespace

Tensor random_bytes(Random& random, DType dtype, const Shape& shape) {
  const Int lowest = dtype == DType::kInt8 ? -128 : 0;
  return random_integers(random, dtype, shape, lowest, lowest + 255);
}

DType random_byte_dtype(Random& random) { return random.coin() ? DType::kInt8 : DType::kUInt8; }

RandomProduct::RandomProduct(Random& random, const ops::Window& window, const Shape& x, Int columns)
    : primitive{window}, has_residual(random.coin()) {
  const DType x_dtype = random_byte_dtype(random);
  const DType dtype = random_byte_dtype(random);
  const Tensor zeros =
      random.coin() ? tensor(dtype, {1}, {0}) : random_bytes(random, dtype, {random.coin() ? 1 : columns});
  inputs = {random_bytes(random, x_dtype, x), random_bytes(random, x_dtype, {}), Tensor(),
            random_bytes(random, dtype, join(window.size, {x.back(), columns})), zeros};
  const Shape result = primitive.infer({inputs[0].type(), inputs[3].type(), inputs[1].type(), zeros.type()}).shape;
  inputs[2] = random_integers(random, DType::kFloat32, result, -9, 9);
  std::vector<double> scales(columns);
  for (double& scale : scales) scale = std::exp2(random.integer(-13, -10));
  inputs.push_back(f32({columns}, scales));
  inputs.push_back(random_integers(random, DType::kFloat32, {columns}, -9, 9));

  primitive.dtype = std::array{DType::kInt32, DType::kFloat32, DType::kInt8, DType::kUInt8}[random.integer(0, 3)];
  if (primitive.dtype == DType::kInt32) return;
  using enum ops::UnaryOp;
  primitive.activation =
      std::array<ops::Unary, 4>{{{}, {kRelu}, {kClip, -20, 30}, {kLeakyRelu, 0.25}}}[random.integer(0, 3)];
  primitive.result_scale = 0.5;
  primitive.result_zero = static_cast<int>(random.integer(0, 255)) - (primitive.dtype == DType::kInt8 ? 128 : 0);
}

ops::Values RandomProduct::operator()(const ops::Values& values) const {
  ops::Values operands{values[0], values[3], values[1], values[4]};
  if (primitive.dtype != DType::kInt32) {
    operands.insert(operands.end(), {values[5], values[6]});
    if (has_residual) operands.push_back(-values[2]);  // a value that the kernel may overwrite
  }
  return {emit(primitive, operands)};
}

}  // namespace flatrun::test
