#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {

void add_block_quantization(KernelTable& /*table*/) {}

}  // namespace flatrun::kernels::cpu::plain
