#pragma once

#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::blocks {

void add_all(KernelTable& table);

}  // namespace flatrun::kernels::cpu::blocks
