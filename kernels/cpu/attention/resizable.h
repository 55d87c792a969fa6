#pragma once

#include <optional>

#include "kernels/resizable.h"

namespace flatrun::kernels::cpu::simd {

std::optional<Kernel> resizable_attention(const ResizableRequest& request);

}  // namespace flatrun::kernels::cpu::simd
