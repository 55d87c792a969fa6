// LSTM and GRU in float32.
#include <algorithm>
#include <span>

#include "kernels/cpu/gemm/panels.h"
#include "kernels/cpu/recurrent/steps.h"
#include "kernels/cpu/simd/kernels.h"

namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Recurrence;

// Weights that are not constant are packed into the scratch in each run.
class FloatWeights final : public RecurrentWeights {
 public:
  FloatWeights(const Request& request, bool reset_first)
      : shape_(request), reset_first_(reset_first), panels_(cut_group()) {
    if (const ops::Constant* weights = request.constant(Recurrence::kRecurrent)) {
      packed_ = request.weights->packed(*weights, ops::digest_of(std::string_view("recurrent"), shape_.lanes, panels_),
                                        shape_.weight_count() * sizeof(float), [&](const Tensor& value, void* to) {
                                          pack(value.values<float>().data(), static_cast<float*>(to));
                                        });
    }
  }

  std::vector<int> absorbed_inputs() const override {
    return packed_ ? std::vector<int>{Recurrence::kRecurrent} : std::vector<int>();
  }

  std::size_t scratch_bytes() const override { return packed_ ? 0 : shape_.weight_count() * sizeof(float); }

  void prepare(const Context& context) const override {
    if (!packed_) pack(context.input<float>(Recurrence::kRecurrent), context.scratch_as<float>());
  }

  void multiply(const Task& task) const override {
    const auto* weights = static_cast<const float*>(packed_ ? packed_.get() : task.scratch);
    const std::span panels = reset_first_ ? std::span(panels_).subspan(task.phase, 1) : std::span(panels_);
    const Segment row{0, shape_.units};
    Strip strip{.a = task.hidden + task.samples.begin * shape_.units,
                .a_stride = shape_.units,
                .rows = task.samples.size(),
                .segments = {&row, 1},
                .c_stride = shape_.row_width()};
    for (Int i = 0; i < task.groups.size(); ++i) {
      const Int left = task.group(i) * shape_.group_width;
      for (const Panel& panel : panels) {
        strip.b = weights + (left + panel.first) * shape_.units;
        strip.columns = panel.width;
        strip.c = task.products + task.samples.begin * strip.c_stride + left + panel.first;
        tiles_.multiply(strip);
      }
    }
  }

 private:
  // A GRU that resets first multiplies its candidate's panel by another h.
  Panels cut_group() const {
    const Int lanes = shape_.lanes;
    return reset_first_ ? Panels{{0, 2 * lanes, 2 * lanes}, {2 * lanes, lanes, lanes}}
                        : cut_into_panels(shape_.group_width, tiles_);
  }

  // From [units, gates, units] to the panels of a matrix [units, gates, lanes] for each group.
  void pack(const float* weights, float* to) const {
    const Int units = shape_.units;
    const Int lanes = shape_.lanes;
    for (Int unit = 0; unit < units; unit += lanes) {
      const Int count = std::min(lanes, units - unit);
      for (const Panel& panel : panels_) {
        for (Int row = 0; row < units; ++row) {
          for (Int gate = panel.first / lanes; gate * lanes < panel.first + panel.width; ++gate) {
            const float* from = weights + (row * shape_.gates + gate) * units + unit;
            to = std::fill_n(std::copy_n(from, count, to), lanes - count, 0.F);
          }
        }
      }
    }
  }

  Tiles tiles_ = Tiles::best();
  RecurrentShape shape_;
  bool reset_first_;
  Panels panels_;  // of one group
  WeightCache::Block packed_;
};

template <class Primitive>
std::optional<Kernel> recurrence(const Primitive& primitive, const Request& request) {
  const std::optional<Cell> cell = Cell::of(primitive);
  if (!cell || request.dtype() != DType::kFloat32) return std::nullopt;
  return recurrent_kernel(kernel_name(Primitive::kName), *cell,
                          std::make_shared<FloatWeights>(request, cell->reset_first), request);
}

}  // namespace

void add_recurrent(KernelTable& table) {
  table.add(recurrence<ops::Lstm>);
  table.add(recurrence<ops::Gru>);
}

}  // namespace flatrun::kernels::cpu::simd
