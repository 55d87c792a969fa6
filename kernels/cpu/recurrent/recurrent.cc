// LSTM and GRU. The weights are grouped by vectors of units, so a thread can take some units through a whole step.
#include "ops/primitives/recurrent.h"

#include <algorithm>
#include <array>
#include <span>

#include "kernels/cpu/gemm/panels.h"
#include "kernels/cpu/gemm/partition.h"
#include "kernels/cpu/recurrent/cells.h"
#include "kernels/cpu/simd/kernels.h"

namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Lstm;
using ops::Recurrence;

struct Cell {
  CellFunction advance;
  bool reverse;
  bool reset_first = false;
  float clip = 0;
  bool keeps_memory = false;
};

class Steps {
 public:
  Steps(const Cell& cell, const Request& request)
      : cell_(cell),
        steps_(request.shape(0)[0]),
        batch_(request.shape(0)[1]),
        units_(request.result().shape[2]),
        gates_(request.shape(0)[2] / units_),
        groups_(ceil_divide(units_, tiles_.lanes)),
        group_width_(gates_ * tiles_.lanes),
        panels_(cut_group()) {
    // Samples never wait for one another. Units do after every step, but each thread then reads only its own weights.
    constexpr Int kWeightsWorthAThread = 1 << 15;
    constexpr Int kSamplesWorthAThread = 3;
    if (batch_ < kSamplesWorthAThread * request.threads) {
      unit_parts_ = std::clamp<Int>(weight_count() / kWeightsWorthAThread, 1, std::min<Int>(request.threads, groups_));
    }
    if (const ops::Constant* weights = request.constant(Recurrence::kRecurrent)) {
      packed_ = request.weights->packed(*weights, ops::digest_of(std::string_view("recurrent"), tiles_.lanes, panels_),
                                        weight_count() * sizeof(float), [&](const Tensor& value, void* to) {
                                          pack(value.values<float>().data(), static_cast<float*>(to));
                                        });
    }
  }

  bool keeps_weights() const { return packed_ != nullptr; }

  // The weights unless they are kept, the products, a second h, and an h that is reset.
  std::size_t scratch_bytes() const {
    return ((keeps_weights() ? 0 : weight_count()) + batch_ * (groups_ * group_width_ + 2 * units_)) * sizeof(float);
  }

  void run(const Context& context) const {
    auto* fresh = context.scratch_as<float>();
    if (!keeps_weights()) pack(context.input<float>(Recurrence::kRecurrent), fresh);
    const float* weights = keeps_weights() ? static_cast<const float*>(packed_.get()) : fresh;
    float* products = fresh + (keeps_weights() ? 0 : weight_count());
    // The steps write to each in turn, and the last to the result.
    std::array hidden{context.output<float>(1), products + batch_ * groups_ * group_width_};
    if (steps_ % 2 == 1) std::swap(hidden[0], hidden[1]);
    std::copy_n(context.input<float>(Recurrence::kHidden), batch_ * units_, hidden[0]);
    if (has_memory()) std::copy_n(context.input<float>(Lstm::kCell), batch_ * units_, context.output<float>(2));
    float* reset = products + batch_ * (groups_ * group_width_ + units_);

    // All units must be through a phase before any starts the next.
    const Int phases = cell_.reset_first ? 2 : 1;
    const auto advance = [&](Int phase, Range samples, Range groups) {
      note_work(samples.size() * weight_count() / 8 + 256);
      const Int step = phase / phases;
      const bool resets = cell_.reset_first && phase % 2 == 0;
      const float* previous = hidden[step % 2];
      const std::span panels = cell_.reset_first ? std::span(panels_).subspan(phase % 2, 1) : std::span(panels_);
      multiply(phase % phases == 0 ? previous : reset, weights, panels, products, samples, groups,
               /*backwards=*/step % 2 == 1);
      finish(context, resets ? reset_cell() : cell_.advance, step, previous, resets ? reset : hidden[1 - step % 2],
             products, samples, groups);
    };
    if (unit_parts_ == 1) {
      return context.threads.for_ranges(
          batch_, steps_ * weight_count() / 8,
          [&](Int begin, Int end) {
            for (Int phase = 0; phase < steps_ * phases; ++phase) advance(phase, {begin, end}, {0, groups_});
          },
          ThreadPool::Cut::kNever);
    }
    for (Int phase = 0; phase < steps_ * phases; ++phase) {
      context.threads.run(unit_parts_,
                          [&](Int part) { advance(phase, {0, batch_}, Range{0, groups_}.share(part, unit_parts_)); });
    }
  }

 private:
  Int weight_count() const { return groups_ * group_width_ * units_; }
  bool has_memory() const { return gates_ == 4; }

  // A GRU that resets first multiplies its candidate's panel by another h.
  Panels cut_group() const {
    const Int lanes = tiles_.lanes;
    return cell_.reset_first ? Panels{{0, 2 * lanes, 2 * lanes}, {2 * lanes, lanes, lanes}}
                             : cut_into_panels(group_width_, tiles_);
  }

  // From [units, gates, units] to the panels of a matrix [units, gates, lanes] for each group.
  void pack(const float* weights, float* to) const {
    for (Int unit = 0; unit < units_; unit += tiles_.lanes) {
      const Int count = std::min(tiles_.lanes, units_ - unit);
      for (const Panel& panel : panels_) {
        for (Int row = 0; row < units_; ++row) {
          for (Int gate = panel.first / tiles_.lanes; gate * tiles_.lanes < panel.first + panel.width; ++gate) {
            to = std::fill_n(std::copy_n(weights + (row * gates_ + gate) * units_ + unit, count, to),
                             tiles_.lanes - count, 0.F);
          }
        }
      }
    }
  }

  // Going back and forth starts each step with the weights that are still in cache.
  void multiply(const float* hidden, const float* weights, std::span<const Panel> panels, float* products,
                Range samples, Range groups, bool backwards) const {
    const Segment row{0, units_};
    Strip strip{.a = hidden + samples.begin * units_,
                .a_stride = units_,
                .rows = samples.size(),
                .segments = {&row, 1},
                .c_stride = groups_ * group_width_};
    for (Int i = 0; i < groups.size(); ++i) {
      const Int left = (backwards ? groups.end - 1 - i : groups.begin + i) * group_width_;
      for (const Panel& panel : panels) {
        strip.b = weights + (left + panel.first) * units_;
        strip.columns = panel.width;
        strip.c = products + samples.begin * strip.c_stride + left + panel.first;
        tiles_.multiply(strip);
      }
    }
  }

  void finish(const Context& context, CellFunction cell, Int step, const float* previous, float* next,
              const float* products, Range samples, Range groups) const {
    const Int unit = groups.begin * tiles_.lanes;
    const Int count = std::min(groups.end * tiles_.lanes, units_) - unit;
    for (Int sample = samples.begin; sample < samples.end; ++sample) {
      const Int row = (cell_.reverse ? steps_ - 1 - step : step) * batch_ + sample;
      const Int state = sample * units_ + unit;
      float* result = context.output<float>(0) + row * units_ + unit;
      float* memory = has_memory() ? context.output<float>(2) + state : nullptr;
      if (context.input<bool>(Recurrence::kActive)[row]) {
        cell({.count = count,
              .gate_stride = units_,
              .products = products + (sample * groups_ + groups.begin) * group_width_,
              .projected = context.input<float>(Recurrence::kProjected) + row * gates_ * units_ + unit,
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
      if (cell_.keeps_memory) std::copy_n(memory, count, context.output<float>(3) + row * units_ + unit);
    }
  }

  Tiles tiles_ = Tiles::best();
  Cell cell_;
  Int steps_;
  Int batch_;
  Int units_;
  Int gates_;
  Int groups_;
  Int group_width_;
  Panels panels_;  // of one group
  Int unit_parts_ = 1;
  WeightCache::Block packed_;
};

Kernel recurrence(std::string_view name, const Steps& steps) {
  Kernel kernel{kernel_name(name), [steps](const Context& context) { steps.run(context); }, steps.scratch_bytes()};
  if (steps.keeps_weights()) kernel.absorbed = {Recurrence::kRecurrent};
  return kernel;
}

std::optional<Kernel> lstm(const Lstm& primitive, const Request& request) {
  if (request.dtype() != DType::kFloat32 || !primitive.activations.are_usual() || primitive.coupled)
    return std::nullopt;
  const Cell cell{.advance = lstm_cell(),
                  .reverse = primitive.reverse,
                  .clip = static_cast<float>(primitive.cell_clip),
                  .keeps_memory = primitive.keeps_cells};
  return recurrence("lstm", {cell, request});
}

std::optional<Kernel> gru(const ops::Gru& primitive, const Request& request) {
  if (request.dtype() != DType::kFloat32 || !primitive.activations.are_usual()) return std::nullopt;
  return recurrence("gru", {{gru_cell(primitive.reset_first), primitive.reverse, primitive.reset_first}, request});
}

}  // namespace

void add_recurrent(KernelTable& table) {
  table.add(lstm);
  table.add(gru);
}

}  // namespace flatrun::kernels::cpu::simd
