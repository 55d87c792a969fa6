#include <array>
#include <cmath>
#include <utility>

#include "kernels/cpu/loops/lanes.h"
#include "kernels/cpu/plain/normalization.h"
#include "kernels/cpu/simd/kernels.h"
#include "ops/primitives/reduction.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/reduction/normalization.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

// A NaN need not win the maximum: it reaches every result through the sum.
HWY_FLATTEN void softmax_row(const float* x, float* y, Int count, bool log) {
  Vector peaks = splat(-kInfinity);
  for (const auto [begin, end] : Instalments(count, 1)) {
    peaks = fold_vectors(
        end - begin, peaks,
        [from = x + begin](Vector most, Int at, auto io)
            HWY_ATTR { return hn::Max(most, io.load(from + at, -kInfinity)); },
        [](Vector a, Vector b) HWY_ATTR { return hn::Max(a, b); });
  }
  const Vector peak = hn::MaxOfLanes(kTag, peaks);
  const double total = sum_vectors(count, [&](Int at, auto io) HWY_ATTR {
    const Vector power = lifted_exp_of_negative(io.load(x + at, -kInfinity) - peak);
    if (!log) io.store(power, y + at);
    return power;
  });
  const Vector finish = splat(static_cast<float>(log ? std::log(total / kLift) : 1 / total));
  for_long_row(count, [&](Int at, auto io) HWY_ATTR {
    io.store(log ? io.load(x + at) - peak - finish : io.load(y + at) * finish, y + at);
  });
}

// `columns` neighbouring lines, whose elements are `stride` apart.
void softmax_columns(const float* x, float* y, Int count, Int stride, Int columns, bool log) {
  constexpr Int kBlock = 256;  // sums go through two levels, to keep their error small
  std::array<float, kMostColumns> peaks;
  std::array<float, kMostColumns> block{};
  std::array<float, kMostColumns> totals{};
  peaks.fill(-kInfinity);
  Pace pace;
  for (Int row = 0; row < count * stride; row += stride, pace.note(columns)) {
    for_vectors(columns, [&](Int at, auto io)
                             HWY_ATTR { io.store(hn::Max(io.load(&peaks[at]), io.load(x + row + at)), &peaks[at]); });
  }
  for (Int step = 0; step < count; ++step) {
    for_vectors(columns, [&](Int at, auto io) HWY_ATTR {
      const Vector power = lifted_exp_of_negative(io.load(x + step * stride + at) - io.load(&peaks[at]));
      if (!log) io.store(power, y + step * stride + at);
      io.store(io.load(&block[at]) + power, &block[at]);
    });
    if ((step + 1) % kBlock != 0 && step + 1 != count) continue;
    for (Int i = 0; i < columns; ++i) totals[i] += std::exchange(block[i], 0);
    pace.note(kBlock * columns);
  }
  for (Int i = 0; i < columns; ++i) totals[i] = log ? std::log(totals[i] / kLift) : 1 / totals[i];
  for (Int row = 0; row < count * stride; row += stride, pace.note(columns)) {
    for_vectors(columns, [&](Int at, auto io) HWY_ATTR {
      const Vector finish = io.load(&totals[at]);
      io.store(log ? io.load(x + row + at) - io.load(&peaks[at]) - finish : io.load(y + row + at) * finish,
               y + row + at);
    });
  }
}

// Everything is taken relative to the first element, and the variance around the mean, so that a large common offset
// costs no digits. The row is in cache after the first pass.
HWY_FLATTEN void normalize_row(const float* x, const float* scale, const float* shift, float* y, Int count,
                               const ops::LayerNorm& norm) {
  const auto length = static_cast<double>(count);
  const float first = x[0];
  const auto relative = [&](Int at, auto io) HWY_ATTR { return io.load(x + at, first) - splat(first); };
  const Vector mean = splat(static_cast<float>(sum_vectors(count, relative) / length));
  const double squares = sum_vectors(count, [&](Int at, auto io) HWY_ATTR {
    const Vector deviation = io.keep(relative(at, io) - mean);
    return deviation * deviation;
  });
  const double variance = squares / length + norm.epsilon;
  const bool squares_fit = std::isfinite(variance) && variance > 1e-30;
  if (!squares_fit) return plain::normalize_row(x, scale, shift, y, count, norm);
  const Vector factor = splat(static_cast<float>(1 / std::sqrt(variance)));
  for_long_row(count, [&](Int at, auto io) HWY_ATTR {
    io.store(hn::MulAdd((relative(at, io) - mean) * factor, io.load(scale + at), io.load(shift + at)), y + at);
  });
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {
namespace {

HWY_EXPORT(softmax_row);
HWY_EXPORT(softmax_columns);
HWY_EXPORT(normalize_row);

std::optional<Kernel> softmax(const ops::Softmax& primitive, const Request& request) {
  if (request.dtype() != DType::kFloat32) return std::nullopt;
  const AxisSplit x = split_at(request.shape(0), primitive.axis);
  const auto run = [x, log = primitive.log](const Context& context) {
    for_lanes<kMostColumns>(context.threads, x, 4, [&](const Lanes& lanes) {
      const float* from = context.input<float>(0) + lanes.first;
      float* to = context.output<float>() + lanes.first;
      if (x.inner == 1) return HWY_DYNAMIC_DISPATCH(softmax_row)(from, to, x.extent, log);
      HWY_DYNAMIC_DISPATCH(softmax_columns)(from, to, x.extent, x.inner, lanes.count, log);
    });
  };
  return Kernel{.name = kernel_name("softmax"), .run = run, .overwritable = {0}};
}

std::optional<Kernel> layer_norm(const ops::LayerNorm& primitive, const Request& request) {
  if (request.dtype() != DType::kFloat32) return std::nullopt;
  const AxisSplit x = split_at(request.shape(0), std::ssize(request.shape(0)) - 1);
  const auto run = [x, primitive](const Context& context) {
    for_lanes<1>(context.threads, x, 2, [&](const Lanes& row) {
      HWY_DYNAMIC_DISPATCH(normalize_row)(context.input<float>(0) + row.first, context.input<float>(1),
                                          context.input<float>(2), context.output<float>() + row.first, x.extent,
                                          primitive);
    });
  };
  return Kernel{.name = kernel_name("layer_norm"), .run = run, .overwritable = {0}};
}

}  // namespace

void add_normalization(KernelTable& table) {
  table.add(softmax);
  table.add(layer_norm);
}

}  // namespace flatrun::kernels::cpu::simd
#endif
