#include "runtime/quantize/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "graph/base/interruption.h"

namespace flatrun::runtime::quantize {
namespace {

constexpr int kDroppedBits = 17;  // leaves 6 bits of the fraction, so a bin is at most 1.6% wide
constexpr double kTopCode = 255;
// Rounding errors are independent, and mostly cancel in a sum. Clipping shrinks the very values that matter.
constexpr double kClippingCost = 8;

struct Bin {
  double value;
  double count;
};

ops::ByteGrid grid_between(double low, double high) {
  const double scale = (high - low) / kTopCode;
  return {static_cast<float>(scale), static_cast<std::uint8_t>(std::lround(-low / scale))};
}

double squared_error(const std::vector<Bin>& bins, const ops::ByteGrid& grid) {
  const double scale = grid.scale;
  const double low = -scale * grid.zero;
  const double high = low + scale * kTopCode;
  double sum = 0;
  for (const auto& [value, count] : bins) {
    const double clipped = value - std::clamp(value, low, high);
    sum += count * (kClippingCost * clipped * clipped + std::min(value * value, scale * scale / 12));
  }
  return sum;
}

// With the largest hundredth of the values cut down to the next.
double sum_of_usual_squares(std::vector<Bin> bins) {
  std::ranges::sort(bins, {}, [](const Bin& bin) { return std::abs(bin.value); });
  double usual = 0;
  for (const Bin& bin : bins) usual += 0.99 * bin.count;
  double sum = 0;
  double square = 0;
  for (const auto& [value, count] : bins) {
    if (usual > 0) square = value * value;
    usual -= count;
    sum += count * square;
  }
  return sum;
}

}  // namespace

void Histogram::add(std::span<const float> values) {
  counts_.resize(std::size_t{1} << (32 - kDroppedBits));
  float lowest = lowest_;
  float highest = highest_;
  for (const float value : values) {
    ++counts_[std::bit_cast<std::uint32_t>(value) >> kDroppedBits];
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  lowest_ = lowest;
  highest_ = highest;
  note_work(4 * std::ssize(values));
}

std::optional<Histogram::Fit> Histogram::fit(bool may_clip) const {
  constexpr double kNegligible = 1e-20;  // so that a scale is a normal float
  std::vector<Bin> bins;
  double low = lowest_;
  double high = highest_;
  for (std::uint32_t index = 0; index < counts_.size(); ++index) {
    const double middle = std::bit_cast<float>((2 * index + 1) << (kDroppedBits - 1));
    if (counts_[index] == 0 || std::abs(middle) < kNegligible) continue;
    if (!std::isfinite(middle)) return std::nullopt;
    bins.push_back({std::clamp(middle, low, high), static_cast<double>(counts_[index])});
  }
  if (bins.empty()) return std::nullopt;

  double least = squared_error(bins, grid_between(low, high));
  // Each end in turn moves inwards, as far as that pays.
  for (double* end : {&high, &low, &high}) {
    double best = *end;
    for (int step = 0; may_clip && step < 64; ++step) {
      note_work(8 * std::ssize(bins));
      *end *= 0.97;
      const double error = squared_error(bins, grid_between(low, high));
      if (error >= least) continue;
      least = error;
      best = *end;
    }
    *end = best;
  }
  return Fit{grid_between(low, high), least / sum_of_usual_squares(std::move(bins))};
}

}  // namespace flatrun::runtime::quantize
