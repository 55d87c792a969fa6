#include "kernels/cpu/conv/winograd_filters.h"

#include <algorithm>
#include <array>
#include <limits>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/gemm/packed_weights.h"
#include "kernels/formulas.h"

namespace flatrun::kernels::cpu::simd {

WinogradFilters::WinogradFilters(const Request& request, const Panels& panels, const WinogradTransforms& transforms,
                                 Int points)
    : channels_(request.shape(1)[1]), points_(points), taps_at_(padded_columns(panels) * points * channels_) {
  const WeightSurvey survey = points == 0 ? survey_weights(request, 0) : WeightSurvey::as_given(request);
  form_ = survey.form;
  importance_at_ = taps_at_ + ceil_divide(padded_columns(panels) * kTaps * channels_, is_half(form_->dtype) ? 2 : 1);
  const std::size_t size = byte_size({DType::kFloat32, {importance_at_ + channels_ + 1}});
  const ops::Digest layout = ops::digest_of(std::string_view("winograd"), panels.size(), panels[0].width, size);
  block_ = request.weights->packed(*survey.values, layout, size, [&](const Tensor& value, void* packed) {
    pack(value, panels, transforms, *ThreadPool::shared(request.threads), static_cast<float*>(packed));
  });
  taps_ = form_->view(floats() + taps_at_);
}

void WinogradFilters::transform(const WinogradTransforms& transforms, const Panel& panel, Segment channels, float* to,
                                Int stride) const {
  const Int offset = taps_offset(panel) + channels.offset * panel.width;
  const Int tap_stride = channels_ * panel.width;
  const Int count = channels.length * panel.width;
  if (!taps_.has_halves()) return transforms.filters(floats() + taps_at_ + offset, tap_stride, count, to, stride);
  alignas(64) std::array<float, kTaps * kChannelsAtOnce * PanelData::kWidestPanel> wide;
  for (Int tap = 0; tap < kTaps; ++tap)
    taps_.read(panel, offset + tap * tap_stride, channels.length, &wide[tap * count]);
  transforms.filters(wide.data(), count, count, to, stride);
}

bool WinogradFilters::are_moderate() const { return importance()[channels_] < 1e20F; }

void WinogradFilters::pack(const Tensor& filters, const Panels& panels, const WinogradTransforms& transforms,
                           ThreadPool& threads, float* to) const {
  std::vector<float> squares(panels.size() * channels_);
  threads.for_ranges(std::ssize(panels), (points_ + kTaps) * channels_ * 16, [&](Int begin, Int end) {
    const PanelData stored = form_->view(to + taps_at_);
    std::vector<float> wide(stored.has_halves() ? kTaps * channels_ * panels[0].width : 0);
    for (Int i = begin; i < end; ++i) {
      const Panel& panel = panels[i];
      const Int count = channels_ * panel.width;
      float* panel_taps = stored.has_halves() ? wide.data() : to + taps_at_ + taps_offset(panel);
      pack_float_panel(filters, panel, panel_taps);
      if (stored.has_halves()) {
        Half* halves = reinterpret_cast<Half*>(to + taps_at_) + taps_offset(panel);
        HalfRows::best(form_->dtype).round(panel_taps, kTaps * count, halves);
        stored.read(panel, taps_offset(panel), kTaps * channels_, panel_taps);  // with their factors
      }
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
