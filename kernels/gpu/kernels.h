// Kernels that run on a device. Their operands and scratch are device memory, aligned to kDeviceAlignment, and they
// only queue work on the context's stream. A primitive may have none, or all of them may decline.
#pragma once

#include <optional>

#include "kernels/kernel.h"

namespace flatrun::kernels::gpu {

std::optional<Kernel> make_kernel(const ops::Primitive& primitive, const Request& request);

// From input 0 to output 0.
Kernel upload_kernel(std::size_t size);
Kernel download_kernel(std::size_t size);
Kernel device_copy_kernel(std::size_t size);

}  // namespace flatrun::kernels::gpu
