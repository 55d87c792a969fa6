#include "ops/primitives/tied_gather.h"

#include <algorithm>

#include "kernels/cpu/plain/kernels.h"
#include "kernels/formulas.h"

namespace flatrun::kernels::cpu::plain {
namespace {

Kernel tied_gather(const ops::TiedGather& primitive, const Request& request) {
  const Int count = element_count(request.shape(0));
  const Int rows = request.shape(1)[0];
  const Int width = request.shape(1)[1];
  return {"plain:tied_gather", [=](const Context& context) {
            context.threads.for_ranges(count, width, [&](Int begin, Int end) {
              for (Int i = begin; i < end; ++i) {
                const Int index = context.input<Int>(0)[i];
                const Int row = resolve_index(index, rows, primitive.negatives);
                if (row < 0) fail_on_index(index, rows);
                std::copy_n(context.input<float>(1) + row * width, width, context.output<float>() + i * width);
              }
            });
          }};
}

}  // namespace

void add_tied_gather(KernelTable& table) { table.add(tied_gather); }

}  // namespace flatrun::kernels::cpu::plain
