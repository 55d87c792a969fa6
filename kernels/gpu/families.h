#pragma once

#include "kernels/kernel.h"

namespace flatrun::kernels::gpu {

void add_all(KernelTable& table);

}  // namespace flatrun::kernels::gpu
