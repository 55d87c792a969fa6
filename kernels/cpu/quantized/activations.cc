#include "kernels/cpu/quantized/activations.h"

#include <algorithm>

namespace flatrun::kernels::cpu::quantized {
namespace {

using enum ops::IntegerProduct::Input;

// The strides in bytes of an image, with those of its spatial axes multiplied by `steps`.
Ints stepping(const Shape& image, const Ints& steps, Int term_bytes) {
  Ints strides = row_major_strides(image);
  for (Int& stride : strides) stride *= term_bytes;
  for (std::size_t axis = 0; axis < steps.size(); ++axis) strides[axis + 1] *= steps[axis];
  return strides;
}

Ints without_last(const Ints& list) { return {list.begin(), list.end() - 1}; }

}  // namespace

std::optional<Image> Image::of(const ops::Window& window, const Request& request, const Tiles& tiles) {
  constexpr double kMostGrowth = 16;
  Shape padded = request.shape(kX);
  double pixels = 1;
  double padded_pixels = 1;
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) {
    pixels *= static_cast<double>(padded[axis + 1]);
    padded[axis + 1] += window.before[axis] + window.after[axis];
    padded_pixels *= static_cast<double>(padded[axis + 1]);
  }
  if (padded_pixels > kMostGrowth * (pixels + 16)) return std::nullopt;
  return Image(window, request, tiles, padded);
}

Image::Image(const ops::Window& window, const Request& request, const Tiles& tiles, const Shape& padded)
    : term_bytes_(tiles.term_bytes),
      flip_(flip_of(request.dtype())),
      padded_count_(element_count(padded)),
      pixels_(request.shape(kX), {row_major_strides(padded)}),
      starts_(without_last(request.result().shape), {without_last(stepping(padded, window.strides, term_bytes_))}) {
  const Ints strides = row_major_strides(padded);
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) first_pixel_ += window.before[axis] * strides[axis + 1];

  const Ints tap_strides = stepping(padded, window.dilations, term_bytes_);
  const LoopNest<1> taps(join(window.size, {padded.back()}),
                         {Ints(tap_strides.end() - std::ssize(window.size) - 1, tap_strides.end())});
  run_length_ = taps.row_strides()[0] == term_bytes_ ? taps.row_length() : 1;
  const Int words = ceil_divide(run_length_, tiles.terms_of_word());
  for (Int term = 0; term < taps.size(); term += run_length_) {
    taps.for_each(term, term + 1, [&](Int, auto at) { segments_.push_back({at[0], words}); });
  }

  const bool is_ready =
      term_bytes_ == 1 && flip_ == 0 && padded_count_ == pixels_.size() && run_length_ % kWordBytes == 0;
  if (!is_ready) scratch_bytes_ = padded_count_ * term_bytes_ + kWordBytes;
}

Byte Image::zero(const Context& context) const { return *context.input<Byte>(kZero) ^ flip_; }

const Byte* Image::prepare(const Context& context) const {
  if (scratch_bytes_ == 0) return context.input<Byte>(kX);
  term_bytes_ == 1 ? copy<Byte>(context) : copy<std::int16_t>(context);
  return context.scratch_as<Byte>();
}

template <class Term>
void Image::copy(const Context& context) const {
  constexpr Int kAtOnce = 16;  // so that threads are woken only for a large image
  auto* padded = context.scratch_as<Term>();
  const auto in_shares = [&](Int count, const auto& work) {
    context.threads.for_ranges(ceil_divide(count, kAtOnce), 4,
                               [&](Int begin, Int end) { work(begin * kAtOnce, std::min(end * kAtOnce, count)); });
  };
  if (padded_count_ > pixels_.size()) {
    in_shares(padded_count_, [&](Int begin, Int end) { std::fill(padded + begin, padded + end, zero(context)); });
  }
  in_shares(pixels_.size(), [&](Int begin, Int end) {
    pixels_.for_each_row(begin, end, [&](Int position, auto at, Int length) {
      const Byte* from = context.input<Byte>(kX) + position;
      Term* to = padded + first_pixel_ + at[0];
      const Int step = pixels_.row_strides()[0];
      const Byte flip = flip_;
      if (step == 1) {
        for (Int i = 0; i < length; ++i) to[i] = static_cast<Term>(from[i] ^ flip);
      } else {
        for (Int i = 0; i < length; ++i) to[i * step] = static_cast<Term>(from[i] ^ flip);
      }
    });
  });
}

}  // namespace flatrun::kernels::cpu::quantized
