#include "kernels/cpu/plain/normalization.h"

#include <cmath>
#include <limits>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/loops/lanes.h"
#include "kernels/cpu/loops/pacing.h"
#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

template <class Step>
void for_elements(Int count, const Step& step) {
  for (const auto [begin, end] : Instalments(count, 4)) {
    for (Int i = begin; i < end; ++i) step(i);
  }
}

template <class T>
void softmax_line(const T* x, T* y, Int count, Int stride, bool log) {
  double peak = -std::numeric_limits<double>::infinity();
  for_elements(count, [&](Int i) { peak = std::max<double>(peak, x[i * stride]); });
  double total = 0;
  for_elements(count, [&](Int i) { total += std::exp(x[i * stride] - peak); });
  const double log_total = std::log(total);
  for_elements(count, [&](Int i) {
    const double shifted = x[i * stride] - peak;
    y[i * stride] = static_cast<T>(log ? shifted - log_total : std::exp(shifted) / total);
  });
}

template <class T>
void normalize(const T* x, const T* scale, const T* shift, T* y, Int count, const ops::LayerNorm& norm) {
  double mean = 0;
  for_elements(count, [&](Int i) { mean += x[i]; });
  mean /= static_cast<double>(count);
  double variance = 0;
  for_elements(count, [&](Int i) {
    const double square = (x[i] - mean) * (x[i] - mean);
    variance += norm.squares_in_double ? square : static_cast<T>(square);
  });
  const double deviation = std::sqrt(variance / static_cast<double>(count) + norm.epsilon);
  for_elements(count, [&](Int i) { y[i] = static_cast<T>((x[i] - mean) / deviation * scale[i] + shift[i]); });
}

Kernel softmax(const ops::Softmax& primitive, const Request& request) {
  const AxisSplit x = split_at(request.shape(0), primitive.axis);
  return dispatch_float(request.dtype(), [&]<class T> {
    const auto run = [=](const Context& context) {
      for_lanes<1>(context.threads, x, 32, [&](const Lanes& line) {
        softmax_line(context.input<T>(0) + line.first, context.output<T>() + line.first, x.extent, x.inner,
                     primitive.log);
      });
    };
    return Kernel{.name = "plain:softmax", .run = run, .overwritable = {0}};
  });
}

Kernel layer_norm(const ops::LayerNorm& primitive, const Request& request) {
  const AxisSplit x = split_at(request.shape(0), std::ssize(request.shape(0)) - 1);
  return dispatch_float(request.dtype(), [&]<class T> {
    const auto run = [=](const Context& context) {
      for_lanes<1>(context.threads, x, 8, [&](const Lanes& row) {
        normalize(context.input<T>(0) + row.first, context.input<T>(1), context.input<T>(2),
                  context.output<T>() + row.first, x.extent, primitive);
      });
    };
    return Kernel{.name = "plain:layer_norm", .run = run, .overwritable = {0}};
  });
}

}  // namespace

void normalize_row(const float* x, const float* scale, const float* shift, float* y, Int count,
                   const ops::LayerNorm& norm) {
  normalize(x, scale, shift, y, count, norm);
}

void add_normalization(KernelTable& table) {
  table.add(softmax);
  table.add(layer_norm);
}

}  // namespace flatrun::kernels::cpu::plain
