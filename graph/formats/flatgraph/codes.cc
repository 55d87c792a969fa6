#include "graph/formats/flatgraph/codes.h"

#include <algorithm>
#include <array>

#include "graph/base/check.h"
#include "schema/flatgraph_generated.h"

namespace flatrun::graph {
namespace {

using schema::ElementType;

struct Codes {
  DType dtype;
  ElementType code;
  Int bits;
};

constexpr Int kUnsigned = 1 << 23;
constexpr auto kCodes = std::to_array<Codes>({
    {DType::kBool, ElementType::Bool, 1 << 19},
    {DType::kInt8, ElementType::Int8, 1 << 15},
    {DType::kInt16, ElementType::Int16, 1 << 16},
    {DType::kInt32, ElementType::Int32, 1 << 17},
    {DType::kInt64, ElementType::Int64, 1 << 18},
    {DType::kUInt8, ElementType::UInt8, kUnsigned | 1 << 15},
    {DType::kUInt16, ElementType::UInt16, kUnsigned | 1 << 16},
    {DType::kUInt32, ElementType::UInt32, kUnsigned | 1 << 17},
    {DType::kUInt64, ElementType::UInt64, kUnsigned | 1 << 18},
    {DType::kFloat16, ElementType::Float16, 1 << 12},
    {DType::kBFloat16, ElementType::BFloat16, 1 << 11},
    {DType::kFloat32, ElementType::Float32, 1 << 13},
    {DType::kFloat64, ElementType::Float64, 1 << 14},
    {DType::kString, ElementType::Utf8, 1 << 20},
});

const Codes& codes_of(DType dtype) {
  const auto* found = std::ranges::find(kCodes, dtype, &Codes::dtype);
  require(found != kCodes.end(), "{} is not a dtype", static_cast<int>(dtype));
  return *found;
}

consteval std::array<std::uint64_t, 256> make_hash_table() {
  std::array<std::uint64_t, 256> table{};
  std::uint64_t state = 0x544B2FBACAAF1684;
  for (std::uint64_t& entry : table) {
    for (int round = 0; round < 31; ++round) {
      state ^= state >> 7;
      state ^= state << 11;
      state ^= state >> 10;
    }
    entry = state;
  }
  return table;
}

}  // namespace

DType dtype_from_samediff(Int code) {
  const auto* found = std::ranges::find(kCodes, code, [](const Codes& codes) { return static_cast<Int>(codes.code); });
  require_supported(found != kCodes.end(), "SameDiff dtype {} is not supported", code);
  return found->dtype;
}

std::int8_t samediff_code(DType dtype) { return static_cast<std::int8_t>(codes_of(dtype).code); }

Int layout_bits(DType dtype) { return codes_of(dtype).bits; }

Int op_hash(std::string_view name) {
  static constexpr auto kTable = make_hash_table();
  constexpr std::uint64_t kMultiplier = 7664345821815920749;
  std::uint64_t hash = 0xBB40E64DA205B064;
  for (const char letter : name) {
    hash = (hash * kMultiplier) ^ kTable[static_cast<unsigned char>(letter)];
    hash = (hash * kMultiplier) ^ kTable[0];
  }
  return static_cast<Int>(hash);
}

}  // namespace flatrun::graph
