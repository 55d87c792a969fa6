// Tensors from and to Python's arrays. What is rare is left to flatrun/_arrays.py.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string_view>
#include <vector>

#include "flatrun/tensor.h"

namespace flatrun::python {

namespace nb = nanobind;

// Once, on import.
void bind_arrays(nb::module_& module);

DType dtype_named(std::string_view name);

// A NumPy array that shares a numeric tensor's elements and keeps them alive.
nb::object to_array(const Tensor& tensor);

// What a message calls a value: "input 'x'".
struct Label {
  const char* role;
  nb::handle name;

  nb::str text() const;
};

// Makes tensors that use the memory of Python objects, and keeps those alive. The tensors must not outlive it.
class Loans {
 public:
  // Copies only what is not contiguous, aligned and in native byte order.
  Tensor for_reading(nb::handle value, const Label& label);

  // Never copies.
  Tensor for_writing(nb::handle array, const Label& label);

 private:
  Tensor from_description(nb::handle description);
  Tensor from_dlpack(nb::handle capsule, const Label& label);

  std::vector<nb::object> arrays_;
  std::vector<nb::ndarray<nb::ro>> dlpack_tensors_;
};

}  // namespace flatrun::python
