#include "graph/tensor/dtype.h"

#include <array>

#include "graph/base/check.h"

namespace flatrun {
namespace {

struct Facts {
  std::string_view name;
  std::size_t size;
};

const Facts& facts(DType dtype) {
  // In the order of the enum.
  static constexpr auto kFacts = std::to_array<Facts>({
      {"bool", 1},
      {"int8", 1},
      {"int16", 2},
      {"int32", 4},
      {"int64", 8},
      {"uint8", 1},
      {"uint16", 2},
      {"uint32", 4},
      {"uint64", 8},
      {"float16", 2},
      {"bfloat16", 2},
      {"float32", 4},
      {"float64", 8},
      {"string", sizeof(std::string)},
  });
  const auto index = static_cast<std::size_t>(dtype);
  require(index < kFacts.size(), "{} is not a dtype", index);
  return kFacts[index];
}

}  // namespace

std::string_view to_string(DType dtype) { return facts(dtype).name; }

std::size_t size_of(DType dtype) { return facts(dtype).size; }

void fail_on_dtype(DType dtype) { fail(ErrorKind::kUnsupported, "not defined for {} tensors", dtype); }

}  // namespace flatrun
