#include "runtime/plan/kernel_choice.h"

#include "kernels/gpu/kernels.h"
#include "ops/primitives/movement.h"

namespace flatrun::runtime {

KernelChoice choose_kernel(const ops::Instruction& instruction, Side preferred, const Backend& backend,
                           Int result_stride) {
  ops::Types inputs;
  ops::Types outputs;
  std::vector<ops::ConstantPtr> constants;
  inputs.reserve(instruction.inputs.size());
  constants.reserve(instruction.inputs.size());
  for (const ops::Value input : instruction.inputs) {
    inputs.push_back(input.type());
    constants.push_back(input.definition().constant);
  }
  for (const ops::Value output : instruction.outputs) outputs.push_back(output.type());
  const kernels::Request request{inputs,
                                 outputs,
                                 backend.threads->size(),
                                 &constants,
                                 backend.weights.get(),
                                 backend.random.get(),
                                 backend.accelerator.get(),
                                 result_stride,
                                 backend.precision};
  if (preferred == kDevice) {
    if (auto kernel = kernels::gpu::make_kernel(instruction.primitive, request)) return {std::move(*kernel), kDevice};
  }
  return {backend.kernels.make(instruction.primitive, request), kHost};
}

kernels::Kernel copy_kernel(ops::Value value, Side from, Side to, const Backend& backend) {
  const std::size_t size = byte_size(value.type());
  if (from == kDevice && to == kDevice) return kernels::gpu::device_copy_kernel(size);
  if (from == kDevice) return kernels::gpu::download_kernel(size);
  if (to == kDevice) return kernels::gpu::upload_kernel(size);
  return choose_kernel({ops::Reshape{value.shape()}, {value}, {value}}, kHost, backend).kernel;
}

}  // namespace flatrun::runtime
