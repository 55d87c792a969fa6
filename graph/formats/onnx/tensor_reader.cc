#include "graph/formats/onnx/tensor_reader.h"

#include <algorithm>
#include <charconv>

#include "graph/base/check.h"
#include "graph/formats/onnx/protobuf.h"
#include "graph/tensor/dtype.h"

namespace flatrun::graph {
namespace {

void require_count(std::size_t found, const TensorType& type) {
  const Int expected = element_count(type.shape);
  require_intact(std::cmp_equal(found, expected), "{} needs {} values, found {}", type, expected, found);
}

// Types of under 32 bits are stored one to an integer, in its low bytes.
template <class T>
Tensor from_list(std::span<const T> values, const TensorType& type) {
  require_count(values.size(), type);
  Ints strides = row_major_strides(type.shape);
  for (Int& stride : strides) stride *= static_cast<Int>(sizeof(T) / size_of(type.dtype));
  return decode(std::as_bytes(values), type, {.strides = strides});
}

Tensor from_typed_list(const flatrun_onnx_Tensor* tensor, const TensorType& type) {
  switch (type.dtype) {
    case DType::kFloat32:
      return from_list(repeated(flatrun_onnx_Tensor_floats, tensor), type);
    case DType::kFloat64:
      return from_list(repeated(flatrun_onnx_Tensor_doubles, tensor), type);
    case DType::kInt64:
      return from_list(repeated(flatrun_onnx_Tensor_int64s, tensor), type);
    case DType::kUInt32:
    case DType::kUInt64:
      return from_list(repeated(flatrun_onnx_Tensor_uint64s, tensor), type);
    case DType::kString: {
      const auto strings = repeated(flatrun_onnx_Tensor_strings, tensor);
      require_count(strings.size(), type);
      Tensor result(type.dtype, type.shape);
      std::ranges::transform(strings, result.values<std::string>().begin(), to_text);
      return result;
    }
    default:
      return from_list(repeated(flatrun_onnx_Tensor_int32s, tensor), type);
  }
}

// The row-major position of each value of a sparse tensor.
Ints positions_of(const Tensor& indices, Int count, const Shape& shape) {
  const bool is_flat = indices.shape() == Shape{count};
  require_intact(is_integer(indices.dtype()) && (is_flat || indices.shape() == Shape{count, std::ssize(shape)}),
                 "the indices must be integers of shape [{0}] or [{0}, {1}], found {2}", count, shape.size(),
                 indices.type());
  const Shape extents = is_flat ? Shape{element_count(shape)} : shape;
  const Tensor wide = indices.to(DType::kInt64);
  const Int* index = wide.values<Int>().data();
  Ints positions(count);
  for (Int& position : positions) {
    for (const Int extent : extents) {
      require_intact(*index >= 0 && *index < extent, "index {} is outside {}", *index, shape);
      position = position * extent + *index++;
    }
  }
  return positions;
}

Tensor densify(const Tensor& values, const Ints& positions, const Shape& shape) {
  Tensor dense(values.dtype(), shape);
  std::fill_n(static_cast<std::byte*>(dense.data()), dense.byte_size(), std::byte{});
  const std::size_t width = size_of(values.dtype());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    std::copy_n(static_cast<const std::byte*>(values.data()) + i * width, width,
                static_cast<std::byte*>(dense.data()) + positions[i] * width);
  }
  return dense;
}

std::size_t parse_size(const std::string& digits) {
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
  require_intact(error == std::errc() && end == digits.data() + digits.size(), "'{}' is not an offset or a length",
                 digits);
  return size;
}

}  // namespace

StoredTensor OnnxTensorReader::read(const flatrun_onnx_Tensor* tensor) try {
  const auto shape = repeated(flatrun_onnx_Tensor_shape, tensor);
  return read_as(tensor, {dtype_from_onnx(flatrun_onnx_Tensor_element_type(tensor)), {shape.begin(), shape.end()}});
} catch (...) {
  rethrow_in(text("tensor '{}'", to_text(flatrun_onnx_Tensor_name(tensor))));
}

std::optional<PackedTensor> OnnxTensorReader::read_packed(const flatrun_onnx_Tensor* tensor) {
  const NarrowType* type = find_narrow_type(flatrun_onnx_Tensor_element_type(tensor));
  if (type == nullptr) return std::nullopt;
  const auto extents = repeated(flatrun_onnx_Tensor_shape, tensor);
  const Shape shape(extents.begin(), extents.end());
  try {
    return PackedTensor{type, shape, read_as(tensor, {DType::kUInt8, {type->packed_bytes(shape)}})};
  } catch (...) {
    rethrow_in(text("tensor '{}', a packed {}{}", to_text(flatrun_onnx_Tensor_name(tensor)), type->name, shape));
  }
}

StoredTensor OnnxTensorReader::read_as(const flatrun_onnx_Tensor* tensor, const TensorType& type) {
  if (type.dtype == DType::kString) return store(from_typed_list(tensor, type));
  if (flatrun_onnx_Tensor_location(tensor) == 1) return read_external(tensor, type);
  const upb_StringView raw = flatrun_onnx_Tensor_raw(tensor);
  if (raw.size == 0) return store(from_typed_list(tensor, type));
  require_intact(raw.size == byte_size(type), "{} needs {} bytes of data, found {}", type, byte_size(type), raw.size);
  return store_in_file(file_, std::as_bytes(std::span(raw.data, raw.size)), type);
}

StoredTensor OnnxTensorReader::read(const flatrun_onnx_SparseTensor* sparse) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;  // a tiny file can ask for any size
  const flatrun_onnx_Tensor* listed = flatrun_onnx_SparseTensor_values(sparse);
  require_intact(listed != nullptr, "a sparse tensor has no values");
  const Tensor values = read(listed).load();
  try {
    const auto shape = repeated(flatrun_onnx_SparseTensor_shape, sparse);
    const TensorType type{values.dtype(), {shape.begin(), shape.end()}};
    require_supported(type.dtype != DType::kString, "sparse tensors of strings are not supported");
    require_supported(byte_size(type) <= kMostBytes, "as a dense {} it takes over 1 GiB", type);
    const flatrun_onnx_Tensor* indices = flatrun_onnx_SparseTensor_indices(sparse);
    const Ints positions = positions_of(indices == nullptr ? Tensor(DType::kInt64, {0}) : read(indices).load(),
                                        static_cast<Int>(values.size()), type.shape);
    return {type, [values = values.clone(), positions, type] { return densify(values, positions, type.shape); }};
  } catch (...) {
    rethrow_in(text("sparse tensor '{}'", to_text(flatrun_onnx_Tensor_name(listed))));
  }
}

StoredTensor OnnxTensorReader::read_external(const flatrun_onnx_Tensor* tensor, const TensorType& type) {
  std::string location;
  std::size_t offset = 0;
  std::size_t length = byte_size(type);
  for (const flatrun_onnx_Entry* entry : repeated(flatrun_onnx_Tensor_external, tensor)) {
    const std::string key = to_text(flatrun_onnx_Entry_key(entry));
    const std::string value = to_text(flatrun_onnx_Entry_value(entry));
    if (key == "location") location = value;
    if (key == "offset") offset = parse_size(value);
    if (key == "length") length = parse_size(value);
  }
  try {
    require_intact(length == byte_size(type), "{} needs {} bytes of data, found {}", type, byte_size(type), length);
    const SharedFile& file = external_.file(location);
    const std::size_t size = file->bytes().size();
    require_intact(offset <= size && length <= size - offset,
                   "it is truncated: {} bytes are needed from offset {}, but the file has only {}", length, offset,
                   size);
    const Bytes bytes = file->bytes().subspan(offset, length);
    StoredTensor stored = store_in_file(file, bytes, type);
    file->release(bytes);
    return stored;
  } catch (...) {
    rethrow_in(text("external data '{}'", location));
  }
}

std::optional<Tensor> decode_onnx_tensor(const SharedFile& file) {
  // Protobuf has no signature, but writers start with the extents or, for a scalar, the element type.
  const std::string_view content = as_text(file->bytes());
  if (content.find_first_of("\x08\x0a\x10") != 0) return std::nullopt;
  const Arena arena = make_arena();
  const flatrun_onnx_Tensor* tensor =
      parse(flatrun_onnx_Tensor_parse_ex, {content.data(), content.size()}, arena.get());
  if (tensor == nullptr || flatrun_onnx_Tensor_element_type(tensor) == 0) return std::nullopt;
  require_supported(flatrun_onnx_Tensor_location(tensor) != 1, "the tensor's data is in another file");
  ExternalData none;
  return OnnxTensorReader(file, none).read(tensor).load().clone();
}

}  // namespace flatrun::graph
