#include "tools/server/protocols/kserve/tensor_codec.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "graph/tensor/shape.h"
#include "tools/io/json/tensor.h"
#include "tools/server/base/failure.h"

namespace flatrun::server {
namespace {

struct Datatype {
  DType dtype;
  std::string_view name;
};

constexpr auto kDatatypes = std::to_array<Datatype>({
    {DType::kBool, "BOOL"},
    {DType::kInt8, "INT8"},
    {DType::kInt16, "INT16"},
    {DType::kInt32, "INT32"},
    {DType::kInt64, "INT64"},
    {DType::kUInt8, "UINT8"},
    {DType::kUInt16, "UINT16"},
    {DType::kUInt32, "UINT32"},
    {DType::kUInt64, "UINT64"},
    {DType::kFloat16, "FP16"},
    {DType::kBFloat16, "BF16"},
    {DType::kFloat32, "FP32"},
    {DType::kFloat64, "FP64"},
    {DType::kString, "BYTES"},
});

const Datatype& datatype_of(DType dtype) { return *std::ranges::find(kDatatypes, dtype, &Datatype::dtype); }

using StringLength = std::uint32_t;

constexpr std::size_t kLongPiece = 1 << 16;
constexpr const char* kCutShort = "the binary data ends before the strings do";

void read_binary_strings(std::string_view bytes, Tensor& strings) {
  const auto take = [&](std::size_t size) {
    expect(size <= bytes.size(), kCutShort);
    return std::exchange(bytes, bytes.substr(size)).substr(0, size);
  };
  for (std::string& string : strings.values<std::string>()) {
    StringLength length = 0;
    std::memcpy(&length, take(sizeof length).data(), sizeof length);
    string = take(length);
  }
  expect(bytes.empty(), "{} bytes follow the last string", bytes.size());
}

}  // namespace

std::string_view datatype_name(DType dtype) { return datatype_of(dtype).name; }

TensorType read_type(const JsonObject& tensor) {
  const std::string name = tensor.required_string("datatype");
  const auto* datatype = std::ranges::find(kDatatypes, name, &Datatype::name);
  expect(datatype != kDatatypes.end(), "unknown datatype '{}'", name);
  const std::optional<JsonView> shape = tensor.find("shape");
  if (!shape) refuse(Cause::kBadRequest, "'shape' is missing");
  return {datatype->dtype, io::read_json_shape(*shape)};
}

void require_binary_size(const TensorType& type, std::string_view bytes) {
  if (type.dtype == DType::kString) {
    return expect(std::cmp_less_equal(element_count(type.shape), bytes.size() / sizeof(StringLength)), kCutShort);
  }
  expect(bytes.size() == byte_size(type), "the shape {} needs {} bytes of {}, found {}", to_string(type.shape),
         byte_size(type), datatype_name(type.dtype), bytes.size());
}

Tensor read_binary_data(const TensorType& type, std::string_view bytes) {
  Tensor tensor(type.dtype, type.shape);
  if (type.dtype == DType::kString) {
    read_binary_strings(bytes, tensor);
  } else if (type.dtype == DType::kBool) {
    std::ranges::transform(bytes, tensor.values<bool>().begin(), [](char byte) { return byte != 0; });
  } else {
    bytes.copy(static_cast<char*>(tensor.data()), bytes.size());
  }
  return tensor;
}

std::size_t binary_size(const Tensor& tensor) {
  if (tensor.dtype() != DType::kString) return tensor.byte_size();
  std::size_t size = 0;
  for (const std::string& string : tensor.values<std::string>()) size += sizeof(StringLength) + string.size();
  return size;
}

void write_binary_data(const Tensor& tensor, const Sink& sink) {
  if (tensor.dtype() != DType::kString) return sink({static_cast<const char*>(tensor.data()), tensor.byte_size()});
  std::string piece;
  for (const std::string& string : tensor.values<std::string>()) {
    const auto length = static_cast<StringLength>(string.size());
    piece.append(reinterpret_cast<const char*>(&length), sizeof length).append(string);
    if (piece.size() >= kLongPiece) sink(std::exchange(piece, {}));
  }
  sink(piece);
}

}  // namespace flatrun::server
