#include "kernels/cpu/plain/indexing.h"

#include <cstring>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/formulas.h"

namespace flatrun::kernels::cpu::plain {
namespace {

Int checked_index(Int index, Int extent, ops::Negatives negatives) {
  const Int position = resolve_index(index, extent, negatives);
  if (position < 0) fail_on_index(index, extent);
  return position;
}

template <class T>
void gather_rows(const Context& context, const AxisSplit& x, Int count, ops::Negatives negatives) {
  if (count == 0) return;
  const Int* indices = context.input<Int>(1);
  context.threads.for_ranges(x.outer * count, x.inner + 2, [&](Int begin, Int end) {
    const T* table = context.input<T>(0) + begin / count * x.extent * x.inner;
    T* y = context.output<T>() + begin * x.inner;
    for (Int row = begin, i = begin % count; row < end; ++row, y += x.inner) {
      const T* source = table + checked_index(indices[i], x.extent, negatives) * x.inner;
      if (x.inner == 1) {
        *y = *source;
      } else {
        std::memcpy(y, source, x.inner * sizeof(T));
      }
      if (++i == count) {
        i = 0;
        table += x.extent * x.inner;
      }
    }
  });
}

std::function<void(const Context&)> with_sizes(IndexedWork work, const Request& request, Int axis) {
  return [work = std::move(work), x = split_at(request.shape(0), axis),
          count = element_count(request.shape(1))](const Context& context) { work(context, x, count); };
}

Kernel gather(const ops::Gather& primitive, const Request& request) {
  return {"plain:gather", with_sizes(gather_work(primitive, request.dtype()), request, primitive.axis)};
}

Kernel linear_index(const ops::LinearIndex& primitive, const Request& request) {
  return {"plain:linear_index", [primitive, count = element_count(request.result().shape)](const Context& context) {
            linearize(context, primitive.extents, count, primitive.negatives);
          }};
}

Kernel scatter(const ops::Scatter& primitive, const Request& request) {
  return {.name = "plain:scatter",
          .run = with_sizes(scatter_work(primitive, request.dtype()), request, 0),
          .overwritable = {0}};
}

}  // namespace

IndexedWork gather_work(const ops::Gather& primitive, DType dtype) {
  const auto rows = dispatch_size(dtype, []<class T> { return &gather_rows<T>; });
  return [rows, negatives = primitive.negatives](const Context& context, const AxisSplit& x, Int count) {
    rows(context, x, count, negatives);
  };
}

IndexedWork scatter_work(const ops::Scatter& primitive, DType dtype) {
  const BinaryRow combine = primitive.combines ? binary_row(primitive.op, dtype) : nullptr;
  return [combine, size = size_of(dtype)](const Context& context, const AxisSplit& x, Int count) {
    constexpr Int kRowsPerNote = 64;
    const std::size_t row_bytes = x.inner * size;
    if (context.output() != context.input(0)) std::memcpy(context.output(), context.input(0), x.extent * row_bytes);
    for (Int i = 0; i < count; ++i) {
      if (i % kRowsPerNote == 0) note_work(kRowsPerNote * (x.inner + 8));
      const Int index = checked_index(context.input<Int>(1)[i], x.extent, ops::Negatives::kFail);
      std::byte* row = context.output() + index * row_bytes;
      const std::byte* update = context.input(2) + i * row_bytes;
      if (combine != nullptr) {
        combine(row, 1, update, 1, row, x.inner);
      } else {
        std::memcpy(row, update, row_bytes);
      }
    }
  };
}

void linearize(const Context& context, std::span<const Int> extents, Int count, ops::Negatives negatives) {
  const Int rank = std::ssize(extents);
  context.threads.for_ranges(count, 2 * rank, [&](Int begin, Int end) {
    const Int* coordinate = context.input<Int>(0) + begin * rank;
    for (Int& position : std::span(context.output<Int>() + begin, end - begin)) {
      position = 0;
      for (const Int extent : extents) position = position * extent + checked_index(*coordinate++, extent, negatives);
    }
  });
}

void add_indexing(KernelTable& table) {
  table.add(gather);
  table.add(linear_index);
  table.add(scatter);
}

}  // namespace flatrun::kernels::cpu::plain
