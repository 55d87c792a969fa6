#include "kernels/cpu/attention/resizable.h"

namespace flatrun::kernels::cpu::simd {

std::optional<Kernel> resizable_attention(const ResizableRequest& /*request*/) { return std::nullopt; }

}  // namespace flatrun::kernels::cpu::simd
