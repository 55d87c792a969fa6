#include "kernels/gpu/kernels.h"

#include <algorithm>

#include "graph/base/fork.h"
#include "kernels/gpu/call.h"
#include "kernels/gpu/families.h"
#include "kernels/gpu/stream.h"

namespace flatrun::kernels::gpu {

std::optional<Kernel> make_kernel(const ops::Primitive& primitive, const Request& request) {
  const ForkGuard guard;
  static const KernelTable kernels = [] {
    KernelTable table;
    add_all(table);
    return table;
  }();
  const auto all_fit = [](const ops::Types& types) { return std::ranges::all_of(types, fits, &TensorType::shape); };
  return all_fit(request.inputs) && all_fit(request.outputs) ? kernels.find(primitive, request) : std::nullopt;
}

Kernel upload_kernel(std::size_t size) {
  return {"transfer:upload", [size](const Context& context) {
            context.stream->upload(context.output(), context.input(0), size, context.threads);
          }};
}

Kernel download_kernel(std::size_t size) {
  return {"transfer:download", [size](const Context& context) {
            context.stream->download(context.output(), context.input(0), size, context.threads);
          }};
}

Kernel device_copy_kernel(std::size_t size) {
  return {"transfer:device",
          [size](const Context& context) { context.stream->queue().copy(context.output(), context.input(0), size); }};
}

}  // namespace flatrun::kernels::gpu
