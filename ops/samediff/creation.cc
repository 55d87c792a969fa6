// Ops that make a tensor from a few numbers, and ops that answer questions about shapes.
#include <algorithm>

#include "graph/formats/flatgraph/codes.h"
#include "ops/expr/step_count.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

Value int64_scalar(const Call& op, Int number) { return reshape(int64s(op.program(), {number}), {}); }

Value shape_of(const Call& op) {
  const DType dtype = op.int_args().empty() ? DType::kInt64 : graph::dtype_from_samediff(op.int_arg(0));
  return cast(int64s(op.program(), op.input(0).shape()), dtype);
}

Values shapes_of(const Call& op) {
  Values shapes;
  for (const Value x : op.inputs()) shapes.push_back(int64s(op.program(), x.shape()));
  return shapes;
}

// The bool arguments: whether reduced axes stay, and whether to pad the shape to rank 2 as early versions did.
Value evaluate_reduction_shape(const Call& op) {
  Shape shape = op.input(0).read_ints();
  const Int rank = std::ssize(shape);
  const Ints listed = op.input(1).read_ints();
  const Ints axes = listed.empty() || means_all_axes(listed) ? axis_range(0, rank) : normalize_axes(listed, rank);
  if (op.bool_arg(0, false)) {
    for (const Int axis : axes) shape[axis] = 1;
    return int64s(op.program(), shape);
  }
  shape = pick(shape, other_axes(axes, rank));
  while (op.bool_arg(1, false) && shape.size() < 2) {
    shape.insert(!axes.empty() && axes[0] == 0 ? shape.begin() : shape.end(), 1);
  }
  return int64s(op.program(), shape);
}

// As in TensorFlow: unless the two shapes are equal, each operand's gradient is summed over all its axes of extent 1.
Values broadcast_gradient_args(const Call& op) {
  for (const Value shape : {op.input(0), op.input(1)}) {
    require(shape.rank() <= 1 && is_integer(shape.dtype()), "a shape must be a vector of integers, found {}",
            shape.type());
  }
  const Shape a = op.input(0).read_ints();
  const Shape b = op.input(1).read_ints();
  require(std::ranges::all_of(join(a, b), [](Int extent) { return extent >= 0; }),
          "a dimension must not be negative, found {} and {}", a, b);
  const Int rank = std::ssize(broadcast_shapes(a, b));
  const auto summed_axes = [&](const Shape& shape) {
    const Shape padded = join(Shape(rank - shape.size(), 1), shape);
    Ints axes;
    for (Int axis = 0; axis < rank && a != b; ++axis) {
      if (padded[axis] == 1) axes.push_back(axis);
    }
    return cast(int64s(op.program(), axes), op.input(0).dtype());
  };
  return {summed_axes(a), summed_axes(b)};
}

Value broadcast_dynamic_shape(const Call& op) {
  const Shape shape = broadcast_shapes(op.input(0).read_ints(), op.input(1).read_ints());
  return cast(int64s(op.program(), shape), op.input(0).dtype());
}

// The input is read because it is nearly always a list of axes, whose inverse decides a shape.
Value invert_permutation(const Call& op) {
  const Value x = op.input(0);
  const Ints permutation = x.read_ints();
  Ints inverse(permutation.size(), -1);
  for (Int position = 0; const Int target : permutation) {
    require(target >= 0 && target < x.size(), "{} is out of range in a permutation of {} values", target, x.size());
    require(inverse[target] < 0, "{} appears twice in the permutation", target);
    inverse[target] = position++;
  }
  return cast(reshape(int64s(op.program(), inverse), x.shape()), x.dtype());
}

Value fill_value(const Call& op) {
  if (op.has_input(1)) return reshape(op.input(1), {});
  if (!op.node().floats.empty()) return scalar(op.program(), DType::kFloat32, op.float_arg(0));
  require(!op.int_args().empty(), "the value is missing: give a second input, a float or an integer argument");
  return cast(int64_scalar(op, op.int_arg(0)), DType::kInt32);
}

Value fill_as(const Call& op) {
  const Value x = op.input(0);
  if (!op.has_input(1) && !op.node().floats.empty()) return full_like(x, op.float_arg(0));
  const Value value = op.has_input(1) ? reshape(op.input(1), {}) : int64_scalar(op, op.int_arg(0, 0));
  return broadcast_to(cast(value, x.dtype()), x.shape());
}

// Integer argument 0 is a storage order.
Value create(const Call& op) {
  return full(op.program(), {graph::dtype_from_samediff(op.int_arg(1)), op.input(0).read_ints()}, 0);
}

template <int kNumber>
Value filled_like(const Call& op) {
  const Value x = op.input(0);
  return full(op.program(), {op.dtype_arg(0, x.dtype()), x.shape()}, kNumber);
}

Value eye(const Call& op) {
  Ints sizes = op.has_input(0) ? Ints() : op.int_args();
  for (std::size_t i = 0; i < op.input_count(); ++i) sizes = join(sizes, op.input(i).read_ints());
  if (!sizes.empty() && (sizes[0] == -'c' || sizes[0] == -'f')) sizes.erase(sizes.begin());  // a storage order
  require(!sizes.empty(), "the number of rows is missing");
  if (sizes.size() == 1) sizes.push_back(sizes[0]);
  std::ranges::rotate(sizes, sizes.begin() + 2);  // the batch extents were given last

  // Here the dtype's code is a float argument.
  const double code = op.float_arg(0, graph::samediff_code(DType::kFloat32));
  const DType dtype = graph::dtype_from_samediff(scalar(op.program(), DType::kInt64, code).read_int());
  if (element_count(sizes) == 0) return full(op.program(), {dtype, sizes}, 0);
  const Value rows = unsqueeze(iota(op.program(), sizes[sizes.size() - 2]), {1});
  return broadcast_to(cast(equal(rows, iota(op.program(), sizes.back())), dtype), sizes);
}

// `numbers` is [limit], [start, limit] or [start, limit, delta].
template <class Number>
Value range_of(const Call& op, const std::vector<Number>& numbers, DType default_dtype) {
  require(!numbers.empty(), "the limit is missing");
  const DType dtype = op.dtype_arg(0, default_dtype);
  const Number start = numbers.size() > 1 ? numbers[0] : 0;
  const Number limit = numbers[numbers.size() > 1 ? 1 : 0];
  const Number delta = numbers.size() > 2 ? numbers[2] : 1;
  if (start == limit) return full(op.program(), {dtype, {0}}, 0);
  require(start < limit ? delta > 0 : delta < 0, "steps of {} do not lead from {} to {}", delta, start, limit);
  const double count = step_count(start, limit, delta);
  require(count < 0x1p53, "a range of {} values is too long", count);
  const auto value = [&](Number number) {
    return cast(op.program().constant(Tensor::of<Number>({}, {number})), dtype);
  };
  return progression(value(start), value(delta), static_cast<Int>(count));
}

Value range(const Call& op) {
  if (!op.has_input(0) && op.int_args().empty()) return range_of(op, op.node().floats, DType::kFloat32);
  if (!op.has_input(0)) return range_of(op, op.int_args(), DType::kInt32);
  const DType dtype = op.input(0).dtype();
  Values firsts;
  for (const Value input : op.inputs()) {
    firsts.push_back(cast(slice(flatten(input), 0, 0, 1), is_float(dtype) ? DType::kFloat64 : DType::kInt64));
  }
  const Value numbers = concat(firsts, 0);
  return is_float(dtype) ? range_of(op, numbers.read_floats(), dtype) : range_of(op, numbers.read_ints(), dtype);
}

// The start, the stop and the count are all inputs or all arguments. The stop is included.
Value lin_space(const Call& op) {
  const bool in_inputs = op.has_input(0);
  const auto end = [&](std::size_t which) {
    return in_inputs ? cast(reshape(op.input(which), {}), DType::kFloat64)
                     : scalar(op.program(), DType::kFloat64, op.float_arg(which));
  };
  const Int count = in_inputs ? op.input(2).read_int() : op.int_arg(0);
  require(count >= 0, "the count must not be negative, found {}", count);
  // Dividing last keeps whole numbers whole.
  const Value offsets =
      cast(iota(op.program(), count), DType::kFloat64) * (end(1) - end(0)) / std::max<Int>(count - 1, 1);
  return cast(end(0) + offsets, in_inputs ? op.input(0).dtype() : op.dtype_arg(0, DType::kFloat32));
}

// Each input runs along its own axis, but the first two swap theirs unless integer argument 0 is 0.
Values meshgrid(const Call& op) {
  const Int rank = std::ssize(op.inputs());
  Ints axes = axis_range(0, rank);
  if (rank > 1 && op.int_arg(0, 1) != 0) std::swap(axes[0], axes[1]);
  Shape shape;
  for (const Int input : axes) shape.push_back(op.input(input).size());
  Values grids;
  for (Int i = 0; i < rank; ++i) {
    grids.push_back(broadcast_to(along_axis(cast(op.input(i), op.input(0).dtype()), axes[i], rank), shape));
  }
  return grids;
}

}  // namespace

void add_creation(Ops& ops) {
  ops.add({"shape_of", "shape"}, shape_of);
  ops.add({"shapes_of", "shape_n"}, shapes_of);
  ops.add("size", [](const Call& op) { return int64_scalar(op, op.input(0).size()); });
  ops.add("size_at", [](const Call& op) { return int64_scalar(op, op.input(0).extent(op.int_arg(0))); });
  ops.add("rank", [](const Call& op) { return cast(int64_scalar(op, op.input(0).rank()), DType::kInt32); });
  ops.add("evaluate_reduction_shape", evaluate_reduction_shape);
  ops.add("broadcast_dynamic_shape", broadcast_dynamic_shape);
  ops.add({"broadcastgradientargs", "BroadcastGradientArgs"}, broadcast_gradient_args);
  ops.add({"invert_permutation", "InvertPermutation"}, invert_permutation);
  ops.add("fill", [](const Call& op) { return broadcast_to(fill_value(op), op.input(0).read_ints()); });
  ops.add({"fill_as", "filllike", "fill_like"}, fill_as);
  ops.add("create", create);
  ops.add({"zeros_as", "zeroslike", "zeros_like"}, filled_like<0>);
  ops.add("ones_as", filled_like<1>);
  ops.add("eye", eye);
  ops.add("range", range);
  ops.add("lin_space", lin_space);
  ops.add("meshgrid", meshgrid);
}

}  // namespace flatrun::ops::samediff
