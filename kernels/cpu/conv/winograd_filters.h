// The constant filters of a Winograd convolution, packed once for the model.
#pragma once

#include "kernels/cpu/conv/winograd_transforms.h"
#include "kernels/cpu/gemm/panels.h"

namespace flatrun::kernels::cpu::simd {

class WinogradFilters {
 public:
  static constexpr Int kTaps = 9;

  // `points` is how many a transformed filter has, or 0 if they are not to be kept.
  WinogradFilters(const Request& request, const Panels& panels, const WinogradTransforms& transforms, Int points);

  // A matrix [channels, width] for each point, or for each tap.
  const float* points(const Panel& panel) const { return floats() + panel.first * points_ * channels_; }
  const float* taps(const Panel& panel) const { return floats() + taps_at_ + panel.first * kTaps * channels_; }

  // For each channel, the sum of its squared weights over the largest such sum.
  const float* importance() const { return floats() + importance_at_; }

  // Whether they are finite, and small enough that no transform overflows on pixels whose squares are finite.
  bool are_moderate() const;

 private:
  const float* floats() const { return static_cast<const float*>(block_.get()); }
  void pack(const float* filters, const Panels& panels, const WinogradTransforms& transforms, ThreadPool& threads,
            float* to) const;

  Int channels_;
  Int points_;
  Int taps_at_;
  Int importance_at_;  // the largest sum follows the channels'
  WeightCache::Block block_;
};

}  // namespace flatrun::kernels::cpu::simd
