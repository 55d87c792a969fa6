// LSTM and GRU in float32.
#include <algorithm>
#include <span>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/gemm/weight_survey.h"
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
    if (request.constant(Recurrence::kRecurrent) == nullptr) return;
    WeightSurvey survey = survey_weights(request, 1);
    if (!survey.form->factors.empty()) survey = WeightSurvey::as_given(request);  // they would be in another order
    form_ = survey.form;
    const ops::Digest layout = ops::digest_of(std::string_view("recurrent"), shape_.lanes, panels_, form_->dtype);
    packed_ = request.weights->packed(*survey.values, layout, shape_.weight_count() * size_of(form_->dtype),
                                      [&](const Tensor& value, void* to) { pack_in_form(value, to); });
    data_ = form_->view(packed_.get());
  }

  std::vector<int> absorbed_inputs() const override {
    return packed_ ? std::vector<int>{Recurrence::kRecurrent} : std::vector<int>();
  }

  std::size_t scratch_bytes() const override { return packed_ ? 0 : shape_.weight_count() * sizeof(float); }

  void prepare(const Context& context) const override {
    if (!packed_) pack(context.input<float>(Recurrence::kRecurrent), context.scratch_as<float>());
  }

  void multiply(const Task& task) const override {
    const PanelData weights = packed_ ? data_ : PanelData(task.scratch);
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
        strip.columns = panel.width;
        strip.c = task.products + task.samples.begin * strip.c_stride + left + panel.first;
        weights.multiply(tiles_, strip, panel, (left + panel.first) * shape_.units);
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

  void pack_in_form(const Tensor& weights, void* to) const {
    if (!is_half(form_->dtype)) return pack(weights.values<float>().data(), static_cast<float*>(to));
    std::vector<float> wide(shape_.weight_count());
    const Tensor widened = weights.to(DType::kFloat32);
    pack(widened.values<float>().data(), wide.data());
    HalfRows::best(form_->dtype).round(wide.data(), std::ssize(wide), static_cast<Half*>(to));
  }

  Tiles tiles_ = Tiles::best();
  RecurrentShape shape_;
  bool reset_first_;
  Panels panels_;  // of one group
  std::shared_ptr<const WeightForm> form_;
  WeightCache::Block packed_;
  PanelData data_{nullptr};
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
