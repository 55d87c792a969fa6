#include "graph/tensor/encoded_tensor.h"

#include <algorithm>
#include <cstring>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/memory_budget.h"

namespace flatrun::graph {
namespace {

static_assert(std::endian::native == std::endian::little, "flatrun runs on little-endian machines only");

bool is_row_major(const Shape& shape, const Ints& strides) {
  const Ints expected = row_major_strides(shape);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != expected[axis]) return false;
  }
  return true;
}

// Leaves the strides empty if they are row-major in effect.
void validate(Bytes bytes, const TensorType& type, Encoding& encoding) {
  require_intact(bytes.size() >= byte_size(type), "{} needs {} bytes, but the file has {} for it", type,
                 byte_size(type), bytes.size());
  if (byte_size(type) == 0 || is_row_major(type.shape, encoding.strides)) encoding.strides.clear();
  Int last = 0;
  for (std::size_t axis = 0; axis < encoding.strides.size(); ++axis) {
    if (type.shape[axis] == 1) continue;
    require_intact(encoding.strides[axis] >= 0, "the strides {} are negative", encoding.strides);
    last = checked_add(last, checked_multiply(type.shape[axis] - 1, encoding.strides[axis]));
  }
  require_intact(last == 0 || std::cmp_less(last, bytes.size() / size_of(type.dtype)),
                 "the strides {} of {} reach past its data", encoding.strides, type);
}

// Makes copied bytes valid elements of this machine.
void make_native(Tensor& tensor, std::endian byte_order) {
  const std::span bytes(static_cast<std::uint8_t*>(tensor.data()), tensor.byte_size());
  if (tensor.dtype() == DType::kBool) {
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(byte != 0);
  } else if (byte_order != std::endian::native) {
    dispatch_size(tensor.dtype(), [&]<class T> {
      for (std::size_t at = 0; at < bytes.size(); at += sizeof(T)) std::ranges::reverse(bytes.subspan(at, sizeof(T)));
    });
  }
}

Tensor map(const SharedFile& file, Bytes bytes, const TensorType& type) {
  std::shared_ptr<void> lease(nullptr, [file, bytes](void*) { file->release(bytes); });
  return Tensor::borrow(type.dtype, type.shape, const_cast<std::byte*>(bytes.data()), std::move(lease));
}

// In pieces, so that a large array is never resident twice.
Tensor copy_row_major(const FileContent& file, Bytes bytes, const TensorType& type) {
  constexpr std::size_t kPiece = std::size_t{8} << 20;
  // Most such copies are freed once they are packed, and the heap would keep their memory.
  const std::shared_ptr<void> block = MemoryBudget().allocate_lasting(byte_size(type));
  Tensor tensor = Tensor::borrow(type.dtype, type.shape, block.get(), block);
  for (std::size_t at = 0; at < tensor.byte_size(); at += kPiece) {
    const Bytes piece = bytes.subspan(at, std::min(kPiece, tensor.byte_size() - at));
    std::memcpy(static_cast<std::byte*>(tensor.data()) + at, piece.data(), piece.size());
    file.release(piece);
  }
  return tensor;
}

}  // namespace

Tensor FileElements::operator()() const {
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % size_of(type.dtype) == 0;
  return is_aligned ? map(file, bytes, type) : copy_row_major(*file, bytes, type);
}

const FileElements* elements_in_file(const std::function<Tensor()>& load) { return load.target<FileElements>(); }

StoredTensor store_in_file(const SharedFile& file, Bytes bytes, const TensorType& type, Encoding encoding) {
  validate(bytes, type, encoding);
  if (byte_size(type) == 0) return store(Tensor(type.dtype, type.shape));
  if (!encoding.strides.empty()) {
    return {type, [=] {
              Tensor tensor = decode(bytes, type, encoding);
              file->release(bytes);
              return tensor;
            }};
  }
  // Mapping and releasing a page costs far more than this copy, and every plan reads the small values again.
  constexpr std::size_t kMostCopiedBytes = std::size_t{16} << 10;
  if (byte_size(type) <= kMostCopiedBytes) return store(decode(bytes, type, encoding));
  if (encoding.byte_order == std::endian::native && type.dtype != DType::kBool) {
    return {type, FileElements{file, bytes.first(byte_size(type)), type}};
  }
  return {type, [=] {
            Tensor tensor = copy_row_major(*file, bytes, type);
            make_native(tensor, encoding.byte_order);
            return tensor;
          }};
}

Tensor decode(Bytes bytes, const TensorType& type, Encoding encoding) {
  validate(bytes, type, encoding);
  const Ints strides = encoding.strides.empty() ? row_major_strides(type.shape) : encoding.strides;
  Tensor tensor = Tensor::from_strided(type.dtype, type.shape, strides, bytes.data());
  make_native(tensor, encoding.byte_order);
  return tensor;
}

}  // namespace flatrun::graph
