#pragma once

#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::integer_winograd {

void add_all(KernelTable& table);

}  // namespace flatrun::kernels::cpu::integer_winograd
