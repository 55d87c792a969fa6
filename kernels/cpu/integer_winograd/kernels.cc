#include "kernels/cpu/integer_winograd/kernels.h"

namespace flatrun::kernels::cpu::integer_winograd {

void add_all(KernelTable& /*table*/) {}

}  // namespace flatrun::kernels::cpu::integer_winograd
