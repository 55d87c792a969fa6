#include "runtime/generate/checkpoint.h"

#include "flatrun/error.h"

namespace flatrun::runtime::generate {
namespace {

bool can_truncate(Session& session) try {
  session.truncate(session.length());
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

Checkpoint::Checkpoint(Session& session) : session_(session), length_(session.length()) {
  if (can_truncate(session)) return;
  NamedTensors& copies = copies_.emplace();
  for (const std::string& name : session.state_names()) copies[name] = session.get(name);
}

void Checkpoint::restore() const {
  if (!copies_) return session_.truncate(length_);
  session_.reset();
  for (const auto& [name, value] : *copies_) {
    if (value.size() > 0) session_.set(name, value);  // an empty cache's other extents may have been guessed
  }
}

}  // namespace flatrun::runtime::generate
