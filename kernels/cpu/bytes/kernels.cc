#include "kernels/cpu/bytes/kernels.h"

namespace flatrun::kernels::cpu::bytes {

void add_all(KernelTable& /*table*/) {}

}  // namespace flatrun::kernels::cpu::bytes
