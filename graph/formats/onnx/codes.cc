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
      {27, "float6e2m3"},
      {28, "float6e3m2"},
  });
  const auto* found = std::ranges::find(kNames, code, &Entry::first);
  return found == kNames.end() ? "unknown" : found->second;
}

}  // namespace

const NarrowType* find_narrow_type(Int code) {
  using enum NarrowType::Code;
  static constexpr auto kTypes = std::to_array<NarrowType>({
      {kFloat8E4M3FN, "float8e4m3fn", 8, DType::kBFloat16},
      {kFloat8E4M3FNUZ, "float8e4m3fnuz", 8, DType::kBFloat16},
      {kFloat8E5M2, "float8e5m2", 8, DType::kBFloat16},
      {kFloat8E5M2FNUZ, "float8e5m2fnuz", 8, DType::kBFloat16},
      {kUInt4, "uint4", 4, DType::kUInt8},
      {kInt4, "int4", 4, DType::kInt8},
      {kFloat4E2M1, "float4e2m1", 4, DType::kBFloat16},
      {kFloat8E8M0, "float8e8m0", 8, DType::kFloat32},  // it is for scales, whose dtype is the precision
      {kUInt2, "uint2", 2, DType::kUInt8},
      {kInt2, "int2", 2, DType::kInt8},
  });
  const auto* found = std::ranges::find_if(kTypes, [&](const NarrowType& type) { return type.code == code; });
  return found == kTypes.end() ? nullptr : found;
}

DType dtype_from_onnx(Int code) {
  if (const NarrowType* narrow = find_narrow_type(code)) {
    fail(ErrorKind::kUnsupported,
         "{} is not supported here, only in dense constants and as the result of Cast or QuantizeLinear", narrow->name);
  }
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
