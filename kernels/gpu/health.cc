#include "kernels/gpu/health.h"

#include <atomic>

#include "graph/base/check.h"
#include "graph/base/fork.h"

namespace flatrun::kernels::gpu {
namespace {

constexpr int kNever = -1;

std::atomic<int> opened_in = kNever;  // a process generation
std::atomic<const std::string*> first_fatal_error = nullptr;

}  // namespace

void note_opening() { opened_in = process_generation(); }

void note_fatal_error(std::string_view message) {
  const auto* kept = new std::string(message);
  const std::string* none = nullptr;
  if (!first_fatal_error.compare_exchange_strong(none, kept)) delete kept;
}

bool is_inherited() { return opened_in != kNever && opened_in != process_generation(); }

std::string why_unusable() {
  if (is_inherited()) {
    return "the GPU cannot be used in a process that was forked after it had been opened: start the process with "
           "spawn or exec, or fork before loading any model on the GPU";
  }
  const std::string* error = first_fatal_error;
  if (error == nullptr) return "";
  return text("the GPU cannot be used again until this process is restarted, after a fatal error: {}", *error);
}

void require_usable() {
  if (const std::string reason = why_unusable(); !reason.empty()) throw Error(ErrorKind::kDevice, reason);
}

}  // namespace flatrun::kernels::gpu
