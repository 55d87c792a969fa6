#include "kernels/cpu/gemm/packed_weights.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/loops/pacing.h"

namespace flatrun::kernels::cpu::simd {
namespace {

// Brings each element of an odd row beside the one above it.
void interleave_rows(Half* rows, Int count, Int width) {
  std::array<Half, 2 * PanelData::kWidestPanel> two;
  for (Int row = 0; row < count; row += 2, rows += 2 * width) {
    std::copy_n(rows, 2 * width, two.begin());
    for (Int i = 0; i < width; ++i) {
      rows[2 * i] = two[i];
      rows[2 * i + 1] = two[width + i];
    }
  }
}

// Packs input 1, unless the cache has it. The weights are checked while they are packed, so that they are read once.
class Packer {
 public:
  Packer(const Request& request, WeightOrder order)
      : request_(request), order_(order), axis_(column_axis(request.shape(1), order)) {}

  PackedWeights exact() {
    WeightCache::Block block;
    const auto form = find_form(request_, axis_, [&](DType half) { return (block = try_halves(half)) != nullptr; });
    if (!block) block = exact_panels(form->dtype);
    return {form->view(block.get()), block, form};
  }

  PackedWeights in_pairs() {
    const WeightCache::Block block = cached("pairs", DType::kBFloat16, [&](const Panels& panels, void* to) {
      matrix_for(DType::kFloat32).pack(panels, DType::kBFloat16, to, *threads());
      threads()->for_ranges(std::ssize(panels), depth() * panels[0].width, [&](Int begin, Int end) {
        for (const Panel& panel : std::span(panels).subspan(begin, end - begin)) {
          interleave_rows(static_cast<Half*>(to) + panel.first * depth(), depth(), panel.width);
        }
      });
    });
    return {{block.get(), best_pair_multiply()}, block};
  }

 private:
  struct Inexact : std::exception {};

  Int columns() const { return request_.shape(1)[axis_]; }
  Int depth() const { return element_count(request_.shape(1)) / columns(); }
  std::shared_ptr<ThreadPool> threads() const { return ThreadPool::shared(request_.threads); }

  // It is kept, since making it may fold the weights.
  const WeightMatrix& matrix_for(DType dtype) {
    std::vector parts = parts_to_keep((*request_.constants)[1], axis_, dtype);
    if (!matrix_ || parts != parts_) matrix_.emplace(parts_ = std::move(parts), order_);
    return *matrix_;
  }

  template <class Fill>
  WeightCache::Block cached(std::string_view layout, DType dtype, const Fill& fill) const {
    const Tiles tiles = Tiles::best();
    const std::size_t size = byte_size({dtype, {ceil_divide(columns(), tiles.lanes) * tiles.lanes, depth()}});
    const ops::Constant unread{{}, request_.constant(1)->digest, [] { return Tensor(); }};
    return request_.weights->packed(unread, ops::digest_of(layout, order_, dtype, tiles.lanes, tiles.most_vectors),
                                    size,
                                    [&](const Tensor&, void* to) { fill(cut_into_panels(columns(), tiles), to); });
  }

  WeightCache::Block exact_panels(DType dtype) {
    return cached("panels", dtype, [&](const Panels& panels, void* to) {
      if (!matrix_for(dtype).pack(panels, dtype, to, *threads())) throw Inexact();
    });
  }

  // Null unless the weights fit.
  WeightCache::Block try_halves(DType half) try {
    return matrix_for(half).starts_exact(half) ? exact_panels(half) : nullptr;
  } catch (const Inexact&) {
    return nullptr;
  }

  const Request& request_;
  WeightOrder order_;
  Int axis_;
  std::vector<ops::ConstantPtr> parts_;
  std::optional<WeightMatrix> matrix_;  // of those parts
};

}  // namespace

void pack_float_panel(const Tensor& filters, const Panel& panel, float* to) {
  const Int channels = filters.shape()[1];
  const Int depth = static_cast<Int>(filters.size()) / filters.shape()[0];
  if (!is_half(filters.dtype())) {
    return pack_filter_panel(panel, channels, depth / channels, filters.values<float>().data(), to);
  }
  std::vector<float> columns(panel.columns * depth);
  HalfRows::best(filters.dtype())
      .widen(static_cast<const Half*>(filters.data()) + panel.first * depth, std::ssize(columns), columns.data());
  pack_filter_panel({0, panel.columns, panel.width}, channels, depth / channels, columns.data(), to);
}

PackedWeights PackedWeights::exact(const Request& request, WeightOrder order) { return Packer(request, order).exact(); }

PackedWeights PackedWeights::in_pairs(const Request& request, WeightOrder order) {
  return Packer(request, order).in_pairs();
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
