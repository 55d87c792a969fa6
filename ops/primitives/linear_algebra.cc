#include "ops/primitives/linear_algebra.h"

#include <algorithm>

#include "graph/base/check.h"

namespace flatrun::ops {
namespace {

TensorType square_floats(const TensorType& type) {
  require_float(type);
  const Matrices x(type.shape);
  require(x.rows == x.columns, "the matrices must be square, found {}", type.shape);
  return type;
}

}  // namespace

Matrices::Matrices(const Shape& shape) {
  require(shape.size() >= 2, "expected a matrix or a batch of them, found {}", shape);
  batch.assign(shape.begin(), shape.end() - 2);
  rows = shape.end()[-2];
  columns = shape.back();
}

void require_right_sides(const Shape& a, const Shape& b) {
  const Matrices left(a);
  const Matrices right(b);
  require(left.batch == right.batch && left.rows == right.rows,
          "the right-hand sides {} must have the batch axes and the number of rows of {}", b, a);
}

Types Svd::infer(const Types& inputs) const {
  require_float(inputs.at(0));
  const Matrices x(inputs[0].shape);
  const Int count = std::min(x.rows, x.columns);
  Types results{{inputs[0].dtype, join(x.batch, {count})}};
  if (!vectors) return results;
  for (const Int length : {x.rows, x.columns}) {
    results.push_back({inputs[0].dtype, join(x.batch, {length, full ? length : count})});
  }
  return results;
}

Types Qr::infer(const Types& inputs) const {
  require_float(inputs.at(0));
  const Matrices x(inputs[0].shape);
  const Int inner = full ? x.rows : std::min(x.rows, x.columns);
  return {{inputs[0].dtype, join(x.batch, {x.rows, inner})}, {inputs[0].dtype, join(x.batch, {inner, x.columns})}};
}

Types Lu::infer(const Types& inputs) {
  const TensorType packed = square_floats(inputs.at(0));
  return {packed, {DType::kInt64, {packed.shape.begin(), packed.shape.end() - 1}}};
}

TensorType Cholesky::infer(const Types& inputs) { return square_floats(inputs.at(0)); }

TensorType Inverse::infer(const Types& inputs) { return square_floats(inputs.at(0)); }

TensorType Solve::infer(const Types& inputs) {
  require_same_dtype(square_floats(inputs.at(0)), inputs.at(1));
  require_right_sides(inputs[0].shape, inputs[1].shape);
  return inputs[1];
}

TensorType MatrixRoot::infer(const Types& inputs) { return square_floats(inputs.at(0)); }

TensorType Determinant::infer(const Types& inputs) {
  const auto [dtype, shape] = square_floats(inputs.at(0));
  return {dtype, Matrices(shape).batch};
}

}  // namespace flatrun::ops
