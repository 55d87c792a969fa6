#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {

void add_packing(KernelTable& /*table*/) {}

}  // namespace flatrun::kernels::cpu::plain
