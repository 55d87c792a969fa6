#include "runtime/batching/row_trace.h"

#include <algorithm>

#include "ops/primitives/indexing.h"
#include "ops/primitives/movement.h"
#include "runtime/batching/parallel_axes.h"

namespace flatrun::runtime {

using ops::Value;

std::optional<RowTrace> RowTrace::of(const ops::Program& program, const std::vector<bool>& has_rows, Int rows) {
  RowTrace trace(rows, program.value_count());
  for (std::size_t i = 0; const Value input : program.inputs) {
    if (has_rows[i++]) trace.strides_[input.definition().id] = input.size() / rows;
  }
  const auto follows = [&](const ops::Instruction* step) { return trace.follow(*step); };
  if (!std::ranges::all_of(program.instructions, follows)) return std::nullopt;
  return trace;
}

std::optional<RowView> RowTrace::as_output(Value value) const {
  if (value.rank() == 0 || value.extent(0) != rows_) return std::nullopt;
  RowView output = view(value, Place{0, 1});
  if (!value.is_constant() && output.stride != stride_of(value)) return std::nullopt;
  return output;
}

bool RowTrace::follow(const ops::Instruction& step) {
  if (std::ranges::all_of(step.outputs, [](Value result) { return result.size() == 0; })) return true;
  const auto leader = std::ranges::find_if(step.inputs, [&](Value input) { return stride_of(input) != 0; });
  if (leader == step.inputs.end()) return follow_shared(step);
  if (step.primitive.as<ops::Reshape>() != nullptr) {
    strides_[step.outputs[0].definition().id] = stride_of(*leader);
    return true;
  }
  const std::optional<Place> place = place_of(leader->shape(), stride_of(*leader));
  if (!place) return false;
  const auto* gather = step.primitive.as<ops::Gather>();
  if (gather != nullptr && step.inputs[1].is_constant() && gather->axis == place->axis) {
    return follow_gather_across_rows(step, *place);
  }

  const ParallelAxes axes = parallel_axes(step);
  const Int label = axes.inputs[leader - step.inputs.begin()][place->axis];
  if (label == ParallelAxes::kMixed) return false;
  const auto view_along = [&](Value value, const Ints& labels) -> std::optional<RowView> {
    const Int axis = std::ranges::find(labels, label) - labels.begin();
    if (axis == value.rank() || value.extent(axis) != leader->extent(place->axis)) return std::nullopt;
    return view(value, Place{axis, place->inner});
  };
  std::vector<RowView>& operands = operands_[&step];
  for (std::size_t i = 0; const Value input : step.inputs) {
    operands.push_back(view_along(input, axes.inputs[i++]).value_or(RowView{input, 0, input.shape()}));
    if (!input.is_constant() && operands.back().stride != stride_of(input)) return false;
  }
  for (std::size_t i = 0; const Value output : step.outputs) {
    const std::optional<RowView> result = view_along(output, axes.outputs[i++]);
    if (!result) return false;
    strides_[output.definition().id] = result->stride;
  }
  return true;
}

// All rows share the results, unless they can differ from run to run, as a random draw's do.
bool RowTrace::follow_shared(const ops::Instruction& step) {
  for (const Value input : step.inputs) operands_[&step].push_back({input, 0, input.shape()});
  return !step.primitive.is_never_folded();
}

// Exporters write x[arange(rows), k] so. It keeps rows apart if the indices visit them in turn.
bool RowTrace::follow_gather_across_rows(const ops::Instruction& step, Place place) {
  const Value source = step.inputs[0];
  Ints indices = step.inputs[1].read_ints();
  const auto row_of = [&](Int index) { return index / place.inner % rows_; };
  const Int stride = std::ranges::find_if(indices, [&](Int index) { return row_of(index) != 0; }) - indices.begin();
  if (stride == 0) return false;
  for (Int position = 0; Int& index : indices) {
    if (index < 0 || row_of(index) != position++ / stride % rows_) return false;
    index = index / (place.inner * rows_) * place.inner + index % place.inner;  // as its own row counts
  }
  const std::optional<RowView> within_row =
      view(source.program().constant(Tensor::of(step.inputs[1].shape(), indices)), stride);
  if (!within_row) return false;
  operands_[&step] = {view(source, place), *within_row};
  strides_[step.outputs[0].definition().id] = stride * split_at(source.shape(), place.axis).inner;
  return true;
}

std::optional<RowTrace::Place> RowTrace::place_of(const Shape& shape, Int stride) const {
  Int below = 1;
  for (Int axis = std::ssize(shape) - 1; axis >= 0 && stride % below == 0; below *= shape[axis--]) {
    if (shape[axis] % (stride / below * rows_) == 0) return Place{axis, stride / below};
  }
  return std::nullopt;
}

std::optional<RowView> RowTrace::view(Value value, Int stride) const {
  if (stride == 0) return RowView{value, 0, value.shape()};
  const std::optional<Place> place = place_of(value.shape(), stride);
  return place ? std::optional(view(value, *place)) : std::nullopt;
}

RowView RowTrace::view(Value value, Place place) const {
  RowView row{value, value.size() == 0 ? 0 : place.inner * split_at(value.shape(), place.axis).inner, value.shape()};
  row.shape[place.axis] /= rows_;
  return row;
}

}  // namespace flatrun::runtime
