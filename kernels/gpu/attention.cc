#include "ops/primitives/attention.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "graph/tensor/dtype.h"
#include "kernels/gpu/call.h"
#include "kernels/gpu/families.h"

namespace flatrun::kernels::gpu {
namespace {

using ops::Attention;
using Sizes = jobs::AttentionSizes;

Sizes::Rows rows_of(const Attention::View& view) {
  return {{{view.shape[0], view.shape[1] / view.group, view.group}, {view.strides[0], view.strides[1], 0}, view.offset},
          static_cast<Index>(view.shape[2] == 1 ? 0 : view.strides[2])};
}

template <class Job>
Call tiled(Sizes sizes, Int heads) {
  sizes.query_tiles = ceil_divide(sizes.queries, Job::kQueryTile);
  return Call(Job{sizes}, heads * sizes.query_tiles.value(), kBlock, sizeof(typename Job::Shared));
}

std::optional<Kernel> attention(const Attention& primitive, const Request& request) {
  if (!primitive.suits_gpu() || std::ranges::any_of(request.inputs, is_half, &TensorType::dtype)) return std::nullopt;
  const auto& [queries, keys, values] = primitive.views;
  const auto scale = static_cast<float>(primitive.scale);
  Sizes sizes{.rows = {rows_of(primitive.result()), rows_of(queries), rows_of(keys), rows_of(values)},
              .queries = static_cast<Index>(queries.shape[2]),
              .keys = static_cast<Index>(keys.shape[2]),
              .depth = static_cast<Index>(keys.shape[3]),
              .value_depth = static_cast<Index>(values.shape[3]),
              .query_scale = std::abs(scale) < 1 ? scale : 1,
              .score_scale = std::abs(scale) < 1 ? 1 : scale,
              .hidden_score = static_cast<float>(primitive.hidden_score),
              .headroom = 1 / static_cast<float>(std::bit_ceil(static_cast<std::uint64_t>(keys.shape[2]))),
              .masked = request.inputs.size() > Attention::kMask,
              .selects = request.inputs.size() > Attention::kSeen,
              .skips = request.inputs.size() > Attention::kUsed,
              .zero_without_keys = primitive.zeros != Attention::Zeros::kNone,
              .zero_for_nan = primitive.zeros == Attention::Zeros::kAll};
  if (sizes.masked) {
    const Attention::View mask = primitive.mask(request.shape(Attention::kMask));
    sizes.rows[Sizes::kMask] = rows_of(mask);
    sizes.mask_step = static_cast<Index>(mask.strides[3]);
  }
  if (sizes.selects) sizes.rows[Sizes::kSeen] = rows_of(primitive.mask(request.shape(Attention::kSeen)));
  if (sizes.skips) sizes.rows[Sizes::kUsed] = rows_of(primitive.mask(request.shape(Attention::kUsed)));
  // Tall tiles read the keys less often, but there must be enough of them to fill the device.
  constexpr Int kEnoughQueries = 1 << 14;
  const Int heads = queries.shape[0] * queries.shape[1];
  const bool tall = sizes.queries >= 32 && heads * sizes.queries >= kEnoughQueries;
  const bool deep = std::max(sizes.depth, sizes.value_depth) > jobs::Attention<1, 1>::kMostDepth;
  static_assert(jobs::Attention<1, 2>::kMostDepth == Attention::kMostGpuDepth);
  const auto make = deep ? (tall ? tiled<jobs::Attention<2, 2>> : tiled<jobs::Attention<1, 2>>)
                         : (tall ? tiled<jobs::Attention<4, 1>> : tiled<jobs::Attention<1, 1>>);
  return Kernel{kernel_name("attention"), make(sizes, heads)};
}

}  // namespace

void add_attention(KernelTable& table) { table.add(attention); }

}  // namespace flatrun::kernels::gpu
