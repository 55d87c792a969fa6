#include "kernels/cpu/resizable/row_walk.h"

namespace flatrun::kernels::cpu::resizable {

RowWalk::RowWalk(Sizes& sizes, const Samples<Layout>& layouts) {
  const auto fit = [&](const auto& size) { return sizes.of({size(layouts[0]), size(layouts[1]), size(layouts[2])}); };
  const std::size_t array_count = layouts[0].arrays.size();
  for (std::size_t array = 0; array < array_count; ++array) {
    offsets_.push_back(fit([&](const Layout& layout) { return layout.arrays[array].offset; }));
  }
  for (std::size_t index = 0; index < layouts[0].shape.size(); ++index) {
    Axis axis{fit([&](const Layout& layout) { return layout.shape[index]; })};
    if (axis.extent == Polynomial{1}) continue;
    for (std::size_t array = 0; array < array_count; ++array) {
      axis.strides.push_back(fit([&](const Layout& layout) { return layout.arrays[array].strides[index]; }));
    }
    axes_.push_back(std::move(axis));
  }
  if (axes_.empty()) axes_.push_back({Polynomial{1}, std::vector<Polynomial>(array_count)});
}

RowWalk RowWalk::elementwise(Sizes& sizes) {
  Samples<Layout> layouts;
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const Sample& sample = sizes.request().samples[i];
    const Shape& shape = layouts[i].shape = sample.outputs[0].shape;
    for (const TensorType& input : sample.inputs) layouts[i].arrays.push_back({broadcast_strides(input.shape, shape)});
    layouts[i].arrays.push_back({row_major_strides(shape)});
  }
  return {sizes, layouts};
}

void RowWalk::walk(Int length, const void* work, void (*call)(const void*, const Row&)) const {
  const std::size_t array_count = offsets_.size();
  const Int outer_axes = std::ssize(axes_) - 1;
  Row row{.count = axes_.back().extent.at(length)};
  for (std::size_t array = 0; array < array_count; ++array) row.steps[array] = axes_.back().strides[array].at(length);
  Int rows = row.count == 0 ? 0 : 1;
  for (Int axis = 0; axis < outer_axes; ++axis) rows *= axes_[axis].extent.at(length);

  for (Int position = 0; position < rows; ++position) {
    note_work(row.count + 64);
    for (std::size_t array = 0; array < array_count; ++array) row.at[array] = offsets_[array].at(length);
    for (Int axis = outer_axes - 1, rest = position; axis >= 0; --axis) {
      const Int extent = axes_[axis].extent.at(length);
      const Int index = rest % extent;
      rest /= extent;
      for (std::size_t array = 0; array < array_count; ++array)
        row.at[array] += index * axes_[axis].strides[array].at(length);
    }
    call(work, row);
  }
}

}  // namespace flatrun::kernels::cpu::resizable
