#include "kernels/cpu/simd/kernels.h"

#include "graph/base/check.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {

HWY_EXPORT(target_name);

std::string kernel_name(std::string_view work) { return text("simd:{}:{}", HWY_DYNAMIC_DISPATCH(target_name)(), work); }

}  // namespace flatrun::kernels::cpu::simd
#endif
