#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/gradients.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

Value transposed_if(Value x, Int flag) { return flag != 0 && x.rank() >= 2 ? transposed(x) : x; }

Value times_alpha(const Call& op, Value x) { return op.float_arg(0, 1) == 1 ? x : x * op.float_arg(0); }

// Float argument 1 weighs what the output held before, which is nothing here.
Value matmul_op(const Call& op) {
  const Value x = transposed_if(op.input(0), op.int_arg(0, 0));
  const Value y = transposed_if(op.input(1), op.int_arg(1, 0));
  return times_alpha(op, transposed_if(matmul(x, y), op.int_arg(2, 0)));
}

// The gradient of a product of this shape. A single number may have any rank.
Value product_gradient(const Call& op, std::size_t index, const Shape& shape) {
  require_float(op.input(0).type());
  const Value g = op.input(index);
  if (g.size() == 1 && element_count(shape) == 1) return cast(reshape(g, shape), op.input(0).dtype());
  return shaped_input(op, index, shape, "the gradient");
}

Values matmul_bp(const Call& op) {
  Value g = transposed_if(times_alpha(op, product_gradient(op, 2, matmul_op(op).shape())), op.int_arg(2, 0));
  Value x = transposed_if(op.input(0), op.int_arg(0, 0));
  Value y = transposed_if(op.input(1), op.int_arg(1, 0));
  // A vector acts as a column or a row.
  if (y.rank() == 1) {
    y = unsqueeze(y, {-1});
    g = unsqueeze(g, {-1});
  }
  if (x.rank() == 1) {
    x = unsqueeze(x, {-2});
    g = unsqueeze(g, {-2});
  }
  const auto like_input = [&](std::size_t index, Value gradient) {
    return reshape(transposed_if(gradient, op.int_arg(index, 0)), op.input(index).shape());
  };
  return {like_input(0, unbroadcast(matmul(g, transposed(y)), x)),
          like_input(1, unbroadcast(matmul(transposed(x), g), y))};
}

// The axes of x to sum over, in the order given.
Ints paired_axes(Value x, Ints axes) {
  for (Int& axis : axes) axis = x.axis(axis);
  require(normalize_axes(axes, x.rank()).size() == axes.size(), "the axes {} must not repeat", axes);
  return axes;
}

// Two tensors as matrices whose product sums over the paired axes. The integer arguments are a count and the axes of
// a, then the same for b.
struct Contraction {
  explicit Contraction(const Call& op) {
    const Value a = op.input(0);
    const Value b = op.input(1);
    const Int count = op.int_arg(0);
    require(count >= 0 && count <= a.rank(), "cannot contract {} axes of {}", count, a.shape());
    require(op.int_arg(count + 1) == count, "both operands must contract the same number of axes, found {} and {}",
            count, op.int_arg(count + 1));
    const Ints a_paired = paired_axes(a, op.int_args(1, count));
    const Ints b_paired = paired_axes(b, op.int_args(count + 2, count));
    require(pick(a.shape(), a_paired) == pick(b.shape(), b_paired), "axes {} of {} do not match axes {} of {}",
            a_paired, a.shape(), b_paired, b.shape());
    const Ints a_free = other_axes(a_paired, a.rank());
    const Ints b_free = other_axes(b_paired, b.rank());
    a_order = join(a_free, a_paired);
    b_order = join(b_paired, b_free);
    left = as_matrix(transpose(a, a_order), a.rank() - count);
    right = as_matrix(transpose(b, b_order), count);
    shape = join(pick(a.shape(), a_free), pick(b.shape(), b_free));
  }

  Ints a_order, b_order;
  Value left, right;
  Shape shape;  // of the result
};

Value tensordot(const Call& op) {
  const Contraction in(op);
  return reshape(matmul(in.left, in.right), in.shape);
}

Values tensordot_bp(const Call& op) {
  const Contraction in(op);
  const Value g = reshape(product_gradient(op, 2, in.shape), {in.left.extent(0), in.right.extent(1)});
  const auto restored = [](Value operand, const Ints& order, Value matrix) {
    return transpose(reshape(matrix, pick(operand.shape(), order)), inverse_permutation(order));
  };
  return {restored(op.input(0), in.a_order, matmul(g, transposed(in.right))),
          restored(op.input(1), in.b_order, matmul(transposed(in.left), g))};
}

// Inputs: alpha, beta, every A, every B. The transposition flags and leading dimensions among the integer arguments
// tell libnd4j how the operands are stored, and beta weighs what the outputs held before: none of them applies here.
Values batched_gemm(const Call& op) {
  const Int m = op.int_arg(2);
  const Int n = op.int_arg(3);
  const Int k = op.int_arg(4);
  const Int count = op.int_arg(8);
  require(count > 0 && std::ssize(op.inputs()) == 2 + 2 * count,
          "expected alpha, beta and two matrices for each of {} products, found {} inputs", count, op.input_count());
  const Value alpha = flatten(op.input(0));
  require(alpha.size() == count, "alpha must have {} values, found {}", count, op.input(0).shape());
  Values products;
  for (Int i = 0; i < count; ++i) {
    const Value a = op.input(2 + i);
    const Value b = op.input(2 + count + i);
    require(a.shape() == Shape{m, k} && b.shape() == Shape{k, n}, "product {} must be of {} and {}, found {} and {}", i,
            Shape{m, k}, Shape{k, n}, a.shape(), b.shape());
    products.push_back(matmul(a, b) * cast(take(alpha, 0, i), a.dtype()));
  }
  return products;
}

Value dense(const Call& op, Value weights) {
  require(weights.rank() == 2, "the weights must be a matrix, found {}", weights.shape());
  return matmul(op.input(0), weights) + shaped_input(op, 2, {weights.extent(1)}, "the bias");
}

Value xw_plus_b(const Call& op) { return dense(op, transposed_if(op.input(1), op.int_arg(0, 0))); }

Values xw_plus_b_bp(const Call& op) {
  const Value g = as_matrix(product_gradient(op, 3, xw_plus_b(op).shape()), -1);
  const Value x = op.input(0);
  const Value weights = transposed_if(op.input(1), op.int_arg(0, 0));
  return {reshape(matmul(g, transposed(weights)), x.shape()), transposed_if(weight_gradient(x, g), op.int_arg(0, 0)),
          like(op.input(2), bias_gradient(g))};
}

Value relu_layer(const Call& op) { return maximum(dense(op, op.input(1)), op.float_arg(0, 0)); }

// Input 1, shaped to broadcast along the channels of input 0.
Value channel_bias(const Call& op) {
  const Value x = op.input(0);
  const Value bias = op.input(1);
  const Int axis = op.bool_arg(0, false) ? 1 : -1;
  require(bias.size() == x.extent(axis), "the bias must have {} values, found {}", x.extent(axis), bias.shape());
  return along_axis(bias, axis, x.rank());
}

Value bias_add(const Call& op) { return cast(op.input(0), op.input(1).dtype()) + channel_bias(op); }

Values bias_add_bp(const Call& op) {
  const Value g = shaped_input(op, 2, op.input(0).shape(), "the gradient");
  return {g, reshape(unbroadcast(g, channel_bias(op)), op.input(1).shape())};
}

// a x + y, where a is input 2 or float argument 0.
Value axpy(const Call& op) {
  const Value x = widened_float(op.input(0));
  const Value a = op.has_input(2) ? one_number(op.input(2), "the factor") : scalar_like(x, op.float_arg(0, 1));
  const Value y = widened(shaped_input(op, 1, x.shape(), "y"));
  return cast(cast(a, x.dtype()) * x + y, op.input(0).dtype());
}

Value cross(const Call& op) {
  const Value a = widened(op.input(0));
  require(a.extent(-1) == 3, "the last axis must have size 3, found {}", a.shape());
  const Value b = widened(shaped_input(op, 1, a.shape(), "the second operand"));
  const auto next = [&](Value x) { return gather(x, int64s(op.program(), {1, 2, 0}), -1); };
  return cast(next(a * next(b) - next(a) * b), op.input(0).dtype());
}

}  // namespace

void add_products(Ops& ops) {
  ops.add({"matmul", "mmul", "mMul", "gemm", "gemv", "dot"}, matmul_op);
  ops.add("matmul_bp", matmul_bp);
  ops.add({"tensormmul", "tensordot"}, tensordot);
  ops.add("tensormmul_bp", tensordot_bp);
  ops.add("batched_gemm", batched_gemm);
  ops.add("xw_plus_b", xw_plus_b);
  ops.add("xw_plus_b_bp", xw_plus_b_bp);
  ops.add("relu_layer", relu_layer);
  ops.add({"biasadd", "bias_add"}, bias_add);
  ops.add({"biasadd_bp", "BiasAddGrad"}, bias_add_bp);
  ops.add("axpy", axpy);
  ops.add("cross", cross);
}

}  // namespace flatrun::ops::samediff
