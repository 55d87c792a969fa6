#pragma once

#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::tables {

void add_all(KernelTable& table);

}  // namespace flatrun::kernels::cpu::tables
