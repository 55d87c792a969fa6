#include "runtime/c_api/tensor.h"

#include "graph/tensor/shape.h"
#include "runtime/c_api/status.h"

namespace flatrun::c_api {
namespace {

std::string& string_at(const flatrun_tensor* handle, std::size_t index) {
  Tensor tensor = not_null(handle, "the tensor")->value;
  require(index < tensor.size(), "there is no element {} in {}", index, tensor.type());
  return tensor.values<std::string>()[index];
}

}  // namespace

Shape shape_from_c(int32_t rank, const int64_t* extents) {
  require(rank >= 0 && rank <= kMaxRank, "the rank must be from 0 to {}, found {}", kMaxRank, rank);
  const auto shape = list(extents, rank, "the shape");
  return {shape.begin(), shape.end()};
}

TensorType from_c(flatrun_type type) {
  require(type.dtype >= FLATRUN_BOOL && type.dtype <= FLATRUN_STRING, "{} is not a dtype", type.dtype);
  return {static_cast<DType>(type.dtype - 1), shape_from_c(type.rank, type.shape)};
}

}  // namespace flatrun::c_api

using namespace flatrun;
using namespace flatrun::c_api;

flatrun_status* flatrun_tensor_create(flatrun_type type, flatrun_tensor** tensor) {
  return guarded([&] {
    *not_null(tensor, "the place for the tensor") = nullptr;
    const TensorType wanted = from_c(type);
    *tensor = new flatrun_tensor{Tensor(wanted.dtype, wanted.shape)};
  });
}

flatrun_status* flatrun_tensor_borrow(flatrun_type type, void* data, size_t byte_size, flatrun_tensor** tensor) {
  return guarded([&] {
    *not_null(tensor, "the place for the tensor") = nullptr;
    const TensorType wanted = from_c(type);
    require(wanted.dtype != DType::kString, "strings cannot be borrowed; create the tensor, and set them");
    const std::size_t needed = flatrun::byte_size(wanted);
    require(needed <= byte_size, "{} takes {} bytes, found {}", wanted, needed, byte_size);
    *tensor = new flatrun_tensor{Tensor::borrow(wanted.dtype, wanted.shape, data)};
  });
}

flatrun_type flatrun_tensor_type(const flatrun_tensor* tensor) {
  return tensor == nullptr ? flatrun_type{} : to_c(tensor->value.type());
}

void* flatrun_tensor_data(const flatrun_tensor* tensor) {
  return tensor == nullptr || tensor->value.dtype() == DType::kString ? nullptr : Tensor(tensor->value).data();
}

size_t flatrun_tensor_element_count(const flatrun_tensor* tensor) {
  return tensor == nullptr ? 0 : tensor->value.size();
}

flatrun_status* flatrun_tensor_get_string(const flatrun_tensor* tensor, size_t index, const char** text, size_t* size) {
  return guarded([&] {
    const std::string& element = string_at(tensor, index);
    *not_null(text, "the place for the text") = element.c_str();
    *not_null(size, "the place for the size") = element.size();
  });
}

flatrun_status* flatrun_tensor_set_string(flatrun_tensor* tensor, size_t index, const char* text, size_t size) {
  return guarded([&] { string_at(tensor, index) = std::string_view(list(text, size, "the text").data(), size); });
}

void flatrun_tensor_destroy(flatrun_tensor* tensor) { delete tensor; }
