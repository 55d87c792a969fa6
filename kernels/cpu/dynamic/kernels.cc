#include "kernels/cpu/dynamic/kernels.h"

namespace flatrun::kernels::cpu::dynamic {

void add_grid(KernelTable& table);
void add_lstm(KernelTable& table);

void add_all(KernelTable& table) {
  add_grid(table);
  add_lstm(table);
}

}  // namespace flatrun::kernels::cpu::dynamic
