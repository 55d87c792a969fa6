#include "tools/python/generate.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "flatrun/generate.h"
#include "tools/python/arrays.h"
#include "tools/python/interpreter.h"
#include "tools/python/str_conversion.h"

namespace flatrun::python {
namespace {

using Tokens = std::vector<std::int64_t>;

std::optional<std::int64_t> next(Generation& generation, std::optional<double> timeout, nb::handle cancel) {
  std::optional<std::int64_t> token;
  run_without_gil(timeout, cancel, [&](const RunOptions& options) { token = generation.next(options); });
  return token;
}

}  // namespace

void bind_generate(nb::module_& module, const Model& (*model_of)(nb::handle)) {
  const auto nullable = nb::arg().none();
  nb::class_<Generation>(module, "Generation", nb::is_final())
      .def("next", next, nullable, nullable)
      .def("stop_token", &Generation::stop_token);

  const auto start = [model_of](nb::handle reader, const Tokens& prompt, std::int64_t max_new_tokens,
                                double temperature, std::int64_t top_k, double top_p, std::optional<std::uint64_t> seed,
                                const Tokens& stop_tokens, const Tokens& suppress_tokens,
                                std::optional<std::int64_t> position, const nb::dict& inputs, nb::handle encoder,
                                nb::handle decoder_with_past) {
    GenerateOptions options{max_new_tokens, temperature, top_k, top_p, seed, stop_tokens, suppress_tokens, position};
    Loans loans;
    for (const auto [name, value] : inputs) options.inputs[to_name(name)] = loans.for_reading(value, {"input", name});
    if (!encoder.is_none()) options.encoder = model_of(encoder);
    if (!decoder_with_past.is_none()) options.decoder_with_past = model_of(decoder_with_past);
    return nb::isinstance<Session>(reader) ? generate(nb::cast<Session&>(reader), prompt, options)
                                           : generate(model_of(reader), prompt, options);
  };
  const nb::arg plain;
  module.def("generate", start, plain, plain, plain, plain, plain, plain, nullable, plain, plain, nullable, plain,
             nullable, nullable);
}

}  // namespace flatrun::python
