#include "kernels/cpu/plain/dynamic_quantization.h"

#include "kernels/cpu/loops/pacing.h"
#include "kernels/cpu/plain/kernels.h"
#include "ops/primitives/dynamic_quantization.h"

namespace flatrun::kernels::cpu::plain {
namespace {

Kernel dynamic_grid(const ops::DynamicGrid& /*primitive*/, const Request& request) {
  return {"plain:dynamic_grid", [count = element_count(request.shape(0))](const Context& context) {
            DynamicGrid::covering(std::span(context.input<float>(0), count)).store(context.output<float>());
          }};
}

}  // namespace

DynamicGrid DynamicGrid::covering(std::span<const float> x) {
  float low = 0;
  float high = 0;
  for (const auto [begin, end] : Instalments(std::ssize(x), 1)) {
    for (const float value : x.subspan(begin, end - begin)) {
      if (value < low) low = value;
      if (value > high || std::isnan(value)) high = value;
    }
  }
  return between(low, high);
}

void add_dynamic_quantization(KernelTable& table) { table.add(dynamic_grid); }

}  // namespace flatrun::kernels::cpu::plain
