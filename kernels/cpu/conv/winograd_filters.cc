#include "kernels/cpu/conv/winograd_filters.h"

#include <algorithm>
#include <limits>

#include "kernels/formulas.h"

namespace flatrun::kernels::cpu::simd {

WinogradFilters::WinogradFilters(const Request& request, const Panels& panels, const WinogradTransforms& transforms,
                                 Int points)
    : channels_(request.shape(1)[1]),
      points_(points),
      taps_at_(padded_columns(panels) * points * channels_),
      importance_at_(padded_columns(panels) * (points + kTaps) * channels_) {
  const std::size_t size = byte_size({DType::kFloat32, {importance_at_ + channels_ + 1}});
  const ops::Digest layout = ops::digest_of(std::string_view("winograd"), panels.size(), panels[0].width, size);
  block_ = request.weights->packed(*request.constant(1), layout, size, [&](const Tensor& value, void* packed) {
    pack(value.values<float>().data(), panels, transforms, *ThreadPool::shared(request.threads),
         static_cast<float*>(packed));
  });
}

bool WinogradFilters::are_moderate() const { return importance()[channels_] < 1e20F; }

void WinogradFilters::pack(const float* filters, const Panels& panels, const WinogradTransforms& transforms,
                           ThreadPool& threads, float* to) const {
  std::vector<float> squares(panels.size() * channels_);
  threads.for_ranges(std::ssize(panels), (points_ + kTaps) * channels_ * 16, [&](Int begin, Int end) {
    for (Int i = begin; i < end; ++i) {
      const Panel& panel = panels[i];
      const Int count = channels_ * panel.width;
      float* panel_taps = to + taps_at_ + panel.first * kTaps * channels_;
      pack_filter_panel(panel, channels_, kTaps, filters, panel_taps);
      transforms.filter_squares(panel_taps, channels_, panel.width, &squares[i * channels_]);
      if (points_ > 0) transforms.filters(panel_taps, count, count, to + panel.first * points_ * channels_, count);
    }
  });

  const std::span sums(to + importance_at_, channels_);
  std::ranges::fill(sums, 0.F);
  for (Int first = 0; first < std::ssize(squares); first += channels_) {
    for (Int c = 0; c < channels_; ++c) sums[c] += squares[first + c];
  }
  float largest = std::numeric_limits<float>::min();
  for (const float sum : sums) largest = apply<ops::BinaryOp::kMaximum>(largest, sum);
  constexpr float kLeast = 0x1p-40F;  // a dead channel would make slow subnormal numbers
  for (float& sum : sums) sum = std::max(sum / largest, kLeast);
  to[importance_at_ + channels_] = largest;
}

}  // namespace flatrun::kernels::cpu::simd
