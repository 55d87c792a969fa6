#include "ops/primitives/recurrent.h"

#include <algorithm>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/by_samples.h"
#include "kernels/cpu/plain/dynamic_quantization.h"
#include "kernels/cpu/plain/gemm.h"
#include "kernels/cpu/plain/kernels.h"
#include "ops/primitives/dynamic_quantization.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using ops::Gru;
using ops::LinearRecurrence;
using ops::Lstm;
using ops::QuantizedLstm;
using ops::Recurrence;

template <class T>
struct Activation {
  explicit Activation(const ops::Unary& unary, double clip = 0)
      : function(unary), row(unary_row(unary.op, dtype_of<T>())), limit(static_cast<T>(clip)) {}

  // Clips x where it is.
  void operator()(T* x, T* y, Int count) const {
    for (Int i = 0; i < count && limit > 0; ++i) x[i] = std::clamp(x[i], -limit, limit);
    row(x, y, count, function.alpha, function.beta);
  }

  ops::Unary function;
  UnaryRow row;
  T limit;
};

template <class T>
struct Functions {
  explicit Functions(const ops::Activations& given)
      : gate(given.gate, given.clip), candidate(given.candidate, given.clip), output(given.output) {}

  Activation<T> gate;
  Activation<T> candidate;
  Activation<T> output;
};

// One step of one sample.
template <class T>
struct Step {
  const Context& context;
  Int sample;
  Int units;
  const T* projected;
  T* gates;  // comes in as h * recurrent
  T* hidden;
};

// gates = h * recurrent, for `count` samples.
struct FloatProduct {
  explicit FloatProduct(const Request& request) : x(request), gemm(gemm_for(request.dtype())) {}

  void operator()(const Context& context, Int count, const void* hidden, void* gates) const {
    gemm({count, x.width, x.units, x.units, x.width, x.width}, hidden, context.input(Recurrence::kRecurrent), gates);
  }

  RecurrentExtents x;
  Gemm gemm;
};

// The same for a QuantizedLstm.
struct IntegerProduct {
  explicit IntegerProduct(const Request& request)
      : x(request), flip(flip_of(request.inputs[Recurrence::kRecurrent].dtype)) {}

  void operator()(const Context& context, Int count, const float* hidden, float* gates) const {
    for (Int sample = 0; sample < count; ++sample, hidden += x.units, gates += x.width) {
      const DynamicGrid grid = DynamicGrid::covering(std::span(hidden, x.units));
      for (Int column = 0; column < x.width; ++column, note_work(8 * x.units)) {
        const Byte* weights = context.input<Byte>(Recurrence::kRecurrent) + column;
        const Byte zero = context.input<Byte>(QuantizedLstm::kZeros)[column];
        int sum = 0;
        for (Int unit = 0; unit < x.units; ++unit) {
          const int level = quantized(hidden[unit], grid.scale, grid.zero, 0) - grid.zero;
          sum += level * centred(weights[unit * x.width], zero, flip);
        }
        gates[column] = static_cast<float>(sum) * (grid.scale * context.input<float>(QuantizedLstm::kScales)[column]);
      }
    }
  }

  RecurrentExtents x;
  Byte flip;
};

// A cell has advance(step). If it has a state besides h, it also has start(context, offset, count), and
// record(context, offset, count, offset in the sequence) for after each step.
template <class T, class Product = FloatProduct, class Cell>
Kernel recurrence(const char* name, const Request& request, bool reverse, const Cell& cell) {
  const RecurrentExtents x(request);
  const Product multiply(request);
  return by_samples<T>(name, x, [=](const Context& context, Int first, Int count) {
    T* hidden = context.output<T>(1) + first * x.units;
    T* gates = context.scratch_as<T>() + first * x.width;
    std::copy_n(context.input<T>(Recurrence::kHidden) + first * x.units, count * x.units, hidden);
    if constexpr (requires { &Cell::start; }) cell.start(context, first * x.units, count * x.units);
    for (Int step = 0; step < x.steps; ++step) {
      multiply(context, count, hidden, gates);
      for (Int i = 0; i < count; ++i) {
        note_work(16 * x.width);
        const Int at = (reverse ? x.steps - 1 - step : step) * x.batch + first + i;
        T* result = context.output<T>(0) + at * x.units;
        if (context.input<bool>(Recurrence::kActive)[at]) {
          const T* projected = context.input<T>(Recurrence::kProjected) + at * x.width;
          cell.advance({context, first + i, x.units, projected, gates + i * x.width, hidden + i * x.units});
          std::copy_n(hidden + i * x.units, x.units, result);
        } else {
          std::fill_n(result, x.units, 0);
        }
        if constexpr (requires { &Cell::record; }) cell.record(context, (first + i) * x.units, x.units, at * x.units);
      }
    }
  });
}

template <class T>
struct RnnCell {
  void advance(const Step<T>& step) const {
    for (Int i = 0; i < step.units; ++i) step.gates[i] += step.projected[i];
    apply.candidate(step.gates, step.hidden, step.units);
  }

  Functions<T> apply;
};

template <class T>
struct GruCell {
  void advance(const Step<T>& step) const {
    const Int n = step.units;
    const Context& context = step.context;
    T* reset = step.gates;
    T* update = step.gates + n;
    T* candidate = step.gates + 2 * n;
    for (Int i = 0; i < 2 * n; ++i) step.gates[i] += step.projected[i];
    apply.gate(step.gates, step.gates, 2 * n);
    if (gru.reset_first) {
      for (Int i = 0; i < n; ++i) reset[i] *= step.hidden[i];
      gemm({1, n, n, n, 3 * n, n}, reset, context.input<T>(Recurrence::kRecurrent) + 2 * n, candidate);
    }
    for (Int i = 0; i < n; ++i) {
      const T sum = candidate[i] + context.input<T>(Gru::kBias)[i];
      candidate[i] = step.projected[2 * n + i] + (gru.reset_first ? sum : reset[i] * sum);
    }
    apply.candidate(candidate, candidate, n);
    for (Int i = 0; i < n; ++i) step.hidden[i] = update[i] * step.hidden[i] + (1 - update[i]) * candidate[i];
  }

  Gru gru;
  Functions<T> apply{gru.activations};
  Gemm gemm = gemm_for(dtype_of<T>());
};

template <class T>
struct LstmCell {
  static void start(const Context& context, Int offset, Int count) {
    std::copy_n(context.input<T>(Lstm::kCell) + offset, count, context.output<T>(2) + offset);
  }

  void record(const Context& context, Int offset, Int count, Int to) const {
    if (lstm.keeps_cells) std::copy_n(context.output<T>(2) + offset, count, context.output<T>(3) + to);
  }

  void advance(const Step<T>& step) const {
    const Int n = step.units;
    const Context& context = step.context;
    const T* peepholes = context.input<T>(Lstm::kPeepholes);
    T* cell = context.output<T>(2) + step.sample * n;
    T* input = step.gates;
    T* forget = step.gates + n;
    T* candidate = step.gates + 2 * n;
    T* output = step.gates + 3 * n;
    for (Int i = 0; i < 4 * n; ++i) step.gates[i] += step.projected[i];
    for (Int i = 0; i < n; ++i) {
      input[i] += cell[i] * peepholes[i];
      forget[i] += cell[i] * peepholes[n + i];
    }
    apply.gate(input, input, 2 * n);
    apply.candidate(candidate, candidate, n);
    const auto limit = static_cast<T>(lstm.cell_clip);
    for (Int i = 0; i < n; ++i) {
      cell[i] = (lstm.coupled ? 1 - input[i] : forget[i]) * cell[i] + input[i] * candidate[i];
      if (limit > 0) cell[i] = std::clamp(cell[i], -limit, limit);
      output[i] += cell[i] * peepholes[2 * n + i];
    }
    apply.gate(output, output, n);
    apply.output(cell, step.hidden, n);
    for (Int i = 0; i < n; ++i) step.hidden[i] *= output[i];
  }

  Lstm lstm;
  Functions<T> apply{lstm.activations};
};

Kernel rnn(const ops::Rnn& primitive, const Request& request) {
  return dispatch_float(request.dtype(), [&]<class T> {
    return recurrence<T>("plain:rnn", request, primitive.reverse, RnnCell<T>{Functions<T>(primitive.activations)});
  });
}

Kernel gru(const Gru& primitive, const Request& request) {
  return dispatch_float(request.dtype(), [&]<class T> {
    return recurrence<T>("plain:gru", request, primitive.reverse, GruCell<T>{primitive});
  });
}

Kernel lstm(const Lstm& primitive, const Request& request) {
  return dispatch_float(request.dtype(), [&]<class T> {
    return recurrence<T>("plain:lstm", request, primitive.reverse, LstmCell<T>{primitive});
  });
}

Kernel quantized_lstm(const QuantizedLstm& primitive, const Request& request) {
  return recurrence<float, IntegerProduct>("plain:quantized_lstm", request, primitive.lstm.reverse,
                                           LstmCell<float>{primitive.lstm});
}

Kernel linear_recurrence(const LinearRecurrence& /*primitive*/, const Request& request) {
  const AxisSplit x = split_at(request.shape(0), 0);
  return dispatch_float(request.dtype(), [&]<class T> {
    const auto run = [x](const Context& context) {
      context.threads.for_ranges(
          x.inner, x.extent,
          [&](Int begin, Int end) {
            const T* previous = context.input<T>(LinearRecurrence::kInitial);
            for (Int row = 0; row < x.extent * x.inner; row += x.inner) {
              note_work(end - begin);
              const T* factors = context.input<T>(LinearRecurrence::kFactors) + row;
              const T* terms = context.input<T>(LinearRecurrence::kTerms) + row;
              T* y = context.output<T>() + row;
              for (Int i = begin; i < end; ++i) y[i] = factors[i] * previous[i] + terms[i];
              previous = y;
            }
          },
          ThreadPool::Cut::kNever);
    };
    return Kernel{"plain:linear_recurrence", run};
  });
}

}  // namespace

void add_recurrent(KernelTable& table) {
  table.add(rnn);
  table.add(gru);
  table.add(lstm);
  table.add(quantized_lstm);
  table.add(linear_recurrence);
}

}  // namespace flatrun::kernels::cpu::plain
