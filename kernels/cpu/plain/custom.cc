#include "ops/primitives/custom.h"

#include <algorithm>

#include "graph/base/check.h"
#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

std::vector<Tensor> lend(const ops::Types& types, std::span<void* const> data) {
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < types.size(); ++i) {
    tensors.push_back(Tensor::borrow(types[i].dtype, types[i].shape, data[i]));
  }
  return tensors;
}

Kernel custom(const ops::Custom& primitive, const Request& request) {
  return {"custom", [primitive, inputs = request.inputs](const Context& context) {
            std::vector<Tensor> outputs = lend(primitive.results, context.outputs);
            (*primitive.compute)(lend(inputs, context.inputs), outputs);
            require(std::ranges::equal(outputs, context.outputs, {}, [](Tensor& output) { return output.data(); }),
                    "the op replaced an output, instead of setting its elements");
          }};
}

}  // namespace

void add_custom(KernelTable& table) { table.add(custom); }

}  // namespace flatrun::kernels::cpu::plain
