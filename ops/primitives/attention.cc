#include "ops/primitives/attention.h"

#include <algorithm>
#include <cmath>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"

namespace flatrun::ops {
namespace {

void check_view(const Attention::View& view, const TensorType& input) {
  require(view.shape.size() == 4 && view.strides.size() == 4 && element_count(view.shape) > 0 &&
              view.shape[3] <= Attention::kMostDepth && view.strides[3] == 1,
          "attention cannot take {} with the strides {}", view.shape, view.strides);
  require(view.group > 0 && view.shape[1] % view.group == 0, "{} heads cannot form groups of {}", view.shape[1],
          view.group);
  Shape stored = view.shape;
  stored[1] /= view.group;
  Int last = view.offset;
  for (std::size_t axis = 0; axis < 4; ++axis) {
    require(view.strides[axis] >= 0, "attention cannot take the strides {}", view.strides);
    last = checked_add(last, checked_multiply(stored[axis] - 1, view.strides[axis]));
  }
  require(view.offset >= 0 && last < element_count(input.shape), "a view of {} leaves {}", view.shape, input.shape);
}

void check_selection(const TensorType& selection, const Shape& scores) {
  const auto& [dtype, shape] = selection;
  require(dtype == DType::kBool && broadcasts_to(shape, scores) && !shape.empty() && shape.back() == scores[3],
          "the selection {} does not suit scores of {}", selection, scores);
}

}  // namespace

bool Attention::suits_gpu() const {
  return softcap == 0 && sinks.empty() && std::max(views[kKeys].shape[3], views[kValues].shape[3]) <= kMostGpuDepth;
}

Shape Attention::scores() const { return join(pick(views[kQueries].shape, {0, 1, 2}), {views[kKeys].shape[2]}); }

Attention::View Attention::result() const {
  const Shape shape = join(pick(views[kQueries].shape, {0, 1, 2}), {views[kValues].shape[3]});
  const Ints order{0, heads_inside ? 2 : 1, heads_inside ? 1 : 2, 3};
  return {shape, pick(row_major_strides(pick(shape, order)), order)};
}

Attention::View Attention::mask(const Shape& shape) const { return {scores(), broadcast_strides(shape, scores())}; }

TensorType Attention::infer(const Types& inputs) const {
  for (const int input : {kQueries, kKeys, kValues}) {
    const DType dtype = inputs.at(input).dtype;
    require(dtype == DType::kFloat32 || (input != kQueries && is_half(dtype)),
            "attention takes float32, or 16-bit keys and values, found {}", inputs[input]);
    check_view(views[input], inputs[input]);
  }
  const auto& [queries, keys, values] = views;
  require(pick(queries.shape, {0, 1, 3}) == pick(keys.shape, {0, 1, 3}) &&
              pick(keys.shape, {0, 1, 2}) == pick(values.shape, {0, 1, 2}),
          "the queries {}, keys {} and values {} do not match", queries.shape, keys.shape, values.shape);
  require(sinks.empty() || std::ssize(sinks) == queries.shape[1], "expected {} sinks, found {}", queries.shape[1],
          sinks.size());
  require(std::ranges::all_of(sinks, [](double sink) { return std::isfinite(sink); }), "sinks must be finite");
  if (inputs.size() > kMask) {
    require(inputs[kMask].dtype == DType::kFloat32 && broadcasts_to(inputs[kMask].shape, scores()),
            "the mask {} does not suit scores of {}", inputs[kMask], scores());
  }
  if (inputs.size() > kSeen) check_selection(inputs[kSeen], scores());
  if (inputs.size() > kUsed) check_selection(inputs[kUsed], {keys.shape[0], keys.shape[1], 1, keys.shape[2]});
  return {DType::kFloat32, heads_inside ? pick(result().shape, {0, 2, 1, 3}) : result().shape};
}

}  // namespace flatrun::ops
