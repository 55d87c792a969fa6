#include "ops/primitives/weighted_gather.h"

#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

// The taps of one point, which lie `stride` apart among the indices and the weights.
template <class T>
struct Point {
  const T* row(Int tap) const {
    const Int index = indices[tap * stride];
    if (index < 0 || index >= x.extent) fail_on_index(index, x.extent);
    return table + index * x.inner;
  }

  // Two taps at a time, so that linear interpolation writes each element just once.
  void sum(Int taps, T* y) const {
    const Int length = x.inner;
    if (taps % 2 == 1) {
      const T* a = row(0);
      const T weight = weights[0];
      for (Int i = 0; i < length; ++i) y[i] = weight * a[i];
    }
    for (Int tap = taps % 2; tap < taps; tap += 2) {
      const T* a = row(tap);
      const T* b = row(tap + 1);
      const T weight_a = weights[tap * stride];
      const T weight_b = weights[(tap + 1) * stride];
      if (tap == 0) {
        for (Int i = 0; i < length; ++i) y[i] = weight_a * a[i] + weight_b * b[i];
      } else {
        for (Int i = 0; i < length; ++i) y[i] += weight_a * a[i] + weight_b * b[i];
      }
    }
  }

  AxisSplit x;
  const T* table;
  const Int* indices;
  const T* weights;
  Int stride;
};

template <class T>
Kernel weighted_gather_of(const AxisSplit& x, Int taps, Int points) {
  const auto run = [=](const Context& context) {
    context.threads.for_ranges(x.outer * points, taps * (x.inner / 2 + 4), [&](Int begin, Int end) {
      const T* table = context.input<T>(0) + begin / points * x.extent * x.inner;
      for (Int row = begin, i = begin % points; row < end; ++row) {
        const Point<T> point{x, table, context.input<Int>(1) + i, context.input<T>(2) + i, points};
        point.sum(taps, context.output<T>() + row * x.inner);
        if (++i == points) {
          i = 0;
          table += x.extent * x.inner;
        }
      }
    });
  };
  return {"plain:weighted_gather", run};
}

Kernel weighted_gather(const ops::WeightedGather& primitive, const Request& request) {
  const AxisSplit indices = split_at(request.shape(1), 0);
  return dispatch_float(request.dtype(), [&]<class T> {
    return weighted_gather_of<T>(split_at(request.shape(0), primitive.axis), indices.extent, indices.inner);
  });
}

}  // namespace

void add_weighted_gather(KernelTable& table) { table.add(weighted_gather); }

}  // namespace flatrun::kernels::cpu::plain
