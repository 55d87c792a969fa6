#include <algorithm>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/formulas.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using ops::BinaryOp;

template <BinaryOp kOp, class T>
void row(const void* a_data, Int a_step, const void* b_data, Int b_step, void* y_data, Int count) {
  const T* a = static_cast<const T*>(a_data);
  const T* b = static_cast<const T*>(b_data);
  auto* y = static_cast<decltype(apply<kOp>(*a, *b))*>(y_data);
  if constexpr (kDivides<kOp> && std::is_integral_v<T>) {
    if (std::count(b, b + (b_step == 0 ? 1 : count), T{0}) > 0) fail_on_division();
  }
  for (Int i = 0; i < count; ++i) y[i] = apply<kOp>(a[i * a_step], b[i * b_step]);
}

template <BinaryOp kOp>
BinaryRow row_for(DType dtype) {
  return dispatch_number(as_number(dtype), [&]<class T>() -> BinaryRow {
    if constexpr (kDefinedFor<kOp, T>) return row<kOp, T>;
    fail_on_dtype(dtype);
  });
}

Kernel binary(const ops::Binary& primitive, const Request& request) {
  return binary_kernel(text("plain:{}", name_of(primitive.op)), binary_row(primitive.op, request.dtype()), request);
}

}  // namespace

BinaryRow binary_row(BinaryOp op, DType dtype) {
#define FLATRUN_ROW(name) row_for<BinaryOp::k##name>,
  static constexpr std::array kRows{FLATRUN_BINARY_OPS(FLATRUN_ROW)};
#undef FLATRUN_ROW
  return kRows[static_cast<int>(op)](dtype);
}

void add_binary(KernelTable& table) { table.add(binary); }

}  // namespace flatrun::kernels::cpu::plain
