#include "kernels/cpu/plain/decoder_layers.h"

#include <cmath>

#include "kernels/cpu/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise/decoder_layers.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/elementwise/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

template <DType kRounding>
HWY_INLINE void scale_row(const float* x, Vector factor, const float* scale, float* y, Int count) {
  for_long_row(count, [&](Int at, auto io) HWY_ATTR {
    Vector quotient = io.load(x + at) * factor;
    if constexpr (kRounding != DType::kFloat32) quotient = widen<kRounding>(round_to<kRounding>(quotient));
    io.store(scale == nullptr ? quotient : quotient * io.load(scale + at), y + at);
  });
}

HWY_FLATTEN void rms_row(const float* x, const float* scale, float* y, Int count, const ops::RmsNorm& norm) {
  const double squares = sum_vectors(count, [&](Int at, auto io) HWY_ATTR {
    const Vector element = io.load(x + at);
    return element * element;
  });
  const double mean = squares / static_cast<double>(count) + norm.epsilon;
  const bool squares_fit = std::isfinite(mean) && mean > 1e-30;
  if (!squares_fit) return plain::rms_row(x, scale, y, count, norm);
  const Vector factor = splat(static_cast<float>(1 / std::sqrt(mean)));
  if (norm.rounding == DType::kFloat16) return scale_row<DType::kFloat16>(x, factor, scale, y, count);
  if (norm.rounding == DType::kBFloat16) return scale_row<DType::kBFloat16>(x, factor, scale, y, count);
  scale_row<DType::kFloat32>(x, factor, scale, y, count);
}

HWY_FLATTEN void rotary_row(const float* x, const float* cos, const float* sin, float* y, Int count, bool interleaved) {
  const auto turn = [&](Vector own, Vector partner, Int at, auto io)
                        HWY_ATTR { io.store(hn::MulAdd(own, io.load(cos + at), partner * io.load(sin + at)), y + at); };
  if (interleaved) {
    return for_long_row(count, [&](Int at, auto io) HWY_ATTR {
      const Vector pairs = io.load(x + at);
      turn(pairs, hn::Reverse2(kTag, pairs), at, io);
    });
  }
  const Int half = count / 2;
  for_long_row(half, [&](Int at, auto io) HWY_ATTR {
    const Vector first = io.load(x + at);
    const Vector second = io.load(x + half + at);
    turn(first, second, at, io);
    turn(second, first, half + at, io);
  });
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {
namespace {

HWY_EXPORT(rms_row);
HWY_EXPORT(rotary_row);

Kernel rms_norm(const ops::RmsNorm& primitive, const Request& request) {
  return plain::rms_norm_kernel(kernel_name("rms_norm"), HWY_DYNAMIC_POINTER(rms_row), primitive, request);
}

Kernel rotary(const ops::Rotary& primitive, const Request& request) {
  return plain::rotary_kernel(kernel_name("rotary"), HWY_DYNAMIC_POINTER(rotary_row), primitive, request);
}

}  // namespace

void add_decoder_layers(KernelTable& table) {
  table.add(rms_norm);
  table.add(rotary);
}

}  // namespace flatrun::kernels::cpu::simd
#endif
