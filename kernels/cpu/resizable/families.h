#pragma once

#include "kernels/cpu/resizable/sizes.h"

namespace flatrun::kernels::cpu::resizable {

using Run = std::function<void(const Context&)>;

// Each is empty for a primitive of another family.
Run cache_update(Sizes& sizes);
Run elementwise(Sizes& sizes);
Run movement(Sizes& sizes);
Run along_an_axis(Sizes& sizes);

}  // namespace flatrun::kernels::cpu::resizable
