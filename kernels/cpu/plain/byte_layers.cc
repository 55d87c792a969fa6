#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {

void add_byte_layers(KernelTable& /*table*/) {}

}  // namespace flatrun::kernels::cpu::plain
