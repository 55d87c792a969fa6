#include <algorithm>

#include "kernels/gpu/families.h"
#include "kernels/gpu/movement.h"

namespace flatrun::kernels::gpu {
namespace {

Kernel gather(const ops::Gather& primitive, const Request& request) {
  const AxisSplit x = split_at(request.shape(0), primitive.axis);
  const Int count = element_count(request.shape(1));
  const std::size_t row_bytes = x.inner * size_of(request.dtype());
  const auto in_words = [&]<class Word> {
    const auto inner = static_cast<Int>(row_bytes / sizeof(Word));
    return Call(jobs::Gather<Word>{static_cast<Index>(x.extent), count, inner, primitive.negatives},
                x.outer * count * inner);
  };
  return {kernel_name("gather"), row_bytes % sizeof(jobs::Quad) == 0
                                     ? in_words.operator()<jobs::Quad>()
                                     : dispatch_word(size_of(request.dtype()), in_words)};
}

Kernel linear_index(const ops::LinearIndex& primitive, const Request& request) {
  jobs::LinearIndex job{static_cast<int>(primitive.extents.size()), primitive.negatives};
  std::ranges::copy(primitive.extents, job.extents.begin());
  return {kernel_name("linear_index"), Call(job, element_count(request.result().shape))};
}

Kernel scatter(const ops::Scatter& primitive, const Request& request) {
  constexpr Int kEnoughThreads = 1 << 15;
  const AxisSplit x = split_at(request.shape(0), 0);
  const Int owners = std::clamp<Int>(kEnoughThreads / x.inner, 1, x.extent);
  const Call copy = copy_call(request.dtype(), {.shape = {x.extent * x.inner}, .to = {{1}}, .from = {{1}}});
  const Call update = dispatch_number(as_number(request.dtype()), [&]<class T> {
    return Call(jobs::Scatter<T>{primitive, static_cast<Index>(x.extent), static_cast<Index>(request.shape(1)[0]),
                                 x.inner, owners},
                owners * x.inner);
  });
  const auto run = [=](const Context& context) {
    if (context.output() != context.input(0)) copy(context, {context.output(), context.input(0)});
    update(context, {context.output(), context.input(1), context.input(2)});
  };
  return {.name = kernel_name("scatter"), .run = run, .overwritable = {0}};
}

}  // namespace

void add_indexing(KernelTable& table) {
  table.add(gather);
  table.add(linear_index);
  table.add(scatter);
}

}  // namespace flatrun::kernels::gpu
