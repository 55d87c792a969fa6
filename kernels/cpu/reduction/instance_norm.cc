// One pass over the image for the moments of its channels, and one to normalise it. Threads take pieces of a fixed
// height, so the result does not depend on their number.
#include "kernels/cpu/plain/instance_norm.h"

#include <algorithm>
#include <cmath>

#include "kernels/cpu/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/reduction/instance_norm.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

// Writes a row of sums and a row of sums of squares. They are relative to the first row, so that a large common offset
// costs no digits.
HWY_FLATTEN void sum_deviations(const float* x, Int rows, Int channels, float* sums) {
  constexpr Int kRowsAtOnce = 8;
  std::fill_n(sums, 2 * channels, 0.F);
  for (Int top = 0; top < rows; top += kRowsAtOnce) {
    for_vectors(channels, [&](Int at, auto io) HWY_ATTR {
      const Vector origin = io.load(x + at);
      Vector sum = splat(0);
      Vector squares = splat(0);
      for (Int row = top; row < std::min(top + kRowsAtOnce, rows); ++row) {
        __builtin_prefetch(x + std::min(row + kRowsAtOnce, rows - 1) * channels + at);
        const Vector deviation = io.load(x + row * channels + at) - origin;
        sum += deviation;
        squares = hn::MulAdd(deviation, deviation, squares);
      }
      io.store(io.load(sums + at) + sum, sums + at);
      io.store(io.load(sums + channels + at) + squares, sums + channels + at);
    });
  }
}

// (x - origin) * factor + offset, where `terms` has a row of each of the three.
HWY_FLATTEN void normalize_pixels(const float* x, Int rows, Int channels, const float* terms, float* y) {
  for (Int row = 0; row < rows; ++row, x += channels, y += channels) {
    for_vectors(channels, [=](Int at, auto io) HWY_ATTR {
      const Vector centred = io.load(x + at) - io.load(terms + at);
      io.store(hn::MulAdd(centred, io.load(terms + channels + at), io.load(terms + 2 * channels + at)), y + at);
    });
  }
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {
namespace {

using enum ops::InstanceNorm::Input;

HWY_EXPORT(sum_deviations);
HWY_EXPORT(normalize_pixels);

class Normalizer {
 public:
  Normalizer(const ops::InstanceNorm& primitive, const Request& request)
      : image_(split_at(request.shape(kX), 1, std::ssize(request.shape(kX)) - 2)),
        pieces_(ceil_divide(image_.extent, kPieceRows)),
        epsilon_(primitive.norm.epsilon),
        in_double_(plain::instance_norm(primitive, request)) {}

  // The terms of each sample, then the sums of each piece.
  std::size_t scratch_bytes() const { return image_.outer * (3 + 2 * pieces_) * image_.inner * sizeof(float); }

  void operator()(const Context& context) const {
    const auto* x = context.input<float>(kX);
    const Int channels = image_.inner;
    for_pieces(context, [&](Int sample, Int piece, Int first, Int rows) {
      HWY_DYNAMIC_DISPATCH(sum_deviations)(x + first, rows, channels, sums(context, sample, piece));
    });
    for (Int sample = 0; sample < image_.outer; ++sample) {
      for (Int channel = 0; channel < channels; ++channel, note_work(8 * pieces_)) {
        if (!find_terms(context, sample, channel)) return in_double_.run(context);
      }
    }
    for_pieces(context, [&](Int sample, Int /*piece*/, Int first, Int rows) {
      HWY_DYNAMIC_DISPATCH(normalize_pixels)(x + first, rows, channels, terms(context, sample),
                                             context.output<float>() + first);
    });
  }

 private:
  static constexpr Int kPieceRows = 64;

  float* terms(const Context& context, Int sample) const {
    return context.scratch_as<float>() + sample * 3 * image_.inner;
  }
  float* sums(const Context& context, Int sample, Int piece) const {
    return terms(context, image_.outer) + (sample * pieces_ + piece) * 2 * image_.inner;
  }
  Int first_element(Int sample, Int piece) const {
    return (sample * image_.extent + piece * kPieceRows) * image_.inner;
  }
  Int rows_of(Int piece) const { return std::min(kPieceRows, image_.extent - piece * kPieceRows); }

  template <class Work>
  void for_pieces(const Context& context, const Work& work) const {
    context.threads.for_ranges(image_.outer * pieces_, rows_of(0) * image_.inner, [&](Int begin, Int end) {
      for (Int index = begin; index < end; ++index) {
        const Int sample = index / pieces_;
        const Int piece = index % pieces_;
        work(sample, piece, first_element(sample, piece), rows_of(piece));
      }
    });
  }

  // False if float32 cannot hold the squares or the factor.
  bool find_terms(const Context& context, Int sample, Int channel) const {
    const float* x = context.input<float>(kX) + channel;
    const double origin = x[first_element(sample, 0)];
    double total = 0;
    double squares = 0;
    for (Int piece = 0; piece < pieces_; ++piece) {
      const float* part = sums(context, sample, piece) + channel;
      const double step = x[first_element(sample, piece)] - origin;
      const double moved = part[0] + static_cast<double>(rows_of(piece)) * step;
      total += moved;
      squares += part[image_.inner] + step * (part[0] + moved);
    }
    const auto count = static_cast<double>(image_.extent);
    const double variance = std::max(squares - total * total / count, 0.) / count + epsilon_;
    const auto input_or = [&](std::size_t input, float absent) {
      return context.inputs.size() > input ? context.input<float>(input)[sample * image_.inner + channel] : absent;
    };
    const double factor = input_or(kScale, 1) / std::sqrt(variance);
    const bool factor_fits = factor == 0 || std::isnormal(static_cast<float>(factor));
    const bool squares_fit = variance > 1e-30 && squares < 1e38;
    if (!squares_fit || !factor_fits) return false;

    // What rounding the mean loses goes into the offset.
    const double mean = origin + total / count;
    float* to = terms(context, sample) + channel;
    to[0] = static_cast<float>(mean);
    to[image_.inner] = static_cast<float>(factor);
    to[2 * image_.inner] = static_cast<float>(input_or(kShift, 0) - (mean - to[0]) * factor);
    return true;
  }

  AxisSplit image_;
  Int pieces_;  // of a sample
  double epsilon_;
  Kernel in_double_;
};

Kernel instance_norm(const ops::InstanceNorm& primitive, const Request& request) {
  const Normalizer normalizer(primitive, request);
  return {kernel_name("instance_norm"), normalizer, normalizer.scratch_bytes(), /*overwritable=*/{kX}};
}

}  // namespace

void add_instance_norm(KernelTable& table) { table.add(instance_norm); }

}  // namespace flatrun::kernels::cpu::simd
#endif
