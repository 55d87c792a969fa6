#include "flatrun/tensor.h"

#include <cstring>

#include "graph/base/check.h"
#include "graph/base/memory.h"
#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/loop_nest.h"
#include "graph/tensor/resizer.h"
#include "graph/tensor/shape.h"

namespace flatrun {

struct Tensor::Body {
  TensorType type;
  std::size_t size;
  void* data;
  std::shared_ptr<void> owner;
};

Tensor::Tensor(DType dtype, Shape shape) {
  const std::size_t count = element_count(shape);
  std::shared_ptr<void> owner = allocate_bytes(count * size_of(dtype));
  if (dtype == DType::kString) {
    auto* strings = static_cast<std::string*>(owner.get());
    std::uninitialized_default_construct_n(strings, count);
    owner = {strings, [count, block = owner](std::string* first) { std::destroy_n(first, count); }};
  }
  void* elements = owner.get();
  body_ = std::make_shared<Body>(TensorType{dtype, std::move(shape)}, count, elements, std::move(owner));
}

Tensor Tensor::borrow(DType dtype, Shape shape, void* data, std::shared_ptr<void> owner) {
  const std::size_t count = element_count(shape);
  require(data != nullptr || count == 0, "a tensor of shape {} needs data", shape);
  const std::size_t alignment = std::min(size_of(dtype), alignof(double));
  require(reinterpret_cast<std::uintptr_t>(data) % alignment == 0, "{} data must be aligned to {} bytes", dtype,
          alignment);
  Tensor tensor;
  tensor.body_ = std::make_shared<Body>(TensorType{dtype, std::move(shape)}, count, data, std::move(owner));
  return tensor;
}

Tensor Tensor::from_strided(DType dtype, Shape shape, const Ints& strides, const void* data) {
  require(strides.size() == shape.size(), "shape {} needs {} strides, found {}", shape, shape.size(), strides.size());
  Tensor tensor(dtype, std::move(shape));
  require(data != nullptr || tensor.size() == 0, "a tensor of shape {} needs data", tensor.shape());
  const LoopNest<1> nest(tensor.shape(), {strides});
  if (dtype == DType::kString) {
    const std::span to = tensor.values<std::string>();
    nest.for_each(0, nest.size(), [&](Int i, auto at) { to[i] = static_cast<const std::string*>(data)[at[0]]; });
    return tensor;
  }
  dispatch_size(dtype, [&]<class T> {
    // memcpy, because arrays in files need not be aligned.
    const auto* from = static_cast<const std::byte*>(data);
    auto* to = static_cast<T*>(tensor.data());
    constexpr Int kSize = sizeof(T);
    const Int step = nest.row_strides()[0];
    nest.for_each_row(0, nest.size(), [&](Int position, auto at, Int length) {
      if (step == 1) {
        std::memcpy(to + position, from + at[0] * kSize, length * kSize);
      } else {
        for (Int i = 0; i < length; ++i) std::memcpy(to + position + i, from + (at[0] + i * step) * kSize, kSize);
      }
    });
  });
  return tensor;
}

const TensorType& Tensor::type() const {
  static const TensorType empty{DType::kFloat32, {0}};
  return body_ ? body_->type : empty;
}

std::size_t Tensor::size() const { return body_ ? body_->size : 0; }

std::size_t Tensor::byte_size() const { return size() * size_of(dtype()); }

void* Tensor::data() { return body_ ? body_->data : nullptr; }

const void* Tensor::data() const { return body_ ? body_->data : nullptr; }

Tensor Tensor::clone() const { return from_strided(dtype(), shape(), row_major_strides(shape()), data()); }

Tensor Tensor::reshaped(Shape shape) const {
  require(std::cmp_equal(element_count(shape), size()), "cannot reshape {} to {}", this->shape(), shape);
  if (!body_) return {dtype(), std::move(shape)};
  return borrow(dtype(), std::move(shape), body_->data, body_->owner);
}

Tensor Tensor::to(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  const CastFunction cast = cast_function(this->dtype(), dtype);
  Tensor result(dtype, shape());
  cast(data(), result.data(), static_cast<Int>(size()));
  return result;
}

void Tensor::expect_dtype(DType dtype) const {
  require(dtype == this->dtype(), "expected a {} tensor, found {}", dtype, type());
}

void Tensor::expect_size(std::size_t size) const {
  require(size == this->size(), "shape {} needs {} values, found {}", shape(), this->size(), size);
}

void TensorResizer::set_extent(Tensor& tensor, Int axis, Int extent) {
  auto& body = const_cast<Tensor::Body&>(*tensor.body_);
  body.type.shape.at(axis) = extent;
  body.size = element_count(body.type.shape);
}

}  // namespace flatrun
