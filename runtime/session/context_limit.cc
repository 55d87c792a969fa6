#include "runtime/session/context_limit.h"

#include <charconv>
#include <string_view>

#include "graph/base/check.h"

namespace flatrun::runtime {
namespace {

// The size of the axis that kernels::fail_on_index names, or -1.
Int indexed_extent(std::string_view message) {
  constexpr std::string_view kLead = "is out of range for an axis of size ";
  Int extent = -1;
  if (const std::size_t at = message.rfind(kLead); at != std::string_view::npos) {
    const std::string_view number = message.substr(at + kLead.size());
    std::from_chars(number.data(), number.data() + number.size(), extent);
  }
  return extent;
}

}  // namespace

void require_within_max_length(Int length, Int max_length) {
  require(max_length == 0 || length <= max_length,
          "the context is full: the cache would have {} positions, and max_length is {}", length, max_length);
}

void rethrow_with_context(Int length, Int new_positions) try { throw; } catch (const Error& error) {
  constexpr Int kMostReservedRows = 2;  // that some tables have before position 0
  const Int extent = error.kind() == ErrorKind::kInvalidArgument ? indexed_extent(error.what()) : -1;
  if (extent < length || extent >= length + new_positions + kMostReservedRows) throw;
  fail(error.kind(), "the context is full: the cache would have {} positions, which is more than the model has ({})",
       length + new_positions, error.what());
}

}  // namespace flatrun::runtime
