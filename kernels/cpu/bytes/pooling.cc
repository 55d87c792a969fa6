#include <algorithm>

#include "kernels/cpu/conv/geometry.h"
#include "kernels/cpu/quantized/kernels.h"
#include "ops/primitives/byte_layers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/bytes/pooling.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/bytes/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::bytes::HWY_NAMESPACE {

using ops::PoolOp;
using simd::Geometry;

// The part of a window that is in the image.
struct Cells {
  const Byte* corner;
  Int rows;
  Int columns;
  Int line_length;
  Int channels;
};

template <class T, Int kMostLanes>
HWY_INLINE void store_maxima(const Cells& cells, Byte* y) {
  constexpr hn::CappedTag<T, kMostLanes> kBytes;
  for_overlapping<hn::MaxLanes(kBytes)>(cells.channels, [&](Int at, auto io) HWY_ATTR {
    auto largest = hn::Set(kBytes, std::numeric_limits<T>::lowest());
    for (Int row = 0; row < cells.rows; ++row) {
      const Byte* x = cells.corner + row * cells.line_length + at;
      for (Int i = 0; i < cells.columns; ++i) largest = hn::Max(largest, io.load(kBytes, x + i * cells.channels));
    }
    io.store(kBytes, largest, y + at);
  });
}

template <class T>
HWY_INLINE void store_means(const Cells& cells, ops::ByteGrid grid, Int divisor, float* y) {
  constexpr Int kRun = 128;  // so many bytes can be added in 16 bits
  for_overlapping<kLevels>(cells.channels, [&](Int at, auto io) HWY_ATTR {
    auto lower = hn::Set(kInts, static_cast<std::int32_t>(-grid.zero * cells.rows * cells.columns));
    auto upper = lower;
    for (Int row = 0; row < cells.rows; ++row) {
      const Byte* x = cells.corner + row * cells.line_length + at;
      for (Int first = 0; first < cells.columns; first += kRun) {
        Levels sums = hn::Zero(kLevelTag);
        const Int end = std::min(first + kRun, cells.columns);
        for (Int i = first; i < end; ++i) sums += load_levels<T>(x + i * cells.channels, io);
        lower += hn::PromoteLowerTo(kInts, sums);
        upper += hn::PromoteUpperTo(kInts, sums);
      }
    }
    const auto store = [&](auto sums, Int first) HWY_ATTR {
      if (first >= cells.channels) return;
      const Vector means = hn::ConvertTo(kTag, sums) * splat(grid.scale) / splat(static_cast<float>(divisor));
      FirstLanes{cells.channels - first}.store(kTag, means, y + first);
    };
    store(lower, at);
    store(upper, at + kWidth);
  });
}

// The pixels [begin, end) of the result, which count through the batch.
template <class T>
HWY_FLATTEN void pool_pixels(const ops::QuantizedPool& primitive, const Geometry& image, const Context& context,
                             Int begin, Int end) {
  const auto [batch, down, across, channels] = image;
  const ops::Pool& pool = primitive.pool;
  const Int line_length = across.extent * channels;
  for (Int pixel = begin; pixel < end;) {
    const Int row = pixel / across.positions;
    const Int top = down.origin(row % down.positions);
    const Int rows = std::min(top + down.size, down.extent) - std::max<Int>(top, 0);
    const Byte* line =
        context.input<Byte>(0) + (row / down.positions * down.extent + std::max<Int>(top, 0)) * line_length;
    for (Int column = pixel % across.positions; column < across.positions && pixel < end; ++column, ++pixel) {
      const Int left = across.origin(column);
      const Int columns = std::min(left + across.size, across.extent) - std::max<Int>(left, 0);
      const Cells cells{line + std::max<Int>(left, 0) * channels, rows, columns, line_length, channels};
      if (pool.op == PoolOp::kMax) {
        Byte* y = context.output<Byte>() + pixel * channels;
        channels < 2 * kLevels ? store_maxima<T, 16>(cells, y) : store_maxima<T, 2 * kLevels>(cells, y);
        continue;
      }
      Int divisor = pool.op == PoolOp::kMean ? rows * columns : 1;
      if (pool.op == PoolOp::kPaddedMean) {
        divisor = std::min(pool.padded_end(0, down.extent) - top, down.size) *
                  std::min(pool.padded_end(1, across.extent) - left, across.size);
      }
      store_means<T>(cells, primitive.grid, divisor, context.output<float>() + pixel * channels);
    }
  }
}

auto find_pool(DType dtype) { return dtype == DType::kInt8 ? pool_pixels<std::int8_t> : pool_pixels<std::uint8_t>; }

}  // namespace flatrun::kernels::cpu::bytes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::bytes {
namespace {

HWY_EXPORT(find_pool);

std::optional<Kernel> pool(const ops::QuantizedPool& primitive, const Request& request) {
  const std::optional<simd::Geometry> geometry = simd::Geometry::of(primitive.pool.window, request.shape(0));
  if (!geometry) return std::nullopt;
  const simd::Geometry image = *geometry;
  const Int cells = std::min(image.down.size, image.down.extent) * std::min(image.across.size, image.across.extent);
  const Int cost = (cells + 8) * ceil_divide(image.channels, 16);
  if (cost > 32 * kWorkPerCheck) return std::nullopt;  // nothing here interrupts a window
  return Kernel{quantized::kernel_name("quantized_pool"),
                [=, do_pixels = HWY_DYNAMIC_DISPATCH(find_pool)(request.dtype())](const Context& context) {
                  context.threads.for_ranges(
                      image.batch * image.down.positions * image.across.positions, cost,
                      [&](Int begin, Int end) { do_pixels(primitive, image, context, begin, end); });
                }};
}

}  // namespace

void add_pooling(KernelTable& table) { table.add(pool); }

}  // namespace flatrun::kernels::cpu::bytes
#endif
