#include "kernels/cpu/quantized/requantize.h"

#include "graph/base/check.h"
#include "kernels/cpu/quantized/kernels.h"
#include "ops/primitives/quantization.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/requantize.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE {

using namespace simd::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

constexpr hn::RebindToSigned<Tag> kInts;
constexpr hn::Rebind<Byte, Tag> kBytes;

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

// Calls use(row, sums) down one vector of columns.
template <class Use>
HWY_INLINE void for_centred_sums(Sums sums, Int at, const Use& use) {
  const auto of_x_zero = hn::Set(kInts, sums.x_zero) * hn::LoadU(kInts, sums.weight_sums + at);
  for (Int row = 0; row < sums.rows; ++row) {
    auto total = hn::LoadU(kInts, sums.products[row] + at) - of_x_zero;
    if (sums.weight_zeros != nullptr) {
      total -= hn::LoadU(kInts, sums.weight_zeros + at) * hn::Set(kInts, sums.centred_x_sums[row]);
    }
    use(row, total);
  }
}

void store_sums(const Sums& sums, Rows<std::int32_t> y) {
  for_vectors(sums.columns, [&](Int at, auto io) HWY_ATTR {
    for_centred_sums(sums, at, [&](Int row, auto total) HWY_ATTR { store(io, kInts, total, y[row] + at); });
  });
}

void store_scaled(const Sums& sums, const Scaling& scaling, Rows<float> y) {
  const Vector low = splat(scaling.low);
  const Vector high = splat(scaling.high);
  const Rows<const float> residual = scaling.residual;
  for_vectors(sums.columns, [&](Int at, auto io) HWY_ATTR {
    const Vector scales = io.load(scaling.scales + at);
    const Vector bias = io.load(scaling.bias + at);
    for_centred_sums(sums, at, [=](Int row, auto total) HWY_ATTR {
      Vector real = hn::MulAdd(hn::ConvertTo(kTag, total), scales, bias);
      if (residual.start != nullptr) real += io.load(residual[row] + at);
      io.store(clip(real, low, high), y[row] + at);
    });
  });
}

void quantize_rows(Rows<const float> x, Int rows, Int columns, Grid grid, Rows<Byte> y) {
  const int zero = grid.zero ^ grid.flip;
  const Vector scale = splat(grid.scale);
  const Vector low = splat(static_cast<float>(-zero));
  const Vector high = splat(static_cast<float>(255 - zero));
  const auto zeros = hn::Set(kInts, grid.zero);
  for (Int row = 0; row < rows; ++row) {
    for_vectors(columns, [=, from = x[row], to = y[row]](Int at, auto io) HWY_ATTR {
      const Vector steps = io.load(from + at) / scale;
      // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
      const auto levels = hn::BitCast(kInts, clip(steps, low, high) + splat(12582912.0F)) + zeros;
      const Vector kept = hn::IfThenZeroElse(hn::IsNaN(steps), hn::BitCast(kTag, levels));
      store(io, kBytes, hn::TruncateTo(kBytes, hn::BitCast(hn::RebindToUnsigned<Tag>(), kept)), to + at);
    });
  }
}

void dequantize_row(const Byte* x, Int count, Grid grid, float* y) {
  const Vector scale = splat(grid.scale);
  const auto flip = hn::Set(kInts, grid.flip);
  const auto zero = hn::Set(kInts, grid.zero ^ grid.flip);
  for_vectors(count, [=](Int at, auto io) HWY_ATTR {
    const auto steps = hn::Xor(hn::PromoteTo(kInts, load(io, kBytes, x + at)), flip) - zero;
    io.store(hn::ConvertTo(kTag, steps) * scale, y + at);
  });
}

Conversions describe_conversions() { return {store_sums, store_scaled, quantize_rows, dequantize_row}; }

}  // namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::quantized {
namespace {

HWY_EXPORT(describe_conversions);

// For one scale and one zero point. Calls convert(context, grid, first, count).
template <class Convert>
std::optional<Kernel> conversion(std::string_view work, const Request& request, Convert convert) {
  if (element_count(request.shape(1)) != 1 || element_count(request.shape(2)) != 1) return std::nullopt;
  const Int count = element_count(request.shape(0));
  return Kernel{kernel_name(work), [=, flip = flip_of(request.inputs[2].dtype)](const Context& context) {
                  const Grid grid{*context.input<float>(1), *context.input<Byte>(2), flip};
                  context.threads.for_ranges(count, 1,
                                             [&](Int begin, Int end) { convert(context, grid, begin, end - begin); });
                }};
}

std::optional<Kernel> quantize(const ops::Quantize& /*primitive*/, const Request& request) {
  return conversion("quantize", request,
                    [rows = Conversions::best().quantize](const Context& context, Grid grid, Int first, Int count) {
                      rows({context.input<float>(0) + first}, 1, count, grid, {context.output<Byte>() + first});
                    });
}

std::optional<Kernel> dequantize(const ops::Dequantize& /*primitive*/, const Request& request) {
  return conversion("dequantize", request,
                    [row = Conversions::best().dequantize](const Context& context, Grid grid, Int first, Int count) {
                      row(context.input<Byte>(0) + first, count, grid, context.output<float>() + first);
                    });
}

// As before pooling, or on an image that arrives as bytes.
std::optional<Kernel> cast(const ops::Cast& primitive, const Request& request) {
  if (!ops::is_byte(request.dtype()) || primitive.dtype != DType::kFloat32) return std::nullopt;
  const Grid grid{1, 0, flip_of(request.dtype())};
  const Int count = element_count(request.shape(0));
  return Kernel{kernel_name("cast"), [=, row = Conversions::best().dequantize](const Context& context) {
                  context.threads.for_ranges(count, 1, [&](Int begin, Int end) {
                    row(context.input<Byte>(0) + begin, end - begin, grid, context.output<float>() + begin);
                  });
                }};
}

}  // namespace

Conversions Conversions::best() { return HWY_DYNAMIC_DISPATCH(describe_conversions)(); }

std::string kernel_name(std::string_view work) { return text("simd:{}:{}", Tiles::best().name, work); }

void add_conversions(KernelTable& table) {
  table.add(quantize);
  table.add(dequantize);
  table.add(cast);
}

}  // namespace flatrun::kernels::cpu::quantized
#endif
