// The constant filters of a Winograd convolution, packed once for the model.
#pragma once

#include "kernels/cpu/conv/winograd_transforms.h"
#include "kernels/cpu/gemm/weight_survey.h"

namespace flatrun::kernels::cpu::simd {

class WinogradFilters {
 public:
  static constexpr Int kTaps = 9;

  // `points` is how many a transformed filter has, or 0 if they are not to be kept.
  WinogradFilters(const Request& request, const Panels& panels, const WinogradTransforms& transforms, Int points);

  // A matrix [channels, width] for each point.
  const float* points(const Panel& panel) const { return floats() + panel.first * points_ * channels_; }

  // The same for each tap, from this offset on. They may have 16 bits, unless the points are kept.
  const PanelData& taps() const { return taps_; }
  Int taps_offset(const Panel& panel) const { return panel.first * kTaps * channels_; }

  // Makes the points of up to kChannelsAtOnce channels, `stride` apart.
  static constexpr Int kChannelsAtOnce = 32;
  void transform(const WinogradTransforms& transforms, const Panel& panel, Segment channels, float* to,
                 Int stride) const;

  // For each channel, the sum of its squared weights over the largest such sum.
  const float* importance() const { return floats() + importance_at_; }

  // Whether they are finite, and small enough that no transform overflows on pixels whose squares are finite.
  bool are_moderate() const;

 private:
  const float* floats() const { return static_cast<const float*>(block_.get()); }
  void pack(const Tensor& filters, const Panels& panels, const WinogradTransforms& transforms, ThreadPool& threads,
            float* to) const;

  Int channels_;
  Int points_;
  Int taps_at_;
  Int importance_at_;  // the largest sum follows the channels'
  std::shared_ptr<const WeightForm> form_;
  WeightCache::Block block_;
  PanelData taps_{nullptr};
};

}  // namespace flatrun::kernels::cpu::simd
