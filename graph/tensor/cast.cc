#include "graph/tensor/cast.h"

#include <array>
#include <cmath>
#include <limits>

#include "graph/base/check.h"
#include "graph/tensor/convert_element.h"
#include "graph/tensor/dtype.h"

namespace flatrun {
namespace {

template <class From, class To>
void cast_elements(const void* from, void* to, Int count) {
  for (Int i = 0; i < count; ++i) static_cast<To*>(to)[i] = convert<To>(static_cast<const From*>(from)[i]);
}

static_assert(std::numeric_limits<long double>::digits >= 64, "a long double must hold every integer");

constexpr std::size_t kPiece = 256;

// The elements from `begin` on, or as many as there are.
std::array<long double, kPiece> exact_values(const Tensor& tensor, std::size_t begin) {
  std::array<long double, kPiece> values{};
  dispatch_any(tensor.dtype(), [&]<class T> {
    for (std::size_t i = 0;
         const T value : tensor.values<T>().subspan(begin, std::min(kPiece, tensor.size() - begin))) {
      if constexpr (std::is_integral_v<T>) {
        values[i++] = value;
      } else {
        values[i++] = convert<double>(value);
      }
    }
  });
  return values;
}

// Quick, since floats are what callers feed most.
bool has_infinity(const Tensor& floats) {
  return dispatch_any(floats.dtype(), [&]<class T> {
    int count = 0;
    for (const T value : floats.values<T>()) count |= static_cast<int>(std::isinf(convert<float>(value)));
    return count != 0;
  });
}

}  // namespace

CastFunction cast_function(DType from, DType to) {
  return dispatch_any(from, [&]<class From> {
    return dispatch_any(to, []<class To>() -> CastFunction { return cast_elements<From, To>; });
  });
}

std::optional<std::size_t> first_changed(const Tensor& before, const Tensor& after) {
  const bool may_round = is_float(before.dtype()) && is_float(after.dtype());
  if (before.dtype() == after.dtype() || (may_round && !has_infinity(after))) return std::nullopt;
  for (std::size_t begin = 0; begin < before.size(); begin += kPiece) {
    const auto from = exact_values(before, begin);
    const auto to = exact_values(after, begin);
    for (std::size_t i = 0; i < kPiece; ++i) {
      if (may_round ? std::isinf(from[i]) != std::isinf(to[i]) : from[i] != to[i]) return begin + i;
    }
  }
  return std::nullopt;
}

Tensor convert_faithfully(const Tensor& tensor, DType dtype) {
  require(tensor.dtype() == dtype || (tensor.dtype() != DType::kString && dtype != DType::kString),
          "expected {}, found {}", dtype, tensor.dtype());
  Tensor converted = tensor.to(dtype);
  if (const std::optional<std::size_t> index = first_changed(tensor, converted)) {
    fail(ErrorKind::kInvalidArgument,
         "expected {}, found {} with values that {} cannot hold, such as {:.20g} at element {}", dtype, tensor.dtype(),
         dtype, exact_values(tensor, *index)[0], *index);
  }
  return converted;
}

}  // namespace flatrun
