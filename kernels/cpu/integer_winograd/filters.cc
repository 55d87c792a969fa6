#include "kernels/cpu/integer_winograd/filters.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "kernels/cpu/integer_winograd/transforms.h"
#include "ops/primitives/quantization.h"

namespace flatrun::kernels::cpu::integer_winograd {
namespace {

using enum ops::IntegerProduct::Input;

struct alignas(64) Header {
  bool are_sums_in_range;
};

}  // namespace

std::optional<Filters> Filters::pack(const Request& request, Int width) {
  const Shape& shape = request.shape(kWeights);
  Filters filters(width, shape[2] / 2);
  const Int panels = ceil_divide(shape[3], width);
  const ops::Constant& zeros = *request.constant(kWeightZeros);
  const auto fill = [&](const Tensor& weights, void* packed) {
    const Tensor zero_points = zeros.load();
    std::atomic<bool> in_range = true;
    ThreadPool::shared(request.threads)->for_ranges(panels, filters.panel_bytes(), [&](Int begin, Int end) {
      for (Int panel = begin; panel < end; ++panel) {
        Byte* to = static_cast<Byte*>(packed) + sizeof(Header) + panel * filters.panel_bytes();
        if (filters.pack_panel(weights, zero_points, panel, to) >= kResultLimit) in_range = false;
      }
    });
    *static_cast<Header*>(packed) = {in_range};
  };
  filters.block_ = request.weights->packed(*request.constant(kWeights),
                                           ops::digest_of(std::string_view("integer winograd"), width, zeros.digest),
                                           sizeof(Header) + panels * filters.panel_bytes(), fill);
  if (!static_cast<const Header*>(filters.block_.get())->are_sums_in_range) return std::nullopt;
  return filters;
}

Int Filters::zeros_bytes() const { return 2 * width_ * static_cast<Int>(sizeof(std::int16_t)); }

Int Filters::panel_bytes() const { return zeros_bytes() + pairs_ * kTaps * 2 * width_; }

const std::int16_t* Filters::zeros(Int panel) const {
  return reinterpret_cast<const std::int16_t*>(taps(panel, 0) - zeros_bytes());
}

const Byte* Filters::taps(Int panel, Int first_pair) const {
  return static_cast<const Byte*>(block_.get()) + sizeof(Header) + panel * panel_bytes() + zeros_bytes() +
         first_pair * kTaps * 2 * width_;
}

// Returns a bound on the magnitude of the panel's sums.
Int Filters::pack_panel(const Tensor& weights, const Tensor& zeros, Int panel, Byte* to) const {
  const Byte flip = flip_of(weights.dtype());
  const Int stride = weights.shape().back();
  const Int first = panel * width_;
  const Int columns = std::min(width_, stride - first);
  std::fill_n(to, panel_bytes(), 0);
  auto* panel_zeros = reinterpret_cast<std::int16_t*>(to);
  for (Int i = 0; i < 2 * columns; ++i) {
    const Byte zero = static_cast<const Byte*>(zeros.data())[zeros.size() == 1 ? 0 : first + i / 2];
    panel_zeros[i] = static_cast<std::int16_t>(zero ^ flip);
  }

  // Of each place in a pair.
  std::vector<std::int32_t> sums(2 * width_);
  std::vector<std::int32_t> magnitudes(2 * width_);
  to += zeros_bytes();
  for (Int row = 0; row < pairs_ * kTaps; ++row, to += 2 * width_) {
    const Byte* even =
        static_cast<const Byte*>(weights.data()) + (row % kTaps * pairs_ + row / kTaps) * 2 * stride + first;
    for (Int column = 0; column < columns; ++column) {
      to[2 * column] = even[column] ^ flip;
      to[2 * column + 1] = even[stride + column] ^ flip;
    }
    for (Int i = 0; i < 2 * columns; ++i) {
      sums[i] += to[i] - panel_zeros[i];
      magnitudes[i] += std::abs(to[i] - panel_zeros[i]);
    }
  }

  // The centred pixels lie in an interval of 255 that contains 0, so the weights of one sign bound a sum.
  Int of_one_sign = 0;
  for (Int i = 0; i < 2 * columns; i += 2) {
    of_one_sign = std::max<Int>(of_one_sign, (magnitudes[i] + magnitudes[i + 1] + std::abs(sums[i] + sums[i + 1])) / 2);
  }
  return 255 * of_one_sign;
}

}  // namespace flatrun::kernels::cpu::integer_winograd
