#include "graph/arrays/nd4j.h"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/base/check.h"
#include "graph/formats/flatgraph/shape_info.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/encoded_tensor.h"

namespace flatrun::graph {
namespace {

using namespace std::string_view_literals;

// A record starts with one of these, which decides how many bytes its count has.
using Mode = std::pair<std::string_view, std::size_t>;
constexpr auto kModes = std::to_array<Mode>({
    {"\0\20MIXED_DATA_TYPES"sv, 8},
    {"\0\12LONG_SHAPE"sv, 8},
    {"\0\7JAVACPP"sv, 4},
    {"\0\4HEAP"sv, 4},
    {"\0\6DIRECT"sv, 4},
});

using Type = std::pair<std::string_view, DType>;
constexpr auto kTypes = std::to_array<Type>({
    {"BOOL", DType::kBool},
    {"BYTE", DType::kInt8},
    {"SHORT", DType::kInt16},
    {"INT", DType::kInt32},
    {"LONG", DType::kInt64},
    {"UBYTE", DType::kUInt8},
    {"UINT16", DType::kUInt16},
    {"UINT32", DType::kUInt32},
    {"UINT64", DType::kUInt64},
    {"HALF", DType::kFloat16},
    {"BFLOAT16", DType::kBFloat16},
    {"FLOAT", DType::kFloat32},
    {"DOUBLE", DType::kFloat64},
});

const Mode* mode_at(Bytes bytes) {
  const auto* mode =
      std::ranges::find_if(kModes, [&](const Mode& each) { return as_text(bytes).starts_with(each.first); });
  return mode == kModes.end() ? nullptr : mode;
}

Bytes take(Bytes& rest, std::size_t size) {
  require_intact(size <= rest.size(), "the ND4J array is truncated");
  return std::exchange(rest, rest.subspan(size)).first(size);
}

Int take_integer(Bytes& rest, std::size_t size) {
  std::uint64_t value = 0;
  for (const std::byte digit : take(rest, size)) value = value << 8 | static_cast<std::uint64_t>(digit);
  return static_cast<Int>(value);
}

struct Record {
  TensorType type;
  Bytes elements;
};

Record take_record(Bytes& rest) {
  const Mode* mode = mode_at(rest);
  if (mode == nullptr) fail(ErrorKind::kInvalidFile, "the ND4J array is truncated or corrupt");
  take(rest, mode->first.size());
  const Int count = take_integer(rest, mode->second);
  const std::string_view name = as_text(take(rest, take_integer(rest, 2)));
  const auto* found = std::ranges::find(kTypes, name, &Type::first);
  require_supported(found != kTypes.end(), "ND4J arrays of type '{}' are not supported", name.substr(0, 32));
  Record record{{found->second, {count}}};
  record.elements = take(rest, byte_size(record.type));
  return record;
}

}  // namespace

// A DataSet has one byte before its arrays.
bool is_nd4j_array(Bytes bytes) {
  return !bytes.empty() && (mode_at(bytes) != nullptr || mode_at(bytes.subspan(1)) != nullptr);
}

Tensor decode_nd4j_array(Bytes bytes) {
  require_supported(mode_at(bytes) != nullptr, "it is a DataSet of several arrays; save each with Nd4j.saveBinary");
  const Record header = take_record(bytes);
  require_intact(is_integer(header.type.dtype), "an array has a malformed layout record");
  const Tensor numbers = decode(header.elements, header.type, {std::endian::big}).to(DType::kInt64);
  const Layout layout = read_layout(numbers.values<Int>());
  const Record data = take_record(bytes);
  require_intact(bytes.empty(), "{} bytes follow the ND4J array", bytes.size());
  return decode(data.elements, {data.type.dtype, layout.shape}, {std::endian::big, layout.strides});
}

}  // namespace flatrun::graph
