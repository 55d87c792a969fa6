// The output that scores the next token.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "flatrun/model.h"
#include "graph/base/integers.h"

namespace flatrun::runtime::generate {

struct LogitsOutput {
  std::string name;
  bool has_positions = true;  // [1, positions, vocabulary], or else [1, vocabulary]
  std::optional<Int> vocabulary;
};

// The output named "logits", or the only one.
LogitsOutput find_logits(const Model& model);

// The last position's logits: in place if they are float32, and otherwise converted into `room`.
std::span<float> last_logits(const LogitsOutput& output, Tensor& logits, std::vector<float>& room);

}  // namespace flatrun::runtime::generate
