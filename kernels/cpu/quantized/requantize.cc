#include "kernels/cpu/quantized/requantize.h"

#include <array>
#include <cmath>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/requantize.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE {

using namespace simd::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

constexpr hn::RebindToSigned<Tag> kInts;
constexpr hn::Rebind<Byte, Tag> kBytes;  // as many as there are floats
constexpr hn::Repartition<std::int16_t, Tag> kShorts;
constexpr hn::Repartition<Byte, Tag> kPacked;
using Integers = hn::Vec<decltype(kInts)>;
using Packed = hn::Vec<decltype(kPacked)>;

template <class D>
HWY_INLINE auto load(Whole /*access*/, D tag, const hn::TFromD<D>* from) {
  return hn::LoadU(tag, from);
}
template <class D>
HWY_INLINE auto load(Part access, D tag, const hn::TFromD<D>* from) {
  return hn::LoadN(tag, from, access.count);
}
template <class D>
HWY_INLINE void store(Whole /*access*/, D tag, hn::Vec<D> x, hn::TFromD<D>* to) {
  hn::StoreU(x, tag, to);
}
template <class D>
HWY_INLINE void store(Part access, D tag, hn::Vec<D> x, hn::TFromD<D>* to) {
  hn::StoreN(x, tag, to, access.count);
}

// For x in the range of int32, with ties to even.
HWY_INLINE Integers nearest(Vector x) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128
  return hn::NearestIntInRange(kInts, x);
#else
  return hn::NearestInt(x);
#endif
}

// Adds `zero` to integers(0) ... integers(3), and saturates them to one vector of bytes.
template <class Source>
HWY_INLINE Packed pack(const Source& integers, int zero) {
  const auto zeros = hn::Set(kShorts, static_cast<std::int16_t>(zero));
  const auto first = hn::SaturatedAdd(hn::ReorderDemote2To(kShorts, integers(0), integers(1)), zeros);
  const auto second = hn::SaturatedAdd(hn::ReorderDemote2To(kShorts, integers(2), integers(3)), zeros);
  // Each block of 128 bits now has a word from each of the four.
  static constexpr auto kOrder = [] {
    constexpr Int kBlocks = (kWidth + 3) / 4;
    std::array<std::int32_t, kWidth> order{};
    for (Int i = 0; i < kWidth; ++i) order[i] = static_cast<std::int32_t>(i % kBlocks * 4 + i / kBlocks);
    return order;
  }();
  const Integers words = hn::BitCast(kInts, hn::ReorderDemote2To(kPacked, first, second));
  return hn::BitCast(kPacked, hn::TableLookupLanes(words, hn::SetTableIndices(kInts, kOrder.data())));
}

void store_sums(const Sums& sums, Rows<std::int32_t> y) {
  for (Int row = 0; row < sums.rows; ++row) {
    for_vectors(sums.columns, [from = sums.values[row], to = y[row]](Int at, auto io)
                                  HWY_ATTR { store(io, kInts, hn::LoadU(kInts, from + at), to + at); });
  }
}

void store_scaled(const Sums& sums, const Scaling& scaling, Rows<float> y) {
  const Vector low = splat(scaling.low);
  const Vector high = splat(scaling.high);
  const Rows<const float> residual = scaling.residual;
  const auto [values, rows, columns] = sums;
  for_vectors(columns, [&](Int at, auto io) HWY_ATTR {
    const Vector scales = io.load(scaling.scales + at);
    const Vector bias = io.load(scaling.bias + at);
    for (Int row = 0; row < rows; ++row) {
      Vector real = hn::MulAdd(hn::ConvertTo(kTag, hn::LoadU(kInts, values[row] + at)), scales, bias);
      if (residual.start != nullptr) real += io.load(residual[row] + at);
      io.store(clip(real, low, high), y[row] + at);
    }
  });
}

// As many rows at a time as fill a vector with bytes. The scales and the bias count in steps of the grid.
template <Int kVectors>
HWY_INLINE void requantize(Sums sums, const Vectors<4>& scales, const Vectors<4>& bias, Packed low, Packed high,
                           Grid grid, Rows<Byte> y) {
  constexpr Int kRows = 4 / kVectors;
  constexpr Int kRowBytes = kVectors * kWidth;
  // Where the rows run out, the last one is done again.
  const auto convert = [&](Int top, Int rows) HWY_ATTR {
    const auto integers = [&](Int i) HWY_ATTR {
      const Int v = i % kVectors;
      const Integers sum = hn::LoadU(kInts, sums.values[top + std::min(i / kVectors, rows - 1)] + v * kWidth);
      return nearest(hn::MulAdd(hn::ConvertTo(kTag, sum), scales[v], bias[v]));
    };
    const Packed clipped = hn::Min(hn::Max(pack(integers, grid.zero ^ grid.flip), low), high);
    return hn::Xor(clipped, hn::Set(kPacked, grid.flip));
  };
  Int top = 0;
  for (; sums.columns == kRowBytes && top + kRows <= sums.rows; top += kRows) {
    alignas(64) std::array<Byte, 4 * kWidth> bytes;
    hn::Store(convert(top, kRows), kPacked, bytes.data());
    FLATRUN_FULLY_UNROLL
    for (Int r = 0; r < kRows; ++r) std::memcpy(y[top + r], &bytes[r * kRowBytes], kRowBytes);
  }
  for (; top < sums.rows; top += kRows) {
    const Int rows = std::min(kRows, sums.rows - top);
    Packed bytes = convert(top, rows);
    for (Int r = 0; r < rows; ++r) {
      hn::StoreN(bytes, kPacked, y[top + r], sums.columns);
      if constexpr (kRows > 1) bytes = hn::SlideDownLanes(kPacked, bytes, kRowBytes);
    }
  }
}

HWY_FLATTEN bool try_requantizing(const Sums& sums, const Scaling& scaling, Grid grid, Rows<Byte> y) {
  const float inverse = 1 / grid.scale;
  if (scaling.residual.start != nullptr || !std::isnormal(inverse) || inverse < 0) return false;
  Vectors<4> scales{};
  Vectors<4> bias{};
  bool fits = true;
  for_vectors(sums.columns, [&](Int at, auto io) HWY_ATTR {
    const Int v = at / kWidth;
    scales[v] = io.load(scaling.scales + at) * splat(inverse);
    bias[v] = io.load(scaling.bias + at) * splat(inverse);
    fits &= hn::AllTrue(kTag, hn::MulAdd(hn::Abs(scales[v]), splat(0x1p31F), hn::Abs(bias[v])) < splat(0x1p31F));
  });
  if (!fits) return false;

  const auto level = [&](float bound) HWY_ATTR {
    return hn::Set(kPacked, kernels::quantized(bound, grid.scale, grid.zero, grid.flip) ^ grid.flip);
  };
  const Packed low = level(scaling.low);
  const Packed high = level(scaling.high);
  switch (ceil_divide(sums.columns, kWidth)) {
    case 1:
      requantize<1>(sums, scales, bias, low, high, grid, y);
      break;
    case 2:
      requantize<2>(sums, scales, bias, low, high, grid, y);
      break;
    case 3:
      requantize<3>(sums, scales, bias, low, high, grid, y);
      break;
    default:
      requantize<4>(sums, scales, bias, low, high, grid, y);
  }
  return true;
}

void copy_rows(Rows<const float> x, Int rows, Int columns, Rows<float> y) {
  for_vectors(columns, [=](Int at, auto io) HWY_ATTR {
    for (Int row = 0; row < rows; ++row) io.store(io.load(x[row] + at), y[row] + at);
  });
}

// For one vector of a row. The zero points are unsigned.
HWY_INLINE Vector scales_at(Grid grid, Int /*at*/, auto /*io*/) { return splat(grid.scale); }
HWY_INLINE Vector scales_at(Grids grids, Int at, auto io) { return io.load(grids.scales + at, 1); }
HWY_INLINE Integers zeros_at(Grid grid, Int /*at*/, auto /*io*/) { return hn::Set(kInts, grid.zero ^ grid.flip); }
HWY_INLINE Integers zeros_at(Grids grids, Int at, auto io) {
  return hn::Xor(hn::PromoteTo(kInts, load(io, kBytes, grids.zeros + at)), hn::Set(kInts, grids.flip));
}

template <class G>
HWY_FLATTEN void quantize_row(const float* x, Int count, G grid, Byte* y) {
  // Unsigned, and not yet saturated.
  const auto levels = [=](Int at, auto io) HWY_ATTR {
    const Vector steps = io.load(x + at) / scales_at(grid, at, io);
    const Integers level = nearest(clip(steps, splat(-256), splat(256))) + zeros_at(grid, at, io);
    return hn::IfThenElse(hn::RebindMask(kInts, hn::IsNaN(steps)), hn::Set(kInts, grid.flip), level);
  };
  Int done = 0;
  for (; done + 4 * kWidth <= count; done += 4 * kWidth) {
    const Packed bytes = pack([&](Int i) HWY_ATTR { return levels(done + i * kWidth, Whole{}); }, 0);
    hn::StoreU(hn::Xor(bytes, hn::Set(kPacked, grid.flip)), kPacked, y + done);
  }
  for_vectors(count - done, [&](Int at, auto io) HWY_ATTR {
    store(io, kBytes, hn::Xor(hn::DemoteTo(kBytes, levels(done + at, io)), hn::Set(kBytes, grid.flip)), y + done + at);
  });
}

void quantize_rows(Rows<const float> x, Int rows, Int columns, Grid grid, Rows<Byte> y) {
  for (Int row = 0; row < rows; ++row) quantize_row(x[row], columns, grid, y[row]);
}

template <class G>
HWY_FLATTEN void dequantize_row(const Byte* x, Int count, G grid, float* y) {
  for_vectors(count, [=](Int at, auto io) HWY_ATTR {
    const Integers level = hn::Xor(hn::PromoteTo(kInts, load(io, kBytes, x + at)), hn::Set(kInts, grid.flip));
    io.store(hn::ConvertTo(kTag, level - zeros_at(grid, at, io)) * scales_at(grid, at, io), y + at);
  });
}

Conversions describe_conversions() {
  return {store_sums,    store_scaled,         try_requantizing,    copy_rows,
          quantize_rows, dequantize_row<Grid>, quantize_row<Grids>, dequantize_row<Grids>};
}

}  // namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::quantized {

HWY_EXPORT(describe_conversions);

Conversions Conversions::best() { return HWY_DYNAMIC_DISPATCH(describe_conversions)(); }

}  // namespace flatrun::kernels::cpu::quantized
#endif
