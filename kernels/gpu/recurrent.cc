// Each step is the library's product and one launch for the cell. A recorded plan replays them with no host work.
#include "ops/primitives/recurrent.h"

#include "kernels/gpu/accelerator.h"
#include "kernels/gpu/adapted_input.h"
#include "kernels/gpu/families.h"
#include "kernels/gpu/movement.h"

namespace flatrun::kernels::gpu {
namespace {

using ops::Lstm;
using ops::Recurrence;

template <class P>
Call cell_call(const P& primitive, const Request& request, Int batch, Int units) {
  return dispatch_float(request.dtype(), [&]<class T> {
    jobs::Cell<T> job{static_cast<int>(request.shape(0)[2] / units), units};
    if constexpr (std::is_same_v<P, Lstm>) {
      job = {job.gates, units, primitive.gate, primitive.candidate, primitive.output, convert<T>(primitive.cell_clip)};
    }
    return Call(job, batch * units);
  });
}

template <class P>
std::optional<Kernel> recurrence(const P& primitive, const Request& request) {
  constexpr bool kHasMemory = std::is_same_v<P, Lstm>;
  const Int steps = request.shape(0)[0];
  const Int batch = request.shape(0)[1];
  const Int width = request.shape(0)[2];
  const Int units = request.result().shape[2];
  const DType dtype = request.dtype();
  const std::optional<Routine> routine = request.accelerator->device().prepare(Gemm{.a = {width, units},
                                                                                    .b = {units, batch},
                                                                                    .d = {width, batch},
                                                                                    .dtype = dtype,
                                                                                    .operand_dtype = dtype,
                                                                                    .tf32 = allows_tf32(request)});
  if (!routine) return std::nullopt;

  Kernel kernel{kernel_name(P::kName)};
  const Call multiply(*routine, kernel);
  const Call cell = cell_call(primitive, request, batch, units);
  const Call copy_state = copy_call(dtype, {.shape = {batch * units}, .to = {{1}}, .from = {{1}}});
  const std::size_t products_at = reserve_scratch(kernel, byte_size({dtype, {batch, width}}));
  const std::size_t step_bytes = batch * size_of(dtype);
  kernel.run = [=, reverse = primitive.reverse](const Context& context) {
    const std::byte* products = context.scratch + products_at;
    const std::byte* hidden = context.output(1);
    const std::byte* memory = kHasMemory ? context.output(2) : nullptr;
    const std::byte* peepholes = kHasMemory ? context.input(Lstm::kPeepholes) : nullptr;
    copy_state(context, {hidden, context.input(Recurrence::kHidden)});
    if (kHasMemory) copy_state(context, {memory, context.input(Lstm::kCell)});
    for (Int i = 0; i < steps; ++i) {
      const Int step = reverse ? steps - 1 - i : i;
      multiply(context, {products, context.input(Recurrence::kRecurrent), hidden});
      cell(context, {context.output(0) + step * units * step_bytes, hidden, products,
                     context.input(Recurrence::kProjected) + step * width * step_bytes,
                     context.input(Recurrence::kActive) + step * batch, memory, peepholes});
    }
  };
  return kernel;
}

}  // namespace

void add_recurrent(KernelTable& table) {
  table.add(recurrence<ops::Rnn>);
  table.add(recurrence<ops::Gru>);
  table.add(recurrence<Lstm>);
}

}  // namespace flatrun::kernels::gpu
