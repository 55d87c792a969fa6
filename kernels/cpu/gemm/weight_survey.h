// Finds out whether a product's constant weights can be kept in 16 bits without loss. The optimiser sees only float32,
// so this is where the weights of a 16-bit model become small again.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/cpu/gemm/panel_data.h"
#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::simd {

// Cached like packed weights, for as long as a kernel holds it.
struct WeightForm {
  // Of panels that were packed in this form.
  PanelData view(const void* panels) const;

  DType dtype = DType::kFloat32;  // 16 bits only for large weights that are all finite
  // What the optimiser has folded into each column, and would not fit into 16 bits. Padded to whole vectors.
  std::vector<float> factors;
};

// The form of input 1, whose `column_axis` runs along the rows of the result. Unless it is cached, `fit` is asked
// whether the stored parts are all finite values of a 16-bit dtype, for each that they may be.
std::shared_ptr<const WeightForm> find_form(const Request& request, Int column_axis,
                                            const std::function<bool(DType half)>& fit);

// What to keep in this dtype: the weights or, side by side, what they were before a form's factors.
std::vector<ops::ConstantPtr> parts_to_keep(const ops::ConstantPtr& weights, Int column_axis, DType dtype);

// For a kernel that packs whole tensors.
struct WeightSurvey {
  static WeightSurvey as_given(const Request& request) {
    return {std::make_shared<WeightForm>(), (*request.constants)[1]};
  }

  std::shared_ptr<const WeightForm> form;
  // What to pack, without the form's factors: in float32 or in the form's dtype. It holds what the survey loaded, so
  // do not keep it.
  ops::ConstantPtr values;
};

WeightSurvey survey_weights(const Request& request, Int column_axis);

}  // namespace flatrun::kernels::cpu::simd
