// Reads the rows of a table from the panels that a product with its transpose has packed.
#include "ops/primitives/tied_gather.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/gemm/packed_weights.h"
#include "kernels/cpu/simd/kernels.h"
#include "kernels/formulas.h"

namespace flatrun::kernels::cpu::simd {
namespace {

void read_column(const PanelData& data, const Panels& panels, Int depth, Int column, float* to) {
  constexpr Int kRowsAtOnce = 16;
  const Panel& panel = std::ranges::upper_bound(panels, column, {}, &Panel::first)[-1];
  std::array<float, kRowsAtOnce * PanelData::kWidestPanel> buffer;
  for (Int first = 0; first < depth; first += kRowsAtOnce) {
    const Int count = std::min(kRowsAtOnce, depth - first);
    const float* rows = data.read(panel, panel.first * depth + first * panel.width, count, buffer.data());
    for (Int row = 0; row < count; ++row) to[first + row] = rows[row * panel.width + column - panel.first];
  }
}

std::optional<Kernel> tied_gather(const ops::TiedGather& primitive, const Request& request) {
  const Int columns = request.shape(1)[0];
  const Int depth = request.shape(1)[1];
  if (request.constant(1) == nullptr || columns == 0) return std::nullopt;
  const auto run = [=, count = element_count(request.shape(0)), panels = cut_into_panels(columns, Tiles::best()),
                    weights = PackedWeights::exact(request, WeightOrder::kTransposed)](const Context& context) {
    context.threads.for_ranges(count, 16 * depth, [&](Int begin, Int end) {
      for (Int i = begin; i < end; ++i) {
        const Int index = context.input<Int>(0)[i];
        const Int column = resolve_index(index, columns, primitive.negatives);
        if (column < 0) fail_on_index(index, columns);
        read_column(weights.data, panels, depth, column, context.output<float>() + i * depth);
      }
    });
  };
  return Kernel{.name = kernel_name("tied_gather"), .run = run, .absorbed = {1}};
}

}  // namespace

void add_tied_gather(KernelTable& table) { table.add(tied_gather); }

}  // namespace flatrun::kernels::cpu::simd
