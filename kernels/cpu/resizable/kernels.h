#pragma once

#include <optional>

#include "kernels/resizable.h"

namespace flatrun::kernels::cpu::resizable {

// Nothing if the primitive has no resizable kernel, or that declines.
std::optional<Kernel> make_kernel(const ResizableRequest& request);

}  // namespace flatrun::kernels::cpu::resizable
