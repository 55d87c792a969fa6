#include "tools/python/quantize.h"

#include <exception>
#include <string>

#include "flatrun/error.h"
#include "flatrun/quantize.h"
#include "tools/python/arrays.h"
#include "tools/python/interpreter.h"
#include "tools/python/str_conversion.h"

namespace flatrun::python {
namespace {

QuantizeTo format_named(const std::string& name) {
  if (name == "int8") return QuantizeTo::kInt8;
  if (name == "int4") return QuantizeTo::kInt4;
  if (name == "fp16") return QuantizeTo::kFloat16;
  throw Error(ErrorKind::kInvalidArgument, "the format must be int8, int4 or fp16, found '" + name.substr(0, 80) + "'");
}

nb::object describe(const QuantizeReport& report) {
  nb::list weights;
  for (const WeightReport& weight : report.weights) {
    weights.append(nb::make_tuple(to_str(weight.name), weight.size, to_str(weight.format), to_str(weight.activations)));
  }
  nb::dict errors;
  for (const auto& [name, error] : report.errors) errors[to_str(name)] = error;
  return nb::make_tuple(weights, report.source_ms, report.quantized_ms, errors);
}

// An exception of the callback ends the work, and is kept to be raised as it is.
auto calling(nb::handle progress, std::exception_ptr& raised) {
  return [progress, &raised](std::string_view step, std::int64_t done, std::int64_t total) {
    with_gil([&] {
      try {
        call(progress, to_str(std::string(step)), done, total);
      } catch (const nb::python_error&) {
        raised = std::current_exception();
      }
    });
    if (raised) throw Error(ErrorKind::kCancelled, "the progress callback failed");
  };
}

}  // namespace

std::pair<Model, nb::object> quantize(const Model& source, const QuantizeArguments& arguments) {
  QuantizeReport report;
  QuantizeOptions options{.to = format_named(to_name(arguments.to)),
                          .report = arguments.with_report ? &report : nullptr};
  Loans loans;
  for (const nb::handle batch : arguments.calibration) {
    NamedTensors& tensors = options.calibration.emplace_back();
    for (const auto [name, value] : nb::cast<nb::dict>(batch)) {
      tensors[to_name(name)] = loans.for_reading(value, {"input", name});
    }
  }
  std::exception_ptr raised;
  if (!arguments.progress.is_none()) options.progress = calling(arguments.progress, raised);
  Model copy = source;
  try {
    run_without_gil(arguments.timeout, arguments.cancel, [&](const RunOptions& limits) {
      options.timeout = limits.timeout;
      options.is_cancelled = limits.is_cancelled;
      copy = source.quantized(options);
    });
  } catch (const Error&) {
    if (raised) std::rethrow_exception(raised);
    throw;
  }
  return {copy, arguments.with_report ? describe(report) : nb::object(nb::none())};
}

}  // namespace flatrun::python
