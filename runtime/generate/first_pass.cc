#include "runtime/generate/first_pass.h"

#include <algorithm>

#include "graph/base/check.h"
#include "runtime/session/usual_names.h"

namespace flatrun::runtime::generate {

FirstPass::FirstPass(const Model& model, const Session& later, const Names& given)
    : model_(model), inputs_(model, given), output_(find_logits(model)) {
  const std::vector<TensorInfo> outputs = model.outputs();
  const auto is_output = [&](const std::string& name) { return find_named(outputs, name) != nullptr; };
  for (const std::string& past : later.state_names()) {
    const std::vector<std::string> names = usual_output_names(past);
    const auto present = std::ranges::find_if(names, is_output);
    require(present != names.end(), "decoder_with_past needs '{}', and the model has no output for it", past);
    presents_[past] = *present;
  }
  require(!presents_.empty(), "decoder_with_past has no inputs that are named like a cache");
}

std::span<float> FirstPass::run(std::span<const Int> prompt, const NamedTensors& given, Session& later,
                                const RunOptions& limits) {
  inputs_.give(given);
  NamedTensors results = model_.run(inputs_.fill(prompt, 0), {}, limits);
  for (const auto& [past, present] : presents_) later.set(past, results.at(present));
  std::vector<float> converted;
  const std::span<const float> last = last_logits(output_, results.at(output_.name), converted);
  logits_.assign(last.begin(), last.end());
  return logits_;
}

}  // namespace flatrun::runtime::generate
