#include "kernels/cpu/precision.h"

#include "graph/base/check.h"
#include "kernels/cpu/gemm/half_microkernel.h"

namespace flatrun::kernels::cpu {

void require_precision(Precision precision) {
  if (precision == Precision::kFloat32) return;
  require_supported(precision == Precision::kBFloat16, "the precision tf32 or fp16 needs the device cuda");
  require_supported(simd::best_pair_multiply() != nullptr,
                    "the precision bf16 needs a CPU with AVX-512 BF16 instructions, and this one has none");
}

}  // namespace flatrun::kernels::cpu
