#include "runtime/c_api/options.h"

#include <algorithm>
#include <cstring>

#include "runtime/c_api/custom_op.h"
#include "runtime/c_api/status.h"

namespace flatrun::c_api {
namespace {

// The caller may have been built against another release. Fields that it lacks are zero, and so must be those that
// we lack.
template <class Options>
Options read_versioned(const Options* given, std::size_t first_size) {
  constexpr std::size_t kLargestSize = 4096;
  Options options{};
  if (given == nullptr) return options;
  const std::size_t size = given->struct_size;
  require(size >= first_size && size <= kLargestSize, "struct_size must be the size of the options, found {}", size);
  const std::size_t known = std::min(size, sizeof options);
  const auto* bytes = reinterpret_cast<const char*>(given);
  require_supported(std::all_of(bytes + known, bytes + size, [](char byte) { return byte == 0; }),
                    "the options set a field that flatrun {} does not have", FLATRUN_VERSION);
  std::memcpy(&options, given, known);
  return options;
}

}  // namespace

ModelOptions from_c(const flatrun_model_options* given) {
  const auto options = read_versioned(given, offsetof(flatrun_model_options, custom_op_count) + sizeof(size_t));
  std::vector<CustomOp> custom_ops = adopt(list(options.custom_ops, options.custom_op_count, "the list of ops"));
  require(options.precision >= FLATRUN_PRECISION_FLOAT32 && options.precision <= FLATRUN_PRECISION_BFLOAT16,
          "{} is not a precision", options.precision);
  return {.device = options.device == nullptr ? "cpu" : options.device,
          .threads = options.threads,
          .optimize = options.no_optimize == 0,
          .memory_limit = options.memory_limit,
          .allow_unsupported_ops = options.allow_unsupported_ops != 0,
          .precision = static_cast<Precision>(options.precision),
          .custom_ops = std::move(custom_ops),
          .map_file = options.map_file != 0};
}

SessionOptions from_c(const flatrun_session_options* given) {
  const auto options = read_versioned(given, offsetof(flatrun_session_options, max_length) + sizeof(int64_t));
  SessionOptions converted{.max_length = options.max_length, .keep_output_tensors = true};
  if (options.state == nullptr && options.state_count == 0) return converted;
  auto& pairs = converted.state.emplace();
  for (const auto& [input, output] : list(options.state, options.state_count, "the list of pairs")) {
    const bool is_new = pairs.emplace(not_null(input, "the input of a pair"), output == nullptr ? "" : output).second;
    require(is_new, "the state '{}' is given twice", input);
  }
  return converted;
}

RunOptions from_c(const flatrun_run_options* given) {
  const auto options = read_versioned(given, offsetof(flatrun_run_options, user_data) + sizeof(void*));
  RunOptions converted{.timeout = std::chrono::duration<double>(options.timeout_seconds)};
  if (options.is_cancelled != nullptr) {
    converted.is_cancelled = [ask = options.is_cancelled, data = options.user_data] { return ask(data) != 0; };
  }
  return converted;
}

}  // namespace flatrun::c_api
