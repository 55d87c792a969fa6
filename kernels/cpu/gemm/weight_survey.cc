#include "kernels/cpu/gemm/weight_survey.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "graph/base/integers.h"
#include "graph/tensor/dtype.h"
#include "kernels/cpu/elementwise/halves.h"
#include "kernels/cpu/loops/pacing.h"
#include "kernels/stored_bytes.h"
#include "kernels/weight_cache.h"
#include "ops/primitives/elementwise.h"

namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Constant;
using ops::ConstantPtr;

// Smaller weights stay in cache, where widening them would only cost time.
constexpr Int kFewestHalves = 1 << 15;
constexpr Int kWidestVector = 16;

// Some columns of the weights, as the model stores them.
struct Part {
  ConstantPtr halves;
  ConstantPtr factors;  // that the optimiser has folded in: one for each column, one for all, or null
};

// Without halves unless the constant is made that way.
Part trace_part(const Constant& constant, Int axis) {
  if (folded_by<ops::Cast>(constant) != nullptr && is_half(constant.sources[0]->type.dtype)) {
    return {constant.sources[0]};
  }
  const auto* binary = folded_by<ops::Binary>(constant);
  if (binary == nullptr || binary->op != ops::BinaryOp::kMultiply) return {};
  const Part scaled = trace_part(*constant.sources[0], axis);
  const Shape& factors = constant.sources[1]->type.shape;
  const Int aligned = axis + std::ssize(factors) - std::ssize(constant.type.shape);
  const bool is_per_column = element_count(factors) == (aligned < 0 ? 1 : factors[aligned]);
  if (scaled.factors || !is_per_column || constant.sources[0]->type != constant.type) return {};
  return {scaled.halves, constant.sources[1]};
}

// There are several where the optimiser has joined projections. Empty unless all have one dtype.
std::vector<Part> trace(const ConstantPtr& weights, Int axis) {
  std::vector<Part> parts;
  for (const ConstantPtr& piece : joined_parts(weights, axis)) {
    const Part& part = parts.emplace_back(trace_part(*piece, axis));
    if (!part.halves || part.halves->type.dtype != parts[0].halves->type.dtype) return {};
  }
  return parts;
}

std::vector<float> join_factors(const std::vector<Part>& parts, Int axis) {
  if (std::ranges::none_of(parts, [](const Part& part) { return part.factors != nullptr; })) return {};
  std::vector<float> all;
  for (const Part& part : parts) {
    const Tensor factors = part.factors ? part.factors->load() : Tensor::of<float>({}, {1});
    for (Int i = 0; i < part.halves->type.shape[axis]; ++i) all.push_back(factors.values<float>()[i % factors.size()]);
  }
  all.resize(round_up(all.size(), kWidestVector));
  return all;
}

// Several parts are always halves.
Tensor join(const std::vector<ConstantPtr>& parts, const Shape& shape, Int axis) {
  if (parts.size() == 1) return parts[0]->load();
  Tensor joined(parts[0]->type.dtype, shape);
  const AxisSplit whole = split_at(shape, axis);
  auto* to = static_cast<Half*>(joined.data());
  for (const ConstantPtr& part : parts) {
    const Tensor values = part->load();
    const Int length = values.shape()[axis] * whole.inner;
    for (Int row = 0; row < whole.outer; ++row, note_work(length)) {
      std::copy_n(static_cast<const Half*>(values.data()) + row * length, length,
                  to + row * whole.extent * whole.inner);
    }
    to += length;
  }
  return joined;
}

// Whether all are finite values of that dtype. Ordinary float32 weights fail at once.
bool are_exact(const Tensor& weights, DType half) {
  constexpr Int kAtOnce = 1024;
  const HalfRows rows = HalfRows::best(half);
  const auto size = static_cast<Int>(weights.size());
  std::array<float, kAtOnce> widened;
  Pace pace;
  for (Int at = 0; at < size; at += kAtOnce, pace.note(kAtOnce)) {
    const Int count = std::min(kAtOnce, size - at);
    if (weights.dtype() == half) rows.widen(static_cast<const Half*>(weights.data()) + at, count, widened.data());
    if (!rows.are_exact(weights.dtype() == half ? widened.data() : &weights.values<float>()[at], count)) return false;
  }
  return true;
}

}  // namespace

PanelData WeightForm::view(const void* panels) const {
  if (!is_half(dtype)) return panels;
  return {panels, HalfTiles::best(dtype), factors.empty() ? nullptr : factors.data()};
}

std::shared_ptr<const WeightForm> find_form(const Request& request, Int column_axis,
                                            const std::function<bool(DType)>& fit) {
  const ConstantPtr& weights = (*request.constants)[1];
  if (element_count(weights->type.shape) < kFewestHalves) return std::make_shared<WeightForm>();
  const auto survey = [&] {
    const std::vector<Part> parts = trace(weights, column_axis);
    for (const DType half : {DType::kBFloat16, DType::kFloat16}) {
      if ((parts.empty() || parts[0].halves->type.dtype == half) && fit(half)) {
        return std::make_shared<WeightForm>(half, join_factors(parts, column_axis));
      }
    }
    return std::make_shared<WeightForm>();
  };
  const ops::Digest key = ops::digest_of(weights->digest, std::string_view("survey"), column_axis);
  return std::static_pointer_cast<const WeightForm>(request.weights->find_or_make(key, sizeof(WeightForm), survey));
}

std::vector<ConstantPtr> parts_to_keep(const ConstantPtr& weights, Int column_axis, DType dtype) {
  std::vector<ConstantPtr> halves;
  if (is_half(dtype)) std::ranges::transform(trace(weights, column_axis), std::back_inserter(halves), &Part::halves);
  return halves.empty() ? std::vector{weights} : halves;
}

WeightSurvey survey_weights(const Request& request, Int column_axis) {
  const ConstantPtr& weights = (*request.constants)[1];
  const auto load = [=](DType dtype) {
    return join(parts_to_keep(weights, column_axis, dtype), weights->type.shape, column_axis);
  };
  Tensor loaded;  // so that packing does not load them again
  const auto form = find_form(request, column_axis, [&](DType half) {
    if (loaded.size() == 0) loaded = load(half);
    return are_exact(loaded, half);
  });
  if (is_half(loaded.dtype()) && !is_half(form->dtype)) loaded = {};
  const auto values = [=] { return loaded.size() > 0 ? loaded : load(form->dtype); };
  return {form, std::make_shared<Constant>(weights->type, weights->digest, values)};
}

}  // namespace flatrun::kernels::cpu::simd
