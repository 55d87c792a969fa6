// AVX-VNNI is AVX2 with the integer dot products of AVX-512. Highway has no target for it, so the AVX2 kernels ask
// here.
#pragma once

namespace flatrun::kernels::cpu::quantized {

bool has_avx_vnni();

// Lets a test reach the plain AVX2 kernels on a CPU that has more.
void hide_avx_vnni(bool is_hidden);

}  // namespace flatrun::kernels::cpu::quantized
