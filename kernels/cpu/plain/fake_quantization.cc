#include "ops/primitives/fake_quantization.h"

#include <algorithm>
#include <cmath>

#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

float on_grid(float x, const ops::FakeQuantize& grid) {
  const double steps = std::nearbyint(x / grid.scale);
  const int level =
      std::isnan(steps) ? grid.for_nan : static_cast<int>(std::clamp<double>(steps, grid.lowest, grid.highest));
  return static_cast<float>(level) * grid.scale;
}

Kernel fake_quantize(const ops::FakeQuantize& grid, const Request& request) {
  const auto run = [grid, count = element_count(request.shape(0))](const Context& context) {
    context.threads.for_ranges(count, 4, [&](Int begin, Int end) {
      for (Int i = begin; i < end; ++i) context.output<float>()[i] = on_grid(context.input<float>(0)[i], grid);
    });
  };
  return {.name = "plain:fake_quantize", .run = run, .overwritable = {0}};
}

}  // namespace

void add_fake_quantization(KernelTable& table) { table.add(fake_quantize); }

}  // namespace flatrun::kernels::cpu::plain
