#include "runtime/passes/attention_views.h"

#include <algorithm>

#include "graph/tensor/dtype.h"
#include "ops/primitives/attention.h"
#include "runtime/passes/match.h"
#include "runtime/passes/strided.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Attention;

// A view in which each run of `group` heads is one head, repeated.
struct Heads {
  Strided view;
  Int group = 1;
};

// Whether these axes of the view are the same as its source's, which has as many.
bool keeps_axes(const Strided& view, const Ints& axes) {
  const Ints strides = row_major_strides(view.source.shape());
  return view.offset == 0 && std::ranges::all_of(axes, [&](Int axis) {
           return view.shape[axis] == view.source.extent(axis) &&
                  (view.shape[axis] == 1 || view.strides[axis] == strides[axis]);
         });
}

// Heads are repeated by broadcasting to [batch, groups, heads of a group, rows, depth], which no four strides can say.
Heads trace_heads(Value x, const Strided::Substitutes& substitutes) {
  const Strided view = Strided::trace(x, substitutes);
  const Value heads = view.source;
  if (heads.made_by<ops::Reshape>() == nullptr || heads.operand(0).rank() != 5 || heads.shape() != x.shape() ||
      !keeps_axes(view, {0, 1, 2, 3})) {
    return {view};
  }
  const Strided groups = Strided::trace(heads.operand(0), substitutes);
  if (pick(groups.shape, {0, 3, 4}) != pick(x.shape(), {0, 2, 3}) || groups.strides[2] != 0) return {view};
  return {{groups.source, x.shape(), pick(groups.strides, {0, 1, 3, 4}), groups.offset}, groups.shape[2]};
}

Heads in_rows(Value x, const Strided::Substitutes& substitutes) {
  auto [view, group] = trace_heads(x, substitutes);
  if (view.shape[3] == 1) view.strides[3] = 1;
  const bool usable = view.strides[3] == 1 && std::ranges::min(view.strides) >= 0;
  return usable ? Heads{view, group} : Heads{Strided::whole(x)};
}

// If the values are heads of where(used, cache, 0), with a flag for each row of each sample, that selection.
Value cleared_cache(Value values) {
  const Strided view = in_rows(values, {}).view;
  const Value cache = view.source;
  if (cache.made_by<ops::Select>() == nullptr || cache.operand(2).known_scalar() != 0 || cache.rank() != 4 ||
      cache.operand(1).shape() != cache.shape() ||
      cache.operand(0).shape() != Shape{view.shape[0], 1, view.shape[2], 1}) {
    return {};
  }
  return keeps_axes(view, {0, 2, 3}) ? cache : Value();
}

bool is_widening(Value x) { return x.made_by<ops::Cast>() != nullptr && is_half(x.operand(0).dtype()); }

Value absorb_views(Value y, bool reads_halves) {
  const auto* original = y.made_by<Attention>();
  if (original == nullptr) return {};
  Values inputs = operands(y);
  for (int i = 0; i < 3; ++i) {
    const Attention::View& view = original->views[i];
    if (view.shape != inputs[i].shape() || view.strides != row_major_strides(view.shape) || view.group != 1) return {};
  }
  Attention attention = *original;
  Strided::Substitutes substitutes;
  bool changed = false;
  for (int i = 0; i < 3; ++i) {
    const Value cache =
        i == Attention::kValues && inputs.size() == Attention::kUsed ? cleared_cache(inputs[i]) : Value();
    if (cache) {
      substitutes.emplace_back(cache, cache.operand(1));
      inputs.push_back(reshape(cache.operand(0), {cache.extent(0), 1, 1, cache.extent(2)}));
    }
    if (reads_halves && i != Attention::kQueries) {
      const Value source = trace_heads(inputs[i], substitutes).view.source;
      if (is_widening(source)) substitutes.emplace_back(source, source.operand(0));
    }
    const auto [view, group] = in_rows(inputs[i], substitutes);
    changed |= !view.source.is(inputs[i]);
    attention.views[i] = {view.shape, view.strides, view.offset, group};
    inputs[i] = view.source;
  }
  return changed ? emit(attention, inputs) : Value();
}

}  // namespace

Value absorb_attention_views(Value y) { return absorb_views(y, /*reads_halves=*/false); }
Value absorb_attention_views_and_casts(Value y) { return absorb_views(y, /*reads_halves=*/true); }

}  // namespace flatrun::runtime::passes
