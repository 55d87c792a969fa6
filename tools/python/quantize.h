// Model.quantized, from Python's arguments.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <utility>

#include "flatrun/model.h"

namespace flatrun::python {

namespace nb = nanobind;

struct QuantizeArguments {
  nb::handle to;
  nb::list calibration;  // of dicts
  nb::handle progress;   // may be None
  bool with_report;
  std::optional<double> timeout;
  nb::handle cancel;
};

// The copy, and None or the fields of its report.
std::pair<Model, nb::object> quantize(const Model& source, const QuantizeArguments& arguments);

}  // namespace flatrun::python
