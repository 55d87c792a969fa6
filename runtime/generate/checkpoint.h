#pragma once

#include <optional>

#include "flatrun/session.h"
#include "graph/base/integers.h"

namespace flatrun::runtime::generate {

// A state that a session can be put back to after more runs. A cache is only truncated, and other state is copied.
class Checkpoint {
 public:
  explicit Checkpoint(Session& session);

  void restore() const;

 private:
  Session& session_;
  Int length_;
  std::optional<NamedTensors> copies_;
};

}  // namespace flatrun::runtime::generate
