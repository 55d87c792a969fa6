#include "tools/python/arrays.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "flatrun/error.h"
#include "tools/python/interpreter.h"
#include "tools/python/str_conversion.h"

namespace flatrun::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Numeric {
  DType dtype;
  std::string_view formats;  // its letters in the buffer protocol
  Code code;                 // in DLPack
  std::uint8_t bits;
};

static_assert(sizeof(long) == 8);
constexpr auto kNumerics = std::to_array<Numeric>({
    {DType::kFloat32, "f", Code::Float, 32},
    {DType::kInt64, "lq", Code::Int, 64},
    {DType::kBool, "?", Code::Bool, 8},
    {DType::kInt8, "b", Code::Int, 8},
    {DType::kInt16, "h", Code::Int, 16},
    {DType::kInt32, "i", Code::Int, 32},
    {DType::kUInt8, "B", Code::UInt, 8},
    {DType::kUInt16, "H", Code::UInt, 16},
    {DType::kUInt32, "I", Code::UInt, 32},
    {DType::kUInt64, "LQ", Code::UInt, 64},
    {DType::kFloat16, "e", Code::Float, 16},
    {DType::kBFloat16, "", Code::Bfloat, 16},
    {DType::kFloat64, "d", Code::Float, 64},
});

// Never released, since they are used until the interpreter is gone.
nb::handle ndarray_class;
std::array<nb::handle, static_cast<std::size_t>(DType::kString) + 1> numpy_dtypes;

nb::handle numpy_dtype(DType dtype) {
  nb::handle& known = numpy_dtypes.at(static_cast<std::size_t>(dtype));
  if (!known) known = call(imported("flatrun._arrays", "dtype_named"), to_string(dtype)).release();
  return known;
}

// The base of a result's array.
struct Memory {
  Tensor tensor;
};

int export_memory(PyObject* self, Py_buffer* view, int flags) {
  static std::max_align_t nothing;  // NumPy takes a null address for no buffer
  Tensor& tensor = nb::inst_ptr<Memory>(self)->tensor;
  return PyBuffer_FillInfo(view, self, tensor.size() > 0 ? tensor.data() : &nothing, tensor.byte_size(), 0, flags);
}

// NumPy gives a bare letter as the format only if the array is aligned and in native byte order. The address stays
// valid for as long as the array lives.
std::optional<Tensor> borrow_plain(nb::handle array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&view, PyBuffer_Release);
  const std::string_view format = view.format;
  const auto* numeric = std::ranges::find_if(kNumerics, [&](const Numeric& candidate) {
    return format.size() == 1 && candidate.formats.find(format[0]) != std::string_view::npos;
  });
  if (numeric == kNumerics.end()) return std::nullopt;
  return Tensor::borrow(numeric->dtype, Shape(view.shape, view.shape + view.ndim), view.len > 0 ? view.buf : nullptr);
}

// Any byte is a valid bool to NumPy, and image libraries write 255.
Tensor with_valid_bools(Tensor tensor) {
  if (tensor.dtype() != DType::kBool) return tensor;
  const Tensor bytes = Tensor::borrow(DType::kUInt8, tensor.shape(), tensor.data());
  return std::ranges::all_of(bytes.values<std::uint8_t>(), [](auto byte) { return byte <= 1; })
             ? tensor
             : bytes.to(DType::kBool);
}

bool is_row_major(const Shape& shape, const std::vector<std::int64_t>& strides) {
  std::int64_t expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

[[noreturn]] void refuse(const Label& label, const std::string& reason) {
  throw Error(ErrorKind::kInvalidArgument, to_name(label.text()) + ": " + reason);
}

}  // namespace

void bind_arrays(nb::module_& module) {
  ndarray_class = imported("numpy", "ndarray").release();
  static const auto slots = std::to_array<PyType_Slot>({{Py_bf_getbuffer, reinterpret_cast<void*>(export_memory)}, {}});
  const nb::class_<Memory> memory(module, "Memory", nb::type_slots(slots.data()), nb::is_final());
}

DType dtype_named(std::string_view name) {
  for (const Numeric& numeric : kNumerics) {
    if (to_string(numeric.dtype) == name) return numeric.dtype;
  }
  if (name == to_string(DType::kString)) return DType::kString;
  throw Error(ErrorKind::kInvalidArgument, "flatrun has no dtype " + std::string(name));
}

nb::object to_array(const Tensor& tensor) {
  const nb::handle dtype = numpy_dtype(tensor.dtype());
  if (tensor.dtype() == DType::kBFloat16 && dtype.is(numpy_dtype(DType::kFloat32))) {
    return to_array(tensor.to(DType::kFloat32));  // ml_dtypes is not installed
  }
  if (tensor.dtype() != DType::kString) return call(ndarray_class, tensor.shape(), dtype, Memory{tensor});
  nb::list strings;
  for (const std::string& string : tensor.values<std::string>()) strings.append(to_str(string));
  return call(imported("flatrun._arrays", "array_of_strings"), strings, tensor.shape());
}

nb::str Label::text() const { return nb::str("{} {!r:.200}").format(role, name); }

Tensor Loans::for_reading(nb::handle value, const Label& label) {
  if (value.type().is(ndarray_class)) {
    if (std::optional<Tensor> tensor = borrow_plain(value)) {
      arrays_.push_back(nb::borrow(value));
      return with_valid_bools(*std::move(tensor));
    }
  }
  const nb::object prepared = call(imported("flatrun._arrays", "prepare_for_reading"), value, label.text());
  return with_valid_bools(nb::isinstance<nb::tuple>(prepared) ? from_description(prepared)
                                                              : from_dlpack(prepared, label));
}

Tensor Loans::for_writing(nb::handle array, const Label& label) {
  return from_description(call(imported("flatrun._arrays", "prepare_for_writing"), array, label.text()));
}

Tensor Loans::from_description(nb::handle description) {
  const DType dtype = dtype_named(nb::cast<std::string_view>(description[0]));
  auto shape = nb::cast<Shape>(description[1]);
  const nb::object elements = description[2];
  if (dtype == DType::kString) {
    std::vector<std::string> strings;
    for (const nb::handle element : elements) strings.push_back(to_bytes(nb::cast<nb::bytes>(element)));
    return Tensor::of(std::move(shape), strings);
  }
  arrays_.push_back(elements);
  std::optional<Tensor> bytes = borrow_plain(elements);
  if (!bytes) throw Error(ErrorKind::kInternal, "NumPy does not lend an array's memory");
  return Tensor::borrow(dtype, std::move(shape), bytes->data());
}

Tensor Loans::from_dlpack(nb::handle capsule, const Label& label) {
  nb::ndarray<nb::ro>& array = dlpack_tensors_.emplace_back();
  if (!nb::try_cast(capsule, array)) refuse(label, "its __dlpack__ gave no DLPack tensor");
  if (array.device_type() != nb::device::cpu::value && array.device_type() != nb::device::cuda_host::value) {
    refuse(label, "it is not in host memory");
  }
  const auto* numeric = std::ranges::find_if(kNumerics, [found = array.dtype()](const Numeric& candidate) {
    return static_cast<Code>(found.code) == candidate.code && found.bits == candidate.bits && found.lanes == 1;
  });
  if (numeric == kNumerics.end()) refuse(label, "flatrun has no dtype for its elements");
  Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  const std::vector strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() == 0;
  if (is_aligned && is_row_major(shape, strides)) {
    return Tensor::borrow(numeric->dtype, std::move(shape), const_cast<void*>(array.data()));
  }
  return Tensor::from_strided(numeric->dtype, std::move(shape), strides, array.data());
}

}  // namespace flatrun::python
