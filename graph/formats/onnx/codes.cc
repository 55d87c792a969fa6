#include "graph/formats/onnx/codes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/base/check.h"

namespace flatrun::graph {
namespace {

std::string_view unsupported_type_name(Int code) {
  using Entry = std::pair<Int, std::string_view>;
  static constexpr auto kNames = std::to_array<Entry>({
      {0, "undefined"},
      {14, "complex64"},
      {15, "complex128"},
      {17, "float8e4m3fn"},
      {18, "float8e4m3fnuz"},
      {19, "float8e5m2"},
      {20, "float8e5m2fnuz"},
      {21, "uint4"},
      {22, "int4"},
      {23, "float4e2m1"},
      {24, "float8e8m0"},
      {25, "uint2"},
      {26, "int2"},
      {27, "float6e2m3"},
      {28, "float6e3m2"},
  });
  const auto* found = std::ranges::find(kNames, code, &Entry::first);
  return found == kNames.end() ? "unknown" : found->second;
}

}  // namespace

DType dtype_from_onnx(Int code) {
  using Entry = std::pair<Int, DType>;
  static constexpr auto kCodes = std::to_array<Entry>({
      {1, DType::kFloat32},
      {2, DType::kUInt8},
      {3, DType::kInt8},
      {4, DType::kUInt16},
      {5, DType::kInt16},
      {6, DType::kInt32},
      {7, DType::kInt64},
      {8, DType::kString},
      {9, DType::kBool},
      {10, DType::kFloat16},
      {11, DType::kFloat64},
      {12, DType::kUInt32},
      {13, DType::kUInt64},
      {16, DType::kBFloat16},
  });
  const auto* found = std::ranges::find(kCodes, code, &Entry::first);
  if (found == kCodes.end()) {
    fail(ErrorKind::kUnsupported, "ONNX element type {} is not supported: it is {}", code, unsupported_type_name(code));
  }
  return found->second;
}

}  // namespace flatrun::graph
