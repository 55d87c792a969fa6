#include "kernels/cpu/dynamic/kernels.h"

namespace flatrun::kernels::cpu::dynamic {

void add_all(KernelTable& /*table*/) {}

}  // namespace flatrun::kernels::cpu::dynamic
