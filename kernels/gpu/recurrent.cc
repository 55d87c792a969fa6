// Each step is the library's product and one launch for the cell. A recorded plan replays them with no host work.
#include "ops/primitives/recurrent.h"

#include "kernels/gpu/accelerator.h"
#include "kernels/gpu/adapted_input.h"
#include "kernels/gpu/families.h"
#include "kernels/gpu/movement.h"

namespace flatrun::kernels::gpu {
namespace {

using ops::Gru;
using ops::Lstm;
using ops::Recurrence;

// The attributes of all three primitives.
struct Form {
  bool reverse;
  ops::Activations activations;
  bool reset_first = false;
  double cell_clip = 0;
  bool coupled = false;
  bool keeps_cells = false;
};

Call cell_call(const Form& form, const Request& request, bool only_resets) {
  const Int units = request.result().shape[2];
  const auto& [gate, candidate, output, clip] = form.activations;
  return dispatch_float(request.dtype(), [&]<class T> {
    const jobs::Cell<T> job{static_cast<int>(request.shape(0)[2] / units),
                            units,
                            gate,
                            candidate,
                            output,
                            convert<T>(clip),
                            convert<T>(form.cell_clip),
                            form.coupled,
                            form.reset_first,
                            only_resets};
    return Call(job, request.shape(0)[1] * units);
  });
}

std::optional<Kernel> recurrence(std::string_view name, const Form& form, const Request& request) {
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

  Kernel kernel{kernel_name(name)};
  const Call multiply(*routine, kernel);
  const Call cell = cell_call(form, request, false);
  const Call reset = cell_call(form, request, true);
  const Call copy_state = copy_call(dtype, {.shape = {batch * units}, .to = {{1}}, .from = {{1}}});
  const std::size_t products_at = reserve_scratch(kernel, byte_size({dtype, {batch, width}}));
  const std::size_t candidates_at =
      form.reset_first ? reserve_scratch(kernel, byte_size({dtype, {batch, width}})) : products_at;
  const std::size_t reset_at = form.reset_first ? reserve_scratch(kernel, byte_size({dtype, {batch, units}})) : 0;
  const std::size_t step_bytes = batch * size_of(dtype);
  const bool has_memory = name == Lstm::kName;
  const bool has_bias = name == Gru::kName;
  kernel.run = [=](const Context& context) {
    const std::byte* products = context.scratch + products_at;
    const std::byte* hidden = context.output(1);
    // A cell's last two operands.
    const std::byte* state = has_memory ? context.output(2) : context.scratch + candidates_at;
    const std::byte* parameters = has_bias ? context.input(Gru::kBias) : nullptr;
    copy_state(context, {hidden, context.input(Recurrence::kHidden)});
    if (has_memory) {
      parameters = context.input(Lstm::kPeepholes);
      copy_state(context, {state, context.input(Lstm::kCell)});
    }
    for (Int i = 0; i < steps; ++i) {
      const Int step = form.reverse ? steps - 1 - i : i;
      const std::byte* result = context.output(0) + step * units * step_bytes;
      const std::byte* projected = context.input(Recurrence::kProjected) + step * width * step_bytes;
      const std::byte* active = context.input(Recurrence::kActive) + step * batch;
      multiply(context, {products, context.input(Recurrence::kRecurrent), hidden});
      if (form.reset_first) {
        reset(context, {context.scratch + reset_at, hidden, products, projected, active});
        multiply(context, {state, context.input(Recurrence::kRecurrent), context.scratch + reset_at});
      }
      cell(context, {result, hidden, products, projected, active, state, parameters});
      if (form.keeps_cells) copy_state(context, {context.output(3) + step * units * step_bytes, state});
    }
  };
  return kernel;
}

std::optional<Kernel> rnn(const ops::Rnn& primitive, const Request& request) {
  return recurrence(ops::Rnn::kName, {primitive.reverse, primitive.activations}, request);
}

std::optional<Kernel> gru(const Gru& primitive, const Request& request) {
  return recurrence(Gru::kName, {primitive.reverse, primitive.activations, primitive.reset_first}, request);
}

std::optional<Kernel> lstm(const Lstm& primitive, const Request& request) {
  const auto& [reverse, activations, cell_clip, coupled, keeps_cells] = primitive;
  return recurrence(Lstm::kName, {reverse, activations, false, cell_clip, coupled, keeps_cells}, request);
}

}  // namespace

void add_recurrent(KernelTable& table) {
  table.add(rnn);
  table.add(gru);
  table.add(lstm);
}

}  // namespace flatrun::kernels::gpu
