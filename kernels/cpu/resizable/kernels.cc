#include "kernels/cpu/resizable/kernels.h"

#include "graph/base/check.h"
#include "kernels/cpu/attention/resizable.h"
#include "kernels/cpu/resizable/families.h"
#include "ops/primitives/attention.h"

namespace flatrun::kernels::cpu::resizable {

std::optional<Kernel> make_kernel(const ResizableRequest& request) {
  const ops::Primitive& primitive = request.samples[0].primitive;
  if (primitive.as<ops::Attention>() != nullptr) return simd::resizable_attention(request);
  Sizes sizes(request);
  for (const auto family : {cache_update, elementwise, movement, along_an_axis}) {
    Run run = family(sizes);
    if (run && sizes.are_sound()) return Kernel{text("resizable:{}", primitive.name()), std::move(run)};
  }
  return std::nullopt;
}

}  // namespace flatrun::kernels::cpu::resizable
