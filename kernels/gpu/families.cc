#include "kernels/gpu/families.h"

namespace flatrun::kernels::gpu {

// Not in the header, so that a new family recompiles no other.
void add_attention(KernelTable& table);
void add_elementwise(KernelTable& table);
void add_indexing(KernelTable& table);
void add_matmul(KernelTable& table);
void add_movement(KernelTable& table);
void add_quantization(KernelTable& table);
void add_recurrent(KernelTable& table);
void add_reduction(KernelTable& table);
void add_windows(KernelTable& table);

void add_all(KernelTable& table) {
  add_attention(table);
  add_elementwise(table);
  add_indexing(table);
  add_matmul(table);
  add_movement(table);
  add_quantization(table);
  add_recurrent(table);
  add_reduction(table);
  add_windows(table);
}

}  // namespace flatrun::kernels::gpu
