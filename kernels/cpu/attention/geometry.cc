#include "kernels/cpu/attention/geometry.h"

#include <numeric>

namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Attention;

AttentionGeometry::Layout layout_of(const Attention::View& view) {
  return {view.offset, view.strides[0], view.strides[1], view.strides[2], view.group};
}

}  // namespace

AttentionGeometry AttentionGeometry::of(const Attention& attention, const ops::Types& inputs) {
  const auto& [queries, keys, values] = attention.views;
  AttentionGeometry geometry{.samples = queries.shape[0],
                             .heads = queries.shape[1],
                             .group = queries.shape[1],
                             .queries = queries.shape[2],
                             .keys = keys.shape[2],
                             .depth = keys.shape[3],
                             .value_depth = values.shape[3],
                             .inputs = {layout_of(queries), layout_of(keys), layout_of(values)},
                             .result = layout_of(attention.result())};
  for (std::size_t input = Attention::kMask; input < inputs.size(); ++input) {
    const Attention::View mask = attention.mask(inputs[input].shape);
    geometry.inputs.at(input) = layout_of(mask);
    if (input == Attention::kMask) geometry.mask_step = mask.strides[3];
  }
  for (const int input : {Attention::kKeys, Attention::kValues, Attention::kUsed}) {
    const Layout& layout = geometry.inputs[input];
    if (layout.head_stride != 0) geometry.group = std::gcd(geometry.group, layout.group);
  }
  return geometry;
}

}  // namespace flatrun::kernels::cpu::simd
