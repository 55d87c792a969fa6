// flatrun._native.Session, which is a flatrun::Session.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

#include "flatrun/session.h"

namespace flatrun::python {

namespace nb = nanobind;

// Once, on import.
void bind_session(nb::module_& module);

// Model.session, from Python's arguments.
Session open_session(const Model& model, const std::optional<nb::dict>& state, std::int64_t max_length);

}  // namespace flatrun::python
