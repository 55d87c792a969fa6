#include <utility>

#include "kernels/cpu/attention/methods.h"
#include "kernels/cpu/simd/kernels.h"

namespace flatrun::kernels::cpu::simd {

using ops::Attention;

namespace {

// That takes many queries, in one head or in a group whose heads have enough to fill the microkernel's tiles.
bool repays_packing(const AttentionGeometry& geometry) {
  return geometry.queries > 12 || (geometry.queries > 8 && geometry.queries * geometry.group > 32);
}

Kernel attention(const Attention& primitive, const Request& request) {
  const AttentionGeometry fixed = AttentionGeometry::of(primitive, request.inputs);
  return make_attention(primitive, request.inputs, request.threads, [fixed](const Growth&) { return fixed; });
}

}  // namespace

Kernel make_attention(const Attention& attention, const ops::Types& largest, int threads,
                      std::function<AttentionGeometry(const Growth&)> geometry) {
  const AttentionGeometry most = AttentionGeometry::of(attention, largest);
  const AttentionMethod method = repays_packing(most) ? blocked_attention() : decoding_attention();
  const AttentionSetup setup{attention, CacheSteps::best(largest[Attention::kKeys].dtype),
                             CacheSteps::best(largest[Attention::kValues].dtype)};
  return {kernel_name("attention"),
          [setup, method, geometry = std::move(geometry)](const Context& context) {
            method.run({setup, geometry(context.growth), context});
          },
          method.scratch_bytes(most, threads)};
}

void add_attention(KernelTable& table) { table.add(attention); }

}  // namespace flatrun::kernels::cpu::simd
