#include "ops/samediff/call.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

Value transposed_if(Value x, Int flag) { return flag != 0 && x.rank() >= 2 ? transposed(x) : x; }

// Float argument 1 weighs what the output held before, which is nothing here.
Value matmul_op(const Call& op) {
  const Value x = transposed_if(op.input(0), op.int_arg(0, 0));
  const Value y = transposed_if(op.input(1), op.int_arg(1, 0));
  const Value z = transposed_if(matmul(x, y), op.int_arg(2, 0));
  return op.float_arg(0, 1) == 1 ? z : z * op.float_arg(0);
}

// The axes of x to sum over, in the order given.
Ints paired_axes(Value x, Ints axes) {
  for (Int& axis : axes) axis = x.axis(axis);
  require(normalize_axes(axes, x.rank()).size() == axes.size(), "the axes {} must not repeat", axes);
  return axes;
}

// The integer arguments are a count and the axes of a, then the same for b.
Value tensordot(const Call& op) {
  const Value a = op.input(0);
  const Value b = op.input(1);
  const Int count = op.int_arg(0);
  require(count >= 0 && count <= a.rank(), "cannot pair {} axes of {}", count, a.shape());
  require(op.int_arg(count + 1) == count, "cannot pair {} axes with {}", count, op.int_arg(count + 1));
  const Ints a_paired = paired_axes(a, op.int_args(1, count));
  const Ints b_paired = paired_axes(b, op.int_args(count + 2, count));
  require(pick(a.shape(), a_paired) == pick(b.shape(), b_paired), "axes {} of {} do not match axes {} of {}", a_paired,
          a.shape(), b_paired, b.shape());
  const Ints a_free = other_axes(a_paired, a.rank());
  const Ints b_free = other_axes(b_paired, b.rank());
  const Value left = as_matrix(transpose(a, join(a_free, a_paired)), a.rank() - count);
  const Value right = as_matrix(transpose(b, join(b_paired, b_free)), count);
  return reshape(matmul(left, right), join(pick(a.shape(), a_free), pick(b.shape(), b_free)));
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

Value relu_layer(const Call& op) { return maximum(dense(op, op.input(1)), op.float_arg(0, 0)); }

Value bias_add(const Call& op) {
  const Value x = op.input(0);
  const Value bias = op.input(1);
  const Int axis = op.bool_arg(0, false) ? 1 : -1;
  require(bias.size() == x.extent(axis), "the bias must have {} values, found {}", x.extent(axis), bias.shape());
  return cast(x, bias.dtype()) + along_axis(bias, axis, x.rank());
}

}  // namespace

void add_products(Ops& ops) {
  ops.add({"matmul", "mmul", "mMul", "gemm", "gemv", "dot"}, matmul_op);
  ops.add({"tensormmul", "tensordot"}, tensordot);
  ops.add("batched_gemm", batched_gemm);
  ops.add("xw_plus_b", xw_plus_b);
  ops.add("relu_layer", relu_layer);
  ops.add({"biasadd", "bias_add"}, bias_add);
}

}  // namespace flatrun::ops::samediff
