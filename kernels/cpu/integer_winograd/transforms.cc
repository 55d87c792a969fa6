#include "kernels/cpu/integer_winograd/transforms.h"

#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/integer_winograd/transforms.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/quantized/vnni-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::integer_winograd::HWY_NAMESPACE {

using namespace quantized::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

using TermTag = hn::ScalableTag<std::int16_t>;
using Terms = hn::Vec<TermTag>;
constexpr TermTag kTermTag;
constexpr hn::Rebind<Byte, TermTag> kByteTag;
constexpr Int kLanes = hn::MaxLanes(kWordTag);
constexpr Int kWidth = 2 * kLanes;
constexpr Int kMostRows = 6;

template <class V, Int kCount>
using Registers = V[kCount];  // NOLINT(*-avoid-c-arrays): as simd's Vectors

template <class V>
HWY_INLINE V twice(V x) {
  return x + x;
}

HWY_INLINE void filter_line(const Terms* g, Terms* u) {
  const Terms even_at_1 = g[0] + g[2];
  const Terms even_at_2 = g[0] + hn::ShiftLeft<2>(g[2]);
  u[0] = g[0];
  u[1] = even_at_1 + g[1];
  u[2] = even_at_1 - g[1];
  u[3] = even_at_2 + twice(g[1]);
  u[4] = even_at_2 - twice(g[1]);
  u[5] = g[2];
}

HWY_INLINE void image_line(const Terms* d, Terms* v) {
  const Terms even_at_1 = d[4] - hn::ShiftLeft<2>(d[2]);
  const Terms odd_at_1 = d[3] - hn::ShiftLeft<2>(d[1]);
  const Terms even_at_2 = d[4] - d[2];
  const Terms odd_at_2 = d[3] - d[1];
  v[0] = even_at_2 + hn::ShiftLeft<2>(d[0] - d[2]);
  v[1] = even_at_1 + odd_at_1;
  v[2] = even_at_1 - odd_at_1;
  v[3] = even_at_2 + twice(odd_at_2);
  v[4] = even_at_2 - twice(odd_at_2);
  v[5] = d[5] - d[3] - hn::ShiftLeft<2>(odd_at_2);
}

// Gives result i times 3 * 2^kShifts[i].
constexpr std::array kShifts{3, 2, 1, 1};
HWY_INLINE void result_line(const Words* m, Words* y) {
  const Words even_at_1 = m[1] + m[2];
  const Words odd_at_1 = m[1] - m[2];
  const Words even_at_2 = m[3] + m[4];
  const Words odd_at_2 = m[3] - m[4];
  y[0] = even_at_2 + twice(m[0] + twice(m[0] - even_at_1));
  y[1] = odd_at_2 - twice(odd_at_1);
  y[2] = even_at_2 - even_at_1;
  y[3] = twice(odd_at_2 + m[5] + twice(m[5])) - odd_at_1;
}

// Applies a transform down the columns and then along the rows of a square.
template <class V, Int kFrom, Int kTo, void (*kTransform)(const V*, V*)>
HWY_INLINE void both_ways(const auto& load, const auto& store) {
  Registers<V, kTo * kFrom> halfway;
  Registers<V, kFrom> from;
  Registers<V, kTo> to;
  FLATRUN_FULLY_UNROLL
  for (Int column = 0; column < kFrom; ++column) {
    FLATRUN_FULLY_UNROLL
    for (Int row = 0; row < kFrom; ++row) from[row] = load(row * kFrom + column);
    kTransform(from, to);
    FLATRUN_FULLY_UNROLL
    for (Int row = 0; row < kTo; ++row) halfway[row * kFrom + column] = to[row];
  }
  FLATRUN_FULLY_UNROLL
  for (Int row = 0; row < kTo; ++row) {
    kTransform(halfway + row * kFrom, to);
    FLATRUN_FULLY_UNROLL
    for (Int column = 0; column < kTo; ++column) store(row, column, to[column]);
  }
}

HWY_FLATTEN void transform_image(const Byte* const* pixels, Int channels, Byte zero, Byte flip, std::int16_t* points,
                                 Int stride) {
  // A constant image transforms to 36 times itself at the point (1, 1), and to 0 elsewhere.
  const Terms of_zero = hn::Set(kTermTag, static_cast<std::int16_t>(36 * (zero ^ flip)));
  const auto flips = hn::Set(kByteTag, flip);
  for (Int next = 0; next < channels; next += kWidth) {
    const Int at = std::min(next, channels - kWidth);  // the last vector overlaps the one before
    std::int16_t* point = points + at;
    both_ways<Terms, kSpan, kSpan, image_line>(
        [&](Int i) HWY_ATTR { return hn::PromoteTo(kTermTag, hn::Xor(hn::LoadU(kByteTag, pixels[i] + at), flips)); },
        [&](Int row, Int column, Terms v) HWY_ATTR {
          hn::StoreU(row == 1 && column == 1 ? v - of_zero : v, kTermTag, point);
          point += stride;
        });
  }
}

HWY_FLATTEN void transform_filters(const Byte* taps, const std::int16_t* zeros, Int pairs, std::int16_t* points,
                                   Int stride) {
  for (Int pair = 0; pair < pairs; ++pair, taps += kTaps * 2 * kWidth) {
    for (Int at = 0; at < 2 * kWidth; at += kWidth, points += kWidth) {
      const Terms zero = hn::LoadU(kTermTag, zeros + at);
      std::int16_t* point = points;
      both_ways<Terms, 3, kSpan, filter_line>(
          [&](Int tap)
              HWY_ATTR { return hn::PromoteTo(kTermTag, hn::LoadU(kByteTag, taps + tap * 2 * kWidth + at)) - zero; },
          [&](Int, Int, Terms u) HWY_ATTR {
            hn::StoreU(u, kTermTag, point);
            point += stride;
          });
    }
  }
}

template <bool kVnni, Int kRows>
HWY_INLINE void multiply_rows(const Transforms::Products& products, const std::int16_t* image,
                              const std::int16_t* filters, std::int32_t* results) {
  Registers<Words, 2 * kRows> sums;
  FLATRUN_FULLY_UNROLL
  for (Int i = 0; i < 2 * kRows; ++i) {
    sums[i] = products.accumulates ? hn::LoadU(kWordTag, results + i * kLanes) : hn::Zero(kWordTag);
  }
  const Int tile_stride = products.tile_stride;
  for (const std::int16_t* end = image + 2 * products.pairs; image != end; image += 2) {
    const Words left = hn::BitCast(kWordTag, hn::LoadU(kTermTag, filters));
    const Words right = hn::BitCast(kWordTag, hn::LoadU(kTermTag, filters + kWidth));
    FLATRUN_FULLY_UNROLL
    for (Int row = 0; row < kRows; ++row) {
      std::int32_t pair = 0;
      std::memcpy(&pair, image + row * tile_stride, sizeof(pair));
      const Words x = hn::Set(kWordTag, pair);
      sums[2 * row] = add_pair_products<kVnni>(sums[2 * row], x, left);
      settle(sums[2 * row]);
      sums[2 * row + 1] = add_pair_products<kVnni>(sums[2 * row + 1], x, right);
      settle(sums[2 * row + 1]);
    }
    filters += 2 * kWidth;
  }
  FLATRUN_FULLY_UNROLL
  for (Int i = 0; i < 2 * kRows; ++i) hn::StoreU(sums[i], kWordTag, results + i * kLanes);
}

template <bool kVnni, Int kRows = kMostRows>
HWY_INLINE void multiply_some(Int rows, const auto&... operands) {
  if (rows == kRows) return multiply_rows<kVnni, kRows>(operands...);
  if constexpr (kRows > 1) multiply_some<kVnni, kRows - 1>(rows, operands...);
}

template <bool kVnni>
void multiply(const Transforms::Products& products) {
  const Int groups = ceil_divide(products.tiles, kMostRows);
  const Int shortest = products.tiles / groups;
  const Int longer = products.tiles % groups;
  const Int upcoming_bytes = products.pairs * kTaps * 2 * kWidth / kPoints;
  for (Int point = 0; point < kPoints; ++point) {
    for (Int at = 0; at < upcoming_bytes; at += 64) {
      const std::uintptr_t line = reinterpret_cast<std::uintptr_t>(products.upcoming) + point * upcoming_bytes + at;
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    }
    for (Int group = 0, top = 0; group < groups; ++group) {
      const Int rows = shortest + (group < longer ? 1 : 0);
      multiply_some<kVnni>(rows, products, products.image + point * products.image_stride + top * products.tile_stride,
                           products.filters + point * products.filter_stride,
                           products.results + point * products.result_stride + top * kWidth);
      top += rows;
    }
  }
}

HWY_FLATTEN void transform_result(const std::int32_t* points, Int stride, std::int32_t* sums, Int row_stride,
                                  Int column_stride) {
  constexpr std::uint32_t kNinth = 0x38E38E39;
  static_assert(9 * kNinth == 1);
  for (Int at = 0; at < kWidth; at += kLanes) {
    both_ways<Words, kSpan, kSide, result_line>(
        [&](Int point) HWY_ATTR { return hn::LoadU(kWordTag, points + point * stride + at); },
        [&](Int row, Int column, Words y) HWY_ATTR {
          const Words sum = hn::ShiftRightSame(y * hn::Set(kWordTag, kNinth), kShifts[row] + kShifts[column]);
          hn::StoreU(sum, kWordTag, sums + row * row_stride + column * column_stride + at);
        });
  }
}

Transforms describe_transforms() {
  return choose_by_vnni([]<bool kVnni> {
    return Transforms{kWidth, kVnni, transform_image, transform_filters, multiply<kVnni>, transform_result};
  });
}

}  // namespace flatrun::kernels::cpu::integer_winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::integer_winograd {

HWY_EXPORT(describe_transforms);

Transforms Transforms::best() { return HWY_DYNAMIC_DISPATCH(describe_transforms)(); }

}  // namespace flatrun::kernels::cpu::integer_winograd
#endif
