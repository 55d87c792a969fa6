#include "kernels/cpu/quantized/vnni.h"

#include <atomic>

namespace flatrun::kernels::cpu::quantized {
namespace {

constinit std::atomic<bool> hidden = false;

}  // namespace

bool has_avx_vnni() {
#ifdef __x86_64__
  return !hidden && __builtin_cpu_supports("avxvnni");
#else
  return false;
#endif
}

void hide_avx_vnni(bool is_hidden) { hidden = is_hidden; }

}  // namespace flatrun::kernels::cpu::quantized
