#include "kernels/gpu/call.h"

#include <algorithm>

#include "graph/base/check.h"
#include "kernels/gpu/stream.h"

namespace flatrun::kernels::gpu {

Call::Call(Routine routine, Kernel& kernel)
    : routine_(std::move(routine)), workspace_at_(reserve_scratch(kernel, routine_.workspace_bytes)) {}

void Call::operator()(const Context& context, Addresses addresses) const {
  Operands operands = context.stream->blank_operands();
  for (int i = 0; const void* address : addresses) operands.addresses.at(i++) = const_cast<void*>(address);
  launch(context, operands);
}

void Call::operator()(const Context& context) const {
  Operands operands = context.stream->blank_operands();
  operands.addresses[0] = context.output();
  for (int i = 1; void* address : context.inputs) operands.addresses.at(i++) = address;
  launch(context, operands);
}

void Call::launch(const Context& context, const Operands& operands) const {
  if (routine_.launch) routine_.launch(context.stream->queue(), operands, context.scratch + workspace_at_);
  if (grid_.items > 0) context.stream->queue().launch(kind_, job_.get(), grid_, operands);
}

std::string kernel_name(std::string_view work) { return text("gpu:{}", work); }

std::size_t reserve_scratch(Kernel& kernel, std::size_t size) {
  return std::exchange(kernel.scratch_bytes, kernel.scratch_bytes + round_up(size, kDeviceAlignment));
}

bool fits(const Shape& shape) {
  double count = 1;  // an empty array's other extents become strides too
  for (const Int extent : shape) count *= static_cast<double>(std::max<Int>(extent, 1));
  return count <= kMostElements &&
         std::ranges::count_if(shape, [](Int extent) { return extent != 1; }) <= jobs::View::kMostAxes;
}

}  // namespace flatrun::kernels::gpu
