// flatrun._native.generate, and the Generation that it returns.
#pragma once

#include <nanobind/nanobind.h>

#include "flatrun/model.h"

namespace flatrun::python {

namespace nb = nanobind;

// Once, on import. `model_of` unwraps a flatrun._native.Model.
void bind_generate(nb::module_& module, const Model& (*model_of)(nb::handle));

}  // namespace flatrun::python
