#include <algorithm>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/by_samples.h"
#include "kernels/cpu/plain/gemm.h"
#include "kernels/cpu/plain/kernels.h"
#include "ops/primitives/recurrent.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using ops::GruGradient;
using ops::LstmGradient;

template <class T>
Kernel gru_gradient_of(const Request& request) {
  const RecurrentExtents x(request);
  const Gemm gemm = gemm_for(request.dtype());
  return by_samples<T>("plain:gru_gradient", x, [=](const Context& context, Int first, Int count) {
    T* carried = context.output<T>(1) + first * x.units;
    T* gates = context.scratch_as<T>() + first * x.width;
    std::fill_n(carried, count * x.units, 0);
    for (Int step = x.steps - 1; step >= 0; --step) {
      note_work(count * x.units * x.width);
      const Int at = step * x.batch + first;
      const T* slopes = context.input<T>(GruGradient::kSlopes) + at * x.width;
      const T* update = context.input<T>(GruGradient::kUpdate) + at * x.units;
      const T* gradient = context.input<T>(GruGradient::kGradient) + at * x.units;
      T* total = context.output<T>(0) + at * x.units;
      for (Int i = 0; i < count * x.units; ++i) total[i] = gradient[i] + carried[i];
      for (Int gate = 0; gate < 3 * count; ++gate) {
        const T* factors = total + gate / 3 * x.units;
        for (Int i = 0; i < x.units; ++i) gates[gate * x.units + i] = factors[i] * slopes[gate * x.units + i];
      }
      gemm({count, x.units, x.width, x.width, x.width, x.units, false, /*transpose_b=*/true}, gates,
           context.input(GruGradient::kRecurrent), carried);
      for (Int i = 0; i < count * x.units; ++i) carried[i] += total[i] * update[i];
    }
  });
}

// Takes one sample back through one step. `at` counts [steps, batch].
template <class T>
void undo_lstm_step(const Context& context, Gemm gemm, Int units, Int sample, Int at) {
  const Int width = 4 * units;
  T* gates = context.output<T>(0) + at * width;
  if (!context.input<bool>(LstmGradient::kActive)[at]) return std::fill(gates, gates + width, 0);
  T* hidden = context.output<T>(1) + sample * units;
  T* cell = context.output<T>(2) + sample * units;
  const T* slopes = context.input<T>(LstmGradient::kSlopes) + at * width;
  for (Int i = 0; i < units; ++i) {
    const auto of = [&](LstmGradient::Input input) { return context.input<T>(input)[at * units + i]; };
    hidden[i] += of(LstmGradient::kGradient);
    cell[i] += hidden[i] * of(LstmGradient::kCellSlope);
    for (Int gate = 0; gate < 4; ++gate)
      gates[gate * units + i] = (gate < 3 ? cell : hidden)[i] * slopes[gate * units + i];
    cell[i] *= of(LstmGradient::kRetained);
  }
  gemm({1, units, width, width, width, units, false, /*transpose_b=*/true}, gates,
       context.input(LstmGradient::kRecurrent), hidden);
}

template <class T>
Kernel lstm_gradient_of(const Request& request, bool reverse) {
  const RecurrentExtents x(request);
  const Gemm gemm = gemm_for(request.dtype());
  return by_samples<T>("plain:lstm_gradient", x, [=](const Context& context, Int first, Int count) {
    const Int offset = first * x.units;
    std::copy_n(context.input<T>(LstmGradient::kHidden) + offset, count * x.units, context.output<T>(1) + offset);
    std::copy_n(context.input<T>(LstmGradient::kCell) + offset, count * x.units, context.output<T>(2) + offset);
    for (Int step = 0; step < x.steps; ++step) {
      for (Int sample = first; sample < first + count; ++sample) {
        note_work(x.units * x.width);
        undo_lstm_step<T>(context, gemm, x.units, sample, (reverse ? step : x.steps - 1 - step) * x.batch + sample);
      }
    }
  });
}

Kernel gru_gradient(const GruGradient& /*primitive*/, const Request& request) {
  return dispatch_float(request.dtype(), [&]<class T> { return gru_gradient_of<T>(request); });
}

Kernel lstm_gradient(const LstmGradient& primitive, const Request& request) {
  return dispatch_float(request.dtype(), [&]<class T> { return lstm_gradient_of<T>(request, primitive.reverse); });
}

}  // namespace

void add_recurrent_gradients(KernelTable& table) {
  table.add(gru_gradient);
  table.add(lstm_gradient);
}

}  // namespace flatrun::kernels::cpu::plain
