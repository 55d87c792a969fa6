#include "kernels/cpu/gemm/packed_weights.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/loops/pacing.h"

namespace flatrun::kernels::cpu::simd {
namespace {

struct Layout {
  WeightOrder order;
  DType dtype;
  bool in_pairs = false;
};

Int column_axis(const Shape& shape, WeightOrder order) {
  if (order == WeightOrder::kFilters) return 0;
  return std::ssize(shape) - (order == WeightOrder::kTransposed ? 2 : 1);
}

Int depth_of(const Shape& shape, WeightOrder order) { return element_count(shape) / shape[column_axis(shape, order)]; }

void pack_floats(const float* values, const Shape& shape, WeightOrder order, const Panel& panel, float* to) {
  const Int depth = depth_of(shape, order);
  if (order == WeightOrder::kFilters) return pack_filter_panel(panel, shape[1], depth / shape[1], values, to);
  pack_panel(panel, depth, values, shape.back(), order == WeightOrder::kTransposed, to);
}

// Only a panel's worth is widened, since a whole table would take more memory than all that is kept.
void pack_halves(const Tensor& weights, WeightOrder order, const Panel& panel, float* to) {
  const auto widen = HalfRows::best(weights.dtype()).widen;
  const auto* values = static_cast<const Half*>(weights.data());
  const Shape& shape = weights.shape();
  const Int depth = depth_of(shape, order);
  if (order == WeightOrder::kMatrix) {
    Pace pace;
    for (Int row = 0; row < depth; ++row, to += panel.width, pace.note(panel.width)) {
      widen(values + row * shape.back() + panel.first, panel.columns, to);
      std::fill(to + panel.columns, to + panel.width, 0.F);
    }
    return;
  }
  std::vector<float> columns(panel.columns * depth);
  widen(values + panel.first * depth, std::ssize(columns), columns.data());
  pack_floats(columns.data(), shape, order, {0, panel.columns, panel.width}, to);
}

// Brings each element of an odd row beside the one above it.
void interleave_rows(float* rows, Int count, Int width) {
  std::array<float, 2 * PanelData::kWidestPanel> two;
  for (Int row = 0; row < count; row += 2, rows += 2 * width) {
    std::copy_n(rows, 2 * width, two.begin());
    for (Int i = 0; i < 2 * width; ++i) rows[i] = two[i % 2 * width + i / 2];
  }
}

void pack_panels(const Tensor& weights, const Layout& layout, std::span<const Panel> panels, Int depth, void* to) {
  std::vector<float> wide;
  for (const Panel& panel : panels) {
    if (layout.dtype == DType::kFloat32) {
      pack_float_panel(weights, layout.order, panel, static_cast<float*>(to) + panel.first * depth);
      continue;
    }
    wide.resize(depth * panel.width);
    pack_float_panel(weights, layout.order, panel, wide.data());
    if (layout.in_pairs) interleave_rows(wide.data(), depth, panel.width);
    HalfRows::best(layout.dtype).round(wide.data(), std::ssize(wide), static_cast<Half*>(to) + panel.first * depth);
  }
}

WeightCache::Block pack(const Request& request, const ops::Constant& weights, const Layout& layout) {
  const Shape& shape = weights.type.shape;
  const Int depth = depth_of(shape, layout.order);
  const Panels panels = cut_into_panels(shape[column_axis(shape, layout.order)], Tiles::best());
  const std::size_t size = byte_size({layout.dtype, {padded_columns(panels), depth}});
  const ops::Digest key = ops::digest_of(std::string_view("panels"), layout, panels.size(), panels[0].width, size);
  return request.weights->packed(weights, key, size, [&](const Tensor& value, void* to) {
    ThreadPool::shared(request.threads)->for_ranges(std::ssize(panels), depth * 16, [&](Int begin, Int end) {
      pack_panels(value, layout, std::span(panels).subspan(begin, end - begin), depth, to);
    });
  });
}

}  // namespace

void pack_float_panel(const Tensor& weights, WeightOrder order, const Panel& panel, float* to) {
  if (is_half(weights.dtype())) return pack_halves(weights, order, panel, to);
  pack_floats(weights.values<float>().data(), weights.shape(), order, panel, to);
}

PackedWeights PackedWeights::exact(const Request& request, WeightOrder order) {
  const auto [form, values] = survey_weights(request, column_axis(request.shape(1), order));
  const WeightCache::Block block = pack(request, *values, {order, form->dtype});
  return {form->view(block.get()), block, form};
}

PackedWeights PackedWeights::in_pairs(const Request& request, WeightOrder order) {
  const WeightCache::Block block = pack(request, *request.constant(1), {order, DType::kBFloat16, true});
  return {{block.get(), best_pair_multiply()}, block};
}

bool multiplies_pairs(const Request& request, Int length) {
  return request.precision == Precision::kBFloat16 && length % 2 == 0 && best_pair_multiply() != nullptr;
}

const float* round_to_pairs(const float* x, Int count, std::byte* to, ThreadPool& threads) {
  const auto round = HalfRows::best(DType::kBFloat16).round;
  threads.for_ranges(count, 1,
                     [&](Int begin, Int end) { round(x + begin, end - begin, reinterpret_cast<Half*>(to) + begin); });
  return reinterpret_cast<const float*>(to);
}

}  // namespace flatrun::kernels::cpu::simd
