// The elementwise sum, mean and maximum of several tensors of one shape.
#include "graph/formats/flatgraph/codes.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/gradients.h"

namespace flatrun::ops::samediff {
namespace {

// The inputs, in a dtype that suits the first.
Values operands(const Call& op) {
  Values values;
  for (const Value x : op.inputs()) {
    require(x.shape() == op.input(0).shape(), "the inputs must have one shape, found {} and {}", op.input(0).shape(),
            x.shape());
    values.push_back(cast(x, widened(op.input(0)).dtype()));
  }
  return values;
}

Value add_up(const Values& values) {
  Value sum = values[0];
  for (std::size_t i = 1; i < values.size(); ++i) sum = sum + values[i];
  return sum;
}

Value average(const Values& values) {
  require_float(values[0].type());
  return add_up(values) / values.size();
}

struct Winner {
  Value value;
  Value position;
};

// The first of the largest. NaN wins only where there is nothing else.
Winner winner(const Values& values) {
  Winner best{values[0], full(values[0].program(), {DType::kInt64, values[0].shape()}, 0)};
  for (std::size_t i = 1; i < values.size(); ++i) {
    const Value wins = ~(values[i] <= best.value) & ~is_nan(values[i]);
    best = {where(wins, values[i], best.value), where(wins, i, best.position)};
  }
  return best;
}

Value greatest(const Values& values) { return winner(values).value; }

template <Value (*kMerge)(const Values&)>
Value merge(const Call& op) {
  return cast(kMerge(operands(op)), op.input(0).dtype());
}

Value merge_max_index(const Call& op) {
  const DType dtype = op.int_args().empty() ? DType::kInt32 : graph::dtype_from_samediff(op.int_arg(0));
  return cast(winner(operands(op)).position, dtype);
}

Values add_up_gradients(const Values& values, Value g) { return {values.size(), g}; }

Values average_gradients(const Values& values, Value g) { return {values.size(), g / values.size()}; }

Values greatest_gradients(const Values& values, Value g) {
  const Value position = winner(values).position;
  Values gradients;
  for (std::size_t i = 0; i < values.size(); ++i) gradients.push_back(where(equal(position, i), g, 0));
  return gradients;
}

// The gradient follows the inputs.
template <Values (*kGradients)(const Values&, Value g)>
Values merge_bp(const Call& op) {
  const Values values = operands(op);
  require(values.size() >= 2, "expected the inputs and then the gradient, found one tensor");
  return like_inputs(op, kGradients({values.begin(), values.end() - 1}, values.back()));
}

}  // namespace

void add_merging(Ops& ops) {
  ops.add({"mergeadd", "mergesum", "add_n", "addn", "accumulaten", "accumulate_n"}, merge<add_up>);
  ops.add("mergeadd_bp", merge_bp<add_up_gradients>);
  ops.add("mergeavg", merge<average>);
  ops.add("mergeavg_bp", merge_bp<average_gradients>);
  ops.add({"mergemax", "MergeMax"}, merge<greatest>);
  ops.add("mergemax_bp", merge_bp<greatest_gradients>);
  ops.add({"mergemaxindex", "MergeMaxIndex"}, merge_max_index);
}

}  // namespace flatrun::ops::samediff
