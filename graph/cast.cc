#include "graph/cast.h"

#include <cstring>

#include "graph/check.h"
#include "graph/convert.h"
#include "graph/dtype.h"

namespace flatrun {
namespace {

template <class From, class To>
void cast_elements(const void* from, void* to, Int count) {
  for (Int i = 0; i < count; ++i) static_cast<To*>(to)[i] = convert<To>(static_cast<const From*>(from)[i]);
}

}  // namespace

CastFunction cast_function(DType from, DType to) {
  return dispatch_any(from, [&]<class From> {
    return dispatch_any(to, []<class To>() -> CastFunction { return cast_elements<From, To>; });
  });
}

Tensor convert_faithfully(const Tensor& tensor, DType dtype) {
  require(tensor.dtype() == dtype || (tensor.dtype() != DType::kString && dtype != DType::kString),
          "expected {}, found {}", dtype, tensor.dtype());
  Tensor converted = tensor.to(dtype);
  if (tensor.dtype() == dtype || tensor.size() == 0 || (is_float(tensor.dtype()) && is_float(dtype))) return converted;
  // Doubles show a changed sign or fraction; the round trip shows the low bits that a double cannot hold.
  const Tensor before = tensor.to(DType::kFloat64);
  const Tensor after = converted.to(DType::kFloat64);
  const bool same = std::ranges::equal(before.values<double>(), after.values<double>()) &&
                    (is_float(tensor.dtype()) ||
                     std::memcmp(converted.to(tensor.dtype()).data(), tensor.data(), tensor.byte_size()) == 0);
  require(same, "expected {}, found {} with values that {} cannot hold", dtype, tensor.dtype(), dtype);
  return converted;
}

}  // namespace flatrun
