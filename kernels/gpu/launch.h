// What a device is told to do. A job is a plain struct of sizes and attributes, whose call operator does one item:
//   void operator()(const Operands&, Index item) const;                     // on one thread
//   void operator()(const auto& team, const Operands&, Index item) const;   // on a team (jobs/team.h)
// The same source is compiled for the GPU, and for the test device that runs it on the CPU.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "graph/base/host_device.h"

namespace flatrun::kernels::gpu {

// A GPU's 64-bit arithmetic is slow, so larger tensors are left to the CPU. The margin lets loops step past the end.
using Index = std::int32_t;
inline constexpr Index kMostElements = std::numeric_limits<Index>::max() - (1 << 20);

// Of every tensor and every kernel's scratch on a device. It is what cuBLAS asks for.
inline constexpr std::size_t kDeviceAlignment = 256;

inline constexpr int kWarp = 32;
inline constexpr int kBlock = 256;

struct Grid {
  Index items = 0;
  int team = 1;          // threads for each item: 1, kWarp or kBlock
  int shared_bytes = 0;  // for each team
};

// The first bad value that a run's kernels met. They cannot throw, so they note it, and skip the element.
struct Fault {
  enum Kind : int { kNone, kIndex, kDivision };
  int kind;
  int step;
  std::int64_t index;
  std::int64_t extent;
};

// The addresses for one launch.
struct Operands {
  static constexpr int kMost = 9;

  template <class T>
  FLATRUN_PORTABLE T* at(int position) const {
    return static_cast<T*>(addresses[position]);
  }

  FLATRUN_PORTABLE void report(Fault::Kind kind, std::int64_t index = 0, std::int64_t extent = 0) const {
#ifdef __CUDA_ARCH__
    if (atomicCAS(&fault->kind, Fault::kNone, kind) != Fault::kNone) return;
#else
    if (fault->kind != Fault::kNone) return;
#endif
    *fault = {kind, step, index, extent};
  }

  std::array<void*, kMost> addresses{};
  Fault* fault = nullptr;
  int step = 0;
};

}  // namespace flatrun::kernels::gpu
