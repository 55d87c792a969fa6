#include "runtime/passes/strided.h"

#include "ops/primitives/movement.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Value;

bool only_moves(Value x) {
  return x.made_by<ops::Reshape>() != nullptr || x.made_by<ops::Transpose>() != nullptr ||
         x.made_by<ops::Slice>() != nullptr || x.made_by<ops::Broadcast>() != nullptr;
}

// x, given a view of its operand.
std::optional<Strided> moved(Strided view, Value x) {
  if (x.made_by<ops::Reshape>() != nullptr) return view.reshaped(x.shape());
  if (const auto* transpose = x.made_by<ops::Transpose>()) {
    view.strides = pick(view.strides, transpose->permutation);
  } else if (const auto* slice = x.made_by<ops::Slice>()) {
    for (Int axis = 0; axis < x.rank(); ++axis) {
      view.offset += slice->starts[axis] * view.strides[axis];
      view.strides[axis] *= x.extent(axis) == 1 ? 0 : slice->steps[axis];
    }
  } else {
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) view.strides[axis] *= view.shape[axis] == 1 ? 0 : 1;
    view.strides = join(Ints(x.rank() - view.shape.size(), 0), view.strides);
  }
  view.shape = x.shape();
  return view;
}

Strided trace_back(Value x, const Strided::Substitutes& substitutes, int steps_left) {
  for (const auto& [original, substitute] : substitutes) {
    if (x.is(original)) x = substitute;
  }
  if (steps_left == 0 || !only_moves(x)) return Strided::whole(x);
  const std::optional<Strided> view = moved(trace_back(x.operand(0), substitutes, steps_left - 1), x);
  return view ? *view : Strided::whole(x);
}

}  // namespace

Strided Strided::whole(Value x) { return {x, x.shape(), row_major_strides(x.shape()), 0}; }

Strided Strided::trace(Value x, const Substitutes& substitutes) {
  constexpr int kMostSteps = 16;
  return trace_back(x, substitutes, kMostSteps);
}

// From the last axis on, each new extent is cut from a run of old axes that are evenly spaced in memory.
std::optional<Strided> Strided::reshaped(const Shape& to) const {
  Strided result{source, to, Ints(to.size(), 0), offset};
  Int run = 1;
  Int stride = 0;
  std::size_t old_axis = shape.size();
  for (Int axis = std::ssize(to) - 1; axis >= 0; --axis) {
    if (to[axis] == 0) return std::nullopt;
    while (run % to[axis] != 0) {
      if (shape[--old_axis] == 1) continue;
      if (run == 1) stride = strides[old_axis];
      if (strides[old_axis] != stride * run) return std::nullopt;
      run *= shape[old_axis];
    }
    result.strides[axis] = to[axis] == 1 ? 0 : stride;
    run /= to[axis];
    stride *= to[axis];
  }
  return result;
}

}  // namespace flatrun::runtime::passes
