#include "kernels/cpu/gemm/weight_survey.h"

#include <algorithm>
#include <string_view>

#include "graph/base/integers.h"
#include "graph/tensor/dtype.h"
#include "kernels/cpu/elementwise/halves.h"
#include "kernels/cpu/loops/pacing.h"
#include "kernels/weight_cache.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/movement.h"

namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Constant;
using ops::ConstantPtr;

// Smaller weights stay in cache, where widening them would only cost time.
constexpr Int kFewestHalves = 1 << 15;
constexpr Int kWidestVector = 16;

template <class P>
const P* folded_by(const Constant& constant) {
  return constant.folded ? constant.folded->as<P>() : nullptr;
}

// Whether the constant is 16-bit weights, widened, times one number or one for each position along the axis.
bool is_scaled(const Constant& constant, Int axis) {
  const auto* binary = folded_by<ops::Binary>(constant);
  if (binary == nullptr || binary->op != ops::BinaryOp::kMultiply) return false;
  const Constant& weights = *constant.sources[0];
  const Shape& factors = constant.sources[1]->type.shape;
  const Int aligned = axis + std::ssize(factors) - std::ssize(constant.type.shape);
  return folded_by<ops::Cast>(weights) != nullptr && is_half(weights.sources[0]->type.dtype) &&
         weights.type == constant.type && element_count(factors) == (aligned < 0 ? 1 : factors[aligned]);
}

// The optimiser joins the projections of attention side by side.
std::vector<const Constant*> parts_of(const Constant& constant, Int axis) {
  const auto* concat = folded_by<ops::Concat>(constant);
  if (concat == nullptr || concat->axis != axis) return {&constant};
  std::vector<const Constant*> parts;
  for (const ConstantPtr& source : constant.sources) parts.push_back(source.get());
  return parts;
}

// Empty if no part is scaled.
std::vector<float> factors_of(const Constant& constant, Int axis) {
  const std::vector parts = parts_of(constant, axis);
  if (std::ranges::none_of(parts, [&](const Constant* part) { return is_scaled(*part, axis); })) return {};
  std::vector<float> all;
  for (const Constant* part : parts) {
    const Tensor factors = is_scaled(*part, axis) ? part->sources[1]->load() : Tensor::of<float>({}, {1});
    for (Int i = 0; i < part->type.shape[axis]; ++i) all.push_back(factors.values<float>()[i % factors.size()]);
  }
  all.resize(round_up(all.size(), kWidestVector));
  return all;
}

Tensor load_unscaled(const Constant& constant, Int axis) {
  const auto load = [&](const Constant& part) { return is_scaled(part, axis) ? part.sources[0]->load() : part.load(); };
  const std::vector parts = parts_of(constant, axis);
  if (parts.size() == 1) return load(*parts[0]);
  Tensor joined(DType::kFloat32, constant.type.shape);
  const AxisSplit whole = split_at(constant.type.shape, axis);
  float* to = joined.values<float>().data();
  for (const Constant* part : parts) {
    const Tensor values = load(*part);
    const Int length = part->type.shape[axis] * whole.inner;
    for (Int row = 0; row < whole.outer; ++row, note_work(length)) {
      std::copy_n(values.values<float>().data() + row * length, length, to + row * whole.extent * whole.inner);
    }
    to += length;
  }
  return joined;
}

// Ordinary float32 weights fail at once.
bool fits(const Tensor& weights, DType half) {
  constexpr Int kAtOnce = 1024;
  const HalfRows rows = HalfRows::best(half);
  const std::span values = weights.values<float>();
  Pace pace;
  for (Int at = 0; at < std::ssize(values); at += kAtOnce, pace.note(kAtOnce)) {
    if (!rows.are_exact(&values[at], std::min(kAtOnce, std::ssize(values) - at))) return false;
  }
  return true;
}

DType narrowest_dtype(const Tensor& weights) {
  if (fits(weights, DType::kBFloat16)) return DType::kBFloat16;
  return fits(weights, DType::kFloat16) ? DType::kFloat16 : DType::kFloat32;
}

}  // namespace

PanelData WeightForm::view(const void* panels) const {
  if (!is_half(dtype)) return panels;
  return {panels, HalfTiles::best(dtype), factors.empty() ? nullptr : factors.data()};
}

WeightSurvey survey_weights(const Request& request, Int column_axis) {
  const ConstantPtr& weights = (*request.constants)[1];
  if (element_count(weights->type.shape) < kFewestHalves) return WeightSurvey::as_given(request);

  ConstantPtr loaded;  // so that packing does not load them again
  const auto survey = [&] {
    std::vector<float> factors = factors_of(*weights, column_axis);
    const Tensor values = factors.empty() ? weights->load() : load_unscaled(*weights, column_axis);
    const DType dtype = narrowest_dtype(values);
    if (is_half(dtype) || factors.empty()) {
      loaded = std::make_shared<Constant>(weights->type, weights->digest, [values] { return values; });
    }
    return is_half(dtype) ? std::make_shared<WeightForm>(dtype, std::move(factors)) : std::make_shared<WeightForm>();
  };
  const ops::Digest key = ops::digest_of(weights->digest, std::string_view("survey"), column_axis);
  const auto form =
      std::static_pointer_cast<const WeightForm>(request.weights->find_or_make(key, sizeof(WeightForm), survey));
  if (loaded || form->factors.empty()) return {form, loaded ? loaded : weights};
  const auto load = [=] { return load_unscaled(*weights, column_axis); };
  return {form, std::make_shared<Constant>(weights->type, weights->digest, load)};
}

}  // namespace flatrun::kernels::cpu::simd
