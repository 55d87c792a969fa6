// For a decoder in two files. The first takes no cache: it reads the prompt, and gives the second its cache, with the
// keys and values of an encoder's states if it has those.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "flatrun/session.h"
#include "runtime/generate/logits.h"
#include "runtime/generate/step_inputs.h"

namespace flatrun::runtime::generate {

class FirstPass {
 public:
  // `later` is a session of the second file.
  FirstPass(const Model& model, const Session& later, const Names& given);

  // Sets the session's state. The logits last until the next call.
  std::span<float> run(std::span<const Int> prompt, const NamedTensors& given, Session& later,
                       const RunOptions& limits);

 private:
  Model model_;
  StepInputs inputs_;
  LogitsOutput output_;
  std::map<std::string, std::string> presents_;  // by the name of the state
  std::vector<float> logits_;
};

}  // namespace flatrun::runtime::generate
