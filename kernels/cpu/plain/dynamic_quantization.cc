#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {

void add_dynamic_quantization(KernelTable& /*table*/) {}

}  // namespace flatrun::kernels::cpu::plain
