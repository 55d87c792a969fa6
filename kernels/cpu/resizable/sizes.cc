#include "kernels/cpu/resizable/sizes.h"

namespace flatrun::kernels::cpu::resizable {

Polynomial Sizes::of(const Samples<Int>& values) {
  const std::optional<Polynomial> fitted = Polynomial::fit(request_.lengths, values);
  require(fitted.has_value());
  return fitted.value_or(Polynomial());
}

Polynomial Sizes::of(const std::function<Int(const Sample&)>& size) {
  const auto& [first, second, third] = request_.samples;
  return of({size(first), size(second), size(third)});
}

Sizes::Split Sizes::split(Int first, Int last) {
  const auto part = [&](Int AxisSplit::* member) {
    return of([&](const Sample& sample) { return split_at(sample.inputs[0].shape, first, last).*member; });
  };
  return {part(&AxisSplit::outer), part(&AxisSplit::extent), part(&AxisSplit::inner)};
}

}  // namespace flatrun::kernels::cpu::resizable
