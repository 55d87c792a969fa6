#pragma once

#include <cstdint>
#include <optional>

#include "kernels/kernel.h"
#include "kernels/quantized_formulas.h"
#include "kernels/weight_cache.h"

namespace flatrun::kernels::cpu::integer_winograd {

// The weights of an IntegerProduct, in panels as Transforms::filters reads them. They stay bytes, and are transformed
// during a run, since their points would take seven times the memory.
class Filters {
 public:
  // Empty if some image would give a sum of kResultLimit or more.
  static std::optional<Filters> pack(const Request& request, Int width);

  const std::int16_t* zeros(Int panel) const;
  const Byte* taps(Int panel, Int first_pair) const;

 private:
  Filters(Int width, Int pairs) : width_(width), pairs_(pairs) {}

  Int zeros_bytes() const;
  Int panel_bytes() const;
  Int pack_panel(const Tensor& weights, const Tensor& zeros, Int panel, Byte* to) const;

  Int width_;
  Int pairs_;
  WeightCache::Block block_;  // a header, then each panel's zero points and taps
};

}  // namespace flatrun::kernels::cpu::integer_winograd
