#include "kernels/cpu/resizable/kernels.h"

#include "kernels/cpu/attention/resizable.h"
#include "ops/primitives/attention.h"

namespace flatrun::kernels::cpu::resizable {

std::optional<Kernel> make_kernel(const ResizableRequest& request) {
  if (request.samples[0].primitive.as<ops::Attention>() != nullptr) return simd::resizable_attention(request);
  return std::nullopt;
}

}  // namespace flatrun::kernels::cpu::resizable
