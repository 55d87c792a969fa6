#include "tools/server/tensor_codec.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "graph/json/tensor.h"
#include "graph/shape.h"
#include "tools/server/failure.h"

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

Tensor read_binary_strings(const Shape& shape, std::string_view bytes) {
  const auto take = [&](std::size_t size) {
    expect(size <= bytes.size(), "the binary data ends before the strings do");
    return std::exchange(bytes, bytes.substr(size)).substr(0, size);
  };
  std::vector<std::string> strings;
  for (const Int count = element_count(shape); std::ssize(strings) < count;) {
    std::uint32_t length = 0;
    std::memcpy(&length, take(sizeof length).data(), sizeof length);
    strings.emplace_back(take(length));
  }
  expect(bytes.empty(), "{} bytes follow the last string", bytes.size());
  return Tensor::of(shape, strings);
}

}  // namespace

std::string_view datatype_name(DType dtype) { return datatype_of(dtype).name; }

TensorType read_type(const Json& tensor) {
  const std::string& name = required_string(tensor, "datatype");
  const auto* datatype = std::ranges::find(kDatatypes, name, &Datatype::name);
  expect(datatype != kDatatypes.end(), "unknown datatype '{}'", name);
  const Json* shape = find_member(tensor, "shape");
  if (shape == nullptr) refuse(Cause::kBadRequest, "'shape' is missing");
  return {datatype->dtype, graph::read_json_shape(*shape)};
}

Tensor read_binary_data(const TensorType& type, std::string_view bytes) {
  if (type.dtype == DType::kString) return read_binary_strings(type.shape, bytes);
  expect(bytes.size() == byte_size(type), "the shape {} needs {} bytes of {}, found {}", to_string(type.shape),
         byte_size(type), datatype_name(type.dtype), bytes.size());
  // A byte other than 0 and 1 is not a bool until it is converted.
  Tensor tensor(type.dtype == DType::kBool ? DType::kUInt8 : type.dtype, type.shape);
  bytes.copy(static_cast<char*>(tensor.data()), bytes.size());
  return tensor.to(type.dtype);
}

void append_binary_data(const Tensor& tensor, std::string& bytes) {
  if (tensor.dtype() != DType::kString) {
    bytes += std::string_view(static_cast<const char*>(tensor.data()), tensor.byte_size());
    return;
  }
  for (const std::string& string : tensor.values<std::string>()) {
    const auto length = static_cast<std::uint32_t>(string.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(string);
  }
}

}  // namespace flatrun::server
