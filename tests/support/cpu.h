#pragma once

#include <hwy/targets.h>

#include <array>
#include <cstdint>

namespace flatrun::test {

// While it lives, the kernels see a CPU without the `hidden` best of its x86 vector extensions, from 0 to 2.
struct LesserCpu {
  explicit LesserCpu(int hidden) {
    hwy::DisableTargets(std::array<std::int64_t, 3>{0, HWY_AVX2 - 1, HWY_SSE4 - 1}[hidden]);
  }
  LesserCpu(const LesserCpu&) = delete;
  LesserCpu& operator=(const LesserCpu&) = delete;
  ~LesserCpu() { hwy::DisableTargets(0); }
};

}  // namespace flatrun::test
