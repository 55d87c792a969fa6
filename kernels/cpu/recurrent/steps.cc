#include "kernels/cpu/recurrent/steps.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/gemm/microkernel.h"

namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Lstm;
using ops::Recurrence;

class Steps {
 public:
  Steps(const Cell& cell, std::shared_ptr<const RecurrentWeights> weights, const Request& request)
      : cell_(cell), shape_(request), weights_(std::move(weights)) {
    // Samples never wait for one another. Units do after every step, but each thread then reads only its own weights.
    constexpr Int kWeightsWorthAThread = 1 << 15;
    constexpr Int kSamplesWorthAThread = 3;
    if (shape_.batch < kSamplesWorthAThread * request.threads) {
      unit_parts_ = std::clamp<Int>(shape_.weight_count() / kWeightsWorthAThread, 1,
                                    std::min<Int>(request.threads, shape_.groups));
    }
  }

  // That of the weights, the products, a second h, and an h that is reset.
  std::size_t scratch_bytes() const {
    return weights_->scratch_bytes() + shape_.batch * (shape_.row_width() + 2 * shape_.units) * sizeof(float);
  }

  void operator()(const Context& context) const {
    weights_->prepare(context);
    const Int state_size = shape_.batch * shape_.units;
    auto* products = reinterpret_cast<float*>(context.scratch + weights_->scratch_bytes());
    float* spare = products + shape_.batch * shape_.row_width();
    float* reset = spare + state_size;
    // The steps write to each in turn, and the last to the result.
    std::array hidden{context.output<float>(1), spare};
    if (shape_.steps % 2 == 1) std::swap(hidden[0], hidden[1]);
    std::copy_n(context.input<float>(Recurrence::kHidden), state_size, hidden[0]);
    if (has_memory()) std::copy_n(context.input<float>(Lstm::kCell), state_size, context.output<float>(2));

    // All units must be through a phase before any starts the next.
    const Int phases = cell_.reset_first ? 2 : 1;
    const auto advance = [&](Int turn, Range samples, Range groups, Int part) {
      note_work(samples.size() * shape_.weight_count() / 8 + 256);
      const Int step = turn / phases;
      const auto phase = static_cast<int>(turn % phases);
      const bool resets = cell_.reset_first && phase == 0;
      const float* previous = hidden[step % 2];
      weights_->multiply(
          {phase == 0 ? previous : reset, products, samples, groups, phase, step % 2 == 1, context.scratch, part});
      finish(context, resets ? reset_cell() : cell_.advance, step, previous, resets ? reset : hidden[1 - step % 2],
             products, samples, groups);
    };
    const Int turns = shape_.steps * phases;
    const Range groups{0, shape_.groups};
    if (unit_parts_ == 1) {
      return context.threads.for_parts(
          shape_.batch, shape_.steps * shape_.weight_count() / 8,
          [&](Int begin, Int end, Int part) {
            for (Int turn = 0; turn < turns; ++turn) advance(turn, {begin, end}, groups, part);
          },
          ThreadPool::Cut::kNever);
    }
    for (Int turn = 0; turn < turns; ++turn) {
      context.threads.run(unit_parts_,
                          [&](Int part) { advance(turn, {0, shape_.batch}, groups.share(part, unit_parts_), part); });
    }
  }

 private:
  bool has_memory() const { return shape_.gates == 4; }

  void finish(const Context& context, CellFunction cell, Int step, const float* previous, float* next,
              const float* products, Range samples, Range groups) const {
    const Int unit = groups.begin * shape_.lanes;
    const Int count = std::min(groups.end * shape_.lanes, shape_.units) - unit;
    for (Int sample = samples.begin; sample < samples.end; ++sample) {
      const Int row = (cell_.reverse ? shape_.steps - 1 - step : step) * shape_.batch + sample;
      const Int state = sample * shape_.units + unit;
      float* result = context.output<float>(0) + row * shape_.units + unit;
      float* memory = has_memory() ? context.output<float>(2) + state : nullptr;
      if (context.input<bool>(Recurrence::kActive)[row]) {
        cell({.count = count,
              .gate_stride = shape_.units,
              .products = products + (sample * shape_.groups + groups.begin) * shape_.group_width,
              .projected = context.input<float>(Recurrence::kProjected) + row * shape_.gates * shape_.units + unit,
              .previous = previous + state,
              .next = next + state,
              .result = result,
              .bias = has_memory() ? nullptr : context.input<float>(ops::Gru::kBias) + unit,
              .memory = memory,
              .peepholes = has_memory() ? context.input<float>(Lstm::kPeepholes) + unit : nullptr,
              .clip = cell_.clip});
      } else {
        std::copy_n(previous + state, count, next + state);
        std::fill_n(result, count, 0.F);
      }
      if (cell_.keeps_memory) std::copy_n(memory, count, context.output<float>(3) + row * shape_.units + unit);
    }
  }

  Cell cell_;
  RecurrentShape shape_;
  std::shared_ptr<const RecurrentWeights> weights_;
  Int unit_parts_ = 1;
};

}  // namespace

RecurrentShape::RecurrentShape(const Request& request)
    : steps(request.shape(0)[0]),
      batch(request.shape(0)[1]),
      units(request.result().shape[2]),
      gates(request.shape(0)[2] / units),
      lanes(Tiles::best().lanes),
      groups(ceil_divide(units, lanes)),
      group_width(gates * lanes) {}

std::optional<Cell> Cell::of(const Lstm& lstm) {
  if (!lstm.activations.are_usual() || lstm.coupled) return std::nullopt;
  return Cell{.advance = lstm_cell(),
              .reverse = lstm.reverse,
              .clip = static_cast<float>(lstm.cell_clip),
              .keeps_memory = lstm.keeps_cells};
}

std::optional<Cell> Cell::of(const ops::Gru& gru) {
  if (!gru.activations.are_usual()) return std::nullopt;
  return Cell{gru_cell(gru.reset_first), gru.reverse, gru.reset_first};
}

Kernel recurrent_kernel(std::string name, const Cell& cell, std::shared_ptr<const RecurrentWeights> weights,
                        const Request& request) {
  std::vector<int> absorbed = weights->absorbed_inputs();
  const Steps steps(cell, std::move(weights), request);
  return {
      .name = std::move(name), .run = steps, .scratch_bytes = steps.scratch_bytes(), .absorbed = std::move(absorbed)};
}

}  // namespace flatrun::kernels::cpu::simd
