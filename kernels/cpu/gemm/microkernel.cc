#include "kernels/cpu/gemm/microkernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gemm/microkernel.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/gemm/microkernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

void multiply_floats(const Strip& strip) { multiply<kMostVectors>(strip, FloatPanel{strip.b}); }

Tiles describe_tiles() { return {kWidth, kMostVectors, multiply_floats}; }

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {

HWY_EXPORT(describe_tiles);

Tiles Tiles::best() { return HWY_DYNAMIC_DISPATCH(describe_tiles)(); }

}  // namespace flatrun::kernels::cpu::simd
#endif
