#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <vector>

namespace flatrun {

enum class DType : std::uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kString,  // each element is a std::string
};

// The bits of the two 16-bit floats. Tensor::to converts them.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

template <class T>
consteval DType dtype_of() {
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_same_v<T, std::int8_t>) return DType::kInt8;
  if (std::is_same_v<T, std::int16_t>) return DType::kInt16;
  if (std::is_same_v<T, std::int32_t>) return DType::kInt32;
  if (std::is_same_v<T, std::int64_t>) return DType::kInt64;
  if (std::is_same_v<T, std::uint8_t>) return DType::kUInt8;
  if (std::is_same_v<T, std::uint16_t>) return DType::kUInt16;
  if (std::is_same_v<T, std::uint32_t>) return DType::kUInt32;
  if (std::is_same_v<T, std::uint64_t>) return DType::kUInt64;
  if (std::is_same_v<T, Float16>) return DType::kFloat16;
  if (std::is_same_v<T, BFloat16>) return DType::kBFloat16;
  if (std::is_same_v<T, float>) return DType::kFloat32;
  if (std::is_same_v<T, double>) return DType::kFloat64;
  if (std::is_same_v<T, std::string>) return DType::kString;
  throw std::bad_cast();  // not an element type, so this does not compile
}

// The size of each axis, which may be 0. A scalar has no axes.
using Shape = std::vector<std::int64_t>;

struct TensorType {
  DType dtype = DType::kFloat32;
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

std::string_view to_string(DType dtype);        // "float32"
std::string to_string(const Shape& shape);      // "[2, 3]"
std::string to_string(const TensorType& type);  // "float32[2, 3]"

// A row-major array. A Tensor is a handle: its copies share the elements, and clone() does not.
class Tensor {
 public:
  // float32[0].
  Tensor() = default;

  // Leaves numeric elements unset.
  Tensor(DType dtype, Shape shape);

  template <class T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    Tensor tensor(dtype_of<T>(), std::move(shape));
    tensor.expect_size(values.size());
    std::copy(values.begin(), values.end(), tensor.values<T>().begin());
    return tensor;
  }

  // Uses the caller's memory, which must be aligned for the dtype and last as long as the tensor or `owner`.
  static Tensor borrow(DType dtype, Shape shape, void* data, std::shared_ptr<void> owner = nullptr);

  // Copies a column-major or otherwise strided array. Strides count elements and may be 0 or negative.
  static Tensor from_strided(DType dtype, Shape shape, const std::vector<std::int64_t>& strides, const void* data);

  const TensorType& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  std::size_t size() const;
  std::size_t byte_size() const;

  void* data();
  const void* data() const;

  // Throws unless T is the tensor's element type.
  template <class T>
  std::span<T> values() {
    expect_dtype(dtype_of<T>());
    return {static_cast<T*>(data()), size()};
  }
  template <class T>
  std::span<const T> values() const {
    expect_dtype(dtype_of<T>());
    return {static_cast<const T*>(data()), size()};
  }

  Tensor clone() const;

  // Shares the elements.
  Tensor reshaped(Shape shape) const;

  // This tensor if it has that dtype, else a converted copy. Floats become integers by truncating and saturating,
  // with NaN as 0; integers wrap.
  Tensor to(DType dtype) const;

 private:
  friend class TensorResizer;
  struct Body;

  void expect_dtype(DType dtype) const;
  void expect_size(std::size_t size) const;

  std::shared_ptr<const Body> body_;
};

}  // namespace flatrun
