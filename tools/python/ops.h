#pragma once

#include <nanobind/nanobind.h>

#include "flatrun/custom_op.h"

namespace flatrun::python {

namespace nb = nanobind;

// Adds `evaluate` and `supported_ops`.
void bind_ops(nb::module_& module);

// Calls the methods of an `Adapter` of flatrun/_custom_op.py. It holds no reference, which the garbage collector
// could not see, so the adapter must outlive it.
CustomOp custom_op(nb::handle adapter);

}  // namespace flatrun::python
