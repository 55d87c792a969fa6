#include <array>

#include "kernels/cpu/plain/indexing.h"
#include "kernels/cpu/plain/reduction.h"
#include "kernels/cpu/resizable/families.h"

namespace flatrun::kernels::cpu::resizable {
namespace {

Run with_split(plain::AxisWork work, const Sizes::Split& x) {
  return [work = std::move(work), x](const Context& context) { work(context, x.at(context.growth.length)); };
}

Run with_indices(plain::IndexedWork work, Sizes& sizes, Int axis) {
  const Polynomial count = sizes.of([](const Sample& sample) { return element_count(sample.inputs[1].shape); });
  return [work = std::move(work), x = sizes.split(axis, axis), count](const Context& context) {
    work(context, x.at(context.growth.length), count.at(context.growth.length));
  };
}

Run linear_index(Sizes& sizes, const ops::LinearIndex& primitive) {
  std::vector<Polynomial> extents;
  for (std::size_t axis = 0; axis < primitive.extents.size(); ++axis) {
    extents.push_back(
        sizes.of([&](const Sample& sample) { return sample.primitive.as<ops::LinearIndex>()->extents[axis]; }));
  }
  sizes.require(std::ssize(extents) <= kMaxRank);
  const Polynomial count = sizes.of([](const Sample& sample) { return element_count(sample.outputs[0].shape); });
  return [extents, count, negatives = primitive.negatives](const Context& context) {
    std::array<Int, kMaxRank> now{};
    for (std::size_t axis = 0; axis < extents.size(); ++axis) now[axis] = extents[axis].at(context.growth.length);
    plain::linearize(context, {now.data(), extents.size()}, count.at(context.growth.length), negatives);
  };
}

}  // namespace

Run along_an_axis(Sizes& sizes) {
  const auto& [primitive, inputs, outputs] = sizes.sample();
  if (const auto* reduce = primitive.as<ops::Reduce>()) {
    return with_split(plain::reduce_work(*reduce, inputs[0].dtype), sizes.split(reduce->first, reduce->last));
  }
  if (const auto* scan = primitive.as<ops::Scan>()) {
    return with_split(plain::scan_work(*scan, inputs[0].dtype), sizes.split(scan->axis, scan->axis));
  }
  if (const auto* gather = primitive.as<ops::Gather>()) {
    return with_indices(plain::gather_work(*gather, inputs[0].dtype), sizes, gather->axis);
  }
  if (const auto* scatter = primitive.as<ops::Scatter>()) {
    return with_indices(plain::scatter_work(*scatter, inputs[0].dtype), sizes, 0);
  }
  const auto* linear = primitive.as<ops::LinearIndex>();
  return linear != nullptr ? linear_index(sizes, *linear) : nullptr;
}

}  // namespace flatrun::kernels::cpu::resizable
