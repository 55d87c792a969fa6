#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <tuple>

#include "graph/base/check.h"
#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/loop_nest.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/formulas.h"

namespace flatrun::kernels::cpu::plain {
namespace {

template <ops::UnaryOp kOp, class T>
void row(const void* x, void* y, Int count, double alpha, double beta) {
  for (Int i = 0; i < count; ++i) {
    static_cast<T*>(y)[i] = apply<kOp>(static_cast<const T*>(x)[i], static_cast<T>(alpha), static_cast<T>(beta));
  }
}

Kernel unary(const ops::Unary& primitive, const Request& request) {
  return unary_kernel(text("plain:{}", name_of(primitive.op)), unary_row(primitive.op, request.dtype()), primitive,
                      request);
}

Kernel chain(const ops::Chain& primitive, const Request& request) {
  return chain_kernel("plain:" + primitive.describe(), {unary_row, binary_row}, primitive, request);
}

// A step is 1, or 0 to repeat an element. With masks there is no branch, which random conditions would mispredict.
template <class T, Int kTrueStep, Int kFalseStep>
void select_row(const bool* condition, const T* a, const T* b, T* y, Int count) {
  using Bits = std::tuple_element_t<std::countr_zero(sizeof(T)),
                                    std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>>;
  const auto bits = [](const T* x) {  // GCC would not vectorise std::bit_cast
    Bits word{};
    std::memcpy(&word, x, sizeof(T));
    return word;
  };
  const auto* flags = reinterpret_cast<const std::uint8_t*>(condition);
  for (Int i = 0; i < count; ++i) {
    const auto mask = static_cast<Bits>(Bits{0} - flags[i]);
    const Bits chosen = (bits(a + i * kTrueStep) & mask) | (bits(b + i * kFalseStep) & ~mask);
    std::memcpy(y + i, &chosen, sizeof(T));
  }
}

template <class T>
void copy_row(const T* x, Int step, T* y, Int count) {
  if (step == 0) {
    std::fill_n(y, count, T{*x});
  } else if (x != y) {
    std::copy_n(x, count, y);
  }
}

Kernel select(const ops::Select& /*primitive*/, const Request& request) {
  const Shape& shape = request.result().shape;
  const LoopNest<3> nest(shape, {broadcast_strides(request.shape(0), shape), broadcast_strides(request.shape(1), shape),
                                 broadcast_strides(request.shape(2), shape)});
  return dispatch_size(request.result().dtype, [&]<class T> {
    const auto run = [nest](const Context& context) {
      const bool* condition = context.input<bool>(0);
      const T* a = context.input<T>(1);
      const T* b = context.input<T>(2);
      T* y = context.output<T>();
      const LoopNest<3>::Offsets& steps = nest.row_strides();
      const auto pick_each = std::array{select_row<T, 0, 0>, select_row<T, 0, 1>, select_row<T, 1, 0>,
                                        select_row<T, 1, 1>}[2 * steps[1] + steps[2]];
      context.threads.for_ranges(nest.size(), 1, [&](Int begin, Int end) {
        nest.for_each_row(begin, end, [&](Int position, auto at, Int length) {
          if (steps[0] == 1) return pick_each(condition + at[0], a + at[1], b + at[2], y + position, length);
          const bool holds = condition[at[0]];
          copy_row(holds ? a + at[1] : b + at[2], steps[holds ? 1 : 2], y + position, length);
        });
      });
    };
    return Kernel{.name = "plain:select", .run = run, .overwritable = request.full_size_inputs()};
  });
}

Kernel cast(const ops::Cast& primitive, const Request& request) {
  const CastFunction convert = cast_function(request.dtype(), primitive.dtype);
  const Int count = element_count(request.shape(0));
  const std::size_t from_size = size_of(request.dtype());
  const std::size_t to_size = size_of(primitive.dtype);
  return {"plain:cast", [=](const Context& context) {
            context.threads.for_ranges(count, 1, [&](Int begin, Int end) {
              convert(context.input(0) + begin * from_size, context.output() + begin * to_size, end - begin);
            });
          }};
}

}  // namespace

UnaryRow unary_row(ops::UnaryOp op, DType dtype) {
  return dispatch_float(dtype, [&]<class T> {
#define FLATRUN_ROW(name) UnaryRow{row<ops::UnaryOp::k##name, T>},
    static constexpr std::array kRows{FLATRUN_UNARY_OPS(FLATRUN_ROW)};
#undef FLATRUN_ROW
    return kRows[static_cast<int>(op)];
  });
}

void add_elementwise(KernelTable& table) {
  table.add(unary);
  table.add(chain);
  table.add(select);
  table.add(cast);
}

}  // namespace flatrun::kernels::cpu::plain
