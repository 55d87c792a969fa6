#include "runtime/c_api/status.h"

#include <memory>
#include <new>

struct flatrun_status {  // NOLINT(readability-identifier-naming)
  flatrun_code code;
  std::string message;
};

namespace flatrun::c_api {
namespace {

constexpr flatrun_code code_of(ErrorKind kind) { return static_cast<flatrun_code>(kind) + 1; }
static_assert(code_of(ErrorKind::kIo) == FLATRUN_IO && code_of(ErrorKind::kCancelled) == FLATRUN_CANCELLED);

// For when not even a status can be allocated. The text is short enough to lie inside the string.
flatrun_status* out_of_memory() {
  static flatrun_status status{FLATRUN_OUT_OF_MEMORY, "out of memory"};
  return &status;
}

}  // namespace

flatrun_status* current_status() {
  try {
    rethrow_in("");
  } catch (const Error& error) {
    return flatrun_status_create(code_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

void throw_failure(flatrun_status* status) {
  const std::unique_ptr<flatrun_status, void (*)(flatrun_status*)> owner(status, flatrun_status_destroy);
  if (status == nullptr) return;
  const bool is_known = status->code >= FLATRUN_IO && status->code <= FLATRUN_CANCELLED;
  throw Error(is_known ? static_cast<ErrorKind>(status->code - 1) : ErrorKind::kInternal, status->message);
}

}  // namespace flatrun::c_api

int32_t flatrun_api_version() { return FLATRUN_API_VERSION; }

const char* flatrun_version() { return FLATRUN_VERSION; }

flatrun_status* flatrun_status_create(flatrun_code code, const char* message) try {
  return code == FLATRUN_OK ? nullptr : new flatrun_status{code, message == nullptr ? "" : message};
} catch (const std::bad_alloc&) {
  return flatrun::c_api::out_of_memory();
}

flatrun_code flatrun_status_code(const flatrun_status* status) { return status == nullptr ? FLATRUN_OK : status->code; }

const char* flatrun_status_message(const flatrun_status* status) {
  return status == nullptr ? "" : status->message.c_str();
}

void flatrun_status_destroy(flatrun_status* status) {
  if (status != flatrun::c_api::out_of_memory()) delete status;
}
