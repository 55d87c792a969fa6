#include "ops/primitives/fake_quantization.h"

#include "kernels/cpu/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise/fake_quantization.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

void fake_quantize_row(const ops::FakeQuantize& grid, const float* x, float* y, Int count) {
  const Vector scale = splat(grid.scale);
  const Vector lowest = splat(static_cast<float>(grid.lowest));
  const Vector highest = splat(static_cast<float>(grid.highest));
  const Vector for_nan = splat(static_cast<float>(grid.for_nan));
  const Vector rounder = splat(0x1.8p23F);  // a sum with it keeps no fraction
  for_long_row(count, [=](Int at, auto io) HWY_ATTR {
    const Vector steps = io.load(x + at) / scale;
    const Vector kept = hn::IfThenElse(hn::IsNaN(steps), for_nan, hn::Clamp(steps, lowest, highest));
    io.store((kept + rounder - rounder) * scale, y + at);
  });
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {
namespace {

HWY_EXPORT(fake_quantize_row);

Kernel fake_quantize(const ops::FakeQuantize& grid, const Request& request) {
  const Int count = element_count(request.shape(0));
  const auto run = [=, row = HWY_DYNAMIC_DISPATCH(fake_quantize_row)](const Context& context) {
    context.threads.for_ranges(count, 2, [&](Int begin, Int end) {
      row(grid, context.input<float>(0) + begin, context.output<float>() + begin, end - begin);
    });
  };
  return {.name = kernel_name("fake_quantize"), .run = run, .overwritable = {0}};
}

}  // namespace

void add_fake_quantization(KernelTable& table) { table.add(fake_quantize); }

}  // namespace flatrun::kernels::cpu::simd
#endif
