// Facts about dtypes, and the step from a run-time dtype to a C++ type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "flatrun/tensor.h"

namespace flatrun {

std::size_t size_of(DType dtype);

constexpr bool is_integer(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kUInt64; }
constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kInt64; }
constexpr bool is_float(DType dtype) { return dtype >= DType::kFloat16 && dtype <= DType::kFloat64; }
constexpr bool is_half(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }

// Kernels that only compare or move elements treat bool as a number.
constexpr DType as_number(DType dtype) { return dtype == DType::kBool ? DType::kUInt8 : dtype; }

[[noreturn]] void fail_on_dtype(DType dtype);

// Each dispatch calls `f.operator()<T>()` for the dtype's C++ type, as in
//   dispatch_float(dtype, [&]<class T> { ... });
// Use the narrowest that fits: every type is another instantiation to compile.

template <class F>
decltype(auto) dispatch_float(DType dtype, const F& f) {
  if (dtype == DType::kFloat32) return f.template operator()<float>();
  if (dtype == DType::kFloat64) return f.template operator()<double>();
  fail_on_dtype(dtype);
}

// Integers, float32 and float64.
template <class F>
decltype(auto) dispatch_number(DType dtype, const F& f) {
  switch (dtype) {
    case DType::kInt8:
      return f.template operator()<std::int8_t>();
    case DType::kInt16:
      return f.template operator()<std::int16_t>();
    case DType::kInt32:
      return f.template operator()<std::int32_t>();
    case DType::kInt64:
      return f.template operator()<std::int64_t>();
    case DType::kUInt8:
      return f.template operator()<std::uint8_t>();
    case DType::kUInt16:
      return f.template operator()<std::uint16_t>();
    case DType::kUInt32:
      return f.template operator()<std::uint32_t>();
    case DType::kUInt64:
      return f.template operator()<std::uint64_t>();
    default:
      return dispatch_float(dtype, f);
  }
}

// Everything but strings.
template <class F>
decltype(auto) dispatch_any(DType dtype, const F& f) {
  if (dtype == DType::kBool) return f.template operator()<bool>();
  if (dtype == DType::kFloat16) return f.template operator()<Float16>();
  if (dtype == DType::kBFloat16) return f.template operator()<BFloat16>();
  return dispatch_number(dtype, f);
}

// For code that only moves elements: an opaque value of their size.
template <std::size_t kSize>
struct alignas(kSize) [[gnu::may_alias]] Word {
  unsigned char bytes[kSize];  // NOLINT(*-avoid-c-arrays): std::array would not inherit may_alias
};

template <class F>
decltype(auto) dispatch_size(DType dtype, const F& f) {
  switch (size_of(dtype)) {
    case 1:
      return f.template operator()<Word<1>>();
    case 2:
      return f.template operator()<Word<2>>();
    case 4:
      return f.template operator()<Word<4>>();
    case 8:
      return f.template operator()<Word<8>>();
    default:
      fail_on_dtype(dtype);
  }
}

}  // namespace flatrun
