#include "ops/samediff/call.h"

#include <algorithm>

namespace flatrun::ops::samediff {
namespace {

template <class T>
T argument(const std::vector<T>& list, std::size_t index, const std::optional<T>& fallback, std::string_view kind) {
  if (index < list.size()) return list[index];
  if (fallback) return *fallback;
  fail(ErrorKind::kInvalidArgument, "{} argument {} is missing: the node has {}", kind, index, list.size());
}

}  // namespace

Int Call::int_arg(std::size_t index, std::optional<Int> fallback) const {
  return argument(node().ints, index, fallback, "integer");
}

double Call::float_arg(std::size_t index, std::optional<double> fallback) const {
  return argument(node().floats, index, fallback, "float");
}

bool Call::bool_arg(std::size_t index, std::optional<bool> fallback) const {
  return argument(node().bools, index, fallback, "bool");
}

DType Call::dtype_arg(std::size_t index, std::optional<DType> fallback) const {
  return argument(node().dtypes, index, fallback, "dtype");
}

Ints Call::int_args(std::size_t first) const {
  const Ints& all = node().ints;
  return {all.begin() + static_cast<Int>(std::min(first, all.size())), all.end()};
}

Ints Call::int_args(std::size_t first, std::size_t count) const {
  Ints values;
  for (std::size_t i = 0; i < count; ++i) values.push_back(int_arg(first + i));
  return values;
}

Ints Call::ints_input_or_args(std::size_t index, std::size_t first_arg) const {
  return has_input(index) ? input(index).read_ints() : int_args(first_arg);
}

}  // namespace flatrun::ops::samediff
