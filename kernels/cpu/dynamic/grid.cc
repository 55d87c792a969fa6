// The range of a tensor, in one pass.
#include "kernels/cpu/dynamic/grid.h"

#include <bit>
#include <cstdint>

#include "kernels/cpu/simd/kernels.h"
#include "ops/primitives/dynamic_quantization.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dynamic/grid.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::dynamic::HWY_NAMESPACE {

using namespace simd::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

constexpr hn::RebindToSigned<Tag> kSigned;
constexpr hn::RebindToUnsigned<Tag> kUnsigned;

// Floats are compared by their bits, which takes in NaN for nothing: as a signed integer the highest positive float is
// largest, as an unsigned one the lowest negative float is, and a NaN lies beyond the infinity of its sign.
void widen_range(const float* x, Int count, float* low, float* high) {
  auto lows = hn::BitCast(kUnsigned, splat(*low));
  auto highs = hn::BitCast(kSigned, splat(*high));
  Int at = 0;
  for (; at + 2 * kWidth <= count; at += 2 * kWidth) {
    const Vector a = Whole::load(x + at);
    const Vector b = Whole::load(x + at + kWidth);
    lows = hn::Max(lows, hn::Max(hn::BitCast(kUnsigned, a), hn::BitCast(kUnsigned, b)));
    highs = hn::Max(highs, hn::Max(hn::BitCast(kSigned, a), hn::BitCast(kSigned, b)));
  }
  for_vectors(count - at, [&](Int rest, auto io) HWY_ATTR {
    lows = hn::Max(lows, hn::BitCast(kUnsigned, io.load(x + at + rest)));
    highs = hn::Max(highs, hn::BitCast(kSigned, io.load(x + at + rest)));
  });
  *low = std::bit_cast<float>(hn::ReduceMax(kUnsigned, lows));
  *high = std::bit_cast<float>(hn::ReduceMax(kSigned, highs));
}

}  // namespace flatrun::kernels::cpu::dynamic::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::dynamic {
namespace {

HWY_EXPORT(widen_range);

struct Extremes {
  void include(const float* x, Int count) { HWY_DYNAMIC_DISPATCH(widen_range)(x, count, &low, &high); }
  DynamicGrid grid() const { return DynamicGrid::between(low, high); }

  float low = -0.F;
  float high = 0;
};

Kernel dynamic_grid(const ops::DynamicGrid& /*primitive*/, const Request& request) {
  const auto run = [count = element_count(request.shape(0)), threads = request.threads](const Context& context) {
    const std::span parts(context.scratch_as<Extremes>(), threads);
    std::ranges::fill(parts, Extremes());
    context.threads.for_parts(count, 1, [&](Int begin, Int end, Int part) {
      parts[part].include(context.input<float>(0) + begin, end - begin);
    });
    Extremes all;
    all.include(context.scratch_as<float>(), 2 * Int{threads});
    all.grid().store(context.output<float>());
  };
  return {simd::kernel_name("dynamic_grid"), run, request.threads * sizeof(Extremes)};
}

}  // namespace

DynamicGrid grid_covering(const float* x, Int count) {
  Extremes extremes;
  extremes.include(x, count);
  return extremes.grid();
}

void add_grid(KernelTable& table) { table.add(dynamic_grid); }

}  // namespace flatrun::kernels::cpu::dynamic
#endif
